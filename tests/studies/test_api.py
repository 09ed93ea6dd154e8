import doctest

import numpy as np
import pytest

from evosteer.studies import api
from evosteer.studies.api import InputError, Result, Study, verify_bundle

PROBLEMS = {"functions": range(1, 4), "dimensions": np.array([2])}


def test_from_a_definition_to_frames_a_bundle_and_its_check():
    controllers = {"plain": "constant", "decay": {"vary": {"factor": np.linspace(0.5, 1, 2)}}}
    study = Study("mine", budget=120, repetitions=2, problems=PROBLEMS, controllers=controllers)
    assert study.estimate()["runs_to_compute"] == 18
    result = study.run(report=False)
    assert (result.runs_computed, len(result.runs), len(result.trajectories)) == (18, 18, 18 * 120)
    assert set(result.ranking.index) == {"plain", "decay (factor=0.5)", "decay (factor=1.0)"}
    assert set(Result.load("mine").only("decay").at(50).runs["evaluations"]) == {50}
    assert verify_bundle(result.bundle(), jobs=1).matches
    assert verify_bundle(result.bundle(), only=result.ranking.index[0], jobs=1).not_recomputed
    assert Result.from_bundle("mine.bundle.zip", "other").runs.equals(result.runs)


@pytest.mark.slow
def test_the_examples_in_the_docstrings_run():
    found = (doctest.DocTestFinder().find(each, globs=vars(api)) for each in (Study, Result))
    examples = [example for each in found for example in sorted(each, key=lambda example: example.lineno or 0)]
    runner = doctest.DocTestRunner()
    for example in examples:
        runner.run(example)
    assert runner.failures == 0 and runner.tries >= 20


def test_tune_returns_the_winners():
    study = Study(budget=100, problems=PROBLEMS, controllers={"constant": {"tune": {"value": [1e-9, 0.5]}}})
    assert study.tune(publish=False)[["controller", "dimension", "value"]].values.tolist() == [
        ["constant", 2, 0.5]
    ]


def test_a_study_is_checked_when_it_is_defined():
    with pytest.raises(InputError, match="did you mean 'repetitions'"):
        Study.load("smoke", repetition=1)


def test_only_takes_a_list_as_run_does():
    study = Study(budget=20, repetitions=1, problems=PROBLEMS, controllers=["constant", "uniform", "decay"])
    result = study.run(jobs=1, report=False, publish=False)
    assert set(result.only(["constant", "uni*"]).ranking.index) == {"constant", "uniform"}
