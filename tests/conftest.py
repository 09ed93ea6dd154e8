import os
import signal

import pytest
from hypothesis import settings

from evosteer.studies.execution import probes
from evosteer.studies.execution.spending import consent
from evosteer.studies.outputs.mlflow import live

pytest_plugins = ["tests.servers", "tests.studies.models.embedded"]

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("quick")

for name in list(os.environ):
    if name.startswith(("ANTHROPIC_", "OPENAI_", "MLFLOW_TRACKING_")):
        del os.environ[name]
os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
os.environ["MLFLOW_MODEL_CATALOG_URI"] = ""
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job's children would ignore Ctrl-C


@pytest.fixture(autouse=True)
def _work_in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(consent, "cache_folder", lambda: tmp_path / ".cache")


@pytest.fixture(autouse=True)
def _decide_nothing_by_the_clock(monkeypatch):
    """However slow the machine, a study is published only at its end, and users' code is tried in full."""
    monkeypatch.setattr(live, "SECONDS_BETWEEN", 3600)
    monkeypatch.setattr(probes, "_SECONDS", 3600)
    monkeypatch.setattr(probes, "_SECONDS_AGAIN", 3600)
