"""Open a study's database, and run transactions on one mode of it."""

import os
import secrets
import sqlite3
import sys
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from functools import cache, lru_cache, partial

from pydantic_core import from_json
from sqlalchemy import URL, Connection, Engine, Executable, create_engine, delete, event, select, update
from sqlalchemy.exc import DBAPIError, OperationalError
from sqlalchemy.orm import LoaderCriteriaOption, ORMExecuteState, Session, with_loader_criteria

from crowdtrial.config.errors import UserError
from crowdtrial.config.modes import Mode
from crowdtrial.study.store import raw_sql
from crowdtrial.study.store.database_location import URL_VARIABLE
from crowdtrial.study.store.keys import Keys
from crowdtrial.study.store.migrate import SETUP_LOCK, migrate
from crowdtrial.study.store.models import InMode, Run
from crowdtrial.study.store.records import QUERIES, Records

_RUN = select(Run)
_LOCKED_RUN = _RUN.with_for_update(key_share=True)
_OPTIONS = {"hide_parameters": True, "json_deserializer": from_json, "pool_size": 10, "pool_use_lifo": True}
"""Parameters are hidden because they may be worker IDs. The connection used last has the warmest cache."""


@dataclass
class UnflushedWrites:
    """Says whether anything was written within `Database.unflushed_writes` that still has to reach the disk."""

    need_flush: bool = False


class _ThreadState(threading.local):
    unflushed: UnflushedWrites | None = None


class Database:
    """All modes of one study, migrated to the current schema."""

    def __init__(self, url: URL) -> None:
        self.is_sqlite = url.get_backend_name() == "sqlite"
        # SQLite has one writer. Queueing threads here is fairer and quicker than its sleep-and-retry.
        self._write_lock: AbstractContextManager[object] = threading.RLock() if self.is_sqlite else nullcontext()
        self._thread = _ThreadState()
        self._kept_connection: Connection | None = None
        self._is_expendable = False
        try:
            self.engine = _sqlite_engine(url, "FULL") if self.is_sqlite else _postgres_engine(url)
            self._writer = self.engine.execution_options(writing=True)
            self._unsynced_writer = _sqlite_engine(url, "NORMAL") if self.is_sqlite else self._writer
            self._unsynced_writer.update_execution_options(writing=True)
            migrate(self.engine)
        except DBAPIError as error:
            raise UserError(f"Cannot open the database {url}: {str(error.orig).splitlines()[0]}") from error

    def read(self, mode: Mode | None = None) -> Session:
        """Return a session for a `with` block. Given a mode, it sees no other."""
        return _session(self.engine, mode)

    @contextmanager
    def write(self, mode: Mode | None = None) -> Iterator[Session]:
        """Open a transaction that is on disk when the block ends. On PostgreSQL, lock the rows that you change."""
        with self._write_lock, _session(self._engine_for_writing(), mode) as session, session.begin():
            yield session

    @contextmanager
    def write_raw(self) -> Iterator[Connection]:
        """Open a transaction for `RawSql` statements, which need no session."""
        with self._write_lock, self._connection_for_writing() as connection, connection.begin():
            yield connection

    @contextmanager
    def read_snapshot(self, mode: Mode | None = None) -> Iterator[Session]:
        """Open a session whose queries all see the database as it was at the first. No writer is held up."""
        with self.read(mode) as session:
            if not self.is_sqlite:
                session.connection(execution_options={"isolation_level": "REPEATABLE READ"})
            yield session

    @contextmanager
    def write_exclusively(self) -> Iterator[Session]:
        """Open a transaction that excludes every other of its kind, for when there is no row to lock yet."""
        with self.write() as session:
            if not self.is_sqlite:
                session.execute(SETUP_LOCK)
            yield session

    @contextmanager
    def unflushed_writes(self) -> Iterator[UnflushedWrites]:
        """Let this thread's SQLite transactions end without waiting for the disk. The caller must `flush` them."""
        outer = self._thread.unflushed
        self._thread.unflushed = writes = UnflushedWrites()
        try:
            yield writes
        finally:
            self._thread.unflushed = outer

    def flush(self) -> None:
        """Wait until all that SQLite has committed is on disk. No writer is held up meanwhile."""
        _flush(f"{self.engine.url.database}-wal")

    @contextmanager
    def group_commit(self) -> Iterator[None]:
        """Let this thread's SQLite transactions share one `flush`, at the end of the block."""
        with self.unflushed_writes() as writes:
            yield
        if writes.need_flush:
            self.flush()

    @contextmanager
    def expendable_writes(self) -> Iterator[None]:
        """Skip SQLite's wait for the disk, for a simulation. A power cut may lose these writes, but no others."""
        self._is_expendable = True
        try:
            yield
        finally:
            self._is_expendable = False

    def _engine_for_writing(self) -> Engine:
        if self._is_expendable:
            return self._unsynced_writer
        if self._thread.unflushed is None or not self.is_sqlite:
            return self._writer
        self._thread.unflushed.need_flush = True
        return self._unsynced_writer

    def _connection_for_writing(self) -> AbstractContextManager[Connection]:
        """Return a connection, to someone who holds the write lock.

        The one that serves SQLite's trials is kept, since the pool would take a tenth of an action's time.
        """
        engine = self._engine_for_writing()
        if engine is self._writer:
            return engine.connect()
        self._kept_connection = self._kept_connection or engine.connect()
        return nullcontext(self._kept_connection)

    def runs(self) -> list[Run]:
        with self.read() as session:
            return list(session.scalars(select(Run).order_by(Run.mode)))

    def close(self) -> None:
        with self._write_lock:
            if self._kept_connection:
                self._kept_connection.close()
                self._kept_connection = None
        self._unsynced_writer.dispose()
        self.engine.dispose()


