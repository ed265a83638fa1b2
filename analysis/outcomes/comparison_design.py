"""Who meets which conditions, and so what can be compared with what."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any, Literal, Self

from crowdtrial.analysis.tables.cohort import Cohort
from crowdtrial.config.study import Study

MAX_COMPARED_SEQUENCES = 24
"""With more, orders were dealt at random rather than designed, and the conditions are compared instead."""


@dataclass(frozen=True)
class ComparisonDesign:
    orders: tuple[tuple[str, Mapping[int, str]], ...]
    """A sequence's name, with the condition of each scored block. A name recurs if its people's trials differ."""

    @classmethod
    def of_study(cls, study: Study) -> Self:
        return cls._planned(study.sequences)

    @classmethod
    def of_cohort(cls, cohort: Cohort) -> Self:
        """As `study.json` has it, or else as the trials do."""
        if not cohort.tables.has_sequences:
            return cls(tuple((name, {1: name}) for name in cohort.conditions))
        if set(cohort.sequences) <= {each.name for each in cohort.info.sequences if each.blocks}:
            return cls._planned(cohort.info.sequences)
        met: dict[str, dict[int, str]] = {}
        for person, block, condition in cohort.tables["trials"][["participant", "block", "condition"]].to_numpy():
            met.setdefault(person, {})[block] = condition
        sequence = cohort.people["condition"].to_dict()
        distinct = dict.fromkeys((sequence[person], tuple(blocks.items())) for person, blocks in met.items())
        return cls(tuple((name, dict(blocks)) for name, blocks in distinct))

    @classmethod
    def _planned(cls, sequences: Iterable[Any]) -> Self:
        scored = (
            (each.name, {at: block.condition for at, block in enumerate(each.blocks, 1) if not block.practice})
            for each in sequences
        )
        return cls(tuple((name, blocks) for name, blocks in scored if blocks))

    @cached_property
    def conditions(self) -> list[str]:
        return list(dict.fromkeys(name for _, blocks in self.orders for name in blocks.values()))

    @cached_property
    def blocks(self) -> dict[str, list[int]]:
        """The scored blocks of each sequence."""
        found: dict[str, set[int]] = {}
        for name, blocks in self.orders:
            found.setdefault(name, set()).update(blocks)
        return {name: sorted(blocks) for name, blocks in found.items()}

    @cached_property
    def several_blocks(self) -> bool:
        return any(len(blocks) > 1 for _, blocks in self.orders)

    @cached_property
    def recurs(self) -> bool:
        return any(len(set(blocks.values())) < len(blocks) for _, blocks in self.orders)

    @cached_property
    def shared_first_block(self) -> bool:
        """Whether several sequences start with one condition and go on from it, so that it is a baseline."""
        first = {blocks.get(self.blocks[name][0]) for name, blocks in self.orders} - {None}
        return len(self.blocks) > 1 and len(first) == 1 and all(len(blocks) > 1 for blocks in self.blocks.values())

    @cached_property
    def design(self) -> Literal["between", "within", "sequences"]:
        """`between` if nobody meets two conditions, `within` if they can be paired, and otherwise `sequences`."""
        comparable = 1 < len(self.blocks) <= MAX_COMPARED_SEQUENCES
        if not self._shared_pairs:
            return "sequences" if len(self.conditions) == 1 and comparable and self._unalike else "between"
        if not comparable:
            return "within"
        if self.recurs:
            met = [{c for name, blocks in self.orders if name == own for c in blocks.values()} for own in self.blocks]
            crossed = not self.shared_first_block and all(len(each) == len(self.conditions) for each in met)
        else:
            crossed = len(self._shared_pairs) == len(self.conditions) * (len(self.conditions) - 1) // 2
        return "within" if crossed else "sequences"

    @cached_property
    def counterbalanced(self) -> bool:
        """Whether sequences have the same conditions in other orders, so that one block is no fair place to compare."""
        orders = {tuple(blocks.values()) for _, blocks in self.orders}
        return not (self.recurs or self.shared_first_block) and len(set(map(frozenset, orders))) < len(orders)

    @property
    def compares_sequences(self) -> bool:
        """Whether the report sets the sequences side by side, at each block."""
        return self.design == "sequences" or (self.recurs and 1 < len(self.blocks) <= MAX_COMPARED_SEQUENCES)

    @property
    def compares_conditions(self) -> bool:
        """After a shared first block, a difference between conditions would be one between blocks."""
        return self.design != "sequences" or not self.shared_first_block

    @property
    def last_block(self) -> int | None:
        """The last that all sequences have."""
        return max(set.intersection(*map(set, self.blocks.values())), default=None) if self.several_blocks else None

    def sequences_with(self, conditions: Iterable[str]) -> int:
        wanted = set(conditions)
        return len({name for name, blocks in self.orders if wanted <= set(blocks.values())})

    def shares_people(self, a: str, b: str) -> bool:
        return frozenset((a, b)) in self._shared_pairs

    @cached_property
    def _shared_pairs(self) -> set[frozenset[str]]:
        return {frozenset(pair) for _, blocks in self.orders for pair in combinations(set(blocks.values()), 2)}

    @property
    def _unalike(self) -> bool:
        """Whether sequences differ in their practice, which is all that can part those of one condition."""
        return len({tuple(blocks) for blocks in self.blocks.values()}) > 1
