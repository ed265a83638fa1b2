"""The section that gives the results for each value of a column of the items, and tests that column as a factor."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from crowdtrial.analysis.outcomes import columns
from crowdtrial.analysis.outcomes.comparison import ESTIMATE, all_pairs
from crowdtrial.analysis.outcomes.item_grouping import grouped_by_items
from crowdtrial.analysis.outcomes.planned import BY_PERSON, splits_of
from crowdtrial.analysis.outcomes.ranking import rankings
from crowdtrial.analysis.outcomes.results import Results, outcome_format
from crowdtrial.analysis.outcomes.sample import Grouping, Sample, crossed_means
from crowdtrial.analysis.outcomes.verdicts import dependence
from crowdtrial.analysis.report.model import (
    TASK,
    Chapter,
    Finding,
    Note,
    ReportColumn,
    ReportSection,
    SectionContent,
    Table,
)
from crowdtrial.analysis.report.wording import MAX_SHOWN, cut_note, p_is, rows, with_interval
from crowdtrial.analysis.stats.anova import Effect, contrasts_of
from crowdtrial.analysis.stats.contrasts import holm
from crowdtrial.config.plan import MIN_TESTED

Row = dict[str, object]
_MOST_VALUES = 50
_MOST_CELLS_TESTED = 200
_UNFOLDED = 24
_COLUMN = ReportColumn("column", "The column by which the results are split.", "Split by")
_VALUE = ReportColumn("value", "Its value.", "Value")


@dataclass(frozen=True)
class _Split:
    """One outcome, whose systems or conditions are compared at each value of one column."""

    results: Results
    sample: Sample
    column: str
    by: str

    @cached_property
    def values(self) -> list[str]:
        if self.column == "condition":
            return self.results.groups(self.sample.grouped("condition"))
        return self.sample.outcome.values_of(self.column)

    @cached_property
    def groupings(self) -> dict[str, Grouping]:
        parts = {value: self.sample.only(self.column, value) for value in self.values}
        if self.by == self.results.planned.by:
            return {value: self.results.planned_grouping(part) for value, part in parts.items() if len(part.rows)}
        return {value: grouped_by_items(part, self.by) for value, part in parts.items() if len(part.rows)}

    @property
    def _keys(self) -> Row:
        return {"task": self.results.name, "outcome": self.sample.outcome.name, "column": self.column, "by": self.by}

    def means(self) -> Iterator[Row]:
        for value, grouping in self.groupings.items():
            for name in self.results.groups(grouping):
                mean = grouping.mean(name)
                row = {"value": value, "name": name, "items": grouping.items[name]["item"].nunique()}
                yield self._keys | row | {"mean": mean.difference, "low": mean.low, "high": mean.high}

    def differences(self) -> Iterator[Row]:
        """Yield every pair at every value. Holm adjusts over them all."""
        found = [
            (value, comparison)
            for value, grouping in self.groupings.items()
            for comparison in all_pairs(grouping, self.results.names(grouping))
        ]
        for (value, comparison), p_holm in zip(found, holm([each.default.p for _, each in found]), strict=True):
            estimate = {name: getattr(comparison.default, name) for name in ESTIMATE}
            yield self._keys | comparison.sides() | estimate | {"value": value, "p_holm": p_holm}

    def tests(self) -> Iterator[Row]:
        """Yield the column's main effect and its interaction, if every group has answers at every value."""
        groupings = list(self.groupings.values())
        names = list(dict.fromkeys(name for grouping in groupings for name in self.results.groups(grouping)))
        cells = [grouping.items[name] for grouping in groupings for name in names if name in grouping.items]
        if len(groupings) < 2 or not len(groupings) * len(names) == len(cells) <= _MOST_CELLS_TESTED:
            return
        means = crossed_means(cells, fixed_people=groupings[0].fixed_people)
        if not means.fixed_people and means.people.min() < MIN_TESTED:
            return
        levels = {self.column: len(groupings), self.by: len(names)}
        effects: list[tuple[str, ...]] = [] if self.sample.outcome.is_preference else [(self.column,)]
        if len(names) > 1:
            effects.append((self.column, self.by))
        for factors in effects:
            effect = means.f_test(Effect(factors), contrasts_of(levels, factors))
            yield self._keys | asdict(effect) | {"effect": ":".join(factors)}


