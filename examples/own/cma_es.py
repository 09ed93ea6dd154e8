"""CMA-ES from the `cmaes` package, as a reference optimiser."""

from cmaes import CMA


def minimise(objective, start, lower, upper, rng, sigma=2.0):
    """Restart from a random point whenever CMA-ES stalls. `objective` ends the run at the budget."""
    while True:
        strategy = CMA(mean=start, sigma=sigma, seed=int(rng.integers(2**31)))
        while not strategy.should_stop():
            points = [strategy.ask() for _ in range(strategy.population_size)]
            strategy.tell([(point, objective(point)) for point in points])
        start = rng.uniform(lower, upper)
