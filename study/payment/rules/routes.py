"""By which route a payment can reach someone, what that costs, and why it cannot yet."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from crowdtrial.hits.marketplace import SubmissionStatus
from crowdtrial.study.payment.rules.dues import Due
from crowdtrial.study.payment.rules.matching import MatchKind, SubmissionMatch
from crowdtrial.study.payment.rules.snapshot import PaymentSnapshot, Person
from crowdtrial.study.store.money import BatchStage, PaymentState, Purpose, Route


def routed(
    snapshot: PaymentSnapshot, unsent: list[Due], own: Mapping[Person | None, list[SubmissionMatch]]
) -> Iterator[Due]:
    fees = snapshot.policy.fees
    invited = {p for p in snapshot.people if any(row.state is PaymentState.OFFERED for row in p.payments)}
    for due in unsent:
        assert due.person
        route, match, wait = _route(snapshot, due, due.person, own[due.person])
        if route is Route.HIT and not (wait or due.wait):
            if due.person in invited:
                route, wait = Route.BONUS, "it follows as a bonus once they take their compensation HIT"
            invited.add(due.person)
        cost = fees.reward_cost(due.cents) if route is Route.HIT else fees.bonus_cost(due.cents)
        yield replace(due, route=route, match=match, cost_cents=cost, wait=due.wait or wait)


def _route(
    snapshot: PaymentSnapshot, due: Due, person: Person, matches: list[SubmissionMatch]
) -> tuple[Route, SubmissionMatch | None, str]:
    is_base = due.purpose in (Purpose.WORK, Purpose.COMPENSATION)
    if is_base and any(match.needs_decision for match in matches):
        return Route.BONUS, None, "their submission needs your decision in `review`"
    if is_base and any(match.kind is MatchKind.COMPENSATION and match.action for match in matches):
        return Route.BONUS, None, "their compensation HIT is approved first"
    if is_base and any(not match.batch and match.row.status is SubmissionStatus.SUBMITTED for match in matches):
        return Route.BONUS, None, "approve it on the site that the export came from, then import a new export"
    if not person.batch:
        return Route.BONUS, None, "they came through no batch of this study; pay by hand (--paid) or --cancel"
    policy = snapshot.policy
    if not policy.moves_money:
        return Route.BONUS, None, ""
    listed = [match for match in matches if match.batch and match.batch.stage is not BatchStage.GONE]
    if policy.lists_unsubmitted:
        return Route.BONUS, *_with_their_place(policy.name, listed, is_base)
    if is_base and snapshot.may_hold_a_place(person):
        return Route.BONUS, None, "they may still submit; run `pay` again when their place has lapsed"
    if listed:
        return Route.BONUS, listed[0], ""
    wait = f"{policy.name} does not list their submission yet" if snapshot.may_hold_a_place(person) else ""
    return Route.HIT if policy.compensation_places else Route.BONUS, None, wait


def _with_their_place(
    marketplace: str, listed: list[SubmissionMatch], is_base: bool
) -> tuple[SubmissionMatch | None, str]:
    if not listed:
        return None, f"{marketplace} does not list them; if it never does, --cancel"
    status = listed[0].row.status
    if status is SubmissionStatus.WORKING or (is_base and status is SubmissionStatus.SUBMITTED):
        return None, f"their submission on {marketplace} is still open"
    if is_base and status is SubmissionStatus.OTHER:
        return None, f"{marketplace} may have paid part of it; look there, then --paid or --cancel"
    return listed[0], ""
