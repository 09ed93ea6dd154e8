"""`python -m benchmarks [NAME …]` runs the named benchmarks, or all of them, each in a process of its own."""

import subprocess
import sys

ALL = (
    "loop",
    "small_work",
    "whole_study",
    "growth",
    "onemax",
    "shade",
    "cma_es",
    "publishing",
    "report",
    "exchange",
    "models",
    "tuners",
    "tuned_baselines",
    "rules",
    "verdict",
)

for name in sys.argv[1:] or ALL:
    print(f"\n== {name}", flush=True)
    subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=True)
