"""Pools of processes that import nothing from the working folder, which may be a stranger's."""

import os
import warnings
from collections.abc import Callable, Mapping
from multiprocessing import resource_tracker
from typing import Any

import loky
import loky.backend.resource_tracker

_SAFE_PATH = "PYTHONSAFEPATH"


def new_pool(processes: int, env: Mapping[str, str], start: Callable[[], None] = lambda: None) -> Any:
    """Each process has these further variables, and calls `start` first."""
    _start_trackers()
    # loky replaces a worker that has grown, as one does after a large batch. No work is lost.
    warnings.filterwarnings("ignore", "A worker was restarted", module="loky")
    initargs = os.environ.get(_SAFE_PATH, ""), start
    return loky.ProcessPoolExecutor(processes, initializer=_begin, initargs=initargs, env={**env, _SAFE_PATH: "1"})


def new_queue() -> Any:
    """One that a pool's `start` may hold."""
    _start_trackers()
    return loky.backend.get_context().SimpleQueue()


def _start_trackers() -> None:
    before = os.environ.get(_SAFE_PATH, "")
    os.environ[_SAFE_PATH] = "1"  # a pool's two trackers are processes too, and take no `env`
    try:
        loky.backend.resource_tracker.ensure_running()
        if os.name == "posix":
            resource_tracker.ensure_running()
    finally:
        _restore(before)


def _begin(before: str, start: Callable[[], None]) -> None:
    _restore(before)  # a script that users' code starts must find its neighbours
    start()


def _restore(before: str) -> None:
    if before:
        os.environ[_SAFE_PATH] = before
    else:
        del os.environ[_SAFE_PATH]
