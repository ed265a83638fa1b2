"""A JSON file that several threads and processes can change without losing each other's changes."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Generic, TypeVar

from filelock import FileLock
from pydantic import BaseModel, ValidationError

from crowdtrial.config.errors import UserError
from crowdtrial.files.atomic import keep_private, refuse_if_unwritable, write_atomically

State = TypeVar("State", bound=BaseModel)


class StateFile(Generic[State]):
    """A missing file is the model's defaults. A `durable` one reaches the disk before `edit` returns.

    It may hold worker IDs, so only its owner can read it.
    """

    def __init__(self, path: Path, model: type[State], *, durable: bool = False) -> None:
        self._path, self._model, self._durable = path, model, durable
        keep_private(path)
        self._lock = FileLock(path.with_suffix(".lock"))

    def read(self) -> State:
        return self._parse(self._bytes())

    @contextmanager
    def edit(self) -> Iterator[State]:
        """Saves the changes whole, or none of them if the block raises. Not reentrant."""
        if not self._path.parent.exists():
            refuse_if_unwritable(self._path, "Mend that, and run the command again.")
            self._path.parent.mkdir(0o700, parents=True, exist_ok=True)
        with self._lock.acquire(poll_interval=0.002):
            before = self._bytes()
            state = self._parse(before)
            yield state
            if (after := state.model_dump_json().encode()) != before:
                write_atomically(self._path, after, private=True, durable=self._durable)

    def _bytes(self) -> bytes:
        return self._path.read_bytes() if self._path.exists() else b"{}"

    def _parse(self, content: bytes) -> State:
        try:
            return self._model.model_validate_json(content)
        except ValidationError:
            raise UserError(f"{self._path} is damaged. Restore it from a backup.") from None
