"""What a study remembers of its tuning."""

from typing import Any

from pydantic import BaseModel


class Tuned(BaseModel):
    """The outcome of tuning one controller."""

    best: dict[int, dict[str, Any]]
    """For each of the study's dimensions, the winning values of the tuned parameters."""
    candidates: int
    survivors: int
    runs: int
