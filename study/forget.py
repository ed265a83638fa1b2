"""Erase one person on request. A keyed hash stays, so that they cannot take part again, and so do the amounts."""

import secrets
from contextlib import closing
from typing import NoReturn

from sqlalchemy import Column, delete, or_, update

from crowdtrial.config.errors import UserError
from crowdtrial.config.modes import Mode
from crowdtrial.study.payment.payout_sheet import kept_sheets, payout_rows, saved_rows, sheet_path, write_payout_sheet
from crowdtrial.study.payment.rules.dues import best_bonuses_to_come
from crowdtrial.study.payment.rules.matching import match_submissions
from crowdtrial.study.payment.rules.plan import make_plan
from crowdtrial.study.payment.rules.snapshot import PaymentSnapshot, Person
from crowdtrial.study.payment.rules.statements import PaymentResult, pay_statements
from crowdtrial.study.recruitment.links_file import tidy_links
from crowdtrial.study.recruitment.market_session import money_lock, read_snapshot
from crowdtrial.study.store.backup import delete_automatic_backups
from crowdtrial.study.store.database_location import DATABASE_FILE
from crowdtrial.study.store.migrate import copies_before_upgrade
from crowdtrial.study.store.models import OUT_OF_DATE, OUTLASTS_ERASURE, Base, Participant, ParticipantStatus, Worker
from crowdtrial.study.store.money import LedgerRow, PaymentState, SubmissionRow
from crowdtrial.study.workspace import Workspace

_KEPT = {"id", "mode", "pseudonym", "role", "design"}


def identify(snapshot: PaymentSnapshot, who: str) -> tuple[Person | None, list[str]]:
    """Find someone by pseudonym, worker ID or code. Return the participant, if any, and their submissions' keys."""
    matches = match_submissions(snapshot)
    worker = snapshot.keys.worker(who)
    code = snapshot.keys.code(who)
    found = [
        person
        for person in snapshot.people
        if person.name == who.strip().lower()
        or person.worker_key == worker
        or snapshot.keys.code(snapshot.keys.reference(person.name)) == code
        or (person.participant.code and snapshot.keys.code(person.participant.code) == code)
    ]
    found = found or [match.person for match in matches if match.person and match.row.worker_key == worker]
    if len(set(found)) > 1:
        raise UserError("That is one person's pseudonym and another's ID. Give their completion code instead.")
    person = found[0] if found else None
    keys = [match.row.key for match in matches if match.row.worker_key == worker or (person and match.person is person)]
    if not person and not keys and not _listed_by_the_original(snapshot, who, None):
        raise UserError(
            f"Nobody in the {snapshot.run.mode} study has that pseudonym, worker ID or code of their own. "
            "Where everyone has the same completion code, as on Prolific, give the reference from their last page."
        )
    return person, keys


def _listed_by_the_original(snapshot: PaymentSnapshot, who: str, person: Person | None) -> list[str]:
    """Return the tokens of someone's payments that this restored copy knows only from its original's payout sheet."""
    workers = {snapshot.keys.worker(who), person.worker_key if person else ""}
    tokens = []
    for token, row in snapshot.ledger.items():
        if row.payee and row.payee["worker"]:
            is_named = who.strip().casefold() in (row.payee["participant"], row.payee["code"].casefold())
            if is_named or snapshot.keys.worker(row.payee["worker"]) in workers:
                tokens.append(token)
    return tokens


def forget(workspace: Workspace, who: str, now: float, *, unpaid: bool = False) -> str | None:
    """Erase someone's records, and return their pseudonym if they had one.

    It refuses while they are owed money, unless they are to stay `unpaid`.
    """
    store = workspace.store
    with money_lock(workspace):
        snapshot = read_snapshot(workspace, now)
        person, keys = identify(snapshot, who)
        if not unpaid:
            refuse_if_owed(workspace, snapshot, who)
        saved_rows(workspace)  # A sheet that cannot be read would keep their ID, so it is refused first.
        with store.write() as session:
            run = store.run(session, lock=True)
            if run.admission_limit is not None:
                run.admission_limit = OUT_OF_DATE  # It counts those who have a sequence.
            blank = {"worker_id": None, "assignment": "", "code_key": "", "accepted_at": None, "submitted_at": None}
            theirs = update(SubmissionRow).where(SubmissionRow.key.in_(keys))
            session.execute(theirs.values(**blank, reason="", problem="", forgotten=True))
            number = person.participant.id if person else -1
            payments = or_(LedgerRow.participant_id == number, LedgerRow.submission_key.in_(keys))
            session.execute(update(LedgerRow).where(payments).values(reason="", note=""))
            unsent = LedgerRow.state.in_([PaymentState.WAITING, PaymentState.FAILED, PaymentState.DOUBTED])
            session.execute(update(LedgerRow).where(payments, unsent).values(state=PaymentState.CANCELLED))
            for token in _listed_by_the_original(snapshot, who, person):
                row = session.get_one(LedgerRow, (store.mode, token))
                row.payee = (row.payee or {}) | {"worker": "", "code": ""}
            if person:
                session.execute(update(Participant).filter_by(id=number).values(_erased()))
                session.execute(update(Worker).filter_by(participant_id=number).values(worker_id=None))
                for column in _columns_naming_a_participant():
                    session.execute(delete(column.table).where(column == number))
        after = read_snapshot(workspace, now)
        if sheet_path(workspace).exists():
            write_payout_sheet(workspace, after)
        if after.policy.one_link_each:
            tidy_links(workspace, after)
    if store.database.is_sqlite:
        with closing(store.database.engine.raw_connection()) as connection:  # The write-ahead log has the old pages.
            connection.cursor().execute("PRAGMA wal_checkpoint(TRUNCATE)")
    delete_automatic_backups(workspace.folder)
    return person.name if person else None


