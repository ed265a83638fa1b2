"""Count how full each sequence is, and choose the next participant's sequence and seat.

A seat is a participant's number within their sequence, by which a task can share its items out evenly.
"""

import itertools
import random
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from sqlalchemy import bindparam, func, select
from sqlalchemy.orm import Session

from crowdtrial.study.store.models import OPEN, Participant, ParticipantStatus, Role, Trial

_WITH_TIME = select(Trial.participant_id).where(Trial.status.in_(OPEN), Trial.expires_at >= bindparam("now"))
_GROUP = (Participant.sequence, Participant.status, Participant.excluded)
_COUNTS = (
    select(*_GROUP, (Participant.id.in_(_WITH_TIME) & ~Participant.gave_back).label("active"))
    .add_columns(func.count(), func.count(Participant.seat))
    .where(Participant.role == bindparam("role"))
    .group_by(*_GROUP, "active")
)


@dataclass(frozen=True)
class SequenceCounts:
    """The participants of one sequence.

    `usable` ones are complete and not excluded; `dropped` ones left or withdrew.
    """

    quota: int
    usable: int = 0
    active: int = 0
    excluded: int = 0
    dropped: int = 0

    @property
    def taken(self) -> int:
        return self.usable + self.active

    @property
    def randomised(self) -> int:
        return self.taken + self.excluded + self.dropped


def sequence_counts(
    session: Session, quotas: Mapping[str, int], now: float, role: Role = Role.MAIN
) -> dict[str, SequenceCounts]:
    """Return the counts of each sequence, in the order of `quotas`.

    Where people have seats, a quota is met only when each seat is filled.
    """
    counts: dict[str | None, Counter[str]] = {name: Counter() for name in quotas}
    spare = Counter[str]()
    for sequence, status, excluded, active, count, seated in session.execute(_COUNTS, {"role": role, "now": now}):
        if seated and sequence and sequence in quotas and sequence not in spare:
            spare[sequence] = spare_people(held_seats(session, role, sequence, now), quotas[sequence])
        if status is ParticipantStatus.COMPLETE:
            column = "excluded" if excluded else "usable"
        else:
            column = "active" if active else "dropped"
        counts.get(sequence, Counter())[column] += count
    return {name: SequenceCounts(quota + spare[name], **counts[name]) for name, quota in quotas.items()}


def next_sequence(counts: Mapping[str, SequenceCounts], seed: int, *, capped: bool = True) -> str | None:
    """Return the sequence with the fewest usable and active participants, or None if all are full.

    The seed breaks ties.
    """
    taken = {name: each.taken for name, each in counts.items() if not capped or each.taken < each.quota}
    if not taken:
        return None
    fewest = min(taken.values())
    randomised = sum(each.randomised for each in counts.values())
    return random.Random(f"{seed} {randomised}").choice([name for name in taken if taken[name] == fewest])


def held_seats(session: Session, role: Role, sequence: str, now: float) -> list[int]:
    """Return the seats of the usable and the active participants.

    A seat is there twice if someone who had lost it came back into the study.
    """
    with_time = select(Trial.participant_id).where(Trial.status.in_(OPEN), Trial.expires_at >= now)
    usable = (Participant.status == ParticipantStatus.COMPLETE) & ~Participant.excluded
    active = Participant.id.in_(with_time) & ~Participant.gave_back
    seats = select(Participant.seat).filter_by(role=role, sequence=sequence).where(usable | active)
    return [seat for seat in session.scalars(seats) if seat is not None]


def free_seat(session: Session, role: Role, sequence: str, now: float) -> int:
    """Return the lowest free seat, counting from 0. Call it with the run locked."""
    held = set(held_seats(session, role, sequence, now))
    return next(seat for seat in itertools.count() if seat not in held)


def spare_people(held: list[int], quota: int) -> int:
    """Return how many people share a seat, or hold one beyond the quota. As many seats are still to be filled."""
    return len(held) - len({seat for seat in held if seat < quota})
