"""Running a plan: prepare, compute, report and publish. A step that fails blocks no later one."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from ..platform.errors import EvosteerError
from ..platform.parameters import as_list
from ..tracking.store import Store
from .design.contestants import Contestant
from .design.plan import Plan
from .execution.computing import compute, count_finished
from .execution.failures import Failures
from .execution.preparations.preparing import choose_best_classical, prepare, recall
from .execution.renewing import close_marks
from .execution.resources import Resources
from .execution.revising import fresh_labels, keep_revisions, unseeded_notices
from .execution.spending.checks import check_spending
from .execution.spending.consent import Consent
from .execution.starting import open_resources, resumed
from .execution.workers import Workers
from .outputs.mlflow.live import LiveView
from .outputs.mlflow.publisher import Publisher
from .outputs.report.writing import write_report
from .progress import Progress
from .results.describe import describe
from .results.manifest import Manifest
from .results.origins import claim_name, note_uses
from .results.results import Results
from .results.sources import save_source
from .results.versions import with_versions


@dataclass(frozen=True)
class Options:
    jobs: int | None = None
    scheduler: str | None = None
    only: Sequence[str] = ()
    offline: bool = False
    report: bool = True
    publish: bool = True
    tracking_uri: str | None = None
    replace: bool = False
    """Whether to overwrite another study of the same name."""
    fresh: Sequence[str] = ()
    """Patterns for the controllers whose stored runs, races and replies are not to be used."""
    pay_again: bool = False
    send_key: Sequence[str] = ()
    named_store: bool = True

    @property
    def consent(self) -> Consent:
        return Consent(self.pay_again, as_list(self.send_key), self.named_store)


@dataclass(frozen=True)
class Outcome:
    results: Results
    runs_computed: int
    report: Path | None
    failure: EvosteerError | None
    """Why the study is unfinished, unreported or unpublished. What was finished is kept all the same."""


def run_study(plan: Plan, store: Store, options: Options, progress: Progress) -> Outcome:
    """Running a study again resumes it: only what is missing is computed or paid for."""
    with _started(plan, store, options, progress) as steps:
        steps.attempted = [contestant.label for contestant in plan.select(options.only)]
        for with_model in False, True:  # what is free comes first, and is kept if a model fails
            labels = [c.label for c in plan.select(options.only) if (c.method.role == "model") == with_model]
            steps.prepare(labels)
            steps.choose_best_classical(labels)
            steps.save_description()
            steps.compute(labels)
        close_marks(steps.plan, store)
        results = steps.results()
        report = steps.report(results) if options.report else None
        steps.publish(results)
    return Outcome(results.only(options.only), steps.runs_computed, report, steps.failures.joined())


def tune_study(plan: Plan, store: Store, options: Options, progress: Progress) -> Plan:
    """Only prepare, and publish the races. Return the plan with its winners, or raise what failed."""
    with _started(plan, store, options, progress) as steps:
        steps.prepare([contestant.label for contestant in plan.select(options.only)])
        steps.save_description()
        steps.publish(steps.results())
    if failure := steps.failures.joined():
        raise failure
    return steps.plan


@dataclass
class _Steps:
    plan: Plan
    workers: Workers
    resources: Resources
    publisher: Publisher | None
    live: LiveView
    attempted: Sequence[str] = ()
    """The labels of those that are to be computed."""
    failures: Failures = field(default_factory=Failures)
    runs_computed: int = 0

    def prepare(self, labels: Sequence[str]) -> None:
        with self.failures.catching("tuning"):
            self.plan, failed = prepare(self.plan, self._contestants(labels), self.resources)
            self.failures.extend(failed)

    def choose_best_classical(self, labels: Sequence[str]) -> None:
        with self.failures.catching("choosing best-classical"):
            self.plan, failed = choose_best_classical(self.plan, self._contestants(labels), self.resources)
            self.failures.extend(failed)

    def save_description(self) -> None:
        """Every later step reads it, so its failure does end the study."""
        with_versions(describe(self.plan), self.resources.store, computing=True).save(self.resources.store)
        save_source(self.plan, self.resources.store)
        note_uses(self.resources.store, self.plan.name)
        if self.publisher:
            self.live.start(self.publisher, self.attempted)

    def compute(self, labels: Sequence[str]) -> None:
        ready = [contestant for contestant in self._contestants(labels) if not contestant.awaits_preparation]
        before = count_finished(self.plan, ready, self.resources)
        with self.failures.catching("computing"):
            compute(self.plan, ready, self.resources)
        self.runs_computed += count_finished(self.plan, ready, self.resources) - before

    def results(self) -> Results:
        """Nothing is computed after this."""
        self.workers.close()
        self.live.end()
        store = self.resources.store
        with self.failures.catching("noting the versions"):
            with_versions(Manifest.load(store, self.plan.name), store, computing=False).save(store)
        return Results.load(store, self.plan.name)

    def report(self, results: Results) -> Path | None:
        with self.failures.catching("writing the report"):
            if len(results.runs):
                return write_report(results, self.resources.progress)
        return None

    def publish(self, results: Results) -> None:
        with self.failures.catching("publishing to MLflow"):
            if self.publisher:
                self.publisher.publish(results, attempted=self.attempted)

    def _contestants(self, labels: Sequence[str]) -> list[Contestant]:
        return [contestant for contestant in self.plan.contestants if contestant.label in labels]


@contextmanager
def _started(plan: Plan, store: Store, options: Options, progress: Progress) -> Iterator[_Steps]:
    fresh = fresh_labels(plan, options.fresh, options.only, options.offline)
    with Workers(options.jobs, options.scheduler) as workers, ExitStack() as stack:
        known = resumed(plan, store, fresh, workers)
        stack.callback(plan.folder.settle)
        check_spending(known, known.select(options.only), store, options.offline, options.consent)
        resources = stack.enter_context(open_resources(known, store, workers, options.offline, progress))
        live, publisher = stack.enter_context(LiveView(store, plan.name, progress)), None
        if options.publish:
            publisher = Publisher(store, plan.name, options.tracking_uri, progress, options.replace)
        known = recall(known, store)  # the command that had the lock before may have finished more
        claim_name(known, store, options.replace)
        keep_revisions(known, store)
        for notice in sorted(unseeded_notices(known)):
            progress.say(notice)
        yield _Steps(known, workers, resources, publisher, live)
