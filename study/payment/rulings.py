"""What only the researcher can put in the ledger: a bonus for one person, and the last word on a payment."""

from collections.abc import Mapping
from dataclasses import replace

from crowdtrial.config.errors import UserError
from crowdtrial.study.payment.books import Books
from crowdtrial.study.payment.dues import Due
from crowdtrial.study.payment.ledger import Ledger
from crowdtrial.study.payment.plan import make_plan
from crowdtrial.study.payment.records import is_on_record, unexplained_bonuses
from crowdtrial.study.recruitment.desk import Desk
from crowdtrial.study.store.money import LedgerRow, Purpose, Route, State

RECORDS_LAG_SECONDS = 3600
"""Prolific pays a bonus over some minutes. Until this long has passed, its absence proves nothing."""


def extra_bonuses(books: Books, cents_by_name: Mapping[str, int], reason: str) -> list[Due]:
    """The same person, amount and reason are the same bonus, so repeating a command does not pay twice."""
    people = {person.name: person for person in books.people if not person.is_forgotten}
    if not (reason := " ".join(reason.split())):
        raise UserError("A bonus needs a reason, which the worker may read. Give it with --reason.")
    if not cents_by_name.keys() <= people.keys():
        raise UserError("--bonus names someone who is not in this study. Use a pseudonym, such as p0007.")
    return [
        Due(books.token(Purpose.EXTRA, name, cents, reason), Purpose.EXTRA, cents, reason, people[name])
        for name, cents in cents_by_name.items()
    ]


def promise(desk: Desk, bonuses: list[Due]) -> None:
    """Makes extra bonuses due, so that they are paid even if they cannot be sent yet."""
    with desk.alone():
        ledger = Ledger(desk.workspace, desk.clock())
        for due in bonuses:
            ledger.enter(due, State.WAITING)


def mark_paid(desk: Desk, reference: str) -> None:
    """For a payment that the researcher saw on the marketplace, or made some other way."""
    _conclude(desk, reference, State.PAID)


def cancel(desk: Desk, reference: str) -> None:
    _conclude(desk, reference, State.CANCELLED)


def mark_not_paid(desk: Desk, reference: str) -> None:
    """Lets `pay` send it again, unless the marketplace's records say otherwise or may yet do so."""
    with desk.alone():
        books = desk.books()
        row = _unsettled(books, reference)
        if row is None:
            raise UserError("--not-paid takes the reference of a payment whose outcome is in doubt, as `pay` lists it.")
        foreign = row.foreign_bonuses
        if row.state is State.UNKNOWN:
            if is_on_record(desk, books, row):
                raise UserError(f"The marketplace's records show {row.token} as paid. Run `pay` to note that.")
            if (left := row.changed_at + RECORDS_LAG_SECONDS - books.now) > 0:
                raise UserError(f"{row.token} may still be on its way. Look again in {left // 60 + 1:.0f} minutes.")
        elif row.state is State.DOUBTED:
            foreign = unexplained_bonuses(desk, books.submission_by_key[row.submission_key or ""], row.cents)
        with books.store.write() as session:
            stored = session.get_one(LedgerRow, (row.mode, row.token))
            stored.state, stored.note, stored.batch_key, stored.foreign_bonuses = State.WAITING, "", None, foreign


def _conclude(desk: Desk, reference: str, state: State) -> None:
    with desk.alone():
        books = desk.books()
        ledger, reference = Ledger(desk.workspace, books.now), _plain(reference)
        if reference in books.ledger and books.ledger[reference].state is state:
            return
        if row := _unsettled(books, reference):
            if state is State.CANCELLED and row.state is State.UNKNOWN:
                raise UserError(f"{row.token} may have been paid. Settle it with --paid or --not-paid first.")
            with books.store.write() as session:
                stored = session.get_one(LedgerRow, (row.mode, row.token))
                stored.state, stored.note, stored.batch_key = state, "", None
                if row.route is Route.HIT:
                    stored.route, stored.cost_cents = Route.HAND, row.cents
            return
        due = next((due for due in make_plan(books).dues if due.token == reference), None)
        if due is None:
            raise UserError("No open payment has that reference. `pay` lists each one in square brackets.")
        if due.route is Route.APPROVAL:
            raise UserError(f"{due.token} is the reward for a submission. Decide it with `review`.")
        ledger.enter(replace(due, route=Route.HAND, cost_cents=due.cents), state)


def _unsettled(books: Books, reference: str) -> LedgerRow | None:
    row = books.ledger.get(_plain(reference))
    if row and row.state is State.OFFERED and not books.has_lapsed(row):
        raise UserError(f"{row.token} is in a compensation HIT that is still on offer, and could be paid twice.")
    in_doubt = row and row.route is not Route.APPROVAL and row.state in (State.UNKNOWN, State.DOUBTED, State.OFFERED)
    return row if in_doubt else None


def _plain(reference: str) -> str:
    return reference.strip(" []:").lower()
