"""The part of every report that answers the study's question: the confirmatory test."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import pandas as pd

from crowdtrial.analysis.outcomes import columns, figures
from crowdtrial.analysis.outcomes.cautions import cautions, unused
from crowdtrial.analysis.outcomes.findings import findings, is_told_with_systems, missing
from crowdtrial.analysis.outcomes.planned import METHODS
from crowdtrial.analysis.outcomes.results import Results, name_of_test, outcome_format
from crowdtrial.analysis.outcomes.script import takes_values_from_report
from crowdtrial.analysis.report.model import (
    TASK,
    Chapter,
    Figure,
    Finding,
    Note,
    ReportColumn,
    ReportSection,
    SectionContent,
    Table,
)
from crowdtrial.analysis.report.wording import coverage, interval, listed, p_value, signed
from crowdtrial.analysis.tables.model import in_trials
from crowdtrial.analysis.tables.outcome import MEASURED, item_column

_MAX_PANELS = 9
_UNFOLDED = 15


def confirmatory(all_results: Sequence[Results]) -> Chapter:
    all_results = [results for results in all_results if results.primary]
    if not all_results:
        return Chapter([], [])
    found: list[Finding] = []
    warnings: list[Finding] = []
    in_full: list[Finding] = []
    contents: list[SectionContent] = []
    for results in all_results:
        answers = list(findings(results))
        doubts = [Finding(results.title, text) for text in cautions(results)]
        found += answers
        warnings += doubts
        in_full += answers + doubts
        contents += [Note(text, lead=results.title) for text in missing(results)]
    warnings += [Finding(results.title, text) for results in all_results for text in unused(results)]
    contents += [*_figure(all_results), _table(all_results), *_answer_values(all_results)]
    title = f"The {name_of_test(*all_results)}"
    return Chapter(
        found,
        [ReportSection(title, contents, leading=not all(map(is_told_with_systems, all_results)))],
        methods=" ".join(dict.fromkeys(text for results in all_results for text in _methods(results))),
        results=in_full,
        warnings=[str(warning) for warning in warnings],
    )


def _methods(results: Results) -> Iterator[str]:
    if results.primary and results.is_tested:
        is_planned = results.cohort.info.is_from_study_file
        others = "every other test is exploratory" if is_planned else "the data record no plan made in advance"
        yield (
            f"The {name_of_test(results)} was {results.planned.described(results.primary.outcome.title)}, "
            f"at a level of {results.alpha:g}. Intervals cover {coverage(results.alpha)}, and {others}."
        )
    if results.planned.by == "condition" and any(pd.notna(each.adjusted.p) for each in results.planned_comparisons):
        yield "Differences that allow for order are from least squares on participant, block, corpus and condition."


def _figure(all_results: Sequence[Results]) -> Iterator[Figure]:
    drawn = [results for results in all_results if results.is_tested and not results.shown_by_its_kind]
    drawn = [results for results in drawn if results.planned.by != "system"][:_MAX_PANELS]
    if not drawn:
        return
    level = coverage(*(results.alpha for results in drawn))
    if all(results.planned.by == "sequence" and results.planned.block for results in drawn):
        caption = f"The primary outcome: each sequence's mean at each block, with its {level} interval."
    else:
        has_lines = any(results.design.kind != "between" or results.planned.compares_items for results in drawn)
        marks = "A line joins one person's values" if has_lines else "A dot is a person"
        caption = f"The primary outcome. {marks}, and beside them is the mean with its {level} interval."
    panels = [(results, results.primary) for results in drawn if results.primary]
    groups = max(len(results.planned.names) for results in drawn)
    draw = partial(figures.by_design, panels, groups)
    yield Figure("primary_outcome", caption, draw, figures.size_of(len(panels), groups))


def _table(all_results: Sequence[Results]) -> Table:
    frames = [results.confirmatory for results in all_results if len(results.confirmatory)]
    every_row = pd.concat(frames) if frames else all_results[0].confirmatory
    tested = every_row[every_row["p"].notna()]
    form = outcome_format(all_results)
    has_holm = tested["task"].duplicated().any()
    page: dict[str, Callable[[Any], object]] = {
        "Comparison": lambda row: row.contrast.replace(":", " × ") if row.method == "anova" else row.contrast,
        "People": lambda row: row.n,
        "Difference": lambda row: signed(row.difference, form.digits(row)),
        f"{form.coverage} interval": lambda row: interval(row.low, row.high, form.digits(row)),
        "F (df)": columns.f_test,
        "p": lambda row: p_value(row.p),
    }
    if has_holm:
        page["Holm p"] = lambda row: p_value(row.p_holm)
    if tested["margin"].notna().any():
        inner = coverage(*(2 * results.alpha for results in all_results))
        page[f"{inner} interval"] = lambda row: interval(row.equivalence_low, row.equivalence_high, form.digits(row))
        if (tested["test"] != "equivalence").any():
            page["Equivalence p"] = lambda row: p_value(row.equivalence_p)

    notes = ["Intervals are not adjusted."] if has_holm else []
    if not all(_is_planned_ahead(results) or results.cohort.tables.simulated for results in all_results):
        notes.append("The tables record no frozen plan, so nothing shows that this test was chosen in advance.")
    if any(not results.has_a_plan and len(results.samples) > 1 for results in all_results):
        notes.append("For another outcome or question, add --set primary_outcome=NAME.")
    return Table(
        "confirmatory",
        _caption(all_results, tested),
        every_row,
        columns.with_own_page(columns.CONFIRMATORY, page),
        " ".join(notes),
        folded=len(tested) > _UNFOLDED or all(map(is_told_with_systems, all_results)),
        page_rows=tested,
    )


def _answer_values(all_results: Sequence[Results]) -> Iterator[Table]:
    """Yield the primary outcome answer by answer, where `check.R` cannot work that out from the tables."""
    parts = []
    for results in filter(takes_values_from_report, all_results):
        assert results.primary and results.primary.outcome.items is not None
        items = results.primary.outcome.items
        items = items[in_trials(items, results.primary.rows)]
        if results.planned.compares_items and MEASURED in items:
            items = items.assign(value=items[MEASURED])
        parts.append(items.assign(task=results.name, group=items.get(item_column(results.planned.by), "")))
    if parts:
        table_columns = [
            TASK,
            ReportColumn("participant", "The participant's pseudonym."),
            ReportColumn("block", "The trial's place in the person's sequence."),
            ReportColumn("item", "The item's ID."),
            ReportColumn("group", "The system, or the value of the items' column, where these are compared."),
            ReportColumn("value", "The answer's value. For a median, a stand-in whose mean in a trial is the median."),
        ]
        yield Table("answer_values", "The primary outcome of each analysed answer.", pd.concat(parts), table_columns)


def _caption(all_results: Sequence[Results], tested: pd.DataFrame) -> str:
    titles = listed(dict.fromkeys(results.primary.outcome.title for results in all_results if results.primary))
    caption = f"The test of {titles}"
    if tested["block"].notna().any():
        caption += f" at block {listed(str(block) for block in tested['block'].dropna().unique())}"
    if len(tested):
        caption += f", by {listed(METHODS[method] for method in tested['method'].unique())}"
    if (tested["test"] == "equivalence").any():
        caption += ", as two one-sided tests of equivalence"
    return f"{caption}."


def _is_planned_ahead(results: Results) -> bool:
    info = results.cohort.info
    return bool(info.frozen or (info.registration and not info.registration.people_before))
