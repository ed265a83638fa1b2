"""A pay statement says whether a person is paid, owed nothing, waiting or failed, and why."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from enum import StrEnum

from crowdtrial.hits.marketplace import SubmissionStatus
from crowdtrial.study.participants.standing import Standing
from crowdtrial.study.payment.rules.dues import Due
from crowdtrial.study.payment.rules.matching import MatchKind, SubmissionMatch
from crowdtrial.study.payment.rules.plan import PaymentPlan
from crowdtrial.study.payment.rules.snapshot import RECORDS_LAG_SECONDS, PaymentSnapshot
from crowdtrial.study.store.money import Decision, LedgerRow, PaymentState, Route

UNKNOWN_PAYEES = "since the backup"
"""This name stands for those whom the original of a restored copy paid, and of whom the copy knows nothing else."""


class PaymentResult(StrEnum):
    """Results are listed from the most pressing. A person has the most pressing of their payments' results."""

    FAILED = "failed"
    WAITING = "waiting"
    PAID = "paid"
    NOTHING_OWED = "nothing owed"


@dataclass(frozen=True)
class PayStatement:
    """A statement says what one person has been paid, and what is still open."""

    participant: str
    """This is the pseudonym or, for a stranger, the assignment ID."""
    result: PaymentResult
    paid_cents: int
    """This is the total of all runs so far, without fees."""
    notes: list[str]


def pay_statements(plan: PaymentPlan) -> list[PayStatement]:
    """Return a statement for everyone who came to the study or handed something in."""
    snapshot = plan.snapshot
    names = {person.participant.id: person.name for person in snapshot.people}
    strangers = {match.row.key: match.name for match in plan.matches}
    events: dict[str, list[tuple[PaymentResult, str]]] = {name: [] for name in names.values()}
    paid = Counter({state.person.name: state.paid_cents for state in plan.states})
    still_due = {due.token for due in plan.dues}
    for name, result, note in [*_results_of_dues(plan), *_results_of_submissions(plan)]:
        events.setdefault(name, []).append((result, note))
    for row in snapshot.ledger.values():
        name = names.get(row.participant_id or 0, "")
        if not name:
            name = strangers.get(row.submission_key or "") or (row.payee or {}).get("participant") or UNKNOWN_PAYEES
            if row.state is PaymentState.PAID:
                paid[name] += row.cents
        event = None if row.token in still_due else _result_of_payment(snapshot, row)
        if event:
            events.setdefault(name, []).append(event)
    for state in plan.states:
        if state.standing is Standing.WORKING:
            events[state.person.name].append((PaymentResult.WAITING, "still working"))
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


def _results_of_dues(plan: PaymentPlan) -> Iterator[tuple[str, PaymentResult, str]]:
    for due in plan.dues:
        row = None if due.wait else plan.snapshot.ledger.get(due.token)
        result = PaymentResult.FAILED if row and row.state is PaymentState.FAILED else PaymentResult.WAITING
        why = due.wait or (row and row.note) or "not sent yet; run `pay`"
        yield due.name, result, _describe(plan.snapshot, due, why)


def _results_of_submissions(plan: PaymentPlan) -> Iterator[tuple[str, PaymentResult, str]]:
    for match in plan.matches:
        row = match.row
        if match.needs_decision:
            note = f"{match.kind}; decide with `review`{_automatic_approval_note(plan, match)}"
            yield match.name, PaymentResult.WAITING, note
        elif match.action in (Decision.REJECT, Decision.RETURN):
            result = PaymentResult.FAILED if row.problem else PaymentResult.WAITING
            yield match.name, result, f"{match.action}: {row.problem or 'not sent yet; run `pay`'}"
        elif match.batch and row.status is SubmissionStatus.SUBMITTED and row.decision is Decision.RETURN:
            note = f"was asked to return the submission{_automatic_approval_note(plan, match)}"
            yield match.name, PaymentResult.WAITING, note
        elif match.batch and row.status is SubmissionStatus.REJECTED and not match.action:
            yield match.name, PaymentResult.NOTHING_OWED, "rejected"
        elif not match.batch and match.person and row.status is SubmissionStatus.APPROVED:
            yield match.name, PaymentResult.PAID, "approved on the site that the export came from"
        elif match.batch and match.kind is MatchKind.NO_TRIAL and not match.action:
            yield match.name, PaymentResult.NOTHING_OWED, ""


def _automatic_approval_note(plan: PaymentPlan, match: SubmissionMatch) -> str:
    """Say when the marketplace will approve an undecided submission, as it does even for someone who declined."""
    policy = plan.snapshot.policy
    if policy.auto_approve_days is None or match.row.submitted_at is None:
        return ""
    date = datetime.fromtimestamp(match.row.submitted_at + policy.auto_approve_days * 86_400, UTC)
    return f", or {policy.name} approves it on {date:%Y-%m-%d}"


def _result_of_payment(snapshot: PaymentSnapshot, row: LedgerRow) -> tuple[PaymentResult, str] | None:
    match row.state:
        case PaymentState.PAID:
            return (PaymentResult.PAID, "") if row.cents else None
        case PaymentState.UNKNOWN if row.route is Route.BONUS:
            why = "sent, but the outcome is unknown. Run `pay` later, or look on the site and use --paid or --not-paid"
            return PaymentResult.WAITING, _describe(snapshot, row, why)
        case PaymentState.ACCEPTED if snapshot.now < row.changed_at + RECORDS_LAG_SECONDS:
            why = (
                f"{snapshot.policy.name} has accepted it, and pays within minutes. "
                "The console's Pay page, or `pay`, then shows it as paid"
            )
            return PaymentResult.WAITING, _describe(snapshot, row, why)
        case PaymentState.ACCEPTED:
            why = (
                "accepted long ago, but not shown as paid. Run `pay`, or look on the site and use --paid or --not-paid"
            )
            return PaymentResult.WAITING, _describe(snapshot, row, why)
        case PaymentState.DOUBTED:
            why = f"not sent: {snapshot.policy.name} shows a bonus of this amount. Use --paid, or --not-paid to send it"
            return PaymentResult.FAILED, _describe(snapshot, row, why)
        case PaymentState.OFFERED if snapshot.has_lapsed(row):
            why = "their compensation HIT expired. Offer it again with --not-paid, or use --paid or --cancel"
            return PaymentResult.FAILED, _describe(snapshot, row, why)
        case PaymentState.OFFERED:
            why = row.note or "offered in a compensation HIT, not taken yet"
            return PaymentResult.WAITING, _describe(snapshot, row, why)
        case PaymentState.CANCELLED:
            return PaymentResult.NOTHING_OWED, _describe(snapshot, row, "cancelled")
    return None
