"""From a worker's arrival to their first trial. Each step locks the run, so arrivals take turns across processes."""

import secrets
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from crowdtrial.hits.arrival import Arrival
from crowdtrial.hits.marketplace import allowed_minutes
from crowdtrial.study.designs.design import Design, store_design
from crowdtrial.study.participants.places import batch_on_offer, holds_a_place, take_over_assignment
from crowdtrial.study.participants.quotas import next_sequence, standing
from crowdtrial.study.participants.seats import free_seat
from crowdtrial.study.store.copies import copy_number
from crowdtrial.study.store.models import (
    OPEN,
    OUT_OF_DATE,
    UNPLACED,
    BarredWorker,
    Participant,
    ParticipantStatus,
    Role,
    Run,
    Trial,
    TrialStatus,
    Visit,
    Worker,
)
from crowdtrial.study.trials.closing import TUTORIAL_SECONDS
from crowdtrial.study.trials.lookup import by_token, visits_of
from crowdtrial.study.workspace import Workspace

VISITOR = "visitor-"
"""How the ID starts that is made up for someone who has none."""

_Result = TypeVar("_Result")
_COUNTS = select(func.count(Participant.id), func.count(Participant.sequence)).where(Participant.role != Role.PREVIEW)


@dataclass(frozen=True)
class _Attempt:
    has_looked: bool = False
    is_trusting: bool = False
    is_last: bool = False


class _MayHaveRoom(Exception):
    """There seems to be no place, but what says so may be out of date."""


