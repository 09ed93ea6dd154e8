"""Reading IOHanalyzer's format: a JSON file for each function, which lists the runs in its `.dat` files."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, BeforeValidator, Field, ValidationError

from ...platform import limits
from ...platform.errors import InputError
from .archives import inside, read_small
from .logs import MOST_EVALUATIONS, Block, Log, LoggedRun, Note, blocks, note_unfinished
from .scales import Scale

_Evaluations = Annotated[int, Field(ge=1, le=MOST_EVALUATIONS)]
_INDEX_BYTES = 50_000_000
_LOGGED_DECIMALS = 1e-10
_NOT_FINITE = re.compile(r"(?<=[ \[])(?:-?nan|(-?)inf)(?=[,\]}])")
_ALGORITHM = re.compile(
    r'"algorithm": \{"name": "(.{0,9999}?)", "info": "(.{0,9999}?)"\},(?=\s*"\w*attributes": )', re.DOTALL
)
_ATTRIBUTES = re.compile(
    r'(?<="experiment_attributes": \[\{")(.{0,99999}?)(?="\}\],\s*"\w*attributes": )', re.DOTALL
)


class _Best(BaseModel):
    evals: _Evaluations
    y: float
    x: Annotated[list[float], Field(fail_fast=True)] = []


class _Run(BaseModel):
    instance: Annotated[int, Field(ge=0, le=limits.INSTANCE)]
    evals: _Evaluations
    best: _Best


class _Scenario(BaseModel):
    dimension: Annotated[int, Field(ge=1)]
    path: str
    runs: Annotated[list[_Run], Field(fail_fast=True), BeforeValidator(lambda runs: [] if runs == [{}] else runs)]


class _Algorithm(BaseModel):
    name: str
    info: str = ""


class _Index(BaseModel):
    suite: str = ""
    function_id: int
    function_name: str
    maximization: bool
    algorithm: _Algorithm
    experiment_attributes: Annotated[list[dict[str, Any]], Field(fail_fast=True)] = []
    scenarios: Annotated[list[_Scenario], Field(fail_fast=True)]


def read_ioh(path: Path, scale: Scale, note: Note) -> Iterator[Log]:
    text = read_small(path, _INDEX_BYTES).decode("utf-8-sig", "replace")
    try:
        index = _parsed(text)
    except ValidationError as error:
        fault = error.errors(include_input=False)[0]
        if fault["type"] == "json_invalid" and "EOF while parsing" in fault["msg"]:
            return note(f"Left out: {path.name}, which the logger did not finish.")
        place = ".".join(map(str, fault["loc"]))
        raise InputError(f"not in IOHanalyzer's JSON format: {place}{': ' * bool(place)}{fault['msg']}") from None
    attributes = [f"{key}={value}" for pair in index.experiment_attributes for key, value in pair.items()]
    variant = ", ".join(filter(None, [*attributes, index.algorithm.info]))
    function = scale.function_of(index.function_id, index.function_name, index.suite)
    if function is None:
        return note(f"Left out: {path.name}, whose function {scale.suite} does not have.")
    if index.maximization not in (scale.raw_rises, scale.maximise):
        direction = "maximised" if index.maximization else "minimised"
        raise InputError(f"it says that raw_y is {direction}, but on {index.function_name} it is not")
    for scenario in index.scenarios:
        data = inside(path.parent, scenario.path)
        problems = [scale.logged_problem(function, run.instance) for run in scenario.runs]
        read = partial(_runs, data, function, scenario.runs, scale)
        yield Log(index.algorithm.name, variant, "ioh", scenario.dimension, data, problems, read)
    return None


def _parsed(text: str) -> _Index:
    """ioh's logger writes no strict JSON: it escapes nothing in users' text, and spells numbers as C does."""
    with suppress(ValidationError):
        return _Index.model_validate_json(text)
    text = _NOT_FINITE.sub(lambda found: "NaN" if found[1] is None else f"{found[1]}Infinity", text)
    text = _ALGORITHM.sub(
        lambda found: f'"algorithm": {json.dumps({"name": found[1], "info": found[2]})},', text, 1
    )

    def escaped(attributes: re.Match[str]) -> str:
        parts = re.split(r'(": "|"\}, \{")', attributes[1])
        return "".join(part if k % 2 else json.dumps(part)[1:-1] for k, part in enumerate(parts))

    return _Index.model_validate_json(_ATTRIBUTES.sub(escaped, text, 1))


def _runs(path: Path, function: int, runs: list[_Run], scale: Scale, note: Note) -> Iterator[LoggedRun]:
    def column(header: str) -> int:
        names = header.split()
        if "raw_y" not in names:
            raise InputError(f"{path.name} has no column raw_y; runs with several objectives are not read")
        return names.index("transformed_y" if "transformed_y" in names and not scale.logs_errors else "raw_y")

    logged = blocks(path, "evaluations", column)
    note_unfinished(abs(len(logged) - len(runs)), path, note)
    for run, (header, rows) in zip(runs, _listed(logged, runs), strict=False):
        if header.split()[column(header)] == "raw_y":
            rows = _with_best(rows, run.best, function, scale, note)
            rows[:, 1] = scale.unscaled(run.instance, rows[:, 1])
        yield LoggedRun(*scale.logged_problem(function, run.instance), run.evals, rows)


def _listed(logged: list[Block], runs: list[_Run]) -> Iterator[Block]:
    """The index omits a run that is unfinished or has no logged improvement, also between others.

    While there are blocks to spare, a listed run's is the next one that has its best value.
    """
    place = 0
    for number, run in enumerate(runs[: len(logged)]):
        candidates = range(place, len(logged) - (len(runs) - number) + 1)
        if len(candidates) > 1:
            place = next((k for k in candidates if _has_best(logged[k].rows, run.best)), place)
        yield logged[place]
        place += 1


def _has_best(rows: np.ndarray, best: _Best) -> bool:
    return bool(np.isclose(rows[rows[:, 0] == best.evals, 1], best.y, 1e-12, _LOGGED_DECIMALS).any())


def _with_best(rows: np.ndarray, best: _Best, function: int, scale: Scale, note: Note) -> np.ndarray:
    """The index has the last improvement that was logged, with all its digits. No earlier row can beat it."""
    if not abs(best.y) < np.finfo(float).max:  # no evaluation succeeded
        return rows
    penalty = scale.omitted_penalty(function, np.array(best.x))
    value = best.y + (penalty or 0.0)
    gains = (rows[:, 1] - value) * (1 if scale.raw_rises else -1)
    better = (gains > _LOGGED_DECIMALS + 1e-12 * abs(value)) & (penalty is None)
    if np.any(rows[better, 0] <= best.evals):
        raise InputError(f"a run's data has a better value than the best that the JSON file states, {value!r}")
    if better.any():
        note("ioh's logger did not log every improvement, so some errors may be too large.")
    rows[(gains > 0) & ~better, 1] = value
    return np.concatenate([rows, [[best.evals, value]]])
