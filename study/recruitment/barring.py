"""Keep out the workers of earlier studies, and those who have already taken part in this one."""

import re
import sqlite3
from contextlib import closing
from pathlib import Path

from sqlalchemy import select

from crowdtrial.config.errors import UserError
from crowdtrial.config.modes import Mode
from crowdtrial.study.payment.rules.snapshot import PaymentSnapshot
from crowdtrial.study.recruitment.market_session import MarketSession
from crowdtrial.study.store.database_location import DATABASE_FILE, has_data_in_file, remote_location
from crowdtrial.study.store.models import UNPLACED, BarredWorker
from crowdtrial.study.workspace import Workspace

BARRED_FILE = "barred-workers.csv"
"""In a deployed study, this holds the workers of all the earlier studies that it bars."""
_WORKER_COLUMNS = {"worker": ("WorkerId", "worker id", "Participant id", "PROLIFIC_PID")}


def earlier_workers(workspace: Workspace) -> set[str]:
    """Return the worker IDs that `recruitment.bar_studies` names. A folder gives those who took part in this mode."""
    found: set[str] = set()
    for name in workspace.study.recruitment.bar_studies:
        path = workspace.folder / Path(name).expanduser()
        if path.is_file():
            found.update(_workers_in_file(path))
            continue
        location = remote_location(path)
        if location:
            raise UserError(
                f"recruitment.bar_studies names {path}, whose data is in {location}.\n"
                "Give a backup of that study instead, or its payout sheet."
            )
        if not has_data_in_file(path):
            raise UserError(
                f"recruitment.bar_studies names {path}, which is no file and has no {DATABASE_FILE} with data.\n"
                "Give the study's folder or, if it used PostgreSQL, its payout sheet."
            )
        found.update(_participants(path / DATABASE_FILE, workspace.mode))
    return found - {""}


def _workers_in_file(path: Path) -> list[str]:
    """Return a table's worker IDs. One that was saved as a rounded number would bar nobody, so it is refused."""
    from crowdtrial.files.cells import wrong_cell
    from crowdtrial.files.tables import read_table_file
    from crowdtrial.hits.exports import as_typed

    workers = read_table_file(path, ["worker"], aliases=_WORKER_COLUMNS)["worker"].str.strip()
    for row, worker in workers.items():
        if re.fullmatch(r"[0-9]([.,][0-9]+)?[eE]\+[0-9]+", worker):
            raise wrong_cell(
                path, row, "worker", worker, "is a rounded ID. Format the column as text, and type it again."
            )
    return [as_typed(worker) for worker in workers]


def bar_workers(market_session: MarketSession, snapshot: PaymentSnapshot) -> None:
    """Bar workers on the trial server, which has the last word, and on the marketplace, which spares them the visit."""
    store = market_session.workspace.store
    earlier = earlier_workers(market_session.workspace)
    keys = {store.keys.worker(worker) for worker in earlier}
    with store.write() as session:
        for row in session.scalars(select(BarredWorker)).all():
            if row.key not in keys:
                session.delete(row)
            keys.discard(row.key)
        session.add_all(BarredWorker(key=key) for key in keys)
    took_part = {person.worker_id for person in snapshot.people if person.worker_id and person.participant.sequence}
    market_session.client.bar(sorted(earlier | took_part))


def _participants(file: Path, mode: Mode) -> list[str]:
    """Return the worker IDs of those who took part in another study.

    Its database is only read and never upgraded, so the SQL suits every release's schema.
    """
    query = f"""
        SELECT worker_id FROM workers JOIN participants ON participants.id = participant_id
        WHERE workers.mode = ? AND worker_id IS NOT NULL AND status NOT IN ({", ".join("?" for _ in UNPLACED)})
    """
    try:
        with closing(sqlite3.connect(file)) as database:
            return [worker for (worker,) in database.execute(query, [mode, *UNPLACED])]
    except sqlite3.Error as error:
        raise UserError(
            f"recruitment.bar_studies names {file.parent}, whose database cannot be read: {error}."
        ) from None
