"""What loggers and interrupted jobs really leave is ordinary input."""

import json
import math
from pathlib import Path
from types import SimpleNamespace

import ioh
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evosteer.platform.errors import EvosteerError, InputError
from evosteer.studies.exchange.importing import import_results
from evosteer.studies.exchange.logs import blocks
from evosteer.studies.results.results import Results
from tests.studies.exchange.test_importing import COCO_HEADER, COCO_INFO, DATA, INDEX, curve, write, write_ioh
from tests.support import outside_data, platform, run, study

FOLDERS = ["coco-last-run-unfinished", "coco-unused-file-missing", "ioh-last-run-unfinished", "ioh-nan-attribute"]
FOLDERS += ["ioh-no-first-row", "ioh-none-value", "ioh-quote-in-info"]


@pytest.fixture
def store():
    return run(study(controllers={"constant": {}})).results.store


def imported(path, store):
    """The imported runs' final errors, and the notes."""
    notes = []
    import_results(path, store, "small", label="theirs", say=notes.append)
    return Results.load(store, "small").only(["theirs"]).runs["error"].tolist(), " ".join(notes)


@pytest.mark.parametrize("folder", FOLDERS)
def test_each_imitation_gives_its_one_run(store, folder):
    errors, notes = imported(outside_data(f"imports/{folder}"), store)
    assert errors == [0.5]
    assert ("Left out" in notes) == ("unfinished" in folder or "missing" in folder)


@pytest.mark.parametrize("triggers", [[ioh.logger.trigger.ON_IMPROVEMENT], [ioh.logger.trigger.ALWAYS]])
def test_iohs_logger_with_odd_text_odd_values_and_a_run_that_it_omits(store, triggers):
    problem, watched = ioh.get_problem(1, 1, 2, ioh.ProblemClass.BBOB), SimpleNamespace(a=math.nan, b=-math.inf)
    names = {"algorithm_name": 'my "own" \\ way', "algorithm_info": '{"mu": 5}\nand more'}
    logger = ioh.logger.Analyzer(triggers, root=str(Path.cwd()), folder_name="theirs", **names)
    logger.add_run_attributes(watched, ["a", "b"])
    logger.watch(watched, ["a"])
    logger.add_experiment_attribute("note", 'a "b"')
    logger.add_experiment_attribute("other", "c")
    problem.attach_logger(logger)
    expected = []
    for seed, evaluations in enumerate([30, 0, 40]):
        problem([1e200, 1e200])
        values = [problem(x) for x in np.random.default_rng(seed).uniform(-5, 5, (evaluations, 2))]
        expected += [min(values) - problem.optimum.y] if values else []
        problem.reset()
    logger.close()
    (added,) = import_results("theirs", store, "small")
    assert added.label == names["algorithm_name"]
    errors = Results.load(store, "small").only([added.label]).runs["error"]
    assert errors[np.isfinite(errors)].tolist() == pytest.approx(expected)


@given(st.integers(0, 2 * len(DATA)))
def test_a_data_file_cut_anywhere_keeps_its_finished_runs(length):
    Path("cut.dat").write_text(DATA + (DATA * 2)[:length])
    first, *_ = blocks(Path("cut.dat"), "evaluations", lambda header: header.split().index("raw_y"))
    assert first.rows.tolist() == [[1, 9], [100, 2], [300, 0.5], [500, 7]]


def test_an_index_that_was_being_written_and_a_missing_file_that_is_not_needed(store):
    scenarios = [*INDEX["scenarios"], INDEX["scenarios"][0] | {"dimension": 40, "path": "gone.dat"}]
    write({"IOHprofiler_f2.json": json.dumps(INDEX)[:90]}, write_ioh(scenarios=scenarios))
    done = platform("study", "import", "theirs", "--into", "small")
    assert done.stdout == "theirs: 1 run on 1 of the study's problems.\n"
    assert "IOHprofiler_f2.json, which the logger did not finish" in done.stderr
    assert "gone.dat is missing" in done.stderr


def test_cocos_unfinished_run_between_finished_ones(store):
    info = COCO_INFO.replace("1:200|5.0e-01", "1:200|5.0e-01, 1") + COCO_INFO.replace("5.0e-01", "2.0e-01")
    data = "".join(f"{COCO_HEADER}1 9 9\n{rows}" for rows in ("50 0.5 0.5\n", "", "60 0.2 0.2\n"))
    errors, notes = imported(write({"a.info": info, "d/f1.dat": data}), store)
    assert errors == [0.5, 0.2]
    assert "1 run that the logger did not finish" in notes


