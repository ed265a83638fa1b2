"""Which items a person gets, and in what order. Nothing here knows more of an item than its ID and stratum."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import lru_cache
from itertools import islice
from math import gcd
from random import Random

from crowdtrial.config.design import MAX_BLOCKS
from crowdtrial.config.labelling import LabellingSettings


def seeded_order(strata: Mapping[str, Hashable], seed: object) -> list[str]:
    """The IDs, shuffled so that every stretch from the start holds each stratum in proportion (Sainte-Laguë)."""
    members: dict[Hashable, list[str]] = defaultdict(list)
    for name in sorted(strata, key=lambda name: hashlib.sha256(f"{seed} {name}".encode()).digest()):
        members[strata[name]].append(name)
    places = {name: (rank + 0.5) / len(names) for names in members.values() for rank, name in enumerate(names)}
    return sorted(places, key=places.__getitem__)


class Deck:
    """`strata` has the documents that may be shown, in their fixed order."""

    def __init__(self, strata: Mapping[str, Hashable], settings: LabellingSettings, seed: int) -> None:
        self.ids = list(strata)
        """Those that anyone can get."""
        self._is_shared = settings.items_per_person is not None
        if settings.sample:
            self.ids = seeded_order(strata, seed)
            reach = settings.sample * MAX_BLOCKS
            if self._is_shared:
                del self.ids[settings.sample :]
            else:
                del self.ids[reach:-reach]  # No block gets that far in, so no model is run on them.
        self.in_play = settings.sample or len(self.ids)
        """How many items the people of one block label between them."""
        self.each = settings.items_per_person or self.in_play
        self._places = {name: place for place, name in enumerate(self.ids)}
        self._order = lru_cache(4)(lambda lap: seeded_order({i: strata[i] for i in self.ids}, (seed, lap)))

    def people_for(self, raters: int) -> int:
        """How many seats it takes until every item has been dealt this often."""
        return -(-self.in_play * raters // self.each)

    def deal(self, seat: int, is_new: Callable[[str], bool], *, practice: bool) -> list[str]:
        """A trial's items in their fixed order. Practice takes them from the far end, and so moves no other block's."""
        order, start = self._circle(seat)
        steps = range(-1, -len(order) - 1, -1) if practice else range(len(order))
        names = filter(is_new, (order[(start + step) % len(order)] for step in steps))
        return sorted(islice(names, self.each), key=self._places.__getitem__)

    def _circle(self, seat: int) -> tuple[Sequence[str], int]:
        """Seats take one stretch after another round a circle. Whenever they end where they began, it is shuffled."""
        if not self._is_shared:
            return self.ids, 0
        lap, turn = divmod(seat, self.in_play // gcd(self.in_play, self.each))
        return self._order(lap), turn * self.each


def mixed_in(items: Sequence[str], extra: Sequence[str], rng: Random) -> list[str]:
    """Each of `extra` falls somewhere in its own equal stretch of the items, and none before the first."""
    places = {name: float(place) for place, name in enumerate(items)}
    places |= {name: (number + rng.random()) * len(items) / len(extra) for number, name in enumerate(extra)}
    return sorted(places, key=places.__getitem__)