@dataclass(frozen=True)
class Admission:
    workspace: Workspace
    look_again: Callable[[float], bool] = lambda now: True
    """Called outside any transaction before someone is turned away, to free what places it can.

    False means that the marketplace could not be asked. It is then trusted that those whom it sends have a place.
    """

    def arrive(self, arrival: Arrival, now: float) -> str | None:
        """The participant's token, or None if they have taken part under another assignment, or used up this link."""
        take_over_assignment(self.workspace.store, self.workspace.policy, arrival, now)
        return self._with_retries(partial(self._arrive, arrival, now), now)

    def consent(self, token: str, now: float, shown: str | None = None) -> None:
        """Fixes their design. `shown` is the hash of the one on the page that they agreed to.

        If that is not theirs, or can no longer be run, they stay where they are, to be asked about today's.
        """
        self._with_retries(partial(self._consent, token, shown, now), now)

    def preview(self, sequence: str, now: float) -> str:
        """The token of a participant for the researcher to be, who counts for nothing."""
        store, design = self.workspace.store, self.workspace.design
        with store.write() as session:
            store.run(session, lock=True)
            store_design(session, store.mode, design, now)
            participant = _new_participant(session, f"preview-{secrets.token_hex(4)}", design, now)
            participant.role, participant.sequence = Role.PREVIEW, sequence
            return participant.token

    def decline(self, token: str) -> None:
        with self.workspace.store.write() as session:
            participant = by_token(session, token, lock=True)
            if participant.status is ParticipantStatus.ARRIVED:
                participant.status = ParticipantStatus.DECLINED

    def _with_retries(self, step: Callable[[_Attempt], _Result], now: float) -> _Result:
        """One more look is enough, unless a command changes the money at that very moment."""
        attempt = _Attempt()
        for _ in range(3):
            try:
                return step(attempt)
            except _MayHaveRoom:
                attempt = _Attempt(has_looked=True, is_trusting=not self.look_again(now))
        return step(replace(attempt, is_last=True))

    def _arrive(self, arrival: Arrival, now: float, attempt: _Attempt) -> str | None:
        store, design, policy = self.workspace.store, self.workspace.design, self.workspace.policy
        worker_id = arrival.worker or f"{VISITOR}{secrets.token_hex(6)}"
        key = store.keys.worker(worker_id)
        with store.write() as session:
            run = store.run(session, lock=True)
            store_design(session, store.mode, design, now)
            if worker := session.get(Worker, (store.mode, key)):
                participant = session.get_one(Participant, worker.participant_id, with_for_update=True)
            else:
                copy = copy_number(session, run, now)
                pseudonym = f"p{_count(session) + 1:04d}" + (f"-{copy}" if copy else "")
                participant = _new_participant(session, pseudonym, design, now)
                session.add(Worker(key=key, worker_id=worker_id, participant_id=participant.id))
            is_over = participant.trial is not None and participant.trial.status not in OPEN
            if participant.status is ParticipantStatus.FORGOTTEN or (policy.one_link_each and is_over):
                return None
            visit = _visit(session, participant, arrival, now)
            if participant.status in UNPLACED:
                self._offer_a_place(session, run, participant, visit, now, attempt)
                if session.get(BarredWorker, (store.mode, key)):
                    participant.status = ParticipantStatus.BARRED
            return None if visit.repeat else participant.token

    def _offer_a_place(
        self, session: Session, run: Run, participant: Participant, visit: Visit, now: float, attempt: _Attempt
    ) -> None:
        """Someone who declined, or let their place lapse, can come again. If it is too late, they are owed nothing."""
        policy, was = self.workspace.policy, participant.status
        is_in_time = self._is_in_time(visit, now)
        participant.invited = run.admitting or (participant.invited and was is ParticipantStatus.ARRIVED and is_in_time)
        participant.role, participant.design = Role.PILOT if run.piloting else Role.MAIN, self.workspace.design.hash
        has_room = self._is_far_from_full(session, run, participant) or bool(
            self._place(session, run, participant, now, attempt)
        )
        if has_room:
            participant.status, participant.gave_back = ParticipantStatus.ARRIVED, False
            visit.arrived_at = visit.arrived_at if is_in_time else now
            visit.batch = batch_on_offer(session, policy, participant.role) or visit.batch
        elif was is not ParticipantStatus.DECLINED:
            participant.status = ParticipantStatus.TURNED_AWAY
        if has_room or is_in_time:
            participant.held_place = participant.held_place or holds_a_place(session, policy, visit, has_room)
        elif was is ParticipantStatus.ARRIVED:
            participant.held_place = False

    def _is_far_from_full(self, session: Session, run: Run, participant: Participant) -> bool:
        """In a rush of arrivals, this spares counting each sequence."""
        placed, limit = _count(session, placed=True), run.admission_limit
        has_quota = placed < sum(self.workspace.study.quotas.values())
        return participant.invited and has_quota and (limit is None or placed < limit)

    def _is_in_time(self, visit: Visit, now: float) -> bool:
        return now <= visit.arrived_at + 60 * allowed_minutes(self.workspace.study.expected_minutes)

    def _consent(self, token: str, shown: str | None, now: float, attempt: _Attempt) -> None:
        store, today = self.workspace.store, self.workspace.design
        with store.write() as session:
            run = store.run(session, lock=True)
            participant = by_token(session, token, lock=True)
            if participant.status is not ParticipantStatus.ARRIVED or shown not in (None, participant.design):
                return
            design = self.workspace.design_named(participant.design)
            if (design.fingerprint, design.study.quotas.keys()) != (today.fingerprint, today.study.quotas.keys()):
                store_design(session, store.mode, today, now)
                participant.design, participant.sequence = today.hash, None
                return
            visit = next((visit for visit in visits_of(session, participant) if not visit.repeat), None)
            if visit and not self._is_in_time(visit, now):
                participant.invited, participant.held_place = run.admitting, False
            participant.sequence = participant.sequence or self._place(session, run, participant, now, attempt)
            participant.consented_at, participant.consent_version = now, design.study.pages.consent_version
            if participant.sequence is None:
                participant.status = ParticipantStatus.TURNED_AWAY
                return
            if any(design.study.task_of(block).seats_people for block in design.blocks[participant.sequence]):
                participant.seat = free_seat(session, participant.role, participant.sequence, now)
            participant.status = ParticipantStatus.TAKING_PART
            for number, block in enumerate(design.blocks[participant.sequence], 1):
                trial = Trial(block=number, condition=block.condition, corpus=block.corpus, practice=block.practice)
                trial.status = TrialStatus.TUTORIAL if number == 1 else TrialStatus.WAITING
                trial.expires_at = now + TUTORIAL_SECONDS if number == 1 else None
                participant.trials.append(trial)

    def _place(self, session: Session, run: Run, participant: Participant, now: float, attempt: _Attempt) -> str | None:
        """The sequence that they would get now, if any."""
        if not participant.invited:
            return None
        study, limit = self.workspace.study, run.admission_limit
        standings = standing(session, study.quotas, now, participant.role)
        if attempt.is_trusting:
            standings = {name: replace(each, quota=each.quota + each.active) for name, each in standings.items()}
        sequence = next_sequence(standings, study.seed, capped=participant.role is Role.MAIN)
        at_limit = limit is not None and _count(session, placed=True) >= limit
        may_have_room = at_limit if sequence else any(each.active for each in standings.values())
        if may_have_room and not attempt.is_last and (not attempt.has_looked or (sequence and limit == OUT_OF_DATE)):
            raise _MayHaveRoom
        return None if at_limit else sequence


def _count(session: Session, *, placed: bool = False) -> int:
    return session.execute(_COUNTS).one()[1 if placed else 0]


def _new_participant(session: Session, pseudonym: str, design: Design, now: float) -> Participant:
    participant = Participant(pseudonym=pseudonym, token=_token(), design=design.hash, arrived_at=now)
    participant.status = ParticipantStatus.ARRIVED
    session.add(participant)
    session.flush()
    return participant


def _visit(session: Session, participant: Participant, arrival: Arrival, now: float) -> Visit:
    """Until they have a place, they go with their latest assignment; from then on they stay with that one."""
    visits = visits_of(session, participant)
    visit = next((visit for visit in visits if visit.assignment == arrival.assignment), None)
    if visit is None:
        visit = Visit(
            participant_id=participant.id,
            assignment=arrival.assignment,
            batch=arrival.batch,
            arrived_at=now,
            repeat=True,
        )
        session.add(visit)
    if visit.repeat and participant.status in UNPLACED:
        for other in visits:
            other.repeat = True
            # Worker IDs are no secret. Whoever came with this one and another assignment must not keep the trial.
            participant.token = _token()
        visit.repeat = False
    return visit


def _token() -> str:
    return secrets.token_hex(20)
