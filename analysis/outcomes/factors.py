"""Which factors a study's conditions cross: those that it declares, or else the switches in which they differ."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, product
from math import prod
from typing import Any

from crowdtrial.analysis.tables.info import ConditionInfo

Cell = tuple[str, ...]
"""A cell is one level of each factor, in the factors' order."""
Levels = dict[str, list[str]]


@dataclass(frozen=True)
class Crossing:
    """Factors of which every combination of levels has a condition."""

    factors: Mapping[str, Sequence[str]]
    """Each factor has its levels in order of appearance."""
    cells: Mapping[str, Cell]
    """Each condition that takes part has its cell."""
    declared: bool = True

    def only(self, factors: Sequence[str]) -> "Crossing":
        """Return the crossing of these factors alone, in which conditions that differ in the others share a cell."""
        places = [list(self.factors).index(name) for name in factors]
        cells = {condition: tuple(cell[at] for at in places) for condition, cell in self.cells.items()}
        return Crossing({name: self.factors[name] for name in factors}, cells, self.declared)


def declared_factors(conditions: Iterable[Any]) -> Levels:
    """Return the levels of each declared factor that has several, in order of appearance."""
    levels: Levels = {}
    for condition in conditions:
        for factor, level in condition.factors.items():
            if str(level) not in levels.setdefault(factor, []):
                levels[factor].append(str(level))
    return {factor: names for factor, names in levels.items() if len(names) > 1}


def declared_crossing(conditions: Sequence[Any]) -> Crossing | None:
    """Return the declared factors, or None unless every combination has a condition. A control has no factors."""
    factors = declared_factors(conditions)
    cells = {
        condition.name: tuple(str(condition.factors[factor]) for factor in factors)
        for condition in conditions
        if condition.factors.keys() >= factors.keys()
    }
    is_complete = len(set(cells.values())) == prod(map(len, factors.values()))
    return Crossing(factors, cells) if factors and is_complete else None


def crossed_switches(conditions: Sequence[ConditionInfo]) -> list[Crossing]:
    """Return each largest set of conditions that crosses two switches or more, and is alike in all the others."""
    switches = _switch_levels(conditions)
    condition_at: dict[Cell, str] = {}
    for at, condition in enumerate(conditions):
        condition_at.setdefault(tuple(levels[at] for levels in switches.values()), condition.name)

    def is_complete(levels: Levels) -> bool:
        return all(cell in condition_at for cell in product(*levels.values()))

    crossings: list[Crossing] = []
    for first, second in combinations(condition_at, 2):
        chosen = {name: list(dict.fromkeys(pair)) for name, *pair in zip(switches, first, second, strict=True)}
        differing = sum(len(levels) > 1 for levels in chosen.values())
        is_known = any({condition_at[first], condition_at[second]} <= found.cells.keys() for found in crossings)
        if differing != 2 or is_known or not is_complete(chosen):
            continue
        for name, levels in switches.items():
            for level in dict.fromkeys(levels):
                if level not in chosen[name] and is_complete(chosen | {name: [level]}):
                    chosen[name] = sorted([*chosen[name], level], key=levels.index)
        cells = {condition_at[cell]: cell for cell in product(*chosen.values())}
        varied = [name for name, levels in chosen.items() if len(levels) > 1]
        crossings.append(Crossing(chosen, cells, declared=False).only(varied))
    return crossings


def _switch_levels(conditions: Sequence[ConditionInfo]) -> Levels:
    """Return each switch's level in every condition.

    Switches that always change together count as one. A switch that is different in every condition, such as the
    instructions, counts as none.
    """
    by_pattern: dict[tuple[int, ...], Levels] = {}
    for name in dict.fromkeys(name for condition in conditions for name in condition.switches):
        levels = [_level_name(condition.switches.get(name)) for condition in conditions]
        if 1 < len(set(levels)) < len(levels):
            pattern = tuple(levels.index(level) for level in levels)
            by_pattern.setdefault(pattern, {})[name] = levels
    return {
        " and ".join(together): [" and ".join(dict.fromkeys(own)) for own in zip(*together.values(), strict=True)]
        for together in by_pattern.values()
    }


def _level_name(value: object) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    return str(value or "none")
