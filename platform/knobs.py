"""What an algorithm lets a controller decide."""

from dataclasses import dataclass


@dataclass(frozen=True)
class StepSize:
    """A continuous step size. `low` and `high` bound the controllers that keep to a range."""

    initial: float
    low: float
    high: float


@dataclass(frozen=True)
class Operators:
    """One of several variation operators. A batch's choices are indices into `names`."""

    names: tuple[str, ...]


Knob = StepSize | Operators


@dataclass(frozen=True)
class Arena:
    """All that a controller may know before a run: never the function, its optimum or the budget."""

    algorithm: str
    """The algorithm in a few words, such as "(1+1) evolution strategy"."""
    knob: Knob
    dimension: int
    maximise: bool
    """Controllers always see costs, where lower is better. When maximising, a cost is minus the fitness."""
    founders: int
    """Evaluations spent on initialisation."""
    generation_size: int
