"""Where a study's database is."""

import os
from pathlib import Path

from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

from crowdtrial.config.errors import UserError

DATABASE_FILE = "study.sqlite"
NOTE_FILE = "study.postgresql"
URL_VARIABLE = "CROWDTRIAL_DATABASE_URL"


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
