"""Draw ratings as stacked bars, with a bar for each question and condition."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure as Canvas
from matplotlib.ticker import PercentFormatter

from crowdtrial.analysis.report.style import label
from crowdtrial.analysis.report.wording import percent

_SHADES = LinearSegmentedColormap.from_list("ratings", ["#a63603", "#f5a963", "#e4e6ea", "#7fb8dd", "#08519c"])
_INCHES_PER_ROW = 0.24
_NARROWEST_LABEL = 0.095


@dataclass(frozen=True)
class Rating:
    title: str
    counts: Mapping[str, Sequence[int]]
    """For each condition, this has how many people gave each point, from the lowest."""

    @property
    def heading(self) -> str:
        """Return the title, wrapped to fit a phone."""
        return label(self.title, 44, 3)

    @property
    def heading_rows(self) -> float:
        return 1.35 + 0.65 * self.heading.count("\n")


def size_of(ratings: Sequence[Rating]) -> tuple[float, float]:
    """Return the width and height of the figure, in inches."""
    return 7.5, 0.9 + _INCHES_PER_ROW * sum(len(rating.counts) + rating.heading_rows for rating in ratings)


def draw(ratings: Sequence[Rating], points: Sequence[str], canvas: Canvas) -> None:
    axes, row, rows = canvas.add_subplot(), 0.0, list[float]()
    for rating in ratings:
        axes.text(0, row + rating.heading_rows - 0.6, rating.heading, va="bottom").set_in_layout(False)
        rows += [row + rating.heading_rows + at for at in range(len(rating.counts))]
        row = rows[-1] + 1
    counts = np.array([own for rating in ratings for own in rating.counts.values()])
    shares = counts / counts.sum(axis=1, keepdims=True)
    starts = shares.cumsum(axis=1) - shares
    for at, (name, shade) in enumerate(zip(points, np.linspace(0, 1, len(points)), strict=True)):
        style = {"color": _SHADES(shade), "edgecolor": "white", "linewidth": 0.6, "label": label(name, 30, 1)}
        axes.barh(rows, shares[:, at], 0.84, starts[:, at], **style)
        ink = "white" if abs(shade - 0.5) > 0.37 else "#1f2933"
        for bar in np.flatnonzero(shares[:, at] >= _NARROWEST_LABEL):
            middle = starts[bar, at] + shares[bar, at] / 2
            text = axes.text(middle, rows[bar], percent(shares[bar, at]), ha="center", va="center", color=ink, size=7.5)
            text.set_in_layout(False)
    names = [f"{label(name, 22, 1)} ({sum(own):,})" for rating in ratings for name, own in rating.counts.items()]
    axes.set_yticks(rows, names)
    axes.set(xlim=(0, 1), ylim=(row - 0.4, 0))
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.tick_params(left=False)
    axes.spines["left"].set_visible(False)
    axes.grid(False)
    across = max(1, 110 // (5 + min(max(map(len, points)), 30)))
    canvas.legend(loc="outside upper center", ncols=min(len(points), across), handlelength=1, columnspacing=1.2)
