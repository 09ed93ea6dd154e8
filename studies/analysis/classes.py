"""The classes that BBOB's functions fall into."""

from .comparison import Comparison

_BBOB = {
    "separable": range(1, 6),
    "moderate": range(6, 10),
    "ill-conditioned": range(10, 15),
    "multimodal": range(15, 20),
    "weakly structured": range(20, 25),
}


def function_classes(comparison: Comparison) -> dict[str, list[int]]:
    """The compared functions by class. Other suites have a single class."""
    if comparison.manifest.suite not in ("bbob", "sbox"):
        return {"all functions": comparison.functions}
    classes = {name: [f for f in comparison.functions if f in members] for name, members in _BBOB.items()}
    return {name: functions for name, functions in classes.items() if functions}
