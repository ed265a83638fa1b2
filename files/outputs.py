"""The one rule for what a command writes: it replaces only its own earlier output, unedited, whole or not at all.

A hidden record beside the files says whose they are, and has a hash of each. A file that no record lists is someone
else's, and is left alone.
"""

import hashlib
import shutil
import stat
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from glob import escape
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Self

from pydantic import AfterValidator, BaseModel, JsonValue

from crowdtrial.config.errors import UserError
from crowdtrial.files.atomic import make_folders, refuse_if_unwritable, remove_empty

RECORD_SUFFIX = ".crowdtrial"
Origin = Mapping[str, JsonValue]
"""What made an output, and from what."""


class FileInTheWayError(UserError):
    """A command would have to replace a file that is not its own."""

    def __init__(self, problem: str, remedy: str) -> None:
        super().__init__(f"{problem} {remedy}")
        self.problem = problem


def _inside_folder(name: str) -> str:
    if Path(name).anchor or ".." in Path(name).parts:
        raise ValueError("an output's files are inside its folder")
    return name


class OutputRecord(BaseModel):
    origin: dict[str, JsonValue]
    files: dict[Annotated[str, AfterValidator(_inside_folder)], str]
    """The `digest` of each file, by its path in the folder."""


def digest(path: Path) -> str:
    """Return a hash of the file that does not depend on its line endings."""
    return hashlib.sha256(b"\n".join(path.read_bytes().splitlines())).hexdigest()


