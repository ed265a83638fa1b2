"""The report's section on whether the confirmatory test depends on who is counted."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from crowdtrial.analysis.outcomes import columns
from crowdtrial.analysis.outcomes.results import Results, name_of_test, outcome_format
from crowdtrial.analysis.outcomes.sample import Sample
from crowdtrial.analysis.report.model import (
    TASK,
    Chapter,
    Note,
    Paragraph,
    ReportColumn,
    ReportSection,
    SectionContent,
    Table,
)
from crowdtrial.analysis.report.wording import interval, listed, p_value, signed

_NAMED = 3
_COLUMNS = [
    TASK,
    ReportColumn("sample", "Who is counted."),
    columns.OUTCOME,
    columns.A,
    columns.B,
    columns.N_A,
    columns.N_B,
    columns.DIFFERENCE,
    columns.LOW,
    columns.HIGH,
    columns.P,
    columns.P_HOLM,
    ReportColumn("ks_p", "The Kolmogorov-Smirnov p-value, not adjusted."),
    columns.CONTRAST,
    columns.N,
]


def sensitivity(all_results: Sequence[Results]) -> Chapter:
    repeated = [(results, _repeated(results, results.primary)) for results in all_results if results.primary]
    if not repeated:
        return Chapter([], [])
    reassurances: list[SectionContent] = []
    warnings: list[Note] = []
    for results, tests in repeated:
        tested = tests[tests["p"].notna()]
        if tested.empty:
            continue
        changed = _changed_verdicts(results, tested)
        if changed:
            which = listed(changed) if len(changed) <= _NAMED else f"{len(changed)} comparisons"
            warnings.append(Note(f"the verdict on {which} depends on who is counted.", lead=results.title))
        elif "analysed" not in tested["sample"].to_numpy():
            reassurances.append(Paragraph("too few people were analysed to say.", lead=results.title))
        elif len(results.analysed_trials) == len(results.cohort.tables["trials"]):
            reassurances.append(Paragraph("nobody was left out.", lead=results.title))
        else:
            reassurances.append(Paragraph("every comparison has the same verdict in each sample.", lead=results.title))
    frames = [tests for _, tests in repeated]
    every_row = pd.concat([tests for tests in frames if len(tests)] or frames[:1], ignore_index=True)
    table = _table([results for results, _ in repeated], every_row, folded=not warnings)
    section = ReportSection("Do exclusions matter?", [*reassurances, *warnings, table])
    return Chapter([], [section], warnings=[str(warning) for warning in warnings])


def _changed_verdicts(results: Results, tested: pd.DataFrame) -> list[str]:
    """Return the contrasts that are significant in only some of the samples, or in both directions."""
    has_direction = results.planned.test not in ("anova", "equivalence")
    direction = np.where(tested["is_positive"], 1, -1) if has_direction else 1
    verdicts = pd.Series(np.where(tested["p_holm"] < results.alpha, direction, 0))
    distinct = verdicts.groupby(tested["contrast"].to_numpy(), sort=False).nunique()
    return list(distinct.index[distinct > 1])


def _table(all_results: Sequence[Results], every_row: pd.DataFrame, *, folded: bool) -> Table:
    tested = every_row[every_row["p"].notna()].drop_duplicates(["task", "contrast", "n", "p"])
    form = outcome_format(all_results)
    p_heading = "Holm p" if (tested["p_holm"] != tested["p"]).any() else "p"
    page: dict[str, Callable[[Any], object]] = {
        "Comparison": lambda row: row.contrast,
        "Sample": lambda row: row.sample,
        "People": lambda row: row.n,
        "Difference": lambda row: signed(row.difference, form.digits(row)),
        f"{form.coverage} interval": lambda row: interval(row.low, row.high, form.digits(row)),
        p_heading: lambda row: p_value(row.p_holm),
        "KS p": lambda row: p_value(row.ks_p),
    }
    if any(results.primary and results.primary.outcome.unstarted is not None for results in all_results):
        footnote = "An unfinished trial counts with its last accuracy or, with none, the accuracy before any label."
    else:
        footnote = "An unfinished trial counts with what was done in it, if that gives a value."
    return Table(
        "sensitivity",
        f"The {name_of_test(*all_results)} with and without exclusions and unfinished trials, where these differ.",
        every_row,
        columns.with_own_page(_COLUMNS, page),
        footnote,
        folded=folded,
        on_page=bool((tested["sample"] != "analysed").any()),
        page_rows=tested,
    )


def _repeated(results: Results, primary: Sample) -> pd.DataFrame:
    """Return the confirmatory test in each sample, with a contrast's rows together, in the widest sample's order."""
    table = pd.concat(_tests_by_sample(results, primary), ignore_index=True)
    place = {name: at for at, name in enumerate(table["contrast"].drop_duplicates(keep="last"))}
    return table.sort_values("contrast", key=lambda names: names.map(place), kind="stable")


def _tests_by_sample(results: Results, primary: Sample) -> Iterator[pd.DataFrame]:
    outcome = primary.outcome
    everyone = "everyone randomised" if results.cohort.info.is_from_study_file else "everyone"
    samples = {
        "analysed": primary,
        "everyone who finished": results.sample(outcome, results.finished_trials),
        everyone: results.sample(outcome, results.cohort.tables["trials"], outcome.unstarted),
    }
    for name, sample in samples.items():
        if len(sample.rows) == len(primary.rows):
            comparisons, table = results.planned_comparisons, results.confirmatory
        else:
            comparisons = results.comparisons(sample)
            table = results.run_planned_test(sample, comparisons)
        ks_p = [each.ks_p for each in comparisons]
        is_positive = [each.is_positive(results.planned.estimator) for each in comparisons]
        yield table.assign(sample=name, ks_p=ks_p or np.nan, is_positive=is_positive or False)
