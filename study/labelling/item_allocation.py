"""Decides which items a person gets, with which systems' outputs, and in what order. It knows only names and strata."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from functools import lru_cache
from itertools import combinations, islice
from math import ceil, gcd
from random import Random
from typing import NamedTuple, TypeVar

from crowdtrial.config.design import MAX_BLOCKS, balanced_orders
from crowdtrial.config.labelling import LabellingSettings

_Key = TypeVar("_Key", bound=Hashable)


class Screen(NamedTuple):
    """What is shown at once: an item, with the outputs of these systems in this order."""

    item: str
    systems: tuple[str, ...] = ()

    @property
    def unit(self) -> "Screen":
        """Return the screen without regard to order. A unit is what needs `task.raters` answers."""
        return Screen(self.item, tuple(sorted(self.systems)))


_Card = tuple[Screen, ...]
"""These are units of which one person gets at most one: the outputs, or the pairs, of one input."""


def seeded_order(strata: Mapping[_Key, Hashable], seed: object) -> list[_Key]:
    """Shuffle the keys so that every stretch from the start holds each stratum in proportion (Sainte-Laguë)."""
    members: dict[Hashable, list[_Key]] = defaultdict(list)
    for name in sorted(strata, key=lambda name: hashlib.sha256(f"{seed} {name}".encode()).digest()):
        members[strata[name]].append(name)
    positions = {}
    for names in members.values():
        for rank, name in enumerate(names):
            positions[name] = (rank + 0.5) / len(names)
    return sorted(positions, key=lambda name: positions[name])


def units_of(systems: Mapping[str, Sequence[str]], settings: LabellingSettings, seed: int) -> dict[str, list[Screen]]:
    """Return each item's units, given the systems that have an output for it. An item may have none."""
    units = {}
    for item, names in systems.items():
        in_order = tuple(sorted(names))
        groups: list[tuple[str, ...]] = [in_order]
        if settings.outputs == "one":
            groups = [(name,) for name in in_order]
        elif settings.outputs == "pairs":
            groups = [pair for pair in combinations(in_order, 2) if settings.baseline in (None, *pair)]
        units[item] = [Screen(item, group) for group in groups]
    if settings.pairs_per_item:
        return _sampled_pairs(units, settings.pairs_per_item, seed)
    return units


def _sampled_pairs(units: Mapping[str, list[Screen]], count: int, seed: int) -> dict[str, list[Screen]]:
    """Keep `count` pairs of each item, so that each pair of systems, and then each system, is kept equally often."""
    pair_uses = Counter[tuple[str, ...]]()
    system_uses = Counter[str]()

    def uses(unit: Screen) -> tuple[int, int]:
        return pair_uses[unit.systems], sum(system_uses[system] for system in unit.systems)

    kept: dict[str, list[Screen]] = {item: [] for item in units}
    for item in seeded_order(dict.fromkeys(units), (seed, "pairs")):
        rng = Random(f"{seed} {item}")
        left = sorted(units[item], key=lambda _: rng.random())
        while left and len(kept[item]) < count:
            unit = min(left, key=uses)
            left.remove(unit)
            kept[item].append(unit)
            pair_uses[unit.systems] += 1
            system_uses.update(unit.systems)
    return {item: sorted(own) for item, own in kept.items()}


def drawn_items(strata: Mapping[str, Hashable], settings: LabellingSettings, seed: int) -> list[str]:
    """Return the items that anyone can get, in their fixed order. `strata` has each item's stratum."""
    if not settings.sample:
        return list(strata)
    items = seeded_order(strata, seed)
    if settings.seats_people:
        return items[: settings.sample]
    reach = settings.sample * MAX_BLOCKS
    del items[reach:-reach]  # No block gets that far in, so no model is run on them.
    return items


