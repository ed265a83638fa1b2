"""How full each condition is, and which one the next participant gets."""

import random
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from crowdtrial.config.study import Study
from crowdtrial.study.store.database import Store
from crowdtrial.study.store.models import Participant, ParticipantStatus, Role


@dataclass(frozen=True)
class Standing:
    """`usable` trials are complete and not excluded. `dropped` ones were abandoned or withdrawn."""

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


def standing(session: Session, store: Store, study: Study, now: float, role: Role = Role.MAIN) -> dict[str, Standing]:
    """By condition, in the study file's order."""
    in_time = (Participant.expires_at >= now).label("in_time")
    group = (Participant.condition, Participant.status, Participant.excluded, in_time)
    query = select(*group, func.count()).where(Participant.mode == store.mode, Participant.role == role)
    counts: dict[str | None, Counter[str]] = {name: Counter() for name in study.quotas}
    for condition, status, excluded, has_time, count in session.execute(query.group_by(*group)):
        if status is ParticipantStatus.COMPLETE:
            column = "excluded" if excluded else "usable"
        else:
            column = (
                "active"
                if status in (ParticipantStatus.TUTORIAL, ParticipantStatus.RUNNING) and has_time
                else "dropped"
            )
        counts.get(condition, Counter())[column] += count
    return {name: Standing(quota, **counts[name]) for name, quota in study.quotas.items()}


def next_condition(standings: Mapping[str, Standing], seed: int, *, capped: bool = True) -> str | None:
    """The condition with the fewest usable plus active trials, ties broken by the seed. None if all are full."""
    room = {name: s.taken for name, s in standings.items() if not capped or s.taken < s.quota}
    if not room:
        return None
    draw = random.Random(f"{seed} {sum(s.randomised for s in standings.values())}")
    return draw.choice([name for name, taken in room.items() if taken == min(room.values())])
