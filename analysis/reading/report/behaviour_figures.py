"""Figures of what readers did: the paper's figures 1 and 5 to 9."""

import numpy as np
from matplotlib.figure import Figure as Canvas

from crowdtrial.analysis.reading.comparisons import MEASURES, MIN_POINTS
from crowdtrial.analysis.reading.report.common import draw_positions
from crowdtrial.analysis.reading.results import Readers
from crowdtrial.analysis.report.style import GREY, label, look
from crowdtrial.analysis.report.wording import number

_UNITS = {"item": "document", "type": "type"}
_MAX_LEGEND = 8


def positions(readers: Readers, canvas: Canvas) -> None:
    titles = {"training": "Training documents, over the study's topics", "items": "The items, each for its own topic"}
    groups = readers.positions.groupby("documents", sort=False)
    for axes, (documents, rows) in zip(canvas.subplots(1, len(groups), squeeze=False)[0], groups, strict=True):
        draw_positions(axes, rows)
        axes.set_title(titles[str(documents)])


def units(readers: Readers) -> list[str]:
    """Return what the panels' points are. A single type is left out, since it would be a panel of one point."""
    return ["item", "type"] if readers.answers["type"].nunique() > 1 else ["item"]


def conditions_compared(readers: Readers, canvas: Canvas) -> None:
    """Draw a row of panels for each unit and each condition after the first."""
    first, *others = readers.conditions
    types = readers.cohort.tables["items"].set_index("item")["type"]
    looks = {item_type: look(place) for place, item_type in enumerate(sorted(types.unique()))}
    rows = [(other, unit) for other in others for unit in units(readers)]
    for panels, (other, unit) in zip(canvas.subplots(len(rows), len(MEASURES), squeeze=False), rows, strict=True):
        means = readers.means[unit].set_index(unit)
        x, y = means[means["condition"] == first].align(means[means["condition"] == other], "inner", axis=0)
        type_of = types[x.index].to_numpy() if unit == "item" else x.index.to_numpy()
        for axes, (measure, title) in zip(panels, MEASURES.items(), strict=True):
            for item_type in np.unique(type_of):
                a, b = x[type_of == item_type], y[type_of == item_type]
                axes.errorbar(
                    *(a[measure], b[measure], b[f"{measure}_se"].fillna(0), a[f"{measure}_se"].fillna(0)),
                    fmt=looks[item_type].marker,
                    color=looks[item_type].colour,
                    markersize=4,
                    elinewidth=0.6,
                    label=label(item_type, 14),
                )
            axes.axline((0, 0), slope=1, color=GREY, linewidth=0.7, linestyle=":")
            axes.set(title=f"{title}, by {_UNITS[unit]}", xlabel=label(first, 40), ylabel=label(other, 30))
        lines = readers.slopes[readers.slopes["points"] >= MIN_POINTS]
        for slope in lines["slope"][(lines["unit"] == unit) & (lines["second"] == other)]:
            panels[-1].axline((0, 0), slope=slope, color=GREY, linewidth=1)
            panels[-1].text(0.04, 0.92, f"slope {number(slope, 2)}", transform=panels[-1].transAxes)
    if 1 < len(looks) <= _MAX_LEGEND:
        canvas.legend(*canvas.axes[0].get_legend_handles_labels(), title="Type", loc="outside right upper")


def distributions(readers: Readers, canvas: Canvas) -> None:
    """Draw, for each condition, the words read and the evidence of the last word."""
    panels = canvas.subplots(len(readers.conditions), 2, squeeze=False, sharex="col")
    longest = int(readers.answers["words_read"].max())
    width = longest // 40 + 1
    edges = np.arange(0, longest + 1 + width, width) - 0.5
    for (left, right), condition in zip(panels, readers.conditions, strict=True):
        read = readers.words_read[readers.words_read["condition"] == condition]
        for place, decision in enumerate(("yes", "no")):
            rows, style = read[read["decision"] == decision], look(place)
            counts, _ = np.histogram(rows["words_read"], edges, weights=rows["answers"])
            left.stairs(counts, edges, color=style.colour, linestyle=style.dash, linewidth=1.4, label=decision)
        words = readers.last_words[readers.last_words["condition"] == condition]
        for place, (column, name) in enumerate({"all_words": "all words read", "last_words": "last word"}.items()):
            share, style = words[column] / max(words[column].sum(), 1), look(place)
            right.plot(words["evidence"], share, color=style.colour, linestyle=style.dash, label=name)
        left.set(title=label(condition, 50), xlabel="Words read", ylabel="Decisions")
        right.set(title=label(condition, 50), xlabel="Evidence (nats)", ylabel="Share of words")
    for axes in panels[0]:
        axes.legend()
