"""Write the ledger. An intent is on disk before its call, and only one process can ever write it."""

from collections.abc import Sequence
from dataclasses import replace

from sqlalchemy import bindparam, func, literal, select
from sqlalchemy.orm import Session

from crowdtrial.hits.marketplace import SubmissionStatus
from crowdtrial.study.payment.rules.dues import Due
from crowdtrial.study.payment.rules.terms import PayTerms
from crowdtrial.study.store.copies import ROUNDS_PER_COPY, copy_number
from crowdtrial.study.store.money import LedgerRow, PaymentState, Purpose, Route, SubmissionRow
from crowdtrial.study.store.raw_sql import RawSql
from crowdtrial.study.workspace import Workspace

_BEST_BONUS_STATES = RawSql(
    select(LedgerRow.state).filter_by(mode=bindparam("mode"), purpose=literal(Purpose.BEST.value))
)


def as_still_on_offer(workspace: Workspace, terms: PayTerms) -> PayTerms:
    """Return the terms that can be advertised. A best-score bonus is paid once, and after that is offered to nobody."""
    if not terms.best_bonus_cents:
        return terms
    with workspace.store.read() as session:
        states = [PaymentState(state) for (state,) in _BEST_BONUS_STATES.within(session)]
    return terms if all(state.can_be_sent for state in states) else replace(terms, best_bonus_cents=0)


class Ledger:
    """A ledger writes the entries of one run of a command, which share a round number."""

    def __init__(self, workspace: Workspace, now: float, round: int | None = None) -> None:
        self._store = workspace.store
        self._now = now
        with self._store.write() as session:
            first = ROUNDS_PER_COPY * copy_number(session, self._store.run(session, lock=True), now)
            if not round:
                latest = session.scalar(select(func.max(LedgerRow.round))) or 0
                round = 1 + max(first, latest)
            self._round = round

    def enter(self, due: Due, state: PaymentState, note: str = "") -> bool:
        """Write a payment's state. Return False, and write nothing, if the payment may have been made already."""
        with self._store.write() as session:
            return self.enter_in(session, due, state, note) is not None

    def enter_in(self, session: Session, due: Due, state: PaymentState, note: str = "") -> LedgerRow | None:
        """Write a payment's state in the caller's transaction. Return its row, or None if it may have been made."""
        self._store.run(session, lock=True)
        return self._write(session, session.get(LedgerRow, (self._store.mode, due.token)), due, state, note)

    def enter_as_paid(self, dues: Sequence[Due]) -> None:
        """Record payments that need no call, all of them or none. An approval also marks its submission."""
        with self._store.write() as session:
            self._store.run(session, lock=True)
            rows = {row.token: row for row in session.scalars(select(LedgerRow))}
            approved = {due.match.row.key for due in dues if due.match and due.route is Route.APPROVAL}
            for submission in session.scalars(select(SubmissionRow)):
                if submission.key in approved:
                    submission.status = SubmissionStatus.APPROVED
            for due in dues:
                row = self._write(session, rows.get(due.token), due, PaymentState.PAID, "")
                if row:
                    rows[due.token] = row

    def _write(
        self, session: Session, row: LedgerRow | None, due: Due, state: PaymentState, note: str
    ) -> LedgerRow | None:
        is_safe_to_repeat = due.is_repeat or due.route is Route.APPROVAL
        if row is None:
            row = LedgerRow(token=due.token)
            session.add(row)
        elif row.state is PaymentState.PAID or not (row.state.can_be_sent or is_safe_to_repeat):
            return None
        row.participant_id = due.person.participant.id if due.person else None
        row.purpose = due.purpose
        row.reason = due.reason
        row.route = due.route
        row.cents = due.cents
        row.cost_cents = due.cost_cents
        row.payee = due.payee
        row.submission_key = due.match.row.key if due.match else None
        row.state = state
        row.note = note
        row.round = self._round
        row.changed_at = self._now
        return row

    def close(self, token: str, state: PaymentState, now: float, note: str = "") -> None:
        """Record what came of an intent. Nothing undoes a payment."""
        with self._store.write() as session:
            row = session.get_one(LedgerRow, (self._store.mode, token), with_for_update=True)
            if row.state is not PaymentState.PAID:
                row.state = state
                row.note = note
                row.changed_at = now
