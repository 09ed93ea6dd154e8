"""A local model's runs are known by its file's checksum. The ledger keeps that, for where the file is absent."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from ....controllers.llm.client.model import Model, knowing
from ....tracking.journal import StoreJournal
from ....tracking.store import Store
from ...design.contestants import Build
from ...design.plan import Plan


def note_model_files(used: Sequence[Model], journal: StoreJournal) -> None:
    for llm in used:
        if (file := llm.model_file) and file.on_disk:
            journal.note_model_file(llm.model, file.identity())


def with_model_files(plan: Plan, store: Store) -> Plan:
    """The plan, with models that know the checksums which were noted."""
    checksums = StoreJournal(store, plan.name).model_files()
    models = [c for c in plan.contestants if checksums and c.method.role == "model"]
    return plan.updated(*(replace(c, build=_knowing(c.build, checksums)) for c in models)) if models else plan


def _knowing(build: Build, checksums: Mapping[str, str]) -> Build:
    return lambda table: knowing(build(table), checksums)
