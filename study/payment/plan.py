"""What `pay` would do now, and where that leaves each person."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum

from crowdtrial.hits.marketplace import Status as PlaceStatus
from crowdtrial.study.payment.books import Books
from crowdtrial.study.payment.budget import Budget, budget, within_cap
from crowdtrial.study.payment.dues import Due, dues, has_ended, unawarded_conditions
from crowdtrial.study.payment.matching import Claim, Finding, match
from crowdtrial.study.payment.terms import money
from crowdtrial.study.store.models import Role
from crowdtrial.study.store.money import BatchKind, Decision, LedgerRow, Purpose, Route, State


@dataclass(frozen=True)
class Plan:
    books: Books
    claims: list[Claim]
    dues: list[Due]
    budget: Budget

    @property
    def ready(self) -> list[Due]:
        return [due for due in self.dues if not due.wait]

    @property
    def refusals(self) -> list[Claim]:
        """Rejections and requests to return that have yet to be delivered."""
        return [claim for claim in self.claims if claim.action in (Decision.REJECT, Decision.RETURN)]

    @property
    def notes(self) -> list[str]:
        """What is still to come for nobody in particular."""
        books = self.books
        advertised = books.study.payment.best_bonus_cents and books.of_kind(BatchKind.MAIN)
        if advertised and unawarded_conditions(books) and not has_ended(books, Role.MAIN):
            return ["The best-score bonuses are paid once recruitment has ended and everyone has finished."]
        return []

    @property
    def warnings(self) -> list[str]:
        """What to know before agreeing to it."""
        if self.books.shortfall and any(due.purpose is Purpose.BEST for due in self.ready):
            return ["Recruitment stopped short of the quotas. A best-score bonus is paid once, even if you relaunch."]
        return []


def make_plan(books: Books) -> Plan:
    claims = match(books)
    owed = within_cap(books, dues(books, claims))
    pilots = sum(batch.wanted_places for batch in books.of_kind(BatchKind.PILOT)) if books.run.piloting else None
    return Plan(books, claims, owed, budget(books, owed, pilots))


class Result(StrEnum):
    """From the most pressing."""

    FAILED = "failed"
    WAITING = "waiting"
    PAID = "paid"
    NOTHING_OWED = "nothing owed"


@dataclass(frozen=True)
class Outcome:
    participant: str
    """The pseudonym, or for a stranger the assignment ID."""
    result: Result
    paid_cents: int
    """In all runs so far, without fees."""
    notes: list[str]


def outcomes(plan: Plan) -> list[Outcome]:
    """One for everyone who came to the study or handed something in."""
    books = plan.books
    names = {person.trial.id: person.name for person in books.people}
    strangers = {claim.row.key: claim.name for claim in plan.claims}
    events: dict[str, list[tuple[Result, str]]] = {name: [] for name in names.values()}
    paid: dict[str, int] = defaultdict(int)
    still_due = {due.token for due in plan.dues}
    for name, result, note in [*_of_dues(plan), *_of_claims(plan)]:
        events.setdefault(name, []).append((result, note))
    for row in books.ledger.values():
        name = names.get(row.participant_id or 0) or strangers[row.submission_key or ""]
        paid[name] += row.cents * (row.state is State.PAID)
        if row.token not in still_due and (event := _of_row(books, row)):
            events.setdefault(name, []).append(event)
    for person in books.people:
        if person.trial.is_active(books.now):
            events[person.name].append((Result.WAITING, "still working"))
    return [
        Outcome(
            name,
            min((result for result, _ in found), key=list(Result).index, default=Result.NOTHING_OWED),
            paid[name],
            [note for _, note in found if note],
        )
        for name, found in events.items()
    ]


def _describe(books: Books, payment: Due | LedgerRow, why: str) -> str:
    return f"{payment.purpose} {money(books.study, payment.cents)} [{payment.token}]: {why}"


def _of_dues(plan: Plan) -> Iterator[tuple[str, Result, str]]:
    for due in plan.dues:
        row = None if due.wait else plan.books.ledger.get(due.token)
        result = Result.FAILED if row and row.state is State.FAILED else Result.WAITING
        yield due.name, result, _describe(plan.books, due, due.wait or (row and row.note) or "not sent yet; run `pay`")


def _of_claims(plan: Plan) -> Iterator[tuple[str, Result, str]]:
    for claim in plan.claims:
        row = claim.row
        if claim.needs_decision:
            yield claim.name, Result.WAITING, f"{claim.finding}; decide with `review`"
        elif claim.action in (Decision.REJECT, Decision.RETURN):
            result = Result.FAILED if row.problem else Result.WAITING
            yield claim.name, result, f"{claim.action}: {row.problem or 'not sent yet; run `pay`'}"
        elif claim.batch and row.status is PlaceStatus.SUBMITTED and row.decision is Decision.RETURN:
            yield claim.name, Result.WAITING, "was asked to return the submission"
        elif claim.batch and row.status is PlaceStatus.REJECTED and not claim.action:
            yield claim.name, Result.NOTHING_OWED, "rejected"
        elif not claim.batch and claim.person and row.status is PlaceStatus.APPROVED:
            yield claim.name, Result.PAID, "approved on the site that the export came from"
        elif claim.batch and claim.finding is Finding.NO_TRIAL and not claim.action:
            yield claim.name, Result.NOTHING_OWED, ""


def _of_row(books: Books, row: LedgerRow) -> tuple[Result, str] | None:
    match row.state:
        case State.PAID:
            return (Result.PAID, "") if row.cents else None
        case State.UNKNOWN if row.route is Route.BONUS:
            why = "sent, but the outcome is unknown and the records do not show it yet. Run `pay` later"
            return Result.WAITING, _describe(
                books, row, f"{why}, or look on the marketplace and use --paid or --not-paid"
            )
        case State.DOUBTED:
            why = "not sent, as Prolific already shows a bonus of this amount. Say --paid, or --not-paid to send it"
            return Result.FAILED, _describe(books, row, why)
        case State.OFFERED if books.has_lapsed(row):
            why = "their compensation HIT expired. Offer it again with --not-paid, or use --paid or --cancel"
            return Result.FAILED, _describe(books, row, why)
        case State.OFFERED:
            return Result.WAITING, _describe(books, row, row.note or "offered in a compensation HIT, not taken yet")
        case State.CANCELLED:
            return Result.NOTHING_OWED, _describe(books, row, "cancelled")
    return None
