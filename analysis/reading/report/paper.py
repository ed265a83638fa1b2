"""The report's section that sets the paper's results beside the user's."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from crowdtrial.analysis.reading import published
from crowdtrial.analysis.reading.comparisons import MEASURES
from crowdtrial.analysis.reading.models import Model
from crowdtrial.analysis.reading.report.common import odds
from crowdtrial.analysis.reading.report.fits import CORRELATIONS
from crowdtrial.analysis.reading.results import Readers, of_all_tasks
from crowdtrial.analysis.report.model import Note, ReportSection, SectionContent, Table
from crowdtrial.analysis.report.wording import plain, rows, shown

_COLUMNS = ["result", "condition", "published", "found"]


def paper_section(results: Sequence[Readers]) -> ReportSection:
    blocks: list[SectionContent] = [f"{published.CITATION}, tested 82 people on 50 news stories, at one word a second."]
    blocks += [
        Note(f"{own.cohort.title} did not use the paper's documents, so its figures need not resemble the paper's.")
        for own in results
        if not has_the_papers_items(own)
    ]
    data = of_all_tasks(results, lambda own: pd.DataFrame(_measures(own), columns=_COLUMNS))
    headings: dict[str, Any] = {"Result": "result", "Condition": "condition"}
    values: dict[str, Any] = {"Published": lambda row: _value(row.published), "Here": lambda row: _value(row.found)}
    footnote = "Conditions are matched by their names, speed and accuracy."
    table = shown(data.dropna(subset="found"), headings | values)
    blocks.append(Table("published", "The paper's results beside these.", data, table, footnote, folded=True))
    same = [own for own in results if has_the_papers_items(own)]
    data = of_all_tasks(same, lambda own: pd.DataFrame(_factors(own), columns=["result", "published", "found"]))
    if len(data):
        values = {"Published": lambda row: odds(row.published), "Here": lambda row: odds(row.found)}
        footnote = "The paper does not give its priors, so only the direction is comparable."
        table = shown(data.dropna(subset="found"), {"Result": "result"} | values)
        blocks.append(Table("published_factors", "Its Bayes factors beside these.", data, table, footnote, folded=True))
    return ReportSection("Beside the paper", blocks)


def has_the_papers_items(own: Readers) -> bool:
    return set(own.evidence) == published.item_names()


def _measures(own: Readers) -> Iterator[tuple[str, str, object, object]]:
    found = [_of_condition(own, condition) for condition in published.CONDITIONS]
    for key, (description, *values) in published.BY_CONDITION.items():
        for condition, value, ours in zip(published.CONDITIONS, values, found, strict=True):
            yield description, condition, value, ours.get(key)
    slope = next((row for row in _paper_pair(own.slopes) if row.unit == "type"), None)
    yield "Slope of words read, by type", "accuracy on speed", published.SLOPE, slope and slope.slope
    yield "Its R², if about the mean", "accuracy on speed", published.SLOPE_R2, slope and slope.r2
    yield "Its R², if about zero", "accuracy on speed", published.SLOPE_R2, slope and slope.r2_uncentred
    to_end = (own.answers["words_read"] == own.answers["words"]).mean()
    yield "Per cent of answers after the last word", "all", 100 * published.SHARE_READ_TO_END, 100 * to_end


def _of_condition(own: Readers, condition: str) -> dict[str, object]:
    name = next((name for name in own.conditions if name.casefold() == condition), None)
    if name is None:
        return {}
    found: dict[str, object] = next(row for row in rows(own.overview) if row.condition == name)._asdict()
    for model_fit in (model_fit for model_fit in own.model_fits if model_fit.condition == name):
        model, every = model_fit.fit.first_passage.model, model_fit.fit.matched == len(model_fit.fit.observed.yes)
        found |= (
            model_fit.summary | {"accumulator_all": every} if model is Model.ACCUMULATOR else {"random_walk_all": every}
        )
    if len(own.individuals):
        people = own.individuals[own.individuals["condition"] == name]
        found |= {f"individual_{column}": people[column].mean() for column in CORRELATIONS}
    return found


def _factors(own: Readers) -> Iterator[tuple[str, float, float]]:
    for row in _paper_pair(own.differences["type"]):
        if factor := published.DIFFERENCE_BF.get(row.measure, {}).get(row.type):
            yield f"{MEASURES[row.measure]}, speed against accuracy, type {row.type}", math.log10(factor), row.log10_bf
    for row in rows(own.type_differences):
        if factor := published.TYPE_CONFIDENCE_BF.get((row.first, row.second)):
            yield f"Confidence, type {row.first} against type {row.second}", math.log10(factor), row.log10_bf


def _paper_pair(table: pd.DataFrame) -> list[Any]:
    return [row for row in rows(table) if (row.first.casefold(), row.second.casefold()) == published.CONDITIONS]


def _value(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return plain(value)
