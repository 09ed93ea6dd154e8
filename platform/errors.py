"""Errors that are shown to the user as a message, without a traceback."""

import errno
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches

_TOP_LEVEL_KEYS = {"seed", "budget", "budget_per_dimension", "repetitions", "target", "max_cost_usd", "max_calls"}


class EvosteerError(Exception):
    """Something went wrong, and the message says what."""

    exit_status = 1


class InputError(EvosteerError):
    """A study, an option or a file that cannot be used."""

    exit_status = 2


class MixedValuesError(EvosteerError):
    """The objective changed during a batch, so none of the values that the batch has logged can be trusted."""


class CapReachedError(EvosteerError):
    """The study stopped at its cap on cost or calls."""

    exit_status = 3


def unknown_name(what: str, name: str, known: Iterable[str]) -> str:
    """Say that `name` is unknown, and suggest the likely one."""
    by_lower_case = {option.lower(): option for option in known}
    likely = get_close_matches(name[:200].lower(), by_lower_case, n=1, cutoff=0.65)
    if likely:
        return f"unknown {what} {name!r}; did you mean {by_lower_case[likely[0]]!r}?"
    return f"unknown {what} {name!r}; choose from: {', '.join(by_lower_case.values()) or 'none'}"


def unknown_key(name: str, known: Iterable[str]) -> str:
    """In TOML, a key of the whole study that is written below a table's heading belongs to that table."""
    if name in _TOP_LEVEL_KEYS:
        return f"unknown key {name!r}; as a key of the whole study, it goes above the first table"
    return unknown_name("key", name, known)


def describe_os_error(error: OSError) -> str:
    place = f": {error.filename}" if error.filename else ""
    advice = " Finished runs are kept: free some space and run again." if error.errno == errno.ENOSPC else ""
    return f"{error.strerror or error}{place}.{advice}"


@contextmanager
def located(where: str) -> Iterator[None]:
    """Prefix each line of an `InputError` with the place in the input where it arose."""
    try:
        yield
    except InputError as error:
        lines = (line if line.startswith(" ") else f"{where}: {line}" for line in str(error).splitlines())
        raise InputError("\n".join(lines)) from None
