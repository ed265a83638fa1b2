"""From a worker's arrival to a condition. Each step locks the run, so arrivals take turns across processes."""

import secrets
from dataclasses import dataclass

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from crowdtrial.hits.arrival import Arrival
from crowdtrial.study.participants.quotas import next_condition, standing
from crowdtrial.study.store.models import BarredWorker, Participant, ParticipantStatus, Role, Run, Visit, Worker
from crowdtrial.study.trials.lookup import by_token
from crowdtrial.study.workspace import Workspace

TUTORIAL_SECONDS = 30 * 60
"""How long a place is kept for someone who has consented and not started."""

_UNDECIDED = (
    ParticipantStatus.ARRIVED,
    ParticipantStatus.DECLINED,
    ParticipantStatus.TURNED_AWAY,
    ParticipantStatus.BARRED,
)


@dataclass(frozen=True)
class Admission:
    workspace: Workspace

    def arrive(self, arrival: Arrival, now: float) -> str | None:
        """The token of the worker's trial, or None if they have taken part under another assignment."""
        store = self.workspace.store
        worker_id = arrival.worker or f"visitor-{secrets.token_hex(6)}"
        key = store.worker_key(worker_id)
        with store.write() as session:
            run = store.run(session, lock=True)
            worker = session.get(Worker, (store.mode, key))
            if worker:
                participant = session.get_one(Participant, worker.participant_id, with_for_update=True)
            else:
                participant = self._new_participant(session, now)
                session.add(Worker(mode=store.mode, key=key, worker_id=worker_id, participant_id=participant.id))
            if participant.status is ParticipantStatus.FORGOTTEN:
                return None
            visit = _visit(session, participant, arrival, now)
            if participant.status in _UNDECIDED:
                participant.invited = participant.invited or run.admitting
                participant.role = Role.PILOT if run.piloting else Role.MAIN
                if session.get(BarredWorker, (store.mode, key)):
                    participant.status = ParticipantStatus.BARRED
                else:
                    has_place = self._place(session, run, participant, now)
                    participant.status = ParticipantStatus.ARRIVED if has_place else ParticipantStatus.TURNED_AWAY
            return None if visit.repeat else participant.token

    def preview(self, condition: str, now: float) -> str:
        """The token of a trial for the researcher, which counts for nothing."""
        with self.workspace.store.write() as session:
            participant = self._blank(f"preview-{secrets.token_hex(4)}", now)
            participant.role, participant.condition = Role.PREVIEW, condition
            session.add(participant)
            return participant.token

    def consent(self, token: str, now: float) -> None:
        store = self.workspace.store
        with store.write() as session:
            run = store.run(session, lock=True)
            participant = by_token(session, store, token, lock=True)
            if participant.status is not ParticipantStatus.ARRIVED:
                return
            participant.condition = participant.condition or self._place(session, run, participant, now)
            participant.status = ParticipantStatus.TUTORIAL if participant.condition else ParticipantStatus.TURNED_AWAY
            participant.consented_at, participant.consent_version = now, self.workspace.study.pages.consent_version
            participant.expires_at = now + TUTORIAL_SECONDS

    def decline(self, token: str) -> None:
        with self.workspace.store.write() as session:
            participant = by_token(session, self.workspace.store, token, lock=True)
            if participant.status is ParticipantStatus.ARRIVED:
                participant.status = ParticipantStatus.DECLINED

    def _place(self, session: Session, run: Run, participant: Participant, now: float) -> str | None:
        """The condition that they would get now, if any."""
        limit = run.admission_limit
        if not participant.invited or (limit is not None and self._count(session, given_condition=True) >= limit):
            return None
        study = self.workspace.study
        standings = standing(session, self.workspace.store, study, now, participant.role)
        return next_condition(standings, study.seed, capped=participant.role is Role.MAIN)

    def _count(self, session: Session, *, given_condition: bool = False) -> int:
        counted = func.count(Participant.condition if given_condition else Participant.id)
        query = select(counted).where(Participant.mode == self.workspace.mode, Participant.role != Role.PREVIEW)
        return session.execute(query).scalar_one()

    def _new_participant(self, session: Session, now: float) -> Participant:
        participant = self._blank(f"p{self._count(session) + 1:04d}", now)
        session.add(participant)
        session.flush()
        return participant

    def _blank(self, pseudonym: str, now: float) -> Participant:
        mode = self.workspace.mode
        return Participant(
            mode=mode, pseudonym=pseudonym, token=_token(), status=ParticipantStatus.ARRIVED, arrived_at=now
        )


def _visit(session: Session, participant: Participant, arrival: Arrival, now: float) -> Visit:
    """Until they have a condition, the trial goes with their latest assignment; from then on it stays there."""
    visits = list(session.scalars(select(Visit).where(Visit.participant_id == participant.id)))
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
    if visit.repeat and participant.status in _UNDECIDED:
        for other in visits:
            other.repeat = True
            # Worker IDs are no secret. Whoever came with this one and another assignment must not keep the trial.
            participant.token = _token()
        visit.repeat = False
    return visit


def _token() -> str:
    return secrets.token_hex(20)
