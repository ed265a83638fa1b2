"""Throwaway databases of both kinds."""

import os
import secrets
from contextlib import contextmanager

from sqlalchemy import create_engine, make_url, text

from tests.support.needs import missing

SERVER_VARIABLE = "CROWDTRIAL_TEST_POSTGRES"


@contextmanager
def postgres_database():
    """The URL of a new, empty database on the server that CROWDTRIAL_TEST_POSTGRES names."""
    server = os.environ.get(SERVER_VARIABLE) or missing(f"needs a PostgreSQL server named by {SERVER_VARIABLE}")
    url = make_url(server).set(drivername="postgresql+psycopg")
    name = f"crowdtrial_{secrets.token_hex(6)}"
    engine = create_engine(url, isolation_level="AUTOCOMMIT")
    with engine.connect() as connection:
        connection.execute(text(f"CREATE DATABASE {name}"))
        try:
            yield url.set(database=name).render_as_string(hide_password=False)
        finally:
            connection.execute(text(f"DROP DATABASE {name} WITH (FORCE)"))
    engine.dispose()
