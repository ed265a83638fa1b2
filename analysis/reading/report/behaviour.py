"""The report's sections on the evidence and on what readers did."""

from collections.abc import Iterator, Sequence
from functools import partial

import pandas as pd

from crowdtrial.analysis.reading.bayes import PRIORS
from crowdtrial.analysis.reading.comparisons import MEASURES, MIN_POINTS
from crowdtrial.analysis.reading.report import behaviour_figures as draw
from crowdtrial.analysis.reading.report.common import (
    CONDITION,
    MEAN_EVIDENCE,
    POSITION,
    READERS,
    decimals,
    figures,
    odds,
)
from crowdtrial.analysis.reading.results import Readers, of_all_tasks
from crowdtrial.analysis.report.model import TASK, Note, Paragraph, ReportColumn, ReportSection, SectionContent, Table
from crowdtrial.analysis.report.wording import number, percent, rows, span

_MEANS = {"yes": "share of yes", "confidence": "confidence, from 0 to 4", "words_read": "number of words read"}
_MEAN = {name: ReportColumn(name, f"The mean {what}.") for name, what in _MEANS.items()}
_UNIT = {
    "item": ReportColumn("item", "A document's ID and the topic that was asked about."),
    "type": ReportColumn("type", "A group of items."),
}
_ANSWERS = ReportColumn("answers", "The number of decisions that were rated.")
_FIRST = ReportColumn("first", "The first condition, or type, of the two compared.")
_SECOND = ReportColumn("second", "The second of the two.")
_BAYES_FACTOR = ReportColumn(
    "log10_bf",
    "The base-10 logarithm of the Bayes factor. Above zero favours a difference.",
    "Bayes factor",
    lambda row: odds(row.log10_bf),
)


def overview_section(results: Sequence[Readers]) -> ReportSection:
    return ReportSection("Decisions, confidence and words read", [_conditions_table(results), *_timing(results)])


def behaviour_sections(results: Sequence[Readers]) -> list[ReportSection]:
    return [
        ReportSection("By document and type", list(_comparisons(results))),
        ReportSection("When readers stopped", list(_stopping(results))),
        ReportSection("Evidence by position", list(_positions(results))),
    ]


def _conditions_table(results: Sequence[Readers]) -> Table:
    columns = [
        TASK,
        CONDITION,
        READERS.shown_as("Readers"),
        _ANSWERS.shown_as("Answers"),
        _MEAN["yes"].shown_as("Yes", lambda row: percent(row.yes)),
        ReportColumn.page_only("Label accuracy", lambda row: percent(row.gold_agreement)),
        _MEAN["confidence"].shown_as("Confidence", decimals("confidence")),
        _MEAN["words_read"].shown_as("Words read", decimals("words_read", 1)),
        ReportColumn("gold_agreement", "The share of answers that agree with the corpus's label."),
        ReportColumn(
            "read_to_end",
            "The share of answers given once the last word had appeared.",
            "Read to the end",
            lambda row: percent(row.read_to_end, 1),
        ),
        ReportColumn("agreed", "The documents on which at least 90% of the readers made the same decision."),
        ReportColumn("agreed_yes", "Those of them on which that decision was yes."),
        ReportColumn("paused", "The answers during which the text was paused.", "Paused"),
        ReportColumn("reloaded", "The answers during which the page was reloaded.", "Reloaded"),
    ]
    means = of_all_tasks(results, lambda task: task.overview)
    footnote = "Paused and reloaded answers are analysed too. A decision without a rating of confidence is not."
    return Table("conditions", "Means over all answers.", means, columns, footnote)


def _timing(results: Sequence[Readers]) -> Iterator[SectionContent]:
    for task in results:
        for row in rows(task.timing):
            text = f"words stayed on the screen for a median of {number(row.median_ms, 0)} ms."
            usual = span(pd.Series([row.p01_ms, row.p99_ms]), partial(number, digits=0))
            text += f" Of the {row.words:,} words, 98% stayed {usual} ms, and the longest {number(row.max_ms, 0)} ms."
            yield Paragraph(text, lead=task.cohort.title)
    columns = [
        TASK,
        ReportColumn("words", "The words shown, without the last of each answer."),
        ReportColumn("p01_ms", "The first percentile of a word's time on the screen."),
        ReportColumn("median_ms", "The median of a word's time on the screen."),
        ReportColumn("p99_ms", "The 99th percentile of a word's time on the screen."),
        ReportColumn("max_ms", "The longest time of a word on the screen."),
    ]
    timing = of_all_tasks(results, lambda task: task.timing)
    if len(timing):
        yield Table("timing", "Display times.", timing, columns)


def _comparisons(results: Sequence[Readers]) -> Iterator[SectionContent]:
    compared = [task for task in results if len(task.conditions) > 1]
    yield from figures(
        compared,
        "conditions",
        "one condition against the other, with one standard error over readers. "
        "On the dotted line their means are equal.",
        draw.conditions_compared,
        lambda task: (9, 2.7 * len(draw.units(task)) * (len(task.conditions) - 1)),
    )
    yield _means_table(results, "type", "types", "Means and standard errors by type.")
    yield _means_table(results, "item", "documents", "Means and standard errors by document.")
    if compared:
        yield _differences_table(compared, "type", "differences_by_type", "Do the conditions differ within a type?")
        yield _differences_table(compared, "item", "differences_by_document", "Do the conditions differ on a document?")
        slopes = _slopes_table(compared)
        if len(slopes.rows):
            yield slopes
    else:
        yield Note("Only one condition has enough readers, so there is nothing to compare it with.")
    type_confidence = _type_confidence_table(results)
    if len(type_confidence.rows):
        yield type_confidence
    if compared or len(type_confidence.rows):
        yield f"A Bayes factor is followed by the hypothesis that it favours. One under 3 settles nothing. {PRIORS}"


