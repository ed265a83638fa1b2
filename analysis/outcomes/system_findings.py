"""What a report on systems says of one question, in plain words and in full."""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from crowdtrial.analysis.outcomes.ranking import Ranking
from crowdtrial.analysis.outcomes.verdicts import PairResult, pair_verdicts
from crowdtrial.analysis.report.model import Finding
from crowdtrial.analysis.report.wording import (
    coverage,
    interval,
    listed,
    number,
    p_is,
    percent,
    rows,
    sentences,
    signed,
)

_MOST_NAMED = 5
_SIDES = {"first": ("the first output", "the second output"), "longer": ("the longer output", "the shorter output")}


def ranking_finding(ranking: Ranking) -> Finding:
    """Return which systems are higher than which. In full, it has their scores and the differences' tests."""
    status = "" if ranking.is_confirmatory or not ranking.results.has_a_plan else " (exploratory)"
    opening = f"on {ranking.outcome.title}{status}{ranking.grouping.panel_clause}"
    scores = f"{_scores(ranking)}."
    obstacles = list(_infinite_strengths(ranking)) if ranking.outcome.is_preference else []
    tested = ranking.higher_first[ranking.higher_first["p"].notna()]
    if tested.empty:
        return Finding(
            ranking.results.title, sentences(f"{opening}, {scores}", *obstacles, "no difference could be tested.")
        )

    pairs = []
    for row in rows(tested):
        higher, lower = (row.a, row.b) if row.difference >= 0 else (row.b, row.a)
        pairs.append(PairResult(higher, lower, row.p_holm < ranking.results.alpha))
    verdict = pair_verdicts(pairs, "system", is_preference=ranking.outcome.is_preference)
    text = sentences(
        f"{opening}, {verdict}", _first_place(ranking), *obstacles, scores if ranking.is_confirmatory else ""
    )
    return Finding(
        ranking.results.title, text, sentences(f"{opening}, {scores}", *obstacles, *_verdicts(ranking, tested))
    )


def _first_place(ranking: Ranking) -> str:
    """Say which of many systems could be first. Of a few, or of sets that never met, say nothing."""
    is_disconnected = ranking.outcome.is_preference and ranking.grouping.bradley_terry.connected_set.any()
    if len(ranking.order) <= _MOST_NAMED or is_disconnected:
        return ""
    contenders = [name for name in ranking.order if ranking.places(name)[0] == 1]
    if len(contenders) == 1:
        return f"Only {contenders[0]} could be first."
    which = listed(contenders) if len(contenders) <= _MOST_NAMED else f"{len(contenders)} systems"
    return f"Any of {which} could be first." if contenders else ""


def _verdicts(ranking: Ranking, tested: pd.DataFrame) -> Iterator[str]:
    """Yield the differences between neighbours or, of many systems, only the top two's, and how many are clear."""
    alpha, is_adjusted = ranking.results.alpha, len(tested) > 1
    clear = tested[tested["p_holm"] < alpha]
    opening = "In Bradley-Terry strength, " if ranking.outcome.is_preference else "In these means, "
    if clear.empty and is_adjusted:
        widest = rows(tested.sort_values("difference", ascending=False))[0]
        evidence = _evidence(ranking, widest, is_adjusted=True)
        yield f"{opening}no two can be told apart, not even {widest.a} and {widest.b} ({evidence})."
        return
    is_short = len(ranking.order) <= _MOST_NAMED
    neighbours = set(pairwise(ranking.order))
    steps = [row for row in rows(tested) if (row.a, row.b) in neighbours] or rows(tested)
    named = steps[:_MOST_NAMED] if is_short else steps[:1]
    if len(clear) and not any(row.p_holm < alpha for row in named):
        named.append(rows(clear)[0])
    yield f"{opening}{'; '.join(_difference(ranking, row, is_adjusted=is_adjusted) for row in named)}."
    yield _first_place(ranking)
    if not is_short or len(clear) < len(tested) > 1:
        yield f"In all, {len(clear)} of the {len(tested)} pairs can be told apart."


