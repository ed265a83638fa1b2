"""The sections for look-up: the other outcomes and tests, and order."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import pandas as pd

from crowdtrial.analysis.outcomes import columns, figures, tables
from crowdtrial.analysis.outcomes.cautions import other_floors_and_ceilings
from crowdtrial.analysis.outcomes.columns import OutcomeFormat, p_column, pair_name
from crowdtrial.analysis.outcomes.disagreement import on_other_tests
from crowdtrial.analysis.outcomes.results import Results, outcome_format
from crowdtrial.analysis.report.model import (
    TASK,
    Caution,
    Chapter,
    Figure,
    ReportColumn,
    ReportSection,
    SectionContent,
    Table,
)
from crowdtrial.analysis.report.wording import (
    MAX_SHOWN,
    MISSING,
    count,
    cut_note,
    listed,
    p_is,
    p_value,
    rows,
    signed,
    with_interval,
)
from crowdtrial.config.plan import MIN_TESTED

_UNFOLDED = 8
_MAX_PANELS = 6
_NAMED = 3
_RANK_P = p_column("rank_p", "The rank test's p-value.", "Rank p")
_PAIRS = [
    TASK,
    columns.OUTCOME,
    columns.A,
    columns.B,
    ReportColumn("paired", "Whether the same people met a and b."),
    columns.N_A,
    columns.N_B,
    *columns.BY_PERSON,
    ReportColumn("rank_statistic", "Mann and Whitney's U for a or, if paired, the rank sum of positive differences."),
    _RANK_P,
    ReportColumn("adjusted_difference", "a minus b by least squares, allowing for order or for a shared first block."),
    ReportColumn("adjusted_p", "The p-value of the adjusted difference."),
    columns.ITEM_P,
    columns.P_HOLM,
    columns.BY,
    columns.BLOCK,
    columns.MEAN_A,
    columns.MEAN_B,
    ReportColumn("effect_size", "Hedges' g or, if paired, the mean difference over the differences' SD."),
    ReportColumn("adjusted_low", "The lower end of the adjusted difference's interval."),
    ReportColumn("adjusted_high", "The upper end of the adjusted difference's interval."),
    ReportColumn("confirmatory", "Whether the confirmatory test covers this pair."),
    *columns.TEST,
    p_column("test_p_holm", "That p-value after Holm's adjustment."),
]


def exploratory(all_results: Sequence[Results], originals: Sequence[Results]) -> Chapter:
    """Return the sections. `originals` are the tasks that are not replays of others, and the page shows only them."""
    if not any(results.samples for results in all_results):
        return Chapter([], [])
    form = outcome_format(all_results)
    pairs = columns.frame((row for results in all_results for row in tables.pairs(results)), _PAIRS)
    tested = _pairs_to_show(originals, pairs)
    unshown = [results for results in originals if not _is_shown_elsewhere(results) or results.has_ratings]

    contents: list[SectionContent] = []
    leads = list(_leads(unshown, tested, form))
    if leads:
        contents.append(" ".join(["These comparisons suggest what to test next, and confirm nothing.", *leads]))
    if len(tested):
        for results in originals:
            contents += [Caution(text, lead=results.title) for text in other_floors_and_ceilings(results)]
        contents += _paired_figure(originals, form)
    contents += [
        _pairs_table(pairs, tested, form, on_page=bool(unshown)),
        _means_table(all_results, form, on_page=bool(unshown)),
        _trials_table(all_results),
    ]
    sections = [ReportSection("Exploratory comparisons", contents), *_order_section(originals, form)]
    return Chapter([], sections, warnings=[text for results in originals for text in _confounded(results, pairs)])


def _is_shown_elsewhere(results: Results) -> bool:
    """Return whether the kind's chapter, or the section on systems, has all the means that are worth showing."""
    return results.shown_by_its_kind or (results.planned.by == "system" and len(results.cohort.conditions) < 2)


def _pairs_to_show(originals: Sequence[Results], pairs: pd.DataFrame) -> pd.DataFrame:
    """Return the pairs that have a test, without comparisons of sequences that differ only in their order."""
    counterbalanced = [
        each.name for each in originals if each.design.counterbalanced and each.planned.by == "condition"
    ]
    is_original = pairs["task"].isin([each.name for each in originals])
    compares_orders = pairs["task"].isin(counterbalanced) & (pairs["by"] == "sequence")
    return pairs[pairs["test_p"].notna() & is_original & ~compares_orders]


