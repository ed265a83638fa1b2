"""Participants' requests take turns at the database, those of running trials first.

SQLite has one writer, and threads would only fight over the interpreter. So its turns are taken on the event loop, and
all the requests that are waiting share one wait for the disk. PostgreSQL is across a network, so it gets a few threads.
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

_Result = TypeVar("_Result")
_Job = tuple[Callable[[], Any], asyncio.Future[Any]]

_LONGEST_GROUP_SECONDS = 0.02
"""After this long a group takes no more jobs, so that its replies can go out. With only pages left, a fifth of it."""
_ROUNDS_BETWEEN_GROUPS = 4
"""Of the event loop. A reply or a new request needs a few, and would otherwise wait for a whole group in each."""
_PAGE_EVERY_SECONDS = 0.1
"""However many actions are waiting, a page gets a turn this often, so that people are still admitted and get codes."""
_in_a_turn = ContextVar("in_a_turn", default=False)


class _TooSlowForATurn(Exception):
    pass


def leave_the_turn() -> None:
    """Call it before slow work, such as asking a marketplace. The job starts again in a thread of its own."""
    if _in_a_turn.get():
        raise _TooSlowForATurn


@dataclass
class _Waiting:
    urgent: deque[_Job] = field(default_factory=deque)
    others: deque[_Job] = field(default_factory=deque)
    page_due_at: float = 0.0

    def __bool__(self) -> bool:
        return bool(self.urgent or self.others)

    def next(self, now: float) -> _Job:
        if self.urgent and not (self.others and now >= self.page_due_at):
            return self.urgent.popleft()
        self.page_due_at = now + _PAGE_EVERY_SECONDS
        return self.others.popleft()


class Turns:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._waiting: WeakKeyDictionary[asyncio.AbstractEventLoop, _Waiting] = WeakKeyDictionary()
        self._threads = {True: ThreadPoolExecutor(3), False: ThreadPoolExecutor(1)}

    async def take(self, job: Callable[[], _Result], *, urgent: bool = False) -> _Result:
        """What the job wrote is on disk when this returns or raises."""
        loop = asyncio.get_running_loop()
        try:
            if not self._database.is_sqlite:
                return await loop.run_in_executor(self._threads[urgent], _as_a_turn, job)
            if not (waiting := self._waiting.get(loop)):
                waiting = self._waiting[loop] = _Waiting()
                loop.call_soon(self._serve, loop, waiting)
            done: asyncio.Future[_Result] = loop.create_future()
            (waiting.urgent if urgent else waiting.others).append((job, done))
            return await done
        except _TooSlowForATurn:
            return await asyncio.to_thread(job)

    def _serve(self, loop: asyncio.AbstractEventLoop, waiting: _Waiting) -> None:
        """One group."""
        ends: list[tuple[asyncio.Future[Any], Any, Exception | None]] = []
        try:
            with self._database.one_wait_for_the_disk():
                began = now = time.monotonic()
                while waiting and now - began < _LONGEST_GROUP_SECONDS / (1 if waiting.urgent else 5):
                    job, done = waiting.next(now)
                    try:
                        ends.append((done, _as_a_turn(job), None))
                    except Exception as error:
                        ends.append((done, None, error))
                    now = time.monotonic()
        except Exception as error:
            ends = [(done, None, error) for done, _, _ in ends]
        for done, result, failure in ends:
            if done.cancelled():
                continue
            if failure:
                done.set_exception(failure)
            else:
                done.set_result(result)
        if waiting:
            _after(_ROUNDS_BETWEEN_GROUPS, loop, partial(self._serve, loop, waiting))


def _after(rounds: int, loop: asyncio.AbstractEventLoop, call: Callable[[], None]) -> None:
    loop.call_soon(partial(_after, rounds - 1, loop, call) if rounds > 1 else call)


def _as_a_turn(job: Callable[[], _Result]) -> _Result:
    before = _in_a_turn.set(True)
    try:
        return job()
    finally:
        _in_a_turn.reset(before)
