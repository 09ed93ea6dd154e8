"""The journal's files, which hold one JSON object a line and only ever grow.

`journal/KEY.jsonl` has a setting's replies, for every study in the store. A study's own `ledger.jsonl` has its
charges, and notes on what else it takes to replay the study. `billing.jsonl` has how servers were seen to bill.
"""

import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from threading import Lock
from typing import Any

from pydantic import TypeAdapter

from ..platform.cases import Case
from ..platform.digests import digest
from ..platform.journal import CallKey, Charge, Reply
from .files import remove_within
from .json_lines import Appender, append_line, read_lines
from .store import Store

_REPLY, _CHARGES = TypeAdapter(Reply), TypeAdapter(Charge)
# The fields of each kind of line.
_ANSWER = {"case": list, "call": int, "prompt": str, "reply": dict}
_CHARGE = {"ticket": str, "usd": int | float, "calls": int}
_HABITS = {"account": str, "habits": dict}
_NOTE = {"note": str, "name": str, "value": str | bool}


class StoreJournal:
    """One study's view of the journal. Reading writes nothing; a writer holds the store's lock."""

    def __init__(self, store: Store, study: str) -> None:
        self._store = store
        self._ledger = store.study_folder(study) / "ledger.jsonl"
        self._deleted = f".deleted-{digest(study)}"
        """Begins the name of each folder that has the ledger of a deleted study of this name."""
        self._billing = store.root / "billing.jsonl"
        self._replies: dict[str, dict[CallKey, Reply]] = {}
        self._appender = cache(Appender)
        self._lock = Lock()

    def replies(self, setting: str) -> dict[CallKey, Reply]:
        """All replies to the setting with this key."""
        with self._lock:
            if setting not in self._replies:
                self._replies[setting] = read_replies(self._store, setting)
            return self._replies[setting]

    def keep(self, key: CallKey, reply: Reply, durable: bool) -> None:
        line = {"case": key.case, "call": key.number, "prompt": key.prompt, "reply": vars(reply)}
        self._appender(_replies_path(self._store.root, key.setting)).append(line, durable)
        self.replies(key.setting)[key] = reply

    def charges(self) -> dict[str, Charge]:
        return _charges(self._own_ledgers())

    def other_charges(self) -> dict[str, Charge]:
        return _charges(sorted(set(self._ledgers("*")) - set(self._own_ledgers())))

    def charge(self, ticket: str, charge: Charge, durable: bool = False) -> None:
        self._appender(self._ledger).append({"ticket": ticket, **charge._asdict()}, durable)

    def outlive_study(self) -> None:
        """Keep the ledger of a study that is deleted, for the caps of later ones with its name or its runs."""
        if _charges([self._ledger]):
            folder = self._ledger.parent.with_name(f"{self._deleted}-{uuid.uuid4().hex}")
            folder.mkdir()
            self._ledger.rename(folder / self._ledger.name)

    def habits(self, account: str) -> Mapping[str, Any]:
        return {line["account"]: line["habits"] for line in _read(self._billing, _HABITS)}.get(account, {})

    def note_habits(self, account: str, habits: Mapping[str, Any]) -> None:
        append_line(self._billing, {"account": account, "habits": habits}, durable=True)

    def note_preparation(self, setting: str) -> None:
        """Remember that one of the study's preparations needs the replies under this key."""
        self._note("race", setting, True)

    def note_model_file(self, model: str, checksum: str) -> None:
        """Remember a model file's checksum, so that its runs are found where the file is absent."""
        self._note("model file", model, checksum)

    def model_files(self) -> dict[str, str]:
        return {name: checksum for (topic, name), checksum in self._notes.items() if topic == "model file"}

    def prepared_settings(self) -> set[str]:
        """Those whose replies the study's preparations have needed."""
        return {name for topic, name in self._notes if topic == "race"}

    def files(self, settings: Iterable[str]) -> list[Path]:
        """The files that replay these settings and the study's races."""
        keys = sorted({*settings, *self.prepared_settings()})
        paths = [self._ledger, *(_replies_path(self._store.root, key) for key in keys)]
        return [path for path in paths if path.is_file()]

    @cached_property
    def _notes(self) -> dict[tuple[str, str], Any]:
        return {(line["note"], line["name"]): line["value"] for line in _read(self._ledger, _NOTE)}

    def _note(self, topic: str, name: str, value: Any) -> None:
        if self._notes.get((topic, name)) != value:
            self._notes[topic, name] = value
            append_line(self._ledger, {"note": topic, "name": name, "value": value})

    def _own_ledgers(self) -> list[Path]:
        return [*self._ledgers(f"{self._deleted}-*"), self._ledger]

    def _ledgers(self, folders: str) -> list[Path]:
        return sorted(self._ledger.parent.parent.glob(f"{folders}/{self._ledger.name}"))


def read_replies(store: Store, setting: str) -> dict[CallKey, Reply]:
    found: dict[CallKey, Reply] = {}
    for line in _read(_replies_path(store.root, setting), _ANSWER):
        with suppress(TypeError, ValueError):
            key = CallKey(setting, Case(*line["case"]), line["call"], line["prompt"])
            found.setdefault(key, _REPLY.validate_python(line["reply"]))
    return found


def has_replies(store: Path, settings: Iterable[str]) -> bool:
    """Whether the store in this folder has any under these keys."""
    return any(_replies_path(store, key).is_file() for key in settings)


def remove_replies(store: Store, settings: Iterable[str] | None) -> None:
    """Those to these settings, or all."""
    remove_within(store.root / "journal", None if settings is None else (f"{key}.jsonl" for key in settings))


def _replies_path(store: Path, setting: str) -> Path:
    return store / "journal" / f"{Path(setting).name}.jsonl"


def _charges(ledgers: Iterable[Path]) -> dict[str, Charge]:
    charges = {}
    for ticket, line in {line["ticket"]: line for path in ledgers for line in _read(path, _CHARGE)}.items():
        with suppress(ValueError):
            charges[ticket] = _CHARGES.validate_python({k: line[k] for k in Charge._fields if k in line})
    return charges


def _read(path: Path, fields: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    """A file's lines with these fields."""
    return (line for line in read_lines(path) if all(isinstance(line.get(k), kind) for k, kind in fields.items()))
