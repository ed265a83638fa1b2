"""Record what only the researcher can decide: a bonus for one person, and the last word on a payment."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from crowdtrial.config.errors import UserError
from crowdtrial.study.payment.ledger import Ledger
from crowdtrial.study.payment.payout_sheet import PayoutRow, payout_rows, write_payout_sheet
from crowdtrial.study.payment.rules.dues import Due
from crowdtrial.study.payment.rules.plan import make_plan
from crowdtrial.study.payment.rules.snapshot import RECORDS_LAG_SECONDS, PaymentSnapshot
from crowdtrial.study.payment.saved_sheet import BY_HAND
from crowdtrial.study.payment.unknown_outcomes import is_on_record, unexplained_bonuses
from crowdtrial.study.recruitment.market_session import MarketSession
from crowdtrial.study.store.money import LedgerRow, PaymentState, Purpose, Route


def extra_bonuses(snapshot: PaymentSnapshot, cents_by_name: Mapping[str, int], reason: str) -> list[Due]:
    """Return the bonuses that `pay --bonus` asks for, without recording them.

    The same person, amount and reason are the same bonus, so repeating a command does not pay twice.
    """
    people = {person.name: person for person in snapshot.people if not person.is_forgotten}
    reason = " ".join(reason.split())
    if not reason:
        raise UserError("A bonus needs a reason, which the worker may read. Give it with --reason.")
    if not cents_by_name.keys() <= people.keys():
        raise UserError("--bonus names someone who is not in this study. Use a pseudonym, such as p0007.")
    return [
        Due(snapshot.keys.payment(Purpose.EXTRA, name, cents, reason), Purpose.EXTRA, cents, reason, people[name])
        for name, cents in cents_by_name.items()
    ]


def promise(market_session: MarketSession, bonuses: list[Due]) -> None:
    """Make extra bonuses due, so that they are paid even if they cannot be sent yet."""
    with market_session.money_lock():
        ledger = Ledger(market_session.workspace, market_session.clock())
        for due in bonuses:
            ledger.enter(due, PaymentState.WAITING)


def record_outcomes(market_session: MarketSession, paid: Sequence[str], not_paid: Sequence[str]) -> None:
    """Record the researcher's word on payments. Each name is a reference or, in a link study, stands for sheet rows."""
    on_the_sheet = set() if market_session.policy.moves_money else _mark_rows(market_session, paid, not_paid)
    for name in paid:
        if name not in on_the_sheet:
            mark_paid(market_session, name)
    for name in not_paid:
        if name not in on_the_sheet:
            mark_not_paid(market_session, name)


def _mark_rows(market_session: MarketSession, paid: Sequence[str], not_paid: Sequence[str]) -> set[str]:
    """Record rows of the payout sheet as paid, or as still to pay. Return the names that stood for any row."""
    with market_session.money_lock():
        snapshot = market_session.snapshot()
        rows = [row for row in payout_rows(market_session.workspace, snapshot) if row.state != BY_HAND]
        tokens = {name: _tokens_of_rows(rows, name) for name in (*paid, *not_paid)}
        if any(tokens.values()):
            write_payout_sheet(
                market_session.workspace,
                snapshot,
                paid={token for name in paid for token in tokens[name]},
                not_paid={token for name in not_paid for token in tokens[name]},
            )
    return {name for name in tokens if tokens[name]}


def _tokens_of_rows(rows: Sequence[PayoutRow], name: str) -> list[str]:
    """Return the tokens of the rows that a name stands for: a round as `round-2`, a pseudonym, or references."""
    words = set(_token_in(name).split())
    whole_round = re.fullmatch(r"round[- ]([0-9]{1,9})", _token_in(name))
    tokens = []
    for row in rows:
        is_in_round = whole_round is not None and int(whole_round[1]) == row.round
        if is_in_round or words & {row.participant, *row.references.split()}:
            tokens += row.references.split()
    return tokens


def mark_paid(market_session: MarketSession, reference: str) -> None:
    """Record a payment that the researcher saw on the marketplace, or made some other way."""
    _conclude(market_session, reference, PaymentState.PAID)


