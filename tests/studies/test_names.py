"""Two studies of one name, and deleting a study."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from evosteer.platform.errors import InputError
from evosteer.studies.api import Result, Study
from evosteer.studies.cli.main import app
from evosteer.studies.results.results import Results
from evosteer.tracking.store import Store
from testbed.model_server import ModelServer
from tests.studies.publishing.support import Mlflow, publish
from tests.support import assert_same_tables, run, study, write_study

OTHER = study(problems={"functions": [8], "dimensions": [3]}, controllers={"constant": {}, "decay": {}})


def run_file(path, tables=None, store="mlruns", **options):
    if tables:
        Path(path).parent.mkdir(exist_ok=True)
        write_study(tables, path)
    return Study.load(path).run(store, **{"quiet": True, "jobs": 1, "report": False, "publish": False} | options)


def labels(store="mlruns"):
    return set(Result.load("small", store).ranking.index)


def delete(*arguments):
    return CliRunner().invoke(app, ["study", "delete", *arguments], catch_exceptions=False).output


@pytest.mark.parametrize("second", ["b/study.toml", "a/copy.toml"])
def test_another_file_of_the_same_name_replaces_nothing_unasked(second):
    run_file("a/study.toml", study())
    assert run_file(second, study()).runs_computed == 0
    with pytest.raises(InputError, match=r"another study named 'small', from .*study\.toml.*--replace"):
        run_file(second, OTHER)
    assert labels() == {"constant", "one-fifth"}
    run_file(second, replace=True)
    assert labels() == {"constant", "decay"}
    with pytest.raises(InputError, match="another study"):
        run_file("a/study.toml")


def test_a_study_may_be_edited_moved_and_copied_with_its_store():
    run_file("a/study.toml", study(), "a/mlruns")
    run_file("a/study.toml", OTHER, "a/mlruns")
    shutil.copytree("a", "b")
    run_file("b/study.toml", study(), "b/mlruns")
    Path("b/study.toml").unlink()
    with pytest.raises(InputError, match="another study"):
        run_file("b/unrelated.toml", OTHER, "b/mlruns")
    assert run_file("b/renamed.toml", study(budget=50), "b/mlruns").runs_computed == 8


@pytest.mark.slow
def test_two_scripts_do_not_share_the_default_name():
    text = "from evosteer.studies.api import Study\nStudy(**{}).run(report=False, publish=False, jobs=1)"
    for name, tables, status in ("a.py", study(), 0), ("b.py", OTHER, 1), ("a.py", OTHER, 0):
        Path(name).write_text(text.format({key: value for key, value in tables.items() if key != "name"}))
        done = subprocess.run([sys.executable, name], capture_output=True, text=True)
        assert (done.returncode, "another study named 'study'" in done.stderr) == (status, bool(status))


@pytest.mark.parametrize(
    "team", ["sqlite:///{}/team.db", pytest.param("sqlite:///{}/team.db?timeout=30", marks=pytest.mark.slow)]
)
def test_a_shared_mlflow_keeps_the_first_study_of_a_name(team, tmp_path):
    publish(
        study(name="first"), "ann", tracking_uri="sqlite:///team.db"
    )  # its tables, which MLflow is slow to make
    team = team.format(tmp_path)
    publish(study(), "ann", tracking_uri=team)
    mlflow = Mlflow(team)
    before = mlflow.everything("small")
    refused = run(OTHER, "bob", publish=True, tracking_uri=team)
    assert (len(refused.results.runs), "another study named 'small'" in str(refused.failure)) == (4, True)
    assert "not deleted" in delete("small", "--yes", "--store", "bob", "--tracking-uri", team)
    publish(study(), "ci", tracking_uri=team)
    assert mlflow.everything("small") == before
    publish(study(budget=50), "ann", tracking_uri=team)
    publish(OTHER, "bob", tracking_uri=team, replace=True)
    assert set(mlflow.runs("small")) == {"constant", "decay"}
    delete("small", "--yes", "--store", "bob", "--tracking-uri", team)
    assert {each.name for each in mlflow.client.search_experiments()} == {"Default", "first", "first/runs"}
    publish(study(), "ann", tracking_uri=team)
    assert not mlflow.runs("small", deleted=True)


def test_deleting_gives_the_disk_back_and_spares_what_others_use_or_have_used():
    publish(study(name="kept", controllers={"uniform": {}}))
    kept, store = publish(study(name="kept")).results, Store("mlruns")
    shutil.copytree("mlruns", "before")
    size, shown = store.size(), Mlflow().everything("kept")
    controllers = {"constant": {}, "uniform": {}, "decay": {"tune": {"factor": [0.5, 0.9]}}}
    publish(study(budget=500, repetitions=30))
    publish(study(repetitions=30, controllers=controllers | {"one-fifth": {}}))
    with pytest.raises(InputError, match="--yes"):
        delete("small")
    with pytest.raises(InputError, match="did you mean 'small'"):
        delete("smal", "--yes")
    assert store.size() > 2 * size
    delete("small", "--yes")
    assert store.study_names() == ["kept"]
    assert store.size() < 1.15 * size
    assert not any(Path("mlruns/races").iterdir())
    assert_same_tables(Results.load(store, "kept"), Results.load(Store("before"), "kept"))
    assert len(store.cases(kept.manifest.entries[0].keys[2])) == 4
    assert Mlflow().everything("kept") == shown
    assert Mlflow().client.get_experiment_by_name("small") is None
    assert run(study(name="kept", controllers={"uniform": {}})).runs_computed == 0


def test_deleting_the_last_study_spares_the_replies_of_one_that_is_only_piloted():
    run(study())
    with ModelServer() as server:
        write_study(study(name="piloted", controllers={"llm": server.controller("self-hosted")}), "piloted.toml")
        CliRunner().invoke(app, ["study", "run", "piloted.toml", "--pilot"], catch_exceptions=False)
    replies = list(Path("mlruns").glob("journal/*"))
    delete("small", "--yes", "--replies")
    assert replies
    assert list(Path("mlruns").glob("journal/*")) == replies
    assert not list(Path("mlruns").glob("records/*"))


def test_deleting_keeps_paid_replies_unless_asked_their_charges_and_users_own_runs():
    run(study(name="kept"))
    with ModelServer() as server:
        tables = study(max_cost_usd=1, repetitions=1, controllers={"haiku": server.controller("anthropic")})
        publish(tables)
        mlflow, calls = Mlflow(), len(server.requests)
        mlflow.client.create_run(mlflow.id("small/runs"), run_name="mine")
        assert "was kept" in delete("small", "--yes")
        assert (set(mlflow.runs("small/runs")), mlflow.traces("small/runs")) == ({"mine"}, [])
        assert (publish(tables).runs_computed, len(server.requests)) == (2, calls)
        delete("small", "--yes")
        more = run(tables | {"name": "again", "repetitions": 2, "max_calls": calls})
        assert (bool(more.failure), len(server.requests)) == (True, calls)
    delete("again", "--yes", "--replies")
    assert not any(Path("mlruns/journal").iterdir())
