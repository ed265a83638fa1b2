"""Where each person stands: paid, owed nothing, waiting or failed, and why."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from enum import StrEnum

from crowdtrial.hits.marketplace import SubmissionStatus
from crowdtrial.study.payment.rules.dues import Due
from crowdtrial.study.payment.rules.matching import MatchKind, SubmissionMatch
from crowdtrial.study.payment.rules.plan import PaymentPlan
from crowdtrial.study.payment.rules.snapshot import RECORDS_LAG_SECONDS, PaymentSnapshot
from crowdtrial.study.store.money import Decision, LedgerRow, PaymentState, Route

LOST = "since the backup"
"""Stands for those whom the original of a restored copy paid, and of whom the copy knows nothing else."""


class PaymentResult(StrEnum):
    """From the most pressing."""

    FAILED = "failed"
    WAITING = "waiting"
    PAID = "paid"
    NOTHING_OWED = "nothing owed"


@dataclass(frozen=True)
class PayStatement:
    participant: str
    """The pseudonym, or for a stranger the assignment ID."""
    result: PaymentResult
    paid_cents: int
    """In all runs so far, without fees."""
    notes: list[str]


def pay_statements(plan: PaymentPlan) -> list[PayStatement]:
    """One for everyone who came to the study or handed something in."""
    snapshot = plan.snapshot
    names = {person.participant.id: person.name for person in snapshot.people}
    strangers = {match.row.key: match.name for match in plan.matches}
    events: dict[str, list[tuple[PaymentResult, str]]] = {name: [] for name in names.values()}
    paid: dict[str, int] = defaultdict(int)
    still_due = {due.token for due in plan.dues}
    for name, result, note in [*_of_dues(plan), *_of_matches(plan)]:
        events.setdefault(name, []).append((result, note))
    for row in snapshot.ledger.values():
        name = names.get(row.participant_id or 0) or strangers.get(row.submission_key or "") or LOST
        if row.state is PaymentState.PAID:
            paid[name] += row.cents
        if row.token not in still_due and (event := _of_row(snapshot, row)):
            events.setdefault(name, []).append(event)
    for person in snapshot.people:
        if person.participant.is_active(snapshot.now):
            events[person.name].append((PaymentResult.WAITING, "still working"))
    return [
        PayStatement(
            name,
            min((result for result, _ in found), key=list(PaymentResult).index, default=PaymentResult.NOTHING_OWED),
            paid[name],
            [note for _, note in found if note],
        )
        for name, found in events.items()
    ]


def _describe(snapshot: PaymentSnapshot, payment: Due | LedgerRow, why: str) -> str:
    return f"{payment.purpose} {snapshot.show(payment.cents)} [{payment.token}]: {why}"


def _of_dues(plan: PaymentPlan) -> Iterator[tuple[str, PaymentResult, str]]:
    for due in plan.dues:
        row = None if due.wait else plan.snapshot.ledger.get(due.token)
        result = PaymentResult.FAILED if row and row.state is PaymentState.FAILED else PaymentResult.WAITING
        yield (
            due.name,
            result,
            _describe(plan.snapshot, due, due.wait or (row and row.note) or "not sent yet; run `pay`"),
        )


def _of_matches(plan: PaymentPlan) -> Iterator[tuple[str, PaymentResult, str]]:
    for match in plan.matches:
        row = match.row
        if match.needs_decision:
            yield match.name, PaymentResult.WAITING, f"{match.kind}; decide with `review`{_or_else(plan, match)}"
        elif match.action in (Decision.REJECT, Decision.RETURN):
            result = PaymentResult.FAILED if row.problem else PaymentResult.WAITING
            yield match.name, result, f"{match.action}: {row.problem or 'not sent yet; run `pay`'}"
        elif match.batch and row.status is SubmissionStatus.SUBMITTED and row.decision is Decision.RETURN:
            yield match.name, PaymentResult.WAITING, f"was asked to return the submission{_or_else(plan, match)}"
        elif match.batch and row.status is SubmissionStatus.REJECTED and not match.action:
            yield match.name, PaymentResult.NOTHING_OWED, "rejected"
        elif not match.batch and match.person and row.status is SubmissionStatus.APPROVED:
            yield match.name, PaymentResult.PAID, "approved on the site that the export came from"
        elif match.batch and match.kind is MatchKind.NO_TRIAL and not match.action:
            yield match.name, PaymentResult.NOTHING_OWED, ""


def _or_else(plan: PaymentPlan, match: SubmissionMatch) -> str:
    """Undecided work is paid in the end, even that of someone who declined."""
    days, since = plan.snapshot.policy.auto_approve_days, match.row.submitted_at
    if days is None or since is None:
        return ""
    return (
        f", or {plan.snapshot.policy.name} approves it on {datetime.fromtimestamp(since + days * 86_400, UTC):%Y-%m-%d}"
    )


def _of_row(snapshot: PaymentSnapshot, row: LedgerRow) -> tuple[PaymentResult, str] | None:
    match row.state:
        case PaymentState.PAID:
            return (PaymentResult.PAID, "") if row.cents else None
        case PaymentState.UNKNOWN if row.route is Route.BONUS:
            why = "sent, but the outcome is unknown and the records do not show it yet. Run `pay` later"
            return PaymentResult.WAITING, _describe(
                snapshot, row, f"{why}, or look on the marketplace and use --paid or --not-paid"
            )
        case PaymentState.ACCEPTED if snapshot.now < row.changed_at + RECORDS_LAG_SECONDS:
            why = f"{snapshot.policy.name} has accepted it, and pays within minutes. Run `pay` later to confirm"
            return PaymentResult.WAITING, _describe(snapshot, row, why)
        case PaymentState.ACCEPTED:
            why = "accepted long ago, but not seen as paid. Run `pay`, or look there and use --paid or --not-paid"
            return PaymentResult.WAITING, _describe(snapshot, row, why)
        case PaymentState.DOUBTED:
            why = f"not sent: {snapshot.policy.name} shows a bonus of this amount. Say --paid, or --not-paid to send it"
            return PaymentResult.FAILED, _describe(snapshot, row, why)
        case PaymentState.OFFERED if snapshot.has_lapsed(row):
            why = "their compensation HIT expired. Offer it again with --not-paid, or use --paid or --cancel"
            return PaymentResult.FAILED, _describe(snapshot, row, why)
        case PaymentState.OFFERED:
            return PaymentResult.WAITING, _describe(
                snapshot, row, row.note or "offered in a compensation HIT, not taken yet"
            )
        case PaymentState.CANCELLED:
            return PaymentResult.NOTHING_OWED, _describe(snapshot, row, "cancelled")
    return None
