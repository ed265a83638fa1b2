"""Decides which items a person gets, and in what order, from the items' IDs and strata alone."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import lru_cache
from itertools import islice
from math import ceil, gcd
from random import Random

from crowdtrial.config.design import MAX_BLOCKS
from crowdtrial.config.labelling import LabellingSettings


def seeded_order(strata: Mapping[str, Hashable], seed: object) -> list[str]:
    """Shuffle the IDs so that every stretch from the start holds each stratum in proportion (Sainte-Laguë)."""
    members: dict[Hashable, list[str]] = defaultdict(list)
    for name in sorted(strata, key=lambda name: hashlib.sha256(f"{seed} {name}".encode()).digest()):
        members[strata[name]].append(name)
    positions = {}
    for names in members.values():
        for rank, name in enumerate(names):
            positions[name] = (rank + 0.5) / len(names)
    return sorted(positions, key=lambda name: positions[name])


class Deck:
    """The items that can be dealt to people. `strata` gives the stratum of each, in the items' fixed order."""

    def __init__(self, strata: Mapping[str, Hashable], settings: LabellingSettings, seed: int) -> None:
        self.ids = list(strata)
        """These are the IDs of the items that anyone can be dealt."""
        self._is_shared = settings.items_per_person is not None
        if settings.sample:
            self.ids = seeded_order(strata, seed)
            reach = settings.sample * MAX_BLOCKS
            if self._is_shared:
                del self.ids[settings.sample :]
            else:
                del self.ids[reach:-reach]  # No block gets that far in, so no model is run on them.
        self.in_play = settings.sample or len(self.ids)
        """The people of one block label this many items between them."""
        self.per_person = settings.items_per_person or self.in_play
        self._positions = {name: index for index, name in enumerate(self.ids)}
        self._order = lru_cache(4)(lambda lap: seeded_order({i: strata[i] for i in self.ids}, (seed, lap)))

    def people_needed(self, raters: int) -> int:
        """Return how many people it takes until every item has been dealt `raters` times."""
        return ceil(self.in_play * raters / self.per_person)

    def deal(self, seat: int, is_new: Callable[[str], bool], *, practice: bool) -> list[str]:
        """Return a trial's items in their fixed order.

        Practice takes from the far end, so it moves no other block's.
        """
        order, start = self._circle(seat)
        steps = range(-1, -len(order) - 1, -1) if practice else range(len(order))
        names = filter(is_new, (order[(start + step) % len(order)] for step in steps))
        return sorted(islice(names, self.per_person), key=lambda name: self._positions[name])

    def _circle(self, seat: int) -> tuple[Sequence[str], int]:
        """Return the order in which a seat takes items, and where it starts.

        Seats take one stretch after another round a circle, which is shuffled whenever they end where they began.
        """
        if not self._is_shared:
            return self.ids, 0
        lap, turn = divmod(seat, self.in_play // gcd(self.in_play, self.per_person))
        return self._order(lap), turn * self.per_person


def with_attention_items(items: Sequence[str], attention: Sequence[str], rng: Random) -> list[str]:
    """Put each attention item somewhere in its own equal stretch of the items, and none before the first item."""
    positions = {name: float(index) for index, name in enumerate(items)}
    for index, name in enumerate(attention):
        positions[name] = (index + rng.random()) * len(items) / len(attention)
    return sorted(positions, key=lambda name: positions[name])
