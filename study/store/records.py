"""Everything in one mode that bears on places and money, read at one moment."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Select, bindparam, select
from sqlalchemy.orm import Session

from crowdtrial.study.store.models import DesignRow, Participant, Role, Run, Visit, Worker
from crowdtrial.study.store.money import BatchRow, LedgerRow, SubmissionRow


@dataclass(frozen=True)
class Records:
    """The rows of one mode, without previews. They are detached: changing one changes nothing in the database."""

    run: Run
    participants: Sequence[Participant] = ()
    workers: Sequence[Worker] = ()
    visits: Sequence[Visit] = ()
    batches: Sequence[BatchRow] = ()
    submissions: Sequence[SubmissionRow] = ()
    ledger: Sequence[LedgerRow] = ()
    reconstructed_designs: Sequence[str] = ()


_BATCHES = select(BatchRow).order_by(BatchRow.number)
QUERIES: list[Select[Any]] = [
    select(Participant).where(Participant.role != Role.PREVIEW).order_by(Participant.id),
    select(Worker),
    select(Visit).order_by(Visit.id),
    _BATCHES,
    select(SubmissionRow).order_by(SubmissionRow.key),
    select(LedgerRow).order_by(LedgerRow.round, LedgerRow.token),
    select(DesignRow.hash).where(DesignRow.reconstructed),
]
"""The query for each list of `Records`, in the order of its fields."""

_WORKER = select(Worker).where(Worker.participant_id == bindparam("whose"))
_VISITS = select(Visit).where(Visit.participant_id == bindparam("whose")).order_by(Visit.id)
_PAYMENTS = select(LedgerRow).where(LedgerRow.participant_id == bindparam("whose"))
_SUBMISSIONS = select(SubmissionRow).where(SubmissionRow.worker_key == bindparam("key"))


def records_of(session: Session, run: Run, participant: Participant) -> Records:
    """Return the records of one participant, as if nobody else had come. It may be a preview, which has no worker."""
    whose = {"whose": participant.id}
    worker = session.scalar(_WORKER, whose) or Worker(key="", participant_id=participant.id)
    return Records(
        run,
        [participant],
        [worker],
        session.scalars(_VISITS, whose).all(),
        session.scalars(_BATCHES).all(),
        session.scalars(_SUBMISSIONS, {"key": worker.key}).all(),
        session.scalars(_PAYMENTS, whose).all(),
    )
