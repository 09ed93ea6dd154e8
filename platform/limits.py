"""Sizes past which a study is refused. Each is far above real use."""

from .errors import InputError

RUNS = 2_000_000
CONTROLLERS = 1_000
BUDGET = 100_000_000
GENERATIONS = 10_000_000
TRAJECTORY_BYTES = 2_000_000_000
REAL_DIMENSION = 640
BINARY_DIMENSION = 1_000_000
QUADRATIC_DIMENSION = 2_000
INSTANCE = 100_000
OBJECTIVES = 200
FINAL_EVALUATIONS = 100_000
POPULATION = 10_000
WINDOW = 10_000
ARMS = 1_000
KNOBS = 20
LEVELS = 100
GRID = 10_000
TUNED_VALUES = 1_000
CALLS_PER_RUN = 2_000
STUDY_FILE_BYTES = 1_000_000


def check_limit(amount: int, limit: int, what: str) -> None:
    """Refuse an `amount` of `what` above `limit`."""
    if amount > limit:
        raise InputError(f"{amount:,} {what} is past the limit of {limit:,}")
