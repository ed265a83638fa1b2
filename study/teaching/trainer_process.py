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
"""Retrainings under way. A learner may spend its time waiting, so they are not limited to the cores."""
_MAX_UNCLAIMED = 5000


class TrainerProcess:
    """`study` has the conditions that it trains for. If its process dies, the next call starts another."""

    def __init__(self, study: TeachingStudy, corpus: Corpus) -> None:
        self._study, self._corpus = study, corpus
        self._threads = ThreadPoolExecutor(MAX_AT_ONCE)
        self._jobs: dict[Hashable, Future[Any]] = {}
        self._jobs_lock, self._process_lock = threading.Lock(), threading.Lock()
        self._manager: _Manager | None = None
        self._remote: Any = None
        self._closed = False

    def __contains__(self, key: Hashable) -> bool:
        return key in self._jobs

    def begin(self, method: str, condition: TeachingCondition, *arguments: object) -> Future[Any]:
        return self._threads.submit(self._call, method, condition, arguments)

    def result(self, key: Hashable, method: str, condition: TeachingCondition, *arguments: object) -> Any:
        """What the trainer's method gave. Until it has, this raises `StillWorking`. Equal keys share one call."""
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
        remote = self._started()
        try:
            return remote.call(method, condition, arguments)
        except (EOFError, OSError) as error:
            with self._process_lock:
                if self._remote is remote:
                    self._remote = None
            raise UserError(f"The process of the learner {condition.learner!r} stopped.") from error

    def _started(self) -> Any:
        with self._process_lock:
            if self._closed:
                raise UserError("The server stopped before the learner had finished.")
            if self._remote is None:
                self._manager = _Manager(ctx=get_context("spawn"))
                self._manager.start(_settle_in)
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


def _settle_in() -> None:
    """The server has first call on the processor, handles Ctrl+C, and takes this process with it however it ends."""

    def follow_the_server() -> None:
        if server := parent_process():
            server.join()
            os.kill(os.getpid(), signal.SIGTERM)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    if hasattr(os, "nice"):
        os.nice(5)
    threading.Thread(target=follow_the_server, daemon=True).start()
