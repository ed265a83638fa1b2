"""Run the console's work in other processes, at a low priority, so that no trial waits for it."""

import asyncio
import os
import threading
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Executor, ProcessPoolExecutor
from multiprocessing import get_context, parent_process
from typing import TypeVar

from crowdtrial.config.errors import UserError
from crowdtrial.study.web.low_priority import run_at_low_priority

_Result = TypeVar("_Result")
_MOST_PROCESSES = 3
_IDLE_SECONDS = 300


def process_pool() -> Executor:
    return ProcessPoolExecutor(_MOST_PROCESSES, get_context("spawn"), initializer=_prepare_process)


class JobPool:
    """Its processes exist only while the console is in use, since each takes much memory."""

    def __init__(self, new_pool: Callable[[], Executor]) -> None:
        self._new_pool = new_pool
        self._pool: Executor | None = None
        self._jobs = 0
        self._idle_timer: asyncio.TimerHandle | None = None

    async def run(self, job: Callable[[], _Result]) -> _Result:
        """Return the result of a job, which must be picklable. Its `UserError` or `OSError` comes as a `UserError`."""
        loop = asyncio.get_running_loop()
        if self._idle_timer:
            self._idle_timer.cancel()
        pool = self._pool = self._pool or self._new_pool()
        self._jobs += 1
        try:
            # Submitting may start a process, which is too slow for the event loop.
            return await asyncio.wrap_future(await asyncio.to_thread(pool.submit, _with_plain_errors, job))
        except BrokenExecutor:
            if self._pool is pool:
                self.close()
            raise UserError("The work was cut off, perhaps for lack of memory. It is safe to try again.") from None
        finally:
            self._jobs -= 1
            if not self._jobs:
                self._idle_timer = loop.call_later(_IDLE_SECONDS, self.close)

    def close(self) -> None:
        """Let the processes end once their running jobs have."""
        if self._pool:
            self._pool.shutdown(wait=False, cancel_futures=True)
            self._pool = None


def _with_plain_errors(job: Callable[[], _Result]) -> _Result:
    """Run a job. A subclass of `UserError` may take other arguments, and so could not be rebuilt in the server."""
    try:
        return job()
    except UserError as error:
        raise UserError(str(error)) from None
    except OSError as error:
        raise UserError(f"Cannot use {error.filename or 'a file'}: {error.strerror or error}.") from None


def _prepare_process() -> None:
    run_at_low_priority()
    threading.Thread(target=_exit_with_the_server, daemon=True).start()


def _exit_with_the_server() -> None:
    """End this process if the server is killed. Like any command, a job can be cut off at any point."""
    server = parent_process()
    assert server
    server.join()
    os._exit(1)
