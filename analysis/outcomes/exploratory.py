"""The sections for look-up: the factors, the other outcomes and tests, and order."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from crowdtrial.analysis.outcomes import figures, tables
from crowdtrial.analysis.outcomes.cautions import other_piles
from crowdtrial.analysis.outcomes.disagreement import on_other_tests
from crowdtrial.analysis.outcomes.headings import Format, at_block, compared, f_test
from crowdtrial.analysis.outcomes.results import Results
from crowdtrial.analysis.report.model import Caution, Chapter, Figure, Note, ReportSection, SectionContent, Table
from crowdtrial.analysis.report.wording import (
    MAX_SHOWN,
    MISSING,
    Headings,
    count,
    cut_note,
    listed,
    number,
    p_is,
    p_value,
    rows,
    shown,
    signed,
    table_of,
    with_interval,
)

_UNFOLDED = 8
_MAX_PANELS = 6


def exploratory(tasks: Sequence[Results], leading: Sequence[Results]) -> Chapter:
    """`leading` are the tasks that are not replays of others."""
    if not any(task.samples for task in tasks):
        return Chapter([], [])
    form, pairs = Format(tasks), _gathered(tasks, tables.pairs, tables.PAIRS)
    sections = [
        ReportSection("Factors", list(_factors(leading, form))),
        ReportSection("Exploratory comparisons", list(_outcomes(tasks, leading, pairs, form))),
        ReportSection("Order effects", list(_order(leading, form))),
    ]
    return Chapter(
        [],
        [section for section in sections if section.blocks],
        methods="Factors were tested by analysis of variance with type III sums of squares."
        if sections[0].blocks
        else "",
        warnings=[text for task in leading for text in _confounded(task, pairs)],
    )


def _gathered(
    tasks: Sequence[Results], rows_of: Callable[[Results], Iterable[Mapping[str, object]]], columns: str
) -> pd.DataFrame:
    data = table_of((row for task in tasks for row in rows_of(task)), columns)
    return data.astype({"block": "Int64"}) if "block" in data else data


def _of_primary(data: pd.DataFrame, tasks: Sequence[Results]) -> pd.DataFrame:
    primary = {task.cohort.name: task.primary.outcome.name for task in tasks if task.primary}
    return data[data["outcome"] == data["task"].map(primary)]


def _outcomes(
    tasks: Sequence[Results], leading: Sequence[Results], pairs: pd.DataFrame, form: Format
) -> Iterator[SectionContent]:
    tested = pairs[pairs["p"].notna() & pairs["task"].isin([task.cohort.name for task in leading])]
    orders = [task.cohort.name for task in leading if task.layout.counterbalanced and task.planned.by == "condition"]
    tested = tested[~(tested["task"].isin(orders) & (tested["by"] == "sequence"))]
    told = [task for task in leading if not task.told_by_its_kind or task.has_ratings]
    if leads := list(_leads(told, tested, form)):
        yield " ".join(["These comparisons suggest what to test next, and confirm nothing.", *leads])
    if len(tested):
        yield from (Caution(f"{task.cohort.title}: {text}") for task in leading if (text := other_piles(task)))
    panels = [
        (task, sample)
        for task in leading
        for sample in task.samples
        if task.layout.design != "between"
        and task.planned.by == "condition"
        and sample is not task.primary
        and not sample.asked_once
        and len(tested)
    ][:_MAX_PANELS]
    if panels:
        groups = max(len(task.cohort.conditions) for task, _ in panels)
        caption = f"Other outcomes, with a line for each person, and the means with their {form.level} intervals."
        yield Figure(
            "paired_outcomes", caption, partial(figures.by_design, panels, groups), figures.size_of(len(panels), groups)
        )
    yield replace(_pairs_table(pairs, tested, form), on_page=bool(told))
    means = _gathered(tasks, tables.means, tables.MEANS)
    headings: Headings = {
        "Outcome": form.title,
        "Group": lambda row: row.name + at_block(row),
        "People": "n",
        "Mean": lambda row: number(row.mean, form.digits(row)),
        "SD": lambda row: number(row.sd, form.digits(row)),
        "Median": lambda row: number(row.median, form.digits(row)),
    }
    spread = means[means["n"] > 1]
    caption = "Each outcome's mean and spread."
    table = shown(spread.head(MAX_SHOWN), headings)
    yield Table("outcome_means", caption, means, table, cut_note(spread), folded=True, on_page=bool(told))
    each = pd.concat([tables.trial_outcomes(task) for task in tasks])
    yield Table("trial_outcomes", "Every outcome of each analysed trial.", each)


def _leads(tasks: Sequence[Results], tested: pd.DataFrame, form: Format) -> Iterator[str]:
    for task in tasks:
        own = tested[(tested["task"] == task.cohort.name) & ~tested["confirmatory"].astype(bool)]
        if own.empty:
            continue
        low = own[own["p"] < task.alpha].sort_values("p", kind="stable")
        named = listed(
            f"{form.title(row)} ({compared(row)}: {signed(row.difference, form.digits(row))}, {p_is(row.p)})"
            for row in rows(low.head(3))
        )
        which = "" if low.empty else f"{', most clearly' if len(low) > 3 else ':'} {named}"
        opening = f"In {task.cohort.title}, of" if len(tasks) > 1 else "Of"
        yield (
            f"{opening} {count(len(own), 'other t test')}, {len(low) or 'none'} had an unadjusted p under "
            f"{task.alpha:g}{which}."
        )
        yield from on_other_tests(own, form, task.alpha)


def _pairs_table(pairs: pd.DataFrame, tested: pd.DataFrame, form: Format) -> Table:
    headings: Headings = {
        "Outcome": lambda row: form.title(row) + (" (primary)" if row.confirmatory else ""),
        "Comparison": compared,
        "People": lambda row: str(row.n_a) if row.paired else f"{row.n_a}, {row.n_b}",
        f"Difference [{form.level}]": lambda row: with_interval(
            row.difference, row.low, row.high, form.digits(row), sign=True
        ),
        "p": lambda row: p_value(row.p),
    }
    if (tested["p_holm"] != tested["p"]).any():
        headings["Holm p"] = lambda row: p_value(row.p_holm)
    headings["Rank p"] = lambda row: p_value(row.rank_p)
    notes = []
    if not tested["paired"].all():
        notes.append("Different people get Welch's t test and the Mann-Whitney test.")
    if tested["paired"].any():
        notes.append("The same people get the paired t test and the Wilcoxon signed-rank test.")
    if "Holm p" in headings:
        notes.append("Holm adjusts over the pairs of one outcome. Nothing is adjusted for the number of outcomes.")
    else:
        notes.append("Nothing is adjusted for the number of outcomes.")
    for by, what in (("condition", "order"), ("sequence", "the first block")):
        if tested["adjusted_p"][tested["by"] == by].notna().any():
            headings[f"Allowing for {what} (p)"] = partial(_adjusted, form, by)
    if tested["item_p"].notna().any():
        headings["Item p"] = lambda row: p_value(row.item_p)
        notes.append("Item p treats the items as a sample too, and is given for shares of items.")
    if cut := cut_note(tested):
        notes.append(cut)
    table = shown(tested.head(MAX_SHOWN), headings)
    return Table(
        "outcomes",
        "Every outcome, compared in pairs. All but the confirmatory test are exploratory.",
        pairs,
        table,
        " ".join(notes),
        len(tested) > _UNFOLDED,
    )


def _adjusted(form: Format, by: str, row: Any) -> str:
    if row.by != by or pd.isna(row.adjusted_p):
        return MISSING
    return f"{signed(row.adjusted_difference, form.digits(row))} ({p_value(row.adjusted_p)})"


def _confounded(task: Results, pairs: pd.DataFrame) -> Iterator[str]:
    own = pairs[(pairs["task"] == task.cohort.name) & pairs["paired"].astype(bool) & (pairs["n_a"] > 1)]
    told = own["adjusted_difference"].notna().groupby([own["a"], own["b"]], sort=False).any()
    if names := [f"{a} − {b}" for a, b in told.index[~told]]:
        which = listed(names) if len(names) <= 3 else count(len(names), "comparison")
        several = task.cohort.tables["trials"]["corpus"].nunique() > 1
        what, effects = ("order or corpus", ", tiredness or the corpus") if several else ("order", " or tiredness")
        yield (
            f"{task.cohort.title}: for {which}, condition cannot be told apart from {what}. "
            f"The difference includes any effect of practice{effects}."
        )


def _order(tasks: Sequence[Results], form: Format) -> Iterator[SectionContent]:
    data = _gathered(tasks, tables.order_effects, tables.ORDER)
    if data.empty:
        return
    headings: Headings = {
        "Outcome": form.title,
        "Comparison": _order_name,
        **form.estimate,
        "p": lambda row: p_value(row.p),
    }
    tested = data[data["p"].notna()]
    alphas = tested["task"].map({task.cohort.name: task.alpha for task in tasks}).astype(float)
    chosen = tested[
        tested.index.isin(_of_primary(tested, tasks).index)
        | ((tested["p"] < alphas) & (tested["term"] != "first block only"))
    ]
    footnote = (
        "Blocks and corpora are from least squares on participant, block, corpus and condition. The first block alone "
        f"compares different people, and nothing can carry over into it. The CSV has every outcome. {cut_note(chosen)}"
    ).strip()
    caption = (
        "Exploratory: how the primary outcome moved with block and corpus, and any other outcome that clearly did."
    )
    yield Table(
        "order_effects", caption, data, shown(chosen.head(MAX_SHOWN), headings), footnote, len(chosen) > 2 * _UNFOLDED
    )


def _order_name(row: Any) -> str:
    if row.term == "block":
        return f"block {row.a} − block {row.b}"
    return f"{row.a} − {row.b}" + (" (corpus)" if row.term == "corpus" else ", first block alone")


def _factors(tasks: Sequence[Results], form: Format) -> Iterator[SectionContent]:
    if not (tasks := [task for task in tasks if task.factors and task.primary]):
        return
    drawn = []
    for task in tasks:
        factorial = task.factorial(task.primary) if task.primary else None
        if not factorial:
            yield Note(
                f"{task.cohort.title}: the factors are not tested, since a combination of levels has no condition."
            )
        elif not any(effect.p <= 1 for effect in factorial.effects):
            yield Note(f"{task.cohort.title}: testing the factors needs two people in each cell, and values that vary.")
        else:
            drawn.append((task, factorial))
    if drawn := drawn[:_MAX_PANELS]:
        caption = f"The primary outcome in each cell, with {form.level} intervals. Parallel lines mean no interaction."
        yield Figure("factors", caption, partial(figures.crossed, drawn), figures.size_of(len(drawn), 0))
    data = _gathered(tasks, tables.factorial, tables.FACTORIAL)
    headings: Headings = {
        "Effect": lambda row: row.effect.replace(":", " × "),
        "Compares": lambda row: "the same people" if row.within else "different people",
        "People": "n",
        "F (df)": f_test,
        "p": lambda row: p_value(row.p),
        "Partial η²": lambda row: number(row.partial_eta2),
    }
    notes = ["Type III sums of squares. Each test is exploratory unless the plan names it. The CSV has every outcome."]
    if (data["epsilon"] < 1 - 1e-9).any():
        notes.append("Within people, p has Greenhouse and Geisser's correction.")
    table = shown(_of_primary(data[data["p"].notna()], tasks), headings)
    yield Table("factorial", "Analysis of variance of the primary outcome.", data, table, " ".join(notes))
