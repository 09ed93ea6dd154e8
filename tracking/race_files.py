"""A race's files in the store, named by its key: its scores, its outcome and its Optuna journal."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from .files import replacing
from .store import Store

if TYPE_CHECKING:
    import optuna


def outcome_path(store: Store, key: str) -> Path:
    """Written last, so it exists only once the race is finished."""
    return store.root / "races" / key / "race.json"


def journal_path(store: Store, key: str) -> Path:
    """The finished race as an Optuna journal, which optuna-dashboard opens."""
    return outcome_path(store, key).with_name("optuna.log")


def scores_path(store: Store, key: str) -> Path:
    return outcome_path(store, key).with_name("scores.jsonl")


def read_scores(store: Store, key: str) -> dict[str, float]:
    """The scores so far, by run id. A line that a kill has torn is passed over."""
    path, scores = scores_path(store, key), {}
    for line in path.read_bytes().splitlines() if path.exists() else ():
        try:
            scores.update({run: float(score) for run, score in json.loads(line).items()})
        except (ValueError, AttributeError, TypeError):
            continue
    return scores


def append_scores(store: Store, key: str, scores: Mapping[str, float]) -> None:
    path = scores_path(store, key)
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a", encoding="utf-8") as file:
        file.write("\n" + json.dumps(scores))  # a torn line before this one stays a line of its own


def write_journal(store: Store, key: str, study: "optuna.Study") -> None:
    import optuna
    from optuna.storages.journal import JournalFileBackend, JournalFileOpenLock, JournalStorage

    with replacing(journal_path(store, key)) as partial:
        backend = JournalFileBackend(str(partial), JournalFileOpenLock(str(partial)))
        copy = optuna.create_study(storage=JournalStorage(backend), study_name=study.study_name)
        copy.add_trials(study.get_trials(deepcopy=False))
