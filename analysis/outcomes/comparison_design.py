"""Who meets which conditions, and so what can be compared with what."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from math import comb
from typing import Any, Literal, Self

from crowdtrial.analysis.tables.cohort import Cohort
from crowdtrial.config.study import Study

MAX_COMPARED_SEQUENCES = 24
"""With more, orders were dealt at random rather than designed, and the conditions are compared instead."""


@dataclass(frozen=True)
class ComparisonDesign:
    orders: tuple[tuple[str, Mapping[int, str]], ...]
    """Each is a sequence's name and the condition of each scored block. A name recurs if its people's trials differ."""

    @classmethod
    def of_study(cls, study: Study) -> Self:
        return cls._of_sequences(study.sequences)

    @classmethod
    def of_cohort(cls, cohort: Cohort) -> Self:
        """Return the design that `study.json` describes or, where it does not, the one that the trials show."""
        if not cohort.tables.has_sequences:
            return cls(tuple((name, {1: name}) for name in cohort.conditions))
        described = {sequence.name for sequence in cohort.info.sequences if sequence.blocks}
        if set(cohort.sequences) <= described:
            return cls._of_sequences(cohort.info.sequences)
        order_of: dict[str, dict[int, str]] = {}
        for person, block, condition in cohort.tables["trials"][["participant", "block", "condition"]].to_numpy():
            order_of.setdefault(person, {})[block] = condition
        sequence_of = cohort.people["condition"].to_dict()
        distinct = dict.fromkeys((sequence_of[person], tuple(order.items())) for person, order in order_of.items())
        return cls(tuple((name, dict(order)) for name, order in distinct))

    @classmethod
    def _of_sequences(cls, sequences: Iterable[Any]) -> Self:
        orders = []
        for sequence in sequences:
            scored = {number: block.condition for number, block in enumerate(sequence.blocks, 1) if not block.practice}
            if scored:
                orders.append((sequence.name, scored))
        return cls(tuple(orders))

    @cached_property
    def conditions(self) -> list[str]:
        return list(dict.fromkeys(name for _, order in self.orders for name in order.values()))

    @cached_property
    def blocks(self) -> dict[str, list[int]]:
        """Return the scored blocks of each sequence."""
        found: dict[str, set[int]] = {}
        for name, order in self.orders:
            found.setdefault(name, set()).update(order)
        return {name: sorted(blocks) for name, blocks in found.items()}

    @property
    def first_blocks(self) -> dict[str, int]:
        """Return the first scored block of each sequence."""
        return {name: blocks[0] for name, blocks in self.blocks.items()}

    @property
    def last_block(self) -> int | None:
        """Return the last block that all sequences have, or None if each person has one trial."""
        if not self.several_blocks:
            return None
        return max(set.intersection(*map(set, self.blocks.values())), default=None)

    @cached_property
    def several_blocks(self) -> bool:
        return any(len(order) > 1 for _, order in self.orders)

    @cached_property
    def repeats_a_condition(self) -> bool:
        return any(len(set(order.values())) < len(order) for _, order in self.orders)

    @cached_property
    def shared_first_block(self) -> bool:
        """Return whether several sequences start with one condition and go on from it, so that it is a baseline."""
        first_blocks = self.first_blocks
        first_conditions = {order.get(first_blocks[name]) for name, order in self.orders} - {None}
        all_go_on = all(len(blocks) > 1 for blocks in self.blocks.values())
        return len(self.blocks) > 1 and len(first_conditions) == 1 and all_go_on

    def has_baseline_for(self, block: int | None) -> bool:
        """Return whether a comparison of sequences at this block can allow for a shared first block."""
        return self.shared_first_block and block is not None and block not in self.first_blocks.values()

    @cached_property
    def kind(self) -> Literal["between", "within", "sequences"]:
        """Return `between` if nobody meets two conditions, `within` if they can be paired, and else `sequences`."""
        if not self._paired_conditions:
            differ_in_practice = len({tuple(blocks) for blocks in self.blocks.values()}) > 1
            if len(self.conditions) == 1 and self._has_few_sequences and differ_in_practice:
                return "sequences"
            return "between"
        if not self._has_few_sequences:
            return "within"
        if self.repeats_a_condition:
            each_has_all = all(self._conditions_in(name) == set(self.conditions) for name in self.blocks)
            all_paired = each_has_all and not self.shared_first_block
        else:
            all_paired = len(self._paired_conditions) == comb(len(self.conditions), 2)
        return "within" if all_paired else "sequences"

    @cached_property
    def counterbalanced(self) -> bool:
        """Return whether sequences have the same conditions in other orders, so that no one block compares fairly."""
        if self.repeats_a_condition or self.shared_first_block:
            return False
        orders = {tuple(order.values()) for _, order in self.orders}
        return len(set(map(frozenset, orders))) < len(orders)

    @property
    def varies_order(self) -> bool:
        """Return whether people meet several conditions, and some condition comes at more than one block."""
        places = {place for _, order in self.orders for place in order.items()}
        return self.kind != "between" and len(places) > len(self.conditions)

    @property
    def compares_sequences(self) -> bool:
        """Return whether the report sets the sequences side by side, at each block."""
        return self.kind == "sequences" or (self.repeats_a_condition and self._has_few_sequences)

    @property
    def compares_conditions(self) -> bool:
        """Return False after a shared first block, where a difference between conditions is one between blocks."""
        return self.kind != "sequences" or not self.shared_first_block

    def sequences_with(self, conditions: Iterable[str]) -> set[str]:
        wanted = set(conditions)
        return {name for name, order in self.orders if wanted <= set(order.values())}

    def shares_people(self, a: str, b: str) -> bool:
        return frozenset((a, b)) in self._paired_conditions

    @cached_property
    def _paired_conditions(self) -> set[frozenset[str]]:
        return {frozenset(pair) for _, order in self.orders for pair in combinations(set(order.values()), 2)}

    @property
    def _has_few_sequences(self) -> bool:
        return 1 < len(self.blocks) <= MAX_COMPARED_SEQUENCES

    def _conditions_in(self, sequence: str) -> set[str]:
        return {condition for name, order in self.orders if name == sequence for condition in order.values()}
