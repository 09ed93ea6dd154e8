"""A Gaussian process over candidates, fitted to a race's incomplete table of scores.

A score is taken as its block's level, plus a smooth function of the candidate, plus noise. The levels are
eliminated exactly, so a candidate that fell early is compared with the others on its own blocks alone.
"""

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.spatial.distance import cdist

_LENGTHS = (0.12, 0.25, 0.5, 1.0, 2.0)
_LIKELY_LENGTH = 0.5
_AMPLITUDES = np.geomspace(1e-3, 1e2, 21)
_LINEAR_WITHIN = 3.0


class Surrogate:
    """`points` has a row in the unit cube for each candidate. `scores` is (candidates, blocks), NaN if not run."""

    def __init__(self, points: np.ndarray, scores: np.ndarray) -> None:
        self._points = points
        self._design, self._contrasts = _contrasts(scores)
        self._lengths = np.full(points.shape[1], _LIKELY_LENGTH)
        for axis in range(points.shape[1]):
            options = [np.where(np.arange(points.shape[1]) == axis, length, self._lengths) for length in _LENGTHS]
            self._lengths = max(options, key=lambda lengths: self._evidence(lengths).max())
        self._amplitude = _AMPLITUDES[self._evidence(self._lengths).argmax()]
        covariance = self._design @ self._kernel(points, points) @ self._design.T
        self._factor = cho_factor(covariance + np.eye(len(covariance)))
        self._weights = self._design.T @ cho_solve(self._factor, self._contrasts)

    def mean(self, points: np.ndarray) -> np.ndarray:
        """The expected score of each point, up to a shift and a scale."""
        return self._kernel(points, self._points) @ self._weights

    def deviations(self, points: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
        """(count, points): joint draws of how far the truth lies from `mean`."""
        seen = self._design @ self._kernel(self._points, points)
        covariance = self._kernel(points, points) - seen.T @ cho_solve(self._factor, seen)
        root = np.linalg.cholesky(covariance + 1e-6 * self._amplitude * np.eye(len(points)))
        return rng.standard_normal((count, len(points))) @ root.T

    def _kernel(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        return self._amplitude * _matern(left / self._lengths, right / self._lengths)

    def _evidence(self, lengths: np.ndarray) -> np.ndarray:
        """The log posterior of these lengths with each of the amplitudes."""
        scaled = self._points / lengths
        values, vectors = np.linalg.eigh(self._design @ _matern(scaled, scaled) @ self._design.T)
        variances = 1 + np.outer(_AMPLITUDES, np.maximum(values, 0))
        misfit = (np.square(vectors.T @ self._contrasts) / variances + np.log(variances)).sum(axis=1)
        return -(misfit + np.square(np.log(lengths / _LIKELY_LENGTH)).sum()) / 2


def _matern(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    distance = np.sqrt(5) * cdist(left, right)
    return (1 + distance + distance * distance / 3) * np.exp(-distance)


def _contrasts(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A and z such that z = A·(the candidates' true effects) + standard normal noise."""
    ran = ~np.isnan(scores)
    tamed = _tamed(scores)
    centred = np.where(ran, tamed - np.nanmean(tamed, axis=0), 0.0)
    values, vectors = np.linalg.eigh(np.diag(ran.sum(axis=1)) - (ran / ran.sum(axis=0)) @ ran.T)
    informative = values > 1e-8
    roots, directions = np.sqrt(values[informative]), vectors[:, informative].T
    contrasts = directions @ centred.sum(axis=1) / roots
    freedom = max(ran.sum() - ran.shape[1] - len(roots), 1)
    noise = np.sqrt(max((np.square(centred).sum() - contrasts @ contrasts) / freedom, 1e-4))
    return roots[:, np.newaxis] * directions, contrasts / noise


def _tamed(scores: np.ndarray) -> np.ndarray:
    """Distances from each block's median, with the far ones drawn in, since raw objectives have wild values."""
    bounded = np.clip(scores, -1e150, 1e150)
    distances = bounded - np.nanmedian(bounded, axis=0)
    sizes = np.abs(distances[np.abs(distances) > 0])
    return np.arcsinh(distances / (_LINEAR_WITHIN * np.median(sizes))) if len(sizes) else distances
