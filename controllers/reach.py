"""What the rules share that keep a step size within a model's bounds."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import PrivateAttr

from ..platform.controller import Controller
from ..platform.knobs import RealKnob


class WithinReach(Controller):
    """A knob's `reach` is no part of the algorithm's identity, so it is part of theirs."""

    _reach: tuple[float, float] | None = PrivateAttr(None)

    def within(self, knob: RealKnob, **parameters: Any) -> Self:
        """A copy with these parameters, which keeps to the knob's bounds."""
        resolved = self.model_copy(update=parameters)
        resolved._reach = knob.reach
        return resolved

    def identity(self) -> Mapping[str, Any]:
        return {**super().identity(), **({"reach": self._reach} if self._reach else {})}
