"""The report's section on the two models."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import pandas as pd

from crowdtrial.analysis.reading.fitting import FOLDS, GRID_MAX, GRID_STEP, MIN_DOCUMENTS
from crowdtrial.analysis.reading.report import fit_figures as draw
from crowdtrial.analysis.reading.report.common import CONDITION, READERS, decimals, figures
from crowdtrial.analysis.reading.results import Readers, of_all_tasks
from crowdtrial.analysis.report.model import TASK, Caution, Note, ReportColumn, ReportSection, SectionContent, Table
from crowdtrial.analysis.report.wording import plain

FEW_READERS = 10
METHOD = (
    f"We fitted a random walk and an accumulator on a grid of yes and no thresholds from 0 to {GRID_MAX} by "
    f"{GRID_STEP}, to the documents on which at least 90% of a condition's readers agreed. The fitting region is every "
    "pair that reproduces the most decisions. Its best pair correlates most with the mean words read, and its close "
    "region is the pairs whose correlation lies within the Fisher 95% interval of that best."
)
CORRELATIONS = (
    ReportColumn(
        "words_r", "Pearson's r of the model's words read with the readers'.", "r, words read", decimals("words_r")
    ),
    ReportColumn(
        "balance_r",
        "Pearson's r of the balance of evidence with the readers' confidence.",
        "r, balance",
        decimals("balance_r"),
    ),
    ReportColumn(
        "speed_r",
        "Pearson's r of one over the model's words read with the readers' confidence.",
        "r, words-read measure",
        decimals("speed_r"),
    ),
)
_WORDS_R, _, _SPEED_R = CORRELATIONS
_MODEL = ReportColumn("model", "The accumulator or the random walk.", "Model")
_DOCUMENTS = ReportColumn("documents", "The number of agreed documents that were fitted.")
_MATCHED = ReportColumn(
    "matched",
    "The number of those documents' decisions that the model reproduces.",
    "Decisions",
    lambda row: f"{row.matched} of {row.documents}",
)
_YES_THRESHOLD = ReportColumn(
    "yes_threshold",
    "The best yes threshold, in nats; in a summary, the median over readers.",
    "Best yes–no",
    lambda row: f"{plain(row.yes_threshold)}–{plain(row.no_threshold)}",
)
_NO_THRESHOLD = ReportColumn("no_threshold", "The best no threshold, likewise.")
_BEST_FIT = (_DOCUMENTS, _MATCHED, _YES_THRESHOLD, _NO_THRESHOLD)
_REGIONS = {"region": "fitting region", "close": "close region"}
_FOOTNOTE = (
    "The last two columns correlate the readers' confidence with each of the model's measures of it. "
    "Each r is over the agreed documents."
)
_DASH_NOTE = "A dash marks the walk, which has no balance, or values that do not vary."


def fit_section(results: Sequence[Readers]) -> ReportSection:
    fitted = [task for task in results if task.model_fits]
    contents: list[SectionContent] = [METHOD] if fitted else []
    for task in results:
        contents += _remarks(task)
    if fitted:
        contents += _fits_to_conditions(fitted)
        contents += _fits_to_individuals([task for task in fitted if len(task.individuals)])
    return ReportSection("The models", contents)


def _remarks(task: Readers) -> Iterator[Note]:
    """Say which conditions could not be fitted, and which have too few readers for a good fit."""
    fitted = {model_fit.condition for model_fit in task.model_fits}
    for name in task.conditions:
        if name not in fitted:
            text = f"readers in {name} agree on under {MIN_DOCUMENTS} documents, too few to fit."
            yield Note(text, lead=task.cohort.title)
    for name in task.conditions:
        if name in fitted and task.counts[name] < FEW_READERS:
            text = (
                f"{name} has under {FEW_READERS} readers, so 90% agreement means that all {task.counts[name]} agree, "
                "and its fit is rough."
            )
            yield Caution(text, lead=task.cohort.title)


def _fits_to_conditions(results: Sequence[Readers]) -> Iterator[SectionContent]:
    fits = of_all_tasks(results, lambda task: task.fits)
    regions = [*_region_columns("region"), *_region_columns("close")]
    recovery = _recovery_columns() if "region_holds" in fits else []
    held_out = _held_out_columns()
    columns = [
        TASK,
        CONDITION,
        _MODEL,
        *_BEST_FIT,
        *CORRELATIONS,
        ReportColumn("agreed_yes", "Those of the agreed documents on which the decision was yes."),
        ReportColumn("words_r_all_documents", "words_r at the same thresholds, over all documents."),
        ReportColumn("max_balance_r", "The highest balance_r in the fitting region."),
        ReportColumn("max_speed_r", "The highest speed_r in the fitting region."),
        *(column.shown_as("") for column in (*regions, *held_out, *recovery)),
    ]
    yield Table("fits", "The best thresholds of each model.", fits, columns, _FOOTNOTE, dash_note=_DASH_NOTE)
    yield _walks_table(results)
    yield from figures(
        results,
        "parameter_space",
        "the fitting regions, on as much of the grid as they reach. "
        "A circle marks the best pair, and a cross the true thresholds of simulated readers.",
        draw.parameter_spaces,
        lambda task: (9, 0.2 + 1.45 * len(task.model_fits)),
    )
    columns = [TASK, CONDITION, _MODEL, *regions, *recovery]
    yield Table("regions", "How far each region reaches.", fits, columns, folded=True)
    caption = f"Cross-validation: each of {FOLDS} folds of documents is predicted by thresholds fitted to the others."
    columns = [TASK, CONDITION, _MODEL, _DOCUMENTS, *held_out]
    yield Table("cross_validation", caption, fits, columns, _FOOTNOTE, dash_note=_DASH_NOTE)


def _walks_table(results: Sequence[Readers]) -> Table:
    start = ReportColumn(
        "start", "Where the random walk begins: at the topic's log prior odds, or at zero.", "Starts at"
    )
    return Table(
        "walks",
        "The random walk from both starting points.",
        of_all_tasks(results, lambda task: task.walks),
        [TASK, CONDITION, start, *_BEST_FIT, _WORDS_R, _SPEED_R.shown_as("")],
        "The paper's equation starts at the prior odds, but only a start at zero gives its Table 3.",
    )


def _fits_to_individuals(results: Sequence[Readers]) -> Iterator[SectionContent]:
    if not results:
        return
    caption = "the accumulator fitted to each reader, on the documents that their condition agrees on."
    yield from figures(results, "individuals", caption, draw.individuals, lambda _: (9, 3.2))
    fits = of_all_tasks(results, lambda task: task.individuals)
    yield _individual_summary_table(fits)
    participant = ReportColumn("participant", "The participant's pseudonym.")
    columns = [TASK, participant, CONDITION, *_BEST_FIT, *CORRELATIONS, *_region_columns("close")]
    yield Table("individual_fits", "Each reader's fit.", fits, [column.shown_as("") for column in columns])


def _individual_summary_table(fits: pd.DataFrame) -> Table:
    def with_sd(column: ReportColumn) -> ReportColumn:
        mean, sd = decimals(column.name), decimals(f"{column.name}_sd")
        return column.shown_as(column.heading, lambda row: f"{mean(row)} ({sd(row)})")

    names = [column.name for column in CORRELATIONS]
    groups = fits.groupby(["task", "condition"], sort=False)
    summary = groups[names].mean().join(groups[names].std().add_suffix("_sd"))
    summary = summary.join(groups[["yes_threshold", "no_threshold"]].median())
    summary = summary.assign(participants=groups.size()).reset_index()
    columns = [
        TASK,
        CONDITION,
        READERS.shown_as("Readers"),
        _YES_THRESHOLD.shown_as("Median yes–no"),
        _NO_THRESHOLD,
        *map(with_sd, CORRELATIONS),
        *(ReportColumn(f"{name}_sd", f"The standard deviation of {name} over readers.") for name in names),
    ]
    return Table("individual_summary", "Individual fits: mean (SD).", summary, columns, _FOOTNOTE, dash_note=_DASH_NOTE)


def _held_out_columns() -> list[ReportColumn]:
    """Return the columns of a fit's quality as cross-validation gives them."""

    def held_out(column: ReportColumn, cell: Callable[[Any], str]) -> ReportColumn:
        meaning = f"{column.meaning.removesuffix('.')}, on held-out documents."
        return ReportColumn(f"cv_{column.name}", meaning, column.heading, cell)

    correlations = [held_out(column, decimals(f"cv_{column.name}")) for column in CORRELATIONS]
    return [held_out(_MATCHED, lambda row: f"{row.cv_matched} of {row.documents}"), *correlations]


