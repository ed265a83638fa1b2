"""These rules say by which route a payment can reach someone, what that costs, and why it has to wait."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from crowdtrial.hits.marketplace import SubmissionStatus
from crowdtrial.study.payment.rules.dues import Due
from crowdtrial.study.payment.rules.matching import MatchKind, SubmissionMatch
from crowdtrial.study.payment.rules.snapshot import PaymentSnapshot, Person
from crowdtrial.study.payment.rules.state import ParticipantState
from crowdtrial.study.store.money import BatchStage, PaymentState, Purpose, Route


def routed(snapshot: PaymentSnapshot, unsent: list[Due], states: list[ParticipantState]) -> Iterator[Due]:
    """Yield the same dues, each with its route, its cost with fees, and any reason to wait."""
    fees = snapshot.policy.fees
    by_person = {state.person: state.matches for state in states}
    invited = {p for p in snapshot.people if any(row.state is PaymentState.OFFERED for row in p.payments)}
    for due in unsent:
        assert due.person
        route, match, wait = _route(snapshot, due, due.person, by_person[due.person])
        if route is Route.HIT and not (wait or due.wait):
            if due.person in invited:
                route = Route.BONUS
                wait = "it follows as a bonus once they take their compensation HIT"
            invited.add(due.person)
        cost = fees.reward_cost(due.cents) if route is Route.HIT else fees.bonus_cost(due.cents)
        yield replace(due, route=route, match=match, cost_cents=cost, wait=due.wait or wait)


def _route(
    snapshot: PaymentSnapshot, due: Due, person: Person, matches: Sequence[SubmissionMatch]
) -> tuple[Route, SubmissionMatch | None, str]:
    """Return how a payment reaches a person, the submission that it goes with, and any reason to wait."""
    replaces_reward = due.purpose in (Purpose.WORK, Purpose.COMPENSATION)
    if replaces_reward and any(match.needs_decision for match in matches):
        return Route.BONUS, None, "their submission needs your decision in `review`"
    if replaces_reward and any(match.kind is MatchKind.COMPENSATION and match.action for match in matches):
        return Route.BONUS, None, "their compensation HIT is approved first"
    if replaces_reward and any(not match.batch and match.row.status is SubmissionStatus.SUBMITTED for match in matches):
        return Route.BONUS, None, "approve it on the site that the export came from, then import a new export"
    if not person.batch:
        return Route.BONUS, None, "they came through no batch of this study; pay by hand (--paid) or --cancel"
    policy = snapshot.policy
    if not policy.moves_money:
        return Route.BONUS, None, ""
    listed = [match for match in matches if match.batch and match.batch.stage is not BatchStage.GONE]
    if policy.lists_unsubmitted:
        return Route.BONUS, *_submission_for_bonus(policy.name, listed, replaces_reward)
    if replaces_reward and snapshot.may_hold_a_place(person):
        return Route.BONUS, None, "they may still submit; run `pay` again when their place has lapsed"
    if listed:
        return Route.BONUS, listed[0], ""
    wait = f"{policy.name} does not list their submission yet" if snapshot.may_hold_a_place(person) else ""
    return Route.HIT if policy.compensation_places else Route.BONUS, None, wait


def _submission_for_bonus(
    marketplace: str, listed: list[SubmissionMatch], replaces_reward: bool
) -> tuple[SubmissionMatch | None, str]:
    """Return the submission for a bonus, or a reason to wait, on a marketplace that lists everyone who came."""
    if not listed:
        return None, f"{marketplace} does not list them; if it never does, --cancel"
    status = listed[0].row.status
    if status is SubmissionStatus.WORKING or (replaces_reward and status is SubmissionStatus.SUBMITTED):
        return None, f"their submission on {marketplace} is still open"
    if replaces_reward and status is SubmissionStatus.OTHER:
        return None, f"{marketplace} may have paid part of it; look there, then --paid or --cancel"
    return listed[0], ""
