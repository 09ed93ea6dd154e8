"""A study in MLflow while it runs, after it was stopped, and when replies were of no use."""

from pathlib import Path

import pytest

from evosteer.studies.outputs.mlflow import live
from evosteer.studies.outputs.mlflow.publication import Publication
from testbed.model_server import ModelServer, varied_reply
from tests.studies.publishing.support import Mlflow, publish, publish_again, watch_a_held_study
from tests.support import run, study, wait_until

NOTE = "mlflow.note.content"


def test_finished_runs_are_shown_while_a_model_is_still_asked(uri, hasty):
    watch_a_held_study(Mlflow(), uri)
    mlflow, at_once = Mlflow(), f"sqlite:///{Path('at-once.db').resolve()}"
    mlflow.client.delete_tag(mlflow.runs("small")["haiku"].info.run_id, NOTE)
    publish_again(uri=at_once)
    mlflow.assert_same(Mlflow(at_once), "small")


def test_a_short_study_is_published_only_at_its_end():
    publish(study())
    assert len(Mlflow().curve(Mlflow().runs("small")["constant"], "mean_rank")) == 1
    assert not Mlflow().runs("small", deleted=True)


def test_an_interrupted_study_is_not_left_running(hasty, monkeypatch):
    passes, write = [], Publication.write
    monkeypatch.setattr(Publication, "write", lambda *arguments: passes.append(link := write(*arguments)) or link)
    monkeypatch.setattr(live, "_SECONDS_AFTER_INTERRUPTION", 600)

    def interrupted(*_):
        wait_until(lambda: passes)
        raise KeyboardInterrupt

    monkeypatch.setattr("evosteer.studies.pipeline.compute", interrupted)
    with pytest.raises(KeyboardInterrupt):
        publish(study())
    assert {found.info.status for found in Mlflow().runs("small").values()} == {"KILLED"}
    assert "interrupted" in Mlflow().client.get_experiment_by_name("small").tags[NOTE]


def test_an_mlflow_that_fails_meanwhile_stops_no_run(hasty, monkeypatch):
    failures = []

    def failing(*_):
        failures.append(1)
        raise OSError("down")

    def reply(request):
        wait_until(lambda: len(failures) >= 2)
        return varied_reply(request)

    monkeypatch.setattr(Publication, "write", failing)
    with ModelServer(reply) as server:
        outcome = run(study(controllers={"llama": server.controller("self-hosted")}), publish=True)
    assert (len(outcome.results.runs), "down" in str(outcome.failure)) == (4, True)


@pytest.mark.parametrize("calls", [1, 3])
def test_a_study_stopped_by_its_cap_says_so_until_it_is_continued(calls):
    with ModelServer() as server:
        controllers = {"constant": {}, "llama": server.controller("self-hosted", concurrency=1)}
        assert run(study(controllers=controllers, max_calls=calls), publish=True).failure
        publish_again()
        mlflow, missing = Mlflow(), 4 - calls // 2
        stopped, note = mlflow.runs("small")["llama"], mlflow.client.get_experiment_by_name("small").tags[NOTE]
        assert (stopped.info.status, stopped.data.metrics["missing_runs"]) == ("KILLED", missing)
        assert note.startswith(f"**Unfinished:** {missing} of 8 runs are missing.")
        mlflow.client.set_experiment_tag(mlflow.id("small"), NOTE, f"{note} And mine.")
        publish(study(controllers=controllers))
    note = mlflow.client.get_experiment_by_name("small").tags[NOTE]
    assert mlflow.runs("small")["llama"].info.status == "FINISHED"
    assert (note.startswith("[Every single run]"), note.endswith(" And mine.")) == (True, True)


def test_unusable_replies_are_errors(uri):
    with ModelServer(reply="I would rather not say.") as server:
        controllers = {"llama": server.controller("self-hosted")}
        run(study(repetitions=1, controllers=controllers), publish=True, tracking_uri=uri)
    mlflow = Mlflow()
    assert {found.info.status for name in ("small", "small/runs") for found in mlflow.runs(name).values()} == {
        "FAILED"
    }
    assert [trace.info.state for trace in mlflow.traces("small/runs")] == ["ERROR"] * 2
    assert "4 of 4 calls gave no decision" in mlflow.client.get_experiment_by_name("small").tags[NOTE]
