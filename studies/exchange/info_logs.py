"""Reading `.info` files, which list the runs in `.dat` files: COCO's for bbob, and IOHprofiler's older ones."""

import math
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...platform import limits
from ...platform.errors import InputError
from .archives import inside, read_small
from .logs import Block, Log, LoggedRun, Note, blocks, note_unfinished
from .scales import Scale

_INDEX_BYTES = 5_000_000
_FIELD = re.compile(r"\b(\w{1,30}) ?= ?(?:'([^']{0,999})'|([^,\s]+))")
_NUMBER = r"[-+]?\d{1,15}(?:\.\d{0,20})?(?:[eE][-+]?\d{1,3})?"
_RUN = re.compile(rf"(\d{{1,9}})(?::(\d{{1,15}})\|({_NUMBER}|[-+]?(?i:inf|nan)))?")
_OPTIMUM = re.compile(rf"Fopt \( *({_NUMBER})\)")
_BEST = 2
"""The column of the best error so far, in every version of COCO's format. IOHprofiler's has `raw_y` there."""


class _Setting(NamedTuple):
    algorithm: str
    variant: str
    format: str
    function: int
    dimension: int


class _Run(NamedTuple):
    instance: int
    spent: int
    """0 if the run did not finish."""
    error: float
    """To two digits, and in old files less 1e-8."""


def read_info(path: Path, scale: Scale, note: Note) -> Iterator[Log]:
    listed: dict[tuple[_Setting, Path], list[_Run]] = {}  # several entries may share a data file
    setting = None
    lines = read_small(path, _INDEX_BYTES).decode("utf-8-sig", "replace").splitlines()
    for number, line in enumerate(map(str.strip, lines), 1):
        if not line or line.startswith("%"):
            continue
        if "=" in line.partition(",")[0]:
            setting = _setting({key: quoted or bare for key, quoted, bare in _FIELD.findall(line)}, scale)
            continue
        data, *runs = (part.strip() for part in line.rstrip(",").split(","))
        if setting is None:
            raise InputError(f"line {number}: expected COCO's funcId, DIM and algId before the runs")
        listed.setdefault((setting, inside(path.parent, data)), []).extend(_run(run, number) for run in runs)
    for (setting, data), runs in listed.items():
        read = _coco_runs if setting.format == "coco" else _ioh_runs
        finished = [(setting.function, run.instance) for run in runs if run.spent]
        yield Log(
            *setting[:3], setting.dimension, data, finished, partial(read, setting.function, data, runs, scale)
        )


def _setting(fields: dict[str, str], scale: Scale) -> _Setting:
    try:
        algorithm, function, dimension = fields["algId"], int(fields["funcId"]), int(fields["DIM"])
    except (KeyError, ValueError):
        raise InputError("not in COCO's format: expected funcId, DIM and algId in each heading") from None
    if "algInfo" in fields or "maximization" in fields:
        scale.function_of(
            function, fields.get("funcName") or scale.function_name(function), fields.get("suite", "")
        )
        if "maximization" in fields and (fields["maximization"] == "T") not in (scale.raw_rises, scale.maximise):
            raise InputError(f"it disagrees with {scale.suite} on whether the function is minimised or maximised")
        return _Setting(algorithm, fields.get("algInfo", ""), "ioh", function, dimension)
    suite = fields.get("suite", "bbob")
    if suite != "bbob":
        raise InputError(f"this is COCO's format for the suite {suite[:60]!r}, which is not read; only bbob is")
    if scale.suite != "bbob":
        raise InputError(f"these runs are on bbob, but the study is on {scale.suite}")
    return _Setting(algorithm, "", "coco", function, dimension)


def _run(text: str, line: int) -> _Run:
    match = _RUN.fullmatch(text)
    if not match or int(match[1]) > limits.INSTANCE:
        raise InputError(f"line {line}: expected a run such as 1:2000|3.1e-04, not {text[:40]!r}")
    return _Run(int(match[1]), int(match[2] or 0), float(match[3] or "nan"))


def _finished(path: Path, marker: str, runs: list[_Run], note: Note) -> Iterator[tuple[int, _Run, Block]]:
    """The runs that both the index and the data file have whole, each with its place in them."""
    logged = blocks(path, marker, lambda _: _BEST)
    whole = [(k, run, block) for k, (run, block) in enumerate(zip(runs, logged, strict=False)) if run.spent]
    note_unfinished(max(len(runs), len(logged)) - len(whole), path, note)
    return iter(whole)


def _ioh_runs(function: int, path: Path, runs: list[_Run], scale: Scale, note: Note) -> Iterator[LoggedRun]:
    for _, run, (_, rows) in _finished(path, '"function evaluation"', runs, note):
        rows[:, 1] = scale.unscaled(run.instance, rows[:, 1])
        yield LoggedRun(function, run.instance, run.spent, rows)


def _coco_runs(function: int, path: Path, runs: list[_Run], scale: Scale, note: Note) -> Iterator[LoggedRun]:
    """A `.dat` file has a row for each target that was reached, and a `.tdat` file one at set evaluations."""
    timed_path = inside(path.parent, f"{path.stem}.tdat")
    timed = blocks(timed_path, "%", lambda _: _BEST) if timed_path.is_file() else []
    for place, run, block in _finished(path, "%", runs, note):
        stated = _OPTIMUM.search(block.header)
        if (
            stated
            and run.instance
            and not math.isclose(float(stated[1]), scale.optimum(function, run.instance, 2), abs_tol=1e-6)
        ):
            raise InputError(f"the optimum {stated[1]} is not that of bbob's f{function}, instance {run.instance}")
        rows = np.concatenate([each.rows for each in (block, *timed[place : place + 1])])
        # The targets are at most a fifth of a decade apart.
        if rows[:, 1].min(initial=np.inf) > 2 * abs(run.error) + 2e-8:
            raise InputError(
                f"the rows of instance {run.instance} end before the run's final error, {run.error:g}"
            )
        yield LoggedRun(function, run.instance, run.spent, rows)
