"""The example of a lab's job: bounded, noisy, slow, reading a file, failing at times, and killed on the way."""

import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from evosteer.studies.api import Result
from tests.studies.publishing.support import Mlflow
from tests.support import PLATFORM, ROOT, platform, wait_until

NOTING = """    with open(Path(__file__).with_name("calls.log"), "a+") as calls:
        calls.write(" ".join(map(str, x)) + "\\n")
        calls.seek(0)
        while not (resumed := Path(__file__).with_name("gate").exists()) and calls.read().count("\\n") > 1000:
            calls.seek(0)
            time.sleep(0.02)
"""
SLOW_UNTIL_THE_KILL = "time.sleep(0 if resumed else 0.02)"


def kept_evaluations():
    logged = sum(log.stat().st_size // 12 for log in Path("mlruns").glob("unfinished/*"))
    return logged + (250 + 20) * len(Result.load("reactor").runs)


@pytest.mark.slow
def test_a_labs_job_from_end_to_end():
    shutil.copytree(ROOT / "examples" / "lab", "lab")
    code, study, calls = Path("lab/reactor.py"), Path("lab/reactor.toml"), Path("lab/calls.log")
    text = code.read_text("utf-8").replace("time.sleep(0.02)", SLOW_UNTIL_THE_KILL)
    code.write_text(text.replace("    first_rate,", NOTING + "    first_rate,", 1), "utf-8")
    command = "study", "run", str(study), "--jobs", "2"

    killed = subprocess.Popen([PLATFORM, *command], stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    try:
        wait_until(lambda: calls.exists() and calls.read_text().count("\n") > 1000 and kept_evaluations() > 850)
    finally:
        killed.kill()
    killed.communicate(timeout=600)  # returns once the workers have gone too
    Path("lab/gate").touch()
    printed = platform(*command).stdout

    points, runs = np.loadtxt(calls), Result.load("reactor").runs
    assert ((points >= [0.4, 0.02, 0.5]) & (points <= [2, 0.4, 2])).all()
    assert len(points) < len(runs) * (250 + 20) + 200  # each worker loses about a second
    assert runs["failures"].between(1, 25).all()
    best = runs.loc[runs["best"].idxmin()]
    assert best["best_x"] == pytest.approx([0.9, 0.2, 1.3], rel=0.25)
    shown = re.search(r"Best point of misfit in 3-D: \[(.*?)\]", printed)[1].split(", ")
    assert list(map(float, shown)) == pytest.approx(best["best_x"], rel=1e-5)
    assert all("best_x" in each.data.params for each in Mlflow().runs("reactor/runs").values())
    assert "observed" in Path("mlruns/studies/reactor/report.html").read_text("utf-8")
    assert not list(Path("mlruns").glob("unfinished/*"))
