"""Accuracy over time: the paper's LOESS curves, and curves that treat the person as the unit."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from crowdtrial.analysis.outcomes import columns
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
from crowdtrial.analysis.report.wording import coverage, listed, rows
from crowdtrial.analysis.stats.bootstrap import MIN_PEOPLE, Resampled, resample, simultaneous_band
from crowdtrial.analysis.stats.contrasts import CONSTANT
from crowdtrial.analysis.stats.loess import loess
from crowdtrial.analysis.teaching import figures
from crowdtrial.analysis.teaching.columns import (
    SECONDS,
    SUBGROUP,
)
from crowdtrial.analysis.teaching.outcomes import STEP, SUBGROUPS, Teachers

MAX_BANDS = 6
"""The figure shows this many pairs of each task, those that differ most. The table has them all."""
_SUBGROUPS_CAPTION = (
    " (c) The same fits for people who volunteered many words (DV++), some (DV+) or none (DV-). The layout is that of "
    "Settles and Zhu's Figure 2."
)
_SHOWN_TIMES = 6
_FIT = [
    SECONDS.shown_as("Seconds"),
    columns.number_column("fit", "The LOESS fit of accuracy.", "Fit"),
    columns.number_column(
        "se", "The fit's own standard error, which treats retrainings as independent, as the paper does."
    ),
    ReportColumn("exact", "Whether se is exact."),
    columns.number_column("person_se", "The standard error of the mean of people's own curves.", "SE"),
]
_MEAN_CURVES = [
    TASK,
    columns.CONDITION.shown_as(""),
    SECONDS,
    ReportColumn("mean", "The mean of each person's latest accuracy."),
    ReportColumn("se", "The standard deviation of the resampled means."),
    columns.LOW,
    columns.HIGH,
]
_BANDS = [
    TASK,
    columns.A,
    columns.B,
    SECONDS,
    columns.DIFFERENCE,
    ReportColumn("low", "The lower edge of the simultaneous band."),
    ReportColumn("high", "The upper edge of the simultaneous band."),
]
_PARTINGS = [
    TASK,
    columns.A.shown_as("Comparison", columns.pair_name),
    columns.B,
    ReportColumn("ahead", "The condition that is ahead at the end, if the band then excludes zero."),
    ReportColumn(
        "first_apart",
        "The first time at which the band excludes zero.",
        "Band first excludes 0",
        lambda row: "never" if pd.isna(row.first_apart) else f"{row.first_apart:g} s",
    ),
    ReportColumn(
        "apart_from",
        "The time from which the band excludes zero until the end.",
        "Excludes 0 until the end",
        lambda row: f"from {row.apart_from:g} s, {row.ahead} ahead" if row.ahead else "no",
    ),
]


def loess_table(tasks: Sequence[Teachers], by: str) -> pd.DataFrame:
    """Return a curve for each condition or each subgroup, over the pooled rows of its people, up to its last row."""
    curves = []
    for task in tasks:
        accuracy = task.cohort.analysed["accuracy"]
        group_of = accuracy["participant"].map(task.analysed[by])
        for group in task.cohort.conditions if by == "condition" else SUBGROUPS:
            x, y = accuracy[group_of == group][["seconds", "accuracy"]].to_numpy(float).T
            times = STEP * np.arange(x.max(initial=0) // STEP + 1)
            smooth = loess(x, y, times)
            if smooth:
                fit = {"seconds": times.astype(int), "fit": smooth.fit, "se": smooth.se, "exact": smooth.exact}
                own_curves = task.curves[task.analysed[by].reindex(task.curves.index) == group]
                person_se = np.interp(times, task.grid, own_curves.sem().to_numpy(float))
                curves.append({"task": task.name, by: group, **fit, "person_se": person_se})
    return columns.stacked(curves, [TASK, columns.CONDITION if by == "condition" else SUBGROUP, *_FIT])


def paper_figure(tasks: Sequence[Teachers], curves: pd.DataFrame) -> Iterator[SectionContent]:
    """Yield Figure 2 of the paper, and the tables behind it."""
    by_subgroup = loess_table(tasks, "subgroup")
    scored = [task for task in tasks if task.analysed["final_accuracy"].notna().any()]
    if scored:
        yield Figure(
            "figure2",
            "(a) LOESS fits of test accuracy to time, ±1 standard error over people. "
            "(b) Final accuracies, with a dot for each person."
            + (_SUBGROUPS_CAPTION if figures.has_subgroups(scored) else ""),
            partial(figures.paper_figure, scored, curves, by_subgroup),
            figures.paper_size(scored),
        )
    for task in scored:
        drawn = set(curves["condition"][curves["task"] == task.name])
        sparse = [name for name in task.cohort.conditions if name not in drawn]
        if sparse:
            yield Note(f"{listed(sparse)} had too few retrainings for a LOESS curve.", lead=task.title)
    shown_step = 60 * math.ceil(max(task.duration for task in tasks) / 60 / _SHOWN_TIMES)
    yield Table(
        "curves",
        "The LOESS curves.",
        curves,
        [TASK, columns.CONDITION, *_FIT],
        f"The CSV has a row every {STEP} s.",
        folded=True,
        page_rows=curves[curves["seconds"] % shown_step == 0],
    )
    subgroup_columns = [TASK, SUBGROUP, *(column.shown_as("") for column in _FIT)]
    yield Table("subgroup_curves", "The subgroups' LOESS curves.", by_subgroup, subgroup_columns)


def person_curves(tasks: Sequence[Teachers], originals: Sequence[Teachers]) -> Chapter:
    """Return the section on the means of people's own curves, and on when two conditions differ."""
    resampled = {task.name: _resampled(task) for task in tasks}
    means = columns.stacked((row for task in tasks for row in _means(task, resampled[task.name])), _MEAN_CURVES)
    bands = columns.stacked((row for task in tasks for row in _bands(task, resampled[task.name])), _BANDS)
    by_pair = bands.groupby(["task", "a", "b"], sort=False)
    partings = columns.frame(
        ({"task": task, "a": a, "b": b, **_parting(band)} for (task, a, b), band in by_pair), _PARTINGS
    )
    level = coverage(*(task.alpha for task in tasks))
    contents: list[SectionContent] = [
        "Here each person counts once, with their latest accuracy at each moment, and the bootstrap resamples people."
    ]
    drawn = [task for task in tasks if (means["task"] == task.name).any()]
    if drawn:
        caption = f"The mean of the participants' own curves, with {level} bootstrap intervals at each time."
        size = figures.grid_size(len(drawn), 2, figures.legend_width(drawn))
        contents.append(Figure("mean_curves", caption, partial(figures.mean_curves, drawn, means), size))
    small = [task.title for task in tasks if len(resampled[task.name]) < len(task.cohort.conditions)]
    if small:
        reason = f"conditions with fewer than {MIN_PEOPLE} people get no bootstrap interval or band."
        contents.append(Note(reason, lead=listed(small)))
    if len(bands):
        contents.append(_bands_figure(bands, level))
    footnote = (
        "Each band covers its own pair, and is not adjusted for the other pairs. Where it holds zero, the data cannot "
        "say whether the two differ."
    )
    contents += [
        Table("partings", "When the curves of two conditions differ.", partings, _PARTINGS, footnote),
        Table("mean_curves", "The mean curves.", means, _MEAN_CURVES),
        Table("bands", "The differences and their bands.", bands, _BANDS),
    ]
    counts = [f"{task.cohort.info.plan.resamples:,}" for task in originals if resampled[task.name]]
    resamples = listed(dict.fromkeys(counts))
    methods = f"The intervals of the mean curves come from {resamples} bootstrap resamples of participants."
    results = [Finding("", text) for task in originals for text in _lasting_leads(task, partings)]
    return Chapter([], [ReportSection("Differences over time", contents)], methods if counts else "", results)


