"""Open a study folder: its database, and its study file with the defaults that the study has kept."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import select
from sqlalchemy.exc import OperationalError

from crowdtrial.config.errors import UserError
from crowdtrial.config.load import load_study, read_study_file
from crowdtrial.config.study import Study
from crowdtrial.config.upgrade import KeptDefaults
from crowdtrial.study.store.database import Database
from crowdtrial.study.store.database_location import DATABASE_FILE, NOTE_FILE, URL_VARIABLE, checked_url, write_note
from crowdtrial.study.store.migrations.first_designs import reconstruct_designs
from crowdtrial.study.store.models import DesignRow, Json, Participant, Role, Run
from crowdtrial.study.store.registrations_file import read_registration_records

_DISK_ERRORS = ("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_READONLY", "SQLITE_CANTOPEN")


class OpenFolder(NamedTuple):
    database: Database
    study: Study
    kept_defaults: KeptDefaults


@contextmanager
def open_folder(folder: Path) -> Iterator[OpenFolder]:
    """Open the database of all the study's modes, which is made or migrated if need be, and read the study file."""
    name = read_study_file(folder).get("name")
    if not isinstance(name, str) or not _has_database(folder):
        # A study file with a mistake is refused before any database is made for it.
        name = load_study(folder, _kept_defaults(folder, [])).name
    with closing(Database(checked_url(folder, name))) as database:
        try:
            note_database(folder, database)
            reconstruct_designs(database, folder)
            kept = _kept_defaults(folder, _binding_records(database))
            yield OpenFolder(database, load_study(folder, kept), kept)
        except OperationalError as error:
            if not getattr(error.orig, "sqlite_errorname", "").startswith(_DISK_ERRORS):
                raise
            raise UserError(
                f"Cannot write {folder / DATABASE_FILE}: {error.orig}. The step that failed was not stored. "
                "Check the disk's free space and the folder's permissions, and run the command again."
            ) from error


def read_study(folder: Path) -> Study:
    """Return the study as every command sees it, without making a database for a study that has none."""
    if not _has_database(folder):
        return load_study(folder, _kept_defaults(folder, []))
    with open_folder(folder) as opened:
        return opened.study


def note_database(folder: Path, database: Database) -> None:
    """Leave a note in the folder of a PostgreSQL study that says where its data is."""
    if not database.is_sqlite:
        write_note(folder, database.engine.url, (run.secret for run in database.runs()))


def _has_database(folder: Path) -> bool:
    return bool(os.environ.get(URL_VARIABLE)) or any((folder / name).exists() for name in (DATABASE_FILE, NOTE_FILE))


def _binding_records(database: Database) -> list[Json]:
    """Return the settings of the designs that real people have met, and the frozen protocols."""
    is_met = (
        select(Participant.id)
        .where(Participant.mode == DesignRow.mode, Participant.design == DesignRow.hash)
        .where(Participant.role != Role.PREVIEW)
        .exists()
    )
    met = select(DesignRow.settings).join(Run, Run.mode == DesignRow.mode).where(~Run.simulated, is_met)
    with database.read() as session:
        designs = session.scalars(met.order_by(DesignRow.stored_at)).all()
    return [*designs, *(run.frozen for run in database.runs() if run.frozen)]


def _kept_defaults(folder: Path, from_database: list[Json]) -> KeptDefaults:
    try:
        registrations = read_registration_records(folder)
    except UserError:
        if not from_database:
            raise
        # The database tells the defaults, so a damaged file need not stop anyone from being served or paid.
        registrations = []
    return KeptDefaults.of([*from_database, *registrations])
