"""The report's section on factors, whether the study declares them or its conditions cross switches."""

from collections.abc import Iterator, Sequence
from functools import partial

import pandas as pd

from crowdtrial.analysis.outcomes import columns, figures, tables
from crowdtrial.analysis.outcomes.factorial import Factorial
from crowdtrial.analysis.outcomes.factors import declared_factors
from crowdtrial.analysis.outcomes.results import Results, outcome_format
from crowdtrial.analysis.outcomes.verdicts import dependence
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
from crowdtrial.analysis.report.wording import interval, listed, p_is, rows, signed

_MAX_PANELS = 6
_MAX_FINDINGS = 3
_EFFECT = ReportColumn("effect", "A factor, or an interaction of those joined by colons.")
_DIFFERENCE = ReportColumn(
    "difference", "For factors of two levels, the second level minus the first, or the difference of such differences."
)
_P_HOLM = columns.p_column(
    "p_holm", "The p-value after Holm's adjustment over the outcome's main effects, or over its interactions."
)
_LEVELS = ReportColumn("levels", "The levels of each of the effect's factors, in order.")
_CONDITIONS = ReportColumn("conditions", "The conditions that cross the factors.")


def factorial_section(all_results: Sequence[Results]) -> Chapter:
    """Return the section, with a finding on each interaction of the primary outcome that the plan does not test."""
    contents: list[SectionContent] = []
    panels: list[tuple[Results, Factorial]] = []
    for results in all_results:
        if not results.primary:
            continue
        factorials = results.factorials(results.primary)
        tested = [each for each in factorials if any(pd.notna(effect.p) for effect in each.effects)]
        panels += [(results, each) for each in tested]
        if declared_factors(results.cohort.info.conditions) and not factorials:
            reason = "the factors are not tested, since a combination of levels has no condition."
            contents.append(Note(reason, lead=results.title))
        elif len(tested) < len(factorials):
            reason = "testing the factors needs three people in each cell, and values that vary."
            contents.append(Note(reason, lead=results.title))
    if not contents and not panels:
        return Chapter([], [])

    form = outcome_format(all_results)
    if panels:
        drawn = panels[:_MAX_PANELS]
        caption = (
            f"The primary outcome in each cell, with {form.coverage} intervals. Parallel lines mean no interaction."
        )
        contents.append(Figure("factors", caption, partial(figures.crossed, drawn), figures.size_of(len(drawn), 0)))
    names = [column.name for column in _columns(form, several_crossings=False) if column.name]
    entries = [row for results in all_results for row in tables.factorial(results)]
    effects = pd.DataFrame(entries, columns=[*names, "factors"])
    primary_of = {results.name: results.primary.outcome.name for results in all_results if results.primary}
    primary = effects[effects["outcome"] == effects["task"].map(primary_of)]
    contents += _tables(all_results, form, effects, primary)
    findings = [
        finding
        for results in all_results
        for finding in _interaction_findings(results, form, primary[primary["task"] == results.name])
    ]
    methods = " ".join(dict.fromkeys(f"Factors were tested by {_method(results)}." for results, _ in panels))
    return Chapter(findings, [ReportSection("Factors", contents)], methods, findings)


def _method(results: Results) -> str:
    if results.cohort.info.plan.equal_variances:
        return (
            "analysis of variance with type III sums of squares, which assumes equal variances, and Greenhouse and "
            "Geisser's correction within people"
        )
    items = ", with items as a sample" if results.primary and results.primary.items_as_sample else ""
    return f"analysis of variance that does not assume equal variances (the ANOVA-type statistic){items}"


def _columns(form: columns.OutcomeFormat, *, several_crossings: bool) -> list[ReportColumn]:
    return [
        TASK,
        columns.OUTCOME,
        _EFFECT.shown_as("Effect", lambda row: " × ".join(row.factors)),
        ReportColumn(
            "within",
            "Whether the effect has a factor whose levels the same people met.",
            "Compares",
            lambda row: "the same people" if row.within else "different people",
        ),
        columns.N,
        *columns.F_TEST,
        columns.P,
        ReportColumn("p_spherical", "Only with equal_variances: the p-value without the correction for sphericity."),
        columns.number_column("partial_eta2", "The effect's sum of squares, over that plus its error's.", "Partial η²"),
        _P_HOLM,
        *form.estimate(_DIFFERENCE),
        _LEVELS,
        _CONDITIONS.shown_as("Conditions" if several_crossings else ""),
        ReportColumn("declared", "Whether the study declares the factors. If not, they are its conditions' switches."),
    ]


def _tables(
    all_results: Sequence[Results], form: columns.OutcomeFormat, effects: pd.DataFrame, primary: pd.DataFrame
) -> Iterator[Table]:
    several_crossings = any(len(results.crossings) > 1 for results in all_results)
    methods = listed(dict.fromkeys(_method(results) for results in all_results if results.crossings))
    yield Table(
        "factorial",
        "Analysis of variance of the primary outcome.",
        effects,
        _columns(form, several_crossings=several_crossings),
        f"The test is {methods}. A difference is the second level minus the first or, for an interaction, the "
        "difference of such differences. Each test is exploratory unless the plan names it. The CSV has every outcome.",
        page_rows=primary[primary["p"].notna()],
    )
    switches = primary[~primary["declared"].astype(bool)]
    if len(switches):
        estimate = [_DIFFERENCE, columns.LOW, columns.HIGH, columns.P, _P_HOLM]
        yield Table(
            "interaction",
            "The effect of each crossed switch on the primary outcome, and their interaction.",
            switches,
            [TASK, _EFFECT.shown_as("Effect"), _LEVELS.shown_as("Levels"), _CONDITIONS, columns.OUTCOME, *estimate],
            on_page=False,
        )


def _interaction_findings(results: Results, form: columns.OutcomeFormat, effects: pd.DataFrame) -> Iterator[Finding]:
    if not results.primary or results.planned.effect:
        return
    tested = effects[effects["p"].notna()].sort_values("p", kind="stable")
    two_way = [row for row in rows(tested) if len(row.factors) == 2]
    for row in two_way[:_MAX_FINDINGS]:
        first, second = row.factors
        effect = f"the effect of {second} on {results.primary.outcome.title}"
        text = f"in an exploratory test, {dependence(effect, first, is_significant=row.p_holm < results.alpha)}"
        evidence = f"Holm {p_is(row.p_holm)}" if row.p_holm != row.p else p_is(row.p)
        if pd.notna(row.difference):
            digits = form.digits(row)
            size = f"{signed(row.difference, digits)} {interval(row.low, row.high, digits)}"
            evidence = f"interaction {size}, {evidence}"
        yield Finding(results.title, f"{text}.", f"{text} ({evidence}).")