def _bands_figure(bands: pd.DataFrame, level: str) -> Figure:
    furthest = bands["difference"].abs().groupby([bands["task"], bands["a"], bands["b"]], sort=False).max()
    rank_in_task = furthest.groupby(level=0).rank("first", ascending=False)
    pairs = list(furthest.index[rank_in_task <= MAX_BANDS])
    caption = (
        f"Differences between conditions, with {level} simultaneous bands: each is meant to hold its true "
        "difference at all times at once. The bar marks where it excludes zero."
    )
    if len(pairs) < len(furthest):
        caption += f" Shown are each task's {MAX_BANDS} pairs that differ most."
    return Figure("bands", caption, partial(figures.bands, pairs, bands), figures.grid_size(len(pairs), 3))


def _lasting_leads(task: Teachers, partings: pd.DataFrame) -> Iterator[str]:
    def lead(row: Any) -> str:
        behind = row.b if row.ahead == row.a else row.a
        return f"{row.ahead} over {behind} from {row.apart_from:g} s"

    lasting = partings[(partings["task"] == task.name) & (partings["ahead"] != "")]
    if 0 < len(lasting) <= MAX_BANDS:
        yield (
            f"On the {task.title} task, exploratory {coverage(task.alpha)} simultaneous bands showed a lasting lead "
            f"for {listed(map(lead, rows(lasting)))}."
        )


def _curves_by_condition(task: Teachers) -> dict[str, pd.DataFrame]:
    condition = task.analysed["condition"][task.curves.index]
    return {name: task.curves[condition == name] for name in task.cohort.conditions if (condition == name).any()}


def _resampled(task: Teachers) -> dict[str, Resampled]:
    resamples = task.cohort.info.plan.resamples
    return {
        name: resample(people.to_numpy(float), resamples, task.cohort.generator(f"curve of {name}"))
        for name, people in _curves_by_condition(task).items()
        if len(people) >= MIN_PEOPLE
    }


def _means(task: Teachers, resampled: dict[str, Resampled]) -> Iterator[dict[str, object]]:
    for name, people in _curves_by_condition(task).items():
        curve: dict[str, object] = {"task": task.name, "condition": name, "seconds": task.grid}
        curve["mean"] = people.mean().to_numpy()
        if name in resampled:
            low, high = resampled[name].interval(task.alpha)
            curve |= {"se": resampled[name].se, "low": low, "high": high}
        yield curve


def _bands(task: Teachers, resampled: dict[str, Resampled]) -> Iterator[dict[str, object]]:
    for a, b in task.pairs:
        if a in resampled and b in resampled:
            difference, low, high = simultaneous_band(resampled[a], resampled[b], task.alpha)
            band = {"seconds": task.grid, "difference": difference, "low": low, "high": high}
            yield {"task": task.name, "a": a, "b": b, **band}


def _parting(band: pd.DataFrame) -> dict[str, object]:
    """Return when a band first excludes zero, and from when it does so on one side until the end."""
    side = ((band["low"] > CONSTANT).astype(int) - (band["high"] < -CONSTANT)).to_numpy()
    seconds = band["seconds"].to_numpy()
    stays_on_last_side = np.logical_and.accumulate(side[::-1] == side[-1])[::-1]
    ahead = band["a" if side[-1] > 0 else "b"].iloc[0] if side[-1] else ""
    return {
        "ahead": ahead,
        "first_apart": min(seconds[side != 0], default=np.nan),
        "apart_from": min(seconds[stays_on_last_side & (side != 0)], default=np.nan),
    }
