"""Seats: a number for each person in their sequence, by which a task can share its work out evenly."""

from itertools import count

from sqlalchemy import select
from sqlalchemy.orm import Session

from crowdtrial.study.store.models import OPEN, Participant, ParticipantStatus, Role, Trial


def held_seats(session: Session, role: Role, sequence: str, now: float) -> list[int]:
    """Those of usable and active people. A seat is there twice if someone who had lost it came back into the study."""
    with_time = select(Trial.participant_id).where(Trial.status.in_(OPEN), Trial.expires_at >= now)
    usable = (Participant.status == ParticipantStatus.COMPLETE) & ~Participant.excluded
    active = Participant.id.in_(with_time) & ~Participant.gave_back
    seats = select(Participant.seat).filter_by(role=role, sequence=sequence).where(usable | active)
    return [seat for seat in session.scalars(seats) if seat is not None]


def free_seat(session: Session, role: Role, sequence: str, now: float) -> int:
    """The lowest, from 0. Call it with the run locked."""
    held = set(held_seats(session, role, sequence, now))
    return next(seat for seat in count() if seat not in held)


def spare_people(held: list[int], quota: int) -> int:
    """How many hold a seat that another holds too, or one beyond the quota. They leave as many seats to be filled."""
    return len(held) - len({seat for seat in held if seat < quota})
