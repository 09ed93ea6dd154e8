"""The limits that a race keeps to."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Rules:
    first_test: int
    max_blocks: int
    confidence: float
    max_runs: int
    width: int = 1
    """The runs worth computing at once. With fewer survivors than that, some blocks are computed ahead."""
    rows_share_batches: bool = True
    """Whether different candidates' runs count towards one `width`."""
