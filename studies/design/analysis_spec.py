"""The `[analysis]` table of a study file."""

from collections.abc import Mapping
from itertools import product
from typing import Annotated, Any, Self

from pydantic import BeforeValidator

from ...platform.errors import InputError, unknown_name
from ...platform.parameters import NonNegative, Parameters
from .display_names import check_names

BEST_CLASSICAL = "best-classical"


def _in_pairs(contrasts: Any) -> Any:
    if isinstance(contrasts, list | tuple) and all(isinstance(c, list | tuple) and len(c) == 2 for c in contrasts):
        return contrasts
    raise ValueError('expected a list of pairs, such as [["first", "second"]]')


class AnalysisSpec(Parameters):
    contrasts: Annotated[tuple[tuple[str, str], ...], BeforeValidator(_in_pairs)] | None = None
    """The planned comparisons (default: each model against best-classical; with no model, all pairs)."""
    margin: NonNegative = 0.1
    """Decades of error that count as no difference, if a pair is that close on every function."""
    names: dict[str, str] = {}  # noqa: RUF012 (pydantic copies it)
    """By label, what a paper's figures and tables call a controller. Mathematics goes between dollar signs."""

    def between_labels(self, families: Mapping[str, str]) -> Self:
        """With a table's name replaced by the labels that its `vary` made, given each label's table."""
        check_names(self.names, families)
        if self.contrasts is None:
            return self

        def labels(name: str) -> list[str]:
            if name == BEST_CLASSICAL or name in families:
                return [name]
            if name not in families.values():
                raise InputError(f"contrasts: {unknown_name('controller', name, [*families, BEST_CLASSICAL])}")
            return [label for label, family in families.items() if family == name]

        pairs = [pair for first, second in self.contrasts for pair in product(labels(first), labels(second))]
        return self.model_copy(update={"contrasts": tuple(pairs)})