def test_a_run_has_found_nothing_before_its_first_row(store):
    assert "no row for evaluation 1" in imported(write_ioh(DATA.replace("\n1 ", "\n10 ")), store)[1]
    assert curve("theirs")[:2] == [(1, math.inf), (10, 9)]


@pytest.fixture
def on_onemax():
    problems = {"functions": 1, "dimensions": 100, "instances": [1, 2]}
    return run(study(algorithm={"type": "ea"}, problems=problems, controllers={"constant": {}})).results.store


def test_iohprofilers_older_format(on_onemax):
    info = "suite = 'PBO', funcId = 1, DIM = 100, algId = 'old', algInfo = 'x'\n%\nd/f.dat, 1:90|70, 2:90|80\n"
    header = '"function evaluation" "current f(x)" "best-so-far f(x)" "current af(x)+b"  "best af(x)+b"\n'
    data = "".join(f"{header}1 +5.0e+01 +5.0e+01 0 0\n30 {best} {best} 0 0\n" for best in (70, 80))
    errors, _ = imported(write({"a.info": info, "d/f.dat": data}), on_onemax)
    problem = ioh.get_problem(1, 2, 100, ioh.ProblemClass.PBO)
    twenty_wrong = [bit ^ (place < 20) for place, bit in enumerate(problem.optimum.x)]
    assert errors == pytest.approx([30, problem.optimum.y - problem(twenty_wrong)])


def test_iohanalyzers_own_sample(on_onemax):
    errors, notes = imported(outside_data("results/ioh-legacy-info-onemax"), on_onemax)
    assert (len(errors), notes) == (10, "")
    assert 0 < min(errors) < max(errors) < 50


def test_many_affine_functions_join_a_study_on_their_suite_and_no_other(store):
    logger, expected = ioh.logger.Analyzer(root=str(Path.cwd()), folder_name="theirs"), []
    for mixture in 2, 3, 1002:
        problem = ioh.problem.ManyAffine(mixture, 2)
        problem.attach_logger(logger)
        expected.append(
            min(problem(x) for x in np.random.default_rng(0).uniform(-5, 5, (30, 2))) - problem.optimum.y
        )
        problem.reset()
        problem.detach_logger()
    logger.close()
    with pytest.raises(InputError, match="'ManyAffine' is of ma-bbob, but the study is on bbob"):
        import_results("theirs", store, "small")
    problems = {"suite": "ma-bbob", "functions": [2, 3], "instances": [1, 2], "dimensions": 2}
    other = run(study(problems=problems, controllers={"constant": {}}), "other").results.store
    assert imported("theirs", other)[0] == pytest.approx([expected[0], expected[2], expected[1]])


@pytest.mark.parametrize(
    "trigger",
    [
        ioh.logger.trigger.Each(7),
        ioh.logger.trigger.At({1, 10}),
        ioh.logger.trigger.During({(1, 10)}),
        ioh.logger.trigger.OnDeltaImprovement(1.0),
    ],
    ids=lambda trigger: type(trigger).__name__,
)
def test_iohs_logger_with_triggers_that_miss_improvements(store, trigger):
    logger = ioh.logger.Analyzer([trigger], root=str(Path.cwd()), folder_name="theirs")
    problem = ioh.get_problem(1, 1, 2, ioh.ProblemClass.BBOB)
    problem.attach_logger(logger)
    last = [problem(problem.optimum.x + 1 / step) for step in range(1, 31)][-1]
    logger.close()
    errors, notes = imported("theirs", store)
    assert errors == pytest.approx([last - problem.optimum.y])
    assert "did not log every improvement" in notes


def test_a_data_file_that_no_index_lists_is_named(store):
    unlisted = {"dimension": 3, "path": "f1_DIM3.dat", "runs": [{}]}
    write({"f1_DIM3.dat": DATA, "f2_DIM2.dat": DATA}, write_ioh(scenarios=[*INDEX["scenarios"], unlisted]))
    errors, notes = imported("theirs", store)
    assert errors == [2.0]
    assert "Left out: f1_DIM3.dat" in notes
    assert "Left out: f2_DIM2.dat" in notes


def test_a_damaged_list_of_imports_is_named(store):
    imported(write_ioh(), store)
    (store.study_folder("small") / "imports.json").write_text("[{")
    with pytest.raises(EvosteerError, match=r"imports\.json is damaged"):
        Results.load(store, "small")
