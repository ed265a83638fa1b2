"""Carrying out a plan: approvals, rejections, bonuses and compensation HITs."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from crowdtrial.hits.marketplace import Bonus, MarketplaceError, NotYet, Refused, Submission
from crowdtrial.hits.marketplace import Status as PlaceStatus
from crowdtrial.study.payment.books import Books, Person
from crowdtrial.study.payment.compensation import offer_compensation
from crowdtrial.study.payment.dues import Due
from crowdtrial.study.payment.ledger import Ledger
from crowdtrial.study.payment.matching import Claim
from crowdtrial.study.payment.plan import Plan, make_plan
from crowdtrial.study.payment.records import settle_from_records, unexplained_bonuses
from crowdtrial.study.payment.sheet import write_payout_sheet
from crowdtrial.study.recruitment.design import check_settings
from crowdtrial.study.recruitment.desk import Desk
from crowdtrial.study.recruitment.places import up_to_date
from crowdtrial.study.recruitment.publishing import close_reopened
from crowdtrial.study.store.money import BatchKind, Decision, Route, State, SubmissionRow

_PATIENCE_IN_FAILURES = 5
"""After this many calls in a row without an answer, the rest are left for the next run."""


@dataclass(frozen=True)
class Receipt:
    after: Plan
    """What is left. `plan.outcomes` reports it by person."""
    sheet: Path | None


def prepare(desk: Desk) -> Plan:
    """Collects, settles what the marketplace's records can settle, and plans. It pays nothing."""
    with desk.alone():
        return _fresh_plan(desk)


def pay(desk: Desk, shown: Plan | None = None, progress: Callable[[int, int], None] = lambda done, of: None) -> Receipt:
    """Does what is due now; if a plan was `shown`, only what was in it. Safe to repeat after any failure."""
    with desk.alone():
        plan = _fresh_plan(desk)
        agreed = {_terms(due) for due in (shown or plan).ready}
        told = {(claim.row.key, claim.action) for claim in (shown or plan).refusals}
        ready = [due for due in plan.ready if _terms(due) in agreed]
        ledger = Ledger(desk.workspace, desk.clock())
        for claim in plan.refusals:
            if (claim.row.key, claim.action) in told:
                _refuse(desk, claim)
        direct, unanswered = [due for due in ready if due.route is not Route.HIT], 0
        for done, due in enumerate(direct, 1):
            send = _approve if due.route is Route.APPROVAL else _send_bonus
            unanswered = unanswered + 1 if send(desk, plan.books, ledger, due) in (State.UNKNOWN, State.WAITING) else 0
            progress(done, len(direct))
            if unanswered == _PATIENCE_IN_FAILURES:
                break
        offer_compensation(desk, ledger, [due for due in ready if due.route is Route.HIT])
        if plan.refusals or any(
            batch.open_places for batch in plan.books.batches if batch.kind is not BatchKind.COMPENSATION
        ):
            with suppress(MarketplaceError):  # `status` then says "stopping", and the next run tries again.
                close_reopened(desk)
        after = make_plan(desk.books())
        return Receipt(after, write_payout_sheet(desk.workspace, after.books))


def _fresh_plan(desk: Desk) -> Plan:
    check_settings(desk.workspace, "payment.")
    with desk.workspace.store.read() as session:
        recruiting = desk.workspace.store.run(session).admitting  # Then an exclusion puts off the best-score bonus.
    return make_plan(settle_from_records(desk, up_to_date(desk, screen=recruiting)))


def _terms(due: Due) -> tuple[str, str, int]:
    return due.token, due.name, due.cents


def _approve(desk: Desk, books: Books, ledger: Ledger, due: Due) -> State | None:
    assert due.claim
    submission = _submission(due.claim)
    if not ledger.enter(due, State.UNKNOWN, "the approval got no answer; run `pay` again"):
        return None
    state = _attempt(desk, ledger, due, lambda: desk.market.approve(submission))
    if state is State.PAID:
        _update(desk, due.claim, status=PlaceStatus.APPROVED)
    return state


def _send_bonus(desk: Desk, books: Books, ledger: Ledger, due: Due) -> State | None:
    assert due.person
    bonus = Bonus(due.token, due.person.worker_id or "", *_place(books, due.person, due.claim), due.cents, due.reason)
    try:
        if _looks_paid(desk, books, due):
            ledger.enter(due, State.DOUBTED)
            return State.DOUBTED
        ticket = desk.market.prepare_bonus(bonus)
    except MarketplaceError as error:
        ledger.enter(due, _state_after(error, due), str(error))
        return _state_after(error, due)
    if not ledger.enter(due, State.UNKNOWN):
        return None
    return _attempt(desk, ledger, due, lambda: desk.market.send_bonus(bonus, ticket))


def _attempt(desk: Desk, ledger: Ledger, due: Due, call: Callable[[], None]) -> State:
    state, note = State.PAID, ""
    try:
        call()
    except MarketplaceError as error:
        state, note = _state_after(error, due), str(error)
    ledger.close(due.token, state, desk.clock(), note)
    return state


def _state_after(error: MarketplaceError, due: Due) -> State:
    """That a repeat had no effect says nothing about the call that it repeated."""
    if isinstance(error, Refused):
        return State.FAILED
    return State.WAITING if isinstance(error, NotYet) and not due.is_repeat else State.UNKNOWN


def _looks_paid(desk: Desk, books: Books, due: Due) -> bool:
    """True after a bonus paid by hand on Prolific, or when the database was restored from an older backup."""
    if desk.market.traits.bonus_is_repeatable or not due.claim:
        return False
    explained = books.ledger[due.token].foreign_bonuses if due.token in books.ledger else 0
    return unexplained_bonuses(desk, due.claim.row, due.cents) > explained


def _refuse(desk: Desk, claim: Claim) -> None:
    rejects = claim.action is Decision.REJECT
    try:
        (desk.market.reject if rejects else desk.market.request_return)(_submission(claim), claim.row.reason)
    except MarketplaceError as error:
        _update(desk, claim, problem=str(error))
    else:
        _update(desk, claim, problem="", delivered=True, status=PlaceStatus.REJECTED if rejects else claim.row.status)


def _submission(claim: Claim) -> Submission:
    worker = claim.row.worker_id or (claim.person and claim.person.worker_id) or ""
    return Submission(worker, claim.row.assignment, claim.row.batch, claim.row.status)


def _place(books: Books, person: Person, claim: Claim | None) -> tuple[str, str]:
    """The assignment and batch that a bonus goes with. The link needs no submission."""
    if claim:
        return claim.row.assignment, claim.row.batch
    batch = books.batch_of(person)
    assert batch and batch.id
    return person.visits[0].assignment, batch.id


def _update(desk: Desk, claim: Claim, **values: object) -> None:
    with desk.workspace.store.write() as session:
        row = session.get_one(SubmissionRow, (desk.workspace.mode, claim.row.key))
        for name, value in values.items():
            setattr(row, name, value)
