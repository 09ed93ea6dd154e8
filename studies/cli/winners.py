"""What `study tune` prints."""

import unicodedata
from collections.abc import Iterator, Sequence
from typing import Any

import tomli_w

from ...platform.parameters import overlaid
from ..design.contestants import Contestant
from ..design.plan import Plan
from ..tuning.summary import Tuned


def winners_json(plan: Plan, contestants: Sequence[Contestant]) -> list[dict[str, Any]]:
    """`best` holds the tuned values; with a race for each dimension, a table of them such as {"2-D": …}."""
    return [
        {
            "name": contestant.label,
            "best": {tuned.place_of(r): r.best for r in tuned.races}
            if tuned.races[1:]
            else tuned.best[plan.dimensions[0]],
            "candidates": tuned.candidates,
            "survivors": tuned.survivors,
            "runs": tuned.runs,
            **(tuned.bill.model_dump(include={"calls", "cost_usd"}) if tuned.bill else {}),
            "races": [
                race.model_dump(include={"key", "method", "dimensions", "blocks", "runs", "stopped"})
                | {"best": race.best, "candidates": len(race.candidates), "survivors": race.survivors}
                for race in tuned.races
            ],
        }
        for contestant, tuned in _tuned(contestants)
    ]


def print_winners(plan: Plan, contestants: Sequence[Contestant]) -> None:
    """The whole output is TOML to paste: a table for each winner, under a comment on its race."""
    for contestant, tuned in _tuned(contestants):
        section = contestant.place.partition(".")[0]
        tables = {unicodedata.normalize("NFC", label): table for label, table in plan.table[section].items()}
        fixed = {"type": contestant.family} if section == "controllers" else {}
        fixed |= {key: value for key, value in tables[contestant.family].items() if key not in ("tune", "vary")}
        for race in tuned.races:
            label = f"{contestant.label} ({place})" if (place := tuned.place_of(race)) else contestant.label
            print(f"# {label}: the best of {len(race.candidates):,} candidates; {race.survivors:,} survived.")
            print(f"# {race.runs:,} runs on {race.blocks:,} blocks; the race stopped because {race.reason}.")
            if race.bill:
                print(f"# It took {race.bill}.")
            print(f"# Its Optuna journal is in the store, under races/{race.key}.")
            print(tomli_w.dumps({section: {label: overlaid(fixed, {**contestant.factors, **race.best})}}))
        for found in tuned.rules:
            print(f"# {contestant.label}: {found.method} with {tuned.effort}.")
            if found.calls:
                print(f"# It took {tuned.bill}.")
            table = {"type": "formula", "rule": found.rule}
            print(tomli_w.dumps({section: {contestant.label: table}}, multiline_strings=True))


def _tuned(contestants: Sequence[Contestant]) -> Iterator[tuple[Contestant, Tuned]]:
    return ((contestant, contestant.tuned) for contestant in contestants if contestant.tuned)
