"""The one score that ranks, games and races use. Lower is better."""

import numpy as np

MIN_FLOOR = 1e-8
_LARGEST = np.finfo(float).max


def floor_of(target: float | None) -> float:
    """Errors below the floor count as solved."""
    return max(target or 0.0, MIN_FLOOR)


def log_error(error: np.ndarray, floor: float) -> np.ndarray:
    """log10 of the floored error: finite wherever the optimum is known, and NaN elsewhere."""
    return np.log10(np.clip(error, floor, _LARGEST))


def score(
    cost: np.ndarray, error: np.ndarray, hit: np.ndarray, budget: np.ndarray | int, floor: float
) -> np.ndarray:
    """The log error, or less for an earlier `hit` of the floor (NaN if none). Without an optimum, the cost."""
    unsolved = np.where(np.isnan(error), np.minimum(cost, _LARGEST), log_error(error, floor))
    return np.where(np.isnan(hit), unsolved, np.log10(floor) - 1 + hit / budget)