class _ModeSession(Session):
    """Its queries, updates and deletes reach only the rows of `info["mode"]`, and its new rows get that mode."""


@event.listens_for(_ModeSession, "do_orm_execute")
def _keep_to_the_mode(execution: ORMExecuteState) -> None:
    if execution.is_orm_statement and not (execution.is_column_load or execution.is_relationship_load):
        execution.statement = _limited_to_mode(execution.statement, execution.session.info["mode"])


@lru_cache(64)
def _limited_to_mode(statement: Executable, mode: Mode) -> Executable:
    """Return the statement limited to one mode. The cache spares SQLAlchemy analysing it again."""
    return statement.options(_mode_criterion(mode))


@cache
def _mode_criterion(mode: Mode) -> LoaderCriteriaOption:
    return with_loader_criteria(InMode, lambda table: table.mode == mode, include_aliases=True)


@event.listens_for(_ModeSession, "transient_to_pending")
def _give_the_mode(session: Session, row: InMode) -> None:
    row.mode = session.info["mode"]


def _session(engine: Engine | Connection, mode: Mode | None) -> Session:
    return (_ModeSession if mode else Session)(engine, expire_on_commit=False, info={"mode": mode})


class Store:
    """One mode of a study. Its sessions cannot see or change the rows of another."""

    def __init__(self, database: Database, mode: Mode, study_name: str) -> None:
        self.database = database
        self.mode = mode
        self.read = partial(database.read, mode)
        self.write = partial(database.write, mode)
        with database.read() as session:  # Taking the lock each time would hold up a busy server.
            run = self._existing_run(session, study_name)
        if run is None:
            with database.write_exclusively() as session:
                run = self._existing_run(session, study_name) or self._new_run(session, study_name)
        self.keys = Keys(run.secret)

    @contextmanager
    def session_on(self, connection: Connection) -> Iterator[Session]:
        """Open a session within a raw transaction. Its changes go into that transaction."""
        with _session(connection, self.mode) as session, session.begin():
            yield session

    def run(self, session: Session, *, lock: bool = False) -> Run:
        return session.scalars(_LOCKED_RUN if lock else _RUN).one()

    def current_run(self) -> Run:
        with self.read() as session:
            return self.run(session)

    def set_run(self, **values: object) -> None:
        with self.write() as session:
            session.execute(update(Run).values(values))

    def records(self) -> Records:
        with self.database.read_snapshot(self.mode) as session:
            return Records(self.run(session), *(session.scalars(query).all() for query in QUERIES))

    def reset_rehearsal(self, *, simulated: bool) -> None:
        """Delete the rehearsal's rows from every table. The secret stays, so a running server remains valid."""
        if self.mode is not Mode.REHEARSAL:
            raise ValueError("Only a rehearsal can be cleared.")
        with self.write() as session:
            old = self.run(session, lock=True)
            session.expunge(old)
            session.execute(delete(Run))
            run = self._new_run(session, old.study_name)
            run.secret = old.secret
            run.local_url = old.local_url
            run.simulated = simulated

    def _existing_run(self, session: Session, study_name: str) -> Run | None:
        """Return this mode's run, if there is one. Refuse a PostgreSQL database that holds another study."""
        names = set(session.scalars(select(Run.study_name))) - {study_name}
        if names and not self.database.is_sqlite:
            raise UserError(f"{URL_VARIABLE} names the database of {names.pop()!r}. Give each study its own.")
        return session.get(Run, self.mode)

    def _new_run(self, session: Session, study_name: str) -> Run:
        admitting = self.mode is Mode.REHEARSAL
        run = Run(mode=self.mode, study_name=study_name, secret=secrets.token_hex(32), admitting=admitting)
        session.add(run)
        return run


def _flush(write_ahead_log: str) -> None:
    """Sync the log, as `synchronous=FULL` would. SQLite holds no lock on this file, so closing it drops none."""
    try:
        file = os.open(write_ahead_log, os.O_RDWR)
        try:
            if sys.platform == "darwin":
                import fcntl

                fcntl.fcntl(file, fcntl.F_FULLFSYNC)
            else:
                getattr(os, "fdatasync", os.fsync)(file)
        finally:
            os.close(file)
    except OSError as error:
        raise OperationalError(None, None, error) from error


def _sqlite_engine(url: URL, synchronous: str) -> Engine:
    engine = create_engine(url, connect_args={"timeout": 30}, max_overflow=50, **_OPTIONS)

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: object) -> None:
        connection.isolation_level = None
        for pragma in (
            "journal_mode=WAL",
            f"synchronous={synchronous}",
            "fullfsync=ON",
            "checkpoint_fullfsync=ON",
            "foreign_keys=ON",
            "secure_delete=ON",
        ):
            connection.execute(f"PRAGMA {pragma}")

    @event.listens_for(engine, "begin")
    def begin(connection: Connection) -> None:
        raw_sql.run(connection, "BEGIN IMMEDIATE" if connection.get_execution_options().get("writing") else "BEGIN", {})

    return engine


def _postgres_engine(url: URL) -> Engine:
    try:
        return create_engine(url, connect_args={"connect_timeout": 10}, pool_pre_ping=True, **_OPTIONS)
    except ImportError as error:
        raise UserError("PostgreSQL needs its driver. Install crowdtrial with the `postgres` extra.") from error