def cancel(market_session: MarketSession, reference: str) -> None:
    """Record that a payment will not be made."""
    _conclude(market_session, reference, PaymentState.CANCELLED)


def mark_not_paid(market_session: MarketSession, reference: str) -> None:
    """Let `pay` send a payment again, unless the marketplace's records show it as paid or may yet do so."""
    with market_session.money_lock():
        snapshot = market_session.snapshot()
        row = _payment_in_doubt(snapshot, reference)
        doubted = (due for due in make_plan(snapshot).dues if due.token == _token_in(reference) and due.in_doubt)
        due = next(doubted, None) if row is None else None
        if due:
            ledger = Ledger(market_session.workspace, snapshot.now)
            with market_session.workspace.store.write() as session:
                entered = ledger.enter_in(session, due, PaymentState.WAITING)
                if entered:
                    entered.checked = True
            return
        if row is None:
            raise UserError("--not-paid takes the reference of a payment whose outcome is in doubt, as `pay` lists it.")
        foreign = row.foreign_bonuses
        if row.state.is_under_way:
            if is_on_record(market_session, snapshot, row):
                raise UserError(f"The marketplace's records show {row.token} as paid. Run `pay` to note that.")
            left = row.changed_at + RECORDS_LAG_SECONDS - snapshot.now
            if left > 0:
                raise UserError(f"{row.token} may still be on its way. Look again in {left // 60 + 1:.0f} minutes.")
        elif row.state is PaymentState.DOUBTED:
            foreign = unexplained_bonuses(
                market_session, snapshot.submission_by_key[row.submission_key or ""], row.cents
            )
        with market_session.workspace.store.write() as session:
            stored = session.get_one(LedgerRow, (row.mode, row.token))
            stored.state = PaymentState.WAITING
            stored.note = ""
            stored.batch_key = None
            stored.foreign_bonuses = foreign


def _conclude(market_session: MarketSession, reference: str, state: PaymentState) -> None:
    with market_session.money_lock():
        snapshot = market_session.snapshot()
        ledger = Ledger(market_session.workspace, snapshot.now)
        reference = _token_in(reference)
        if reference in snapshot.ledger and snapshot.ledger[reference].state is state:
            return
        row = _payment_in_doubt(snapshot, reference)
        if row:
            if state is PaymentState.CANCELLED and row.state.is_under_way:
                raise UserError(f"{row.token} may have been paid. Settle it with --paid or --not-paid first.")
            with market_session.workspace.store.write() as session:
                stored = session.get_one(LedgerRow, (row.mode, row.token))
                stored.state = state
                stored.note = ""
                stored.batch_key = None
                if row.route is Route.HIT:
                    stored.route = Route.HAND
                    stored.cost_cents = row.cents
            return
        due = next((due for due in make_plan(snapshot).dues if due.token == reference), None)
        if due is None:
            raise UserError(
                "No open payment has that reference. `pay` lists each one in square brackets, and a link study's "
                "payout sheet has the others."
            )
        if due.route is Route.APPROVAL:
            raise UserError(f"{due.token} is the reward for a submission. Decide it with `review`.")
        ledger.enter(replace(due, route=Route.HAND, cost_cents=due.cents), state)


def _payment_in_doubt(snapshot: PaymentSnapshot, reference: str) -> LedgerRow | None:
    row = snapshot.ledger.get(_token_in(reference))
    if row is None:
        return None
    if row.state is PaymentState.OFFERED and not snapshot.has_lapsed(row):
        raise UserError(f"{row.token} is in a compensation HIT that is still on offer, and could be paid twice.")
    is_in_doubt = row.state.is_under_way or row.state in (PaymentState.DOUBTED, PaymentState.OFFERED)
    return row if is_in_doubt and row.route is not Route.APPROVAL else None


def _token_in(reference: str) -> str:
    """Return the ledger token in a reference that was copied from the output of `pay`."""
    return reference.strip(" []:").lower()
