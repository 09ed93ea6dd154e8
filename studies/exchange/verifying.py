"""Recomputing a bundle from its study, code and journal alone, and comparing that with its results."""

import contextlib
import json
import re
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ...controllers.llm.controller import Llm, is_outdated
from ...platform.errors import InputError
from ...platform.parameters import as_list
from ...platform.records import Record
from ...platform.scores import BBOB_FLOOR
from ...tracking.store import Store
from ..design.planning import make_plan
from ..design.study_file import read_study_file
from ..pipeline import Options, run_study
from ..progress import Progress
from ..results.manifest import Entry, Manifest
from ..results.results import Results
from .archives import inside
from .bundle_import import UnpackedBundle, unpacked_bundle
from .bundles import replay_files

_RELATIVE, _ABSOLUTE = 1e-9, 1e-12
"""Differences this small are rounding, which another machine's mathematics library may do differently."""
_FOLDERS = re.compile(r'(?<=[ \[])"[^"]*/')
"""In JSON. Bundling makes paths relative, so only files' names are compared."""
_SETTINGS = ("name", "seed", "budgets", "target", "repetitions", "knobs", "suite")
_SETTINGS += ("maximise", "functions", "instances", "analysis")


@dataclass
class RunAgreement:
    """One controller's runs, by how the recomputed ones compare with the bundled ones."""

    name: str
    identical: int = 0
    within_rounding: int = 0
    different: int = 0
    missing: int = 0
    """On either side."""


@dataclass(frozen=True)
class Verification:
    study: str
    controllers: list[RunAgreement]
    faults: list[str]
    """Other disagreements, such as in tuned values, and why runs could not be recomputed."""
    not_recomputed: list[str]
    """Imported algorithms, and controllers that `only` left out."""
    versions: dict[str, tuple[str, str]] = field(default_factory=dict)
    """Where they differ: the bundle's, and this machine's."""

    @property
    def matches(self) -> bool:
        return not self.faults and not any(c.different or c.missing for c in self.controllers)


def verify_bundle(
    bundle: Path | str,
    run_code: bool = False,
    only: str | Sequence[str] = (),
    jobs: int | None = None,
    progress: Progress | None = None,
) -> Verification:
    """Tune and run the study again in an empty store. Models' replies are replayed, and no call is sent.

    The result's `matches` says whether the numbers agree. A bundle with code of its own needs `run_code`.
    """
    only = as_list(only)
    with unpacked_bundle(bundle) as unpacked, tempfile.TemporaryDirectory(prefix="evosteer-") as scratch:
        theirs, path = unpacked.results, inside(unpacked.study_folder, unpacked.description.study_file)
        if not path.is_file():
            raise InputError("its study file is missing")
        table = read_study_file(path)
        if ends := theirs.manifest.algorithm.get("range"):  # the first release had one by default
            table["algorithm"] = {"range": ends, **table.get("algorithm", {})}
        if unpacked.description.format == 1 and not theirs.manifest.problems.binary:  # its bounds did not bind
            floor = {"floor": BBOB_FLOOR} if theirs.manifest.problems.own else {}
            table["problems"] = {"bounded": False, **floor, **table.get("problems", {})}
        only = _recomputable(theirs.only(only).manifest) or only
        store = Store(scratch)
        described = unpacked.description
        for journal in replay_files(theirs.store, described.study, described.model_settings, described.subjects):
            copy = store.root / journal.relative_to(theirs.store.root)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(journal, copy)
        options = Options(jobs, only=only, offline=True, report=False, publish=False)
        # Its code finds its data there. But Python imports from the working folder, so only a trusted one will do.
        with contextlib.chdir(path.parent) if run_code else contextlib.nullcontext():
            plan = make_plan(table, path.parent, trusted=run_code)
            outcome = run_study(plan, store, options, progress or Progress(quiet=True))
        faults = str(outcome.failure).splitlines() if outcome.failure else []
        return _compared(unpacked, outcome.results, faults, whole=not only)


def _recomputable(manifest: Manifest) -> list[str]:
    """The labels to recompute, if some models were asked in a way that this version no longer has."""
    own = [entry for entry in manifest.entries if entry.kind != "imported"]
    labels = [entry.label for entry in own if entry.type != Llm.type_name or not is_outdated(entry.details)]
    if not labels:
        raise InputError("its prompts are those of an earlier evosteer; verify it with that version")
    return labels if len(labels) < len(own) else []


