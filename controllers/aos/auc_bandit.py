"""The AUC bandit.

Fialho, Schoenauer and Sebag (2010), "Toward comparison-based adaptive operator selection", GECCO. Its credit is in
`auc.py`, since any rule can use it.
"""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from ...platform.controller import Controller, Space, column
from .credit import Credit
from .dmab import Mab, UpperConfidence, upper_bounds
from .selection import Selection


class AucBandit(Mab):
    """Fialho et al.'s rank-based bandit: the largest credit plus an exploration bonus, over a sliding window."""

    type_name: ClassVar[str] = "auc-bandit"
    operator_defaults: ClassVar[dict[str, Any]] = {"credit": "auc", "C": 0.5}
    rule_space: ClassVar[Space] = {"C": {"low": 0.01, "high": 10.0, "log": True}}

    @classmethod
    def rule(cls, rows: Sequence[Controller], credit: Credit) -> Selection:
        return _WindowBandit(credit.values.shape[1], column(rows, "C"))


class _WindowBandit(UpperConfidence):
    def learn(self, arm: np.ndarray, credit: Credit, draws: np.ndarray, due: np.ndarray) -> None:
        upper_bounds(credit.values, credit.entries, self.C, due, self.bounds)