def splits_section(all_results: Sequence[Results]) -> Chapter:
    """Return the section, if a plan splits the results by anything."""
    splits = []
    contents: list[SectionContent] = []
    for results in all_results:
        for split in _splits(results):
            if 1 < len(split.values) <= _MOST_VALUES and split.column != split.by:
                splits.append(split)
            else:
                text = (
                    f"{split.sample.outcome.title} is not split by {split.column}. That needs an outcome that is "
                    f"measured on items, and from 2 to {_MOST_VALUES} values of a column that is not itself compared."
                )
                contents.append(Note(text, lead=results.title))
    if not splits:
        return Chapter([], [ReportSection("Split results", contents)] if contents else [])
    form = outcome_format(all_results)
    several_outcomes = len({split.sample.outcome.name for split in splits}) > 1
    several_columns = len({split.column for split in splits}) > 1
    keys = [
        TASK,
        columns.OUTCOME.shown_as("Outcome" if several_outcomes else "", form.title),
        _COLUMN.shown_as("Split by" if several_columns else ""),
        columns.BY,
    ]
    value = _VALUE if several_columns else _VALUE.shown_as(splits[0].column)

    def mean(row: Any) -> str:
        return with_interval(row.mean, row.low, row.high, form.digits(row))

    mean_columns = [
        *keys,
        value,
        ReportColumn("name", "The system or condition.", "Group"),
        ReportColumn("items", "The number of items.", "Items"),
        ReportColumn("mean", "The mean or, for pairs, the win rate.", f"Score [{form.coverage}]", mean),
        columns.LOW,
        columns.HIGH,
    ]
    p_holm = columns.p_column("p_holm", "The p-value after Holm's adjustment over all pairs and values.", "Holm p")
    pair = [columns.A.shown_as("Comparison", columns.pair_name), columns.B]
    difference_columns = [*keys, value, *pair, *form.estimate(), columns.P, p_holm]
    effect = ReportColumn("effect", "The column, or its interaction with what is compared.", "Effect")
    test_columns = [*keys, effect, *columns.F_TEST[:3], columns.P]
    tests = columns.frame((row for split in splits for row in split.tests()), test_columns)
    means = columns.frame((row for split in splits for row in split.means()), mean_columns)
    differences = columns.frame((row for split in splits for row in split.differences()), difference_columns)
    contents += [
        Table("split_tests", "Exploratory: F tests, with the items as a sample.", tests, test_columns),
        _long_table("split_means", "The mean, or for pairs the win rate, at each value.", means, mean_columns),
        _long_table(
            "split_differences", "Exploratory: the differences at each value.", differences, difference_columns
        ),
    ]
    findings = [finding for results in all_results for finding in _findings(results, tests)]
    return Chapter(findings, [ReportSection("Split results", contents)], results=findings)


def _splits(results: Results) -> Iterator[_Split]:
    for column in splits_of(results.cohort.info.plan):
        if results.primary and results.planned.by != "system":
            yield _Split(results, results.primary, column, results.planned.by)
        if column != "system":
            yield from (_Split(results, each.grouping.sample, column, "system") for each in rankings(results))


def _long_table(name: str, caption: str, data: pd.DataFrame, table_columns: Sequence[ReportColumn]) -> Table:
    folded = len(data) > _UNFOLDED
    return Table(name, caption, data, table_columns, cut_note(data), folded, page_rows=data.head(MAX_SHOWN))


def _findings(results: Results, tests: pd.DataFrame) -> Iterator[Finding]:
    """Yield, for each split of the primary outcome, whether the differences depend on the column."""
    if not results.primary:
        return
    outcome = results.primary.outcome
    own = tests[(tests["task"] == results.name) & (tests["outcome"] == outcome.name) & tests["p"].notna()]
    for row in rows(own.drop_duplicates(["column", "by"], keep="last")):
        what = outcome.title if row.effect == row.column else f"the difference between {row.by}s on {outcome.title}"
        verdict = dependence(what, row.column, is_significant=row.p < results.alpha)
        panel = "" if row.by in BY_PERSON else grouped_by_items(results.primary, row.by).panel_clause
        text = f"in an exploratory test{panel}, {verdict}"
        yield Finding(results.title, f"{text}.", f"{text} ({p_is(row.p)}).")
