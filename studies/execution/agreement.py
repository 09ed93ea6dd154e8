"""Seeing that the process which computes a run has the problem and the code that the study began with."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from ...platform.errors import EvosteerError, MixedValuesError
from ...platform.runs import Revision, Run
from ...platform.user_code.data_files import FileGuard, Files
from ...platform.user_code.hangs import naming_hangs
from ...tracking.revisions import Evidence, RevisionFile
from .probes import ObjectiveTrial, Trial

_AGREED: set[tuple[int, str, int]] = set()


@dataclass(frozen=True, eq=False)
class CheckedRevision(Revision):
    """That of a contestant in one dimension, whose runs use a user's code."""

    label: str = field(kw_only=True)
    trials: Mapping[str, Trial] = field(kw_only=True)
    evidence: Evidence = field(kw_only=True)
    file: RevisionFile = field(kw_only=True)
    began: int = field(kw_only=True)
    """When the trials were made, in nanoseconds since the epoch."""
    unseeded: Trial | None = field(default=None, kw_only=True)
    """The first trial that did not repeat itself. An algorithm's comes before its controller's."""

    @property
    def supersedes(self) -> bool:
        """Whether the store knows the same code, but only with other data or behaviour."""
        stored = self.file.read()
        return bool(stored) and self.tag not in stored

    def learn(self, files: Files) -> None:
        """Keep files that only the runs open. A worker without the store keeps none."""
        if self.file.path.is_file():
            self.file.note(self.tag, {}, files)

    def check(self, trial: Trial, kind: type[EvosteerError] = EvosteerError) -> None:
        if not self.evidence.gave[trial.name]:
            return
        now = trial.observe(self.file.folder, whole=False)
        if not self.evidence.agrees_with(now):
            advice = f"If its data was edited, run the study again. If it draws random numbers, {trial.remedy}."
            raise kind(
                f"{trial.subject} no longer gives the results that it gave when the study began, or differs in a "
                f"worker, so those runs were not kept.\n  {now.failure or advice}"
            )


@contextmanager
def agreeing(runs: Sequence[Run]) -> Iterator[None]:
    """Compute these runs of one batch in the block. If it raises, their results must not be kept."""
    revisions = [each for each in {run.setting.revision for run in runs} if isinstance(each, CheckedRevision)]
    if not revisions:
        yield
        return
    first, functions, known = revisions[0], {run.case.function for run in runs}, Evidence()
    trials: dict[str, tuple[CheckedRevision, Trial]] = {}
    for revision in revisions:
        known.add(revision.evidence)
        for name, trial in revision.trials.items():
            if not isinstance(trial, ObjectiveTrial) or trial.function in functions:
                trials[name] = revision, trial

    def learn(files: Files) -> None:
        for revision in revisions:
            revision.learn(files)

    with naming_hangs(", ".join(sorted({revision.label for revision in revisions}))):
        for name, (revision, trial) in trials.items():
            if (token := (first.began, name, runs[0].setting.dimension)) not in _AGREED:
                revision.check(trial)
                _AGREED.add(token)
        with FileGuard(first.file.folder, known.files, first.began, learn):
            yield
        for revision, trial in trials.values():
            if isinstance(trial, ObjectiveTrial):  # its data may be read unseen, by a compiled library
                revision.check(trial, MixedValuesError)