def _leads(all_results: Sequence[Results], tested: pd.DataFrame, form: OutcomeFormat) -> Iterator[str]:
    """Yield sentences on the exploratory tests that came out lowest."""
    for results in all_results:
        others = tested[(tested["task"] == results.name) & ~tested["confirmatory"].astype(bool)]
        if others.empty:
            continue
        low = others[others["test_p"] < results.alpha].sort_values("test_p", kind="stable")
        named = listed(
            f"{form.title(row)} ({pair_name(row)}: {signed(row.difference, form.digits(row))}, {p_is(row.test_p)})"
            for row in rows(low.head(_NAMED))
        )
        opening = f"In {results.title}, of" if len(all_results) > 1 else "Of"
        text = f"{opening} {count(len(others), 'other test')}, {len(low) or 'none'} had an unadjusted p under "
        text += f"{results.alpha:g}"
        if len(low) > _NAMED:
            text += f", most clearly {named}"
        elif len(low):
            text += f": {named}"
        yield f"{text}."
        yield from on_other_tests(others, form, results.alpha)


def _paired_figure(originals: Sequence[Results], form: OutcomeFormat) -> Iterator[Figure]:
    paired = [each for each in originals if each.design.kind != "between" and each.planned.by == "condition"]
    panels = [
        (results, sample)
        for results in paired
        for sample in results.samples
        if sample is not results.primary and not sample.asked_once and not sample.outcome.is_preference
    ][:_MAX_PANELS]
    if panels:
        groups = max(len(results.cohort.conditions) for results, _ in panels)
        caption = f"Other outcomes, with a line for each person, and the means with their {form.coverage} intervals."
        draw = partial(figures.by_design, panels, groups)
        yield Figure("paired_outcomes", caption, draw, figures.size_of(len(panels), groups))


def _pairs_table(pairs: pd.DataFrame, tested: pd.DataFrame, form: OutcomeFormat, *, on_page: bool) -> Table:
    def difference(row: Any) -> str:
        return with_interval(row.test_difference, row.test_low, row.test_high, form.digits(row), sign=True)

    def adjusted(by: str, row: Any) -> str:
        if row.by != by or pd.isna(row.adjusted_p):
            return MISSING
        return f"{signed(row.adjusted_difference, form.digits(row))} ({p_value(row.adjusted_p)})"

    has_holm = (tested["test_p_holm"] != tested["test_p"]).any()
    page: dict[str, Callable[[Any], object]] = {
        "Outcome": lambda row: form.title(row) + (" (primary)" if row.confirmatory else ""),
        "Comparison": pair_name,
        "People": lambda row: str(row.n_a) if row.paired else f"{row.n_a}, {row.n_b}",
        f"Difference [{form.coverage}]": difference,
        "p": lambda row: p_value(row.test_p),
        "Holm p": lambda row: p_value(row.test_p_holm) if has_holm else MISSING,
        "t test p": lambda row: MISSING if row.p == row.test_p else p_value(row.p),
        "Rank p": lambda row: p_value(row.rank_p),
        "Allowing for order (p)": partial(adjusted, "condition"),
        "Allowing for the first block (p)": partial(adjusted, "sequence"),
        "Item p": lambda row: MISSING if row.item_p == row.test_p else p_value(row.item_p),
    }
    notes = []
    if (tested["item_p"] == tested["test_p"]).any():
        notes.append("For an outcome that is measured on items, the interval and p treat the items as a sample too.")
        notes.append("The other tests take these very items as given.")
    if not tested["paired"].all():
        notes.append("Different people get Welch's t test and the Mann-Whitney test.")
    if tested["paired"].any():
        notes.append("The same people get the paired t test and the Wilcoxon signed-rank test.")
    if has_holm:
        notes.append("Holm adjusts over the pairs of one outcome.")
    notes.append("Nothing is adjusted for the number of outcomes.")
    if (tested["item_p"].notna() & (tested["item_p"] != tested["test_p"])).any():
        notes.append("Item p treats the items as a sample too.")
    return Table(
        "outcomes",
        "Every outcome, compared in pairs. Any test that was not planned in advance is exploratory.",
        pairs,
        columns.with_own_page(_PAIRS, page),
        " ".join([*notes, cut_note(tested)]).strip(),
        folded=len(tested) > _UNFOLDED,
        on_page=on_page,
        page_rows=tested.head(MAX_SHOWN),
    )


