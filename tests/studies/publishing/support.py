"""Reading MLflow back through its own client, and starting servers."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from threading import Event
from urllib.request import urlopen

import pytest
from playwright.sync_api import expect, sync_playwright

from evosteer.studies.outputs.mlflow.publisher import Publisher
from evosteer.studies.progress import Progress
from evosteer.studies.results.results import Results
from evosteer.tracking.mlflow.destinations import sqlite_uri
from evosteer.tracking.mlflow.schemas import configure_mlflow
from evosteer.tracking.store import Store
from testbed.model_server import ModelServer, varied_reply
from testbed.processes import free_port, process, ui
from tests.support import run, study, wait_until

PATIENCE = 60_000


def publish(tables, store="mlruns", **options):
    outcome = run(tables, store, publish=True, **options)
    assert outcome.failure is None
    return outcome


def publish_again(name="small", store="mlruns", uri=None):
    store = Store(store)
    with store.locked():
        Publisher(store, name, uri, Progress(quiet=True)).publish(Results.load(store, name), check=True)


def study_of_everything(server, **tables):
    """A tuned rule, a factor, a priced model and one of unknown cost."""
    controllers = {
        "decay": {"tune": {"factor": [0.5, 0.9]}},
        "one-fifth": {"vary": {"factor": [1.2, 2.0]}},
        "haiku": server.controller("anthropic"),
        "llama": server.controller("self-hosted", prompt="summary"),
    }
    return study(**{"max_cost_usd": 5, "repetitions": 1, "controllers": controllers} | tables)


class Mlflow:
    """What a user sees through `MlflowClient`."""

    def __init__(self, uri=None, store="mlruns"):
        configure_mlflow()
        from mlflow import MlflowClient

        self.uri = uri or sqlite_uri(Path(store, "mlflow.db").resolve())
        self.client = MlflowClient(self.uri, registry_uri=self.uri)

    def id(self, experiment):
        return self.client.get_experiment_by_name(experiment).experiment_id

    def runs(self, experiment, deleted=False):
        """By name, which no two runs share."""
        found, token = [], None
        while token != "":
            page = self.client.search_runs([self.id(experiment)], run_view_type=1 + deleted, page_token=token)
            found, token = [*found, *page], page.token or ""
        by_name = {run.info.run_name: run for run in found}
        assert deleted or len(by_name) == len(found)
        return by_name

    def curve(self, run, key):
        return sorted((point.step, point.value) for point in self.client.get_metric_history(run.info.run_id, key))

    def files(self, run):
        return [file.path for file in self.client.list_artifacts(run.info.run_id)]

    def download(self, uri):
        from mlflow.artifacts import download_artifacts

        return Path(download_artifacts(uri, dst_path=tempfile.mkdtemp(dir="."), tracking_uri=self.uri))

    def traces(self, experiment, **options):
        return self.client.search_traces(locations=[self.id(experiment)], max_results=500, **options)

    def everything(self, name):
        """All that was published of a study, with the names of runs in place of their ids."""
        experiments = [e.name for e in self.client.search_experiments() if e.name.partition("/")[0] == name]
        runs = {experiment: self.runs(experiment) for experiment in experiments}
        names = {run.info.run_id: label for found in runs.values() for label, run in found.items()}
        content = {e: {label: self._of_run(run) for label, run in found.items()} for e, found in runs.items()}
        content["traces"] = {t.info.tags["mlflow.traceName"]: _of_trace(t) for t in self.traces(f"{name}/runs")}
        content["prompts"] = {
            prompt.name: [version.template for version in self.client.search_prompt_versions(prompt.name)]
            for prompt in self.client.search_prompts()
        }
        content["view"] = self.client.get_experiment_by_name(name).tags["mlflow.sharedViewState.compare"]
        text = re.sub("[0-9a-f]{32}", lambda found: names.get(found[0], found[0]), json.dumps(content))
        return json.loads(text, parse_constant=str)

    def assert_same(self, other, name):
        """Run by run, so that a failure shows the difference."""
        ours, theirs = self.everything(name), other.everything(name)
        for part in ours.keys() - {"view"}:
            for key in ours[part]:
                assert ours[part][key] == theirs[part][key], f"{ours[part][key]}\n{theirs[part][key]}"
        assert ours == theirs

    def _of_run(self, run):
        tags = {
            key: value
            for key, value in run.data.tags.items()
            if key not in ("evosteer.state", "evosteer.predecessor")
        }
        curves = {key: self.curve(run, key) for key in run.data.metrics if re.search("log10|step_size|share", key)}
        files = {file.path: file.file_size for file in self.client.list_artifacts(run.info.run_id)}
        return [run.info.status, run.info.user_id, run.data.params, run.data.metrics, tags, curves, files]


def _of_trace(trace):
    info = trace.info
    tags = {key: value for key, value in info.tags.items() if key != "mlflow.artifactLocation"}
    spans = {
        span.name: [span.span_type, span.status.status_code, span.start_time_ns, span.end_time_ns, span.attributes]
        for span in trace.data.spans
    }
    totals = info.token_usage, info.cost and info.cost["total_cost"], info.trace_metadata["mlflow.sourceRun"]
    return [info.state, info.request_time, info.execution_duration, info.request_preview, *totals, tags, spans]


@contextmanager
def postgresql():
    """The URI of a new database of Debian's PostgreSQL, which refuses to run as root."""
    programs = max(Path("/usr/lib/postgresql").glob("*/bin"), default=None)
    if programs is None:
        pytest.skip("PostgreSQL is not installed")
    user, port = "postgres" if os.getuid() == 0 else None, free_port()
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)
        options = {"user": user, "cwd": folder, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        create = [programs / "initdb", "-D", folder, "-U", "team", "-A", "trust", "-E", "UTF8", "--no-sync"]
        subprocess.run(create, check=True, **options)
        address = ["-h", "127.0.0.1", "-p", str(port)]
        with process([programs / "postgres", "-D", folder, *address, "-k", "", "-F"], signal.SIGQUIT, **options):
            wait_until(lambda: subprocess.run([programs / "pg_isready", *address], **options).returncode == 0)
            yield f"postgresql+psycopg2://team@127.0.0.1:{port}/postgres"


@contextmanager
def mlflow_server(database, artifacts, port):
    """A team's server, which holds the artifacts too."""
    command = [sys.executable, "-m", "mlflow", "server", "--host", "127.0.0.1", "--port", port, "--workers", "1"]
    command += ["--backend-store-uri", database, "--artifacts-destination", artifacts]
    quiet = {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false", "PATH": str(Path(sys.executable).parent)}
    uri = f"http://127.0.0.1:{port}"

    def answers():
        assert server.poll() is None
        try:
            return urlopen(f"{uri}/health").status == 200
        except OSError:
            return False

    with process(command, env=os.environ | quiet, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        wait_until(answers)
        yield uri


def watch_a_held_study(mlflow, uri):
    """Run a study whose model stalls after two runs, check what MLflow shows meanwhile, and let it end."""
    released = Event()

    def reply(request):
        if request.number >= 4:
            released.wait()
        return varied_reply(request)

    def shown():
        assert not running.done(), running.result()
        if not all(mlflow.client.get_experiment_by_name(name) for name in ("small", "small/runs")):
            return False
        return (
            "2 of 8 runs are missing" in mlflow.client.get_experiment_by_name("small").tags["mlflow.note.content"]
        )

    with ModelServer(reply) as server, ThreadPoolExecutor(1) as pool:
        controllers = {"constant": {}, "haiku": server.controller("anthropic", concurrency=1)}
        running = pool.submit(publish, study(max_cost_usd=1, controllers=controllers), tracking_uri=uri)
        try:
            wait_until(shown)
            meanwhile, singles = mlflow.runs("small"), mlflow.runs("small/runs")
            assert [meanwhile[label].info.status for label in controllers] == ["FINISHED", "RUNNING"]
            assert meanwhile["haiku"].data.metrics["cost_usd"] == pytest.approx(server.bill)
            assert mlflow.curve(meanwhile["haiku"], "2-D/log10_error")[-1][0] == 120
            assert (len(singles), len(mlflow.traces("small/runs"))) == (6, 2)
            mlflow.client.set_tag(meanwhile["haiku"].info.run_id, "mlflow.note.content", "so far so good")
        finally:
            released.set()
        running.result()
    final, traces = mlflow.runs("small")["haiku"], mlflow.traces("small/runs")
    assert (final.info.status, final.data.tags["mlflow.note.content"]) == ("FINISHED", "so far so good")
    assert final.data.metrics["cost_usd"] == pytest.approx(server.bill)
    assert sum(trace.info.cost["total_cost"] for trace in traces) == pytest.approx(server.bill)
    assert {found.info.run_id for found in singles.values()} < {
        r.info.run_id for r in mlflow.runs("small/runs").values()
    }
    assert "Unfinished" not in mlflow.client.get_experiment_by_name("small").tags["mlflow.note.content"]


@contextmanager
def browsing(*arguments):
    """A browser that has never seen MLflow, and the link that `ui` prints. Nothing is fetched from elsewhere."""
    chromium = shutil.which("chromium") or pytest.skip("Chromium is not installed")
    expect.set_options(timeout=PATIENCE)
    with ui(*arguments) as link, sync_playwright() as playwright:
        site, elsewhere = link.partition("#")[0], []
        browser = playwright.chromium.launch(executable_path=chromium)
        context = browser.new_context(viewport={"width": 1600, "height": 1000})
        context.set_default_timeout(PATIENCE)
        context.route(lambda url: not url.startswith(site), lambda route: (elsewhere.append(route), route.abort()))
        yield context.new_page(), link
        assert not elsewhere
