"""One function says where a person stands, what they did, whether they count and what they have earned.

Their last page, `status`, the console, `review`, `pay`, the quotas and the export all show its answer.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from crowdtrial.hits.marketplace import SubmissionStatus
from crowdtrial.hits.policy import Policy
from crowdtrial.study.participants.standing import Standing, Tally
from crowdtrial.study.payment.rules.matching import GIVEN_UP, MatchKind, SubmissionMatch, group_by_person
from crowdtrial.study.payment.rules.snapshot import PaymentSnapshot, Person
from crowdtrial.study.payment.rules.terms import PayTerms
from crowdtrial.study.store.models import OPEN, Participant, Role, ScreenOut, Trial, TrialStatus
from crowdtrial.study.store.money import Decision, PaymentState


@dataclass(frozen=True, slots=True)
class ParticipantState:
    """A state is the whole truth about one person at one moment. Amounts are in cents."""

    person: Person
    matches: Sequence[SubmissionMatch]
    """These are their submissions, which are the marketplace's word on them."""
    standing: Standing
    whereabouts: str
    """This is their standing with the place in the study that it is at, such as "left in block 2"."""
    share_done: float
    """This is how much of the study they did, from 0 to 1, with each block weighed by its expected time."""
    tally: Tally | None
    """This is how they count toward their sequence's quota, or None if they have no sequence."""
    earned_cents: int
    """This is the reward, or what they get in its place. It is 0 while they work, and for rejected work."""
    is_rewarded: bool
    """The approval of their submission pays that, or has paid it."""
    is_promised: bool
    """The cap keeps room for it. Otherwise they get it only as far as the cap has room left."""
    is_rejected: bool
    score_bonus_cents: int
    """Until their score is known, this is the most that they can get."""
    competes: bool
    """They can win their sequence's best-score bonus."""
    paid_cents: int
    """This is the total of all their payments so far."""

    @property
    def is_paid_without_submitting(self) -> bool:
        """Return whether their pay comes by itself, since they have had a part of it or have no place to submit."""
        has_nothing_to_submit = self.person.is_paid_another_way or self.person.participant.gave_back
        return has_nothing_to_submit and self.earned_cents > 0 and not self.is_rewarded


def participant_state(
    person: Person, matches: Sequence[SubmissionMatch], policy: Policy, alive_at: float | None, now: float
) -> ParticipantState:
    """Return a person's state, from their records, the marketplace's word on them and the time.

    `alive_at` is when a server was last known to be up.
    """
    participant = person.participant
    terms = person.terms
    is_rejected = _is_rejected(matches)
    is_rewarded = any(match.is_rewarded and match.kind is not MatchKind.COMPENSATION for match in matches)
    has_finished = person.did_the_work and not is_rejected
    if is_rejected or participant.role is Role.PREVIEW:
        earned = 0
    elif has_finished or is_rewarded:
        earned = terms.reward_cents
    else:
        earned = _compensation(person, matches, policy, alive_at, now)
    has_a_score = bool(terms.best_bonus_cents) and (person.score is not None or bool(person.unscored))
    may_win = person.standing is not Standing.WITHDRAWN if terms.excluded_can_win else person.tally is Tally.USABLE
    return ParticipantState(
        person=person,
        matches=matches,
        standing=person.standing,
        whereabouts=_whereabouts(person),
        share_done=1.0 if person.did_the_work else terms.share_of_study(_minutes_done(participant, terms)),
        tally=person.tally,
        earned_cents=earned,
        is_rewarded=is_rewarded,
        is_promised=has_finished or _is_promised(participant, policy),
        is_rejected=is_rejected,
        score_bonus_cents=_score_bonus(person) if has_finished else 0,
        competes=has_finished and has_a_score and may_win,
        paid_cents=sum(row.cents for row in person.payments if row.state is PaymentState.PAID),
    )


def participant_states(snapshot: PaymentSnapshot, matches: list[SubmissionMatch]) -> list[ParticipantState]:
    """Return the state of everyone in a snapshot, in order of arrival."""
    by_person = group_by_person(matches)
    return [
        participant_state(person, by_person[person], snapshot.policy, snapshot.run.alive_at, snapshot.now)
        for person in snapshot.people
    ]


