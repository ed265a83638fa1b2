"""Carry out a payment plan: approvals, rejections, bonuses and compensation HITs."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from sqlalchemy import select

from crowdtrial.hits.marketplace import Bonus, MarketplaceError, NotYet, Refused, Submission, SubmissionStatus
from crowdtrial.study.payment.compensation import offer_compensation
from crowdtrial.study.payment.ledger import Ledger
from crowdtrial.study.payment.payout_sheet import PayoutRow, saved_rows, sheet_path, write_payout_sheet
from crowdtrial.study.payment.rules.dues import Due
from crowdtrial.study.payment.rules.matching import SubmissionMatch
from crowdtrial.study.payment.rules.plan import PaymentPlan, make_plan
from crowdtrial.study.payment.rules.snapshot import IN_PLACE_OF_REWARD, PaymentSnapshot, Person
from crowdtrial.study.payment.rules.statements import PayStatement, pay_statements
from crowdtrial.study.payment.rules.terms import pay_terms_of
from crowdtrial.study.payment.unknown_outcomes import settle_from_records, unexplained_bonuses
from crowdtrial.study.recruitment.collect import record_charges
from crowdtrial.study.recruitment.launch import bring_up_to_date
from crowdtrial.study.recruitment.market_session import MarketSession
from crowdtrial.study.recruitment.publishing import close_reopened
from crowdtrial.study.store.models import OUT_OF_DATE, Participant
from crowdtrial.study.store.money import Decision, PaymentState, Route, SubmissionRow
from crowdtrial.study.workspace import Workspace

_MAX_UNANSWERED_CALLS = 5
"""After this many calls in a row without an answer, the rest are left for the next run."""


@dataclass(frozen=True)
class Receipt:
    """A receipt says how things stand after `pay`."""

    after: PaymentPlan
    """This plan holds what is left to pay."""
    sheet: Path | None
    rows: Sequence[PayoutRow] = ()
    """These are the rows of the sheet."""

    @cached_property
    def statements(self) -> list[PayStatement]:
        return pay_statements(self.after)


def plan_payments(market_session: MarketSession) -> PaymentPlan:
    """Collect, settle what the marketplace's records can settle, and return the plan. Nothing is paid."""
    with market_session.money_lock():
        return _fresh_plan(market_session)


def pay(
    market_session: MarketSession,
    shown: PaymentPlan | None = None,
    progress: Callable[[int, int], None] = lambda done, of: None,
) -> Receipt:
    """Make the payments that are due or, if a plan was `shown`, only those in it.

    It is safe to repeat after any failure.
    """
    with market_session.money_lock():
        saved_rows(market_session.workspace)  # A sheet that cannot be read is refused before anything is paid.
        plan = _fresh_plan(market_session)
        has_open_places = any(batch.open_places for batch in plan.snapshot.study_batches)
        if _bar_from_submitting(market_session, plan) and has_open_places:
            plan = _fresh_plan(market_session)  # One of them may have taken a place just before they were barred.
        agreed = plan.limited_to(shown.keys) if shown else plan
        ready = agreed.ready
        ledger = Ledger(market_session.workspace, market_session.clock())
        for match in agreed.refusals:
            _refuse(market_session, match)
        if market_session.policy.moves_money:
            _send(market_session, plan.snapshot, ledger, [due for due in ready if due.route is not Route.HIT], progress)
            offer_compensation(market_session, ledger, [due for due in ready if due.route is Route.HIT])
        elif ready:
            ledger.enter_as_paid(ready)
            progress(len(ready), len(ready))
        if plan.refusals or has_open_places:
            with suppress(MarketplaceError):  # `status` then says "stopping", and the next run tries again.
                close_reopened(market_session)
        if ready and plan.snapshot.run.cap_cents is not None:
            market_session.workspace.store.set_run(admission_limit=OUT_OF_DATE)
        if ready:
            with suppress(MarketplaceError):
                record_charges(market_session, plan.snapshot)
        after = make_plan(settle_from_records(market_session, market_session.snapshot(), PaymentState.ACCEPTED))
        rows = write_payout_sheet(market_session.workspace, after.snapshot)
        return Receipt(after, sheet_path(market_session.workspace), rows)


def _fresh_plan(market_session: MarketSession) -> PaymentPlan:
    snapshot = bring_up_to_date(market_session, screen=_screening_matters(market_session.workspace))
    accepted = [token for token, row in snapshot.ledger.items() if row.state is PaymentState.ACCEPTED]
    snapshot = settle_from_records(market_session, snapshot, PaymentState.UNKNOWN, PaymentState.ACCEPTED)
    if any(snapshot.ledger[token].state is PaymentState.PAID for token in accepted):
        with suppress(MarketplaceError):
            record_charges(market_session, snapshot)
    return make_plan(snapshot)


def _bar_from_submitting(market_session: MarketSession, plan: PaymentPlan) -> bool:
    """Bar those who are about to be paid without a submission, and return whether there are any.

    They could otherwise accept another place and submit it. MTurk can then only pay the whole reward again, or reject.
    """
    if not market_session.policy.hides_who_holds_places:
        return False
    people = [due.person for due in plan.ready if due.purpose in IN_PLACE_OF_REWARD]
    workers = [person.worker_id for person in people if person and person.worker_id]
    market_session.client.bar(workers)
    return bool(workers)


