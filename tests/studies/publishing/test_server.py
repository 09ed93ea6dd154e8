"""A team's MLflow server on PostgreSQL."""

import os
from contextlib import ExitStack, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

import pytest
import requests

from testbed.model_server import ModelServer
from testbed.processes import free_port
from tests.gates import held
from tests.studies.publishing.support import (
    Mlflow,
    mlflow_server,
    postgresql,
    publish,
    publish_again,
    study_of_everything,
    watch_a_held_study,
)
from tests.studies.publishing.test_notes import check_that_a_trace_keeps_its_note_and_counts_once
from tests.support import platform, run, study


@pytest.mark.slow
def test_a_server_ends_like_the_local_store_after_a_kill_an_outage_and_an_edit(tmp_path):
    with ModelServer() as models, postgresql() as database:
        tables, port = study_of_everything(models, repetitions=4), free_port()
        publish(tables, report=True)
        with_login = f"http://me:hunter2@127.0.0.1:{port}"
        command = "study", "publish", "small", "--tracking-uri", with_login
        impatient = os.environ | {"MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0"}
        # A single run is begun, and not yet filled in. A controller's name has no repetition in it.
        midway = {"after": "tracking.mlflow.client.MlflowClient.create_run", "when": "' r1' in arguments[4]"}

        with ExitStack() as outliving_the_server:
            with mlflow_server(database, tmp_path / "artifacts", port) as uri:
                team = Mlflow(uri)
                with held(*command, **midway, env=impatient) as killed:
                    killed.kill()
                assert team.runs("small/runs")
                cut_off = outliving_the_server.enter_context(held(*command, **midway, env=impatient))
            said = cut_off.release()
        assert cut_off.command.returncode == 1
        assert "tries again" in said

        with mlflow_server(database, tmp_path / "artifacts", port):
            done = platform(*command)
            assert f"{uri}/#/experiments/" in done.stderr
            assert "hunter2" not in said + done.stdout + done.stderr
            team.assert_same(Mlflow(), "small")

            del tables["controllers"]["llama"]
            publish(tables, tracking_uri=with_login)
            publish_again()
            team.assert_same(Mlflow(), "small")
    assert not any(b"hunter2" in path.read_bytes() for path in Path("mlruns").rglob("*") if path.is_file())


@contextmanager
def posing_as_2_22(uri):
    """A server in front of the real one, with that release's version and without the routes that it lacks."""

    class Handler(BaseHTTPRequestHandler):
        def answer(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            if self.path == "/version":
                status, content = 200, b"2.22.0"
            elif self.path.startswith(("/api/3.0/", "/v1/traces")):
                status, content = 404, b"Not Found"
            else:
                headers = {"Content-Type": self.headers.get("Content-Type", "application/octet-stream")}
                reply = requests.request(self.command, uri + self.path, data=body, headers=headers, timeout=60)
                status, content = reply.status_code, reply.content
            self.send_response(status)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

        do_GET = do_POST = do_PUT = answer

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.slow
def test_a_server_shows_a_running_study_with_its_cost_and_keeps_it_from_another_of_its_name(tmp_path, hasty):
    with postgresql() as database, mlflow_server(database, tmp_path / "artifacts", free_port()) as uri:
        team = Mlflow(uri)
        watch_a_held_study(team, uri)
        refused = run(study(budget=10), "colleague", publish=True, tracking_uri=uri)
        assert "another study named 'small'" in str(refused.failure)
        platform("study", "delete", "small", "--yes", "--tracking-uri", uri)
        assert [each.name for each in team.client.search_experiments()] == ["Default"]
        check_that_a_trace_keeps_its_note_and_counts_once(team, uri)

        with ModelServer() as models, posing_as_2_22(uri) as old:
            for label in "llama", "renamed":
                publish(study(name="old", controllers={label: models.controller("self-hosted")}), tracking_uri=old)
        assert [found.info.status for found in team.runs("old/runs").values()] == ["FINISHED"] * 4
        assert "calls.parquet" in team.files(team.runs("old")["renamed"])
        assert not team.traces("old/runs")
