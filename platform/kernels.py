"""Compiling the small functions that run at every evaluation."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from numba import njit


def compiled(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """Numba's `njit`. The machine code is cached if the package or the home folder can be written."""

    def compile_lazily(function: Callable[..., Any]) -> Any:
        dispatcher = njit(**options)(function)
        with suppress(RuntimeError):
            dispatcher.enable_caching()
        return dispatcher

    return compile_lazily


kernel = compiled(error_model="numpy", _nrt=False)
"""For a function that makes no array. Without Numba's reference counts, a call costs half as much."""
