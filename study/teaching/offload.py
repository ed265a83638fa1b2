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
    """Stands in for a `TrainerProcess`. Nobody waits for that to start, and if it fails the server does the work."""

    def __init__(self, trainer: Trainer, apart: TrainerProcess, clock: Callable[[], float] = time.monotonic) -> None:
        self._trainer, self._apart, self._clock = trainer, apart, clock
        self._asked: deque[float] = deque(maxlen=BUSY_ROUNDS)
        self._started: Future[Any] | None = None

    def result(self, key: Hashable, method: str, condition: TeachingCondition, *arguments: object) -> Any:
        if key in self._apart or (method == "round" and self._is_busy() and self._is_ready(condition)):
            with suppress(UserError):
                return self._apart.result(key, method, condition, *arguments)
            self._started = None
        return getattr(self._trainer, method)(condition, *arguments)

    def _is_busy(self) -> bool:
        self._asked.append(self._clock())
        return len(self._asked) == BUSY_ROUNDS and self._asked[-1] - self._asked[0] < BUSY_SECONDS

    def _is_ready(self, condition: TeachingCondition) -> bool:
        started = self._started = self._started or self._apart.begin("warm_up", condition)
        return started.done() and not started.exception()
