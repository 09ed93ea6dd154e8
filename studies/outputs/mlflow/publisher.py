"""Publishing a study to MLflow, and taking it out again."""

import hashlib
import shlex
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from ....platform.errors import InputError
from ....tracking.mlflow.destinations import Address
from ....tracking.mlflow.links import experiment_link
from ....tracking.mlflow.runs import Destination
from ....tracking.store import Store
from ...progress import Progress
from ...results.origins import study_id
from ...results.results import Results
from ..report.writing import current_report
from .controller_runs import ControllerRuns, identity_of
from .parameters import content_of
from .publication import Publication, experiment_names

_OWNER = "evosteer.study"
_VIEWS = 2
"""Raise it when views or tags change, so that unchanged studies get them too."""


class Publisher:
    """Used while the store is locked. It imports MLflow only to send something new to a server.

    With `replace`, it takes over experiments that another study of the same name published.
    """

    def __init__(
        self, store: Store, study: str, tracking_uri: str | None, progress: Progress, replace: bool = False
    ) -> None:
        self._store, self._study, self._progress, self._replace = store, study, progress, replace
        self._address = Address(store, tracking_uri)
        self._address.check()

    def publish(self, results: Results, check: bool = False, attempted: Collection[str] = ()) -> None:
        """Bring MLflow up to date, the study's `report.html` included if it is current, and say where it is."""
        self._progress.say(f"MLflow: {self.where(self.update(results, check, attempted))}")

    def update(self, results: Results, check: bool = False, attempted: Collection[str] = ()) -> str:
        """Return the link to open. `check` looks at every run even if the study is unchanged."""
        report, lacking = current_report(results), sorted(results.missing.keys() & attempted)
        of_report = report and hashlib.sha256(report.read_bytes()).hexdigest()
        version = content_of(_VIEWS, results.fingerprint, of_report, lacking)
        with self._address.open() as destination:
            published, _, link = (destination.stamp(self._study) or "").partition(" ")
            if published == version and not (check or self._replace):
                return link
            with self._progress.task("Publishing to MLflow", len(results.runs)) as task:
                publication = self._claim(destination, results, task.advance, lacking, live=False)
                link = publication.write(results, report, of_report or "")
            destination.set_stamp(self._study, f"{version} {link}")
            if results.runs["calls"].to_numpy().any() and not destination.keeps_traces:
                self._progress.say("MLflow: the server is older than 3.4, so calls are only in calls.parquet.")
        if retired := publication.retired:
            self._progress.say(f"MLflow: runs that no longer match the study are now under Deleted ({retired:,}).")
        return link

    @contextmanager
    def live(
        self, results: Results, tick: Callable[[], None], attempted: Collection[str]
    ) -> Iterator[Publication]:
        with self._address.open() as destination:
            yield self._claim(destination, results, tick, attempted, live=True)

    def link_meanwhile(self, results: Results) -> str:
        """For when another command has the store. The comparison may be empty yet."""
        with self._address.open() as destination:
            found = destination.find_experiment(self._study)
            return experiment_link(found or Publication(destination, self._study, lambda: None).begin(results).id)

    def withdraw(self) -> None:
        """Remove the study's experiments, but not another study's of the same name, nor users' own runs."""
        if self._address.file and not self._address.file.exists():
            return
        with self._address.open() as destination:
            if not self._is_ours(destination):
                self._progress.say(
                    f"{self._study!r} at {self._address} is a different study, so it was not deleted."
                )
                return
            for name in reversed(experiment_names(self._study)):  # the one that names its owner goes last
                found = destination.find_experiment(name, deleted_too=True)
                if found and not destination.remove_experiment(found):
                    self._progress.say(
                        f"MLflow: the experiment {name!r} was kept, because it holds runs that you logged."
                    )

    def where(self, link: str) -> str:
        if self._address.is_server:
            return f"{self._address}/{link}"
        if not self._address.is_own:
            return f"the experiment {self._study!r} in {self._address}"
        elsewhere = [] if self._store.root == Path("mlruns").resolve() else ["--store", str(self._store.root)]
        return f"open it with `{shlex.join(['platform', 'ui', self._study, *elsewhere])}`"

    def _claim(
        self,
        destination: Destination,
        results: Results,
        tick: Callable[[], None],
        attempted: Collection[str],
        live: bool,
    ) -> Publication:
        ours = self._replace or self._is_ours(destination)
        if not ours and not self._shows_the_same(destination, results):
            raise InputError(
                f"MLflow at {self._address} has another study named {self._study!r}, which is left as it is. "
                "Your results are kept in the store. To publish them, give the study another `name` and run it "
                "again, which computes nothing; or overwrite the other with --replace."
            )
        publication = Publication(destination, self._study, tick, attempted, live)
        if ours:
            destination.tag_experiment(publication.comparison().id, _OWNER, study_id(self._store, self._study))
        destination.set_stamp(self._study, "")  # if this is cut short, MLflow matches no version of the study
        return publication

    def _is_ours(self, destination: Destination) -> bool:
        """Or nobody's. The first release named no owner, but its stamp tells that this store has published."""
        if self._address.is_own or not (found := destination.find_experiment(self._study, deleted_too=True)):
            return True
        if owner := destination.experiment_tags(found).get(_OWNER):
            return owner == study_id(self._store, self._study)
        return destination.stamp(self._study) is not None or not any(destination.stored_runs(found))

    def _shows_the_same(self, destination: Destination, results: Results) -> bool:
        """Then nothing is replaced, as when CI runs an unchanged study in a new store."""
        found, controllers = destination.find_experiment(self._study), ControllerRuns(results, Path())
        theirs = (
            {(run.identity, run.content) for run in destination.stored_runs(found) if run.whole} if found else ()
        )
        ours = {(identity_of(entry), controllers.content(entry)) for entry in results.manifest.entries}
        return not results.missing and theirs == ours
