"""The figures of the section on systems. A panel is one question, with the highest system at the top."""

import math
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure as Canvas

from crowdtrial.analysis.outcomes import likert
from crowdtrial.analysis.outcomes.figures import panels_across
from crowdtrial.analysis.outcomes.ranking import Ranking
from crowdtrial.analysis.report.model import Figure
from crowdtrial.analysis.report.style import COLOURS, GREY, label
from crowdtrial.analysis.report.wording import plain

_MAX_PANELS = 6
_MOST_POINTS = 11
"""Ratings with more different values than this are drawn as boxes, and not as stacked bars."""
_MOST_BARS = 60
_MOST_NUMBERED = 10
"""The head-to-head figure of more systems than this has only its colours."""
_INCHES_PER_SYSTEM = 0.24
_WINS = LinearSegmentedColormap.from_list("wins", ["#a63603", "#f5a963", "#f4f5f7", "#7fb8dd", "#08519c"])


def scores(rankings: Sequence[Ranking], level: str) -> Figure:
    drawn = rankings[:_MAX_PANELS]
    caption = f"Each system's score, with its {level} interval. Systems whose intervals overlap can still differ."
    return Figure("systems", caption + _cut_note(rankings, drawn), partial(_draw_scores, drawn), _size_of(drawn))


def head_to_head(rankings: Sequence[Ranking]) -> Iterator[Figure]:
    preferences = [ranking for ranking in rankings if ranking.outcome.is_preference and len(ranking.order) > 2]
    drawn = preferences[:_MAX_PANELS]
    if drawn:
        caption = (
            "Head to head: the percentage of their pairs that the row's system won against the column's, with a tie "
            "as half. Blue is over 50, and orange under. Systems that never met are blank."
        )
        side = 2.2 + 0.2 * max(len(ranking.order) for ranking in drawn)
        size = max(5.5, (side + 1) * min(len(drawn), 2)), side * math.ceil(len(drawn) / 2)
        yield Figure("head_to_head", caption + _cut_note(preferences, drawn), partial(_draw_wins, drawn), size)


def distributions(rankings: Sequence[Ranking]) -> Iterator[Figure]:
    """Yield stacked bars for the ratings that share a few points, and boxes for the others."""
    ratings = [each for each in rankings if each.outcome.is_the_answer and not each.outcome.is_preference]
    drawn = ratings[:_MAX_PANELS]
    if not drawn:
        return
    points = sorted({value for ranking in drawn for value in _points_of(ranking)})
    if len(points) <= _MOST_POINTS and sum(len(ranking.order) for ranking in drawn) <= _MOST_BARS:
        bars = [likert.Rating(_title(ranking, drawn), _counts(ranking, points)) for ranking in drawn]
        caption = "How the ratings of each system fell. In brackets is the number of answers."
        draw = partial(likert.draw, bars, [plain(point) for point in points])
        yield Figure("system_ratings", caption + _cut_note(ratings, drawn), draw, likert.size_of(bars))
    else:
        caption = "How the ratings of each system fell: the median, the middle half, and the lowest and the highest."
        yield Figure(
            "system_ratings", caption + _cut_note(ratings, drawn), partial(_draw_boxes, drawn), _size_of(drawn)
        )


def _points_of(ranking: Ranking) -> set[float]:
    """Return the values that were given, and any other point of a short scale."""
    given = set(ranking.grouping.rows["value"].unique())
    least, most = ranking.outcome.bounds or (min(given), max(given))
    if most - least < _MOST_POINTS and all(value % 1 == 0 for value in given):
        return given | set(np.arange(least, most + 0.5))
    return given


def _counts(ranking: Ranking, points: Sequence[float]) -> dict[str, list[int]]:
    tallies = {name: ranking.grouping.items[name]["value"].value_counts() for name in ranking.order}
    return {name: [int(tally.get(point, 0)) for point in points] for name, tally in tallies.items()}


def _cut_note(rankings: Sequence[Ranking], drawn: Sequence[Ranking]) -> str:
    return f" Only the first {len(drawn)} of {len(rankings)} questions are drawn." if len(drawn) < len(rankings) else ""


