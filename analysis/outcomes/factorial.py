"""Declared factors: each person's value in each cell, and the analysis of variance."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations, product

import numpy as np
import pandas as pd

from crowdtrial.analysis.outcomes.sample import Floats, Sample
from crowdtrial.analysis.stats.anova import Effect, anova

Cell = tuple[str, ...]


@dataclass(frozen=True)
class Factorial:
    sample: Sample
    factors: Mapping[str, Sequence[str]]
    cells: Mapping[str, Cell]
    """Each condition's levels. Every combination has a condition."""

    @cached_property
    def within(self) -> list[str]:
        """The factors of which someone meets two levels."""
        shared = [pair for pair in combinations(self.cells, 2) if self.sample.layout.shares_people(*pair)]
        return [
            name
            for at, name in enumerate(self.factors)
            if any(self.cells[a][at] != self.cells[b][at] for a, b in shared)
        ]

    @property
    def between(self) -> list[str]:
        return [name for name in self.factors if name not in self.within]

    def between_people(self) -> "Factorial":
        """Without the other factors, for an outcome of which a person has one value."""
        places = [list(self.factors).index(name) for name in self.between]
        cells = {name: tuple(cell[at] for at in places) for name, cell in self.cells.items()}
        return Factorial(self.sample, {name: self.factors[name] for name in self.between}, cells)

    @cached_property
    def values(self) -> dict[Cell, Floats]:
        """By cell, in the order of `factors`. Only people with a value in all of their cells count."""
        found = {}
        for outer, group in zip(self._levels(self.between), self._groups, strict=True):
            for inner, column in zip(self._levels(self.within), group.T, strict=True):
                found[self._cell(outer, inner)] = column
        return found

    @property
    def n(self) -> int:
        return sum(map(len, self._groups))

    @cached_property
    def effects(self) -> list[Effect]:
        """Main effects first. There are none while a cell has nobody."""
        if not all(map(len, self._groups)):
            return []
        between, within = ({name: len(self.factors[name]) for name in names} for names in (self.between, self.within))
        order = list(self.factors).index
        found = anova(self._groups, between, within)
        named = (replace(effect, factors=tuple(sorted(effect.factors, key=order))) for effect in found)
        return sorted(named, key=lambda effect: (len(effect.factors), [*map(order, effect.factors)]))

    def means(self, factors: Sequence[str]) -> dict[Cell, float]:
        """At each combination of these factors' levels, the mean of the cells' means."""
        places = [list(self.factors).index(name) for name in factors]
        return {
            levels: float(
                np.mean([v.mean() for cell, v in self.values.items() if tuple(cell[p] for p in places) == levels])
            )
            for levels in self._levels(factors)
        }

    @cached_property
    def _groups(self) -> list[Floats]:
        numbers = {cell: at for at, cell in enumerate(dict.fromkeys(self.cells.values()))}
        rows = self.sample.rows
        rows = rows.assign(cell=rows["condition"].map({name: numbers[cell] for name, cell in self.cells.items()}))
        wide: pd.DataFrame = rows.groupby(["participant", "cell"])["value"].mean().unstack()
        return [
            wide.reindex(columns=[numbers[self._cell(outer, inner)] for inner in self._levels(self.within)])
            .dropna()
            .to_numpy(float)
            for outer in self._levels(self.between)
        ]

    def _levels(self, factors: Sequence[str]) -> list[Cell]:
        return list(product(*(self.factors[name] for name in factors)))

    def _cell(self, outer: Cell, inner: Cell) -> Cell:
        levels = dict(zip([*self.between, *self.within], [*outer, *inner], strict=True))
        return tuple(levels[name] for name in self.factors)
