"""The report's section on the two models."""

from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from crowdtrial.analysis.reading.fitting import FOLDS, GRID_MAX, GRID_STEP, MIN_DOCUMENTS
from crowdtrial.analysis.reading.report import fit_figures as draw
from crowdtrial.analysis.reading.report.common import figures
from crowdtrial.analysis.reading.results import Readers, of_all_tasks
from crowdtrial.analysis.report.model import Caution, Note, ReportSection, SectionContent, Table
from crowdtrial.analysis.report.wording import number, plain, shown

FEW_READERS = 10
METHOD = (
    f"We fitted a random walk and an accumulator on a grid of yes and no thresholds from 0 to {GRID_MAX} by "
    f"{GRID_STEP}, to the documents on which at least 90% of a condition's readers agreed. The fitting region is every "
    "pair that reproduces the most decisions. Its best pair correlates most with the mean words read, and its close "
    "region is the pairs whose correlation lies within the Fisher 95% interval of that best."
)
CORRELATIONS = {"words_r": "r, words read", "balance_r": "r, balance", "speed_r": "r, words-read measure"}
_WHICH = {"Condition": "condition", "Model": "model"}
_FOOTNOTE = (
    "The last two columns correlate the readers' confidence with each of the model's measures of it. "
    "Each r is over the agreed documents. A dash marks the walk, which has no balance, or values that do not vary."
)


def fit_section(results: Sequence[Readers]) -> ReportSection:
    blocks: list[SectionContent] = [METHOD] if any(own.model_fits for own in results) else []
    for own in results:
        done = {model_fit.condition for model_fit in own.model_fits}
        blocks += [
            Note(f"{own.cohort.title}: readers in {name} agree on under {MIN_DOCUMENTS} documents, too few to fit.")
            for name in own.conditions
            if name not in done
        ]
        blocks += [
            Caution(
                f"{own.cohort.title}: {name} has under {FEW_READERS} readers, so 90% agreement means that all "
                f"{own.readers[name]} agree, and its fit is rough."
            )
            for name in own.conditions
            if name in done and own.readers[name] < FEW_READERS
        ]
    if fitted := [own for own in results if own.model_fits]:
        blocks += [*_conditions(fitted), *_individuals([own for own in fitted if len(own.individuals)])]
    return ReportSection("The models", blocks)


def _conditions(results: Sequence[Readers]) -> Iterator[SectionContent]:
    data = of_all_tasks(results, lambda own: own.fits)
    best: dict[str, Any] = {
        "Decisions": lambda row: f"{row.matched} of {row.documents}",
        "Best yes–no": lambda row: f"{plain(row.yes_threshold)}–{plain(row.no_threshold)}",
    }
    table = shown(data, _WHICH | best | _correlations(""))
    yield Table("fits", "The best thresholds of each model.", data, table, _FOOTNOTE)
    walks = of_all_tasks(results, lambda own: own.walks)
    headings: dict[str, Any] = {"Condition": "condition", "Starts at": "start", **best}
    headings["r, words read"] = lambda row: number(row.words_r, 2)
    footnote = "The paper's equation starts at the prior odds, but only a start at zero gives its Table 3."
    yield Table("walks", "The random walk from both starting points.", walks, shown(walks, headings), footnote)
    yield from figures(
        results,
        "parameter_space",
        "the fitting regions, on as much of the grid as they reach. "
        "A circle marks the best pair, and a cross the true thresholds of simulated readers.",
        draw.parameter_spaces,
        lambda own: (9, 0.2 + 1.45 * len(own.model_fits)),
    )
    regions: dict[str, Any] = {
        "Fitting region": lambda row: _extent(row, "region"),
        "Close region": lambda row: _extent(row, "close"),
    }
    if "region_holds" in data:
        regions["Simulated thresholds"] = _recovery
    columns = [
        name for name in data if str(name).startswith(("task", "condition", "model", "region", "close", "simul"))
    ]
    yield Table("regions", "How far each region reaches.", data[columns], shown(data, _WHICH | regions), folded=True)
    columns = ["task", "condition", "model", "documents", *data.columns[data.columns.str.startswith("cv_")]]
    held_out: dict[str, Any] = {"Decisions": lambda row: f"{row.cv_matched} of {row.documents}"}
    caption = f"Cross-validation: each of {FOLDS} folds of documents is predicted by thresholds fitted to the others."
    table = shown(data, _WHICH | held_out | _correlations("cv_"))
    yield Table("cross_validation", caption, data[columns], table, _FOOTNOTE)


def _individuals(results: Sequence[Readers]) -> Iterator[SectionContent]:
    if not results:
        return
    data = of_all_tasks(results, lambda own: own.individuals)
    caption = "the accumulator fitted to each reader, on the documents that their condition agrees on."
    yield from figures(results, "individuals", caption, draw.individuals, lambda _: (9, 3.2))
    groups = data.groupby(["task", "condition"], sort=False)
    summary = groups[list(CORRELATIONS)].mean().join(groups[list(CORRELATIONS)].std().add_suffix("_sd"))
    summary = summary.join(groups[["yes_threshold", "no_threshold"]].median()).assign(participants=groups.size())
    headings: dict[str, Any] = {
        "Condition": "condition",
        "Readers": "participants",
        "Median yes–no": lambda row: f"{plain(row.yes_threshold)}–{plain(row.no_threshold)}",
        **{
            heading: lambda row, name=name: f"{number(getattr(row, name), 2)} ({number(getattr(row, name + '_sd'), 2)})"
            for name, heading in CORRELATIONS.items()
        },
    }
    summary = summary.reset_index()
    yield Table("individual_summary", "Individual fits: mean (SD).", summary, shown(summary, headings), _FOOTNOTE)
    yield Table("individual_fits", "Each reader's fit.", data)


def _correlations(prefix: str) -> dict[str, Any]:
    return {
        heading: lambda row, name=name: number(getattr(row, prefix + name), 2) for name, heading in CORRELATIONS.items()
    }


def _extent(row: Any, name: str) -> str:
    pairs, *limits = (getattr(row, f"{name}_{part}") for part in ("pairs", "yes_min", "yes_max", "no_min", "no_max"))
    return "{:,} pairs: yes {:g} to {:g}, no {:g} to {:g}".format(pairs, *limits)


def _recovery(row: Any) -> str:
    if pd.isna(row.region_holds):
        return ""
    where = "in both" if row.close_holds else "in the fitting region only" if row.region_holds else "in neither"
    return f"{row.simulated_thresholds}: {where}"
