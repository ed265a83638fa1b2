"""Queue participants' requests for the database, with those of running trials first.

SQLite has one writer, and threads would only fight over the interpreter. So its jobs run on the event loop, in
groups. One thread waits for the disk while the next groups run, and only then are the replies sent. PostgreSQL is
across a network, so it gets a few threads.
"""

import asyncio
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple, TypeVar
from weakref import WeakKeyDictionary

from crowdtrial.study.store.database import Database
from crowdtrial.study.web.waiting_room import LoadGauge

_Result = TypeVar("_Result")

_LONGEST_GROUP_SECONDS = 0.03
"""After this long a group takes no more jobs, so that its replies can go out."""
_LONGEST_GROUP_OF_PAGES_SHARE = 1 / 4
"""A group takes pages only in this share of that time, since each action waits for about three groups."""
_ROUNDS_BETWEEN_GROUPS = 4
"""These are rounds of the event loop. A reply or a new request needs a few, and should not wait for a group in each."""
_PAGE_EVERY_SECONDS = 0.05
"""However many actions are waiting, a page is served this often, so that people are still admitted and get codes."""
_is_queued = ContextVar("is_queued", default=False)


class _TooSlowForTheQueue(Exception):
    """A queued job has found that it has slow work to do."""


def leave_the_queue() -> None:
    """Call this before slow work, such as asking a marketplace. The job starts again in a thread of its own."""
    if _is_queued.get():
        raise _TooSlowForTheQueue


class _Job(NamedTuple):
    work: Callable[[], Any]
    done: asyncio.Future[Any]
    kind: str


class _Outcome(NamedTuple):
    """What a job returned or raised, and the future that awaits it."""

    future: asyncio.Future[Any]
    result: Any = None
    error: BaseException | None = None

    def hand_out(self) -> None:
        if self.future.cancelled():
            return
        if self.error:
            self.future.set_exception(self.error)
        else:
            self.future.set_result(self.result)


class _Flusher:
    """Holds back the outcomes of jobs until what they wrote, or may have read, is on disk."""

    def __init__(self, database: Database, thread: ThreadPoolExecutor) -> None:
        self._database = database
        self._thread = thread
        self._held: list[_Outcome] = []
        self._is_flushing = False

    def hand_out_when_on_disk(self, outcomes: list[_Outcome], *, need_flush: bool) -> None:
        if not need_flush and not self._is_flushing:
            for outcome in outcomes:
                outcome.hand_out()
            return
        self._held += outcomes
        if not self._is_flushing:
            self._start_flush()

    def _start_flush(self) -> None:
        covered = self._held
        self._held = []
        self._is_flushing = True
        flush = asyncio.get_running_loop().run_in_executor(self._thread, self._database.flush)
        flush.add_done_callback(partial(self._end_flush, covered))

    def _end_flush(self, covered: list[_Outcome], flush: asyncio.Future[None]) -> None:
        self._is_flushing = False
        for outcome in covered:
            outcome._replace(error=flush.exception() or outcome.error).hand_out()
        if self._held:
            self._start_flush()


@dataclass
class _WaitingJobs:
    flusher: _Flusher
    urgent: deque[_Job] = field(default_factory=deque)
    others: deque[_Job] = field(default_factory=deque)
    page_due_at: float = 0.0
    last_page_kind: str | None = None

    def __bool__(self) -> bool:
        return bool(self.urgent or self.others)

    @property
    def longest_group_seconds(self) -> float:
        return _LONGEST_GROUP_SECONDS * (1 if self.urgent else _LONGEST_GROUP_OF_PAGES_SHARE)

    def next(self, now: float) -> _Job:
        """Take the next job: an urgent one, unless a page has waited too long.

        A group's first page is the oldest. Others of its kind follow it, since they run quicker one after another.
        """
        if self.urgent and not (self.others and now >= self.page_due_at):
            return self.urgent.popleft()
        self.page_due_at = now + _PAGE_EVERY_SECONDS
        job = next((job for job in self.others if job.kind == self.last_page_kind), self.others[0])
        self.others.remove(job)
        self.last_page_kind = job.kind
        return job


class RequestQueue:
    def __init__(self, database: Database, gauge: LoadGauge | None = None) -> None:
        self._gauge = gauge or LoadGauge()
        self._database = database
        self._waiting: WeakKeyDictionary[asyncio.AbstractEventLoop, _WaitingJobs] = WeakKeyDictionary()
        self._action_threads = ThreadPoolExecutor(3)
        self._page_thread = ThreadPoolExecutor(1)
        self._flush_thread = ThreadPoolExecutor(1)

    async def run(self, job: Callable[[], _Result], *, urgent: bool = False, kind: str = "") -> _Result:
        """Run a job when its time comes, and return its result. Pages of one `kind` run much the same code.

        What it wrote is on disk when this returns or raises.
        """
        loop = asyncio.get_running_loop()
        measured = partial(self._measured, job, urgent, time.monotonic())
        try:
            if not self._database.is_sqlite:
                threads = self._action_threads if urgent else self._page_thread
                return await loop.run_in_executor(threads, _run_as_queued, measured)
            if loop not in self._waiting:
                self._waiting[loop] = _WaitingJobs(_Flusher(self._database, self._flush_thread))
            waiting = self._waiting[loop]
            if not waiting:
                loop.call_soon(self._run_group, loop, waiting)
            done: asyncio.Future[_Result] = loop.create_future()
            queue = waiting.urgent if urgent else waiting.others
            queue.append(_Job(measured, done, kind))
            return await done
        except _TooSlowForTheQueue:
            return await asyncio.to_thread(job)

    def _measured(self, job: Callable[[], _Result], urgent: bool, queued_at: float) -> _Result:
        """Run a job, and tell the gauge how long it waited and how much of the processor it took."""
        began = time.monotonic()
        cpu_before = time.thread_time()
        try:
            return job()
        finally:
            self._gauge.note_job(began, waited=began - queued_at, cpu=time.thread_time() - cpu_before, urgent=urgent)

    def _run_group(self, loop: asyncio.AbstractEventLoop, waiting: _WaitingJobs) -> None:
        """Run one group of waiting jobs, and arrange for the next."""
        outcomes = []
        waiting.last_page_kind = None
        with self._database.unflushed_writes() as writes:
            began = now = time.monotonic()
            while waiting and now - began < waiting.longest_group_seconds:
                job = waiting.next(now)
                try:
                    outcomes.append(_Outcome(job.done, result=_run_as_queued(job.work)))
                except Exception as error:
                    outcomes.append(_Outcome(job.done, error=error))
                now = time.monotonic()
        waiting.flusher.hand_out_when_on_disk(outcomes, need_flush=writes.need_flush)
        if waiting:
            _call_after_rounds(_ROUNDS_BETWEEN_GROUPS, loop, partial(self._run_group, loop, waiting))


def _call_after_rounds(rounds: int, loop: asyncio.AbstractEventLoop, call: Callable[[], None]) -> None:
    """Call a function after so many rounds of the event loop."""
    loop.call_soon(partial(_call_after_rounds, rounds - 1, loop, call) if rounds > 1 else call)


def _run_as_queued(job: Callable[[], _Result]) -> _Result:
    before = _is_queued.set(True)
    try:
        return job()
    finally:
        _is_queued.reset(before)
