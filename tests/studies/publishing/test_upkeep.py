"""Publishing again: after nothing, after an edit, after a move and after a loss."""

import os
import resource
import shutil
import socket
import sqlite3
import tomllib
from contextlib import closing
from functools import partial
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from evosteer.platform.errors import EvosteerError, InputError
from evosteer.studies.pipeline import Options, tune_study
from evosteer.studies.progress import Progress
from evosteer.tracking.store import Store
from testbed.model_server import ModelServer
from tests.gates import held
from tests.studies.publishing.support import Mlflow, publish, publish_again
from tests.support import ROOT, plan_of, platform, run, study, write_study


def dump():
    with closing(sqlite3.connect("mlruns/mlflow.db")) as database:
        return sorted(database.iterdump())


def test_a_second_run_changes_nothing_and_imports_no_mlflow(uri):
    publish(study(), tracking_uri=uri)
    before = dump()
    environment = os.environ | {"PYTHONPROFILEIMPORTTIME": "1", "MLFLOW_TRACKING_URI": uri or ""}
    imports = platform("study", "run", write_study(study()), "--no-report", env=environment).stderr
    assert " pandas\n" in imports
    assert " mlflow\n" not in imports
    publish_again(uri=uri)
    assert dump() == before


def test_an_edit_shows_what_is_now_in_the_study_and_keeps_what_users_added(uri):
    publish(study(), tracking_uri=uri)
    mlflow = Mlflow()
    client, first, singles = mlflow.client, mlflow.runs("small"), mlflow.runs("small/runs")
    client.create_run(mlflow.id("small"), run_name="mine")
    client.set_tag(first["one-fifth"].info.run_id, "mlflow.note.content", "my note")
    client.set_tag(singles["one-fifth f1 2-D i1 r0"].info.run_id, "odd", "yes")

    publish(study(repetitions=3, controllers={"one-fifth": {}, "decay": {}}), tracking_uri=uri)
    runs, kept = mlflow.runs("small"), mlflow.runs("small/runs")["one-fifth f1 2-D i1 r0"]
    assert set(runs) == {"one-fifth", "decay", "mine"}
    assert runs["one-fifth"].data.metrics["runs"] == 6
    assert runs["one-fifth"].data.tags["mlflow.note.content"] == "my note"
    assert kept.info.run_id == singles["one-fifth f1 2-D i1 r0"].info.run_id
    assert runs["one-fifth"].info.run_id in kept.data.tags["evosteer.trajectories"]
    assert set(mlflow.runs("small", deleted=True)) == {"constant", "one-fifth"}

    publish(study(controllers={"constant": {}, "rule": {"type": "one-fifth"}}), tracking_uri=uri)
    runs, singles = mlflow.runs("small"), mlflow.runs("small/runs")
    assert runs["constant"].info.run_id == first["constant"].info.run_id
    assert mlflow.curve(runs["constant"], "2-D/log10_error")[1][0] == 2  # no point is there twice
    assert runs["rule"].data.tags["mlflow.note.content"] == "my note"
    assert (len(singles), singles["rule f1 2-D i1 r0"].data.tags["odd"]) == (8, "yes")


def test_a_new_rival_revises_the_scores_in_place_and_an_outdated_report_is_removed(uri):
    report = publish(study(), tracking_uri=uri, report=True).report
    mlflow = Mlflow()
    before = mlflow.runs("small")["constant"]
    assert mlflow.download(f"runs:/{before.info.run_id}/report.html").read_bytes() == report.read_bytes()
    publish(study(controllers={"constant": {}}), tracking_uri=uri)
    after = mlflow.runs("small")["constant"]
    assert after.info.run_id == before.info.run_id
    assert before.data.metrics["mean_rank"] > after.data.metrics["mean_rank"] == 1
    assert "report.html" not in mlflow.files(after)


def test_the_report_is_stored_once(uri):
    problems = {"functions": 1, "dimensions": 2}
    report = publish(study(budget=5, problems=problems), tracking_uri=uri, report=True).report
    mlflow = Mlflow()
    assert ["report.html" in mlflow.files(found) for found in mlflow.runs("small").values()].count(True) == 1
    stored = mlflow.download(mlflow.client.get_experiment_by_name("small").tags["evosteer.report"])
    assert stored.read_bytes() == report.read_bytes()


def test_an_edited_prompt_is_a_new_version_and_only_annotated_traces_outlive_their_runs(uri):
    def publish_with(wording):
        Path("ask.jinja").write_text(f"{wording} Recommended step size:")
        controllers = {"model": server.controller("self-hosted", prompt="ask.jinja")}
        publish(study(repetitions=1, controllers=controllers), tracking_uri=uri)
        return Mlflow().runs("small")["model"].data.tags["mlflow.linkedPrompts"]

    with ModelServer(reply="Recommended step size: 0.2 \0 \ud83d") as server:
        first, mlflow = publish_with("Please."), Mlflow()
        mlflow.client.set_trace_tag(mlflow.traces("small/runs")[0].info.trace_id, "look", "here")
        assert '"version": "2"' in publish_with("Now!")
        assert len(mlflow.traces("small/runs")) == 3
        assert publish_with("Please.") == first
    assert [len(trace.data.spans) for trace in mlflow.traces("small/runs")] == [3, 3]


