"""The `[analysis]` table of a study file."""

from collections.abc import Sequence

from ...platform.errors import InputError, unknown_name
from ...platform.parameters import NonNegative, Parameters

BEST_CLASSICAL = "best-classical"


class AnalysisSpec(Parameters):
    contrasts: tuple[tuple[str, str], ...] | None = None
    """The planned comparisons (default: each model against best-classical; with no model, all pairs)."""
    margin: NonNegative = 0.1
    """Decades of error that count as no difference."""

    def check(self, labels: Sequence[str]) -> None:
        """Raise `InputError` if a contrast names a controller that the study does not have."""
        for name in {name for contrast in self.contrasts or () for name in contrast}:
            if name not in (*labels, BEST_CLASSICAL):
                raise InputError(f"contrasts: {unknown_name('controller', name, [*labels, BEST_CLASSICAL])}")