def _compared(unpacked: UnpackedBundle, ours: Results, faults: list[str], whole: bool) -> Verification:
    theirs = unpacked.results
    bundled, recomputed = theirs.manifest, ours.manifest
    for name in (*_SETTINGS, "best_classical") if whole else _SETTINGS:
        faults += _difference(name, getattr(bundled, name), getattr(recomputed, name))
    faults += _difference("algorithm", _without_folders(bundled.algorithm), _without_folders(recomputed.algorithm))
    own = {entry.label: entry for entry in bundled.entries if entry.kind != "imported"}
    labels = [entry.label for entry in recomputed.entries]
    faults += _difference("controllers", [label for label in own if whole or label in labels], labels)
    compared = []
    for entry in (entry for entry in recomputed.entries if entry.label in own):
        stated, computed = _claims(own[entry.label]), _claims(entry)
        for name in stated:
            faults += _difference(f"{entry.label}: {name}", stated[name], computed.get(name))
        compared.append(_compare_runs(entry.label, theirs, ours))
    versions = {
        name: (version, recomputed.versions[name])
        for name, version in bundled.versions.items()
        if recomputed.versions.get(name, version) != version
    }
    skipped = [entry.label for entry in bundled.entries if entry.label not in labels]
    return Verification(bundled.name, compared, faults, skipped, versions)


def _claims(entry: Entry) -> dict[str, Any]:
    """What a report says of a controller besides its runs."""
    described = entry.model_dump(mode="json", include={"type", "kind", "traits", "factors", "parameters"})
    tuned = {"tuned values": entry.tuned and entry.tuned.best, "tuning effort": entry.tuned and entry.tuned.effort}
    if entry.tuned and entry.tuned.bill:
        tuned["cost of preparation"] = entry.tuned.bill.model_dump()
    return _without_folders(described) | tuned


def _without_folders(described: dict[str, Any]) -> dict[str, Any]:
    return json.loads(_FOLDERS.sub('"', json.dumps(described)))


def _difference(name: str, bundled: Any, recomputed: Any) -> list[str]:
    return (
        [] if bundled == recomputed else [f"{name}: {bundled!r:.200} in the bundle, but {recomputed!r:.200} here"]
    )


def _compare_runs(label: str, theirs: Results, ours: Results) -> RunAgreement:
    agreement = RunAgreement(label)
    for dimension in ours.manifest.dimensions:
        if dimension in theirs.manifest.budgets:
            for bundled, recomputed in _pairs(*(side.records(label, dimension, True) for side in (theirs, ours))):
                vars(agreement)[_agreement(bundled, recomputed)] += 1
    agreement.missing = (
        ours.manifest.runs_per_entry - agreement.identical - agreement.within_rounding - agreement.different
    )
    return agreement


def _pairs(left: Iterator[Record], right: Iterator[Record]) -> Iterator[tuple[Record, Record]]:
    """The runs that both have. Each side comes in the order of its cases."""
    other = next(right, None)
    for record in left:
        while other and other.case < record.case:
            other = next(right, None)
        if other and other.case == record.case:
            yield record, other


def _agreement(bundled: Record, recomputed: Record) -> str:
    counted, measured = zip(_values(bundled), _values(recomputed), strict=True)
    if counted[0] != counted[1]:
        return "different"
    pairs: list[Any] = [pair for pair in zip(*measured, strict=True) if pair[0] is not None]  # format 1 has fewer
    if any(b is None or a.shape != b.shape for a, b in pairs):
        return "different"
    if all(np.array_equal(a, b, equal_nan=True) for a, b in pairs):
        return "identical"
    close = all(np.allclose(a, b, _RELATIVE, _ABSOLUTE, equal_nan=True) for a, b in pairs)
    return "within_rounding" if close else "different"


def _values(record: Record) -> tuple[Any, list[np.ndarray | None]]:
    """What must be equal, and what may be rounded differently."""
    calls = [(c.evaluations, c.messages, c.reply, c.status, c.input_tokens, c.output_tokens) for c in record.calls]
    costs = np.array([call.cost_usd for call in record.calls], float)
    counted = record.generations, record.hit, calls, list(record.trajectory.knobs)
    return counted, [np.array([record.first, record.optimum]), costs, *record.arrays()]
