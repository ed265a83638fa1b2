"""How full each sequence is, and which one the next participant gets."""

import random
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from sqlalchemy import bindparam, func, select
from sqlalchemy.orm import Session

from crowdtrial.study.participants.seats import held_seats, spare_people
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
class Standing:
    """`usable` participants are complete and not excluded. `dropped` ones left or withdrew."""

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


def standing(session: Session, quotas: Mapping[str, int], now: float, role: Role = Role.MAIN) -> dict[str, Standing]:
    """By sequence, in the order of `quotas`. Where people have seats, a quota is met only when each seat is filled."""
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
    return {name: Standing(quota + spare[name], **counts[name]) for name, quota in quotas.items()}


def next_sequence(standings: Mapping[str, Standing], seed: int, *, capped: bool = True) -> str | None:
    """The sequence with the fewest usable plus active trials, ties broken by the seed. None if all are full."""
    room = {name: s.taken for name, s in standings.items() if not capped or s.taken < s.quota}
    if not room:
        return None
    draw = random.Random(f"{seed} {sum(s.randomised for s in standings.values())}")
    return draw.choice([name for name, taken in room.items() if taken == min(room.values())])
