"""Settling bonuses of unknown outcome from the marketplace's own records."""

from contextlib import suppress

from sqlalchemy import func, select

from crowdtrial.hits.marketplace import MarketplaceError
from crowdtrial.study.payment.books import Books
from crowdtrial.study.payment.ledger import Ledger
from crowdtrial.study.recruitment.desk import Desk
from crowdtrial.study.store.money import LedgerRow, Route, State, SubmissionRow


def settle_from_records(desk: Desk, books: Books) -> Books:
    """Marks as paid what the records show. What they do not show stays unknown, since they can lag."""
    unknown = [row for row in books.ledger.values() if row.state is State.UNKNOWN and row.route is Route.BONUS]
    if not unknown or books.is_link:
        return books
    ledger = Ledger(desk.workspace, books.now)
    for row in unknown:
        with suppress(MarketplaceError):
            if is_on_record(desk, books, row):
                ledger.close(row.token, State.PAID, books.now)
    return desk.books()


def is_on_record(desk: Desk, books: Books, row: LedgerRow) -> bool:
    submission = books.submission_by_key[row.submission_key or ""]
    if submission.forgotten:
        return False
    if desk.market.traits.bonus_is_repeatable:
        return any(paid.token == row.token for paid in desk.market.bonuses(submission.batch, submission.assignment))
    return unexplained_bonuses(desk, submission, row.cents) > row.foreign_bonuses


def unexplained_bonuses(desk: Desk, submission: SubmissionRow, cents: int) -> int:
    """Prolific records only amounts: how many more bonuses of this one it shows than the ledger has as paid."""
    shown = sum(paid.cents == cents for paid in desk.market.bonuses(submission.batch, submission.assignment))
    ours = (
        select(func.count())
        .select_from(LedgerRow)
        .filter_by(mode=submission.mode, submission_key=submission.key, cents=cents, state=State.PAID)
        .where(LedgerRow.route != Route.APPROVAL)
    )
    with desk.workspace.store.read() as session:
        return shown - session.execute(ours).scalar_one()
