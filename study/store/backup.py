"""A copy of a study as it stood at one moment, made while it runs."""

import shutil
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import URL, insert, select

from crowdtrial.config.errors import UserError
from crowdtrial.study.store.database import Database
from crowdtrial.study.store.location import DATABASE_FILE
from crowdtrial.study.store.models import Base

_ROWS_AT_A_TIME = 5000


def back_up(folder: Path, database: Database, out: Path) -> int:
    """Makes `out` a study folder with an SQLite file, whichever database the study uses. Returns the rows copied."""
    if out.exists():
        raise UserError(f"{out} exists, and a backup replaces nothing. Choose another place with --out.")
    if out.resolve().is_relative_to(folder.resolve()):
        raise UserError("A backup belongs outside the study folder. Choose another place with --out.")
    out.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=out.parent) as scratch:
        copy = Path(scratch, "study")
        shutil.copytree(
            folder, copy, ignore=shutil.ignore_patterns(f"{DATABASE_FILE}*", "*.lock", "*.tmp", ".git", ".venv")
        )
        copy.chmod(0o700)
        with closing(Database(URL.create("sqlite", database=str(copy / DATABASE_FILE)))) as target:
            rows = _copy_rows(database, target)
        copy.rename(out)
    return rows


def _copy_rows(source: Database, target: Database) -> int:
    copied = 0
    with source.read_one_moment() as reading, target.write() as writing:
        connection = reading.connection()
        for table in Base.metadata.sorted_tables:
            for rows in connection.execute(select(table)).mappings().partitions(_ROWS_AT_A_TIME):
                writing.execute(insert(table), [dict(row) for row in rows])
                copied += len(rows)
    return copied
