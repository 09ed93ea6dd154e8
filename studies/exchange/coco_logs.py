"""Reading COCO's format for the bbob suite: `.info` files, which list the runs in `.dat` and `.tdat` files."""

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
from .logs import Log, LoggedRun, blocks
from .scales import Scale

_INDEX_BYTES = 5_000_000
_FIELD = re.compile(r"\b(\w{1,30}) ?= ?(?:'([^']{0,999})'|([^,\s]+))")
_NUMBER = r"[-+]?\d{1,15}(?:\.\d{0,20})?(?:[eE][-+]?\d{1,3})?"
_RUN = re.compile(rf"(\d{{1,9}}):(\d{{1,15}})\|({_NUMBER}|[-+]?(?i:inf|nan))")
_OPTIMUM = re.compile(rf"Fopt \( *({_NUMBER})\)")
_BEST_ERROR = 2
"""The column of the best error so far, in every version of the format."""


class _Run(NamedTuple):
    instance: int
    spent: int
    error: float
    """To two digits, and in old files less 1e-8."""


def read_coco(path: Path, scale: Scale) -> Iterator[Log]:
    listed: dict[tuple[str, int, int, Path], list[_Run]] = {}  # several entries may share a data file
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
        listed.setdefault((*setting, inside(path.parent, data)), []).extend(_run(run, number) for run in runs)
    for (algorithm, function, dimension, data), runs in listed.items():
        read = partial(_runs, data, function, runs, scale)
        yield Log(algorithm, "", "coco", function, dimension, data, [run.instance for run in runs], read)


def _setting(fields: dict[str, str], scale: Scale) -> tuple[str, int, int]:
    if "algInfo" in fields or "maximization" in fields:
        raise InputError(
            "this is IOHprofiler's legacy format (.info and .dat), which is not read; "
            "only its JSON format and COCO's are"
        )
    suite = fields.get("suite", "bbob")
    if suite != "bbob":
        raise InputError(f"this is COCO's format for the suite {suite[:60]!r}, which is not read; only bbob is")
    if scale.suite != "bbob":
        raise InputError(f"these runs are on bbob, but the study is on {scale.suite}")
    try:
        return fields["algId"], int(fields["funcId"]), int(fields["DIM"])
    except (KeyError, ValueError):
        raise InputError("not in COCO's format: expected funcId, DIM and algId in each heading") from None


def _run(text: str, line: int) -> _Run:
    match = _RUN.fullmatch(text)
    if not match or int(match[1]) > limits.INSTANCE:
        raise InputError(f"line {line}: expected a finished run such as 1:2000|3.1e-04, not {text[:40]!r}")
    return _Run(int(match[1]), int(match[2]), float(match[3]))


def _runs(path: Path, function: int, runs: list[_Run], scale: Scale) -> Iterator[LoggedRun]:
    """A `.dat` file has a row for each target that was reached, and a `.tdat` file one at set evaluations."""
    timed = inside(path.parent, f"{path.stem}.tdat")
    files = [blocks(file, "%", lambda _: _BEST_ERROR, len(runs)) for file in [path, *[timed] * timed.is_file()]]
    for run, *logged in zip(runs, *files, strict=True):
        stated = _OPTIMUM.search(logged[0][0])
        if (
            stated
            and run.instance
            and not math.isclose(float(stated[1]), scale.optimum(function, run.instance, 2), abs_tol=1e-6)
        ):
            raise InputError(f"the optimum {stated[1]} is not that of bbob's f{function}, instance {run.instance}")
        rows = np.concatenate([rows for _, rows in logged])
        # The targets are at most a fifth of a decade apart.
        if rows[:, 1].min(initial=np.inf) > 2 * abs(run.error) + 2e-8:
            raise InputError(
                f"the rows of instance {run.instance} end before the run's final error, {run.error:g}"
            )
        yield LoggedRun(run.instance, run.spent, rows)
