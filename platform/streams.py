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
        return self._draw(np.random.Generator.standard_normal, name, width)

    def uniform(self, name: str, width: int) -> Iterator[np.ndarray]:
        """Yield, for each step, a (runs, width) array of numbers in [0, 1)."""
        return self._draw(np.random.Generator.random, name, width)

    def _draw(self, fill: Callable[..., object], name: str, width: int) -> Iterator[np.ndarray]:
        """Draw in chunks, and once for all the runs that have the same seed."""
        distinct = {seed: number for number, seed in enumerate(dict.fromkeys(self._seeds))}
        generators = Streams(list(distinct)).generators(name)
        of_run = np.array([distinct[seed] for seed in self._seeds])
        steps = min(max(_CHUNK_BYTES // (8 * width * len(distinct)), _MIN_CHUNK_STEPS), _MAX_CHUNK_STEPS)
        by_seed = np.empty((len(distinct), steps, width))
        while True:
            for generator, row in zip(generators, by_seed, strict=True):
                fill(generator, out=row)
            by_step = by_seed.transpose(1, 0, 2).copy()
            yield from by_step if len(distinct) == len(of_run) else (step.take(of_run, 0) for step in by_step)