def _means_table(results: Sequence[Readers], unit: str, name: str, caption: str) -> Table:
    errors = [
        ReportColumn(f"{measure}_se", f"The standard error of the mean {what}, over readers.")
        for measure, what in _MEANS.items()
    ]
    columns = [TASK, CONDITION.shown_as(""), _UNIT[unit], *_MEAN.values(), *errors, _ANSWERS]
    return Table(name, caption, of_all_tasks(results, lambda task: task.means[unit]), columns)


def _differences_table(results: Sequence[Readers], unit: str, name: str, caption: str) -> Table:
    by_reader = ReportColumn("log10_bf_participants", "The same logarithm, from each reader's mean.")
    pooled = _BAYES_FACTOR
    if unit == "type":  # Pooling would treat one reader's decisions as independent.
        by_reader = by_reader.shown_as("Bayes factor", lambda row: odds(row.log10_bf_participants))
        pooled = pooled.shown_as("")
        footnote = "The factors compare readers' means."
    else:
        footnote = "Each reader decided a document once."
    columns = [
        TASK,
        _UNIT[unit].shown_as(unit.capitalize()),
        ReportColumn("measure", "yes, confidence or words_read.", "Measure", lambda row: MEASURES[row.measure]),
        _FIRST.shown_as("Conditions", lambda row: f"{row.first} / {row.second}"),
        _SECOND,
        ReportColumn(
            "first_mean",
            "The mean in the first condition.",
            "Means",
            lambda row: f"{number(row.first_mean, 2)} / {number(row.second_mean, 2)}",
        ),
        ReportColumn("second_mean", "The mean in the second condition."),
        pooled,
        by_reader,
    ]
    sizes = [f"{task.counts[condition]:,} in {condition}" for task in results for condition in task.conditions]
    caption = f"{caption} Readers: {', '.join(dict.fromkeys(sizes))}."
    differences = of_all_tasks(results, lambda task: task.differences[unit])
    return Table(name, caption, differences, columns, footnote, folded=True)


def _slopes_table(results: Sequence[Readers]) -> Table:
    columns = [
        TASK,
        ReportColumn("unit", "Whether the points are types or items."),
        ReportColumn.page_only("Condition", lambda row: row.second),
        _FIRST.shown_as("Against"),
        _SECOND,
        ReportColumn(
            "points",
            "The number of points.",
            "Points",
            lambda row: f"{row.points} {'types' if row.unit == 'type' else 'documents'}",
        ),
        ReportColumn("slope", "The slope of the least-squares line through the origin.", "Slope", decimals("slope")),
        ReportColumn(
            "r2",
            "The share of the variance about the mean that the line explains.",
            "R² about the mean",
            decimals("r2"),
        ),
        ReportColumn(
            "r2_uncentred",
            "The share of the sum of squares about zero that it explains.",
            "R² about zero",
            decimals("r2_uncentred"),
        ),
    ]
    slopes = of_all_tasks(results, lambda task: task.slopes)
    with_enough_points = slopes[slopes["points"] >= MIN_POINTS] if len(slopes) else slopes
    footnote = "R² about the mean is below zero where a level line would fit better."
    caption = "Words read in one condition against the other: the least-squares line through the origin."
    return Table("slopes", caption, slopes, columns, footnote, page_rows=with_enough_points)


def _type_confidence_table(results: Sequence[Readers]) -> Table:
    columns = [
        TASK,
        _FIRST.shown_as("Type"),
        _SECOND.shown_as("Against"),
        ReportColumn(
            "difference",
            "The mean confidence in the first type, less that in the second.",
            "Difference",
            decimals("difference"),
        ),
        _BAYES_FACTOR,
    ]
    caption = "Does confidence differ between types? Paired on each reader's mean."
    differences = of_all_tasks(results, lambda task: task.type_differences)
    return Table("type_confidence", caption, differences, columns, folded=True)


def _stopping(results: Sequence[Readers]) -> Iterator[SectionContent]:
    yield from figures(
        results,
        "distributions",
        "the words read before a yes and a no, and the evidence of the last word read against that of all. If readers "
        "ignored weak evidence, no last word would lie near zero.",
        draw.distributions,
        lambda task: (9, 0.4 + 2.2 * len(task.conditions)),
    )
    yield Table(
        "words_read",
        "Decisions by the words read.",
        of_all_tasks(results, lambda task: task.words_read),
        [
            TASK,
            CONDITION.shown_as(""),
            ReportColumn("decision", "yes or no."),
            ReportColumn("words_read", "A number of words read."),
            _ANSWERS,
        ],
    )
    yield Table(
        "last_words",
        "Words by their evidence.",
        of_all_tasks(results, lambda task: task.last_words),
        [
            TASK,
            CONDITION.shown_as(""),
            ReportColumn("evidence", "A word's evidence, to the nearest nat."),
            ReportColumn("all_words", "How many of the words read had that evidence."),
            ReportColumn("last_words", "How many of the last words before a decision had it."),
        ],
    )


def _positions(results: Sequence[Readers]) -> Iterator[SectionContent]:
    caption = "the strength of a word's evidence along a document. Stopping early pays if the first words say most."
    yield from figures(results, "positions", caption, draw.positions, lambda _: (9, 2.8))
    columns = [TASK, POSITION, MEAN_EVIDENCE, ReportColumn("documents", "training, or the items that readers saw.")]
    yield Table("positions", "Evidence by position.", of_all_tasks(results, lambda task: task.positions), columns)
