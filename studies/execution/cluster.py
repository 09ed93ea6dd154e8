"""A Dask cluster as a place to compute. Its workers need evosteer, and nothing else of ours."""

import logging
import uuid
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future
from functools import partial
from importlib.metadata import version
from typing import Any

import cloudpickle

from ...platform.errors import EvosteerError, InputError
from .channel import CARRIER, deliver

_CONNECT_SECONDS = 15
_LEAST_SLOTS = 8  # so that a cluster which is still starting finds work
_MUST_MATCH = ("evosteer", "ioh", "numpy")


class Cluster:
    def __init__(self, address: str) -> None:
        try:
            import distributed
        except ImportError:
            raise InputError('--scheduler needs Dask: install the extra with `pip install ".[dask]"`') from None
        logging.getLogger("distributed").setLevel(logging.CRITICAL)  # failures are raised, and told once
        try:
            self._client: Any = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except ValueError as error:
            raise InputError(
                f"--scheduler: {address!r} is not an address such as tcp://host:8786 ({error})"
            ) from None
        except OSError:
            raise EvosteerError(f"no Dask scheduler answers at {address}") from None
        self.slots: int = max(sum(self._client.nthreads().values()), _LEAST_SLOTS)
        self._versions = _versions()
        self._pending: set[Any] = set()  # Dask forgets a task whose future is not held
        self._topic = f"evosteer-{uuid.uuid4().hex}"
        self._client.subscribe_topic(self._topic, lambda event: deliver(event[1]))

    def submit(self, function: Callable[[Any], Any], item: Any) -> Future[Any]:
        finished: Future[Any] = Future()
        task = cloudpickle.dumps((function, item))  # as bytes, so that Dask does not take the item apart
        try:
            remote = self._client.submit(_compute, task, self._versions, self._topic, uuid.uuid4().hex, pure=False)
        except (RuntimeError, OSError) as error:
            finished.set_exception(_cluster_failure(error))
        else:
            self._pending.add(remote)
            remote.add_done_callback(partial(self._settle, finished))
        return finished

    def close(self) -> None:
        self._client.close()

    def _settle(self, finished: Future[Any], remote: Any) -> None:
        try:
            finished.set_result(remote.result())
        except (EvosteerError, BrokenExecutor) as error:
            finished.set_exception(error)
        except BaseException as error:
            finished.set_exception(_cluster_failure(error))
        self._pending.discard(remote)


def _cluster_failure(error: BaseException) -> EvosteerError:
    return EvosteerError(f"the Dask cluster failed; run again to resume ({type(error).__name__}: {error})")


def _versions() -> dict[str, str]:
    return {package: version(package) for package in _MUST_MATCH}


def _compute(task: bytes, expected: dict[str, str], topic: str, name: str) -> Any:
    """Dask gives a dead worker's task to another as it was. It is sent back, to get the work done since."""
    import distributed

    if (installed := _versions()) != expected:
        raise EvosteerError(f"a Dask worker has {installed}, and results would differ from those of {expected}")
    begun: Any = distributed.Event(f"{topic}-{name}")
    try:
        if begun.is_set():
            raise BrokenExecutor
        begun.set()
        CARRIER.set(partial(distributed.get_worker().log_event, topic))
        function, item = cloudpickle.loads(task)
        return function(item)
    finally:
        begun.clear()
