"""The figures of a teaching report. Each draws tables that the report also writes out."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure as Canvas
from matplotlib.ticker import MaxNLocator, MultipleLocator

from crowdtrial.analysis.report.style import GREY, Look, label, look, name_ticks, say_instead
from crowdtrial.analysis.stats.contrasts import CONSTANT
from crowdtrial.analysis.teaching.outcomes import STEP, SUBGROUPS, Teachers

_SUBGROUP_LOOKS = dict(
    zip(SUBGROUPS, (Look("#332288", "-", "o"), Look("#AA4499", "--", "s"), Look("#999933", ":", "^")), strict=True)
)
"""From Paul Tol's muted scheme, so that no subgroup has a condition's colour."""
_TICK_STEPS = [1, 2, 5, 10]
_CROWD = 200
"""More people than this get smaller dots."""
_LEGEND_INSIDE = 4
"""A legend with more entries than this goes beside its panel."""
_LEGEND_ROWS = 17


def grid_size(count: int, across: int, legend: float = 0) -> tuple[float, float]:
    """Return the inches for `count` panels in rows of `across`, each with a legend this wide beside it."""
    panel_width, panel_height = (3.1, 2.2) if across > 2 else (4.6, 3.1)
    width = (panel_width + legend) * min(count, across)
    height = panel_height * math.ceil(count / across)
    return max(width, 6), 0.3 + height


def _panels(canvas: Canvas, count: int, across: int) -> list[Axes]:
    across = min(count, across)
    grid = canvas.add_gridspec(math.ceil(count / across), across)
    return [canvas.add_subplot(grid[at]) for at in range(count)]


def has_subgroups(tasks: Sequence[Teachers]) -> bool:
    """Return whether anyone analysed could volunteer words."""
    return any((task.analysed["subgroup"] != "").any() for task in tasks)


def paper_size(tasks: Sequence[Teachers]) -> tuple[float, float]:
    """Return the inches for `paper_figure`. Many conditions widen the box plots, and long names need height."""
    longest = max(len(name) for task in tasks for name in task.cohort.conditions)
    height = 3.1 + 0.04 * min(max(longest - 11, 0), 20)
    width = 3.33 * (2 + _box_width(tasks)) if has_subgroups(tasks) else 4 * (1 + _box_width(tasks))
    return width + legend_width(tasks), 0.2 + height * len(tasks)


def legend_width(tasks: Sequence[Teachers]) -> float:
    """Return the inches that a legend of conditions takes beside its panel."""
    most = max(len(task.cohort.conditions) for task in tasks)
    return 2 * math.ceil(most / _LEGEND_ROWS) if most > _LEGEND_INSIDE else 0


def _box_width(tasks: Sequence[Teachers]) -> float:
    """Return the width of the box plots' panel, as a multiple of the others'."""
    return max(1, max(len(task.cohort.conditions) for task in tasks) / 7)


def paper_figure(tasks: Sequence[Teachers], curves: pd.DataFrame, by_subgroup: pd.DataFrame, canvas: Canvas) -> None:
    """Draw the paper's Figure 2, with a row for each task: curves, final accuracies and the subgroups' curves."""
    widths = [1, _box_width(tasks), 1][: 3 if has_subgroups(tasks) else 2]
    grid = canvas.subplots(len(tasks), len(widths), squeeze=False, width_ratios=widths)
    for task, row in zip(tasks, grid, strict=True):
        _loess_curves(row[0], task, curves, "condition", _looks(task))
        if len(row) == 3:
            _loess_curves(row[2], task, by_subgroup, "subgroup", _SUBGROUP_LOOKS)
        _boxes(row[1], task)
        row[1].yaxis.set_major_locator(MaxNLocator(6, steps=_TICK_STEPS))
        drawn = [axes for axes in row if axes.lines]
        limits = min(axes.get_ylim()[0] for axes in drawn), max(axes.get_ylim()[1] for axes in drawn)
        for axes in drawn:
            axes.set_ylim(limits)
        titles = label(f"(a) {task.name}", 38), "(b) Final accuracy", "(c) Volunteering subgroups"
        for axes, title in zip(row, titles, strict=False):
            axes.set_title(title)
        row[0].set_ylabel("Test accuracy")


def _loess_curves(axes: Axes, task: Teachers, curves: pd.DataFrame, by: str, looks: dict[str, Look]) -> None:
    """Draw the fit of each condition or subgroup, with one standard error over people."""
    own = curves[curves["task"] == task.name]
    fit = own["fit"]
    _lines(axes, own.assign(y=fit, low=fit - own["person_se"], high=fit + own["person_se"]), by, looks)
    _time_axis(axes, task.duration)
    if not axes.lines:
        has_groups = by == "condition" or task.volunteering
        say_instead(axes, "Too few retrainings for a curve" if has_groups else "No condition has volunteering")


def mean_curves(tasks: Sequence[Teachers], means: pd.DataFrame, canvas: Canvas) -> None:
    """Draw each condition's mean curve and its interval, with a panel for each task."""
    for task, axes in zip(tasks, _panels(canvas, len(tasks), 2), strict=True):
        _lines(axes, means[means["task"] == task.name].rename(columns={"mean": "y"}), "condition", _looks(task))
        _time_axis(axes, task.duration)
        axes.set(title=label(task.name, 50), ylabel="Test accuracy")


