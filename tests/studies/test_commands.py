import json
from importlib.metadata import version
from pathlib import Path

from evosteer.controllers.catalogue import CONTROLLERS
from evosteer.platform.algorithms.catalogue import ALGORITHMS
from tests.support import platform, study, write_study


def test_from_init_to_show():
    platform("study", "init", "first")
    assert "exists already" in platform("study", "init", "first", status=2).stderr
    planned = json.loads(platform("study", "run", "first.toml", "--dry-run", "--json").stdout)
    assert planned["runs"] == planned["runs_to_compute"] == 4 * 24 * 2 * 10
    assert not Path("mlruns").exists()

    ran = json.loads(platform("study", "run", write_study(study()), "--json").stdout)
    assert (ran["study"], ran["runs_computed"], Path(ran["report"]).is_file()) == ("small", 8, True)
    fixed = {
        "name",
        "parameters",
        "runs",
        "mean_rank",
        "mean_log_error",
        "rating",
        "cost_usd",
        "calls",
        "fallbacks",
    }
    assert [fixed <= set(controller) for controller in ran["controllers"]] == [True, True]
    assert json.loads(platform("study", "show", "small", "--json").stdout)["controllers"] == ran["controllers"]
    listed = json.loads(platform("study", "list", "--json").stdout)
    assert listed["studies"] == [{"name": "small", "controllers": 2, "runs": 8, "missing": 0}]
    assert "did you mean 'small'" in platform("study", "show", "smal", status=2).stderr


def test_run_again_nothing_is_computed_and_no_file_changes():
    def files():
        return {path: path.read_bytes() for path in Path("mlruns").rglob("*") if path.is_file()}

    platform("study", "run", write_study(study()))
    before = files()
    assert "\n0 runs computed" in platform("study", "run", "study.toml").stdout
    assert files() == before


def test_what_users_code_prints_does_not_spoil_json():
    Path("loud.py").write_text("print('loading')\n\ndef f(x):\n    print('called')\n    return x[0] ** 2\n")
    file = write_study(study(budget=5, problems={"objective": "loud.py:f", "bounds": [-1, 1], "dimensions": 2}))
    assert json.loads(platform("study", "run", file, "--json", "--no-report").stdout)["runs_computed"] == 4


def test_bad_input_exits_with_2_and_writes_nothing():
    assert "did you mean 'quickstart'" in platform("study", "run", "quikstart", status=2).stderr
    assert "study.toml: unknown key" in platform("study", "run", write_study(study(budgett=1)), status=2).stderr
    assert not Path("mlruns").exists()


def test_version_is_the_installed_one():
    assert platform("--version").stdout == f"evosteer {version('evosteer')}\n"


def test_controllers_lists_every_type_with_help_for_every_parameter():
    listed = {kind["type"]: kind for kind in json.loads(platform("controllers", "--json").stdout)["controllers"]}
    assert list(listed) == list(CONTROLLERS)
    assert all(kind["algorithms"] for kind in listed.values())
    assert all(parameter["help"] for kind in listed.values() for parameter in kind["parameters"].values())
    assert listed["auc-bandit"]["parameters"]["C"]["defaults"] == dict.fromkeys(ALGORITHMS, 0.5)


def test_algorithms_lists_every_knob_and_signal():
    listed = json.loads(platform("algorithms", "--json").stdout)
    (de,) = (algorithm for algorithm in listed["algorithms"] if algorithm["type"] == "de")
    assert list(de["knobs"]) == ["operator", "F", "CR"]
    assert {"rank", "success_rate"} <= {*de["signals"], *listed["signals"]}
    assert "knob CR: " in platform("algorithms").stdout
