"""A parallel map that holds only a few items at a time."""

from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def in_threads(function: Callable[[Item], Result], items: Iterable[Item], most: int) -> Generator[Future[Result]]:
    """The finished future of each item, in order. At most `most` are under way, and none starts after a stop."""
    with ThreadPoolExecutor(most) as pool:
        begun: deque[Future[Result]] = deque()
        for item in items:
            if len(begun) == most:
                yield _finished(begun.popleft())
            begun.append(pool.submit(function, item))
        yield from map(_finished, begun)


def _finished(future: Future[Result]) -> Future[Result]:
    future.exception()
    return future
