"""What a task may add to `Task` if its work can be slow, as a learner's can."""

from concurrent.futures import Future
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable


class StillWorking(Exception):
    """From `respond` or `conclude`: the work goes on elsewhere. Make the same call again once `job` is done."""

    def __init__(self, job: Future[Any]) -> None:
        self.job = job


@dataclass(frozen=True)
class Timing:
    """For `check`. `seconds` is how long a participant waits for `what` after each submit."""

    what: str
    warm_up_seconds: float
    seconds: float
    remedy: str
    failure: str = ""


@runtime_checkable
class SlowTask(Protocol):
    def timings(self) -> list[Timing]: ...

    def warmed_up(self) -> AbstractContextManager[None]:
        """Entered before a server takes requests. Only within it may the task raise `StillWorking`."""
