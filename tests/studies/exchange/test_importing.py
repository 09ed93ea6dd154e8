import io
import json
import shutil
import tarfile
import zipfile
from pathlib import Path

import ioh
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evosteer.platform.errors import InputError
from evosteer.studies.exchange import archives
from evosteer.studies.exchange.importing import import_results, remove_import
from evosteer.studies.results.results import Results
from evosteer.studies.results.tables import read_table
from evosteer.tracking.store import Store
from tests.support import outside_data, platform, run, study

INDEX = {
    "function_id": 1,
    "function_name": "Sphere",
    "maximization": False,
    "algorithm": {"name": "theirs", "info": ""},
    "scenarios": [
        {
            "dimension": 2,
            "path": "d/f1.dat",
            "runs": [{"instance": 1, "evals": 500, "best": {"evals": 300, "y": 0.5}}],
        }
    ],
}
DATA = "evaluations raw_y x0\n1 9.0 0\n100 2.0 0\n300 0.5 0\n500 7.0 0\n"
COCO_INFO = "funcId = 1, DIM = 2, Precision = 1.000e-08, algId = 'old, one'\n% note\nd\\f1.dat, 1:200|5.0e-01\n"
COCO_HEADER = "% function evaluation | noise-free fitness - Fopt (7.948000000000e+01) | best noise-free fitness\n"


def write(files, folder="theirs"):
    for name, text in files.items():
        Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
        Path(folder, name).write_text(text, encoding="utf-8", newline="")
    return Path(folder)


def write_ioh(data=DATA, folder="theirs", **changes):
    return write({"IOHprofiler_f1.json": json.dumps(INDEX | changes), "d/f1.dat": data}, folder)


def curve(label, study="small"):
    table = read_table(Results.load(Store("mlruns"), study).only([label]), "trajectories")
    return list(zip(table["evaluations"], table["error"], strict=True))


def labels():
    return [entry.label for entry in Results.load(Store("mlruns"), "small").manifest.entries]


@pytest.fixture
def store():
    return run(study(controllers={"constant": {}})).results.store


def test_a_run_is_judged_at_the_studys_budget_whatever_that_becomes(store):
    (added,) = import_results(write_ioh(), store, "small")
    assert (added.label, added.runs, added.problems, added.ended_early) == ("theirs", 1, 1, 0)
    assert curve("theirs") == [(1, 9), (100, 2), (120, 2)]
    run(study(budget=1000))
    assert curve("theirs") == [(1, 9), (100, 2), (300, 0.5), (500, 0.5)]
    assert import_results("theirs", store, "small")[0].ended_early == 1
    run(study(budget=1000, target=3))
    assert curve("theirs") == [(1, 9), (100, 2)]


def test_an_import_replaces_nothing(store):
    import_results(write_ioh(), store, "small")
    assert not import_results("theirs", store, "small")[0].new
    import_results(write_ioh(DATA.replace("2.0", "3.0")), store, "small")
    import_results("theirs", store, "small", label="constant")
    assert labels() == ["constant", "theirs", "theirs (imported)", "constant (imported)"]
    assert (curve("theirs")[1], curve("theirs (imported)")[1]) == ((100, 2), (100, 3))
    remove_import(store, "small", "theirs (imported)")
    with pytest.raises(InputError, match="unknown imported algorithm"):
        remove_import(store, "small", "constant")
    assert labels() == ["constant", "theirs", "constant (imported)"]


def test_an_import_yields_to_an_edited_study(store):
    import_results(write_ioh(), store, "small")
    run(study(controllers={"theirs": {"type": "constant"}}))
    assert labels() == ["theirs", "theirs (imported)"]
    run(study(problems={"suite": "sbox", "functions": [1], "dimensions": [2]}))
    assert labels() == ["constant", "one-fifth"]


def test_algorithms_that_share_only_a_name_stay_apart(store):
    for size in "1", "2":
        write_ioh(folder=f"theirs/{size}", experiment_attributes=[{"mu": size}])
    assert [added.label for added in import_results("theirs", store, "small")] == [
        "theirs (mu=1)",
        "theirs (mu=2)",
    ]
    assert import_results("theirs", store, "small", label="both")[0].runs == 2


