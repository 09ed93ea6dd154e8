"""A study's verdict and ranking, for the terminal and as JSON."""

from typing import Any

from ..results import Results


def print_results(results: Results) -> None:
    print(results.runs.groupby(["controller", "dimension"])["log_error"].mean().unstack())


def controllers_json(results: Results) -> list[dict[str, Any]]:
    return []
