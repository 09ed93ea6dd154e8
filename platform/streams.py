"""Random streams that belong to one run, whatever batch it is computed in."""

import hashlib
from collections.abc import Callable, Iterator, Sequence

import numpy as np

_CHUNK_BYTES = 2_000_000
_MIN_CHUNK_STEPS, _MAX_CHUNK_STEPS = 20, 1000


class Streams:
    """Named random streams for a batch. `seeds` holds one text per run."""

    def __init__(self, seeds: Sequence[str]) -> None:
        self._seeds = seeds

    def keys(self, name: str) -> np.ndarray:
        """One 64-bit key per run."""
        digests = (hashlib.sha256(f"{seed}/{name}".encode()).digest()[:8] for seed in self._seeds)
        return np.frombuffer(b"".join(digests), dtype="<u8").copy()

    def generators(self, name: str) -> list[np.random.Generator]:
        return [np.random.Generator(np.random.SFC64(key)) for key in self.keys(name).tolist()]

    def normal(self, name: str, width: int) -> Iterator[np.ndarray]:
        """Yield, for each step, a (runs, width) array of standard normal numbers."""
        return _draw_in_chunks([stream.standard_normal for stream in self.generators(name)], width)

    def uniform(self, name: str, width: int) -> Iterator[np.ndarray]:
        """Yield, for each step, a (runs, width) array of numbers in [0, 1)."""
        return _draw_in_chunks([stream.random for stream in self.generators(name)], width)


def _draw_in_chunks(fillers: Sequence[Callable[..., object]], width: int) -> Iterator[np.ndarray]:
    steps = min(max(_CHUNK_BYTES // (8 * width * len(fillers)), _MIN_CHUNK_STEPS), _MAX_CHUNK_STEPS)
    by_run = np.empty((len(fillers), steps, width))
    rows = list(by_run)
    while True:
        for fill, row in zip(fillers, rows, strict=True):
            fill(out=row)
        yield from by_run.transpose(1, 0, 2).copy()
