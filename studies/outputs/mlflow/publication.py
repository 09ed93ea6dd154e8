"""Writing a study's three experiments."""

import json
import re
import shutil
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from ....tracking.mlflow.experiment import Experiment
from ....tracking.mlflow.links import VIEW_TAG, experiment_link, run_link, traces_link
from ....tracking.mlflow.runs import COLOUR, PROMPTS, Destination, MlflowRun
from ...analysis.colours import colours
from ...results.manifest import Entry
from ...results.races import tuning_races
from ...results.results import Results
from .controller_runs import REPORT, TRAJECTORIES, ControllerRuns, identity_of, with_report
from .races import publish_races
from .single_runs import identities_and_names, single_runs
from .view import COMPARISON_NOTE, RUNS_NOTE, TUNING_NOTE, comparison_view, runs_view, tuning_view

_LONGEST_TEMPLATE = 100_000
_RUNNING, _STOPPED = "It is still running.", "`platform study run` continues it."


def experiment_names(study: str) -> list[str]:
    return [study, f"{study}/runs", f"{study}/tuning"]


class Publication:
    """A `live` one is written again and again, and each time sends only the single runs that are new.

    The `attempted` controllers are shown even if they have no run. `tick` is called for each single run.
    """

    def __init__(
        self,
        destination: Destination,
        study: str,
        tick: Callable[[], None],
        attempted: Collection[str] = (),
        live: bool = False,
    ) -> None:
        self._destination, self._tick, self._attempted, self._live = destination, tick, attempted, live
        self._name, runs_name, self._tuning_name = experiment_names(study)
        self._runs = Experiment(destination, runs_name, RUNS_NOTE)
        self._sent: defaultdict[str, list[str]] = defaultdict(list)
        self._running: dict[str, MlflowRun] = {}
        self.retired = 0

    def begin(self, results: Results) -> Experiment:
        """Give the experiments their views, and return the comparison as it stands."""
        comparison = self.comparison()
        comparison.set_tag(VIEW_TAG, comparison_view(results))
        self._runs.set_tag(VIEW_TAG, runs_view(results))
        return comparison

    def write(self, results: Results, report: Path | None = None, stamp: str = "") -> str:
        """Return the link that the study opens on. `stamp` changes whenever the report does."""
        comparison, links = self.begin(results), {"Every single run": experiment_link(self._runs.id)}
        with _emptied(results.store.study_folder(self._name) / ".publishing") as scratch:
            holder = self._write_runs(results, comparison, scratch, report, stamp)
            tuning = self._write_races(results, scratch)
        self.retired += comparison.retire_the_rest() + self._runs.retire_the_rest()
        if results.runs["calls"].to_numpy().any():
            links["The models' traces"] = traces_link(self._runs.id)
        if holder:
            links["The report"] = run_link(comparison.id, holder, REPORT)
        comparison.set_tag("evosteer.report", f"runs:/{holder}/{REPORT}" if holder else "")
        if tuning:
            links["The races"] = experiment_link(tuning.id, charts=False)
        sentences = [*_troubles(results, self._live), " · ".join(f"[{text}]({to})" for text, to in links.items())]
        comparison.set_headline(" ".join(sentences))
        started = set(results.runs["controller"].unique())
        only_tuned = any(entry.label not in started for entry, _, _ in tuning_races(results.manifest))
        return links["The races"] if only_tuned and not self._attempted else experiment_link(comparison.id)

    def mark_stopped(self) -> None:
        """After an interruption, nothing is left shown as running."""
        if self._running:
            comparison = self.comparison()
            comparison.publish(replace(run, status="KILLED") for run in self._running.values())
            comparison.set_headline(f"**Unfinished:** the study was interrupted. {_STOPPED}")

    def comparison(self) -> Experiment:
        """Read anew each time, since users may have written notes."""
        return Experiment(self._destination, self._name, COMPARISON_NOTE)

    def _write_runs(
        self, results: Results, comparison: Experiment, scratch: Path, report: Path | None, stamp: str
    ) -> str | None:
        """Return the id of the one run that holds the report."""
        controllers, entries = ControllerRuns(results, scratch, self._live), results.manifest.entries
        known = {e.label for e in entries if comparison.has(identity_of(e), controllers.content(e))}
        shown = [e for e in entries if controllers.has_runs(e) or e.label in known or e.label in self._attempted]
        comparison.expect((identity_of(entry), entry.label) for entry in shown)
        self._runs.expect(identities_and_names(results.runs))
        colour_of, holder = colours(results.manifest), None
        with _background() as background:
            bodies = {
                e.label: background.submit(controllers.body, e).result for e in shown if e.label not in known
            }
            for entry in shown:
                tags = {COLOUR: colour_of[entry.label], **self._prompt_tag(entry, comparison)}
                attached = None if holder or controllers.is_stand_in(entry) else report
                run = with_report(controllers.describe(entry, tags, bodies.get(entry.label)), attached, stamp)
                [run_id] = comparison.publish([run])
                if attached:
                    holder = run_id
                if run.status == "RUNNING":
                    self._running[entry.label] = run
                else:
                    self._running.pop(entry.label, None)
                    tags["evosteer.trajectories"] = f"runs:/{run_id}/{TRAJECTORIES}"
                runs, sent = controllers.runs_of(entry), self._sent[entry.label]
                new = runs.loc[~runs["run_id"].isin(sent)]
                self._runs.publish(self._ticking(single_runs(results, entry, new, tags)), revise=not self._live)
                if self._live:
                    sent.extend(new["run_id"])
        return holder

    def _write_races(self, results: Results, scratch: Path) -> Experiment | None:
        has_races = bool(tuning_races(results.manifest))
        if not has_races and not self._destination.find_experiment(self._tuning_name):
            return None
        tuning = Experiment(self._destination, self._tuning_name, TUNING_NOTE)
        tuning.set_tag(VIEW_TAG, tuning_view(results.manifest))
        publish_races(results, tuning, scratch)
        self.retired += tuning.retire_the_rest()
        return tuning if has_races else None

    def _prompt_tag(self, entry: Entry, comparison: Experiment) -> dict[str, str]:
        """Register the entry's prompt, if it has one, and return the tag that links a run to it."""
        if not (prompt := entry.details.get("prompt")) or not self._destination.keeps_traces:
            return {}
        name = "evosteer-" + re.sub(r"[^A-Za-z0-9_.-]", "_", prompt["name"])[:200]
        template = prompt["template"][:_LONGEST_TEMPLATE]
        versions = [self._destination.prompt_version(name, template, each.id) for each in (comparison, self._runs)]
        return {PROMPTS: json.dumps([{"name": name, "version": versions[0]}])}

    def _ticking(self, runs: Iterable[MlflowRun]) -> Iterator[MlflowRun]:
        for run in runs:
            yield run
            self._tick()


def _troubles(results: Results, live: bool) -> Iterator[str]:
    runs, missing = results.runs, sum(results.missing.values())
    if missing:
        yield f"**Unfinished:** {missing:,} of {len(runs) + missing:,} runs are missing."
        yield _RUNNING if live else _STOPPED
    calls, fallbacks = (runs[name].to_numpy().sum() for name in ("calls", "fallbacks"))
    if fallbacks:
        yield f"**Unusable replies:** {fallbacks:,} of {calls:,} calls gave no decision."


@contextmanager
def _emptied(folder: Path) -> Iterator[Path]:
    shutil.rmtree(folder, ignore_errors=True)
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def _background() -> Iterator[ThreadPoolExecutor]:
    """Artifacts are written while runs are inserted. After a failure, what has not begun is dropped."""
    pool = ThreadPoolExecutor(1)
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)
