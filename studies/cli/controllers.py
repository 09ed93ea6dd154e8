"""`controllers`."""

import inspect
import json
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from typer import Context

from ...platform.errors import InputError
from ...platform.user_code.folder import StudyFolder
from .options import Json, print_json
from .tables import wrapped

if TYPE_CHECKING:
    from ...platform.controller import Controller


def list_types(context: Context, as_json: Json = False) -> None:
    """List every controller type, with its parameters and defaults."""
    if context.invoked_subcommand:
        return
    from ...controllers.catalogue import CONTROLLERS

    described = [_describe(kind) for kind in CONTROLLERS.values()]
    if as_json:
        print_json({"controllers": described})
        return
    for kind in described:
        print(f"{kind['type']}  (algorithms: {', '.join(kind['algorithms'])})\n{wrapped(kind['description'], 2)}")
        for name, parameter in kind["parameters"].items():
            print(f"    {name}{_default_text(parameter['defaults'])}\n{wrapped(parameter['help'], 8)}")
        print()


def _describe(kind: "type[Controller]") -> dict[str, Any]:
    """A type's help, and its parameters' defaults on each algorithm that it can steer."""
    from ...platform.algorithms.catalogue import steerings
    from ...platform.problems.catalogue import usual_suite

    defaults, covered, help_texts = {}, set(), kind.help_texts()
    for name, algorithm in steerings().items():
        if algorithm.type_name not in covered:
            with suppress(InputError):
                arena = algorithm.arena(10, usual_suite(algorithm.binary))
                defaults[name] = kind.from_study(kind.example, StudyFolder(Path.cwd())).resolve(arena).parameters()
                covered.add(algorithm.type_name)
    parameters = {
        name: {
            "help": help_texts[name],
            "defaults": {
                on: table[name] for on, table in defaults.items() if name in table and not field.is_required()
            },
        }
        for name, field in kind.model_fields.items()
        if not field.exclude
    }
    description = (inspect.getdoc(kind) or "").split("\n\n")[0]
    return {
        "type": kind.type_name,
        "description": description,
        "algorithms": list(defaults),
        "parameters": parameters,
    }


def _default_text(defaults: dict[str, Any]) -> str:
    algorithms: dict[str, list[str]] = {}
    for algorithm, value in defaults.items():
        algorithms.setdefault(json.dumps(value), []).append(algorithm)
    if len(algorithms) <= 1:
        return "".join(f" = {value}" for value in algorithms)
    if any(isinstance(value, list) for value in defaults.values()):
        return ""
    return " = " + "; ".join(f"{value} on {', '.join(names)}" for value, names in algorithms.items())
