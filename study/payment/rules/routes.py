"""These rules say by which route a payment can reach someone, what that costs, and why it has to wait."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime

from crowdtrial.hits.marketplace import SubmissionStatus
from crowdtrial.study.payment.rules.dues import Due
from crowdtrial.study.payment.rules.matching import MatchKind, SubmissionMatch
from crowdtrial.study.payment.rules.snapshot import IN_PLACE_OF_REWARD, PaymentSnapshot, Person
from crowdtrial.study.payment.rules.state import ParticipantState
from crowdtrial.study.store.money import BatchStage, PaymentState, Route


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
    replaces_reward = due.purpose in IN_PLACE_OF_REWARD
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
    wait = _why_they_may_still_submit(snapshot, person)
    if listed:
        return Route.BONUS, listed[0], wait if replaces_reward else ""
    route = Route.HIT if policy.compensation_places else Route.BONUS
    return route, None, wait


def _why_they_may_still_submit(snapshot: PaymentSnapshot, person: Person) -> str:
    """Return why someone could yet hand in work, whose approval would pay the whole reward, or an empty string.

    After their own place has lapsed they can accept another, and the marketplace does not say who holds those.
    """
    if snapshot.may_hold_a_place(person):
        lapses = datetime.fromtimestamp(math.ceil(person.place_lapses_at / 60) * 60, UTC)
        return f"they may still submit; run `pay` again from {lapses:%Y-%m-%d %H:%M} UTC"
    if snapshot.policy.hides_who_holds_places and any(batch.working for batch in snapshot.study_batches):
        return "someone holds a place, and it may be them; run `pay` again when nobody is working"
    return ""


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
