"""Queue participants' requests for the database, with those of running trials first.

SQLite has one writer, and threads would only fight over the interpreter. So its jobs run on the event loop, and all
that are waiting share one commit. PostgreSQL is across a network, so it gets a few threads.
"""

import asyncio
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

from crowdtrial.study.store.database import Database
from crowdtrial.study.web.waiting_room import LoadGauge

_Result = TypeVar("_Result")
_Job = tuple[Callable[[], Any], asyncio.Future[Any]]

_LONGEST_GROUP_SECONDS = 0.02
"""After this long a group takes no more jobs, so that its replies can go out."""
_LONGEST_GROUP_OF_PAGES_SHARE = 3 / 4
"""A group takes pages only in this share of that time. Actions come first in it, so pages get what they leave."""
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


@dataclass
class _WaitingJobs:
    urgent: deque[_Job] = field(default_factory=deque)
    others: deque[_Job] = field(default_factory=deque)
    page_due_at: float = 0.0

    def __bool__(self) -> bool:
        return bool(self.urgent or self.others)

    @property
    def longest_group_seconds(self) -> float:
        return _LONGEST_GROUP_SECONDS * (1 if self.urgent else _LONGEST_GROUP_OF_PAGES_SHARE)

    def next(self, now: float) -> _Job:
        """Take the next job: an urgent one, unless a page has waited too long."""
        if self.urgent and not (self.others and now >= self.page_due_at):
            return self.urgent.popleft()
        self.page_due_at = now + _PAGE_EVERY_SECONDS
        return self.others.popleft()


class RequestQueue:
    def __init__(self, database: Database, gauge: LoadGauge | None = None) -> None:
        self._gauge = gauge or LoadGauge()
        self._database = database
        self._waiting: WeakKeyDictionary[asyncio.AbstractEventLoop, _WaitingJobs] = WeakKeyDictionary()
        self._threads = {True: ThreadPoolExecutor(3), False: ThreadPoolExecutor(1)}

    async def run(self, job: Callable[[], _Result], *, urgent: bool = False) -> _Result:
        """Run a job when its time comes, and return its result.

        What it wrote is on disk when this returns or raises.
        """
        loop = asyncio.get_running_loop()
        measured = partial(self._measured, job, urgent, time.monotonic())
        try:
            if not self._database.is_sqlite:
                return await loop.run_in_executor(self._threads[urgent], _run_as_queued, measured)
            waiting = self._waiting.get(loop)
            if not waiting:
                waiting = self._waiting[loop] = _WaitingJobs()
                loop.call_soon(self._run_group, loop, waiting)
            done: asyncio.Future[_Result] = loop.create_future()
            queue = waiting.urgent if urgent else waiting.others
            queue.append((measured, done))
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
        """Run one group of waiting jobs under one commit, and then hand out their results."""
        results: list[tuple[asyncio.Future[Any], Any, Exception | None]] = []
        try:
            with self._database.group_commit():
                began = now = time.monotonic()
                while waiting and now - began < waiting.longest_group_seconds:
                    job, done = waiting.next(now)
                    try:
                        results.append((done, _run_as_queued(job), None))
                    except Exception as error:
                        results.append((done, None, error))
                    now = time.monotonic()
        except Exception as error:
            results = [(done, None, error) for done, _, _ in results]
        for done, result, failure in results:
            if done.cancelled():
                continue
            if failure:
                done.set_exception(failure)
            else:
                done.set_result(result)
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
