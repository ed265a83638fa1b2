"""Carrying out a plan: approvals, rejections, bonuses and compensation HITs."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from crowdtrial.hits.marketplace import Bonus, MarketplaceError, NotYet, Refused, Submission, SubmissionStatus
from crowdtrial.study.payment.compensation import offer_compensation
from crowdtrial.study.payment.ledger import Ledger
from crowdtrial.study.payment.payout_sheet import write_payout_sheet
from crowdtrial.study.payment.rules.due import Due
from crowdtrial.study.payment.rules.matching import SubmissionMatch
from crowdtrial.study.payment.rules.plan import PaymentPlan, make_plan
from crowdtrial.study.payment.rules.snapshot import PaymentSnapshot, Person
from crowdtrial.study.payment.rules.statements import PayStatement, statements
from crowdtrial.study.payment.unknown_outcomes import settle_from_records, unexplained_bonuses
from crowdtrial.study.recruitment.collect import note_charges
from crowdtrial.study.recruitment.launch import up_to_date
from crowdtrial.study.recruitment.market_session import MarketSession
from crowdtrial.study.recruitment.publishing import close_reopened
from crowdtrial.study.store.models import OUT_OF_DATE
from crowdtrial.study.store.money import BatchKind, Decision, PaymentState, Route, SubmissionRow

_PATIENCE_IN_FAILURES = 5
"""After this many calls in a row without an answer, the rest are left for the next run."""


@dataclass(frozen=True)
class Receipt:
    after: PaymentPlan
    """What is left."""
    sheet: Path | None

    @cached_property
    def statements(self) -> list[PayStatement]:
        return statements(self.after)


def prepare(market: MarketSession) -> PaymentPlan:
    """Collects, settles what the marketplace's records can settle, and plans. It pays nothing."""
    with market.alone():
        return _fresh_plan(market)


def pay(
    market: MarketSession,
    shown: PaymentPlan | None = None,
    progress: Callable[[int, int], None] = lambda done, of: None,
) -> Receipt:
    """Does what is due now; if a plan was `shown`, only what was in it. Safe to repeat after any failure."""
    with market.alone():
        plan = _fresh_plan(market)
        agreed = {_terms(due) for due in (shown or plan).ready}
        told = {(claim.row.key, claim.action) for claim in (shown or plan).refusals}
        ready = [due for due in plan.ready if _terms(due) in agreed]
        ledger = Ledger(market.workspace, market.clock())
        for claim in plan.refusals:
            if (claim.row.key, claim.action) in told:
                _refuse(market, claim)
        if market.policy.moves_money:
            _send(market, plan.snapshot, ledger, [due for due in ready if due.route is not Route.HIT], progress)
            offer_compensation(market, ledger, [due for due in ready if due.route is Route.HIT])
        elif ready:
            ledger.enter_as_paid(ready)
            progress(len(ready), len(ready))
        if plan.refusals or any(
            batch.open_places for batch in plan.snapshot.batches if batch.kind is not BatchKind.COMPENSATION
        ):
            with suppress(MarketplaceError):  # `status` then says "stopping", and the next run tries again.
                close_reopened(market)
        if ready and plan.snapshot.run.cap_cents is not None:
            market.workspace.store.set_run(admission_limit=OUT_OF_DATE)
        if ready:
            with suppress(MarketplaceError):
                note_charges(market, plan.snapshot)
        after = make_plan(settle_from_records(market, market.snapshot(), PaymentState.ACCEPTED))
        return Receipt(after, write_payout_sheet(market.workspace, after.snapshot))


def _fresh_plan(market: MarketSession) -> PaymentPlan:
    recruiting = market.workspace.store.current_run().admitting  # Then an exclusion puts off the best-score bonus.
    snapshot = up_to_date(market, screen=recruiting)
    accepted = [token for token, row in snapshot.ledger.items() if row.state is PaymentState.ACCEPTED]
    snapshot = settle_from_records(market, snapshot, PaymentState.UNKNOWN, PaymentState.ACCEPTED)
    if any(snapshot.ledger[token].state is PaymentState.PAID for token in accepted):
        with suppress(MarketplaceError):
            note_charges(market, snapshot)
    return make_plan(snapshot)


def _terms(due: Due) -> tuple[str, str, int]:
    return due.token, due.name, due.cents


