"""The figures of a labelling report. Each panel is drawn from one task's rows of a table."""

import math
from collections.abc import Sequence

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure as Canvas
from matplotlib.ticker import MaxNLocator

from crowdtrial.analysis.labelling.headings import group_name
from crowdtrial.analysis.report.style import GREY, Look, label, look, name_ticks, say_instead
from crowdtrial.analysis.report.wording import rows

MAX_PANELS = 4
ENOUGH_ANSWERS = 5
"""A level of confidence is drawn if it has this many answers."""
_MAX_LINES = 12


def size_of(panels: int) -> tuple[float, float]:
    """Return the inches for a figure of this many panels, two to a row."""
    return (6, 3.2) if panels == 1 else (9, 3.2 * math.ceil(panels / 2))


def is_one_line(votes: pd.DataFrame) -> bool:
    """Return whether a task's votes are of one condition and corpus, which leaves room for an interval."""
    return votes["raters"].is_unique


def lines_left_out(tasks: Sequence[pd.DataFrame], line: list[str]) -> str:
    """Return the end of the caption of a figure with more lines, each named by these columns, than are drawn."""
    is_cut = any(len(data.drop_duplicates(line)) > _MAX_LINES for data in tasks)
    return f" Only the first {_MAX_LINES} lines are drawn." if is_cut else ""


def reliance(tasks: Sequence[pd.DataFrame], canvas: Canvas) -> None:
    """Draw a row for each task: accuracy, over-reliance and under-reliance in each condition."""
    titles = {
        "people_right": "Accuracy",
        "over_reliance": "Agreed with a wrong suggestion",
        "under_reliance": "Differed from a right suggestion",
    }
    for data, row in zip(tasks, canvas.subplots(len(tasks), len(titles), squeeze=False), strict=True):
        for (name, title), axes in zip(titles.items(), row, strict=True):
            axes.set_title(label(f"{data['task'].iloc[0]}: {title}" if len(tasks) > 1 else title, 32, 2))
            if data[name].isna().all():
                say_instead(axes, "No such items")
                continue
            _means(axes, data, name)
            unaided = data[name][data["aided"].eq(False)].dropna()
            if name == "people_right":
                edges = [at - 0.5 for at in range(len(data) + 1)]
                model = data["model_right"]
                axes.stairs(model, edges, baseline=None, color="black", ls="--", lw=1, label="model alone")
            elif len(unaided) == 1:
                axes.axhline(unaided.iloc[0], color=GREY, ls=":", lw=1, label="unaided")
            axes.set_ylim(-0.02, 1.02)
            if axes.get_legend_handles_labels()[0]:
                axes.legend()


def _means(axes: Axes, data: pd.DataFrame, name: str) -> None:
    """Draw each condition's mean and interval. An unaided condition has a hollow mark."""
    for at, row in enumerate(rows(data)):
        style = look(at)
        face = "white" if row.aided is False else style.colour
        axes.vlines(at, getattr(row, f"{name}_low"), getattr(row, f"{name}_high"), color=style.colour)
        axes.plot(at, getattr(row, name), marker=style.marker, ms=5.5, color=style.colour, mfc=face)
    name_ticks(axes, list(data["condition"]))


def votes(tasks: Sequence[pd.DataFrame], canvas: Canvas) -> None:
    """Draw the accuracy of a majority vote as raters are added."""
    for data, axes in zip(tasks, _panels(tasks, canvas), strict=True):
        lines = [own for _, own in data.groupby(["condition", "corpus"], sort=False)][:_MAX_LINES]
        for at, own in enumerate(lines):
            _line(axes, own["raters"], own["accuracy"], at)
        if is_one_line(data):
            low, high = (data[name].astype(float) for name in ("accuracy_low", "accuracy_high"))
            axes.fill_between(data["raters"], low, high, color=look(0).colour, alpha=0.15, lw=0)
        else:
            _legend(axes, [group_name(rows(own)[0]) for own in lines])
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.set(xlabel="Raters for each item", ylabel="Accuracy of the vote")


def calibration(tasks: Sequence[pd.DataFrame], canvas: Canvas) -> None:
    """Draw accuracy against confidence, for each condition and for the model."""
    for data, axes in zip(tasks, _panels(tasks, canvas), strict=True):
        lines = list(data.groupby("condition", sort=False))[:_MAX_LINES]
        for at, (name, own) in enumerate(lines):
            _line(axes, own["confidence"], own["accuracy"], at if name else None)
        _legend(axes, [str(name) or "the model" for name, _ in lines])
        axes.plot([0, 1], [0, 1], color=GREY, lw=0.8, zorder=1)
        axes.set(xlabel="Confidence", ylabel="Share right", xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))


def _panels(tasks: Sequence[pd.DataFrame], canvas: Canvas) -> list[Axes]:
    grid = canvas.add_gridspec(math.ceil(len(tasks) / 2), min(len(tasks), 2))
    titles = (label(data["task"].iloc[0], 50, 1) if len(tasks) > 1 else "" for data in tasks)
    return [canvas.add_subplot(grid[at], title=title) for at, title in enumerate(titles)]


def _line(axes: Axes, x: pd.Series, y: pd.Series, position: int | None) -> None:
    """Draw a line in the look of the condition at this position or, with none, in the model's."""
    style = Look("black", "--", "x") if position is None else look(position)
    axes.plot(x, y, color=style.colour, ls=style.dash, marker=style.marker, ms=3.5)


def _legend(axes: Axes, names: Sequence[str]) -> None:
    legend = axes.legend(list(axes.lines), [label(name, 36, 1) for name in names], ncols=1 + len(names) // 7)
    legend.set_in_layout(False)
