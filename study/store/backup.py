"""A copy of a study as it stood at one moment, made while it runs."""

import shutil
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import URL, func, insert, select

from crowdtrial.config.errors import UserError
from crowdtrial.files.atomic import refuse_if_unwritable
from crowdtrial.study.store.copies import mark_as_copy
from crowdtrial.study.store.database import Database
from crowdtrial.study.store.database_location import DATABASE_FILE, NOTE_FILE
from crowdtrial.study.store.migrate import copy_sqlite
from crowdtrial.study.store.models import Base, Run

_ROWS_AT_A_TIME = 5000


def back_up(folder: Path, database: Database, out: Path, clock: Callable[[], float] = time.time) -> int:
    """Make `out` a study folder with an SQLite file, whatever database the study uses. Return the number of rows."""
    if out.exists():
        raise UserError(f"{out} exists, and a backup replaces nothing. Choose another place with --out.")
    if out.resolve().is_relative_to(folder.resolve()):
        raise UserError("A backup belongs outside the study folder. Choose another place with --out.")
    refuse_if_unwritable(out, "Choose another place with --out.")
    out.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=out.parent) as scratch:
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
    left_out = shutil.ignore_patterns(f"{DATABASE_FILE}*", NOTE_FILE, "*.lock", "*.tmp", ".git", ".venv")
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
