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
from crowdtrial.analysis.stats.contrasts import contrast

Panel = tuple[Results, Sample]
_MAX_PEOPLE = 400
"""More would hide each other, so this many are drawn, evenly spaced through the list."""


def size_of(panels: int, groups: int) -> tuple[float, float]:
    across = _across(panels, groups)
    width = min(max(3.1 if panels > 2 else 4.6, 0.45 * groups), 14)
    return max(width * across, 5.5), 0.2 + (2.5 if panels > 2 else 3.1) * math.ceil(panels / across)


def by_design(panels: Sequence[Panel], groups: int, canvas: Canvas) -> None:
    several = len({results.cohort.name for results, _ in panels}) > 1
    for (results, sample), axes in zip(panels, _grid(canvas, len(panels), groups), strict=True):
        if results.planned.by == "sequence" and results.layout.several_blocks and not sample.asked_once:
            _sequences(axes, results, sample)
        else:
            _people(axes, results, sample)
        title = sample.outcome.title[:1].upper() + sample.outcome.title[1:]
        axes.set_title(label(f"{results.cohort.name}: {title}" if several else title, 34 if len(panels) > 2 else 50, 2))


def crossed(panels: Sequence[tuple[Results, Factorial]], canvas: Canvas) -> None:
    """The factor with most levels runs along the axis, and each combination of the others has a line."""
    for (results, factorial), axes in zip(panels, _grid(canvas, len(panels), 0), strict=True):
        names = list(factorial.factors)
        along = max(range(len(names)), key=lambda at: len(factorial.factors[names[at]]))
        levels, series = factorial.factors[names[along]], dict[str, list[Floats]]()
        for cell, values in sorted(factorial.values.items(), key=lambda item: levels.index(item[0][along])):
            series.setdefault(", ".join(cell[:along] + cell[along + 1 :]), []).append(values)
        _lines(axes, series, results.alpha, ", ".join(names[:along] + names[along + 1 :]))
        name_ticks(axes, levels)
        axes.set(
            xlabel=label(names[along], 50), title=label(f"{results.cohort.name}: {factorial.sample.outcome.title}", 50)
        )


def _across(panels: int, groups: int) -> int:
    return 1 if groups > 10 else 2 if panels == 4 else min(panels, 3)


def _grid(canvas: Canvas, panels: int, groups: int) -> list[Axes]:
    across = _across(panels, groups)
    grid = canvas.add_gridspec(math.ceil(panels / across), across)
    return [canvas.add_subplot(grid[at]) for at in range(panels)]


def _people(axes: Axes, results: Results, sample: Sample) -> None:
    view = results.planned_view(sample) if sample is results.primary else sample.view("condition")
    names = view.present(results.names(view.by))
    values = view.wide[names].to_numpy(float)[:: math.ceil(len(view.wide) / _MAX_PEOPLE)]
    scatter = np.arange(len(values)) * 0.618 % 1 - 0.5  # the golden ratio scatters evenly, with no seed
    x = np.arange(len(names)) + 0.26 * scatter[:, None]
    lines = [np.column_stack([at, own])[~np.isnan(own)] for at, own in zip(x, values, strict=True)]
    alpha = 0.5 if len(values) < 60 else 0.2
    axes.add_collection(LineCollection([line for line in lines if len(line) > 1], colors=GREY, lw=0.7, alpha=alpha))
    for at, name in enumerate(names):
        style = look(results.names(view.by).index(name))
        axes.plot(x[:, at], values[:, at], "o", ms=3, mew=0, alpha=0.3 + alpha, color=style.colour)
        side = -0.27 if at == 0 and len(names) == 2 else 0.27
        _means(axes, np.array([at + side]), [view.values(name)], style, results.alpha)
    name_ticks(axes, names)


def _sequences(axes: Axes, results: Results, sample: Sample) -> None:
    blocks = sorted(sample.rows["block"].unique())
    names = sample.view("sequence").present(results.cohort.sequences)
    _lines(axes, {name: [sample.view("sequence", at).values(name) for at in blocks] for name in names}, results.alpha)
    name_ticks(axes, [f"Block {block}" if len(blocks) < 7 else str(block) for block in blocks])


def _lines(axes: Axes, series: dict[str, list[Floats]], alpha: float, title: str = "") -> None:
    for at, groups in enumerate(series.values()):
        shift = 0.24 * (at - (len(series) - 1) / 2) / max(len(series), 3)
        _means(axes, np.asarray(np.arange(len(groups)) + shift, float), groups, look(at), alpha)
    if len(series) > 1:
        names, heading = [label(name, 20, 2) for name in series], label(title, 20, 2) or None
        columns = 1 + len(series) // 12
        axes.legend(list(axes.lines), names, title=heading, ncols=columns, loc="center left", bbox_to_anchor=(1, 0.5))


def _means(axes: Axes, x: Floats, groups: Sequence[Floats], style: Look, alpha: float) -> None:
    means = [contrast([values], [1], alpha) for values in groups]
    dash = style.dash if len(x) > 1 else ""
    axes.plot(x, [mean.difference for mean in means], color=style.colour, ls=dash, marker=style.marker, ms=5.5)
    axes.vlines(x, [mean.low for mean in means], [mean.high for mean in means], color=style.colour)
