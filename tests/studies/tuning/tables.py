"""Racing on a table of scores, as a user of the pruner would."""

import numpy as np
import optuna

from evosteer.studies.tuning.pruner import FRacePruner

optuna.logging.set_verbosity(optuna.logging.WARNING)


def random_table(rng):
    """Blocks by candidates. Most are rounded, so that they have ties."""
    blocks, candidates = rng.integers(8, 30), rng.integers(3, 16)
    scores = rng.normal(size=(blocks, candidates)) + rng.uniform(0.2, 1.5) * rng.normal(size=candidates)
    return scores.round(rng.choice([0, 0, 1, 8]))


def race_by_ask_and_tell(table, first_test=11, confidence=0.95, fewest=2, direction="minimize", impatient=False):
    """For each candidate, the block that it fell at, or 0. An `impatient` user asks right after each report."""
    study = optuna.create_study(direction=direction, pruner=FRacePruner(first_test, confidence))
    alive, fell = [study.ask() for _ in table.T], np.zeros(table.shape[1], dtype=int)
    for block, scores in enumerate(table):
        if len(alive) < fewest:
            break
        for group in [[trial] for trial in alive] if impatient else [list(alive)]:
            for trial in group:
                trial.report(scores[trial.number], block)
            for trial in group:
                if trial.should_prune():
                    study.tell(trial, state=optuna.trial.TrialState.PRUNED)
                    alive.remove(trial)
                    fell[trial.number] = block + 1
    return fell.tolist()
