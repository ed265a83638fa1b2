"""A trainer in a process of its own, so that a slow learner holds up only those who are waiting for it.

A thread would not do: compiled code can keep the interpreter to itself, and stop the server's heartbeat.
"""

import os
import signal
import sys
import threading
from collections.abc import Hashable
from concurrent.futures import Future, ThreadPoolExecutor
from multiprocessing import get_context, parent_process
from multiprocessing.managers import BaseManager
from typing import Any

from crowdtrial.config.errors import UserError
from crowdtrial.config.teaching import TeachingCondition, TeachingStudy
from crowdtrial.study.corpus.documents import Corpus
from crowdtrial.study.task import StillWorking
from crowdtrial.study.teaching.learning.plugins import failures_named
from crowdtrial.study.teaching.learning.trainer import Trainer

MAX_AT_ONCE = 200
"""This many retrainings can be under way. It is more than the cores, since a learner may spend its time waiting."""
_MAX_UNCLAIMED = 5000


class TrainerProcess:
    """Runs a `Trainer` for the conditions of `study` in another process. If that dies, the next call starts one."""

    def __init__(self, study: TeachingStudy, corpus: Corpus) -> None:
        self._study = study
        self._corpus = corpus
        self._threads = ThreadPoolExecutor(MAX_AT_ONCE)
        self._jobs: dict[Hashable, Future[Any]] = {}
        self._jobs_lock = threading.Lock()
        self._process_lock = threading.Lock()
        self._manager: _Manager | None = None
        self._remote: Any = None
        self._closed = False

    def __contains__(self, key: Hashable) -> bool:
        return key in self._jobs

    def begin(self, method: str, condition: TeachingCondition, *arguments: object) -> Future[Any]:
        """Start a call of the `Trainer` method of this name, and return its future."""
        return self._threads.submit(self._call, method, condition, arguments)

    def result(self, key: Hashable, method: str, condition: TeachingCondition, *arguments: object) -> Any:
        """Return what the trainer's method gave, or raise `StillWorking` until it has. Equal keys share one call."""
        with self._jobs_lock:
            if key not in self._jobs:
                if len(self._jobs) >= _MAX_UNCLAIMED:
                    del self._jobs[next(iter(self._jobs))]
                self._jobs[key] = self.begin(method, condition, *arguments)
            if not self._jobs[key].done():
                raise StillWorking(self._jobs[key])
            return self._jobs.pop(key).result()

    def close(self) -> None:
        with self._process_lock:
            self._closed = True
            if self._manager:
                self._manager.shutdown()

    def _call(self, method: str, condition: TeachingCondition, arguments: tuple[object, ...]) -> Any:
        remote = self._running_worker()
        try:
            return remote.call(method, condition, arguments)
        except (EOFError, OSError) as error:
            with self._process_lock:
                if self._remote is remote:
                    self._remote = None
            raise UserError(f"The process of the learner {condition.learner!r} stopped.") from error

    def _running_worker(self) -> Any:
        """Return the proxy of the worker, after starting its process if there is none."""
        with self._process_lock:
            if self._closed:
                raise UserError("The server stopped before the learner had finished.")
            if self._remote is None:
                self._manager = _Manager(ctx=get_context("spawn"))
                self._manager.start(_set_up_process)
                self._remote = self._manager.Worker(self._study, self._corpus)  # type: ignore[attr-defined]
            return self._remote


class _Worker:
    def __init__(self, study: TeachingStudy, corpus: Corpus) -> None:
        from threadpoolctl import threadpool_limits

        self._trainer = Trainer(study, corpus)
        threadpool_limits(1)

    def call(self, method: str, condition: TeachingCondition, arguments: tuple[object, ...]) -> Any:
        with failures_named(condition.learner):
            return getattr(self._trainer, method)(condition, *arguments)


class _Manager(BaseManager):
    pass


_Manager.register("Worker", _Worker)


def _set_up_process() -> None:
    """Lower this process's priority, leave Ctrl+C to the server, and exit whenever the server ends."""

    def exit_with_server() -> None:
        server = parent_process()
        if server:
            server.join()
            os.kill(os.getpid(), signal.SIGTERM)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    if hasattr(os, "nice"):
        os.nice(5)
    threading.Thread(target=exit_with_server, daemon=True).start()
