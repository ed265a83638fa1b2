"""Opening a study's database, and transactions on one mode of it."""

import hashlib
import hmac
import os
import secrets
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from pydantic_core import from_json
from sqlalchemy import URL, Connection, Engine, create_engine, delete, event, make_url, select, text
from sqlalchemy.exc import ArgumentError, DBAPIError
from sqlalchemy.orm import Session

from crowdtrial.config.errors import UserError
from crowdtrial.config.modes import Mode
from crowdtrial.study.store.models import Run

DATABASE_FILE = "study.sqlite"
URL_VARIABLE = "CROWDTRIAL_DATABASE_URL"
_SETUP_LOCK = 0x63726F77
_OPTIONS = {"hide_parameters": True, "json_deserializer": from_json}  # Parameters may be worker IDs.


def database_url(folder: Path) -> URL:
    """PostgreSQL if the environment names a database, otherwise the SQLite file in the study folder."""
    given = os.environ.get(URL_VARIABLE)
    if not given:
        return URL.create("sqlite", database=str(folder.resolve() / DATABASE_FILE))
    try:
        if given.startswith("postgres"):
            return make_url(given).set(drivername="postgresql+psycopg")
    except (ArgumentError, ValueError):
        pass
    raise UserError(f"{URL_VARIABLE} must look like postgresql://user:password@host/database.")


class Database:
    """All modes of one study, migrated to the current schema."""

    def __init__(self, url: URL) -> None:
        self.is_sqlite = url.get_backend_name() == "sqlite"
        # SQLite has one writer. Queueing threads here is fairer and quicker than its sleep-and-retry.
        self._turn: AbstractContextManager[object] = threading.RLock() if self.is_sqlite else nullcontext()
        try:
            self.engine = _sqlite_engine(url) if self.is_sqlite else _postgres_engine(url)
            self._writer = self.engine.execution_options(writing=True)
            self._migrate()
        except DBAPIError as error:
            raise UserError(f"Cannot open the database {url}: {str(error.orig).splitlines()[0]}") from error
        except CommandError as error:
            raise UserError(f"The database {url} was written by a newer crowdtrial. Upgrade crowdtrial.") from error

    @contextmanager
    def read(self) -> Iterator[Session]:
        with Session(self.engine, expire_on_commit=False) as session:
            yield session

    @contextmanager
    def write(self) -> Iterator[Session]:
        """A transaction that is on disk when the block ends. On PostgreSQL, lock the rows that you read and change."""
        with self._turn, Session(self._writer, expire_on_commit=False) as session, session.begin():
            yield session

    @contextmanager
    def setting_up(self) -> Iterator[Session]:
        """A transaction that excludes every other of its kind, for when there is no row to lock yet."""
        with self.write() as session:
            if not self.is_sqlite:
                session.execute(text("SELECT pg_advisory_xact_lock(:key)"), {"key": _SETUP_LOCK})
            yield session

    @contextmanager
    def expendable_writes(self) -> Iterator[None]:
        """For simulations. SQLite does not wait for the disk, so a power cut may lose these writes, but no others."""

        def hurry(connection: sqlite3.Connection, _: object) -> None:
            if self.is_sqlite:
                connection.execute("PRAGMA synchronous=NORMAL")

        self.engine.dispose()
        event.listen(self.engine, "connect", hurry)
        try:
            yield
        finally:
            event.remove(self.engine, "connect", hurry)
            self.engine.dispose()

    def runs(self) -> list[Run]:
        with self.read() as session:
            return list(session.scalars(select(Run).order_by(Run.mode)))

    def close(self) -> None:
        self.engine.dispose()

    def _migrate(self) -> None:
        config = Config()
        config.set_main_option("script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%"))
        with self.setting_up() as session:
            config.attributes["connection"] = session.connection()
            command.upgrade(config, "head")


class Store:
    """One mode of a study. Every query that starts from this object filters on `mode`."""

    def __init__(self, database: Database, mode: Mode, study_name: str) -> None:
        self.database = database
        self.mode = mode
        self.read = database.read
        self.write = database.write
        with database.setting_up() as session:
            names = set(session.scalars(select(Run.study_name))) - {study_name}
            if names and not database.is_sqlite:
                raise UserError(f"{URL_VARIABLE} names the database of {names.pop()!r}. Give each study its own.")
            run = session.get(Run, mode) or self._new_run(session, study_name)
            self.secret = run.secret

    def run(self, session: Session, *, lock: bool = False) -> Run:
        return session.get_one(Run, self.mode, with_for_update={"key_share": True} if lock else None)

    def keyed_hash(self, text: str) -> str:
        """Hex digits that only someone with this database can link to `text`."""
        return hmac.new(self.secret.encode(), text.encode(), hashlib.sha256).hexdigest()

    def worker_key(self, worker_id: str) -> str:
        return self.keyed_hash(f"worker:{worker_id.strip().casefold()}")

    @property
    def identity(self) -> str:
        """A public name for this study in this mode, which the health route gives."""
        return self.keyed_hash("identity")[:16]

    def start_rehearsal_afresh(self, *, simulated: bool) -> None:
        """Delete the rehearsal's rows from every table. The secret stays, so a running server remains valid."""
        if self.mode is not Mode.REHEARSAL:
            raise ValueError("Only a rehearsal can be cleared.")
        with self.write() as session:
            old = self.run(session, lock=True)
            kept = old.secret, old.local_url, old.task_facts
            session.expunge(old)
            session.execute(delete(Run).where(Run.mode == self.mode))
            run = self._new_run(session, old.study_name)
            run.secret, run.local_url, run.task_facts = kept
            run.simulated = simulated

    def _new_run(self, session: Session, study_name: str) -> Run:
        admitting = self.mode is Mode.REHEARSAL
        run = Run(mode=self.mode, study_name=study_name, secret=secrets.token_hex(32), admitting=admitting)
        session.add(run)
        return run


def _sqlite_engine(url: URL) -> Engine:
    engine = create_engine(url, connect_args={"timeout": 30}, pool_size=10, max_overflow=50, **_OPTIONS)

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: object) -> None:
        connection.isolation_level = None
        for pragma in ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON", "secure_delete=ON"):
            connection.execute(f"PRAGMA {pragma}")

    @event.listens_for(engine, "begin")
    def begin(connection: Connection) -> None:
        connection.exec_driver_sql("BEGIN IMMEDIATE" if connection.get_execution_options().get("writing") else "BEGIN")

    return engine


def _postgres_engine(url: URL) -> Engine:
    try:
        return create_engine(url, connect_args={"connect_timeout": 10}, pool_size=10, pool_pre_ping=True, **_OPTIONS)
    except ImportError as error:
        raise UserError("PostgreSQL needs its driver. Install crowdtrial with the `postgres` extra.") from error
