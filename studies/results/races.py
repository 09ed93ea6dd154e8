"""Finished races, and found rules, in the store."""

from pydantic import BaseModel

from ...tracking.files import write_atomically
from ...tracking.race_files import journal_path, outcome_path, rule_path
from ...tracking.store import Store
from ..tuning.summary import FoundRule, Race
from .json_files import if_intact
from .manifest import Entry, Manifest


class _Stored(BaseModel):
    format: int = 1
    race: Race


def save_race(store: Store, race: Race) -> None:
    write_atomically(outcome_path(store, race.key), _Stored(race=race).model_dump_json(indent=1))


def load_race(store: Store, key: str) -> Race | None:
    """None if the race is unfinished or its files are damaged; it is then replayed from its scores."""
    stored = if_intact(outcome_path(store, key), _Stored)
    return stored.race if stored and journal_path(store, key).exists() else None


def save_rule(store: Store, found: FoundRule) -> None:
    write_atomically(rule_path(store, found.key), found.model_dump_json(indent=1))


def load_rule(store: Store, key: str) -> FoundRule | None:
    """None if the search is unfinished or its file is damaged; it is then replayed from its scores."""
    return if_intact(rule_path(store, key), FoundRule)


def tuning_races(manifest: Manifest) -> list[tuple[Entry, Race, str]]:
    """Each race that tuned a controller, with that controller and the race's `place_of`."""
    return [(e, race, e.tuned.place_of(race)) for e in manifest.entries if e.tuned for race in e.tuned.races]


def found_rules(manifest: Manifest) -> dict[str, FoundRule]:
    """By label, the study's rules that were learned or written."""
    return {entry.label: found for entry in manifest.entries if entry.tuned for found in entry.tuned.rules}
