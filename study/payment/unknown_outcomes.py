"""Settle bonuses of unknown outcome from the marketplace's own records."""

from contextlib import suppress

from sqlalchemy import func, select

from crowdtrial.hits.marketplace import MarketplaceError
from crowdtrial.study.payment.ledger import Ledger
from crowdtrial.study.payment.rules.snapshot import PaymentSnapshot
from crowdtrial.study.recruitment.market_session import MarketSession
from crowdtrial.study.store.money import LedgerRow, PaymentState, Route, SubmissionRow


def settle_from_records(
    market_session: MarketSession, snapshot: PaymentSnapshot, *states: PaymentState
) -> PaymentSnapshot:
    """Mark as paid the bonuses in these states that the records show. The rest stay, since the records can lag."""
    unknown = [row for row in snapshot.ledger.values() if row.state in states and row.route is Route.BONUS]
    unknown.sort(key=lambda row: row.state is not PaymentState.ACCEPTED)  # Of two equal amounts, the likelier first.
    if not unknown or not snapshot.policy.moves_money:
        return snapshot
    ledger = Ledger(market_session.workspace, snapshot.now)
    for row in unknown:
        with suppress(MarketplaceError):
            if is_on_record(market_session, snapshot, row):
                ledger.close(row.token, PaymentState.PAID, snapshot.now)
    return market_session.snapshot()


def is_on_record(market_session: MarketSession, snapshot: PaymentSnapshot, row: LedgerRow) -> bool:
    """Return whether the marketplace's records show this bonus as paid."""
    submission = snapshot.submission_by_key[row.submission_key or ""]
    if submission.forgotten:
        return False
    if market_session.policy.bonus_is_repeatable:
        return any(
            paid.token == row.token for paid in market_session.client.bonuses(submission.batch, submission.assignment)
        )
    return unexplained_bonuses(market_session, submission, row.cents) > row.foreign_bonuses


def unexplained_bonuses(market_session: MarketSession, submission: SubmissionRow, cents: int) -> int:
    """Return how many more bonuses of this amount the marketplace shows than the ledger has as paid.

    Prolific records only amounts, so a bonus cannot be found by its token.
    """
    shown = sum(paid.cents == cents for paid in market_session.client.bonuses(submission.batch, submission.assignment))
    ours = (
        select(func.count())
        .select_from(LedgerRow)
        .filter_by(submission_key=submission.key, cents=cents, state=PaymentState.PAID)
        .where(LedgerRow.route != Route.APPROVAL)
    )
    with market_session.workspace.store.read() as session:
        return shown - session.execute(ours).scalar_one()
