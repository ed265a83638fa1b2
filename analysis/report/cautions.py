"""Sentences that stand beside a result: on floors and ceilings, on a few people who decide it, and on too few."""

from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import replace

from numpy.typing import ArrayLike

from crowdtrial.analysis.report.model import Chapter, Figure, SectionContent, Table
from crowdtrial.analysis.report.wording import count, listed, number
from crowdtrial.analysis.stats.bootstrap import MIN_PEOPLE
from crowdtrial.analysis.stats.fragility import FloorOrCeiling, floor_or_ceiling

_NAMED = 3
PILES_MISLEAD = "Means and intervals describe such values poorly, and can hide a difference."


def piles(groups: Mapping[str, ArrayLike], what: str, digits: int, bounds: tuple[float, float] | None = None) -> str:
    """A clause on the groups whose values of `what` pile up, or nothing."""
    found = [(name, pile) for name, values in groups.items() if (pile := floor_or_ceiling(values, bounds))]
    if not found:
        return ""
    found.sort(key=lambda each: -each[1].people / each[1].of)
    said = [_pile(name, pile, digits) for name, pile in found[:_NAMED]]
    if len(found) > _NAMED:
        said.append(f"likewise in {len(found) - _NAMED} more")
    ends = listed(dict.fromkeys(f"a {pile.end}" for _, pile in found if pile.end))
    return f"{what} {f'has {ends}' if ends else 'does not vary'}: {listed(said)}"


def _pile(name: str, pile: FloorOrCeiling, digits: int) -> str:
    return f"{pile.people:,} of {pile.of:,} people in {name} are at exactly {number(pile.value, digits)}"


def few(people: Sequence[Hashable]) -> str:
    """`2 people (p003 and p017)`."""
    return f"{count(len(people), 'person', 'people')} ({listed(map(str, people))})"


def too_few(what: str, sizes: Mapping[str, int], where: str = "condition") -> str:
    """A sentence on the groups that are too small for `what`, a plural, or nothing."""
    short = [f"{name} has {size or 'none'}" for name, size in sizes.items() if size < MIN_PEOPLE]
    if len(short) > 2 * _NAMED:
        short[_NAMED:] = [f"{len(short) - _NAMED} more have too few"]
    return f"{what} need {MIN_PEOPLE} people in a {where}, and {listed(short)}." if short else ""


def only_as_files(blocks: Iterable[SectionContent]) -> list[Table]:
    """What is left of results that the page does not show for want of data."""
    return [replace(block, on_page=False) for block in blocks if isinstance(block, Table)]


def left_out(chapter: Chapter, keeping: Collection[str] = ()) -> Chapter:
    """Only its files and warnings, and the tables and figures with these names."""
    sections = [
        replace(section, blocks=[each for block in section.blocks for each in _kept(block, keeping)])
        for section in chapter.sections
    ]
    return Chapter([], sections, warnings=chapter.warnings, glossary=chapter.glossary)


def _kept(block: SectionContent, keeping: Collection[str]) -> Sequence[SectionContent]:
    return [block] if isinstance(block, Table | Figure) and block.name in keeping else only_as_files([block])
