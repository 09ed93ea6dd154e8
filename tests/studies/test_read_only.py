"""Installations, home folders and stores that cannot be written, as in a container or on a shared disk."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support import PLATFORM, ROOT, run, study, write_study

pytestmark = pytest.mark.slow


def make_read_only(*folders):
    subprocess.run(["chmod", "-R", "a-w", *folders], check=True)


def unprivileged(*arguments, status=0, **variables):
    """What the command prints when permissions bind it, as they do not bind root."""
    bound = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"] if os.getuid() == 0 else []
    if bound and (not shutil.which("setpriv") or subprocess.run([*bound, "true"]).returncode):
        pytest.skip("root cannot give up its privileges here")
    environment = {name: value for name, value in os.environ.items() if "CACHE" not in name} | variables
    done = subprocess.run([*bound, PLATFORM, *arguments], capture_output=True, text=True, env=environment)
    assert (done.returncode, "Traceback" in done.stderr) == (status, False), done.stderr
    return done.stdout + done.stderr


def test_a_study_runs_where_the_package_and_the_home_folder_are_read_only():
    for part in "platform", "controllers", "tracking", "studies":
        shutil.copytree(ROOT / part, f"site/evosteer/{part}", ignore=shutil.ignore_patterns("__pycache__"))
    Path("home").mkdir()
    make_read_only("site", "home")
    places = {"HOME": str(Path("home").resolve()), "PYTHONPATH": str(Path("site").resolve())}
    Path("where.py").write_text(
        "import evosteer.platform.loop\n"
        "assert '/site/' in evosteer.platform.loop.__file__\n"
        "def sphere(x):\n    return x @ x\n"
    )
    problems = {"objective": "where.py:sphere", "bounds": [-1, 1], "dimensions": 2}
    tables = study(problems=problems, controllers={"constant": {}, "auc-bandit": {}})
    assert "4 runs computed. Report:" in unprivileged("study", "run", write_study(tables), "-j", "2", **places)

    tables = study(name="model", controllers={"llm": {"model": "local"}})
    assert "EVOSTEER_CACHE" in unprivileged("study", "run", write_study(tables, "model.toml"), status=2, **places)
    assert not list(Path("home").iterdir())


def test_a_read_only_store_can_be_read_in_every_way():
    run(study())
    make_read_only("mlruns")
    assert "small" in unprivileged("study", "list")
    assert "one-fifth" in unprivileged("study", "show", "small")
    assert "Report: small.report.html" in unprivileged("study", "report", "small")
    assert "Page: small.run-" in unprivileged("study", "inspect", "small", "constant")
    assert len(list(Path().glob("small.*.html"))) == 2
    assert "8 rows" in unprivileged("study", "export", "small", "--out", "runs.csv")
    unprivileged("study", "bundle", "small")
    assert "match: 8 runs" in unprivileged("study", "verify", "small.bundle.zip")

    assert "is read-only; copy it" in unprivileged("study", "run", write_study(study()), status=2)
    assert "is read-only; copy it" in unprivileged("ui", "--port", "0", status=2)
    assert "denied: mlruns/runs.csv" in unprivileged(
        "study", "export", "small", "--out", "mlruns/runs.csv", status=1
    )
