"""A throwaway database for a test that needs PostgreSQL."""

import os

from devtools.databases import SERVER_VARIABLE, new_database
from tests.support.needs import missing


def postgres_database():
    return new_database(
        os.environ.get(SERVER_VARIABLE) or missing(f"needs a PostgreSQL server named by {SERVER_VARIABLE}")
    )
