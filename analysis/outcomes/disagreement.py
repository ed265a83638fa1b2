"""Saying so, and why, when tests of one comparison fall on different sides of the significance level."""

import math
from collections.abc import Collection, Iterable, Iterator

import numpy as np
import pandas as pd

from crowdtrial.analysis.outcomes.headings import Format, compared
from crowdtrial.analysis.outcomes.planned import METHODS
from crowdtrial.analysis.outcomes.results import Results, digits_of
from crowdtrial.analysis.outcomes.sample import MAX_ITEM_PAIRS, Comparison, Sample
from crowdtrial.analysis.report.wording import count, listed, number, p_is, plain, rows, signed
from crowdtrial.analysis.stats.contrasts import holm

_NAMED = 3
_REASONS = {
    "rank": "The t test weighs the values' size, so a few extreme ones sway it; the rank test uses only their order.",
    "ks": "The Kolmogorov-Smirnov test responds to any difference in spread or shape, not only to one in means.",
    "weak ks": "The Kolmogorov-Smirnov test looks for a difference of any shape, so it is slower to find one in means.",
    "order": "Allowing for order takes out what the blocks and corpora add, and the plain comparison leaves it in.",
    "baseline": "Allowing for the first block takes out how people differed from the start.",
    "items": "A test by person speaks of these items only; the other asks whether a difference holds for new ones.",
    "few": "With so few people, the rank test cannot reach that level whatever their values.",
}
_COLUMNS = {"rank_p": "by ranks", "adjusted_p": "adjusted", "item_p": "with items as a sample"}


def on_the_confirmatory_test(results: Results, sample: Sample) -> str:
    """Other tests of the same contrasts are adjusted alike. The text follows the task's name."""
    planned, comparisons, alpha = results.planned, results.planned_comparisons, results.alpha
    if planned.effect or planned.test == "equivalence":
        return ""
    own = results.confirmatory["p_holm"].to_numpy(float)
    others = {
        "t": [each.t.p for each in comparisons],
        "rank": [each.rank.p for each in comparisons],
        "ks": [each.ks_p for each in comparisons],
        "adjusted": [each.adjusted.p for each in comparisons],
        "items": [each.item_p for each in comparisons] if len(comparisons) <= MAX_ITEM_PAIRS else [],
    }
    differing: dict[int, dict[str, float]] = {}
    for test, p_values in others.items():
        for at, p in enumerate(holm(p_values)):
            if _straddle(p, own[at], alpha):
                differing.setdefault(at, {})[test] = p
    if not differing:
        return ""
    tested = int(np.isfinite(own).sum())
    first = sorted(differing, key=lambda at: min(own[at], *differing[at].values()))[:_NAMED]
    said = [
        f"for {results.confirmatory['contrast'].iloc[at]}, "
        + listed(
            f"{_named(test, comparisons[at])} gives {'Holm ' if tested > 1 else ''}{p_is(p)}"
            for test, p in differing[at].items()
        )
        for at in first
    ]
    more = f" So it is for {len(differing) - _NAMED} more." if len(differing) > _NAMED else ""
    tests = [
        planned.test,
        *(t if t != "ks" or p < alpha else "weak ks" for at in first for t, p in differing[at].items()),
    ]
    if "rank" in tests and _least_rank_p(comparisons[first[0]]) >= alpha:
        tests = [test if test != "rank" else "few" for test in tests]
    why = _reasons(tests, planned.by, [p for at in first for p in (own[at], *differing[at].values())], alpha)
    shape = _shape(comparisons[first[0]], digits_of(sample)) if {"rank", "ks"} & set(tests) else ""
    return f"the tests disagree: {'; '.join(said)}.{more} {why} {shape}".strip()


def on_other_tests(tested: pd.DataFrame, form: Format, alpha: float) -> Iterator[str]:
    """`tested` has rows of `outcomes.csv`."""
    found = [
        (row, others)
        for row in rows(tested.sort_values("p", kind="stable"))
        if (others := {name: p for name in _COLUMNS if _straddle(p := getattr(row, name), row.p, alpha)})
    ]
    if not (first := found[:_NAMED]):
        return
    said = [
        f"{form.title(row)} ({compared(row)}: {p_is(row.p)}, but "
        f"{listed(f'{p_is(p)} {_how(name, row.by)}' for name, p in others.items())})"
        for row, others in first
    ]
    yield f"The tests disagree on {listed(said + ([f'{len(found) - _NAMED} more'] if found[_NAMED:] else []))}."
    tests = [{"item_p": "items"}.get(name, name.removesuffix("_p")) for _, others in first for name in others]
    yield _reasons(tests, first[0][0].by, [p for row, others in first for p in (row.p, *others.values())], alpha)


def _how(column: str, by: str) -> str:
    return (
        f"allowing for {'order' if by == 'condition' else 'the first block'}"
        if column == "adjusted_p"
        else _COLUMNS[column]
    )


def _straddle(p: float, q: float, alpha: float) -> bool:
    return p < alpha <= q or q < alpha <= p


def _reasons(tests: Iterable[str], by: str, p_values: Collection[float], alpha: float) -> str:
    if all(alpha / 2 < p < 2 * alpha for p in p_values):
        return f"All are close to {plain(alpha, 4)}, so the evidence is borderline whichever is used."
    adjusted = "order" if by == "condition" else "baseline"
    return " ".join(_REASONS[adjusted if test == "adjusted" else test] for test in dict.fromkeys(tests) if test != "t")


def _least_rank_p(comparison: Comparison) -> float:
    """That of the most extreme order that these people could have."""
    if comparison.paired:
        return 2 * 0.5 ** int(np.count_nonzero(np.round(comparison.scores[0], 9)))
    return 2 / math.comb(comparison.n, len(comparison.scores[0]))


def _named(test: str, comparison: Comparison) -> str:
    between, within = {
        "t": ("welch", "paired"),
        "rank": ("mann_whitney", "signed_rank"),
        "adjusted": ("order" if comparison.view.by == "condition" else "baseline",) * 2,
    }.get(test, (test, test))
    return METHODS[within if comparison.paired else between]


def _shape(comparison: Comparison, digits: int) -> str:
    """What in these values a mean does not show."""
    if not comparison.pair:
        return ""
    if comparison.paired:
        (a, b), differences = comparison.pair, np.round(comparison.scores[0], 9)
        return (
            f"Here {(differences > 0).sum()} of {count(len(differences), 'person', 'people')} were higher in {a} and "
            f"{(differences < 0).sum()} in {b}, and the differences run from {signed(differences.min(), digits)} to "
            f"{signed(differences.max(), digits)}."
        )
    parts = []
    for name in comparison.pair:
        values = comparison.values(name)
        levels, counts = np.unique(np.round(values, 9), return_counts=True)
        piled = f"{counts.max()} of {len(values)} at exactly {number(levels[counts.argmax()], digits)}"
        middle = piled if counts.max() > len(values) / 2 else f"a median of {number(float(np.median(values)), digits)}"
        spread = f" and an SD of {number(values.std(ddof=1), digits)}" if len(values) > 1 else ""
        parts.append(f"{name} has {middle}{spread}")
    return f"Here {', while '.join(parts)}."
