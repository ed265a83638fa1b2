"""The parameter spaces (the paper's figures 10 and 11), and each reader's thresholds."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.figure import Figure as Canvas
from matplotlib.image import AxesImage

from crowdtrial.analysis.reading.first_passage import Bools
from crowdtrial.analysis.reading.fitting import GRID_STEP
from crowdtrial.analysis.reading.model_fits import ModelFit
from crowdtrial.analysis.reading.models import Model, Thresholds
from crowdtrial.analysis.reading.results import Readers
from crowdtrial.analysis.report.style import label, look

_PIXELS = 300
_MARGIN = 20
_AXES = {"xlabel": "Yes threshold", "ylabel": "No threshold"}


def parameter_spaces(readers: Readers, canvas: Canvas) -> None:
    """Draw a row for each condition: the accumulator, its close region enlarged, and the random walk."""
    fitted = [
        model_fit.condition
        for model_fit in readers.model_fits
        if model_fit.fit.first_passage.model is Model.ACCUMULATOR
    ]
    panels = dict(zip(fitted, canvas.subplots(len(fitted), 3, squeeze=False), strict=True))
    for model_fit in readers.model_fits:
        fit, (whole, enlarged, walk) = model_fit.fit, panels[model_fit.condition]
        heading = f"{fit.first_passage.model.label}, {label(model_fit.condition, 16)}\n"
        heading += f"{fit.matched} of {len(fit.observed.yes)} decisions"
        everywhere = np.ones(len(fit.yes), dtype=bool)
        grid = [
            (0, min(int(cells.max() * 1.25) + _MARGIN, len(fit.first_passage.levels))) for cells in (fit.yes, fit.no)
        ]
        if fit.first_passage.model is Model.RANDOM_WALK:
            _region(walk, model_fit, everywhere, grid[0], grid[1], None)
            walk.set_title(heading)
            continue
        true = readers.true_thresholds.get(model_fit.condition)
        image = _region(whole, model_fit, everywhere, grid[0], grid[1], true)
        yes, no = (
            (max(int(cells.min()) - _MARGIN, 0), int(cells.max()) + _MARGIN)
            for cells in (fit.yes[fit.close], fit.no[fit.close])
        )
        _region(enlarged, model_fit, fit.close, yes, no, true)
        whole.set_title(heading)
        enlarged.set_title(f"Its close region\nbest at {fit.thresholds}")
        canvas.colorbar(image, ax=walk, label="r with words read", extend="min")


def _region(
    axes: Axes, model_fit: ModelFit, pairs: Bools, yes: tuple[int, int], no: tuple[int, int], true: Thresholds | None
) -> AxesImage:
    """Draw a region. A pixel has the highest correlation of the pairs in it, so that no small island disappears."""
    fit = model_fit.fit
    width, columns = _pixel_grid(*yes)
    height, rows = _pixel_grid(*no)
    cells = np.full((columns * width, rows * height), -np.inf, dtype=np.float32)
    cells[fit.yes[pairs] - yes[0], fit.no[pairs] - no[0]] = np.fmax(fit.words_r[pairs], -1)
    pixels = cells.reshape(columns, width, rows, height).max(axis=1).max(axis=2).T
    edges = np.array([yes[0], yes[0] + width * columns, no[0], no[0] + height * rows])
    image = axes.imshow(
        np.ma.masked_invalid(pixels),
        extent=tuple((edges - 0.5) * GRID_STEP),
        origin="lower",
        aspect="auto",
        cmap="viridis",
        norm=Normalize(0, 1),
        interpolation="nearest",
    )
    axes.plot(
        fit.thresholds.yes, fit.thresholds.no, "o", color=look(1).colour, markersize=10, fillstyle="none", clip_on=False
    )
    if true is not None:
        axes.plot(true.yes, true.no, "+", color="black", markersize=8)
    axes.set(**_AXES)
    axes.grid(False)
    return image


def _pixel_grid(low: int, high: int) -> tuple[int, int]:
    """Return how many of these thresholds go into one pixel, and how many pixels they take."""
    step = (high - low) // _PIXELS + 1
    return step, (high - low) // step + 1


def individuals(readers: Readers, canvas: Canvas) -> None:
    space, correlations = canvas.subplots(1, 2)
    for place, (condition, rows) in enumerate(readers.individuals.groupby("condition", sort=False)):
        style = look(place)
        for axes, x, y in ((space, "yes_threshold", "no_threshold"), (correlations, "words_r", "balance_r")):
            axes.scatter(
                rows[x], rows[y], 16, style.colour, marker=style.marker, alpha=0.7, label=label(str(condition))
            )
    space.set(title="Best thresholds", xlim=(0, None), ylim=(0, None), **_AXES)
    correlations.set(title="Their fit", xlabel="r with words read", ylabel="r of confidence with balance of evidence")
    space.legend()
