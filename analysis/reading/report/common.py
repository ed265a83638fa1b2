"""What the sections of a reading report share."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure as Canvas

from crowdtrial.analysis.reading.results import Readers
from crowdtrial.analysis.report.model import Figure
from crowdtrial.analysis.report.style import look
from crowdtrial.analysis.report.wording import MISSING, factor


def figures(
    results: Sequence[Readers],
    name: str,
    caption: str,
    draw: Callable[[Readers, Canvas], None],
    size: Callable[[Readers], tuple[float, float]],
) -> Iterator[Figure]:
    """A figure for each task. From the second on, their names are numbered."""
    for number, own in enumerate(results, 1):
        stem = name if number == 1 else f"{name}_{number}"
        yield Figure(stem, f"{own.cohort.title}: {caption}", partial(draw, own), size(own))


def draw_positions(axes: Axes, positions: pd.DataFrame) -> None:
    axes.plot(positions["position"], positions["evidence"], color=look(0).colour, marker="o", markersize=3)
    axes.set(xlim=(0, 1), xlabel="Position in the document", ylabel="Mean absolute evidence (nats)")


def odds(log10_bf: float) -> str:
    """A Bayes factor, on the side that it favours."""
    if pd.isna(log10_bf):
        return MISSING
    weak = " (weak)" if 10 ** min(abs(log10_bf), 1) < 3 else ""
    return f"{factor(abs(log10_bf))} {'differ' if log10_bf > 0 else 'same'}{weak}"
