"""What ioh's and COCO's result files share: an index, and data files with a block of rows for each run."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...platform.errors import InputError
from ...platform.limits import GENERATIONS, check_limit

MOST_EVALUATIONS = 10**15
_CHARACTERS_AT_ONCE = 1 << 22
_LONGEST_LINE = 1 << 24


class LoggedRun(NamedTuple):
    instance: int
    spent: int
    """All its evaluations, of which the rows may show only a few."""
    rows: np.ndarray
    """Each has an evaluation's number, and its error or value as `Scale.record` takes it."""


@dataclass(frozen=True)
class Log:
    """One algorithm's runs on one function in one dimension."""

    algorithm: str
    variant: str
    """What else tells apart algorithms of one name."""
    format: str
    function: int
    dimension: int
    path: Path
    instances: Sequence[int]
    read: Callable[[], Iterator[LoggedRun]]


def blocks(path: Path, marker: str, column: Callable[[str], int], runs: int) -> Iterator[tuple[str, np.ndarray]]:
    """Each run's header, which starts with the marker, and its rows: the evaluation and `column(header)`."""
    header, parts, found = None, [], 0
    for text in _whole_lines(path):
        continued, *started = f"\n{text}".split(f"\n{marker}")
        for starts, lines in [(False, continued), *((True, lines) for lines in started)]:
            if starts:
                if header is not None:
                    yield header, _joined(parts, found)
                line, _, lines = lines.partition("\n")
                header, parts, found = marker + line, [], found + 1
                if found > runs:
                    raise InputError(f"{path.name} holds more than the {runs} runs that its index lists")
            if lines and not lines.isspace():
                if header is None:
                    raise InputError(f"{path.name} does not start with a header, {marker!r}")
                parts.append(_numbers(lines, column(header), f"{path.name}, run {found}"))
                check_limit(sum(map(len, parts)), GENERATIONS + 2, "rows in one run")
    if header is None or found < runs:
        raise InputError(f"{path.name} holds {found} runs, but its index lists {runs}")
    yield header, _joined(parts, found)


def _whole_lines(path: Path) -> Iterator[str]:
    if not path.is_file():
        raise InputError(f"the data file {path.name} is missing")
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        while text := file.read(_CHARACTERS_AT_ONCE):
            text += (rest := file.readline(_LONGEST_LINE))
            check_limit(len(rest), _LONGEST_LINE - 1, "characters in a line")
            before, _, last = text.rpartition("\n")
            before = before.rpartition("\n")[2]
            if last.strip() and before[:1].isdigit() and len(last.split()) < len(before.split()):
                raise InputError(f"{path.name} is cut off in its last line")
            yield text


def _numbers(lines: str, column: int, place: str) -> np.ndarray:
    try:
        rows = np.loadtxt(lines.split("\n"), usecols=(0, column), ndmin=2, comments=None)
    except ValueError as error:
        raise InputError(f"{place}: {str(error)[:150]!a}") from None
    if not np.all((rows[:, 0] >= 1) & (rows[:, 0] <= MOST_EVALUATIONS) & (rows[:, 0] == np.floor(rows[:, 0]))):
        raise InputError(f"{place}: evaluations are counted in whole numbers from 1")
    return rows


def _joined(parts: list[np.ndarray], run: int) -> np.ndarray:
    rows = np.concatenate([np.empty((0, 2)), *parts])
    if np.any(np.diff(rows[:, 0]) < 0):
        raise InputError(f"run {run}: its evaluations go backwards")
    return rows
