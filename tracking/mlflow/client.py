"""Publishing through MLflow's client, to a server or any database. Use it by way of `destinations`."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from functools import cached_property, partial
from pathlib import Path
from typing import Any, TypeVar

from mlflow import MlflowClient
from mlflow.entities import Metric, Param, Run, RunTag, ViewType
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

from ...platform.parallel import in_threads
from .client_traces import TraceClient, pages
from .runs import (
    IDENTITY,
    PROMPT_EXPERIMENTS,
    STATE,
    Change,
    Retirement,
    Stored,
    is_other_tag,
    now,
    with_experiment,
)

Item = TypeVar("Item")
_THREADS = 4
_OUR_RUNS = f"tags.`{IDENTITY}` LIKE '%'"
_BEING_REWRITTEN = "SCHEDULED"


class Client:
    """A `Destination` without the stamps. A run's status and end time come last, and mark it as written."""

    def __init__(self, uri: str, artifact_root: str | None) -> None:
        self._uri, self._artifact_root = uri, artifact_root
        self._client = MlflowClient(uri, registry_uri=uri)
        self._traces = TraceClient(uri)
        self._threads = 1 if uri.startswith("sqlite") else _THREADS

    @cached_property
    def keeps_traces(self) -> bool:
        return self._traces.are_supported()

    def experiment(self, name: str, tags: Mapping[str, str]) -> str:
        found = self._client.get_experiment_by_name(name)
        if found is None:
            return self._client.create_experiment(name, self._artifact_root, dict(tags))
        if found.lifecycle_stage != "active":
            self._client.restore_experiment(found.experiment_id)
        return found.experiment_id

    def find_experiment(self, name: str, deleted_too: bool = False) -> str | None:
        found = self._client.get_experiment_by_name(name)
        return found.experiment_id if found and (deleted_too or found.lifecycle_stage == "active") else None

    def experiment_tags(self, experiment_id: str) -> Mapping[str, str]:
        return self._client.get_experiment(experiment_id).tags

    def tag_experiment(self, experiment_id: str, key: str, value: str) -> None:
        self._client.set_experiment_tag(experiment_id, key, value)

    def remove_experiment(self, experiment_id: str) -> bool:
        """It goes to MLflow's deleted experiments, under a name that leaves its own free."""
        name = self._client.get_experiment(experiment_id).name
        self.experiment(name, {})
        runs = list(self._search(experiment_id, "", ViewType.ALL))
        ours = {run.info.run_id: run for run in runs if IDENTITY in run.data.tags}
        if self.keeps_traces:
            self._traces.remove(experiment_id, ours)
        if len(ours) < len(runs):
            active = [run_id for run_id, run in ours.items() if run.info.lifecycle_stage == "active"]
            self._each(self._client.delete_run, active)
            return False
        self._client.rename_experiment(experiment_id, f"{name} (deleted {experiment_id})")
        self._client.delete_experiment(experiment_id)
        return True

    def stored_runs(self, experiment_id: str) -> Iterator[Stored]:
        for run in self._search(experiment_id, _OUR_RUNS, ViewType.ALL):
            info, tags = run.info, run.data.tags
            yield Stored(
                info.run_id,
                info.run_name or "",
                run.data.params.get("type"),
                tags[IDENTITY],
                tags.get(STATE, ""),
                info.start_time,
                running=info.status == "RUNNING",
                written=bool(info.end_time) and info.status != _BEING_REWRITTEN,
                active=info.lifecycle_stage == "active",
                other_tags={key: value for key, value in tags.items() if is_other_tag(key)},
            )

    def write(self, experiment_id: str, changes: Iterable[Change]) -> list[str]:
        return self._each(partial(self._write, experiment_id), changes)

    def retire(self, experiment_id: str, retirements: Sequence[Retirement]) -> None:
        """Also the second run that a request leaves behind if it is sent again after the server has served it."""
        if retirements and self.keeps_traces:
            self._traces.retire(experiment_id, {stored.run_id: successor for stored, successor, _ in retirements})
        self._each(self._retire, retirements)
        for run in list(self._search(experiment_id, f"{_OUR_RUNS} AND attributes.status = 'RUNNING'")):
            if not run.info.end_time:
                self._client.set_terminated(run.info.run_id, "KILLED")
                self._client.delete_run(run.info.run_id)

    def prompt_version(self, name: str, template: str, experiment_id: str) -> str:
        prompt = self._client.get_prompt(name) or self._client.create_prompt(name)
        listed = prompt.tags.get(PROMPT_EXPERIMENTS, "")
        self._client.set_prompt_tag(name, PROMPT_EXPERIMENTS, with_experiment(listed, experiment_id))
        versions = pages(partial(self._client.search_prompt_versions, name))
        same = [int(version.version) for version in versions if version.template == template]
        return str(min(same) if same else self._client.create_prompt_version(name, template).version)

    def _write(self, experiment_id: str, change: Change) -> str:
        run, stored, body, inherited, dropped = change
        client, tags = self._client, {**inherited, **run.own_tags}
        if stored:
            run_id, started = stored.run_id, stored.start_time
            if not stored.active:
                client.restore_run(run_id)
            if body:
                client.update_run(run_id, status=_BEING_REWRITTEN)
        else:
            started = now()
            run_id = client.create_run(experiment_id, started, tags, run.name).info.run_id
        metrics, params = [Metric(key, value, now(), 0) for key, value in run.scores.items()], []
        if body:
            params = [Param(key, value) for key, value in {**run.params, **body.params}.items()]
            metrics += [Metric(key, value, started, 0) for key, value in body.metrics.items()]
            for key, curve in body.curves.items():
                metrics += [Metric(key, value, started, step) for step, value in zip(*curve, strict=True)]
            for path in body.files:
                client.log_artifact(run_id, str(path))
            if body.trace and self.keeps_traces:
                self._traces.write(experiment_id, run_id, body.trace)
        for name, path in run.attachments.items():
            self._attach(run_id, name, path, may_exist=stored is not None)
        client.log_batch(run_id, metrics, params, synchronous=True)
        if stored:
            if not body:  # before the state, which vouches for it
                client.set_terminated(run_id, run.status, end_time=started)
            client.log_batch(run_id, tags=[RunTag(*pair) for pair in tags.items()], synchronous=True)
        for key in dropped:
            client.delete_tag(run_id, key)
        if body:
            client.set_terminated(run_id, run.status, end_time=started)
        return run_id

    def _attach(self, run_id: str, name: str, path: Path | None, may_exist: bool) -> None:
        if path:
            self._client.log_artifact(run_id, str(path))
        elif may_exist and any(file.path == name for file in self._client.list_artifacts(run_id)):
            folder = str(self._client.get_run(run_id).info.artifact_uri)
            get_artifact_repository(folder, self._uri).delete_artifacts(name)

    def _retire(self, retirement: Retirement) -> None:
        (stored, _, tags), client = retirement, self._client
        if not stored.active:  # a deleted run takes no tags
            client.restore_run(stored.run_id)
        client.log_batch(stored.run_id, tags=[RunTag(*pair) for pair in tags.items()], synchronous=True)
        if stored.running:
            client.set_terminated(stored.run_id, "KILLED")
        client.delete_run(stored.run_id)

    def _search(self, experiment_id: str, where: str, view: int = ViewType.ACTIVE_ONLY) -> Iterator[Run]:
        return pages(partial(self._client.search_runs, [experiment_id], where, view))

    def _each(self, function: Callable[[Item], Any], items: Iterable[Item]) -> list[Any]:
        with closing(in_threads(function, items, self._threads)) as ended:  # a failure waits for the others
            return [future.result() for future in ended]
