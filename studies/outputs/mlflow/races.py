"""One MLflow run for each race, and under it one for each candidate."""

from functools import partial
from pathlib import Path

from ....tracking.mlflow.experiment import Experiment
from ....tracking.mlflow.runs import COLOUR, PARENT, Body, MlflowRun, as_params
from ....tracking.race_files import journal_path
from ...analysis.colours import OUTCOME_COLOURS
from ...results.manifest import Entry
from ...results.races import tuning_races
from ...results.results import Results
from ...tuning.summary import Race
from .parameters import content_of

_RACE_BLOCKS = "race_blocks"  # under a candidate's key, a race would be drawn as one


def publish_races(results: Results, experiment: Experiment, scratch: Path) -> None:
    races = [
        (e, race, f"{e.label} {place}" if place else e.label) for e, race, place in tuning_races(results.manifest)
    ]
    experiment.expect((race.key, name) for _, race, name in races)
    experiment.expect(_named(race, k, name) for _, race, name in races for k in range(len(race.candidates)))
    for entry, race, name in races:
        journal = journal_path(results.store, race.key)
        settings = {"method", "space", "dimensions", "functions", "instances", "first_test", "confidence"}
        params = _parameters(entry, "race", race.best) | as_params(race.model_dump(include=settings))
        params |= {"stopped": race.reason}
        body = partial(_race_body, race, name, journal, scratch / "race.png")
        content = content_of(name, params, journal.exists(), _RACE_BLOCKS)
        bill = race.bill.figures() if race.bill else {}
        [parent] = experiment.publish([MlflowRun(race.key, content, name, params, body, scores=bill)])
        experiment.publish(
            _candidate(entry, race, k, place, name, parent) for place, k in enumerate(race.order, 1)
        )


def _race_body(race: Race, name: str, journal: Path, picture: Path) -> Body:
    import matplotlib.style

    from ..report.race_figure import race_figure

    picture.parent.mkdir(parents=True, exist_ok=True)
    with matplotlib.style.context("default"):  # the user's own may need LaTeX
        race_figure(race, name).savefig(picture, dpi=110)
    counts = {
        "candidates": len(race.candidates),
        "survivors": race.survivors,
        _RACE_BLOCKS: race.blocks,
        "runs": race.runs,
    }
    return Body(counts, files=[picture, journal] if journal.exists() else [picture])


def _named(race: Race, number: int, race_name: str) -> tuple[str, str]:
    return f"{race.key}-{number}", f"{race_name} #{number}"


def _candidate(entry: Entry, race: Race, number: int, place: int, race_name: str, parent: str) -> MlflowRun:
    candidate, (identity, name) = race.candidates[number], _named(race, number, race_name)
    params = _parameters(entry, "candidate", candidate.parameters) | {"outcome": race.outcome(number)}
    metrics = candidate.model_dump(
        include={"round", "blocks", "fell_at", "mean_rank", "mean_score"}, exclude_none=True
    )
    tags, body = {PARENT: parent, COLOUR: OUTCOME_COLOURS[params["outcome"]]}, partial(Body, metrics)
    content = content_of(name, params)
    return MlflowRun(identity, content, name, params, body, tags, {"place": place}, named_by_user=False)


def _parameters(entry: Entry, role: str, tuned: dict[str, object]) -> dict[str, str]:
    values = {f"tuned.{name}": value for name, value in tuned.items()}
    return as_params(values | {"controller": entry.label, "type": entry.type, "role": role})
