"""How good the tuned baselines are: python -m benchmarks.tuned_baselines onemax|step-size [STORE]

It resumes the preset in STORE (default: mlruns), so it is quick after `platform study run` of that preset.
"""

import sys

import numpy as np

from evosteer.studies.planning import load_plan, make_plan
from evosteer.studies.progress import Progress
from evosteer.studies.results import Results
from evosteer.studies.running import Options, run_study
from evosteer.tracking.store import Store

GENERATIONS = {"auc": "target: at most 5,250", "ex-dmab": "target: at most 5,450", "oracle": "exactly: 4,986"}


def results_of(preset: str, store: Store, only: tuple[str, ...] = (), **changes: object) -> Results:
    plan = load_plan(preset)
    plan = make_plan({**plan.table, **changes}, plan.folder)
    outcome = run_study(plan, store, Options(only=only, report=False, publish=False), Progress())
    if outcome.failure:
        raise outcome.failure
    return outcome.results


def onemax(store: Store) -> None:
    results = results_of("onemax", store, tuple(GENERATIONS), name="onemax-400", repetitions=400)
    for label, runs in results.runs.groupby("controller", sort=False):
        generations, tuned = runs["generations"].astype(float), results.manifest.entry(label).tuned
        print(
            f"{label}: {generations.mean():,.0f} ± {generations.sem():.0f} generations "
            f"(sd {generations.std():.0f}; {GENERATIONS[label]}), {runs['hit'].count()} of {len(runs)} solved",
            *(tuned.best.values() if tuned else ()),
        )


def step_size(store: Store) -> None:
    results = results_of("step-size", store)
    best, shares = results.manifest.best_classical, []
    for dimension, runs in results.runs.groupby("dimension"):
        won = []
        for _, on_function in runs.groupby("function"):
            ours, theirs = (
                on_function.loc[on_function["controller"] == label, "log_error"].to_numpy()
                for label in (best, "one-fifth")
            )
            won.append((1 + np.sign(theirs - ours[:, np.newaxis]).mean()) / 2)
        shares.append(np.mean(won))
        print(f"{dimension}-D: {best} wins {shares[-1]:.1%} of all pairs of runs against one-fifth")
    print(f"Mean: {np.mean(shares):.1%} (target: at least 60%)")


if __name__ == "__main__":
    preset, store = (*sys.argv[1:], "mlruns")[:2]
    {"onemax": onemax, "step-size": step_size}[preset](Store(store))
