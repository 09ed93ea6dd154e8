"""The study file's tables."""

import sys
import unicodedata
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, model_validator

from ...platform.errors import InputError
from ...platform.parameters import Count, NonNegative, Parameters, Whole
from .analysis_spec import AnalysisSpec
from .problems_spec import ProblemsSpec
from .tuning_spec import TuningSpec

_NOT_IN_NAMES = '/\\<>:"|?*'
_LONGEST_NAME = 60


def _usable_name(name: str) -> str:
    name = unicodedata.normalize("NFC", name.strip())
    if not 0 < len(name) <= _LONGEST_NAME:
        raise ValueError(f"a study's name has 1 to {_LONGEST_NAME} characters")
    if name.startswith("."):
        raise ValueError(f"a study's name cannot start with a dot: {name!r}")
    for letter in name:
        encodable = letter.encode(sys.getfilesystemencoding(), "ignore")
        if letter in _NOT_IN_NAMES or not letter.isprintable() or not encodable:
            raise ValueError(f"a study's name is also its folder's, so here it cannot hold {letter!a}: {name!r}")
    return name


def checked_name(name: str) -> str:
    """For a name that comes from elsewhere than a study's tables."""
    try:
        return _usable_name(name)
    except ValueError as error:
        raise InputError(str(error)) from None


class StudySpec(Parameters):
    name: Annotated[str, AfterValidator(_usable_name)]
    seed: Whole = 0
    budget: Count | None = None
    """Evaluations per run."""
    budget_per_dimension: Count | None = None
    repetitions: Count = 10
    target: NonNegative | None = None
    """A run stops once its error is this small."""
    max_cost_usd: NonNegative | None = None
    """The cap on all the study's model calls."""
    max_calls: Annotated[Whole, Field(ge=0)] | None = None
    algorithm: dict[str, Any] = Field(default_factory=dict)
    problems: ProblemsSpec
    controllers: dict[str, dict[str, Any]] = Field(default_factory=dict)
    references: dict[str, dict[str, Any]] = Field(default_factory=dict)
    tuning: TuningSpec = Field(default_factory=TuningSpec)
    analysis: AnalysisSpec = Field(default_factory=AnalysisSpec)

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if (self.budget is None) == (self.budget_per_dimension is None):
            raise ValueError("give either budget or budget_per_dimension")
        if not self.controllers and not self.references:
            raise ValueError("the study has no controllers; add a table such as [controllers.one-fifth]")
        if self.target is not None and self.problems.noisy:
            raise ValueError("target cannot be combined with noisy = true, since noise alone could reach it")
        return self

    def budget_in(self, dimension: int) -> int:
        return self.budget or dimension * (self.budget_per_dimension or 0)
