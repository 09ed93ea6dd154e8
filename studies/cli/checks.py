"""`controllers check` and `algorithms check`."""

import textwrap
import tomllib
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from ...platform.errors import EvosteerError, InputError
from ...platform.text import printable
from ...platform.user_code.folder import StudyFolder

if TYPE_CHECKING:
    from ...controllers.contract import Contract

Values = Annotated[
    list[str] | None, Option("--set", metavar="NAME=VALUE", help="Set a parameter, such as size=20. Repeatable.")
]
Trials = Mapping[str, Callable[[], "Contract"]]


def check_controller(
    controller: Annotated[str, Argument(help="file.py:Class, or a built-in type.", metavar="TYPE")],
    algorithm: Annotated[
        str | None,
        Option(
            help="The algorithm to steer: a built-in type or file.py:Class (default: each built-in one that fits)."
        ),
    ] = None,
    steer: Annotated[str | None, Option(metavar="KNOBS", help="The knobs to steer, such as F,CR.")] = None,
    values: Values = None,
    replies: Annotated[
        list[str] | None,
        Option("--reply", metavar="TEXT", help="A made-up reply for llm.ask (default: 0.5). Repeatable."),
    ] = None,
) -> None:
    """Test a controller of your own.

    It finds invalid choices, state shared between runs, unseeded randomness and crashes.
    """
    from ...controllers.contract import Contract, record_with_replies
    from ...controllers.own import OwnType
    from ...platform.algorithms.catalogue import ALGORITHMS, steerings
    from ..design.contestants import controller_type
    from ..design.planning import read_algorithm

    kind = controller_type(controller, StudyFolder(Path.cwd()))
    stand_in = {"llm": {"model": "local"}} if isinstance(kind, OwnType) and kind.asks_model else {}
    built = kind.build(stand_in | _table(values))
    contract = partial(Contract, built)
    if built.calls_model:
        contract = partial(contract, compute=partial(record_with_replies, replies or ["0.5"]))
    knobs = {"steer": [name.strip() for name in steer.split(",")]} if steer else {}
    usual = {
        name: read_algorithm({"type": name, **knobs}, StudyFolder(Path.cwd()))
        for name in ([algorithm] if algorithm else ALGORITHMS)
    }
    others = (
        {} if steer else {name: each for name, each in steerings().items() if algorithm in (None, each.type_name)}
    )
    rounds = [{name: partial(contract, each) for name, each in tried.items()} for tried in (usual, others)]
    advice = "" if algorithm else "\nFor an algorithm of your own, add --algorithm file.py:Class."
    _check(controller, "steer any algorithm", rounds, advice)


def check_algorithm(
    algorithm: Annotated[str, Argument(help="file.py:Class, or a built-in type.", metavar="TYPE")],
    bits: Annotated[bool, Option("--bits", help="Check it on bit strings.")] = False,
    values: Values = None,
) -> None:
    """Test an algorithm of your own.

    It sets the knobs at random, and finds invalid points, shared state, unseeded randomness and crashes.
    """
    from ...controllers.aos.arms import Uniform
    from ...controllers.contract import Contract, record_with_signals
    from ..design.planning import read_algorithm

    built = read_algorithm({**_table(values), "type": algorithm}, StudyFolder(Path.cwd()))
    kinds = {"bit strings": True} if bits or built.binary else {"real vectors": False, "bit strings": True}
    rounds = [
        {name: partial(Contract, Uniform.for_trials(built.steered(2)), built, binary, record_with_signals)}
        for name, binary in kinds.items()
    ]
    _check(algorithm, "run on any kind of problem", rounds)


def _table(values: list[str] | None) -> dict[str, Any]:
    try:
        return tomllib.loads("\n".join(values or ()))
    except tomllib.TOMLDecodeError:
        raise InputError("--set: expected NAME=VALUE as in a study file, with text in double quotes") from None


def _check(checked: str, cannot: str, rounds: Sequence[Trials], advice: str = "") -> None:
    """Check every trial that starts, of the first round that has one."""
    started: dict[str, Contract] = {}
    refusals: dict[str, list[str]] = {}
    for trials in rounds:
        for name, make in trials.items():
            try:
                (contract := make()).starts()
                started[name] = contract
            except EvosteerError as error:
                refusals.setdefault(str(error), []).append(name)
        if started:
            break
    else:
        causes = (f"{', '.join(dict.fromkeys(names))}: {cause}" for cause, names in refusals.items())
        raise EvosteerError(f"{checked} cannot {cannot} tried\n" + "\n".join(causes) + advice)
    failures = 0
    for name, contract in started.items():
        print(f"{checked} on {name}")
        for holds, failure in contract.outcomes():
            print(
                f"  FAILED  {holds}\n{textwrap.indent(printable(failure), ' ' * 10)}"
                if failure
                else f"  ok      {holds}"
            )
            failures += failure is not None
    if failures:
        raise EvosteerError(f"{failures} of the checks failed")
    print(f"It passes on: {', '.join(started)}.")
    if unsuited := sorted({name for names in refusals.values() for name in names} - set(started)):
        print(f"It was not checked on these, since it cannot steer them: {', '.join(unsuited)}.")