@pytest.mark.parametrize(("suite", "function", "instance"), [("BBOB", 8, 3), ("PBO", 2, 1), ("PBO", 19, 52)])
def test_what_iohs_own_logger_wrote(suite, function, instance):
    problem = ioh.get_problem(function, instance, 9, getattr(ioh.ProblemClass, suite))
    logger = ioh.logger.Analyzer(root=str(Path.cwd()), folder_name="theirs", store_positions=True)
    problem.attach_logger(logger)
    values = [problem(x) for x in np.random.default_rng(0).integers(0, 2, (60, 9)).tolist()]
    problem.reset()
    logger.close()
    problems = {"functions": [function], "dimensions": [9], "instances": [instance]}
    algorithm = {"type": "ea" if suite == "PBO" else "es"}
    results = run(study(algorithm=algorithm, problems=problems, controllers={"uniform": {}})).results
    import_results("theirs", results.store, "small")
    errors = np.minimum.accumulate(np.abs(np.array(values) - problem.optimum.y))
    evaluations, imported = np.array(curve("algorithm_name")).T
    np.testing.assert_allclose(imported, errors[evaluations.astype(int) - 1], atol=1e-9)
    assert evaluations[-1] == 60


@pytest.mark.parametrize("function", [4, 16, 17, 18, 23])
def test_the_final_error_has_the_boundary_penalty_that_iohs_logger_omits(function):
    problem = ioh.get_problem(function, 1, 3, ioh.ProblemClass.BBOB)
    logger = ioh.logger.Analyzer(root=str(Path.cwd()), folder_name="theirs")
    problem.attach_logger(logger)
    best = min(problem(x) for x in np.random.default_rng(0).uniform(5, 9, (60, 3)))
    problem.reset()
    logger.close()
    results = run(
        study(problems={"functions": [function], "dimensions": [3]}, controllers={"constant": {}})
    ).results
    import_results("theirs", results.store, "small")
    assert curve("algorithm_name")[-1][1] == pytest.approx(best - problem.optimum.y, rel=1e-12)


def test_cocos_two_data_files_are_merged(store):
    files = {"a.info": COCO_INFO, "d/f1.dat": COCO_HEADER + "1 9 9\n150 0.5 0.5\n"}
    import_results(write(files | {"d/f1.tdat": COCO_HEADER + "1 9 9\n100 20 8\n200 3 0.5\n"}), store, "small")
    assert curve("old, one") == [(1, 9), (100, 8), (120, 8)]


def test_published_results_stand_in_the_study():
    run(study(budget=200, problems={"functions": [1, 3], "dimensions": [2, 5], "instances": "1-2"}))
    done = platform("study", "import", outside_data("results/coco-bfgs-f1"), "--into", "small")
    assert done.stdout == "BFGS-scipy-2019: 2 runs on 2 of the study's problems.\n"
    import_results(outside_data("results/ioh-json-hc-vs-rs"), Store("mlruns"), "small")
    runs = Results.load(Store("mlruns"), "small").runs.set_index(["controller", "instance"]).sort_index()
    assert runs.loc[("BFGS-scipy-2019", 1), ["evaluations", "hit", "error"]].tolist() == [13, 10, 2.700062396e-13]
    assert runs.loc["HillClimber", "error"].tolist() == [0.0018008468450129897, 0.00817878]
    with pytest.raises(InputError, match="on pbo, but the study is on bbob"):
        import_results(outside_data("results/ioh-legacy-info-onemax"), Store("mlruns"), "small")


def test_files_saved_on_windows(store):
    write({"IOHprofiler_f1.json": "\ufeff" + json.dumps(INDEX), "d/f1.dat": "\ufeff" + DATA.replace("\n", "\r\n")})
    import_results(shutil.make_archive("packed", "gztar", "theirs"), store, "small")
    assert curve("theirs") == [(1, 9), (100, 2), (120, 2)]


def scenario(**changes):
    return {"scenarios": [INDEX["scenarios"][0] | changes]}


