"""Everything in one mode that bears on places and money, read at one moment."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Select, select

from crowdtrial.study.store.models import Participant, Role, Run, Visit, Worker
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


QUERIES: list[Select[Any]] = [
    select(Participant).where(Participant.role != Role.PREVIEW).order_by(Participant.id),
    select(Worker),
    select(Visit).order_by(Visit.id),
    select(BatchRow).order_by(BatchRow.number),
    select(SubmissionRow).order_by(SubmissionRow.key),
    select(LedgerRow).order_by(LedgerRow.round, LedgerRow.token),
]
"""The query for each list of `Records`, in the order of its fields."""