def _means_table(all_results: Sequence[Results], form: OutcomeFormat, *, on_page: bool) -> Table:
    table_columns = [
        TASK,
        columns.OUTCOME.shown_as("Outcome", form.title),
        columns.BY,
        columns.BLOCK,
        ReportColumn("name", "The condition or sequence.", "Group", lambda row: row.name + columns.at_block(row)),
        columns.N,
        form.number("mean", "The mean of the people's values.", "Mean"),
        form.number("sd", "The standard deviation of the people's values.", "SD"),
        form.number("median", "The median of the people's values.", "Median"),
        columns.LOW,
        columns.HIGH,
    ]
    means = columns.frame((row for results in all_results for row in tables.means(results)), table_columns)
    with_spread = means[means["n"] > 1]
    return Table(
        "outcome_means",
        "Each outcome's mean and spread.",
        means,
        table_columns,
        cut_note(with_spread),
        folded=True,
        on_page=on_page,
        page_rows=with_spread.head(MAX_SHOWN),
    )


def _trials_table(all_results: Sequence[Results]) -> Table:
    outcomes = [sample.outcome for results in all_results for sample in tables.of_trials(results)]
    titles = {outcome.name: outcome.title for outcome in outcomes}
    return Table(
        "trial_outcomes",
        "Every outcome of each analysed trial.",
        pd.concat([tables.trial_outcomes(results) for results in all_results]),
        [
            TASK,
            ReportColumn("participant", "The participant's pseudonym."),
            ReportColumn("sequence", "The sequence that the participant was assigned to."),
            ReportColumn("block", "The trial's place in the person's sequence."),
            ReportColumn("condition", "The trial's condition."),
            ReportColumn("corpus", "The trial's corpus."),
            *(ReportColumn(name, f"The outcome: {title}.") for name, title in titles.items()),
        ],
    )


def _confounded(results: Results, pairs: pd.DataFrame) -> Iterator[str]:
    """Yield a warning if the same people met some pair of conditions in one order only."""
    paired = pairs[(pairs["task"] == results.name) & pairs["paired"].astype(bool) & (pairs["n_a"] >= MIN_TESTED)]
    can_adjust = paired["adjusted_difference"].notna().groupby([paired["a"], paired["b"]], sort=False).any()
    names = [f"{a} − {b}" for a, b in can_adjust.index[~can_adjust]]
    if not names:
        return
    which = listed(names) if len(names) <= _NAMED else count(len(names), "comparison")
    if results.cohort.tables["trials"]["corpus"].nunique() > 1:
        confound, effects = "order or corpus", "practice, tiredness or the corpus"
    else:
        confound, effects = "order", "practice or tiredness"
    yield (
        f"{results.title}: for {which}, condition cannot be told apart from {confound}. "
        f"The difference includes any effect of {effects}."
    )


def _order_section(originals: Sequence[Results], form: OutcomeFormat) -> Iterator[ReportSection]:
    table_columns = [
        TASK,
        columns.OUTCOME.shown_as("Outcome", form.title),
        ReportColumn(
            "term",
            "block, corpus, or first block only for conditions compared before anything could carry over.",
            "Comparison",
            _order_name,
        ),
        columns.A,
        columns.B,
        *form.estimate(),
        columns.P,
    ]
    effects = columns.frame((row for results in originals for row in tables.order_effects(results)), table_columns)
    if effects.empty:
        return
    primary_of = {results.name: results.primary.outcome.name for results in originals if results.primary}
    alpha_of = {results.name: results.alpha for results in originals}
    is_primary = effects["outcome"] == effects["task"].map(primary_of)
    is_clear = (effects["p"] < effects["task"].map(alpha_of)) & (effects["term"] != "first block only")
    chosen = effects[effects["p"].notna() & (is_primary | is_clear)]
    footnote = (
        "Blocks and corpora are from least squares on participant, block, corpus and condition, and speak of the items "
        "that were used. The first block alone compares different people, and nothing can carry over into it. The CSV "
        f"has every outcome. {cut_note(chosen)}"
    )
    table = Table(
        "order_effects",
        "Exploratory: how the primary outcome moved with block and corpus, and any other outcome that clearly did.",
        effects,
        table_columns,
        footnote.strip(),
        folded=len(chosen) > 2 * _UNFOLDED,
        page_rows=chosen.head(MAX_SHOWN),
    )
    yield ReportSection("Order effects", [table])


def _order_name(row: Any) -> str:
    if row.term == "block":
        return f"block {row.a} − block {row.b}"
    if row.term == "corpus":
        return f"{row.a} − {row.b} (corpus)"
    return f"{row.a} − {row.b}, first block alone"