def test_publish_restores_a_deleted_run_or_experiment(uri):
    publish(study(), tracking_uri=uri)
    mlflow = Mlflow()
    before = mlflow.everything("small")
    mlflow.client.delete_run(mlflow.runs("small")["constant"].info.run_id)
    mlflow.client.delete_experiment(mlflow.id("small/runs"))
    publish_again(uri=uri)
    assert mlflow.everything("small") == before


@pytest.mark.parametrize("lost", ["mlflow.db", "mlflow-artifacts"])
def test_a_deleted_database_or_folder_of_artifacts_is_rebuilt(lost):
    publish(study())
    shutil.copytree("mlruns", "copy", ignore=shutil.ignore_patterns(lost))
    assert publish(study(), "copy").runs_computed == 0
    assert Mlflow(store="copy").everything("small") == Mlflow().everything("small")


def test_a_moved_store_opens_whole():
    publish(study())
    before, moved = Mlflow().everything("small"), Path("é 100% #1?", "store")
    moved.parent.mkdir()
    Path("mlruns").rename(moved)
    publish(study(), moved)
    assert Mlflow(store=moved).everything("small") == before
    assert not Path("mlruns").exists()


def test_no_sqlalchemy_is_allowed_that_misreads_a_path_with_a_space():
    """2.0 takes `sp%20ace` literally, and MLflow then makes an empty database there."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    [needed] = [each for each in map(Requirement, project["dependencies"]) if each.name == "sqlalchemy"]
    assert "2.0.99" not in needed.specifier
    publish(study(), "sp ace/mlruns")
    assert len(Mlflow(store="sp ace/mlruns").runs("small")) == 2


def test_a_damaged_database_is_named_and_left_alone():
    Path("mlruns").mkdir()
    Path("mlruns/mlflow.db").write_text("no database " * 100)
    outcome = run(study(), publish=True)
    assert len(outcome.results.runs) == 8
    assert "mlflow.db" in str(outcome.failure)
    assert "rebuilds it" in str(outcome.failure)
    assert Path("mlruns/mlflow.db").read_text() == "no database " * 100


@pytest.mark.parametrize(
    "bad",
    [
        "folder",
        "file:///tmp/runs",
        "localhost:5000",
        "me:hunter2@host:5000",
        "http://me:hunter2/x@host",
        "databricks",
        "databricks://profile",
    ],
)
def test_an_unusable_uri_is_refused_before_any_work(bad):
    with pytest.raises(InputError, match="tracking-uri") as refusal:
        run(study(), publish=True, tracking_uri=bad)
    assert "hunter2" not in str(refusal.value)
    assert not Path("mlruns/records").exists()


@pytest.mark.parametrize("scheme", ["http", "postgresql+psycopg2"])
def test_a_server_that_is_down_is_reported_without_its_password(scheme, monkeypatch, capfd):
    from mlflow.store.db import utils

    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    monkeypatch.setattr(utils, "MAX_RETRY_COUNT", 1)
    run(study())
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(EvosteerError, match=f"{address}.*Connection refused") as failure:
            publish_again(uri=f"{scheme}://me:hunter%402@{address}")
    written = b"".join(path.read_bytes() for path in Path("mlruns").rglob("*") if path.is_file())
    assert "hunter" not in f"{failure.value} {capfd.readouterr()} {written}"


@pytest.mark.slow
def test_ui_names_a_missing_study_and_a_port_in_use():
    assert "holds no study" in platform("ui", status=2).stderr
    run(study())
    assert "did you mean 'small'" in platform("ui", "smal", status=2).stderr
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "--port" in platform("ui", "--port", taken.getsockname()[1], status=2).stderr


def test_tuning_alone_publishes_its_race():
    tables = study(controllers={"decay": {"tune": {"factor": [0.5, 0.9]}}})
    tune_study(plan_of(tables), Store("mlruns"), Options(jobs=1), Progress(quiet=True))
    assert set(Mlflow().runs("small/tuning")) == {"decay", "decay #0", "decay #1"}
    assert not Mlflow().runs("small")


@pytest.mark.slow
@pytest.mark.parametrize("room", [1_000_000, 5_000_000])
def test_a_disk_that_fills_while_publishing_loses_nothing(room):
    run(study(repetitions=40))
    full = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (room, room))
    assert "tries again" in platform("study", "publish", "small", status=1, preexec_fn=full).stderr
    publish_again()
    assert [len(found.data.metrics) for found in Mlflow().runs("small/runs").values()] == [11] * 160


@pytest.mark.slow
def test_kills_while_publishing_leave_every_run_once_and_whole():
    controllers = {"constant": {"vary": {"value": [0.1, 0.2, 0.3, 0.4, 0.5, 0.6]}}}
    run(study(repetitions=130, controllers=controllers))
    for size in 0, 5_000_000, 12_000_000:
        grown = f"Path('mlruns/mlflow.db').stat().st_size >= {size}"
        with held("study", "publish", "small", after="tracking.mlflow.rows.Rows.flush", when=grown) as stopped:
            stopped.kill()
        assert Path("mlruns/mlflow.db-journal").exists()
    platform("study", "publish", "small")
    runs = Mlflow().runs("small/runs")
    assert len(runs) == 1560
    assert {(r.info.status, len(r.data.metrics), len(r.data.params)) for r in runs.values()} == {
        ("FINISHED", 11, len(next(iter(runs.values())).data.params))
    }
    assert [Mlflow().files(r) for r in Mlflow().runs("small").values()] == [
        ["runs.csv", "trajectories.parquet"]
    ] * 6
    assert not Mlflow().runs("small/runs", deleted=True)
