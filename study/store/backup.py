"""Copy a running study as it stands at one moment, and keep the latest few copies that a server makes."""

import os
import shutil
import time
from collections.abc import Callable
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock
from sqlalchemy import URL, func, insert, select

from crowdtrial.config.errors import UserError
from crowdtrial.files.atomic import refuse_if_unwritable
from crowdtrial.study.store.copies import mark_as_copy
from crowdtrial.study.store.database import Database, Store
from crowdtrial.study.store.database_location import DATABASE_FILE, NOTE_FILE
from crowdtrial.study.store.migrate import copy_sqlite
from crowdtrial.study.store.models import Base, Participant, Run
from crowdtrial.study.store.money import LedgerRow

BACKUPS_FOLDER = "backups"
BACKUP_SECONDS = 3600
BACKUPS_KEPT = 6
_AUTOMATIC = "automatic-"
_AUTOMATIC_NAME = f"{_AUTOMATIC}%Y%m%dT%H%M%SZ"
_ROWS_AT_A_TIME = 5000


def back_up(folder: Path, database: Database, out: Path, clock: Callable[[], float] = time.time) -> int:
    """Make `out` a study folder with an SQLite file, whatever database the study uses. Return the number of rows."""
    if out.exists():
        raise UserError(f"{out} exists, and a backup replaces nothing. Choose another place with --out.")
    if out.resolve().is_relative_to(folder.resolve()):
        raise UserError("A backup belongs outside the study folder. Choose another place with --out.")
    refuse_if_unwritable(out, "Choose another place with --out.")
    out.parent.mkdir(parents=True, exist_ok=True)
    return _write_copy(folder, database, out, clock)


def automatic_backups(folder: Path) -> list[Path]:
    """Return the backups that servers have made of this study, the oldest first."""
    return sorted((folder / BACKUPS_FOLDER).glob(f"{_AUTOMATIC}{'[0-9]' * 8}T{'[0-9]' * 6}Z"))


def is_backup_due(folder: Path, store: Store, now: float) -> bool:
    """Return whether someone has come, finished or been paid since the last backup, and that is an hour old.

    A study that lies idle thus keeps the backups of its last busy hours.
    """
    made_at = 0.0
    for latest in automatic_backups(folder)[-1:]:
        made_at = datetime.strptime(latest.name, _AUTOMATIC_NAME).replace(tzinfo=UTC).timestamp()
    # One of several servers on PostgreSQL may be given the folder only to read.
    if now < made_at + BACKUP_SECONDS or not os.access(folder, os.W_OK):
        return False
    with store.read() as session:
        moments = (Participant.arrived_at, Participant.ended_at, LedgerRow.changed_at)
        return any((session.scalar(select(func.max(moment))) or 0) > made_at for moment in moments)


def back_up_automatically(folder: Path, store: Store, now: float) -> None:
    """Make a backup inside the study folder if one is due, and then delete all but the latest few."""
    home = folder / BACKUPS_FOLDER
    home.mkdir(mode=0o700, exist_ok=True)
    with _backups_lock(folder):
        if not is_backup_due(folder, store, now):
            return
        _delete_unfinished(folder)
        _write_copy(folder, store.database, home / time.strftime(_AUTOMATIC_NAME, time.gmtime(now)), lambda: now)
        for old in automatic_backups(folder)[:-BACKUPS_KEPT]:
            shutil.rmtree(old)


def delete_automatic_backups(folder: Path) -> None:
    """Delete them all, since they hold someone who has been erased. A running server then makes a new one."""
    if not (folder / BACKUPS_FOLDER).is_dir():
        return
    with _backups_lock(folder):
        _delete_unfinished(folder)
        for backup in automatic_backups(folder):
            shutil.rmtree(backup)


def _backups_lock(folder: Path) -> FileLock:
    return FileLock(folder / BACKUPS_FOLDER / ".lock")


def _delete_unfinished(folder: Path) -> None:
    for scratch in (folder / BACKUPS_FOLDER).glob(f"{_AUTOMATIC}*.tmp"):
        shutil.rmtree(scratch)


def _write_copy(folder: Path, database: Database, out: Path, clock: Callable[[], float]) -> int:
    with TemporaryDirectory(prefix=out.name, suffix=".tmp", dir=out.parent) as scratch:
        copy = Path(scratch, "study")
        _copy_files(folder, copy)
        copy.chmod(0o700)
        (copy / DATABASE_FILE).touch(0o600)
        if database.is_sqlite:
            copy_sqlite(Path(database.engine.url.database or ""), copy / DATABASE_FILE)
        with closing(Database(URL.create("sqlite", database=str(copy / DATABASE_FILE)))) as target:
            if not database.is_sqlite:
                _copy_rows(database, target)
            with target.write() as session:
                for run in session.scalars(select(Run)):
                    mark_as_copy(run, clock())
                rows = sum(
                    session.scalar(select(func.count()).select_from(t)) or 0 for t in Base.metadata.sorted_tables
                )
        copy.rename(out)
    return rows


def _copy_files(folder: Path, copy: Path) -> None:
    not_copied = shutil.ignore_patterns(f"{DATABASE_FILE}*", NOTE_FILE, "*.lock", "*.tmp", ".git", ".venv")

    def left_out(parent: str, names: list[str]) -> set[str]:
        if Path(parent) == folder / BACKUPS_FOLDER:
            return {name for name in names if name.startswith((_AUTOMATIC, ".lock"))}
        return not_copied(parent, names)

    try:
        shutil.copytree(folder, copy, ignore=left_out)
    except shutil.Error as error:
        source, _, why = error.args[0][0]
        raise UserError(f"No backup was made, since {source} could not be copied: {why}") from error


def _copy_rows(source: Database, target: Database) -> None:
    with source.read_snapshot() as reading, target.write() as writing:
        connection = reading.connection()
        for table in Base.metadata.sorted_tables:
            for rows in connection.execute(select(table)).mappings().partitions(_ROWS_AT_A_TIME):
                writing.execute(insert(table), [dict(row) for row in rows])
