"""Garbage collection in the processes that are ours: the command's and the workers'."""

import atexit
import gc

_ALLOCATIONS_PER_COLLECTION = 100_000


def collect_rarely() -> None:
    """By default, collecting slows the imports and the exit, and halts every thread that waits for a model."""
    gc.set_threshold(_ALLOCATIONS_PER_COLLECTION)
    atexit.register(gc.freeze)
