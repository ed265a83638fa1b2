"""Quick learners run in the server, until so many rounds are asked for that a second core had better take them."""

import time
from collections import deque
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from contextlib import suppress
from typing import Any

from crowdtrial.config.errors import UserError
from crowdtrial.config.teaching import TeachingCondition
from crowdtrial.study.teaching.learning.trainer import Trainer
from crowdtrial.study.teaching.trainer_process import TrainerProcess

BUSY_ROUNDS = 40
BUSY_SECONDS = 4.0
"""That many rounds within this time start the other process. It is what about 150 people ask for."""


class OffloadingTrainer:
    """Trains in the server while it is quiet, and in a `TrainerProcess` while it is busy.

    Nobody waits for the process to start, and if it fails the server does the work.
    """

    def __init__(self, trainer: Trainer, process: TrainerProcess, clock: Callable[[], float] = time.monotonic) -> None:
        self._trainer = trainer
        self._process = process
        self._clock = clock
        self._request_times: deque[float] = deque(maxlen=BUSY_ROUNDS)
        self._warm_up: Future[Any] | None = None

    def result(self, key: Hashable, method: str, condition: TeachingCondition, *arguments: object) -> Any:
        """Return what the trainer's method gave. Like `TrainerProcess.result`, it may raise `StillWorking`."""
        if key in self._process or (method == "next_queries" and self._is_busy() and self._is_ready(condition)):
            with suppress(UserError):
                return self._process.result(key, method, condition, *arguments)
            self._warm_up = None
        return getattr(self._trainer, method)(condition, *arguments)

    def _is_busy(self) -> bool:
        """Count this request, and return whether the latest ones came quickly enough to offload."""
        self._request_times.append(self._clock())
        return (
            len(self._request_times) == BUSY_ROUNDS and self._request_times[-1] - self._request_times[0] < BUSY_SECONDS
        )

    def _is_ready(self, condition: TeachingCondition) -> bool:
        """Start the process if need be, and return whether it has warmed up."""
        warm_up = self._warm_up or self._process.begin("warm_up", condition)
        self._warm_up = warm_up
        return warm_up.done() and not warm_up.exception()