def _whereabouts(person: Person) -> str:
    trials = person.participant.trials
    trial = person.participant.trial if person.standing in (Standing.WORKING, Standing.LEFT) else None
    if trial is None:
        return person.standing.value
    if person.standing is Standing.WORKING:
        return trial.status.value + (f" in block {trial.block} of {len(trials)}" if len(trials) > 1 else "")
    if len(trials) > 1:
        return f"left {'before' if trial.started_at is None else 'in'} block {trial.block}"
    return "left in the tutorial" if trial.started_at is None else "left in the trial"


def _is_rejected(matches: Sequence[SubmissionMatch]) -> bool:
    """Return whether every submission that a person made for their trial, and did not give up, is rejected.

    To reject one that would pay them twice is no verdict on their work, so they keep what they have earned.
    """
    no_verdict = (MatchKind.COMPENSATION, MatchKind.PAID_ALREADY)
    rejected = [
        match.action is Decision.REJECT or (match.row.status is SubmissionStatus.REJECTED and not match.action)
        for match in matches
        if match.row.status not in GIVEN_UP and match.kind not in no_verdict and match.row.assignment
    ]
    return bool(rejected) and all(rejected)


def _is_promised(participant: Participant, policy: Policy) -> bool:
    """Return whether the cap must keep room for someone's pay.

    Anyone can open a shared link under one made-up ID after another, so there it does so only once they have worked.
    """
    if policy.is_open_link:
        return participant.has_worked
    return participant.trial is not None


def _score_bonus(person: Person) -> int:
    if not person.terms.score_bonus_cents:
        return 0
    trials = person.participant.trials
    return person.terms.score_bonus([1.0] * len(trials) if person.unscored else [each.score or 0 for each in trials])


def _compensation(
    person: Person, matches: Sequence[SubmissionMatch], policy: Policy, alive_at: float | None, now: float
) -> int:
    """Return the cents that someone without a code has earned."""
    participant = person.participant
    terms = person.terms
    if person.standing is Standing.WORKING or (policy.tracks_places and not person.batch):
        return 0
    is_listed = any(match.batch for match in matches)
    asked_at = person.batch.seen_at if person.batch else 0
    if policy.lists_unsubmitted and not is_listed and asked_at > person.place_lapses_at:
        return 0  # The marketplace would have listed them by now, so their IDs were made up.
    trial = participant.trial
    if not trial:
        return terms.turned_away_cents if person.standing is Standing.TURNED_AWAY and participant.held_place else 0
    server_never_came_back = (alive_at or math.inf) <= (trial.expires_at or 0) < now
    if server_never_came_back and trial.status in OPEN:
        least = terms.reward_cents if trial.status is TrialStatus.RUNNING else terms.compensation_cents
        return max(least, terms.share_of_reward(_minutes_done(participant, terms)))
    return _pay_for_leaving(person, trial)


def _pay_for_leaving(person: Person, last_trial: Trial) -> int:
    """Return the cents of someone who consented and did not finish, whether or not they ever come back."""
    participant = person.participant
    terms = person.terms
    missed_the_pass_mark = participant.screened_out is ScreenOut.PASS_MARK
    ended_by = participant.trial_in(last_trial.block - 1) if missed_the_pass_mark else last_trial
    if ended_by and ended_by.outage_seconds > 0:
        return terms.reward_cents
    if terms.needs_work and not participant.has_worked:
        return 0
    amounts = [terms.share_of_reward(_minutes_done(participant, terms))]
    is_paid_for_time = person.standing is Standing.WITHDRAWN or participant.screened_out is not None
    if is_paid_for_time or last_trial.share_done:
        amounts.append(terms.compensation_cents)
    if is_paid_for_time and participant.ended_at is not None and participant.consented_at is not None:
        amounts.append(terms.share_of_reward((participant.ended_at - participant.consented_at) / 60))
    return min(terms.reward_cents, max(amounts))


def _minutes_done(participant: Participant, terms: PayTerms) -> float:
    """Return the expected minutes of the blocks, and parts of blocks, that a participant has done."""
    minutes = 0.0
    for trial, block in zip(participant.trials, terms.blocks, strict=False):
        share = 1.0 if trial.status is TrialStatus.COMPLETE else trial.share_done or 0.0
        minutes += share * block.minutes
    return minutes