@dataclass(frozen=True)
class Output:
    """Files that are made together, in `folder` and below it."""

    folder: Path
    main: str
    """The file without which nothing reads the others. It is the first to go and the last to come."""
    origin: Origin
    objection: Callable[[Origin], str | None]
    """Given an earlier output's origin, this says what that output is, or None if this one may replace it."""
    remedy: str = "Choose another folder with --out."
    what: str = "this command's earlier output"

    @property
    def record_name(self) -> str:
        return f".{self.main}{RECORD_SUFFIX}"

    def main_first(self, names: Iterable[str]) -> list[str]:
        """Return the names in the order in which to delete the files."""
        return sorted(names, key=lambda name: name != self.main)

    def main_last(self, names: Iterable[str]) -> list[str]:
        """Return the names in the order in which to put the files in place."""
        return sorted(names, key=lambda name: name == self.main)

    def earlier(self) -> OutputRecord | None:
        """Return the record of the earlier output's files that are still there, or None if there are none."""
        try:
            record = OutputRecord.model_validate_json((self.folder / self.record_name).read_bytes())
            files = {name: known for name, known in record.files.items() if (self.folder / name).is_file()}
        except (OSError, ValueError):
            return None
        return OutputRecord(origin=record.origin, files=files) if files else None

    def check(self, names: Iterable[str] = ()) -> list[str]:
        """Refuse unless the earlier output may go and `names` may be written. Return the files that would go."""
        record = self.earlier()
        if record:
            self._check_replaceable(record)
        going = list(record.files) if record else []
        for name in dict.fromkeys([self.main, *names, *going]):
            path = self.folder / name
            refuse_if_unwritable(path, self.remedy)
            has_contents = path.exists() and (path.is_dir() or path.stat().st_size > 0)
            if has_contents and name not in going:
                raise FileInTheWayError(
                    f"{path} exists and is not {self.what}: crowdtrial has no record of writing it.",
                    f"{self.remedy} Or move it away, with any files that were made with it.",
                )
        return going

    @contextmanager
    def replacing(self) -> Iterator[Path]:
        """Yield an empty folder to write in. Its files take the earlier output's place, unless anything fails."""
        self.check()
        try:
            with ExitStack() as undo:
                make_folders(self.folder, undo)
                self._delete_drafts()
                with TemporaryDirectory(
                    suffix=".tmp", prefix=f"{self.record_name}-", dir=self.folder, ignore_cleanup_errors=True
                ) as scratch:
                    new = Path(scratch, "new")
                    old = Path(scratch, "old")
                    new.mkdir()
                    old.mkdir()
                    yield new
                    self._swap(new, old)
                undo.pop_all()
        except (OSError, UserError) as error:
            cause = error.__cause__ if isinstance(error, UserError) else error
            if not isinstance(cause, OSError):
                raise
            raise UserError(
                f"Cannot write {self.folder / self.main}: {cause.strerror or cause}. Nothing was replaced."
            ) from cause

    def remove(self) -> list[Path]:
        """Delete the earlier output, except for the files that were edited. Return those."""
        record = self.earlier()
        if not record:
            return []
        edited = self._edited_files(record)
        for name in self.main_first(record.files.keys() - edited):
            (self.folder / name).unlink()
        if not edited:
            (self.folder / self.record_name).unlink(missing_ok=True)
        self._delete_drafts()
        remove_empty((self.folder / name).parent for name in record.files)
        return [self.folder / name for name in edited]

    def _check_replaceable(self, record: OutputRecord) -> None:
        objection = self.objection(record.origin)
        if objection:
            first = self.main_first(record.files)[0]
            raise FileInTheWayError(f"{self.folder / first} is {objection}.", self.remedy)
        edited = self._edited_files(record)
        if edited:
            raise FileInTheWayError(
                f"{self.folder / edited[0]} was edited by hand or replaced since crowdtrial wrote it, and would be "
                "lost.",
                f"{self.remedy} Or move the file away.",
            )

    def _edited_files(self, record: OutputRecord) -> list[str]:
        return [name for name, known in record.files.items() if digest(self.folder / name) != known]

    def _delete_drafts(self) -> None:
        """Delete what a killed command left. A command that is still at work then fails, and replaces nothing."""
        for draft in self.folder.glob(f"{escape(self.record_name)}-*.tmp"):
            shutil.rmtree(draft, ignore_errors=True)

    def _swap(self, new: Path, old: Path) -> None:
        """Move all the old files out, and then the record and the new files in, so a kill never leaves a mixture."""
        names = sorted(path.relative_to(new).as_posix() for path in new.rglob("*") if path.is_file())
        record = OutputRecord(origin=dict(self.origin), files={name: digest(new / name) for name in names})
        (new / self.record_name).write_text(record.model_dump_json(indent=1) + "\n", encoding="utf-8")
        going = self.main_first({*self.check(names), *names})
        if not old.is_dir():
            raise UserError(f"Another command is writing {self.folder / self.main}. Wait for it, and try again.")
        with ExitStack() as undo:
            for number, name in enumerate([*going, self.record_name]):
                path = self.folder / name
                if not path.exists():
                    continue
                if name in names:
                    (new / name).chmod(stat.S_IMODE(path.stat().st_mode))
                _move(path, old / str(number), undo)
            for name in [self.record_name, *self.main_last(names)]:
                make_folders((self.folder / name).parent, undo)
                _move(new / name, self.folder / name, undo)
            undo.pop_all()
        remove_empty((self.folder / name).parent for name in going)


@dataclass(frozen=True)
class OutputFile:
    """An output of one file. A pipe or a device, such as /dev/stdout, is just written to."""

    path: Path
    command: str
    what: str = Output.what

    @classmethod
    def checked(cls, path: Path, command: str) -> Self:
        """Return the output, or refuse before any work is done if `path` is not the command's to write."""
        output = cls(path, command)
        output.check()
        return output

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
        remedy = "Name a new file with --out."
        if self.path.is_dir():
            raise UserError(f"{self.path} is a folder. {remedy}")
        origin = {"command": self.command}

        def objection(earlier: Origin) -> str | None:
            return None if earlier == origin else f"not from `crowdtrial {self.command}`"

        path = self.path.resolve() if self.path.is_symlink() and self.path.exists() else self.path
        return Output(path.parent, path.name, origin, objection, remedy, self.what)


def _move(source: Path, target: Path, undo: ExitStack) -> None:
    shutil.move(source, target)
    undo.callback(shutil.move, target, source)