def _size_of(rankings: Sequence[Ranking]) -> tuple[float, float]:
    across = panels_across(len(rankings))
    height = 1.1 + _INCHES_PER_SYSTEM * max(len(ranking.order) for ranking in rankings)
    return max(5.5, 3.1 * across), height * math.ceil(len(rankings) / across)


def _title(ranking: Ranking, rankings: Sequence[Ranking]) -> str:
    title = ranking.outcome.title
    title = title.strip("“”") if title.count("“") == 1 and title.startswith("“") else title
    several_tasks = len({each.results.name for each in rankings}) > 1
    return f"{ranking.results.name}: {title}" if several_tasks else title


def _panels(rankings: Sequence[Ranking], canvas: Canvas, across: int) -> Iterator[tuple[Ranking, Axes]]:
    """Yield each ranking with its panel, which has the systems' names down its side."""
    grid = canvas.add_gridspec(math.ceil(len(rankings) / across), across)
    for at, ranking in enumerate(rankings):
        axes = canvas.add_subplot(grid[at])
        yield ranking, axes
        axes.set_yticks(range(len(ranking.order)), [label(name, 20, 1) for name in ranking.order])
        axes.set_ylim(len(ranking.order) - 0.5, -0.5)
        axes.tick_params(left=False)
        axes.set_title(label(_title(ranking, rankings), 28 if across > 2 else 44, 2))


def _draw_scores(rankings: Sequence[Ranking], canvas: Canvas) -> None:
    for ranking, axes in _panels(rankings, canvas, panels_across(len(rankings))):
        estimates = [(ranking.strengths or ranking.means)[name] for name in ranking.order]
        places = range(len(estimates))
        axes.hlines(places, [each.low for each in estimates], [each.high for each in estimates], color=COLOURS[0])
        axes.plot([each.difference for each in estimates], places, "o", ms=5, color=COLOURS[0])
        if ranking.outcome.is_preference:
            axes.axvline(0 if ranking.strengths else 0.5, color=GREY, lw=0.8, zorder=1)
            axes.set_xlabel("Bradley-Terry strength" if ranking.strengths else "Win rate")
        else:
            axes.set_xlabel("Mean")


def _draw_boxes(rankings: Sequence[Ranking], canvas: Canvas) -> None:
    for ranking, axes in _panels(rankings, canvas, panels_across(len(rankings))):
        values = [ranking.grouping.items[name]["value"] for name in ranking.order]
        lowest, lower, median, upper, highest = np.transpose([np.quantile(own, np.linspace(0, 1, 5)) for own in values])
        places = np.arange(len(values))
        axes.hlines(places, lowest, highest, color=GREY, lw=0.8)
        axes.hlines(places, lower, upper, color="#7fb8dd", lw=9)
        axes.plot(median, places, "|", ms=9, mew=1.8, color="#08519c")
        axes.set_xlabel("Rating")


def _draw_wins(rankings: Sequence[Ranking], canvas: Canvas) -> None:
    for ranking, axes in _panels(rankings, canvas, min(len(rankings), 2)):
        order = [ranking.grouping.names.index(name) for name in ranking.order]
        wins = ranking.grouping.bradley_terry.wins[np.ix_(order, order)]
        shares = wins / np.where(wins + wins.T > 0, wins + wins.T, np.nan)
        edges = np.arange(len(order) + 1) - 0.5
        axes.pcolormesh(edges, edges, shares, cmap=_WINS, vmin=0, vmax=1, edgecolors="white", linewidth=0.8)
        if len(order) <= _MOST_NUMBERED:
            for row, column in zip(*np.nonzero(~np.isnan(shares)), strict=True):
                share = shares[row, column]
                ink = "white" if abs(share - 0.5) > 0.37 else "#1f2933"
                axes.text(column, row, f"{100 * share:.0f}", ha="center", va="center", color=ink).set_in_layout(False)
        axes.set_xticks(range(len(order)), [label(name, 20, 1) for name in ranking.order], rotation=45, ha="right")
        axes.tick_params(bottom=False)
        axes.spines[:].set_visible(False)
        axes.grid(False)
