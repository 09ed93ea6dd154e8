"""Several kinds of controller in one batch, each steering its own rows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .controller import Steering


class Member(NamedTuple):
    rows: np.ndarray
    live: np.ndarray
    """The member's own copy of which of its rows are live."""
    steering: Steering


class Team:
    """Controllers that share a batch also share its noise and its calls to the objective."""

    def __init__(self, members: Sequence[Member], live: np.ndarray, dtype: type) -> None:
        self._members, self._live = members, live
        self._running = len(live)
        self._choice = np.zeros(len(live), dtype)

    def choose(self, evaluation: int) -> np.ndarray:
        if (running := np.count_nonzero(self._live)) < self._running:
            for member in self._members:
                member.live[:] = self._live[member.rows]
            self._running, self._members = running, [member for member in self._members if member.live.any()]
        for rows, _, steering in self._members:
            self._choice[rows] = steering.choose(evaluation)
        return self._choice

    def observe(self, evaluation: int, parent: np.ndarray, child: np.ndarray) -> None:
        for rows, _, steering in self._members:
            steering.observe(evaluation, parent[rows], child[rows])
