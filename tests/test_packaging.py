"""Installed outside the checkout, the package is whole."""

import json
import os
import site
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.support import ROOT

pytestmark = pytest.mark.slow


def shell(*command):
    done = subprocess.run([*map(str, command)], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def wheel():
    shell("git", "clone", "--quiet", ROOT, "clone")
    shell(sys.executable, "-m", "build", "--outdir", "dist", "clone")  # through the sdist
    (built,) = Path("dist").glob("*.whl")
    tracked = shell("git", "-C", "clone", "ls-files", "platform", "controllers", "tracking", "studies").split()
    assert {f"evosteer/{name}" for name in tracked} <= set(zipfile.ZipFile(built).namelist())
    return built


@pytest.mark.parametrize("source", [wheel, lambda: f"git+{ROOT.as_uri()}"], ids=["wheel", "git"])
@pytest.mark.usefixtures("embedded_model")
def test_the_smoke_study_runs_from_an_installation(source):
    shell(sys.executable, "-m", "venv", "env")
    shell("env/bin/python", "-m", "pip", "install", "--no-deps", source())
    # Borrow this environment's libraries. A folder named in a .pth file brings no editable install along.
    next(Path("env").glob("lib/*/site-packages")).joinpath("libraries.pth").write_text(site.getsitepackages()[0])
    location = shell("env/bin/python", "-c", "import evosteer.platform.loop as loop; print(loop.__file__)")
    assert location.startswith(os.fspath(Path("env").resolve()))
    controllers = json.loads(shell("env/bin/platform", "study", "run", "smoke", "--json"))["controllers"]
    assert {controller["name"]: controller["calls"] for controller in controllers} == {
        "constant": 0,
        "one-fifth": 0,
        "auc-bandit": 0,
        "llm": 12 * 19,
    }
