"""Removing a study from the store, with whatever no other study uses or has used."""

from collections import defaultdict
from functools import reduce
from operator import or_

from ...platform.cases import Case
from ...platform.errors import EvosteerError
from ...tracking.journal import StoreJournal, remove_replies
from ...tracking.race_files import remove_races
from ...tracking.store import Store
from ...tracking.value_logs import remove_logs
from .imports import imported_entries
from .manifest import record_keys
from .origins import Uses, uses_of
from .results import Results


class Deletion:
    """Made and carried out under the store's lock. If another study is damaged, making it fails."""

    def __init__(self, store: Store, name: str, replies: bool) -> None:
        self._store, self._name, self._replies = store, name, replies
        others = [Results.load(store, other) for other in store.study_names() if other != name]
        self._own, self._is_last = _uses(store, name), store.begun_studies() == [name]
        self._kept = reduce(or_, (_uses(store, other.manifest.name) for other in others), Uses())
        self._cases = _cases_of_its_own(store, name, others)

    def carry_out(self) -> None:
        """The description goes last, so that an interrupted deletion can be repeated."""
        store, own, kept = self._store, self._own, self._kept
        for key, cases in self._cases.items():
            store.remove_runs(key, cases)
        # With the last study goes whatever the first release left without a trace of its owner.
        store.remove_records(None if self._is_last else own.records - kept.records)
        remove_logs(store, None if self._is_last else own.records - kept.records)
        remove_races(store, None if self._is_last else own.races - kept.races)
        if self._replies:
            remove_replies(store, None if self._is_last else own.replies - kept.replies)
        StoreJournal(store, self._name).outlive_study()
        store.remove_study(self._name)


def _uses(store: Store, name: str) -> Uses:
    imported = record_keys(imported_entries(store, name))
    return uses_of(store, name) | Uses(records=imported, replies=StoreJournal(store, name).prepared_settings())


def _cases_of_its_own(store: Store, name: str, others: list[Results]) -> dict[str, set[Case]]:
    """By key, the study's runs on problems and repetitions that no other study with that key has."""
    try:
        cases = _cases(Results.load(store, name))
    except EvosteerError:
        return {}
    shared: defaultdict[str, set[Case]] = defaultdict(set)
    for results in others:
        for key, theirs in _cases(results).items():
            shared[key] |= theirs
    return {key: cases[key] - shared[key] for key in cases.keys() & shared.keys()}


def _cases(results: Results) -> dict[str, set[Case]]:
    entries = results.manifest.entries
    return {
        key: set(results.cases(entry, dimension)) for entry in entries for dimension, key in entry.keys.items()
    }
