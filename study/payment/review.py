"""Record the researcher's decisions about submissions. `pay` delivers them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from crowdtrial.config.errors import UserError
from crowdtrial.hits.marketplace import SubmissionStatus
from crowdtrial.study.participants.standing import Tally
from crowdtrial.study.payment.rules.matching import MatchKind, SubmissionMatch, match_submissions
from crowdtrial.study.payment.rules.snapshot import PaymentSnapshot
from crowdtrial.study.payment.rules.state import ParticipantState, participant_states
from crowdtrial.study.recruitment.market_session import MarketSession
from crowdtrial.study.store.money import Decision, SubmissionRow

_DECIDABLE = {
    Decision.APPROVE: (SubmissionStatus.SUBMITTED, SubmissionStatus.REJECTED, SubmissionStatus.APPROVED),
    Decision.REJECT: (SubmissionStatus.SUBMITTED, SubmissionStatus.REJECTED),
    Decision.RETURN: (SubmissionStatus.SUBMITTED, SubmissionStatus.WORKING),
}
"""Each decision can be made in these statuses. Repeating one that was delivered is no error."""


@dataclass(frozen=True)
class ReviewedSubmission:
    """This describes a submission that `pay` will act on, or that needs a decision first."""

    participant: str
    assignment: str
    finding: str
    excluded: bool
    """The screening leaves its trial out of the analysis, which is no reason to refuse payment."""
    action: str
    """It is `approve`, `reject`, `return` or `undecided`."""
    proposed: bool
    """The action is crowdtrial's proposal, and not a decision of the researcher's."""
    status: str
    """This is where the participant stands, as in `status`. It is empty for a stranger."""
    earned_cents: int
    """This is the reward, or the part of it that they have earned. An approval always pays the whole."""


def review(snapshot: PaymentSnapshot) -> list[ReviewedSubmission]:
    """Return the submissions that `pay` will act on, and those that need a decision first."""
    matches = match_submissions(snapshot)
    states = {state.person: state for state in participant_states(snapshot, matches)}
    open_matches = sorted((match for match in matches if match.action or match.needs_decision), key=lambda m: m.name)
    return [_reviewed(snapshot, match, states[match.person] if match.person else None) for match in open_matches]


def _reviewed(snapshot: PaymentSnapshot, match: SubmissionMatch, state: ParticipantState | None) -> ReviewedSubmission:
    finding = match.kind.value
    if state and match.needs_decision and match.kind in (MatchKind.UNFINISHED, MatchKind.LEFT):
        earned = snapshot.show(state.earned_cents)
        finding += f" ({state.whereabouts}; did {state.share_done:.0%} of the work, and earned {earned})"
    return ReviewedSubmission(
        participant=state.person.name if state else "",
        assignment=match.row.assignment,
        finding=finding,
        excluded=state is not None and state.tally is Tally.EXCLUDED,
        action=match.action or "undecided",
        proposed=bool(match.action and not match.row.decision),
        status=state.whereabouts if state else "",
        earned_cents=state.earned_cents if state else 0,
    )


def resolve(
    snapshot: PaymentSnapshot, names: Mapping[Decision, Sequence[str]], reason: str
) -> list[tuple[SubmissionMatch, Decision]]:
    """Check decisions and return their submissions, without recording them. A name is a pseudonym or assignment ID."""
    matches = [match for match in match_submissions(snapshot) if match.batch]
    chosen: dict[str, tuple[SubmissionMatch, Decision]] = {}
    for decision, named in names.items():
        for name in named:
            _check_reason(snapshot, decision, reason.strip())
            match = _find(matches, name, decision)
            _, first_decision = chosen.setdefault(match.row.key, (match, decision))
            if first_decision is not decision:
                raise UserError(f"You gave two different decisions for {match.name}. Give one.")
    return list(chosen.values())


def decide(market_session: MarketSession, names: Mapping[Decision, Sequence[str]], reason: str = "") -> None:
    """Record all of the decisions or none."""
    with market_session.money_lock():
        chosen = resolve(market_session.snapshot(), names, reason)
        with market_session.workspace.store.write() as session:
            for match, decision in chosen:
                row = session.get_one(SubmissionRow, (match.row.mode, match.row.key))
                row.delivered = row.delivered and row.decision is decision
                row.decision = decision
                row.reason = reason.strip()
                row.problem = ""


def _check_reason(snapshot: PaymentSnapshot, decision: Decision, reason: str) -> None:
    least, most = snapshot.policy.reason_lengths
    if decision is Decision.RETURN and not snapshot.policy.can_request_return:
        raise UserError("Only Prolific can ask someone to return a submission. Approve or reject it.")
    if decision is not Decision.APPROVE and not reason:
        raise UserError("This needs a reason, which the worker will read. Give it with --reason.")
    if decision is Decision.REJECT and not least <= len(reason) <= most:
        raise UserError(f"The reason has {len(reason)} characters, and this marketplace needs {least} to {most:,}.")


def _find(matches: list[SubmissionMatch], name: str, decision: Decision) -> SubmissionMatch:
    wanted = name.strip().casefold()
    named = [
        match for match in matches if wanted and wanted in (match.name.casefold(), match.row.assignment.casefold())
    ]
    named = [match for match in named if match.kind not in (MatchKind.COMPENSATION, MatchKind.FORGOTTEN)]
    if not named:
        raise UserError(
            "No submission has one of the names that you gave. Use a pseudonym or an assignment from `review`."
        )
    if len(named) > 1:
        choices = ", ".join(match.row.assignment for match in named)
        raise UserError(f"{named[0].name} has several submissions. Name one by its assignment: {choices}.")
    match = named[0]
    if match.row.status not in _DECIDABLE[decision]:
        raise UserError(f"The submission of {match.name} is {match.row.status}, so you cannot {decision} it.")
    return match
