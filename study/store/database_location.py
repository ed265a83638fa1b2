"""A study folder remembers where its data is, so that no command works on an empty database or another's.

An SQLite study's memory is its file. A PostgreSQL study has a note instead, which holds no password. The note knows
the database by its name and by the runs in it, since one server may have several addresses.
"""

import errno
import os
import sqlite3
from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError
from sqlalchemy import URL, NullPool, create_engine, inspect, make_url, text
from sqlalchemy.exc import ArgumentError, DBAPIError

from crowdtrial.config.errors import UserError
from crowdtrial.config.modes import Mode
from crowdtrial.files.atomic import keep_private, refuse_if_unwritable, write_atomically
from crowdtrial.study.store.keys import Keys
from crowdtrial.study.store.migrate import predates_location_notes

DATABASE_FILE = "study.sqlite"
NOTE_FILE = "study.postgresql"
URL_VARIABLE = "CROWDTRIAL_DATABASE_URL"
_NETWORK_KINDS = {
    *("nfs", "nfs4", "cifs", "smb3", "smbfs", "afs", "afpfs", "webdav", "davfs", "9p"),
    *("ceph", "glusterfs", "lustre", "gpfs", "beegfs", "sshfs", "rclone", "s3fs", "gcsfuse"),
}

# In SQL that suits every release's schema, since a database that is refused must not be upgraded.
_RUNS = """
    SELECT mode, study_name, secret, simulated,
        launched OR EXISTS (SELECT 1 FROM participants WHERE participants.mode = runs.mode AND role != 'preview')
    FROM runs
"""
_REVISION = "SELECT version_num FROM alembic_version"
_HOW_TO_MOVE = "To move a study on purpose, see docs/deployment.md."


class LocationNote(BaseModel):
    server: str
    """Where it was first reached, for messages."""
    database: str
    identities: list[str]

    def __str__(self) -> str:
        return f"the PostgreSQL database {self.database} on {self.server}"


@dataclass(frozen=True)
class _Contents:
    identities: frozenset[str] = frozenset()
    names: frozenset[str] = frozenset()
    used_modes: frozenset[str] = frozenset()
    """The modes that were launched, or that someone came to."""
    real_modes: frozenset[str] = frozenset()
    """The used modes without a simulated rehearsal, which can be made again."""
    revision: str | None = None


def database_url(folder: Path) -> URL:
    """Return PostgreSQL if the environment names a database, otherwise the SQLite file in the study folder."""
    given = os.environ.get(URL_VARIABLE)
    if not given:
        return URL.create("sqlite", database=str(folder.resolve() / DATABASE_FILE))
    try:
        if given.startswith("postgres"):
            return make_url(given).set(drivername="postgresql+psycopg")
    except (ArgumentError, ValueError):
        pass
    raise UserError(f"{URL_VARIABLE} must look like postgresql://user:password@host/database.")


def checked_url(folder: Path, study_name: str) -> URL:
    """Return the database that the environment names, if it is this study's. A missing SQLite file is made."""
    url = database_url(folder)
    if url.get_backend_name() == "sqlite":
        _check_sqlite(folder)
        _prepare(folder / DATABASE_FILE)
    else:
        _check_postgres(folder, url, study_name)
    return url


def write_note(folder: Path, url: URL, secrets: Iterable[str]) -> None:
    """Leave the note in the folder of a PostgreSQL study, given the secrets of its runs."""
    identities = sorted(Keys(secret).identity for secret in secrets)
    if url.get_backend_name() == "sqlite" or not identities or (folder / NOTE_FILE).exists():
        return
    server = f"{url.host or 'this computer'}:{url.port or 5432}"
    note = LocationNote(server=server, database=url.database or "", identities=identities)
    try:
        write_atomically(folder / NOTE_FILE, note.model_dump_json(indent=1).encode() + b"\n", durable=True)
    except OSError as error:
        if error.errno not in (errno.EROFS, errno.EACCES):  # A server needs only to read such a study's folder.
            raise


def remote_location(folder: Path) -> LocationNote | None:
    """Return where the study's data is, or None if it is in the folder's own file, as a backup's is."""
    note = _note(folder)
    return note if note and _in_file(folder).identities.isdisjoint(note.identities) else None


def has_data_in_file(folder: Path) -> bool:
    return bool(_in_file(folder).used_modes)


