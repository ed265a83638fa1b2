"""Sentences that say so, and why, when tests of one comparison fall on different sides of the significance level."""

import math
from collections.abc import Collection, Iterable, Iterator

import numpy as np
import pandas as pd

from crowdtrial.analysis.outcomes.columns import OutcomeFormat, pair_name
from crowdtrial.analysis.outcomes.comparison import TESTS, Comparison
from crowdtrial.analysis.outcomes.planned import METHODS, method_of
from crowdtrial.analysis.outcomes.results import Results
from crowdtrial.analysis.outcomes.sample import Floats, Sample
from crowdtrial.analysis.report.model import Finding
from crowdtrial.analysis.report.wording import count, listed, number, p_is, plain, rows, sentences, signed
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
_P_COLUMNS = {"rank": "rank_p", "adjusted": "adjusted_p", "items": "item_p"}
"""These columns of `outcomes.csv` hold the p-value of each test besides the t test."""


def on_the_confirmatory_test(results: Results, sample: Sample) -> Iterator[Finding]:
    """Yield a finding if another test of the planned contrasts, adjusted alike, gives another verdict."""
    planned, comparisons, alpha = results.planned, results.planned_comparisons, results.alpha
    if planned.effect or planned.test == "equivalence" or planned.samples_items:
        return  # a test by person answers a narrower question than one with items, and so does not contradict it
    confirmatory = results.confirmatory["p_holm"].to_numpy(float)
    differing: dict[int, dict[str, float]] = {}
    for test, run in TESTS.items():
        if test == "adjusted_items":
            continue
        for at, p in enumerate(holm([run(comparison).p for comparison in comparisons])):
            if _straddle(p, confirmatory[at], alpha):
                differing.setdefault(at, {})[test] = p
    if not differing:
        return

    named = sorted(differing, key=lambda at: min(confirmatory[at], *differing[at].values()))[:_NAMED]
    adjustment = "Holm " if np.isfinite(confirmatory).sum() > 1 else ""
    clauses, clauses_in_full = [], []
    tests: list[str] = [planned.test]
    p_values = []
    for at in named:
        methods, verdicts = [], []
        for test, p in differing[at].items():
            method = METHODS[method_of(test, planned.by, paired=comparisons[at].paired)]
            methods.append(method)
            verdicts.append(f"{method} gives {adjustment}{p_is(p)}")
            tests.append("weak ks" if test == "ks" and p >= alpha else test)
        contrast = results.confirmatory["contrast"].iloc[at]
        verdict = "not significant" if confirmatory[at] < alpha else "significant"
        clauses.append(f"{contrast} is {verdict} by {' or '.join(methods)}")
        clauses_in_full.append(f"for {contrast}, {listed(verdicts)}")
        p_values += [confirmatory[at], *differing[at].values()]
    clearest = comparisons[named[0]]
    if "rank" in tests and _least_rank_p(clearest) >= alpha:
        tests = ["few" if test == "rank" else test for test in tests]

    more = f"So it is for {len(differing) - _NAMED} more." if len(differing) > _NAMED else ""
    reasons = _reasons(tests, planned.by, p_values, alpha)
    distributions = _distributions(clearest, sample.digits) if "rank" in tests or "ks" in tests else ""
    yield Finding(
        results.title,
        sentences(f"the tests disagree: {'; '.join(clauses)}.", more, reasons),
        sentences(f"the tests disagree: {'; '.join(clauses_in_full)}.", more, reasons, distributions),
    )


def on_other_tests(tested: pd.DataFrame, form: OutcomeFormat, alpha: float) -> Iterator[str]:
    """Yield sentences on the rows of `outcomes.csv` whose other tests disagree with their t test."""
    differing = []
    by_person = tested[tested["test_p"] == tested["p"]]
    for row in rows(by_person.sort_values("p", kind="stable")):
        every_p = {test: getattr(row, column) for test, column in _P_COLUMNS.items()}
        others = {test: p for test, p in every_p.items() if _straddle(p, row.p, alpha)}
        if others:
            differing.append((row, others))
    if not differing:
        return
    named = differing[:_NAMED]
    clauses = []
    for row, others in named:
        verdicts = listed(f"{p_is(p)} {_how(test, row.by)}" for test, p in others.items())
        clauses.append(f"{form.title(row)} ({pair_name(row)}: {p_is(row.p)}, but {verdicts})")
    if len(differing) > _NAMED:
        clauses.append(f"{len(differing) - _NAMED} more")
    yield f"The tests disagree on {listed(clauses)}."
    tests = [test for _, others in named for test in others]
    p_values = [p for row, others in named for p in (row.p, *others.values())]
    clearest_row, _ = named[0]
    yield _reasons(tests, clearest_row.by, p_values, alpha)


def _how(test: str, by: str) -> str:
    if test == "adjusted":
        return "allowing for order" if by == "condition" else "allowing for the first block"
    return "by ranks" if test == "rank" else "with items as a sample"


def _straddle(p: float, q: float, alpha: float) -> bool:
    return p < alpha <= q or q < alpha <= p


def _reasons(tests: Iterable[str], by: str, p_values: Collection[float], alpha: float) -> str:
    if all(alpha / 2 < p < 2 * alpha for p in p_values):
        return f"All are close to {plain(alpha, 4)}, so the evidence is borderline whichever is used."
    reasons = _REASONS | {"adjusted": _REASONS["order" if by == "condition" else "baseline"]}
    return " ".join(reasons[test] for test in dict.fromkeys(tests) if test != "t")


def _least_rank_p(comparison: Comparison) -> float:
    """Return the rank test's p-value for the most extreme order that these people could have."""
    if comparison.paired:
        return 2 * 0.5 ** int(np.count_nonzero(np.round(comparison.scores[0], 9)))
    return 2 / math.comb(comparison.n, len(comparison.scores[0]))


def _distributions(comparison: Comparison, digits: int) -> str:
    """Return a sentence on what the means of these values do not show."""
    if not comparison.pair:
        return ""
    a, b = comparison.pair
    if not comparison.paired:
        spread_a, spread_b = (_spread(comparison.values(name), digits) for name in (a, b))
        return f"Here {a} has {spread_a}, while {b} has {spread_b}."
    differences = np.round(comparison.scores[0], 9)
    return (
        f"Here {(differences > 0).sum()} of {count(len(differences), 'person', 'people')} were higher in {a} and "
        f"{(differences < 0).sum()} in {b}, and the differences run from {signed(differences.min(), digits)} to "
        f"{signed(differences.max(), digits)}."
    )


def _spread(values: Floats, digits: int) -> str:
    distinct, counts = np.unique(np.round(values, 9), return_counts=True)
    if counts.max() > len(values) / 2:
        text = f"{counts.max()} of {len(values)} at exactly {number(distinct[counts.argmax()], digits)}"
    else:
        text = f"a median of {number(float(np.median(values)), digits)}"
    if len(values) > 1:
        text += f" and an SD of {number(values.std(ddof=1), digits)}"
    return text
