"""Who is owed what, and by which route it can reach them. Plain functions of the snapshot."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from statistics import median

from crowdtrial.hits.marketplace import SubmissionStatus
from crowdtrial.hits.money import fees_for, top_up_cents
from crowdtrial.study.accounting.matching import Claim, Match
from crowdtrial.study.accounting.snapshot import PaymentSnapshot, Person
from crowdtrial.study.accounting.terms import floor_cents, least_compensation_cents
from crowdtrial.study.store.models import ParticipantStatus, Role
from crowdtrial.study.store.money import BatchKind, BatchStage, Decision, PaymentState, Purpose, Route

_ByPerson = dict[Person | None, list[Claim]]
_GIVEN_UP = (SubmissionStatus.RETURNED, SubmissionStatus.TIMED_OUT)


@dataclass(frozen=True)
class Due:
    """A payment that `pay` should make."""

    token: str
    purpose: Purpose
    cents: int
    reason: str
    """The worker may see it."""
    person: Person | None
    route: Route = Route.BONUS
    claim: Claim | None = None
    """The submission that is approved, or that the bonus goes with."""
    cost_cents: int = 0
    wait: str = ""
    """Why it cannot be sent yet."""
    is_repeat: bool = False
    """It may have been paid, and the marketplace pays its token at most once."""

    @property
    def name(self) -> str:
        return self.person.name if self.person else self.claim.name if self.claim else ""


def dues(snapshot: PaymentSnapshot, claims: list[Claim]) -> list[Due]:
    """In the order in which a tight budget pays them."""
    own: _ByPerson = defaultdict(list)
    for claim in claims:
        own[claim.person].append(claim)
    people = [person for person in snapshot.people if not person.is_forgotten and not _is_rejected(own[person])]
    finishers = [person for person in people if person.did_the_work]
    found = [
        *(due for person in people if (due := _base(snapshot, person, own[person]))),
        *_best_bonuses(snapshot, finishers),
        *_score_bonuses(snapshot, finishers),
        *_top_ups(snapshot, finishers, own),
        *_extras(snapshot),
    ]
    unsent = [due for due in found if due.cents > 0 and _is_unsent(snapshot, due.token)]
    unsent.sort(key=lambda due: list(Purpose).index(due.purpose))
    return [*_rewards(snapshot, claims), *_repeats(snapshot, own), *_routed(snapshot, unsent, own)]


def approval(snapshot: PaymentSnapshot, claim: Claim) -> Due:
    """The payment that approving a listed submission makes. In a compensation HIT it is the one that was offered."""
    assert claim.batch
    purpose = Purpose.COMPENSATION if claim.batch.kind is BatchKind.COMPENSATION else Purpose.REWARD
    token = snapshot.token(purpose, claim.row.key)
    for row in claim.person.payments if claim.person else ():
        if row.batch_key == claim.batch.key:
            token, purpose = row.token, row.purpose
    cents, cost = claim.batch.reward_cents, claim.batch.place_cost_cents
    return Due(token, purpose, cents, "", claim.person, Route.APPROVAL, claim, cost)


def best_token(snapshot: PaymentSnapshot, condition: str) -> str:
    return snapshot.token(Purpose.BEST, condition)


def unawarded_conditions(snapshot: PaymentSnapshot) -> list[str]:
    return [name for name in snapshot.study.quotas if _is_unsent(snapshot, best_token(snapshot, name))]


def has_ended(snapshot: PaymentSnapshot, role: Role) -> bool:
    """Whether nobody else can finish in this role, so that medians and best scores are final."""
    people = [person for person in snapshot.people if person.trial.role is role]
    if any(person.trial.is_active(snapshot.now) for person in people):
        return False
    if role is Role.MAIN and not snapshot.shortfall:
        return True
    undecided = (
        person for person in people if person.trial.status is ParticipantStatus.ARRIVED and person.trial.invited
    )
    if any(snapshot.now < person.last_arrival + snapshot.hold_seconds for person in undecided):
        return False
    if role is Role.MAIN:
        return not snapshot.run.admitting
    return not any(batch.open_places or batch.working for batch in snapshot.of_kind(BatchKind.PILOT))


def _is_unsent(snapshot: PaymentSnapshot, token: str) -> bool:
    return token not in snapshot.ledger or snapshot.ledger[token].state.can_be_sent


def _is_rejected(claims: list[Claim]) -> bool:
    """Their own trial was rejected, and nothing else of theirs stands."""
    rejected = [
        claim.action is Decision.REJECT or (claim.row.status is SubmissionStatus.REJECTED and not claim.action)
        for claim in claims
        if claim.row.status not in _GIVEN_UP and claim.match is not Match.COMPENSATION and claim.row.assignment
    ]
    return bool(rejected) and all(rejected)


def _rewards(snapshot: PaymentSnapshot, claims: list[Claim]) -> Iterator[Due]:
    elsewhere = {claim.person for claim in claims if not claim.batch and claim.row.status is SubmissionStatus.APPROVED}
    for claim in claims:
        if claim.action is Decision.APPROVE and not (snapshot.is_link and claim.person in elsewhere):
            yield approval(snapshot, claim)


def _repeats(snapshot: PaymentSnapshot, own: _ByPerson) -> Iterator[Due]:
    """Exactly as first sent. Never on Prolific, where each call pays again."""
    for person in snapshot.people if snapshot.study.recruitment.marketplace != "prolific" else ():
        for row in person.payments:
            if row.state is PaymentState.UNKNOWN and row.route is Route.BONUS and not person.is_forgotten:
                claim = next((claim for claim in own[person] if claim.row.key == row.submission_key), None)
                due = Due(row.token, row.purpose, row.cents, row.reason, person, row.route, claim, row.cost_cents)
                yield replace(due, is_repeat=True)


def _reward_of(snapshot: PaymentSnapshot, person: Person) -> int:
    batch = snapshot.batch_of(person)
    return batch.reward_cents if batch else snapshot.study.payment.reward_cents


def _base(snapshot: PaymentSnapshot, person: Person, claims: list[Claim]) -> Due | None:
    """What stands in for the reward of someone who has no submission to approve."""
    for claim in claims:
        rewarded = claim.row.status is SubmissionStatus.APPROVED or claim.action is Decision.APPROVE
        if rewarded and claim.match is not Match.COMPENSATION:
            return None
    if person.did_the_work:
        purpose, cents, reason = (
            Purpose.WORK,
            _reward_of(snapshot, person),
            "Your reward for the trial that you finished.",
        )
    else:
        purpose, cents, reason = Purpose.COMPENSATION, _compensation(snapshot, person), "For the time that you gave us."
    earlier = person.base_payments
    token = snapshot.token("base", person.name, len(earlier))
    return Due(token, purpose, cents - sum(row.cents for row in earlier), reason, person)


def _compensation(snapshot: PaymentSnapshot, person: Person) -> int:
    trial, link = person.trial, snapshot.study.recruitment.link
    if trial.is_active(snapshot.now) or not snapshot.batch_of(person):
        return 0
    reward, least = _reward_of(snapshot, person), least_compensation_cents(snapshot.study)
    server_never_came_back = (snapshot.run.alive_at or math.inf) <= (trial.expires_at or 0)
    if trial.outage_seconds > 0 or (trial.status is ParticipantStatus.RUNNING and server_never_came_back):
        return reward
    if trial.status is ParticipantStatus.TUTORIAL and server_never_came_back:
        return least
    if trial.status is ParticipantStatus.WITHDRAWN:
        spent = (trial.ended_at or trial.arrived_at) - (trial.consented_at or trial.arrived_at)
        return min(reward, max(least, math.ceil(reward * spent / (60 * snapshot.study.task.expected_minutes))))
    anonymous = snapshot.is_link and not (link.single_use or link.require_id)
    return least if trial.status is ParticipantStatus.TURNED_AWAY and not anonymous else 0


def _best_bonuses(snapshot: PaymentSnapshot, finishers: list[Person]) -> Iterator[Due]:
    if not has_ended(snapshot, Role.MAIN):
        return
    for condition in snapshot.study.quotas:
        rivals = [p for p in finishers if p.trial.role is Role.MAIN and p.trial.condition == condition]
        if scored := [person for person in rivals if person.trial.score is not None]:
            best = min(scored, key=lambda person: (-(person.trial.score or 0), person.trial.ended_at))
            cents = snapshot.study.payment.best_bonus_cents
            yield Due(
                best_token(snapshot, condition), Purpose.BEST, cents, "You had the best score in your group.", best
            )


def _score_bonuses(snapshot: PaymentSnapshot, finishers: list[Person]) -> Iterator[Due]:
    for person in finishers:
        cents = round(snapshot.study.payment.score_bonus_cents * min(1, max(0, person.trial.score or 0)))
        yield Due(snapshot.token(Purpose.SCORE, person.name), Purpose.SCORE, cents, "Your bonus for accuracy.", person)


def _top_ups(snapshot: PaymentSnapshot, finishers: list[Person], own: _ByPerson) -> Iterator[Due]:
    groups = defaultdict(list)
    for person in finishers:
        groups[person.trial.role, person.trial.condition].append(person)
    for (role, _), people in groups.items():
        seconds = median(_seconds_taken(snapshot, person, own[person]) for person in people)
        wait = "" if has_ended(snapshot, role) else "the median time is final when recruitment ends"
        for person in people:
            cents = top_up_cents(_reward_of(snapshot, person), seconds, floor_cents(snapshot.study))
            reason = "The study took longer than we expected, so this raises your hourly pay."
            yield Due(snapshot.token(Purpose.TOP_UP, person.name), Purpose.TOP_UP, cents, reason, person, wait=wait)


def _seconds_taken(snapshot: PaymentSnapshot, person: Person, claims: list[Claim]) -> float:
    """Prolific judges by its own clock. MTurk's would count the time that a HIT spends in a worker's queue."""
    for row in (claim.row for claim in claims if snapshot.study.recruitment.marketplace == "prolific"):
        if row.accepted_at is not None and row.submitted_at is not None:
            return row.submitted_at - row.accepted_at
    trial = person.trial
    came = next((visit.arrived_at for visit in person.visits if not visit.repeat), trial.arrived_at)
    return min(trial.ended_at or came, trial.deadline or math.inf) - came


def _extras(snapshot: PaymentSnapshot) -> Iterator[Due]:
    for person in snapshot.people:
        for row in person.payments:
            if row.purpose is Purpose.EXTRA and not person.is_forgotten:
                yield Due(row.token, row.purpose, row.cents, row.reason, person)


def _routed(snapshot: PaymentSnapshot, unsent: list[Due], own: _ByPerson) -> Iterator[Due]:
    fees = fees_for(snapshot.study.recruitment)
    invited = {p for p in snapshot.people if any(row.state is PaymentState.OFFERED for row in p.payments)}
    for due in unsent:
        assert due.person
        route, claim, wait = _route(snapshot, due, due.person, own[due.person])
        if route is Route.HIT and not (wait or due.wait):
            if due.person in invited:
                route, wait = Route.BONUS, "it follows as a bonus once they take their compensation HIT"
            invited.add(due.person)
        cost = fees.reward_cost(due.cents) if route is Route.HIT else fees.bonus_cost(due.cents)
        yield replace(due, route=route, claim=claim, cost_cents=cost, wait=due.wait or wait)


def _route(snapshot: PaymentSnapshot, due: Due, person: Person, claims: list[Claim]) -> tuple[Route, Claim | None, str]:
    is_base = due.purpose in (Purpose.WORK, Purpose.COMPENSATION)
    if is_base and any(claim.needs_decision for claim in claims):
        return Route.BONUS, None, "their submission needs your decision in `review`"
    if is_base and any(claim.match is Match.COMPENSATION and claim.action for claim in claims):
        return Route.BONUS, None, "their compensation HIT is approved first"
    if is_base and any(not claim.batch and claim.row.status is SubmissionStatus.SUBMITTED for claim in claims):
        return Route.BONUS, None, "approve it on the site that the export came from, then import a new export"
    if not snapshot.batch_of(person):
        return Route.BONUS, None, "they came through no batch of this study; pay by hand (--paid) or --cancel"
    if snapshot.is_link:
        return Route.BONUS, None, ""
    listed = [claim for claim in claims if claim.batch and claim.batch.stage is not BatchStage.GONE]
    if snapshot.study.recruitment.marketplace == "prolific":
        return Route.BONUS, *_on_prolific(listed, is_base)
    if is_base and snapshot.may_hold_a_place(person):
        return Route.BONUS, None, "they may still submit; run `pay` again when their HIT's time is up"
    if listed:
        return Route.BONUS, listed[0], ""
    return Route.HIT, None, "MTurk does not list their submission yet" if snapshot.may_hold_a_place(person) else ""


def _on_prolific(listed: list[Claim], is_base: bool) -> tuple[Claim | None, str]:
    if not listed:
        return None, "Prolific does not list them; if it never does, --cancel"
    status = listed[0].row.status
    if status is SubmissionStatus.WORKING or (is_base and status is SubmissionStatus.SUBMITTED):
        return None, "their submission on Prolific is still open"
    if is_base and status is SubmissionStatus.OTHER:
        return None, "Prolific may have paid part of it; look there, then --paid or --cancel"
    return listed[0], ""
