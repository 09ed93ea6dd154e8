"""The parts that methods play."""

from typing import Literal

Role = Literal["classical", "oracle", "model", "reference"]
"""The part that a method plays in the verdict. An oracle is a yardstick, and sees what no rival may."""

Trait = Literal["constant", "control", "greedy", "keeps-to-range", "rule"]
"""What else analysis and reports must know of a method.

A `constant` one decides nothing. A `control` has a model's freedom but not its judgement. A `greedy` oracle is no
bound. One that `keeps-to-range` stays within a step size's bounds. A `rule` has its text as that parameter.
"""
