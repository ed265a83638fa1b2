"""What the sections of a reading report share."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure as Canvas

from crowdtrial.analysis.reading.results import Readers
from crowdtrial.analysis.report.model import Figure, ReportColumn
from crowdtrial.analysis.report.style import look
from crowdtrial.analysis.report.wording import MISSING, factor, number

CONDITION = ReportColumn("condition", "The condition that the readers were in.", "Condition")
READERS = ReportColumn("participants", "The number of readers.")
POSITION = ReportColumn("position", "The middle of a twentieth of a document, from 0 to 1.")
MEAN_EVIDENCE = ReportColumn("evidence", "The mean absolute evidence of the words there, in nats.")


def decimals(name: str, digits: int = 2) -> Callable[[Any], str]:
    """Return the format that shows a row's column with this many decimals."""
    return lambda row: number(getattr(row, name), digits)


def figures(
    results: Sequence[Readers],
    name: str,
    caption: str,
    draw: Callable[[Readers, Canvas], None],
    size: Callable[[Readers], tuple[float, float]],
) -> Iterator[Figure]:
    """Yield a figure for each task. From the second on, their names are numbered."""
    for place, task in enumerate(results, 1):
        stem = name if place == 1 else f"{name}_{place}"
        yield Figure(stem, f"{task.cohort.title}: {caption}", partial(draw, task), size(task))


def draw_positions(axes: Axes, positions: pd.DataFrame) -> None:
    axes.plot(positions["position"], positions["evidence"], color=look(0).colour, marker="o", markersize=3)
    axes.set(xlim=(0, 1), xlabel="Position in the document", ylabel="Mean absolute evidence (nats)")


def odds(log10_bf: float) -> str:
    """Return a Bayes factor with the hypothesis that it favours, such as `2.1 same (weak)`."""
    if pd.isna(log10_bf):
        return MISSING
    weak = " (weak)" if abs(log10_bf) < math.log10(3) else ""
    return f"{factor(abs(log10_bf))} {'differ' if log10_bf > 0 else 'same'}{weak}"
