"""Create throwaway PostgreSQL databases."""

import secrets
from contextlib import contextmanager

from sqlalchemy import create_engine, make_url, text

SERVER_VARIABLE = "CROWDTRIAL_TEST_POSTGRES"


@contextmanager
def new_database(server):
    """Yield the URL of a new, empty database on that server, and drop it afterwards."""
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
