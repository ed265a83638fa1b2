"""Writing the ledger. An intent is on disk before its call, and only one process can ever write it."""

from collections.abc import Sequence

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from crowdtrial.hits.marketplace import SubmissionStatus
from crowdtrial.study.payment.rules.dues import Due
from crowdtrial.study.store.copies import ROUNDS_PER_COPY, copy_number
from crowdtrial.study.store.money import LedgerRow, PaymentState, Route, SubmissionRow
from crowdtrial.study.workspace import Workspace


class Ledger:
    """One run's entries, which share a round."""

    def __init__(self, workspace: Workspace, now: float, round: int | None = None) -> None:
        self._store, self._now = workspace.store, now
        with self._store.write() as session:
            first = ROUNDS_PER_COPY * copy_number(session, self._store.run(session, lock=True), now)
            self._round = round or 1 + max(first, session.scalar(select(func.max(LedgerRow.round))) or 0)

    def enter(self, due: Due, state: PaymentState, note: str = "") -> bool:
        """False, and nothing is written, if the payment is no longer certain to be unmade."""
        with self._store.write() as session:
            return self.enter_in(session, due, state, note) is not None

    def enter_in(self, session: Session, due: Due, state: PaymentState, note: str = "") -> LedgerRow | None:
        self._store.run(session, lock=True)
        return self._write(session, session.get(LedgerRow, (self._store.mode, due.token)), due, state, note)

    def enter_as_paid(self, dues: Sequence[Due]) -> None:
        """All of them or none, for payments that need no call. An approval also marks its submission."""
        with self._store.write() as session:
            self._store.run(session, lock=True)
            rows = {row.token: row for row in session.scalars(select(LedgerRow))}
            approved = {due.match.row.key for due in dues if due.match and due.route is Route.APPROVAL}
            for submission in session.scalars(select(SubmissionRow)):
                if submission.key in approved:
                    submission.status = SubmissionStatus.APPROVED
            for due in dues:
                if row := self._write(session, rows.get(due.token), due, PaymentState.PAID, ""):
                    rows[due.token] = row

    def _write(
        self, session: Session, row: LedgerRow | None, due: Due, state: PaymentState, note: str
    ) -> LedgerRow | None:
        if row is None:
            row = LedgerRow(token=due.token)
            session.add(row)
        elif row.state is PaymentState.PAID or not (
            row.state.can_be_sent or due.is_repeat or due.route is Route.APPROVAL
        ):
            return None
        row.participant_id = due.person.participant.id if due.person else None
        row.purpose, row.reason, row.route = due.purpose, due.reason, due.route
        row.cents, row.cost_cents = due.cents, due.cost_cents
        row.submission_key = due.match.row.key if due.match else None
        row.state, row.note, row.round, row.changed_at = state, note, self._round, self._now
        return row

    def close(self, token: str, state: PaymentState, now: float, note: str = "") -> None:
        """Records what came of an intent. Nothing undoes a payment."""
        with self._store.write() as session:
            row = session.get_one(LedgerRow, (self._store.mode, token), with_for_update=True)
            if row.state is not PaymentState.PAID:
                row.state, row.note, row.changed_at = state, note, now
