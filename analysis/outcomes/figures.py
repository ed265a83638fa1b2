"""An outcome as its design shows it: a dot for each person, a line for each person, or a line for each sequence."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure as Canvas

from crowdtrial.analysis.outcomes.factorial import Factorial
from crowdtrial.analysis.outcomes.results import Results
from crowdtrial.analysis.outcomes.sample import Floats, Sample
from crowdtrial.analysis.report.style import GREY, Look, label, look, name_ticks
from crowdtrial.analysis.stats.contrasts import TTest

Panel = tuple[Results, Sample]
_CROWD = 400
"""More people than this get smaller dots."""


def size_of(panels: int, groups: int) -> tuple[float, float]:
    """Return the inches for this many panels, each with up to `groups` groups along its axis."""
    across = panels_across(panels, groups)
    least_width, height = (3.1, 2.5) if panels > 2 else (4.6, 3.1)
    width = min(max(least_width, 0.45 * groups), 14)
    return max(width * across, 5.5), 0.2 + height * math.ceil(panels / across)


def jitter(people: int) -> Floats:
    """Return an offset from -0.5 to 0.5 for each person. The golden ratio scatters them evenly, with no seed."""
    return np.asarray(np.arange(people) * 0.618 % 1 - 0.5, float)


def by_design(panels: Sequence[Panel], groups: int, canvas: Canvas) -> None:
    """Draw each sample as its sequences' means at each block, or as its people in each condition."""
    several_tasks = len({results.name for results, _ in panels}) > 1
    for (results, sample), axes in zip(panels, _grid(canvas, len(panels), groups), strict=True):
        if results.planned.by == "sequence" and results.design.several_blocks and not sample.asked_once:
            _draw_sequences(axes, results, sample)
        else:
            _draw_people(axes, results, sample)
        title = sample.outcome.title[:1].upper() + sample.outcome.title[1:]
        if several_tasks:
            title = f"{results.name}: {title}"
        axes.set_title(label(title, 34 if len(panels) > 2 else 50, 2))


def crossed(panels: Sequence[tuple[Results, Factorial]], canvas: Canvas) -> None:
    """Draw the factor with most levels along the axis, and a line for each combination of the others."""
    for (results, factorial), axes in zip(panels, _grid(canvas, len(panels), 0), strict=True):
        names = list(factorial.factors)
        along = int(np.argmax([len(levels) for levels in factorial.factors.values()]))
        levels = factorial.factors[names[along]]
        lines: dict[str, list[TTest]] = {}
        for cell in sorted(factorial.values, key=lambda cell: levels.index(cell[along])):
            other_levels = ", ".join(cell[:along] + cell[along + 1 :])
            lines.setdefault(other_levels, []).append(factorial.mean(cell))
        _draw_lines(axes, lines, legend_title=", ".join(names[:along] + names[along + 1 :]))
        name_ticks(axes, levels)
        axes.set_xlabel(label(names[along], 50))
        axes.set_title(label(f"{results.name}: {factorial.sample.outcome.title}", 50))


def panels_across(panels: int, groups: int = 0) -> int:
    """Return how many panels stand side by side, if each has this many groups along its axis."""
    if groups > 10:
        return 1
    return 2 if panels == 4 else min(panels, 3)


def _grid(canvas: Canvas, panels: int, groups: int) -> list[Axes]:
    across = panels_across(panels, groups)
    grid = canvas.add_gridspec(math.ceil(panels / across), across)
    return [canvas.add_subplot(grid[at]) for at in range(panels)]


def _draw_people(axes: Axes, results: Results, sample: Sample) -> None:
    grouping = results.planned_grouping(sample) if sample is results.primary else sample.grouped("condition")
    names = results.groups(grouping)
    values = grouping.wide[names].to_numpy(float)
    x = np.arange(len(names)) + 0.26 * jitter(len(values))[:, None]
    points = [np.column_stack([xs, ys])[~np.isnan(ys)] for xs, ys in zip(x, values, strict=True)]
    opacity = 0.5 if len(values) < 60 else 0.2
    is_crowded = len(values) > _CROWD
    lines = [line for line in points if len(line) > 1]
    axes.add_collection(LineCollection(lines, colors=GREY, lw=0.7, alpha=opacity))
    for at, name in enumerate(names):
        style = look(results.names(grouping).index(name))
        axes.plot(
            x[:, at], values[:, at], "o", ms=2 if is_crowded else 3, mew=0, alpha=0.3 + opacity, color=style.colour
        )
        offset = -0.27 if at == 0 and len(names) == 2 else 0.27
        _draw_means(axes, np.array([at + offset]), [grouping.mean(name)], style)
    name_ticks(axes, names)


def _draw_sequences(axes: Axes, results: Results, sample: Sample) -> None:
    blocks = sorted(sample.rows["block"].unique())
    names = results.groups(sample.grouped("sequence"))
    lines = {name: [sample.grouped("sequence", block).mean(name) for block in blocks] for name in names}
    _draw_lines(axes, lines)
    name_ticks(axes, [f"Block {block}" if len(blocks) < 7 else str(block) for block in blocks])


def _draw_lines(axes: Axes, lines: dict[str, list[TTest]], legend_title: str = "") -> None:
    for at, groups in enumerate(lines.values()):
        offset = 0.24 * (at - (len(lines) - 1) / 2) / max(len(lines), 3)
        _draw_means(axes, np.asarray(np.arange(len(groups)) + offset, float), groups, look(at))
    if len(lines) > 1:
        axes.legend(
            list(axes.lines),
            [label(name, 20, 2) for name in lines],
            title=label(legend_title, 20, 2) or None,
            ncols=1 + len(lines) // 12,
            loc="center left",
            bbox_to_anchor=(1, 0.5),
        )


def _draw_means(axes: Axes, x: Floats, means: Sequence[TTest], style: Look) -> None:
    dash = style.dash if len(x) > 1 else ""
    axes.plot(x, [mean.difference for mean in means], color=style.colour, ls=dash, marker=style.marker, ms=5.5)
    axes.vlines(x, [mean.low for mean in means], [mean.high for mean in means], color=style.colour)