def _send(
    market: MarketSession,
    snapshot: PaymentSnapshot,
    ledger: Ledger,
    dues: list[Due],
    progress: Callable[[int, int], None],
) -> None:
    unanswered = 0
    for done, due in enumerate(dues, 1):
        state = (_approve if due.route is Route.APPROVAL else _send_bonus)(market, snapshot, ledger, due)
        unanswered = unanswered + 1 if state in (PaymentState.UNKNOWN, PaymentState.WAITING) else 0
        progress(done, len(dues))
        if unanswered == _PATIENCE_IN_FAILURES:
            break


def _approve(market: MarketSession, snapshot: PaymentSnapshot, ledger: Ledger, due: Due) -> PaymentState | None:
    assert due.claim
    submission = _submission(due.claim)
    if not ledger.enter(due, PaymentState.UNKNOWN, "the approval got no answer; run `pay` again"):
        return None
    state = _attempt(market, ledger, due, lambda: market.client.approve(submission), PaymentState.PAID)
    if state is PaymentState.PAID:
        _update(market, due.claim, status=SubmissionStatus.APPROVED)
    return state


def _send_bonus(market: MarketSession, snapshot: PaymentSnapshot, ledger: Ledger, due: Due) -> PaymentState | None:
    assert due.person
    bonus = Bonus(
        due.token, due.person.worker_id or "", *_place(snapshot, due.person, due.claim), due.cents, due.reason
    )
    try:
        if _looks_paid(market, snapshot, due):
            ledger.enter(due, PaymentState.DOUBTED)
            return PaymentState.DOUBTED
        ticket = market.client.prepare_bonus(bonus)
    except MarketplaceError as error:
        ledger.enter(due, _state_after(error, due), str(error))
        return _state_after(error, due)
    if not ledger.enter(due, PaymentState.UNKNOWN):
        return None
    sent = PaymentState.ACCEPTED if market.policy.bonus_is_queued else PaymentState.PAID
    return _attempt(market, ledger, due, lambda: market.client.send_bonus(bonus, ticket), sent)


def _attempt(
    market: MarketSession, ledger: Ledger, due: Due, call: Callable[[], None], state: PaymentState
) -> PaymentState:
    """`state` is what success means."""
    note = ""
    try:
        call()
    except MarketplaceError as error:
        state, note = _state_after(error, due), str(error)
    ledger.close(due.token, state, market.clock(), note)
    return state


def _state_after(error: MarketplaceError, due: Due) -> PaymentState:
    """That a repeat had no effect says nothing about the call that it repeated."""
    if isinstance(error, Refused):
        return PaymentState.FAILED
    return PaymentState.WAITING if isinstance(error, NotYet) and not due.is_repeat else PaymentState.UNKNOWN


def _looks_paid(market: MarketSession, snapshot: PaymentSnapshot, due: Due) -> bool:
    """True after a bonus paid by hand on Prolific, or in a copy of the study that does not know that it is one."""
    if market.policy.bonus_is_repeatable or not due.claim:
        return False
    explained = snapshot.ledger[due.token].foreign_bonuses if due.token in snapshot.ledger else 0
    return unexplained_bonuses(market, due.claim.row, due.cents) > explained


def _refuse(market: MarketSession, claim: SubmissionMatch) -> None:
    rejects = claim.action is Decision.REJECT
    try:
        (market.client.reject if rejects else market.client.request_return)(_submission(claim), claim.row.reason)
    except MarketplaceError as error:
        _update(market, claim, problem=str(error))
    else:
        _update(
            market, claim, problem="", delivered=True, status=SubmissionStatus.REJECTED if rejects else claim.row.status
        )


def _submission(claim: SubmissionMatch) -> Submission:
    worker = claim.row.worker_id or (claim.person and claim.person.worker_id) or ""
    return Submission(worker, claim.row.assignment, claim.row.batch, claim.row.status)


def _place(snapshot: PaymentSnapshot, person: Person, claim: SubmissionMatch | None) -> tuple[str, str]:
    """The assignment and batch that a bonus goes with."""
    if claim:
        return claim.row.assignment, claim.row.batch
    batch = person.batch
    assert batch and batch.id
    return person.visits[0].assignment, batch.id


def _update(market: MarketSession, claim: SubmissionMatch, **values: object) -> None:
    with market.workspace.store.write() as session:
        row = session.get_one(SubmissionRow, (market.workspace.mode, claim.row.key))
        for name, value in values.items():
            setattr(row, name, value)