class Deck:
    """Deals units to seats. Seats take one stretch after another round a circle of cards.

    Each time that a card comes round it gives its next unit, and a unit that comes again has its outputs in their next
    order. So a person meets each system about equally often, and on either side.
    """

    def __init__(
        self,
        units: Mapping[str, Sequence[Screen]],
        strata: Mapping[str, Hashable],
        settings: LabellingSettings,
        seed: int,
    ) -> None:
        """`units` has the units of the items that `drawn_items` returned, in that order."""
        self._units = units
        self._strata = strata
        self._settings = settings
        self._seed = seed
        self.ids = list(units)
        """These are the IDs of the items that anyone can be dealt."""
        self._cards: dict[str, _Card] = {}
        for item, own in units.items():
            if settings.repeat_inputs:
                self._cards |= {repr(tuple(unit)): (unit,) for unit in own}
            else:
                self._cards[item] = tuple(own)
        self.in_play = len(self._cards)
        """The people of one block share this many cards."""
        if settings.sample and not settings.seats_people:
            self.in_play = min(settings.sample, self.in_play)
        self.per_person = settings.items_per_person or self.in_play
        self._positions = {name: index for index, name in enumerate(self._cards)}
        self._first_unit, self._first_order = self._starts()
        self._order = lru_cache(4)(self._lap_order)
        self.without = lru_cache(4)(self._without)
        """This returns the deck that is left when some items are taken out."""

    @property
    def units(self) -> list[Screen]:
        """Return the units that the people of one block answer between them."""
        return [unit for card in islice(self._cards.values(), self.in_play) for unit in card]

    @property
    def is_same_for_all(self) -> bool:
        """Return whether everyone gets the same items, though perhaps with other outputs."""
        return self.per_person >= self.in_play

    def people_needed(self, raters: int) -> int:
        """Return how many people it takes until every unit has been dealt `raters` times."""
        most_units = max(map(len, self._cards.values()), default=0)
        return ceil(self.in_play * most_units * raters / max(min(self.per_person, self.in_play), 1))

    def deal(self, seat: int, is_new: Callable[[Screen], bool], *, practice: bool) -> list[Screen]:
        """Return a trial's screens in their fixed order.

        Practice takes from the far end, so it moves no other block's.
        """
        if not self._cards:
            return []
        order, start = self._circle(seat)
        steps = range(-1, -len(order) - 1, -1) if practice else range(len(order))
        dealt: dict[str, Screen] = {}
        for step in steps:
            if len(dealt) == self.per_person:
                break
            name = order[(start + step) % len(order)]
            earlier_deals = (seat * self.per_person + len(dealt)) // self.in_play
            laps, turn = divmod(earlier_deals, len(self._cards[name]))
            unit = self._cards[name][(self._first_unit[name] + turn) % len(self._cards[name])]
            if is_new(unit):
                dealt[name] = self._in_order(unit, laps)
        return self._in_fixed_order(dealt)

    def deal_fewest(self, answered: Mapping[Screen, int], is_new: Callable[[Screen], bool]) -> list[Screen]:
        """Return the screens of someone who comes on top of the quota: the units with the fewest answers."""
        rarest = {}
        for name, card in islice(self._cards.items(), self.in_play):
            unit = min(filter(is_new, card), key=lambda unit: answered.get(unit, 0), default=None)
            if unit:
                rarest[name] = unit
        names = sorted(rarest, key=lambda name: answered.get(rarest[name], 0))[: self.per_person]
        return self._in_fixed_order(
            {name: self._in_order(rarest[name], answered.get(rarest[name], 0)) for name in names}
        )

    def people_to_fill(self, answered: Mapping[Screen, int], raters: int) -> int:
        """Return how many more people it takes, at the least, to give every unit `raters` answers."""
        missing = [
            sum(max(raters - answered.get(unit, 0), 0) for unit in card)
            for card in islice(self._cards.values(), self.in_play)
        ]
        return max([ceil(sum(missing) / (self.per_person or 1)), *missing])

    def _without(self, items: Collection[str]) -> "Deck":
        left = {item: own for item, own in self._units.items() if item not in items}
        return self if len(left) == len(self._units) else Deck(left, self._strata, self._settings, self._seed)

    def _starts(self) -> tuple[dict[str, int], dict[Screen, int]]:
        """Return the unit that each card gives first, and each unit's first order. Both take turns."""
        first_unit, first_order = {}, {}
        met = Counter[tuple[tuple[str, ...], int]]()
        strata = {name: self._strata[card[0].item] for name, card in self._cards.items()}
        by_stratum = sorted(seeded_order(strata, (self._seed, "starts")), key=lambda name: str(strata[name]))
        for index, name in enumerate(by_stratum):
            card = self._cards[name]
            first_unit[name] = index % len(card)
            for position, unit in enumerate(card):
                turn = (position - index) % len(card)
                first_order[unit] = met[unit.systems, turn] + turn
                met[unit.systems, turn] += 1
        return first_unit, first_order

    def _in_order(self, unit: Screen, earlier_deals: int) -> Screen:
        """Return a unit with its outputs in the order that is next among the balanced ones."""
        if len(unit.systems) < 2:
            return unit
        orders = balanced_orders(len(unit.systems))
        order = orders[(self._first_order[unit] + earlier_deals) % len(orders)]
        return Screen(unit.item, tuple(unit.systems[position] for position in order))

    def _in_fixed_order(self, dealt: Mapping[str, Screen]) -> list[Screen]:
        return [dealt[name] for name in sorted(dealt, key=lambda name: self._positions[name])]

    def _circle(self, seat: int) -> tuple[Sequence[str], int]:
        """Return the order in which a seat takes cards, and where it starts.

        The circle is shuffled whenever the seats end where they began.
        """
        if not self._settings.seats_people:
            return list(self._cards), 0
        lap, turn = divmod(seat, self.in_play // gcd(self.in_play, self.per_person))
        return self._order(lap), turn * self.per_person

    def _lap_order(self, lap: int) -> list[str]:
        """Return the cards of one lap, in which every stretch has each stratum and each system in proportion."""
        strata = {
            name: (self._strata[card[0].item], card[self._first_unit[name]].systems)
            for name, card in self._cards.items()
        }
        return seeded_order(strata, (self._seed, lap))


def with_attention_items(items: Sequence[_Key], attention: Sequence[_Key], rng: Random) -> list[_Key]:
    """Put each attention item somewhere in its own equal stretch of the items, and none before the first item."""
    positions = {name: float(index) for index, name in enumerate(items)}
    for index, name in enumerate(attention):
        positions[name] = (index + rng.random()) * len(items) / len(attention)
    return sorted(positions, key=lambda name: positions[name])
