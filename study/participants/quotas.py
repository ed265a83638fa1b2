"""Count how full each sequence is, and choose the next participant's sequence and seat.

A seat is a participant's number within their sequence, by which a task can share its items out evenly.
"""

import itertools
import random
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sqlalchemy import String, bindparam, cast, func, select
from sqlalchemy.orm import Session

from crowdtrial.config.study import Study
from crowdtrial.study.participants.standing import Tally, standing_from, tally_of
from crowdtrial.study.store.models import OPEN, Participant, Role, Run, Trial

_WITH_TIME = select(Trial.participant_id).where(Trial.status.in_(OPEN), Trial.expires_at >= bindparam("now"))
_COLUMNS = (Participant.sequence, Participant.status, Participant.excluded, Participant.gave_back)
_FACTS = (
    Participant.code.is_not(None).label("has_code"),
    Participant.screened_out.is_not(None).label("is_screened_out"),
    Participant.id.in_(_WITH_TIME).label("has_time"),
)
_ALIKE = (
    select(*_COLUMNS, *_FACTS, func.count(), func.aggregate_strings(cast(Participant.seat, String), " "))
    .where(Participant.role == bindparam("role"), Participant.sequence.is_not(None))
    .group_by(*_COLUMNS, *(fact.name for fact in _FACTS))
)


class Headcount(NamedTuple):
    """A headcount is a number of people with the same sequence and tally, and the seats of those who have one."""

    sequence: str | None
    seats: Sequence[int]
    tally: Tally
    people: int = 1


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
    spare: int = 0
    """This many people share a seat or hold one beyond the quota, and `quota` is higher by as many."""

    @property
    def taken(self) -> int:
        return self.usable + self.active

    @property
    def randomised(self) -> int:
        return self.taken + self.excluded + self.dropped


@dataclass(frozen=True)
class ItemCount:
    """The items of one sequence that need a number of raters, as they were last counted."""

    items: int
    short: int
    """This many of them have too few usable answers."""
    extra_places: int
    """The quota is raised by this much, so that they get the rest."""
    most_extra_places: int
    """It has never been raised by more."""
    counted: str = "items"
    """This is the word for what was counted: items, outputs or pairs."""


def item_counts(run: Run) -> dict[str, ItemCount]:
    """Return the counts of each sequence whose items need a number of raters."""
    stored = run.item_counts["sequences"] if run.item_counts else {}
    return {name: ItemCount(**count) for name, count in stored.items()}


def quotas_in_force(study: Study, run: Run) -> dict[str, int]:
    """Return the study file's quotas, with the places that were added for items that lack raters."""
    extra = {name: count.extra_places for name, count in item_counts(run).items()}
    return {name: quota + extra.get(name, 0) for name, quota in study.quotas.items()}


def sequence_counts(
    session: Session, quotas: Mapping[str, int], now: float, role: Role = Role.MAIN
) -> dict[str, SequenceCounts]:
    """Return the counts of each sequence from the store, without loading anyone."""
    return add_up(read_headcounts(session, role, now), quotas)


def add_up(headcounts: Iterable[Headcount], quotas: Mapping[str, int]) -> dict[str, SequenceCounts]:
    """Return the counts of each sequence, in the order of `quotas`.

    Where people have seats, a quota is met only when each seat is filled.
    """
    by_sequence: dict[str | None, list[Headcount]] = {name: [] for name in quotas}
    for each in headcounts:
        if each.sequence in by_sequence:
            by_sequence[each.sequence].append(each)
    counts = {}
    for name, quota in quotas.items():
        tallies = Counter[str]()
        for each in by_sequence[name]:
            tallies[each.tally.value] += each.people
        spare = spare_people(_seats_held(by_sequence[name]), quota)
        counts[name] = SequenceCounts(quota + spare, spare=spare, **tallies)
    return counts


def read_headcounts(session: Session, role: Role, now: float) -> list[Headcount]:
    """Count the people of every sequence. The database groups those whose facts are the same."""
    rows = session.execute(_ALIKE, {"role": role, "now": now})
    headcounts = []
    for sequence, status, excluded, gave_back, has_code, is_screened_out, has_time, people, seats in rows:
        standing = standing_from(
            status, has_code=has_code, is_screened_out=is_screened_out, gave_back=gave_back, has_time=has_time
        )
        numbers = list(map(int, (seats or "").split()))
        headcounts.append(Headcount(sequence, numbers, tally_of(standing, excluded=excluded), people))
    return headcounts


def _seats_held(headcounts: Iterable[Headcount]) -> list[int]:
    """Return the seats of the usable and the active. One is there twice if someone who had lost it came back."""
    seats: list[int] = []
    for each in headcounts:
        if each.tally in (Tally.USABLE, Tally.ACTIVE):
            seats += each.seats
    return seats


def assign_sequence(counts: Mapping[str, SequenceCounts], seed: int, *, within_quotas: bool = True) -> str | None:
    """Return the sequence with the fewest usable and active participants, or None if all are full.

    The seed breaks ties.
    """
    taken = {name: each.taken for name, each in counts.items() if not within_quotas or each.taken < each.quota}
    if not taken:
        return None
    fewest = min(taken.values())
    randomised = sum(each.randomised for each in counts.values())
    return random.Random(f"{seed} {randomised}").choice([name for name in taken if taken[name] == fewest])


def free_seat(headcounts: Iterable[Headcount], sequence: str) -> int:
    """Return a sequence's lowest free seat, counting from 0. Read the headcounts with the run locked."""
    held = set(_seats_held(each for each in headcounts if each.sequence == sequence))
    return next(seat for seat in itertools.count() if seat not in held)


def spare_people(held: list[int], quota: int) -> int:
    """Return how many people share a seat, or hold one beyond the quota. As many seats are still to be filled."""
    return len(held) - len({seat for seat in held if seat < quota})