def copies_out_of_reach(workspace: Workspace) -> list[str]:
    """Return the places that may still hold someone's data after `forget`."""
    copies = [
        "classifiers, and any tables, reports and deposits that you wrote elsewhere or to S3 (make them again)",
        "backups and marketplace exports that you made or downloaded, and copies of the payout sheet",
        "the access logs of any proxy or host in front of the server",
    ]
    if not workspace.policy.moves_money:
        copies.append("notes of yours in the payout sheet or the file of links that are not on their own line")
    if workspace.mode is Mode.REHEARSAL:
        copies.append(f"the rehearsal marketplace's records in {workspace.folder / 'marketplace'}")
    elif workspace.policy.moves_money:
        copies.append("the marketplace's own records of their submission and payments")
    copies += [
        f"the copy made before an upgrade, {path}" for path in copies_before_upgrade(workspace.folder / DATABASE_FILE)
    ]
    copies += [f"the payout sheet kept from before a restore, {path}" for path in kept_sheets(workspace)]
    if not workspace.store.database.is_sqlite:
        copies.append("PostgreSQL's write-ahead log, and its dead rows until they are vacuumed")
    return copies


def refuse_if_owed(workspace: Workspace, snapshot: PaymentSnapshot, who: str) -> None:
    """Raise if someone may still be owed money: an open payment, an unpaid row, or a bonus that they lead for."""
    person, keys = identify(snapshot, who)
    plan = make_plan(snapshot)
    names = {match.name for match in plan.matches if match.row.key in keys} | ({person.name} if person else set())
    for statement in pay_statements(plan):
        if statement.participant in names and statement.result in (PaymentResult.WAITING, PaymentResult.FAILED):
            _refuse(statement.notes[0], "Pay them first")
    for due in best_bonuses_to_come(snapshot, plan.states):
        if due.person is person:
            _refuse(f"they lead for the best-score bonus of {snapshot.show(due.cents)}", "Wait until that is paid")
    tokens = {row.token for row in snapshot.ledger.values() if row.submission_key in keys}
    tokens |= set(_listed_by_the_original(snapshot, who, person))
    for row in payout_rows(workspace, snapshot):
        references = row.references.split()
        if row.is_to_pay and (row.participant in names or tokens.intersection(references)):
            remedy = f"Pay it and mark it as paid (`pay --paid {row.participant or references[0]}`)"
            _refuse(f"the payout sheet has {snapshot.show(row.cents)} for you to pay", remedy)


def _refuse(why: str, remedy: str) -> NoReturn:
    raise UserError(
        f"They may still be owed money ({why}), and cannot be paid once they are forgotten.\n"
        f"{remedy}, or choose to erase them unpaid (--unpaid)."
    )


def _columns_naming_a_participant() -> list[Column[int]]:
    """Return the columns by which a participant's rows are deleted, along with the rows that depend on them.

    They come from the schema, so that a table added later is emptied too.
    """
    tables = (table for table in Base.metadata.sorted_tables if not table.info.get(OUTLASTS_ERASURE))
    return [key.parent for table in tables for key in table.foreign_keys if key.target_fullname == "participants.id"]


def _erased() -> dict[str, object]:
    """Return the values of an erased participant. They come from the table, so a column added later is erased too."""
    columns = (column for column in Participant.__table__.columns if column.name not in _KEPT)
    values = {column.name: getattr(column.default, "arg", None) for column in columns}
    return values | {"status": ParticipantStatus.FORGOTTEN, "token": secrets.token_hex(20), "arrived_at": 0.0}
