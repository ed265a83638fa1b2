"""Admit a worker, from their arrival to their first trial.

Each step locks the run, so that arrivals are handled one at a time across all server processes.
"""

import secrets
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

from sqlalchemy import bindparam, func, literal, select
from sqlalchemy.orm import Session

from crowdtrial.hits.arrival import Arrival
from crowdtrial.hits.marketplace import allowed_minutes
from crowdtrial.study.designs.design import Design, store_design
from crowdtrial.study.participants.places import batch_on_offer, holds_a_place, take_over_assignment
from crowdtrial.study.participants.quotas import (
    Headcount,
    add_up,
    assign_sequence,
    free_seat,
    quotas_in_force,
    read_headcounts,
    sequence_counts,
)
from crowdtrial.study.store.copies import copy_number
from crowdtrial.study.store.models import (
    OUT_OF_DATE,
    UNPLACED,
    VISITOR,
    BarredWorker,
    Participant,
    ParticipantStatus,
    Role,
    Run,
    Trial,
    TrialStatus,
    TurnedAway,
    Visit,
    Worker,
)
from crowdtrial.study.store.raw_sql import RawSql
from crowdtrial.study.trials.closing import TUTORIAL_SECONDS
from crowdtrial.study.trials.lookup import by_token, visits_of
from crowdtrial.study.trials.tokens import new_token
from crowdtrial.study.workspace import Workspace

_Result = TypeVar("_Result")
_COUNTS = RawSql(
    select(func.count(Participant.id), func.count(Participant.sequence))
    .filter_by(mode=bindparam("mode"))
    .where(Participant.role != literal(Role.PREVIEW.value))
)
_PARTICIPANT_OF_WORKER = RawSql(select(Worker.participant_id).filter_by(mode=bindparam("mode"), key=bindparam("key")))
_IS_BARRED = RawSql(select(BarredWorker.key).filter_by(mode=bindparam("mode"), key=bindparam("key")))


@dataclass(frozen=True)
class _Attempt:
    """One try at an admission step, with what the earlier tries have learnt."""

    has_refreshed: bool = False
    trusts_marketplace: bool = False
    is_last: bool = False


class _NeedsRefresh(Exception):
    """The study seems to be full, but the records that say so may be out of date."""