def bands(pairs: Sequence[tuple[str, str, str]], table: pd.DataFrame, canvas: Canvas) -> None:
    """Draw the band of the difference for each task and pair of conditions, with a bar where it excludes zero."""
    colour = look(0).colour
    for (task, a, b), axes in zip(pairs, _panels(canvas, len(pairs), 3), strict=True):
        own = table[table["task"] == task]
        band = own[(own["a"] == a) & (own["b"] == b)]
        axes.axhline(0, color=GREY, lw=0.8)
        axes.plot(band["seconds"], band["difference"], color=colour)
        axes.fill_between(band["seconds"], band["low"], band["high"], color=colour, alpha=0.18, lw=0)
        excludes_zero = (band["low"] > CONSTANT) | (band["high"] < -CONSTANT)
        spans = [(seconds - STEP / 2, STEP) for seconds in band["seconds"][excludes_zero]]
        axes.broken_barh(spans, (0, 0.045), color=look(1).colour, lw=0.5, transform=axes.get_xaxis_transform())
        low = min(own["low"].min(), -0.01)
        high = max(own["high"].max(), 0.01)
        axes.set_ylim(low - 0.12 * (high - low), high + 0.03 * (high - low))
        _time_axis(axes, band["seconds"].max())
        axes.locator_params("y", nbins=4)
        heading = [label(task, 38)] if table["task"].nunique() > 1 else []
        axes.set_title("\n".join([*heading, label(f"{a} − {b}", 38)]), fontsize=8.5)
    canvas.supylabel("Difference in accuracy", fontsize=8.5)


def volunteering(tasks: Sequence[Teachers], over_time: pd.DataFrame, canvas: Canvas) -> None:
    """Draw, for each task, how many words people volunteered and each subgroup's entropy over time."""
    for task, (left, right) in zip(tasks, canvas.subplots(len(tasks), 2, squeeze=False), strict=True):
        people = task.analysed[task.analysed["subgroup"] != ""]
        for name, style in _SUBGROUP_LOOKS.items():
            counts = people["volunteered"][people["subgroup"] == name].value_counts()
            if len(counts):
                left.vlines(counts.index, 0, counts, color=style.colour)
                left.plot(counts.index, counts, style.marker, color=style.colour, ms=4.5, label=name)
        left.legend()
        left.set(title=label(task.name, 50), xlabel="Volunteered words", ylabel="People", ylim=(0, None))
        for axis in (left.xaxis, left.yaxis):
            axis.set_major_locator(MaxNLocator(6, integer=True, steps=_TICK_STEPS, min_n_ticks=1))
        own = over_time[over_time["task"] == task.name]
        if own.empty:
            say_instead(right, "No timed word labels")
            continue
        mean, se = own["entropy"], own["se"]
        right.axhline(math.log(task.classes), color=GREY, lw=0.8, ls=":")
        right.set(title="Balance of word labels", ylabel="Entropy (nats)", ylim=(0, 1.05 * math.log(task.classes)))
        _lines(right, own.assign(y=mean, low=mean - se, high=mean + se), "subgroup", _SUBGROUP_LOOKS)
        _time_axis(right, task.duration)


def _looks(task: Teachers) -> dict[str, Look]:
    return {name: look(at) for at, name in enumerate(task.cohort.conditions)}


def _lines(axes: Axes, table: pd.DataFrame, by: str, looks: dict[str, Look]) -> None:
    """Draw each group's `y` over `seconds`, shaded from `low` to `high`."""
    lines, names = [], []
    for name, style in looks.items():
        x, y, low, high = table[table[by] == name][["seconds", "y", "low", "high"]].to_numpy(float).T
        if len(x):
            lines += axes.plot(x, y, color=style.colour, ls=style.dash)
            axes.fill_between(x, low, high, color=style.colour, alpha=0.16, lw=0)
            names.append(label(name, 28, lines=1 if len(looks) > _LEGEND_INSIDE else 2))
    if len(lines) > _LEGEND_INSIDE:
        across = math.ceil(len(lines) / _LEGEND_ROWS)
        axes.legend(lines, names, fontsize=7, ncols=across, loc="upper left", bbox_to_anchor=(1, 1), labelspacing=0.3)
    elif lines:
        axes.legend(lines, names).set_in_layout(False)


def _time_axis(axes: Axes, duration: float) -> None:
    axes.set(xlim=(0, duration), xlabel="Seconds")
    if duration >= 120:
        axes.xaxis.set_major_locator(MultipleLocator(60 * math.ceil(duration / 300)))
    axes.yaxis.set_major_locator(MaxNLocator(6, steps=_TICK_STEPS))


def _boxes(axes: Axes, task: Teachers) -> None:
    """Draw a box plot of each condition's final accuracies, with a dot for each person."""
    for at, (name, style) in enumerate(_looks(task).items()):
        final = task.values(name, "final_accuracy")
        if not len(final):
            continue
        line = {"color": style.colour, "lw": 1}
        axes.boxplot(
            final,
            positions=[at],
            widths=0.55,
            manage_ticks=False,
            patch_artist=True,
            showfliers=False,
            boxprops={"facecolor": (style.colour, 0.16), "edgecolor": style.colour},
            medianprops=line | {"lw": 2},
            whiskerprops=line,
            capprops=line,
        )
        jitter = np.arange(len(final)) * 0.618 % 1 - 0.5  # The golden ratio scatters evenly, with no seed.
        is_crowded = len(final) > _CROWD
        size, opacity = (1.4, 0.4) if is_crowded else (2.4, 0.7)
        axes.plot(at + 0.36 * jitter, final, "o", ms=size, mew=0, alpha=opacity, color=style.colour)
    name_ticks(axes, task.cohort.conditions)
