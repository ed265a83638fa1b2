"""Accuracy over time: the paper's LOESS curves, and curves that treat the person as the unit."""

import math
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import pandas as pd

from crowdtrial.analysis.report.model import Chapter, Figure, Note, ReportSection, SectionContent, Table
from crowdtrial.analysis.report.wording import (
    Headings,
    coverage,
    listed,
    number,
    rows,
    shown,
    stacked,
    table_of,
)
from crowdtrial.analysis.stats.bootstrap import MIN_PEOPLE, Resampled, resample, simultaneous_band
from crowdtrial.analysis.stats.contrasts import CONSTANT
from crowdtrial.analysis.stats.loess import EXACT_POINTS, loess
from crowdtrial.analysis.teaching import figures
from crowdtrial.analysis.teaching.outcomes import STEP, SUBGROUPS, Teachers

MAX_BANDS = 6
"""The figure shows this many pairs of each task, those that part furthest. The table has them all."""
_SUBGROUPS_CAPTION = (
    " (c) The same fits for people who volunteered many words (DV++), some (DV+) or none (DV-). The layout is that of "
    "Settles and Zhu's Figure 2."
)
_SHOWN_TIMES = 6


def loess_table(tasks: Sequence[Teachers], by: str) -> pd.DataFrame:
    """A curve for each condition or each subgroup, over the pooled rows of its people, up to its last row."""
    curves = []
    for task in tasks:
        accuracy = task.cohort.analysed["accuracy"]
        group_of = accuracy["participant"].map(task.analysed[by])
        for group in task.cohort.conditions if by == "condition" else SUBGROUPS:
            x, y = accuracy[group_of == group][["seconds", "accuracy"]].to_numpy(float).T
            at = STEP * np.arange(x.max(initial=0) // STEP + 1)
            if smooth := loess(x, y, at):
                columns = {"seconds": at.astype(int), "fit": smooth.fit, "se": smooth.se, "exact": smooth.exact}
                curves.append({"task": task.name, by: group, **columns})
    return stacked(curves, f"task {by} seconds fit se exact")


def paper_figure(tasks: Sequence[Teachers], curves: pd.DataFrame) -> Iterator[SectionContent]:
    """Figure 2 of the paper, and the tables behind it."""
    by_subgroup = loess_table(tasks, "subgroup")
    if scored := [task for task in tasks if task.analysed["final"].notna().any()]:
        yield Figure(
            "figure2",
            "(a) LOESS fits of test accuracy to time, ±1 standard error, which is too narrow because it counts each "
            "retraining as independent. (b) Final accuracies, with a dot for each person."
            + (_SUBGROUPS_CAPTION if figures.has_subgroups(scored) else ""),
            partial(figures.paper_figure, scored, curves, by_subgroup),
            figures.paper_size(scored),
        )
    for task in scored:
        drawn = set(curves["condition"][curves["task"] == task.name])
        if sparse := [name for name in task.cohort.conditions if name not in drawn]:
            yield Note(f"{task.title}: {listed(sparse)} had too few retrainings for a LOESS curve.")
    if not (curves["exact"].all() and by_subgroup["exact"].all()):
        yield Note(f"The LOESS standard errors are approximate for curves with over {EXACT_POINTS:,} distinct times.")
    step = 60 * math.ceil(max(task.duration for task in tasks) / 60 / _SHOWN_TIMES)
    headings: Headings = {
        "Condition": "condition",
        "Seconds": "seconds",
        "Fit": lambda row: number(row.fit),
        "SE": lambda row: number(row.se),
    }
    table = shown(curves[curves["seconds"] % step == 0], headings)
    yield Table("curves", "The LOESS curves.", curves, table, f"The CSV has a row every {STEP} s.", folded=True)
    yield Table("subgroup_curves", "The subgroups' LOESS curves.", by_subgroup)


def person_curves(tasks: Sequence[Teachers], leading: Sequence[Teachers], curves: pd.DataFrame) -> Chapter:
    resampled = {task.name: _resampled(task) for task in tasks}
    means = stacked(
        (row for task in tasks for row in _means(task, resampled[task.name])), "task condition seconds mean se low high"
    )
    bands = stacked(
        (row for task in tasks for row in _bands(task, resampled[task.name])), "task a b seconds difference low high"
    )
    partings = table_of(
        (
            {"task": task, "a": a, "b": b, **_parting(band)}
            for (task, a, b), band in bands.groupby(["task", "a", "b"], sort=False)
        ),
        "task a b ahead first_apart apart_from",
    )
    level = coverage(*(task.alpha for task in tasks))
    blocks: list[SectionContent] = [
        "LOESS treats each retraining as independent, and weighs people by how often they submit. "
        "Here each person counts once, with their latest accuracy at each moment, and the bootstrap resamples people."
        + _understatement(curves, means)
    ]
    if drawn := [task for task in tasks if (means["task"] == task.name).any()]:
        caption = f"The mean of the participants' own curves, with {level} bootstrap intervals at each time."
        size = figures.grid_size(len(drawn), 2, figures.legend_width(drawn))
        blocks.append(Figure("mean_curves", caption, partial(figures.mean_curves, drawn, means), size))
    if few := [task.title for task in tasks if len(resampled[task.name]) < len(task.cohort.conditions)]:
        blocks.append(
            Note(f"{listed(few)}: conditions with fewer than {MIN_PEOPLE} people get no bootstrap interval or band.")
        )
    if len(bands):
        furthest = bands["difference"].abs().groupby([bands["task"], bands["a"], bands["b"]], sort=False).max()
        pairs = list(furthest.index[furthest.groupby(level=0).rank("first", ascending=False) <= MAX_BANDS])
        caption = (
            f"Differences between conditions, with {level} simultaneous bands: each is meant to hold its true "
            "difference at all times at once. The bar marks where it excludes zero."
        )
        if len(pairs) < len(furthest):
            caption += f" Shown are each task's {MAX_BANDS} pairs that part furthest."
        size = figures.grid_size(len(pairs), 3)
        blocks.append(Figure("bands", caption, partial(figures.bands, pairs, bands), size))
    headings = {
        "Comparison": lambda row: f"{row.a} − {row.b}",
        "First apart": lambda row: "not shown" if pd.isna(row.first_apart) else f"{row.first_apart:g} s",
        "Apart until the end": lambda row: (
            f"from {row.apart_from:g} s, {row.ahead} ahead" if row.ahead else "not shown"
        ),
    }
    footnote = (
        "Each band covers its own pair, and is not adjusted for the other pairs. Where it holds zero, a difference is "
        "neither shown nor ruled out."
    )
    blocks += [
        Table("partings", "When two conditions part.", partings, shown(partings, headings), footnote),
        Table("mean_curves", "The mean curves.", means),
        Table("bands", "The differences and their bands.", bands),
    ]
    said = []
    for task in leading:
        own = partings[(partings["task"] == task.name) & (partings["ahead"] != "")]
        leads = [f"{r.ahead} over {r.b if r.ahead == r.a else r.a} from {r.apart_from:g} s" for r in rows(own)]
        if 0 < len(leads) <= MAX_BANDS:
            opening = (
                f"On the {task.title} task, exploratory {coverage(task.alpha)} simultaneous bands showed a lasting lead"
            )
            said.append(f"{opening} for {listed(leads)}.")
    resamples = listed(
        dict.fromkeys(f"{task.cohort.info.plan.resamples:,}" for task in leading if resampled[task.name])
    )
    method = f"The intervals of the mean curves come from {resamples} bootstrap resamples of participants."
    return Chapter([], [ReportSection("When conditions part", blocks)], method if resamples else "", " ".join(said))


def _by_condition(task: Teachers) -> dict[str, pd.DataFrame]:
    condition = task.analysed["condition"][task.curves.index]
    return {name: task.curves[condition == name] for name in task.cohort.conditions if (condition == name).any()}


def _resampled(task: Teachers) -> dict[str, Resampled]:
    resamples = task.cohort.info.plan.resamples
    return {
        name: resample(people.to_numpy(float), resamples, task.cohort.generator(f"curve of {name}"))
        for name, people in _by_condition(task).items()
        if len(people) >= MIN_PEOPLE
    }


def _means(task: Teachers, resampled: dict[str, Resampled]) -> Iterator[dict[str, object]]:
    for name, people in _by_condition(task).items():
        curve: dict[str, object] = {
            "task": task.name,
            "condition": name,
            "seconds": task.grid,
            "mean": people.mean().to_numpy(),
        }
        if name in resampled:
            low, high = resampled[name].interval(task.alpha)
            curve |= {"se": resampled[name].se, "low": low, "high": high}
        yield curve


def _bands(task: Teachers, resampled: dict[str, Resampled]) -> Iterator[dict[str, object]]:
    for a, b in task.pairs:
        if a in resampled and b in resampled:
            difference, low, high = simultaneous_band(resampled[a], resampled[b], task.alpha)
            yield {
                "task": task.name,
                "a": a,
                "b": b,
                "seconds": task.grid,
                "difference": difference,
                "low": low,
                "high": high,
            }


def _parting(band: pd.DataFrame) -> dict[str, object]:
    side = ((band["low"] > CONSTANT).astype(int) - (band["high"] < -CONSTANT)).to_numpy()
    seconds = band["seconds"].to_numpy()
    lasting = np.logical_and.accumulate(side[::-1] == side[-1])[::-1] & (side != 0)
    return {
        "ahead": band["a" if side[-1] > 0 else "b"].iloc[0] if side[-1] else "",
        "first_apart": min(seconds[side != 0], default=np.nan),
        "apart_from": min(seconds[lasting], default=np.nan),
    }


def _understatement(curves: pd.DataFrame, means: pd.DataFrame) -> str:
    both = curves.astype({"seconds": float}).merge(
        means.astype({"seconds": float}), on=["task", "condition", "seconds"]
    )
    both = both[(both["se_x"] > CONSTANT) & (both["se_y"] > CONSTANT)]
    if both.empty:
        return ""
    ratio = both["se_y"] / both["se_x"]
    return f" In these data its standard error is typically {number(ratio.median(), 1)} times that of the LOESS fit."