@pytest.mark.parametrize(
    ("data", "changes", "message"),
    [
        (DATA, {"function_name": "Bowl"}, "that is 'Sphere'"),
        (DATA, {"function_name": "OneMax"}, "'OneMax' is of pbo"),
        (DATA, {"suite": "SBOX"}, "on sbox, but the study is on bbob"),
        (DATA, {"maximization": True}, "maximised"),
        (DATA, {"algorithm": None}, "not in IOHanalyzer's JSON format: algorithm"),
        (DATA, scenario(dimension=3), "none of the study's problems"),
        (DATA, scenario(path="../mlruns/format.json"), "does not stay inside"),
        (DATA, scenario(path="/absolute.dat"), "does not stay inside"),
        (DATA, scenario(path="other.dat"), "other.dat is missing"),
        ("", {}, "no finished run"),
        (DATA[:-6], {}, "no finished run"),
        (DATA.replace("2.0 0", ""), {}, "too few columns"),
        (DATA.replace("100", "400"), {}, "go backwards"),
        (DATA.replace("2.0", "2,0"), {}, "2,0"),
        (DATA.replace("2.0", "0.1"), {}, "better value than the best"),
        (DATA.replace("raw_y", "y1"), {}, "no column raw_y"),
    ],
)
def test_files_that_do_not_fit_are_refused_whole(store, data, changes, message):
    write_ioh(folder="theirs/good", algorithm={"name": "good"})
    write_ioh(data, **changes)
    with pytest.raises(InputError, match=message):
        import_results("theirs", store, "small")
    assert labels() == ["constant"]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.info": "suite = 'bbob-biobj', " + COCO_INFO}, "COCO's format for the suite 'bbob-biobj'"),
        ({"a.info": COCO_INFO.replace("1:200|5.0e-01", "1")}, "lists no finished runs"),
        ({"a.info": COCO_INFO.replace("1:200|5.0e-01", "one")}, "expected a run such as"),
        ({"a.info": COCO_INFO, "d/f1.dat": COCO_HEADER + "1 9 9\n"}, "end before the run's final error"),
        ({"a.info": COCO_INFO, "d/f1.dat": COCO_HEADER + "1 9 -9\n"}, "better than the optimum"),
        ({"a.info": COCO_INFO, "d/f1.dat": COCO_HEADER.replace("7.9", "1.9") + "1 0 0\n"}, "is not that of bbob"),
        ({"a.info": COCO_INFO, "b.info": COCO_INFO}, "listed twice"),
        ({"runs.csv": "a,b"}, "its format is not read: CSV"),
    ],
)
def test_other_formats_are_named(store, files, message):
    with pytest.raises(InputError, match=message):
        import_results(write(files), store, "small")


def test_a_link_cannot_lead_out_of_the_folder(store):
    write({"private.dat": DATA}, "elsewhere")
    (data := write_ioh() / "d/f1.dat").unlink()
    data.symlink_to(Path("elsewhere/private.dat").resolve())
    with pytest.raises(InputError, match="does not stay inside"):
        import_results("theirs", store, "small")
    with pytest.raises(InputError, match="is missing"):
        import_results(shutil.make_archive("packed", "gztar", "theirs"), store, "small")


@given(st.lists(st.sampled_from(["..", ".", "a", "", "C:", "~", "\0"]), max_size=5), st.sampled_from("/\\"))
def test_no_path_leaves_its_folder(parts, slash):
    try:
        path = archives.inside(Path.cwd(), slash.join(parts))
    except InputError:
        assert set(parts) & {"..", "", "C:", "\0"}
    else:
        assert path.resolve().is_relative_to(Path.cwd())


def test_archives_are_bounded(store, monkeypatch):
    monkeypatch.setattr(archives, "_ALWAYS_ALLOWED_BYTES", 1000)
    for name, member, method, message in [
        ("up.zip", "../escaped.json", zipfile.ZIP_STORED, "does not stay inside"),
        ("large.zip", "a.dat", zipfile.ZIP_DEFLATED, "unpacked bytes is past the limit"),
        ("other.zip", "a.dat", zipfile.ZIP_BZIP2, "usual method"),
    ]:
        with zipfile.ZipFile(name, "w", method) as archive:
            archive.writestr(member, b" " * 500_000)
        with pytest.raises(InputError, match=message):
            import_results(name, store, "small")
    with tarfile.open("name.tgz", "w:gz") as archive:
        archive.addfile(tarfile.TarInfo("a" * 2_000_000), io.BytesIO())
    Path("cut.zip").write_bytes(Path("up.zip").read_bytes()[:999])
    for name, message in ("name.tgz", "header is too long"), ("cut.zip", "not an intact"):
        with pytest.raises(InputError, match=message):
            import_results(name, store, "small")
