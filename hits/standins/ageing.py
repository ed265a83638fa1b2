"""A stand-in's state file is brought up to the clock whenever it is opened."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Generic, TypeVar

from pydantic import BaseModel

from crowdtrial.hits.statefile import StateFile


class Ageing(BaseModel):
    @abstractmethod
    def advance(self, now: float) -> None:
        """Apply whatever the passing of time alone has done by `now`."""


State = TypeVar("State", bound=Ageing)


class AgeingFile(Generic[State]):
    def __init__(self, path: Path, model: type[State], clock: Callable[[], float]) -> None:
        self._file = StateFile(path, model)
        self._clock = clock

    def read(self) -> State:
        state = self._file.read()
        state.advance(self._clock())
        return state

    @contextmanager
    def edit(self) -> Iterator[State]:
        with self._file.edit() as state:
            state.advance(self._clock())
            yield state

    def open(self, *, writing: bool) -> AbstractContextManager[State]:
        return self.edit() if writing else nullcontext(self.read())
