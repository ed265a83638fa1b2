"""Sentences that stand beside a result: on floors and ceilings, on a few people who decide it, and on too few."""

from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import replace

from numpy.typing import ArrayLike

from crowdtrial.analysis.report.model import Chapter, Figure, SectionContent, Table
from crowdtrial.analysis.report.wording import count, listed, number
from crowdtrial.analysis.stats.bootstrap import MIN_PEOPLE
from crowdtrial.analysis.stats.fragility import floor_or_ceiling

_MOST_GROUPS_NAMED = 3
FLOORS_MISLEAD = "Means and intervals describe such values poorly, and can hide a difference."


def floors_and_ceilings(
    groups: Mapping[str, ArrayLike],
    what: str,
    digits: int,
    bounds: tuple[float, float] | None = None,
    chance: float | None = None,
) -> str:
    """Return a clause on the groups whose values of `what` have a floor or a ceiling, or nothing if none has."""
    examined = [(name, floor_or_ceiling(values, bounds, chance)) for name, values in groups.items()]
    found = [(name, limit) for name, limit in examined if limit]
    if not found:
        return ""
    found.sort(key=lambda each: -each[1].people / each[1].of)
    counts = [
        f"{limit.people:,} of {limit.of:,} people in {name} are at exactly {number(limit.value, digits)}"
        for name, limit in found[:_MOST_GROUPS_NAMED]
    ]
    if len(found) > _MOST_GROUPS_NAMED:
        counts.append(f"likewise in {len(found) - _MOST_GROUPS_NAMED} more")
    ends = listed(dict.fromkeys(f"a {limit.end}" for _, limit in found if limit.end))
    verdict = f"has {ends}" if ends else "hardly varies"
    return f"{what} {verdict}: {listed(counts)}"


def named_people(people: Sequence[Hashable]) -> str:
    """Count and name some people, as in `2 people (p003 and p017)`."""
    return f"{count(len(people), 'person', 'people')} ({listed(map(str, people))})"


def too_few(what: str, sizes: Mapping[str, int], where: str = "condition", needed: int = MIN_PEOPLE) -> str:
    """Return a sentence on the groups that are too small for `what`, which is a plural, or nothing if none is."""
    short = [f"{name} has {size or 'none'}" for name, size in sizes.items() if size < needed]
    if len(short) > 2 * _MOST_GROUPS_NAMED:
        short[_MOST_GROUPS_NAMED:] = [f"{len(short) - _MOST_GROUPS_NAMED} more have too few"]
    return f"{what} need {needed} people in a {where}, and {listed(short)}." if short else ""


def only_as_files(contents: Iterable[SectionContent]) -> list[Table]:
    """Return the tables among these contents, taken off the page. Their files are still written."""
    return [replace(content, on_page=False) for content in contents if isinstance(content, Table)]


def files_only(chapter: Chapter, keeping: Collection[str] = ()) -> Chapter:
    """Return only a chapter's files and warnings. The tables and figures named in `keeping` stay on the page."""
    sections = []
    for section in chapter.sections:
        kept: list[SectionContent] = []
        for content in section.blocks:
            stays = isinstance(content, Table | Figure) and content.name in keeping
            kept += [content] if stays else only_as_files([content])
        sections.append(replace(section, blocks=kept))
    return Chapter([], sections, warnings=chapter.warnings)
