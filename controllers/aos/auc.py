"""The area-under-the-curve credit, over one window that all arms share.

Fialho, Schoenauer and Sebag (2010), "Toward comparison-based adaptive operator selection", GECCO.
`plain_areas` is the definition. `AucCredit` computes the same for a batch, without sorting the window afresh.
"""

from collections.abc import Iterable
from itertools import groupby

import numpy as np

from ...platform.kernels import compiled, kernel


def plain_areas(window: Iterable[tuple[int, float]], arms: int, W: int, D: float) -> list[float]:
    """Each arm's area, from the last W pairs of an arm and its reward.

    Going down the rewards, an arm's curve steps up at its own entries and right at the others', by the position's
    weight. A group of ties is one diagonal step.
    """
    ranked = enumerate(sorted(window, key=lambda entry: -entry[1]))
    areas, y = [0.0] * arms, [0.0] * arms
    for _, ties in groupby(ranked, key=lambda item: item[1][1]):
        positions, owners = zip(*((r, arm) for r, (arm, _) in ties), strict=True)
        weight = sum(D**r * (W - r) for r in positions)
        for j in range(arms):
            dy, dx = weight * owners.count(j) / len(owners), weight * (1 - owners.count(j) / len(owners))
            areas[j] += dx * (y[j] + dy / 2)
            y[j] += dy
    return areas


_W, _ADDED, _GROUPS = range(3)  # a run's counts
_ARM, _REWARD = 0, -1  # an entry of the window
_SIZE = -2  # a group of ties has a head count for each arm, then its size and its reward


class AucCredit:
    """An arm's area over the sum of all arms' areas. The window is also kept as groups of ties, best first."""

    def __init__(self, arms: int, W: np.ndarray, D: np.ndarray) -> None:
        runs, longest = len(W), int(W.max())
        self._counts = np.zeros((runs, 3), dtype=np.int64)
        self._counts[:, _W] = W
        self._window = np.zeros((runs, longest, 2))
        self._ties = np.zeros((runs, longest, arms + 2))
        self._weight_from = _weights_from_each_position(W, D, longest)
        self._heights = np.zeros(arms)
        self.entries = np.zeros((runs, arms), dtype=np.int64)
        self.values = np.zeros((runs, arms))

    def add(self, arm: np.ndarray, reward: np.ndarray, due: np.ndarray) -> None:
        state = self._counts, self._window, self._ties, self._weight_from
        _add(arm, reward, due, *state, self.entries, self._heights, self.values)


@compiled()
def _weights_from_each_position(W: np.ndarray, D: np.ndarray, longest: int) -> np.ndarray:
    """Position r weighs D^r·(W − r). Summing from the far end keeps the tiny weights exact."""
    weight_from = np.zeros((len(W), longest + 1))
    for i in range(len(W)):
        for r in range(W[i] - 1, -1, -1):
            weight_from[i, r] = weight_from[i, r + 1] + D[i] ** r * (W[i] - r)
    return weight_from


@kernel
def _add(
    arm: np.ndarray,
    reward: np.ndarray,
    due: np.ndarray,
    counts: np.ndarray,
    window: np.ndarray,
    ties: np.ndarray,
    weight_from: np.ndarray,
    entries: np.ndarray,
    y: np.ndarray,
    credit: np.ndarray,
) -> None:
    """A new entry takes the place of the oldest."""
    for i in range(len(arm)):
        if not due[i]:
            continue
        W, added, groups = counts[i, _W], counts[i, _ADDED], counts[i, _GROUPS]
        counts[i, _ADDED], slot = added + 1, added % W
        if added >= W:
            old_arm, old_reward = int(window[i, slot, _ARM]), window[i, slot, _REWARD]
            if old_arm == arm[i] and old_reward == reward[i]:
                continue
            entries[i, old_arm] -= 1
            groups = _remove(ties[i], groups, old_arm, old_reward)
        window[i, slot, _ARM], window[i, slot, _REWARD] = arm[i], reward[i]
        entries[i, arm[i]] += 1
        counts[i, _GROUPS] = groups = _insert(ties[i], groups, arm[i], reward[i])
        _measure(ties[i], groups, weight_from[i], y, credit[i])


@compiled(inline="always")
def _measure(ties: np.ndarray, groups: int, weight_from: np.ndarray, y: np.ndarray, areas: np.ndarray) -> None:
    """`plain_areas`, as shares of their sum."""
    arms, position, total = len(areas), 0, 0.0
    for j in range(arms):
        areas[j] = y[j] = 0.0
    for g in range(groups):
        size = ties[g, _SIZE]
        end = position + int(size)
        weight_per_head = (weight_from[position] - weight_from[end]) / size
        for j in range(arms):
            dy, dx = weight_per_head * ties[g, j], weight_per_head * (size - ties[g, j])
            areas[j] += dx * (y[j] + dy / 2)
            y[j] += dy
        position = end
    for j in range(arms):
        total += areas[j]
    for j in range(arms):
        areas[j] = areas[j] / total if total > 0 else 0.0


@compiled(inline="always")
def _insert(ties: np.ndarray, groups: int, arm: int, reward: float) -> int:
    g = groups  # search from the end, where the many failures are
    while g > 0 and ties[g - 1, _REWARD] <= reward:
        g -= 1
    if g == groups or ties[g, _REWARD] != reward:
        for later in range(groups, g, -1):
            _copy_group(ties, later - 1, later)
        for column in range(ties.shape[1]):
            ties[g, column] = 0
        ties[g, _REWARD] = reward
        groups += 1
    ties[g, _SIZE] += 1
    ties[g, arm] += 1
    return groups


@compiled(inline="always")
def _remove(ties: np.ndarray, groups: int, arm: int, reward: float) -> int:
    g = groups - 1
    while ties[g, _REWARD] != reward:
        g -= 1
    ties[g, _SIZE] -= 1
    ties[g, arm] -= 1
    if ties[g, _SIZE] == 0:
        groups -= 1
        for later in range(g, groups):
            _copy_group(ties, later + 1, later)
    return groups


@compiled(inline="always")
def _copy_group(ties: np.ndarray, source: int, to: int) -> None:
    for column in range(ties.shape[1]):
        ties[to, column] = ties[source, column]
