"""The loop on one core: against ioh's bare cost, and a user's controller against a hand-written loop."""

import numpy as np

from evosteer.platform.loop import record_batch

from . import peers
from .measure import batches_of, seconds, show

_SHRINK = 1.5**-0.25


class PlainOneFifth:
    def __init__(self) -> None:
        self.sigma = 0.1

    def choose(self) -> float:
        return self.sigma

    def observe(self, parent: float, child: float) -> None:
        if child < parent:
            self.sigma *= 1.5
        elif child > parent:
            self.sigma *= _SHRINK


def our_seconds(controller: object) -> float:
    problems = {"dimensions": list(peers.DIMENSIONS)}
    batches = batches_of(
        {"budget": peers.BUDGET, "problems": problems, "controllers": {"c": {"type": controller}}}
    )
    return seconds(lambda: [record_batch(batch) for batch in batches], repeats=5)


def bare_seconds(as_lists: bool) -> float:
    rng = np.random.default_rng(0)
    calls = [(peers.bbob(f, d), rng.uniform(-5, 5, (10, d))) for d in peers.DIMENSIONS for f in peers.FUNCTIONS]
    calls = [(problem, points.tolist() if as_lists else points) for problem, points in calls]

    def evaluate() -> None:
        for problem, points in calls:
            for _ in range(peers.BUDGET):
                problem(points)

    return seconds(evaluate, repeats=5)


def main() -> None:
    ours = our_seconds("one-fifth")
    show("The loop, one-fifth, 720 runs with trajectories", f"{ours:.2f} s")
    for form, as_lists in ("arrays", False), ("ready-made lists", True):
        bare = bare_seconds(as_lists)
        show(f"  over ioh's bare cost, given {form}", f"{ours / bare:.2f} times {bare:.2f} s", "at most 1.5")
    own, by_hand = our_seconds(PlainOneFifth), seconds(lambda: sum(1 for _ in peers.plain_runs(1)), repeats=3)
    show("A plain-Python controller, the same 720 runs", f"{own:.2f} s")
    show("  over a hand-written loop", f"{own / by_hand:.2f} times {by_hand:.2f} s", "at most 1")


if __name__ == "__main__":
    main()