def _screening_matters(workspace: Workspace) -> bool:
    """Return whether an exclusion could change a payment: by keeping recruitment open, or by moving a best score."""
    with workspace.store.read() as session:
        is_recruiting = workspace.store.run(session).admitting
        designs = session.scalars(select(Participant.design).distinct()).all()
    return is_recruiting or any(pay_terms_of(workspace.study_of(design)).best_bonus_cents for design in designs)


def _send(
    market_session: MarketSession,
    snapshot: PaymentSnapshot,
    ledger: Ledger,
    dues: list[Due],
    progress: Callable[[int, int], None],
) -> None:
    unanswered = 0
    for done, due in enumerate(dues, 1):
        send = _approve if due.route is Route.APPROVAL else _send_bonus
        state = send(market_session, snapshot, ledger, due)
        unanswered = unanswered + 1 if state in (PaymentState.UNKNOWN, PaymentState.WAITING) else 0
        progress(done, len(dues))
        if unanswered == _MAX_UNANSWERED_CALLS:
            break


def _approve(market_session: MarketSession, snapshot: PaymentSnapshot, ledger: Ledger, due: Due) -> PaymentState | None:
    assert due.match
    submission = _submission(due.match)
    if not ledger.enter(due, PaymentState.UNKNOWN, "the approval got no answer; run `pay` again"):
        return None
    state = _attempt(market_session, ledger, due, lambda: market_session.client.approve(submission), PaymentState.PAID)
    if state is PaymentState.PAID:
        _update_submission(market_session, due.match, status=SubmissionStatus.APPROVED)
    return state


def _send_bonus(
    market_session: MarketSession, snapshot: PaymentSnapshot, ledger: Ledger, due: Due
) -> PaymentState | None:
    assert due.person
    bonus = Bonus(
        due.token,
        due.person.worker_id or "",
        *_assignment_and_batch(snapshot, due.person, due.match),
        due.cents,
        due.reason,
    )
    try:
        if _looks_paid(market_session, snapshot, due):
            ledger.enter(due, PaymentState.DOUBTED)
            return PaymentState.DOUBTED
        ticket = market_session.client.prepare_bonus(bonus)
    except MarketplaceError as error:
        state = _state_after(error, due)
        ledger.enter(due, state, str(error))
        return state
    if not ledger.enter(due, PaymentState.UNKNOWN):
        return None
    sent = PaymentState.ACCEPTED if market_session.policy.bonus_is_queued else PaymentState.PAID
    return _attempt(market_session, ledger, due, lambda: market_session.client.send_bonus(bonus, ticket), sent)


def _attempt(
    market_session: MarketSession, ledger: Ledger, due: Due, call: Callable[[], None], state: PaymentState
) -> PaymentState:
    """Make the call and record its outcome, which is `state` if it succeeds."""
    note = ""
    try:
        call()
    except MarketplaceError as error:
        state = _state_after(error, due)
        note = str(error)
    ledger.close(due.token, state, market_session.clock(), note)
    return state


def _state_after(error: MarketplaceError, due: Due) -> PaymentState:
    """Return a payment's state after a failed call. A repeat that had no effect says nothing of the first call."""
    if isinstance(error, Refused):
        return PaymentState.FAILED
    return PaymentState.WAITING if isinstance(error, NotYet) and not due.is_repeat else PaymentState.UNKNOWN


def _looks_paid(market_session: MarketSession, snapshot: PaymentSnapshot, due: Due) -> bool:
    """Return whether the marketplace shows a bonus of this amount that the ledger cannot explain.

    That happens after a bonus paid by hand on Prolific, or in a copy of the study that does not know that it is one.
    """
    if market_session.policy.bonus_is_repeatable or not due.match:
        return False
    explained = snapshot.ledger[due.token].foreign_bonuses if due.token in snapshot.ledger else 0
    return unexplained_bonuses(market_session, due.match.row, due.cents) > explained


def _refuse(market_session: MarketSession, match: SubmissionMatch) -> None:
    """Deliver a rejection or a request to return, and record how that went."""
    client = market_session.client
    if match.action is Decision.REJECT:
        deliver = client.reject
        status = SubmissionStatus.REJECTED
    else:
        deliver = client.request_return
        status = match.row.status
    try:
        deliver(_submission(match), match.row.reason)
    except MarketplaceError as error:
        _update_submission(market_session, match, problem=str(error))
    else:
        _update_submission(market_session, match, problem="", delivered=True, status=status)


def _submission(match: SubmissionMatch) -> Submission:
    worker = match.row.worker_id or (match.person and match.person.worker_id) or ""
    return Submission(worker, match.row.assignment, match.row.batch, match.row.status)


def _assignment_and_batch(snapshot: PaymentSnapshot, person: Person, match: SubmissionMatch | None) -> tuple[str, str]:
    """Return the IDs of the assignment and the batch that a bonus goes with."""
    if match:
        return match.row.assignment, match.row.batch
    batch = person.batch
    assert batch and batch.id
    return person.visits[0].assignment, batch.id


def _update_submission(market_session: MarketSession, match: SubmissionMatch, **values: object) -> None:
    with market_session.workspace.store.write() as session:
        row = session.get_one(SubmissionRow, (market_session.workspace.mode, match.row.key))
        for name, value in values.items():
            setattr(row, name, value)