def _region_columns(prefix: str) -> list[ReportColumn]:
    """Return the columns that give the size and the limits of the fitting region or the close region."""
    region = _REGIONS[prefix]
    limits = [
        ReportColumn(f"{prefix}_{side}_{end}", f"The {word} {side} threshold in the {region}.")
        for side in ("yes", "no")
        for end, word in (("min", "lowest"), ("max", "highest"))
    ]

    def extent(row: Any) -> str:
        pairs = getattr(row, f"{prefix}_pairs")
        yes_min, yes_max, no_min, no_max = (getattr(row, limit.name) for limit in limits)
        return f"{pairs:,} pairs: yes {yes_min:g} to {yes_max:g}, no {no_min:g} to {no_max:g}"

    size = ReportColumn(f"{prefix}_pairs", f"The pairs of thresholds in the {region}.", region.capitalize(), extent)
    return [size, *limits]


def _recovery_columns() -> list[ReportColumn]:
    """Return the columns that say whether the regions hold the thresholds of simulated readers."""
    meaning = "The yes and no thresholds about which simulated readers vary."
    holds = [
        ReportColumn(f"{prefix}_holds", f"Whether the {region} holds the simulated thresholds.")
        for prefix, region in _REGIONS.items()
    ]
    return [ReportColumn("simulated_thresholds", meaning, "Simulated thresholds", _recovery), *holds]


def _recovery(row: Any) -> str:
    if pd.isna(getattr(row, "region_holds", None)):
        return ""
    if row.close_holds:
        return f"{row.simulated_thresholds}: in both"
    return f"{row.simulated_thresholds}: {'in the fitting region only' if row.region_holds else 'in neither'}"
