"""The report's sections on the evidence and on what readers did."""

from collections.abc import Iterator, Sequence
from typing import Any

from crowdtrial.analysis.reading.bayes import PRIORS
from crowdtrial.analysis.reading.comparisons import MEASURES, MIN_POINTS
from crowdtrial.analysis.reading.report import behaviour_figures as draw
from crowdtrial.analysis.reading.report.common import figures, odds
from crowdtrial.analysis.reading.results import Readers, of_all_tasks
from crowdtrial.analysis.report.model import Note, ReportSection, SectionContent, Table
from crowdtrial.analysis.report.wording import number, percent, rows, shown


def overview_section(results: Sequence[Readers]) -> ReportSection:
    return ReportSection("Decisions, confidence and words read", [*_overview(results)])


def behaviour_sections(results: Sequence[Readers]) -> list[ReportSection]:
    return [
        ReportSection("By document and type", list(_comparisons(results))),
        ReportSection("When readers stopped", list(_stopping(results))),
        ReportSection("Evidence by position", list(_positions(results))),
    ]


def _overview(results: Sequence[Readers]) -> Iterator[SectionContent]:
    data = of_all_tasks(results, lambda own: own.overview)
    table = shown(
        data,
        {
            "Condition": "condition",
            "Readers": "participants",
            "Answers": "answers",
            "Yes": lambda row: percent(row.yes),
            "Agree with corpus": lambda row: percent(row.gold_agreement),
            "Confidence": lambda row: number(row.confidence, 2),
            "Words read": lambda row: number(row.words_read, 1),
            "Read to the end": lambda row: percent(row.read_to_end, 1),
            "Paused": "paused",
            "Reloaded": "reloaded",
        },
    )
    footnote = "Paused and reloaded answers are analysed too. A decision without a rating of confidence is not."
    yield Table("conditions", "Means over all answers.", data, table, footnote)
    timing = of_all_tasks(results, lambda own: own.timing)
    for title, row in ((own.cohort.title, row) for own in results for row in rows(own.timing)):
        yield (
            f"{title}: words stayed on the screen for a median of {number(row.median_ms, 0)} ms. Of {row.words:,}, 98% "
            f"stayed from {number(row.p01_ms, 0)} to {number(row.p99_ms, 0)} ms, and the longest "
            f"{number(row.max_ms, 0)} ms."
        )
    if len(timing):
        yield Table("timing", "Display times.", timing)


def _comparisons(results: Sequence[Readers]) -> Iterator[SectionContent]:
    compared = [own for own in results if len(own.conditions) > 1]
    yield from figures(
        compared,
        "conditions",
        "one condition against the other, with one standard error over answers. "
        "On the dotted line their means are equal.",
        draw.conditions_compared,
        lambda own: (9, 2.7 * len(draw.units(own)) * (len(own.conditions) - 1)),
    )
    yield Table("types", "Means and standard errors by type.", of_all_tasks(results, lambda own: own.means["type"]))
    yield Table("documents", "The same by document.", of_all_tasks(results, lambda own: own.means["item"]))
    if compared:
        yield _differences(compared, "type", "differences_by_type", "Do the conditions differ within a type?")
        yield _differences(compared, "item", "differences_by_document", "Do the conditions differ on a document?")
        data = of_all_tasks(compared, lambda own: own.slopes)
        headings: dict[str, Any] = {
            "Words read in": "second",
            "On those in": "first",
            "Points": lambda row: f"{row.points} {'types' if row.unit == 'type' else 'documents'}",
            "Slope": lambda row: number(row.slope, 2),
            "R² about the mean": lambda row: number(row.r2, 2),
            "R² about zero": lambda row: number(row.r2_uncentred, 2),
        }
        if len(data):
            table = shown(data[data["points"] >= MIN_POINTS], headings)
            footnote = "R² about the mean is below zero where a level line would fit better."
            yield Table("slopes", "The best line through the origin.", data, table, footnote)
    else:
        yield Note("Only one condition has enough readers, so there is nothing to compare it with.")
    data = of_all_tasks(results, lambda own: own.type_differences)
    if len(data):
        headings = {
            "Type": "first",
            "Against": "second",
            "Difference": lambda row: number(row.difference, 2),
            "Bayes factor": lambda row: odds(row.log10_bf),
        }
        caption = "Does confidence differ between types? Paired on each reader's mean."
        yield Table("type_confidence", caption, data, shown(data, headings), folded=True)
    if compared or len(data):
        yield f"A Bayes factor is followed by the hypothesis that it favours. One under 3 settles nothing. {PRIORS}"


def _differences(results: Sequence[Readers], unit: str, name: str, caption: str) -> Table:
    data = of_all_tasks(results, lambda own: own.differences[unit])
    table = shown(
        data,
        {
            unit.capitalize(): unit,
            "Measure": lambda row: MEASURES[row.measure],
            "Conditions": lambda row: f"{row.first} / {row.second}",
            "Means": lambda row: f"{number(row.first_mean, 2)} / {number(row.second_mean, 2)}",
            "Bayes factor, decisions": lambda row: odds(row.log10_bf),
            "Bayes factor, readers": lambda row: odds(row.log10_bf_participants),
        },
    )
    footnote = "The first factor pools decisions as if they were independent. The second compares readers' means."
    sizes = ", ".join(dict.fromkeys(f"{own.readers[name]:,} in {name}" for own in results for name in own.conditions))
    caption = f"{caption} Readers: {sizes}."
    if unit == "item":
        table, footnote = table.drop(columns="Bayes factor, readers"), "Each reader decided a document once."
    return Table(name, caption, data, table, footnote, folded=True)


def _stopping(results: Sequence[Readers]) -> Iterator[SectionContent]:
    yield from figures(
        results,
        "distributions",
        "the words read before a yes and a no, and the evidence of the last word read against that of all. If readers "
        "ignored weak evidence, no last word would lie near zero.",
        draw.distributions,
        lambda own: (9, 0.4 + 2.2 * len(own.conditions)),
    )
    yield Table("words_read", "Decisions by the words read.", of_all_tasks(results, lambda own: own.words_read))
    yield Table("last_words", "Words by their evidence.", of_all_tasks(results, lambda own: own.last_words))


def _positions(results: Sequence[Readers]) -> Iterator[SectionContent]:
    caption = "the strength of a word's evidence along a document. Stopping early pays if the first words say most."
    yield from figures(results, "positions", caption, draw.positions, lambda _: (9, 2.8))
    yield Table("positions", "Evidence by position.", of_all_tasks(results, lambda own: own.positions))
