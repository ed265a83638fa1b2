"""The one rule for what a command writes: it replaces only its own earlier output, unedited, whole or not at all.

A hidden record beside the files says whose they are, and has a hash of each. Other files in the folder are left alone.
"""

import hashlib
import shutil
import stat
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from glob import escape
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

from pydantic import AfterValidator, BaseModel, JsonValue

from crowdtrial.config.errors import UserError
from crowdtrial.files.atomic import make_folders, refuse_if_unwritable, remove_empty

RECORD_SUFFIX = ".crowdtrial"
Origin = Mapping[str, JsonValue]


def _inside(name: str) -> str:
    if Path(name).anchor or ".." in Path(name).parts:
        raise ValueError("an output's files are inside its folder")
    return name


class OutputRecord(BaseModel):
    origin: dict[str, JsonValue]
    """What made the files, and from what."""
    files: dict[Annotated[str, AfterValidator(_inside)], str | None]
    """The `digest` of each, by its path in the folder. None where it is not known."""


def digest(path: Path) -> str:
    """The same whichever line endings the file was copied with."""
    return hashlib.sha256(b"\n".join(path.read_bytes().splitlines())).hexdigest()


@dataclass(frozen=True)
class Output:
    """Files that are made together, in `folder` and below it."""

    folder: Path
    main: str
    """The file without which nothing reads the others. It is the first to go and the last to come."""
    origin: Origin
    objection: Callable[[Origin], str | None]
    """Given an earlier output's origin: what it is, if it is not this one's to replace."""
    recognise: Callable[[], OutputRecord | None]
    """Knows an earlier output that has no record, such as one of release 0.1.0. It may raise on anything else."""
    remedy: str = "Choose another folder with --out."
    what: str = "this command's earlier output"

    @property
    def record_name(self) -> str:
        return f".{self.main}{RECORD_SUFFIX}"

    def earlier(self) -> OutputRecord | None:
        """What is still there of the last output."""
        for read in (
            lambda: OutputRecord.model_validate_json((self.folder / self.record_name).read_bytes()),
            self.recognise,
        ):
            with suppress(OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError, UserError):
                if record := read():
                    files = {name: known for name, known in record.files.items() if (self.folder / name).is_file()}
                    return OutputRecord(origin=record.origin, files=files) if files else None
        return None

    def check(self, names: Iterable[str] = ()) -> list[str]:
        """Refuses unless the earlier output may go and `names` may be written. Returns the files that would go."""
        record = self.earlier() or OutputRecord(origin={}, files={})
        if record.files and (what := self.objection(record.origin)):
            raise UserError(f"{self.folder / min(record.files, key=self.main.__ne__)} is {what}. {self.remedy}")
        if edited := self._edited(record):
            raise UserError(
                f"{self.folder / edited[0]} was edited by hand or replaced since crowdtrial wrote it, and would be "
                f"lost. {self.remedy} Or move the file away."
            )
        for name in dict.fromkeys([self.main, *names, *record.files]):
            path = self.folder / name
            refuse_if_unwritable(path, self.remedy)
            if name not in record.files and path.exists() and (path.is_dir() or path.stat().st_size):
                raise UserError(f"{path} exists and is not {self.what}. {self.remedy}")
        return list(record.files)

    @contextmanager
    def replacing(self) -> Iterator[Path]:
        """An empty folder to write in. Its files take the earlier output's place, unless anything fails."""
        self.check()
        try:
            with ExitStack() as undo:
                make_folders(self.folder, undo)
                self._sweep()
                with TemporaryDirectory(".tmp", f"{self.record_name}-", self.folder, True) as scratch:
                    new, old = Path(scratch, "new"), Path(scratch, "old")
                    new.mkdir()
                    old.mkdir()
                    yield new
                    self._swap(new, old)
                undo.pop_all()
        except (OSError, UserError) as error:
            if not isinstance(cause := error.__cause__ if isinstance(error, UserError) else error, OSError):
                raise
            raise UserError(
                f"Cannot write {self.folder / self.main}: {cause.strerror or cause}. Nothing was replaced."
            ) from cause

    def remove(self) -> list[Path]:
        """Deletes the earlier output, except for the files that were edited, which it returns."""
        if not (record := self.earlier()):
            return []
        edited = self._edited(record)
        for name in sorted(record.files.keys() - edited, key=self.main.__ne__):
            (self.folder / name).unlink()
        if not edited:
            (self.folder / self.record_name).unlink(missing_ok=True)
        self._sweep()
        remove_empty((self.folder / name).parent for name in record.files)
        return [self.folder / name for name in edited]

    def _edited(self, record: OutputRecord) -> list[str]:
        return [name for name, known in record.files.items() if known and digest(self.folder / name) != known]

    def _sweep(self) -> None:
        """The drafts of a command that was killed. One that is still at work fails, and replaces nothing."""
        for draft in self.folder.glob(f"{escape(self.record_name)}-*.tmp"):
            shutil.rmtree(draft, ignore_errors=True)

    def _swap(self, new: Path, old: Path) -> None:
        """Old files all go before the record changes and new ones come, so even a kill never leaves a mixture."""
        names = sorted(path.relative_to(new).as_posix() for path in new.rglob("*") if path.is_file())
        record = OutputRecord(origin=dict(self.origin), files={name: digest(new / name) for name in names})
        (new / self.record_name).write_text(record.model_dump_json(indent=1) + "\n", encoding="utf-8")
        going = sorted({*self.check(names), *names}, key=self.main.__ne__)
        if not old.is_dir():
            raise UserError(f"Another command is writing {self.folder / self.main}. Wait for it, and try again.")
        with ExitStack() as undo:
            for number, name in enumerate([*going, self.record_name]):
                if (path := self.folder / name).exists():
                    if name in names:
                        (new / name).chmod(stat.S_IMODE(path.stat().st_mode))
                    _move(path, old / str(number), undo)
            for name in [self.record_name, *sorted(names, key=self.main.__eq__)]:
                make_folders((self.folder / name).parent, undo)
                _move(new / name, self.folder / name, undo)
            undo.pop_all()
        remove_empty((self.folder / name).parent for name in going)


@dataclass(frozen=True)
class OutputFile:
    """An output of one file. A pipe or a device, such as /dev/stdout, is just written to."""

    path: Path
    command: str
    looks_like_ours: Callable[[Path], object]
    """Asked about a file that has no record."""
    what: str = Output.what

    def check(self) -> None:
        if not self._is_stream:
            self._output().check()

    def write(self, save: Callable[[Path], None]) -> None:
        if self._is_stream:
            save(self.path)
            return
        output = self._output()
        with output.replacing() as draft:
            save(draft / output.main)

    @property
    def _is_stream(self) -> bool:
        is_special = self.path.exists() and not (self.path.is_file() or self.path.is_dir())
        return is_special or self.path == Path("/dev/stdout") or self.path.parent == Path("/dev/fd")

    def _output(self) -> Output:
        remedy, origin = "Name a new file with --out.", {"command": self.command}
        if self.path.is_dir():
            raise UserError(f"{self.path} is a folder. {remedy}")
        path = self.path.resolve() if self.path.is_symlink() and self.path.exists() else self.path
        return Output(
            path.parent,
            path.name,
            origin,
            lambda there: None if there == origin else f"not from `crowdtrial {self.command}`",
            lambda: OutputRecord(origin=origin, files={path.name: None}) if self.looks_like_ours(path) else None,
            remedy,
            self.what,
        )


def _move(source: Path, target: Path, undo: ExitStack) -> None:
    shutil.move(source, target)
    undo.callback(shutil.move, target, source)
