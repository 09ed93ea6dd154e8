"""`algorithms`."""

import inspect
import json
from typing import TYPE_CHECKING, Any

from typer import Context

from .options import Json, print_json
from .tables import wrapped

if TYPE_CHECKING:
    from ...platform.algorithms.base import Algorithm

_DIMENSION = 10


def list_algorithms(context: Context, as_json: Json = False) -> None:
    """List every algorithm, with its knobs, signals and parameters."""
    if context.invoked_subcommand:
        return
    from ...platform.algorithms.catalogue import ALGORITHMS
    from ...platform.arena import COMMON_SIGNALS

    described = [_describe(kind()) for kind in ALGORITHMS.values()]
    if as_json:
        print_json({"algorithms": described, "signals": COMMON_SIGNALS})
        return
    for kind in described:
        print(f"{kind['type']}  ({kind['name']})\n{wrapped(kind['description'], 2)}")
        for heading in "knobs", "signals":
            for name, meaning in kind[heading].items():
                print(wrapped(f"{heading[:-1]} {name}: {meaning}", 4))
        for name, parameter in kind["parameters"].items():
            default = "" if parameter["default"] is None else f" = {json.dumps(parameter['default'])}"
            print(f"    {name}{default}\n{wrapped(parameter['help'], 8)}")
        print()
    print("Every algorithm has these signals:")
    for name, meaning in COMMON_SIGNALS.items():
        print(wrapped(f"{name}: {meaning}", 4))


def _describe(algorithm: "Algorithm") -> dict[str, Any]:
    from ...platform.problems.catalogue import usual_suite

    arena, help_texts = algorithm.arena(_DIMENSION, usual_suite(algorithm.binary)), algorithm.help_texts()
    return {
        "type": algorithm.type_name,
        "name": arena.algorithm,
        "description": (inspect.getdoc(algorithm) or "").split("\n\n")[0],
        "knobs": {
            knob.name: f"{knob.meaning or knob.words}; {knob.valid}" for knob in algorithm.knobs(_DIMENSION)
        },
        "signals": arena.signals,
        "parameters": {
            name: {"help": help_texts[name], "default": field.default}
            for name, field in type(algorithm).model_fields.items()
        },
    }
