"""These rules say whose trial each submission stands for.

The marketplace vouches for a submission's worker ID and for nothing else: URL parameters are unsigned, assignment IDs
are reissued and codes get passed around. So the worker ID decides, and a code alone counts only in an imported file.
"""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from enum import StrEnum

from crowdtrial.hits.addresses import return_code
from crowdtrial.hits.arrival import Exit
from crowdtrial.hits.marketplace import SubmissionStatus
from crowdtrial.study.payment.rules.snapshot import PaymentSnapshot, Person
from crowdtrial.study.store.money import BatchKind, BatchRow, Decision, SubmissionRow

HANDED_IN = (SubmissionStatus.SUBMITTED, SubmissionStatus.APPROVED, SubmissionStatus.REJECTED, SubmissionStatus.OTHER)
GIVEN_UP = (SubmissionStatus.RETURNED, SubmissionStatus.TIMED_OUT)


class MatchKind(StrEnum):
    """A kind says how a submission relates to the study's trials, in the words that `review` prints."""

    FINISHED = "finished the trial"
    WRONG_CODE = "finished the trial, but entered another code"
    BY_CODE = "entered the code of a finished trial"
    COMPENSATION = "took a compensation HIT"
    SECOND = "is a second submission for one trial"
    PAID_ALREADY = "was already paid in part or in full, and an approval pays the whole reward on top"
    UNFINISHED = "did not finish the trial"
    LEFT = "left without finishing, and Prolific has asked them to return the place"
    FORGOTTEN = "was forgotten on request"
    SHARED_CODE = "entered a code that someone else earned or entered too"
    NO_TRIAL = "has no trial under this worker ID or code"


@dataclass(frozen=True)
class SubmissionMatch:
    """A match is one submission, together with the person whom it stands for."""

    row: SubmissionRow
    person: Person | None
    kind: MatchKind
    batch: BatchRow | None
    """This is None unless the marketplace listed the submission."""

    @property
    def is_earned(self) -> bool:
        return self.kind in (MatchKind.FINISHED, MatchKind.WRONG_CODE, MatchKind.BY_CODE, MatchKind.COMPENSATION)

    @property
    def is_matched(self) -> bool:
        return self.kind not in (MatchKind.SHARED_CODE, MatchKind.NO_TRIAL)

    @property
    def action(self) -> Decision | None:
        """Return what `pay` will do with it: the researcher's decision, or else approve what was earned."""
        row = self.row
        if (
            not self.batch
            or self.kind is MatchKind.FORGOTTEN
            or row.status is SubmissionStatus.APPROVED
            or row.delivered
        ):
            return None
        if row.decision:
            return row.decision
        if self.is_earned and row.status is SubmissionStatus.SUBMITTED:
            return Decision.APPROVE
        return None

    @property
    def is_rewarded(self) -> bool:
        """Return whether it is approved, or will be by the next `pay`."""
        return self.row.status is SubmissionStatus.APPROVED or self.action is Decision.APPROVE

    @property
    def needs_decision(self) -> bool:
        undecided = self.row.status is SubmissionStatus.SUBMITTED and not self.row.decision and not self.is_earned
        return undecided and self.batch is not None and self.kind is not MatchKind.FORGOTTEN

    @property
    def name(self) -> str:
        """Return the pseudonym or, for a stranger, the assignment ID."""
        return self.person.name if self.person else self.row.assignment or self.row.key[:12]


def match_submissions(snapshot: PaymentSnapshot) -> list[SubmissionMatch]:
    """Match every submission to a person. The one that stands for a trial comes before any second one."""
    by_worker = {person.worker_key: person for person in snapshot.people}
    by_code = {
        snapshot.keys.code(person.participant.code): person for person in snapshot.people if person.participant.code
    }
    # The link lists each trial under its own ID, which says nothing about who hands its code in on another site.
    handed_in = [row for row in snapshot.submissions if snapshot.policy.tracks_places or not row.listed]
    submitters = {row.worker_key for row in handed_in}
    entrants = Counter(code for code, _ in {(row.code_key, row.worker_key) for row in handed_in})
    return_keys = {snapshot.keys.code(return_code(snapshot.keys.secret, reason)) for reason in Exit}
    by_reference = {}
    if handed_in and not snapshot.policy.moves_money:
        by_reference = {snapshot.keys.code(snapshot.keys.reference(person.name)): person for person in snapshot.people}

    matches = []
    for row in sorted(snapshot.submissions, key=_precedence):
        person = by_worker.get(row.worker_key) or by_reference.get(row.code_key)
        code_owner = by_code.get(row.code_key)
        batch = snapshot.batch_by_id.get(row.batch) if row.listed else None
        if row.forgotten or (person and person.is_forgotten):
            kind = MatchKind.FORGOTTEN
        elif person and batch and batch.kind is BatchKind.COMPENSATION:
            kind = MatchKind.COMPENSATION
        elif person and person.did_the_work:
            has_right_code = code_owner is person or not snapshot.policy.code_is_personal
            kind = MatchKind.FINISHED if has_right_code else MatchKind.WRONG_CODE
        elif person and row.code_key in return_keys:
            kind = MatchKind.LEFT
        elif code_owner is None:
            kind = MatchKind.UNFINISHED if person else MatchKind.NO_TRIAL
        elif not row.listed and code_owner.worker_key not in submitters and entrants[row.code_key] == 1:
            person = code_owner
            kind = MatchKind.BY_CODE
        else:
            kind = MatchKind.SHARED_CODE
        matches.append(SubmissionMatch(row, person, kind, batch))
    return _one_reward_each(matches, snapshot.policy.tracks_places)


def group_by_person(matches: list[SubmissionMatch]) -> dict[Person | None, list[SubmissionMatch]]:
    """Return each person's submissions. Someone with none gets an empty list, and strangers are under None."""
    by_person = defaultdict(list)
    for match in matches:
        by_person[match.person].append(match)
    return by_person


def _precedence(row: SubmissionRow) -> tuple[int, float]:
    order = (SubmissionStatus.APPROVED, SubmissionStatus.SUBMITTED, SubmissionStatus.WORKING)
    rank = order.index(row.status) if row.status in order else len(order)
    return rank, math.inf if row.submitted_at is None else row.submitted_at


def _one_reward_each(matches: list[SubmissionMatch], tracks_places: bool) -> list[SubmissionMatch]:
    """Mark the submissions that would reward one trial twice."""
    seen = set()
    result = []
    for match in matches:
        person = match.person
        if person and match.is_earned and match.kind is not MatchKind.COMPENSATION:
            # A listing and an imported file can each have a row for one submission.
            is_copy = not match.row.assignment if tracks_places else match.row.listed
            trial = (person, is_copy)
            if trial in seen:
                match = replace(match, kind=MatchKind.SECOND)
            elif _is_paid_another_way(match, person):
                match = replace(match, kind=MatchKind.PAID_ALREADY)
            seen.add(trial)
        result.append(match)
    return result


def _is_paid_another_way(match: SubmissionMatch, person: Person) -> bool:
    can_be_approved = match.row.status in (SubmissionStatus.SUBMITTED, SubmissionStatus.REJECTED)
    return match.batch is not None and can_be_approved and person.is_paid_another_way
