"""Verdicts in plain words, with no interval or p-value. A result that is not significant is never called no difference.

Each starts in lower case, to follow the name of the task or of the outcome.
"""

from collections.abc import Sequence
from itertools import pairwise
from math import comb
from typing import NamedTuple

from crowdtrial.analysis.report.wording import listed, sentences

_MOST_CLAUSES = 4
_MOST_NAMES = 4
_MOST_OPEN = 2


class PairResult(NamedTuple):
    """The result of comparing two groups."""

    higher: str
    lower: str
    is_significant: bool


def pair_verdicts(tested: Sequence[PairResult], noun: str, *, is_preference: bool = False) -> str:
    """Say which groups are higher than which, and what the data leave open. `noun` is what one group is called."""
    significant = [pair for pair in tested if pair.is_significant]
    left_open = [pair for pair in tested if not pair.is_significant]
    parts = [_differences(significant, len(tested), noun, is_preference)] if significant else []
    if len(left_open) > _MOST_OPEN:
        which = f"the {'other ' if significant else ''}{len(left_open):,} pairs of {noun}s"
        parts.append(f"the data cannot say whether any of {which} differ.")
    elif left_open:
        pairs = ", or whether ".join(f"{pair.higher} and {pair.lower} differ" for pair in left_open)
        parts.append(f"the data cannot say whether {pairs}.")
    return sentences(*parts)


def dependence(what: str, factor: str, *, is_significant: bool) -> str:
    """Return a clause on whether something, such as an outcome or another factor's effect, depends on a factor."""
    if is_significant:
        return f"{what} depends significantly on {factor}"
    return f"the data cannot say whether {what} depends on {factor}"


def _differences(significant: Sequence[PairResult], tested: int, noun: str, is_preference: bool) -> str:
    """Name every significant difference if a sentence can hold them, and otherwise count them."""
    verb, than = ("preferred", "to") if is_preference else ("higher", "than")
    clauses = _higher_and_lower(significant)
    longest = max(len(names) for clause in clauses for names in clause)
    if len(clauses) > _MOST_CLAUSES or longest > _MOST_NAMES:
        return f"{len(significant):,} of the {tested:,} pairs of {noun}s differ significantly."
    (higher, lower), *others = clauses
    first = f"{listed(higher)} {'is' if len(higher) == 1 else 'are'} significantly {verb} {than} {listed(lower)}"
    rest = [f"{listed(higher)} {than} {listed(lower)}" for higher, lower in others]
    if rest:
        rest[-1] = f"and {rest[-1]}"
    return f"{', '.join([first, *rest])}."


def _higher_and_lower(significant: Sequence[PairResult]) -> list[tuple[Sequence[str], Sequence[str]]]:
    """Return sets of groups, of which each in the first is higher than each in the second.

    If every group differs from every other, in one order, it is enough to name each with the next.
    """
    below: dict[str, list[str]] = {}
    for pair in significant:
        below.setdefault(pair.higher, []).append(pair.lower)
    names = dict.fromkeys([*below, *(pair.lower for pair in significant)])
    order = sorted(names, key=lambda name: -len(below.get(name, ())))
    is_one_order = all(order.index(pair.higher) < order.index(pair.lower) for pair in significant)
    if is_one_order and len(significant) == comb(len(order), 2):
        return [([higher], [lower]) for higher, lower in pairwise(order)]
    above: dict[frozenset[str], list[str]] = {}
    for name in order[: len(below)]:
        above.setdefault(frozenset(below[name]), []).append(name)
    return [(higher, below[higher[0]]) for higher in above.values()]
