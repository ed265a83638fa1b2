"""Any figure, laid out again for a phone: its panels one under another, with their type at its full size."""

from textwrap import fill
from typing import Any, cast

from matplotlib.axes import Axes
from matplotlib.figure import Figure as Canvas
from matplotlib.gridspec import GridSpec
from matplotlib.legend import Legend
from matplotlib.text import Text
from matplotlib.ticker import FixedLocator
from matplotlib.transforms import ScaledTranslation

WIDTH = 3.7
"""Inches. On a 390 px screen, that gives the figures' type its size on a desktop."""
_LEAST_HEIGHT = 2.3
_NAMED_TICK = 0.25
"""The width that a slanted name on the x axis needs."""
_AXIS_LABELS = 0.45


def stack(canvas: Canvas) -> None:
    """Put the panels of a canvas that has been laid out one under another. It must then be laid out again."""
    canvas.set_layout_engine("constrained", hspace=0, h_pad=0.08)
    rows = _rows(canvas)
    if not rows:
        return
    heights = [_height(canvas, row[0]) for row in rows]
    beside = [_move_under(axes) for row in rows for axes in row]
    above = [_move_above(canvas, legend) for legend in list(canvas.legends)]
    for row in rows:
        _label(canvas, row[0], [other[0] for other in rows])
    if canvas.get_supylabel():
        canvas.supylabel("")
    names = [len(row[0].get_xticks()) for row in rows if isinstance(row[0].xaxis.get_major_locator(), FixedLocator)]
    width = max(WIDTH, 0.7 + _NAMED_TICK * max(names, default=0))
    margin = max(row[0].bbox.x0 - (row[0].yaxis.get_tightbbox() or row[0].bbox).x0 for row in rows)
    plots = [row[0].bbox.height for row in rows]
    grid = GridSpec(len(rows), 1, canvas, height_ratios=[max(plot, 1.5 * canvas.dpi) for plot in plots])
    for at, row in enumerate(rows):
        for axes in row:
            axes.set_subplotspec(grid[at])
            titles = [text for text in axes.get_children() if isinstance(text, Text) and text not in axes.texts]
            for text in (*titles, axes.xaxis.label):
                _wrap(text, (width - 0.2) * canvas.dpi - margin)
    for text in canvas.texts:
        _wrap(text, (width - 0.2) * canvas.dpi)
    canvas.set_size_inches(width, sum(heights + beside + above) + 0.2)


def _rows(canvas: Canvas) -> list[list[Axes]]:
    """Return the panels in reading order, each with any twin. A colour bar follows its panel by itself."""
    places: dict[Any, list[Axes]] = {}
    for axes in canvas.axes:
        place = axes.get_subplotspec()
        if place and axes.get_visible() and (axes.axison or axes.has_data() or axes.texts):
            places.setdefault(place, []).append(axes)
        elif place:
            axes.remove()
    return list(places.values())


def _height(canvas: Canvas, axes: Axes) -> float:
    """Return the panel's share of the figure's height, with more room for labels if it shared its x axis."""
    place = cast(Any, axes.get_subplotspec())
    ratios = place.get_gridspec().get_height_ratios()
    share = sum(ratios[row] for row in place.rowspan) / sum(ratios)
    shares_x = len(axes.get_shared_x_axes().get_siblings(axes)) > 1
    return float(max(canvas.get_figheight() * share + (_AXIS_LABELS if shares_x else 0), _LEAST_HEIGHT))


def _label(canvas: Canvas, axes: Axes, panels: list[Axes]) -> None:
    """Give a panel that shared an axis the labels that its neighbour had for it."""
    if not axes.axison:
        return
    across = axes.get_shared_x_axes().get_siblings(axes)
    if len(across) > 1:
        axes.tick_params(labelbottom=True)
        axes.set_xlabel(axes.get_xlabel() or max((other.get_xlabel() for other in across), key=len))
    if len(axes.get_shared_y_axes().get_siblings(axes)) > 1:
        axes.tick_params(labelleft=True)
    level = [other for other in panels if abs(other.bbox.y0 - axes.bbox.y0) < 1 and other.get_ylim() == axes.get_ylim()]
    inherited = next((other.get_ylabel() for other in level if other.get_ylabel()), canvas.get_supylabel())
    axes.set_ylabel(axes.get_ylabel() or inherited)


def _wrap(text: Text, pixels: float) -> None:
    """Wrap the text to this width. matplotlib's own wrapping would read a name with dollar signs as a formula."""
    if not text.get_text():
        return
    needed = text.get_window_extent().width
    if needed > pixels:
        lines = text.get_text().splitlines()
        letters = max(int(max(map(len, lines)) * pixels / needed), 10)
        text.set_text("\n".join(fill(line, letters, break_long_words=False) for line in lines))


def _move_under(axes: Axes) -> float:
    """Move a legend from beside its panel to under it, and return the height that it then needs."""
    legend = axes.get_legend()
    if not legend or not legend.get_in_layout():
        return 0
    canvas, box = cast(Canvas, axes.figure), legend.get_window_extent()
    if axes.bbox.x0 - 1 <= box.x0 and box.x1 <= axes.bbox.x1 + 1:
        return 0
    labels = axes.xaxis.get_tightbbox()
    drop = (axes.bbox.y0 - labels.y0) / canvas.dpi if labels else 0
    legend = _narrowed(axes, legend)
    legend.set_loc("upper left")
    legend.set_bbox_to_anchor((0, 0), axes.transAxes + ScaledTranslation(0, -drop, canvas.dpi_scale_trans))
    return float(legend.get_window_extent().height / canvas.dpi)


def _move_above(canvas: Canvas, legend: Legend) -> float:
    legend = _narrowed(canvas, legend)
    legend.set_loc("outside upper left")
    return float(legend.get_window_extent().height / canvas.dpi)


def _narrowed(owner: Axes | Canvas, legend: Legend) -> Legend:
    """Return the same legend or, if it is too wide, one with a single column."""
    if legend.get_window_extent().width / legend.figure.dpi < WIDTH - 0.7:
        return legend
    legend.remove()
    names = [text.get_text() for text in legend.get_texts()]
    return owner.legend(cast(Any, legend.legend_handles), names, title=legend.get_title().get_text())
