"""The report's section that sets the paper's results beside the user's."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from crowdtrial.analysis.reading import published
from crowdtrial.analysis.reading.comparisons import MEASURES
from crowdtrial.analysis.reading.models import Model
from crowdtrial.analysis.reading.report.common import CONDITION, odds
from crowdtrial.analysis.reading.report.fits import CORRELATIONS
from crowdtrial.analysis.reading.results import Readers, of_all_tasks
from crowdtrial.analysis.report.model import TASK, Note, ReportColumn, ReportSection, SectionContent, Table
from crowdtrial.analysis.report.wording import plain, rows

_RESULT = ReportColumn("result", "What the paper reports.", "Result")
_PUBLISHED = ReportColumn("published", "The paper's value; for a Bayes factor, its base-10 logarithm.")
_FOUND = ReportColumn("found", "The value in these data, likewise.")


def paper_section(results: Sequence[Readers]) -> ReportSection:
    contents: list[SectionContent] = [
        f"{published.CITATION}, tested 82 people on 50 news stories, at one word a second."
    ]
    contents += [
        Note(f"{readers.cohort.title} did not use the paper's documents, so its figures need not resemble the paper's.")
        for readers in results
        if not has_the_papers_items(readers)
    ]
    contents.append(_results_table(results))
    factors = of_all_tasks(
        [readers for readers in results if has_the_papers_items(readers)],
        lambda readers: pd.DataFrame(_factors(readers), columns=["result", "published", "found"]),
    )
    if len(factors):
        contents.append(_factors_table(factors))
    return ReportSection("Beside the paper", contents)


def _results_table(results: Sequence[Readers]) -> Table:
    names = ["result", "condition", "published", "found"]
    values = of_all_tasks(results, lambda readers: pd.DataFrame(_measures(readers), columns=names))
    return Table(
        "published",
        "The paper's results beside this study's.",
        values,
        [
            TASK,
            _RESULT,
            CONDITION,
            _PUBLISHED.shown_as("Published", lambda row: _value(row.published)),
            _FOUND.shown_as("Here", lambda row: _value(row.found)),
        ],
        "Conditions are matched by their names, speed and accuracy.",
        folded=True,
        page_rows=values.dropna(subset="found"),
    )


def _factors_table(factors: pd.DataFrame) -> Table:
    return Table(
        "published_factors",
        "The paper's Bayes factors beside this study's.",
        factors,
        [
            TASK,
            _RESULT,
            _PUBLISHED.shown_as("Published", lambda row: odds(row.published)),
            _FOUND.shown_as("Here", lambda row: odds(row.found)),
        ],
        "The paper does not give its priors, so only the direction is comparable. As in the paper, and unlike the "
        "table by type, the conditions are compared on all decisions pooled.",
        folded=True,
        page_rows=factors.dropna(subset="found"),
    )


def has_the_papers_items(readers: Readers) -> bool:
    return set(readers.evidence) == published.item_names()


def _measures(readers: Readers) -> Iterator[tuple[str, str, object, object]]:
    found = [_of_condition(readers, condition) for condition in published.CONDITIONS]
    for key, (description, *values) in published.BY_CONDITION.items():
        for condition, value, ours in zip(published.CONDITIONS, values, found, strict=True):
            yield description, condition, value, ours.get(key)
    slope = next((row for row in _paper_pair(readers.slopes) if row.unit == "type"), None)
    yield "Slope of words read, by type", "accuracy on speed", published.SLOPE, slope and slope.slope
    yield "Its R², if about the mean", "accuracy on speed", published.SLOPE_R2, slope and slope.r2
    yield "Its R², if about zero", "accuracy on speed", published.SLOPE_R2, slope and slope.r2_uncentred
    to_end = (readers.answers["words_read"] == readers.answers["words"]).mean()
    yield "Per cent of answers after the last word", "all", 100 * published.SHARE_READ_TO_END, 100 * to_end


def _of_condition(readers: Readers, condition: str) -> dict[str, object]:
    name = next((name for name in readers.conditions if name.casefold() == condition), None)
    if name is None:
        return {}
    found: dict[str, object] = next(row for row in rows(readers.overview) if row.condition == name)._asdict()
    for model_fit in readers.model_fits:
        if model_fit.condition != name:
            continue
        matches_all = model_fit.fit.matched == len(model_fit.fit.observed.yes)
        if model_fit.fit.first_passage.model is Model.ACCUMULATOR:
            found |= model_fit.summary | {"accumulator_all": matches_all}
        else:
            found["random_walk_all"] = matches_all
    if len(readers.individuals):
        people = readers.individuals[readers.individuals["condition"] == name]
        found |= {f"individual_{column.name}": people[column.name].mean() for column in CORRELATIONS}
    return found


def _factors(readers: Readers) -> Iterator[tuple[str, float, float]]:
    for row in _paper_pair(readers.differences["type"]):
        factor = published.DIFFERENCE_BF.get(row.measure, {}).get(row.type)
        if factor:
            yield f"{MEASURES[row.measure]}, speed against accuracy, type {row.type}", math.log10(factor), row.log10_bf
    for row in rows(readers.type_differences):
        factor = published.TYPE_CONFIDENCE_BF.get((row.first, row.second))
        if factor:
            yield f"Confidence, type {row.first} against type {row.second}", math.log10(factor), row.log10_bf


def _paper_pair(table: pd.DataFrame) -> list[Any]:
    """Return the rows that compare the conditions named speed and accuracy."""
    return [row for row in rows(table) if (row.first.casefold(), row.second.casefold()) == published.CONDITIONS]


def _value(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return plain(value)