def _scores(ranking: Ranking) -> str:
    def score(name: str) -> str:
        mean = ranking.means[name].difference
        return f"{percent(mean, 1) if ranking.outcome.is_preference else number(mean, ranking.digits)} for {name}"

    what = "win rate" if ranking.outcome.is_preference else "mean"
    if len(ranking.order) <= _MOST_NAMED:
        return f"the {what} was {listed(map(score, ranking.order))}"
    first, last = ranking.order[0], ranking.order[-1]
    return f"the {what} of the {len(ranking.order)} systems ran from {score(first)} down to {score(last)}"


def _evidence(ranking: Ranking, row: Any, *, is_adjusted: bool) -> str:
    p = f"Holm {p_is(row.p_holm)}" if is_adjusted else p_is(row.p)
    if math.isinf(row.difference):
        return f"{row.a if row.difference > 0 else row.b} won every time, sign test {p}"
    ends = f"{coverage(ranking.results.alpha)} CI {interval(row.low, row.high, ranking.digits)}"
    return f"{signed(row.difference, ranking.digits)}, {ends}, {p}"


def _difference(ranking: Ranking, row: Any, *, is_adjusted: bool) -> str:
    evidence = _evidence(ranking, row, is_adjusted=is_adjusted)
    if row.p_holm >= ranking.results.alpha:
        return f"{row.a} and {row.b} cannot be told apart ({evidence})"
    verb = "is preferred to" if ranking.outcome.is_preference else "is higher than"
    higher, lower = (row.a, row.b) if row.difference > 0 else (row.b, row.a)
    return f"{higher} {verb} {lower} ({evidence})"


def _infinite_strengths(ranking: Ranking) -> Iterator[str]:
    """Yield the reason why the systems have no strengths, if they have none."""
    model, names = ranking.grouping.bradley_terry, np.array(ranking.grouping.names)
    if model.connected_set.any():
        named = "; ".join(listed(names[model.connected_set == number]) for number in np.unique(model.connected_set))
        yield (
            f"The pairs do not connect the systems: nobody compared across these sets ({named}). So there is no one "
            "ranking, and win rates from different sets cannot be compared."
        )
    elif model.finite_set.any():
        sets = [model.finite_set == number for number in np.unique(model.finite_set)]
        unbeaten = next(own for own in sets if not model.wins[~own][:, own].any())
        winless = next(own for own in sets if not model.wins[own][:, ~own].any())
        if unbeaten.sum() <= winless.sum():
            fact = f"{listed(names[unbeaten])} never lost to the others"
        else:
            fact = f"{listed(names[winless])} never beat the others"
        yield f"Since {fact}, there are no finite strengths, and the systems are ranked by win rate."


def leaning_findings(ranking: Ranking, leanings: pd.DataFrame) -> Iterator[Finding]:
    """Yield a finding for each significant leaning: towards one side of the screen, or towards one length."""
    for row in rows(leanings):
        favoured, other = _SIDES[row.output]
        if row.p < ranking.results.alpha:
            winner = favoured if row.adjusted > 0.5 else other
            text = f"raters significantly favoured {winner}, even between equally strong systems"
        elif row.win_rate_low > 0.5 or row.win_rate_high < 0.5:
            winner = favoured if row.win_rate > 0.5 else other
            text = f"{winner} won more often, but the data cannot tell that apart from the systems' strengths"
        else:
            continue
        opening = f"on {ranking.outcome.title} (exploratory){ranking.grouping.panel_clause}"
        yield Finding(ranking.results.title, f"{opening}, {text}.")


def leanings_in_full(ranking: Ranking, leanings: pd.DataFrame) -> Iterator[Finding]:
    """Yield a sentence for a paper on how often the first output won, and the longer one."""
    clauses = []
    for row in rows(leanings):
        clause = f"the {row.output} output won {percent(row.win_rate, 1)} of the time"
        if pd.notna(row.adjusted_low):
            ends = f"[{percent(row.adjusted_low, 1)}, {percent(row.adjusted_high, 1)}]"
            clause += f", or {percent(row.adjusted, 1)} {ends} between equally strong systems"
        elif pd.isna(row.adjusted):
            clause += ", which these pairs cannot tell apart from the systems' strengths"
        clauses.append(clause)
    if clauses:
        yield Finding(ranking.results.title, f"on {ranking.outcome.title}, {'; '.join(clauses)}.")