def network_drive(path: Path, mounts: Iterable[tuple[str, str, str]] | None = None) -> str | None:
    """Return the kind of a path's file system, if it is remote. A mount is a mount point, a kind and its options."""
    path = path.resolve()
    if path.drive.startswith("\\\\"):
        return "a Windows share"
    if mounts is None:
        import psutil

        mounts = [(each.mountpoint, each.fstype, each.opts) for each in psutil.disk_partitions(all=True)]
    above = sorted((mount for mount in mounts if path.is_relative_to(mount[0])), key=lambda mount: len(mount[0]))
    _, kind, options = above[-1] if above else ("", "", "")
    return kind if kind.removeprefix("fuse.") in _NETWORK_KINDS or "remote" in options.split(",") else None


def _check_sqlite(folder: Path) -> None:
    note = remote_location(folder)
    if note:
        raise UserError(f"This study's data is in {note}. Set {URL_VARIABLE} to it. {_HOW_TO_MOVE}")
    patterns = (
        f"{stem}-{mode}.*" for mode in (Mode.LIVE, Mode.SANDBOX) for stem in ("marketplace/*", "payouts", "links")
    )
    traces = [path for pattern in patterns for path in folder.glob(pattern)]
    if traces and not os.path.lexists(folder / DATABASE_FILE):
        raise UserError(
            f"This study has been launched, as {traces[0]} shows, but it has no {DATABASE_FILE}. "
            f"If its data is in PostgreSQL, set {URL_VARIABLE}. Otherwise restore a backup."
        )


def _check_postgres(folder: Path, url: URL, study_name: str) -> None:
    note = _note(folder)
    here = _in_file(folder)
    in_file = UserError(f"This study's data is in {folder / DATABASE_FILE}. Unset {URL_VARIABLE}. {_HOW_TO_MOVE}")
    if note and not remote_location(folder):
        raise in_file
    may_have_moved = here.real_modes == {Mode.REHEARSAL} and predates_location_notes(here.revision)
    if not note and here.real_modes and not may_have_moved:
        raise in_file
    there = _in_postgres(url)
    if there is None:
        return
    if note and (note.database != (url.database or "") or there.identities.isdisjoint(note.identities)):
        raise UserError(f"{URL_VARIABLE} does not lead to this study's data, which is in {note}. {_HOW_TO_MOVE}")
    if not note and (here.identities & there.identities or (here.real_modes and not there.identities)):
        raise in_file
    others = there.names - {study_name}
    if others:
        raise UserError(f"{URL_VARIABLE} names the database of {min(others)!r}. Give each study its own.")


def _prepare(file: Path) -> None:
    """Make the file if it is missing, and keep it and its -wal and -shm files private."""
    refuse_if_unwritable(file, "Every command that opens a study writes to it. Mend that, or work on a copy.")
    if not file.exists():  # Closing a file that this process has open would release SQLite's locks on it.
        file.touch(0o600)
    for suffix in ("", "-wal", "-shm"):
        keep_private(Path(f"{file.resolve()}{suffix}"))


def _note(folder: Path) -> LocationNote | None:
    path = folder / NOTE_FILE
    if not path.exists():
        return None
    try:
        return LocationNote.model_validate_json(path.read_bytes())
    except ValidationError:
        raise UserError(f"{path} is damaged. Delete it, and run a command with {URL_VARIABLE} set.") from None


def _in_file(folder: Path) -> _Contents:
    file = folder / DATABASE_FILE
    if not file.is_file():
        return _Contents()
    try:
        with closing(sqlite3.connect(file, timeout=30)) as database:
            if not database.execute("SELECT 1 FROM sqlite_master WHERE name = 'runs'").fetchone():
                return _Contents()
            return _contents(database.execute(_RUNS).fetchall(), database.execute(_REVISION).fetchone()[0])
    except sqlite3.Error as error:
        raise UserError(f"Cannot open the database {file}: {error}.") from error


def _in_postgres(url: URL) -> _Contents | None:
    """Return what the database holds, or None without a driver, which opening the database then explains."""
    try:
        with create_engine(url, poolclass=NullPool, connect_args={"connect_timeout": 10}).connect() as connection:
            return _contents(connection.execute(text(_RUNS)).all() if inspect(connection).has_table("runs") else [])
    except ImportError:
        return None
    except DBAPIError as error:
        raise UserError(f"Cannot open the database {url}: {str(error.orig).splitlines()[0]}") from error


def _contents(runs: Sequence[Sequence[Any]], revision: str | None = None) -> _Contents:
    return _Contents(
        frozenset(Keys(secret).identity for _, _, secret, _, _ in runs),
        frozenset(name for _, name, _, _, _ in runs),
        frozenset(mode for mode, _, _, _, used in runs if used),
        frozenset(mode for mode, _, _, simulated, used in runs if used and not simulated),
        revision,
    )
