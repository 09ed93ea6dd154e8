"""Model runs on threads of this process. Each thread takes one run to its end, so a slow call holds up only it."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from queue import Empty, SimpleQueue
from threading import Lock, Thread

import numpy as np

from ....controllers.llm.client.client import Client
from ....controllers.llm.client.endpoints import Endpoint
from ....controllers.llm.client.errors import ModelDownloadError, NotJournaledError, StoppedError
from ....controllers.llm.client.model import Model
from ....controllers.llm.own_calls import Interruption
from ....platform.attempt import Attempt, News
from ....platform.calls import Conversation, dollars, mostly_fell_back
from ....platform.cases import Case
from ....platform.errors import CapReachedError, EvosteerError, MixedValuesError
from ....platform.records import Record
from ....platform.runs import Run
from ....tracking.journal import StoreJournal
from ....tracking.record_files import encode
from ....tracking.store import Store
from ....tracking.value_logs import extend_log, read_log, remove_log
from ...design.plan import Plan
from ...progress import Progress
from ..agreement import agreeing
from ..executor import Tally
from .lookup import cap_of, llm_of, model_settings

_GRACE_SECONDS = 2.0
"""How long an interrupted study waits for the replies that it is paying for."""
_SAVE_SECONDS, _SAVE_CHARACTERS = 10.0, 20_000_000
_Ended = tuple[Run, Record | BaseException]


@dataclass
class _Lane:
    """One endpoint with its queue of runs and the threads that serve it."""

    endpoint: Endpoint
    queue: "SimpleQueue[Callable[[], None] | None]" = field(default_factory=SimpleQueue)
    threads: list[Thread] = field(default_factory=list)

    def submit(self, job: Callable[[], None]) -> None:
        self.queue.put(job)
        # The spare threads use the turns that the others leave while they compute.
        if len(self.threads) < self.endpoint.concurrency + self.endpoint.concurrency // 4:
            self.threads.append(Thread(target=self._serve, daemon=True))  # a hung call must not hold up the exit
            self.threads[-1].start()

    def _serve(self) -> None:
        while job := self.queue.get():
            job()


class ModelRunner:
    def __init__(self, plan: Plan, used: Sequence[Model], store: Store, offline: bool, progress: Progress) -> None:
        self._plan, self._store, self._offline, self._progress = plan, store, offline, progress
        self._journal = StoreJournal(store, plan.name)
        self.cap = cap_of(plan, self._journal)
        self._client = Client(self._journal, self.cap, used, offline, progress.say)
        for setting in model_settings(plan):
            self._client.expect(llm_of(setting), setting.journal_key)
        self._lanes: dict[Endpoint, _Lane] = {}
        self._run_locks: dict[str, Lock] = {}
        self._lock = Lock()
        self._computing = Lock()
        """Held except during calls, since a user's objective need not be safe on several threads."""
        self._spent: dict[Run, int] = {}
        """The evaluations of each run that is under way."""
        self._stopped = False
        self._cause: BaseException | None = None

    def record(self, runs: Sequence[Run]) -> None:
        """A file holds several runs, to keep reading quick. Those not yet saved are safe in the journal."""
        unsaved: dict[str, dict[Run, Record]] = {}
        saved_at, characters, finished = time.monotonic(), 0, 0
        budget = sum(run.setting.budget for run in runs)

        def tick() -> None:
            nonlocal saved_at, characters
            task.update(completed=finished + sum(self._spent.copy().values()), note=f"evaluations, {self.note()}")
            if time.monotonic() > saved_at + _SAVE_SECONDS or characters > _SAVE_CHARACTERS:
                self._save(unsaved)
                saved_at, characters = time.monotonic(), 0

        try:
            with self._progress.task(f"Making {len(runs):,} model runs", budget) as task:
                for run, record in self.each(runs, tick):
                    unsaved.setdefault(run.setting.key, {})[run] = record
                    characters += sum(len(m["content"]) for call in record.calls for m in call.messages)
                    finished += run.setting.budget
        except KeyboardInterrupt:
            self.stop()
            raise
        finally:
            self._save(unsaved)
        for fault in self._client.watch.useless():
            self._progress.say(fault)

    def score(self, runs: Sequence[Run], tally: Tally) -> np.ndarray:
        for key in {run.setting.journal_key for run in runs}:
            self._journal.note_preparation(key)
        scores: dict[Run, float] = {}
        for run, record in self.each(runs):
            scores[run] = _score(run, record)
            tally.keep({run: scores[run]})
            tally.advance(run.setting.budget)
            remove_log(self._store, run)
        return np.array([scores[run] for run in runs])

    def each(self, runs: Sequence[Run], tick: Callable[[], None] = lambda: None) -> Iterator[tuple[Run, Record]]:
        """Yield the runs as they end, first repetitions first. After the last, raise what stopped any other."""
        ended: SimpleQueue[_Ended] = SimpleQueue()
        for run in runs:
            self.cap.include(run.journal_id)
        with self._lock:
            for run in sorted(runs, key=lambda run: (run.case.repetition, run.case)):
                lane = self._lane(llm_of(run.setting))
                lane.submit(lambda run=run, lane=lane: ended.put((run, self._outcome(run, lane.endpoint))))
        failures: dict[type, BaseException] = {}
        for _ in runs:
            run, outcome = self._next(ended, tick)
            if isinstance(outcome, Record):
                yield run, outcome
            else:
                failures.setdefault(type(outcome), outcome)
        if failures:
            raise max([*failures.values(), self._cause or StoppedError()], key=_gravity)

    def conversation(self, llm: Model, key: str) -> Conversation:
        self._journal.note_preparation(key)
        return self._client.conversation(llm, key, Case(0, 0, 0))

    def note(self) -> str:
        spent, cap = self.cap.spent, self._plan.spec.max_cost_usd
        return f"{dollars(spent.usd)} of {dollars(cap)}" if spent.usd and cap else f"{spent.calls:,} calls"

    def stop(self) -> None:
        """Send no more calls, and let no thread wait for runs any longer."""
        self._stopped = True
        self._client.stop()

    def close(self) -> None:
        self.stop()
        deadline = time.monotonic() + _GRACE_SECONDS
        try:
            for lane in self._lanes.values():
                for _ in lane.threads:
                    lane.queue.put(None)
            for thread in (thread for lane in self._lanes.values() for thread in lane.threads):
                thread.join(max(deadline - time.monotonic(), 0))
        finally:
            self._client.close()
        if self.cap.spent.usd and not self._offline:
            self._progress.say(f"The study has spent {self.note()}.")

    def _next(self, ended: "SimpleQueue[_Ended]", tick: Callable[[], None]) -> _Ended:
        while not self._stopped:
            tick()
            try:
                return ended.get(timeout=0.2)
            except Empty:
                continue
        raise self._cause or StoppedError()

    def _lane(self, llm: Model) -> _Lane:
        endpoint = self._client.endpoint(llm)
        return self._lanes.setdefault(endpoint, _Lane(endpoint))

    def _outcome(self, run: Run, endpoint: Endpoint) -> Record | BaseException:
        try:
            # Two races may ask for one run at once. The second then replays the first.
            with self._run_locks.setdefault(run.journal_id, Lock()), self._computing:
                if endpoint.stopping.is_set():
                    raise StoppedError
                llm, key = llm_of(run.setting), run.setting.journal_key
                conversation = self._client.conversation(llm, key, run.case, self._not_computing, exacting=True)
                with agreeing([run]):
                    return self._record(run, conversation)
        except BaseException as raised:
            error = raised.cause if isinstance(raised, Interruption) else raised
            if isinstance(error, MixedValuesError):
                remove_log(self._store, run)
            if not isinstance(error, StoppedError | NotJournaledError):
                self._cause = self._cause or error
                if isinstance(error, CapReachedError | ModelDownloadError):  # other models can go on
                    endpoint.stopping.set()
                else:
                    self._client.stop()
            return error

    def _record(self, run: Run, conversation: Conversation) -> Record:
        def hear(news: News) -> None:
            self._spent[run] = news.evaluations
            for values in news.values.values():
                extend_log(self._store, run, values)

        logs = [read_log(self._store, run)] if run.setting.suite.own else []
        try:
            return Attempt([run], logs, hear).records([conversation])[0]
        finally:
            self._spent.pop(run, None)

    @contextmanager
    def _not_computing(self) -> Iterator[None]:
        self._computing.release()
        try:
            yield
        finally:
            self._computing.acquire()

    def _save(self, unsaved: dict[str, dict[Run, Record]]) -> None:
        while unsaved:
            key, records = unsaved.popitem()
            self._store.add(key, encode(sorted(records.values(), key=lambda record: record.case)))
            for run in records:
                remove_log(self._store, run)


def _gravity(error: BaseException) -> int:
    """Which of several failures to show: a fault, then the cap, then that a run was given up."""
    if isinstance(error, StoppedError):
        return 0
    return 1 if isinstance(error, CapReachedError) else 2 if isinstance(error, EvosteerError) else 3


def _score(run: Run, record: Record) -> float:
    """A run that the model mostly failed to steer must not win a race on the strength of a constant."""
    if mostly_fell_back(sum(call.fell_back for call in record.calls), len(record.calls)):
        return np.inf
    return record.score(run.setting)
