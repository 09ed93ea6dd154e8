"""What a worker does. It needs no store, no keys and none of the user's files."""

from collections.abc import Sequence

import numpy as np

from ..platform.loop import record_batch, score_batch
from ..platform.runs import Run
from ..tracking.record_files import encode


def record_file(runs: Sequence[Run]) -> bytes:
    """Compute a batch, and return the content of its record file."""
    return encode(record_batch(runs))


def scores(runs: Sequence[Run]) -> np.ndarray:
    return score_batch(runs)
