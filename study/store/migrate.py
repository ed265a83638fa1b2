"""Bring a database up to this version's schema: whole or not at all, and on SQLite with a copy of the old file."""

import sqlite3
import time
from contextlib import closing
from pathlib import Path

from sqlalchemy import Connection, Engine, inspect, text

from crowdtrial.config.errors import UserError
from crowdtrial.study.store.money import LedgerRow

REVISION = "0013"
_LAST_REVISION_WITHOUT_NOTE = "0002"
SETUP_LOCK = text("SELECT pg_advisory_xact_lock(1668444023)")
_HEARTBEAT_WAIT_SECONDS = 1.5


def migrate(engine: Engine) -> None:
    with engine.connect() as connection:
        found = _revision(connection)
    if found == REVISION:
        return
    if found and found > REVISION:
        raise UserError(f"The database {engine.url} was written by a newer crowdtrial. Upgrade crowdtrial.")
    if found and _is_being_served(engine):
        raise UserError("An older crowdtrial is serving this study. Stop it, so that the database can be upgraded.")
    with engine.connect().execution_options(writing=True) as connection:
        if engine.dialect.name == "sqlite":
            _migrate_sqlite(connection, Path(engine.url.database or ""))
        else:
            with connection.begin():
                connection.execute(SETUP_LOCK)
                _upgrade(connection)


def predates_location_notes(revision: str | None) -> bool:
    """Return whether a file of this revision may have been left for PostgreSQL without a note of the move."""
    return revision == _LAST_REVISION_WITHOUT_NOTE


def copies_before_upgrade(file: Path) -> list[Path]:
    return sorted(file.parent.glob(f"{file.name}.revision-*"))


def _migrate_sqlite(connection: Connection, file: Path) -> None:
    """Upgrade with foreign keys off, since rebuilding a table would otherwise delete every row that refers to it."""
    connection.connection.cursor().execute("PRAGMA foreign_keys=OFF")  # It has no effect inside a transaction.
    try:
        with connection.begin():
            found = _revision(connection)
            if found not in (None, REVISION):
                copy_sqlite(file, file.with_name(f"{file.name}.revision-{found}"))
            _upgrade(connection)
            broken = connection.exec_driver_sql("PRAGMA foreign_key_check").first()
            if broken:
                raise UserError(f"{file} was not upgraded: its table {broken[0]} refers to rows that are missing.")
    finally:
        connection.invalidate()  # Nothing else may get a connection without foreign keys.


def _upgrade(connection: Connection) -> None:
    """Run the migrations. An empty database gets today's tables at once, which is many times quicker."""
    if not inspect(connection).get_table_names():
        LedgerRow.metadata.create_all(connection)  # Every table, since the money refers to the people.
        connection.execute(text("CREATE TABLE alembic_version (version_num VARCHAR(32) NOT NULL PRIMARY KEY)"))
        connection.execute(text("INSERT INTO alembic_version VALUES (:revision)"), {"revision": REVISION})
        return
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%"))
    command.upgrade(config, "head")


def _revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    revision: str | None = connection.scalar(text("SELECT version_num FROM alembic_version"))
    return revision


def _is_being_served(engine: Engine) -> bool:
    """Return whether a server runs. A recent heartbeat may have been its last, so this waits for another."""

    def heartbeat() -> float:
        with engine.connect() as connection:
            return connection.scalar(text("SELECT MAX(alive_at) FROM runs")) or 0.0

    last = heartbeat()
    if abs(time.time() - last) > 60:
        return False
    time.sleep(_HEARTBEAT_WAIT_SECONDS)
    with engine.connect() as connection:
        return _revision(connection) != REVISION and heartbeat() != last


def copy_sqlite(file: Path, copy: Path) -> None:
    """Copy a database as it stands at one moment, to a file that only its owner can read."""
    copy.touch(0o600)
    try:
        with closing(sqlite3.connect(file)) as source, closing(sqlite3.connect(copy)) as target:
            source.backup(target)
    except sqlite3.Error as error:
        copy.unlink()
        raise UserError(f"{file} is unchanged, since no copy of it could be made: {error}.") from error
