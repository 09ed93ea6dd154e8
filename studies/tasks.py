"""What a worker does. It needs no store, no keys and none of the user's files."""

from collections.abc import Sequence

import numpy as np

from ..controllers.reference import Reference
from ..platform.loop import record_batch, score_batch
from ..platform.records import Record
from ..platform.runs import Run
from ..tracking.record_files import encode


def record_file(runs: Sequence[Run]) -> bytes:
    """Compute a batch, and return the content of its record file."""
    return encode(_reference_records(runs) or record_batch(runs))


def scores(runs: Sequence[Run]) -> np.ndarray:
    records = _reference_records(runs)
    return np.array([record.score(runs[0].setting) for record in records]) if records else score_batch(runs)


def _reference_records(runs: Sequence[Run]) -> list[Record]:
    controllers = ((run.setting.controller, run) for run in runs)
    return [controller.record(run) for controller, run in controllers if isinstance(controller, Reference)]
