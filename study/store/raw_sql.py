"""Statements that the driver runs itself. Every action needs a few, and SQLAlchemy would take most of its time."""

from functools import cached_property
from typing import Any

from sqlalchemy import ClauseElement, Connection, Dialect
from sqlalchemy.dialects import sqlite
from sqlalchemy.exc import DBAPIError
from sqlalchemy.orm import Session


class RawSql:
    """A statement that is compiled once for each database. No value is converted, and no mode is added."""

    def __init__(self, statement: ClauseElement) -> None:
        self._statement = statement

    @cached_property
    def _for_sqlite(self) -> tuple[str, dict[str, Any]]:
        return self._compiled(sqlite.dialect(paramstyle="named"))

    @cached_property
    def _for_postgres(self) -> tuple[str, dict[str, Any]]:
        from sqlalchemy.dialects import postgresql  # It is slow to import, and most studies never need it.

        return self._compiled(postgresql.dialect(paramstyle="pyformat"))  # type: ignore[no-untyped-call]

    def _compiled(self, dialect: Dialect) -> tuple[str, dict[str, Any]]:
        compiled = self._statement.compile(dialect=dialect)
        return str(compiled), dict(compiled.params)

    def __call__(self, connection: Connection, **values: object) -> list[Any]:
        """Run the statement, and return its rows, if any."""
        sql, constants = self._for_sqlite if connection.dialect.name == "sqlite" else self._for_postgres
        return run(connection, sql, constants | values)

    def within(self, session: Session, **values: object) -> list[Any]:
        """Run it in a session's transaction, with the session's mode as `mode`. Unflushed changes are not seen."""
        return self(session.connection(), mode=session.info["mode"].value, **values)


def run(connection: Connection, sql: str, values: dict[str, Any]) -> list[Any]:
    """Run SQL and return its rows. The driver's errors are raised as SQLAlchemy's, without the values."""
    driver = connection.connection.driver_connection
    errors = connection.dialect.loaded_dbapi.Error
    assert driver
    try:
        cursor = driver.execute(sql, values)
        return cursor.fetchall() if cursor.description else []
    except errors as error:
        raise DBAPIError.instance(sql, None, error, errors) from error
