"""The factorial analysis of one outcome: each person's value in each cell, and the test of every effect."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations, product

import numpy as np
import pandas as pd

from crowdtrial.analysis.outcomes.factors import Cell, Crossing
from crowdtrial.analysis.outcomes.sample import Floats, Sample, weighted_by_person
from crowdtrial.analysis.stats.anova import Effect, anova, contrasts_of
from crowdtrial.analysis.stats.contrasts import TTest, contrast
from crowdtrial.analysis.stats.items import CrossedMeans
from crowdtrial.config.plan import MIN_TESTED


@dataclass(frozen=True)
class Factorial:
    sample: Sample
    crossing: Crossing
    equal_variances: bool

    @property
    def factors(self) -> Mapping[str, Sequence[str]]:
        return self.crossing.factors

    @cached_property
    def within(self) -> list[str]:
        """Return the factors of which someone meets two levels."""
        cells = self.crossing.cells
        paired = [(cells[a], cells[b]) for a, b in combinations(cells, 2) if self.sample.design.shares_people(a, b)]
        return [name for at, name in enumerate(self.factors) if any(a[at] != b[at] for a, b in paired)]

    @property
    def between(self) -> list[str]:
        return [name for name in self.factors if name not in self.within]

    def between_people(self) -> "Factorial":
        """Return the analysis without the factors within people, for an outcome of which a person has one value."""
        return replace(self, crossing=self.crossing.only(self.between))

    @cached_property
    def values(self) -> dict[Cell, Floats]:
        """Return the values in each cell. Only people with a value in all of their cells count."""
        found = {}
        for between_levels, group in zip(self._levels(self.between), self._groups, strict=True):
            for within_levels, column in zip(self._levels(self.within), group.T, strict=True):
                found[self._cell(between_levels, within_levels)] = column
        return found

    @property
    def n(self) -> int:
        return sum(map(len, self._groups))

    @cached_property
    def effects(self) -> list[Effect]:
        """Return the main effects and then the interactions. There are none while a cell has nobody."""
        if not all(map(len, self._groups)):
            return []
        between = {name: len(self.factors[name]) for name in self.between}
        within = {name: len(self.factors[name]) for name in self.within}
        effects = anova(self._groups, between, within, equal_variances=self.equal_variances)
        if min(map(len, self._groups)) < MIN_TESTED:
            effects = [Effect(effect.factors, difference=effect.difference) for effect in effects]
        elif self.sample.items_as_sample and not self.equal_variances:
            levels = {**between, **within}
            effects = [self._crossed_means.f_test(each, contrasts_of(levels, each.factors)) for each in effects]
        place = list(self.factors).index
        effects = [replace(effect, factors=tuple(sorted(effect.factors, key=place))) for effect in effects]
        return sorted(effects, key=lambda effect: (len(effect.factors), [place(name) for name in effect.factors]))

    def mean(self, cell: Cell) -> TTest:
        """Return a cell's mean, with the default interval."""
        if self.sample.items_as_sample:
            coefficients = [cell == other for other in self.values]
            return self.sample.within_scale(self._crossed_means.test(coefficients, self.sample.alpha))
        return self.sample.within_scale(contrast([self.values[cell]], [1], self.sample.alpha))

    def level_means(self, factor: str) -> dict[str, float]:
        """Return the mean of the cells' means at each level of a factor."""
        at = list(self.factors).index(factor)
        return {
            level: float(np.mean([values.mean() for cell, values in self.values.items() if cell[at] == level]))
            for level in self.factors[factor]
        }

    @cached_property
    def _crossed_means(self) -> CrossedMeans:
        """Return the means of the cells' answers, in the order of `values`."""
        numbers = {cell: at for at, cell in enumerate(self.values)}
        items = self.sample.items
        items = items.assign(
            cell=items["condition"].map({name: numbers[cell] for name, cell in self.crossing.cells.items()})
        )
        counted = [person for table in self._tables for person in table.index]
        items = items[items["cell"].notna() & items["participant"].isin(counted)]
        return CrossedMeans(weighted_by_person(items, "cell").rename(columns={"cell": "group"}), len(numbers))

    @cached_property
    def _groups(self) -> list[Floats]:
        return [table.to_numpy(float) for table in self._tables]

    @cached_property
    def _tables(self) -> list[pd.DataFrame]:
        """Return a table for each cell between people, with a row for each person and a column for each cell within."""
        cells = self.crossing.cells
        numbers = {cell: at for at, cell in enumerate(dict.fromkeys(cells.values()))}
        rows = self.sample.rows
        rows = rows.assign(cell=rows["condition"].map({name: numbers[cell] for name, cell in cells.items()}))
        wide = rows.groupby(["participant", "cell"])["value"].mean().unstack()
        groups = []
        for between_levels in self._levels(self.between):
            columns = [numbers[self._cell(between_levels, levels)] for levels in self._levels(self.within)]
            groups.append(wide.reindex(columns=columns).dropna())
        return groups

    def _levels(self, factors: Sequence[str]) -> list[Cell]:
        return list(product(*(self.factors[name] for name in factors)))

    def _cell(self, between_levels: Cell, within_levels: Cell) -> Cell:
        levels = dict(zip([*self.between, *self.within], [*between_levels, *within_levels], strict=True))
        return tuple(levels[name] for name in self.factors)