@dataclass(frozen=True)
class Admission:
    workspace: Workspace
    look_again: Callable[[float], bool] = lambda now: True
    """This is called outside any transaction before someone is turned away, and frees what places it can.

    It returns False if the marketplace could not be asked. Those whom it sends are then trusted to have a place.
    """

    def arrive(self, arrival: Arrival, now: float) -> str | None:
        """Register an arrival, and return the participant's token.

        Return None if they have taken part under another assignment, or were forgotten.
        """
        take_over_assignment(self.workspace.store, self.workspace.policy, arrival, now)
        return self._with_retries(partial(self._arrive, arrival, now), now)

    def consent(self, token: str, now: float, shown: str | None = None) -> None:
        """Record their consent, and give them a sequence if there is a place. This fixes their design.

        `shown` is the hash of the design on the page that they agreed to. If that design is not theirs, or cannot be
        run any more, they stay on the consent page and are asked about today's.
        """
        self._with_retries(partial(self._consent, token, shown, now), now)

    def preview(self, sequence: str, now: float) -> str:
        """Create a participant who counts for nothing, for the researcher's preview, and return their token."""
        store = self.workspace.store
        design = self.workspace.design
        with store.write() as session:
            store.run(session, lock=True)
            store_design(session, store.mode, design, now)
            participant = _new_participant(session, f"preview-{secrets.token_hex(4)}", design, now)
            participant.role = Role.PREVIEW
            participant.sequence = sequence
            return participant.token

    def decline(self, token: str) -> None:
        with self.workspace.store.write() as session:
            participant = by_token(session, token, lock=True)
            if participant.status is ParticipantStatus.ARRIVED:
                participant.status = ParticipantStatus.DECLINED

    def _with_retries(self, step: Callable[[_Attempt], _Result], now: float) -> _Result:
        """Run a step, and run it again after a refresh if it finds the study full.

        One refresh is enough, unless a command changes the money at that very moment.
        """
        attempt = _Attempt()
        for _ in range(3):
            try:
                return step(attempt)
            except _NeedsRefresh:
                attempt = _Attempt(has_refreshed=True, trusts_marketplace=not self.look_again(now))
        return step(replace(attempt, is_last=True))

    def _arrive(self, arrival: Arrival, now: float, attempt: _Attempt) -> str | None:
        store = self.workspace.store
        design = self.workspace.design
        worker_id = arrival.worker or f"{VISITOR}{secrets.token_hex(6)}"
        key = store.keys.worker(worker_id)
        with store.write() as session:
            run = store.run(session, lock=True)
            store_design(session, store.mode, design, now)
            known = _PARTICIPANT_OF_WORKER.within(session, key=key)
            if known:
                participant = session.get_one(Participant, known[0][0], with_for_update=True)
                visits = visits_of(session, participant)
            else:
                visits = ()
                copy = copy_number(session, run, now)
                pseudonym = f"p{_count_arrived(session) + 1:04d}" + (f"-{copy}" if copy else "")
                participant = _new_participant(session, pseudonym, design, now)
                session.add(Worker(key=key, worker_id=worker_id, participant_id=participant.id))
            if participant.status is ParticipantStatus.FORGOTTEN:
                return None
            visit = _record_visit(session, participant, visits, arrival, now)
            if participant.status in UNPLACED:
                self._offer_a_place(session, run, participant, visit, now, attempt)
                if _IS_BARRED.within(session, key=key):
                    participant.status = ParticipantStatus.BARRED
            return None if visit.repeat else participant.token

    def _offer_a_place(
        self, session: Session, run: Run, participant: Participant, visit: Visit, now: float, attempt: _Attempt
    ) -> None:
        """Let a participant who has no place see the consent page, or turn them away.

        Someone who declined, or let their place lapse, can come again. If they come too late, they are owed nothing.
        """
        policy = self.workspace.policy
        earlier_status = participant.status
        is_in_time = self._is_in_time(visit, now)
        is_still_invited = participant.invited and earlier_status is ParticipantStatus.ARRIVED and is_in_time
        participant.invited = run.admitting or is_still_invited
        participant.role = Role.PILOT if run.piloting else Role.MAIN
        participant.design = self.workspace.design.hash
        has_place = self._is_far_from_full(session, run, participant)
        if not has_place:
            headcounts = read_headcounts(session, participant.role, now)
            has_place = self._free_sequence(session, run, participant, headcounts, now, attempt) is not None
        if has_place:
            participant.status = ParticipantStatus.ARRIVED
            participant.gave_back = False
            if not is_in_time:
                visit.arrived_at = now
            visit.batch = batch_on_offer(session, policy, participant.role) or visit.batch
        elif earlier_status is not ParticipantStatus.DECLINED:
            participant.status = ParticipantStatus.TURNED_AWAY
        if has_place or is_in_time:
            participant.held_place = participant.held_place or holds_a_place(session, policy, visit, has_place)
        elif earlier_status is ParticipantStatus.ARRIVED:
            participant.held_place = False

    def _is_far_from_full(self, session: Session, run: Run, participant: Participant) -> bool:
        """Return whether there is surely a place. In a rush of arrivals, this spares counting each sequence."""
        placed = _count_placed(session)
        limit = run.admission_limit
        has_quota = placed < sum(self.workspace.study.quotas.values())
        return participant.invited and has_quota and (limit is None or placed < limit)

    def _is_in_time(self, visit: Visit, now: float) -> bool:
        """Return whether the marketplace's time for this assignment is still running."""
        return now <= visit.arrived_at + 60 * allowed_minutes(self.workspace.study.expected_minutes)

    def _consent(self, token: str, shown: str | None, now: float, attempt: _Attempt) -> None:
        store = self.workspace.store
        today = self.workspace.design
        with store.write() as session:
            run = store.run(session, lock=True)
            participant = by_token(session, token, lock=True)
            if participant.status is not ParticipantStatus.ARRIVED or shown not in (None, participant.design):
                return
            design = self.workspace.design_named(participant.design)
            if (design.fingerprint, design.study.quotas.keys()) != (today.fingerprint, today.study.quotas.keys()):
                store_design(session, store.mode, today, now)
                participant.design = today.hash
                participant.sequence = None
                return
            visit = next((visit for visit in visits_of(session, participant) if not visit.repeat), None)
            if visit and not self._is_in_time(visit, now):
                participant.invited = run.admitting
                participant.held_place = False
            headcounts = read_headcounts(session, participant.role, now)
            if participant.sequence is None:
                participant.sequence = self._free_sequence(session, run, participant, headcounts, now, attempt)
            participant.consented_at = now
            participant.consent_version = design.study.pages.consent_version
            if participant.sequence is None:
                participant.status = ParticipantStatus.TURNED_AWAY
                return
            tasks = [design.study.task_of(block) for block in design.blocks[participant.sequence]]
            if any(task.seats_people or task.fills_raters for task in tasks):
                participant.seat = free_seat(headcounts, participant.sequence)
            participant.status = ParticipantStatus.TAKING_PART
            participant.token = token  # Its siblings, which other browsers may hold, stop working here.
            for number, block in enumerate(design.blocks[participant.sequence], 1):
                trial = Trial(block=number, condition=block.condition, corpus=block.corpus, practice=block.practice)
                trial.status = TrialStatus.TUTORIAL if number == 1 else TrialStatus.WAITING
                trial.expires_at = now + TUTORIAL_SECONDS if number == 1 else None
                participant.trials.append(trial)

    def _free_sequence(
        self,
        session: Session,
        run: Run,
        participant: Participant,
        headcounts: list[Headcount],
        now: float,
        attempt: _Attempt,
    ) -> str | None:
        """Return the sequence that the participant would get now, or record why there is no place for them."""
        if not participant.invited:
            participant.turned_away = TurnedAway.FULL if self._quotas_are_met(session, run, now) else TurnedAway.STOPPED
            return None
        study = self.workspace.study
        limit = run.admission_limit
        counts = add_up(headcounts, quotas_in_force(study, run))
        if attempt.trusts_marketplace:
            counts = {name: replace(each, quota=each.quota + each.active) for name, each in counts.items()}
        sequence = assign_sequence(counts, study.seed, within_quotas=participant.role is Role.MAIN)
        at_limit = limit is not None and _count_placed(session) >= limit
        may_have_place = at_limit if sequence else any(each.active for each in counts.values())
        needs_refresh = not attempt.has_refreshed or (sequence and limit == OUT_OF_DATE)
        if may_have_place and needs_refresh and not attempt.is_last:
            raise _NeedsRefresh
        if sequence is None:
            participant.turned_away = TurnedAway.FULL
        elif at_limit:
            participant.turned_away = TurnedAway.FULL if run.piloting else TurnedAway.OUT_OF_MONEY
        return None if at_limit else sequence

    def _quotas_are_met(self, session: Session, run: Run, now: float) -> bool:
        counts = sequence_counts(session, quotas_in_force(self.workspace.study, run), now)
        return all(each.usable >= each.quota for each in counts.values())


def _count_arrived(session: Session) -> int:
    [(arrived, _)] = _COUNTS.within(session)
    return int(arrived)


def _count_placed(session: Session) -> int:
    [(_, placed)] = _COUNTS.within(session)
    return int(placed)


def _new_participant(session: Session, pseudonym: str, design: Design, now: float) -> Participant:
    participant = Participant(pseudonym=pseudonym, token=new_token(), design=design.hash, arrived_at=now)
    participant.status = ParticipantStatus.ARRIVED
    session.add(participant)
    session.flush()
    return participant


def _record_visit(
    session: Session, participant: Participant, visits: Sequence[Visit], arrival: Arrival, now: float
) -> Visit:
    """Find or add the visit of this arrival.

    Until a participant has a place, their latest assignment is the one that counts. From then on, it stays the same.
    """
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
            participant.token = new_token()
        visit.repeat = False
    return visit
