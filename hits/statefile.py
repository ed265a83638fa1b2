"""Keep a JSON file that several threads and processes can change without losing each other's changes."""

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
    """A state file holds a model. A missing file gives its defaults, and a `durable` one is on disk after `edit`.

    It may hold worker IDs, so only its owner can read it.
    """

    def __init__(self, path: Path, model: type[State], *, durable: bool = False) -> None:
        self._path = path
        self._model = model
        self._durable = durable
        keep_private(path)
        self._lock = FileLock(path.with_suffix(".lock"))

    def read(self) -> State:
        return self._parse(self._bytes())

    @contextmanager
    def edit(self) -> Iterator[State]:
        """Save the block's changes whole, or none of them if it raises. Calls must not be nested."""
        if not self._path.parent.exists():
            refuse_if_unwritable(self._path, "Correct that, and run the command again.")
            self._path.parent.mkdir(0o700, parents=True, exist_ok=True)
        with self._lock.acquire(poll_interval=0.002):
            before = self._bytes()
            state = self._parse(before)
            yield state
            after = state.model_dump_json().encode()
            if after != before:
                write_atomically(self._path, after, private=True, durable=self._durable)

    def _bytes(self) -> bytes:
        return self._path.read_bytes() if self._path.exists() else b"{}"

    def _parse(self, content: bytes) -> State:
        try:
            return self._model.model_validate_json(content)
        except ValidationError:
            raise UserError(f"{self._path} is damaged. Restore it from a backup.") from None


class Notes(BaseModel):
    """A client keeps these notes in the study folder. Losing them costs extra calls, never money."""

    batches: dict[str, str] = {}
    """These are the batches' IDs by key, because a listing can lag behind a new batch and leaves out a deleted one."""
    groups: dict[str, str] = {}
    """These are the IDs of qualification types or participant groups by key, because a search for a new one can lag."""
    members: set[str] = set()
    """Each of these keyed hashes stands for a worker in a group."""
    stopped: set[str] = set()
    """The batches with these IDs were stopped. A stopped one that is full looks like one that is merely full."""
    growing: dict[str, int] = {}
    """This has, by ID, a batch's places before an increase that is not yet known to be on offer."""
