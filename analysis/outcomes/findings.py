"""What the confirmatory test says, in sentences. A result that is not significant is never called no difference."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

from crowdtrial.analysis.outcomes.disagreement import on_the_confirmatory_test
from crowdtrial.analysis.outcomes.planned import METHODS, effect_name
from crowdtrial.analysis.outcomes.results import Results, digits_of
from crowdtrial.analysis.outcomes.sample import Comparison, Sample
from crowdtrial.analysis.report.cautions import too_few
from crowdtrial.analysis.report.wording import count, coverage, interval, listed, number, p_is, plain, rows, signed

NAMED = 3
"""A finding names at most this many contrasts."""
_LISTED = 4


def findings(results: Results) -> Iterator[str]:
    """Each is the rest of a sentence that begins with the task's name."""
    if not (sample := results.primary):
        return
    if results.planned_view(sample).rows.empty:
        yield f"nobody analysed has a value of {sample.outcome.title}."
        return
    tested, view = results.confirmatory["p"].notna().any(), results.planned_view(sample)
    sizes = {name: len(view.values(name)) for name in results.names(view.by)}
    if not tested and (short := too_few("Conclusions", sizes, view.by)):
        yield f"there are too few people to answer the study's question. {short}"
    if tested or max(sizes.values()) > 1:
        yield _means(results, sample)
    if tested:
        yield _effect(results, sample) if results.planned.effect else _contrasts(results, sample)
        if other_verdicts := on_the_confirmatory_test(results, sample):
            yield other_verdicts


def missing(results: Results) -> Iterator[str]:
    """Why there is no test, or why it covers fewer people."""
    if not (sample := results.primary):
        return
    title, planned, analysed = sample.outcome.title, results.planned, results.trials()
    view = results.planned_view(sample)
    if analysed.empty:
        yield "nobody is left to analyse. The section on participants says why."
        return
    if lacking := len(analysed) - len(sample.rows):
        what = count(lacking, "trial" if results.layout.several_blocks else "participant")
        yield f"the tables give no {title.removeprefix('the ')} for {what}, which the comparison leaves out."
    if planned.effect and not results.factorial(sample):
        yield "the F test needs a condition for every combination of the factors' levels."
    elif len(view.present(results.names(planned.by))) < 2:
        yield f"a comparison needs values of {title} from two {planned.by}s."
    elif planned.test == "items" and sample.outcome.items is None:
        yield f"the plan's test treats items as a sample, and {title} is not a share of items."
    elif results.confirmatory.empty or results.confirmatory["p"].isna().any():
        told = ", in orders that tell the conditions apart" if planned.adjusted and planned.by == "condition" else ""
        who = (
            "with both values" if any(each.paired for each in results.planned_comparisons) else f"in each {planned.by}"
        )
        yield f"intervals and tests need two people {who}{told}, and values that vary."


def _means(results: Results, sample: Sample) -> str:
    view, digits = results.planned_view(sample), digits_of(sample)
    present = view.present(results.names(view.by))
    planned = [name for name in present if any(name in weights for weights in results.planned.contrasts)]
    groups = {name: view.values(name) for name in (planned if planned and len(present) > _LISTED else present)}
    ranked = [
        f"{number(values.mean(), digits)} in {name} (n = {len(values):,})"
        for name, values in sorted(groups.items(), key=lambda item: -item[1].mean())
    ]
    levels = listed(ranked) if len(ranked) <= _LISTED else f"between {ranked[-1]} and {ranked[0]}"
    text = f"{f'at block {view.block}, ' if view.block else ''}{sample.outcome.title} averaged {levels}."
    for other in results.samples:
        if other.outcome.beside == sample.outcome.name and len(groups) <= _LISTED:
            own = results.planned_view(other)
            means = [
                f"{number(own.values(name).mean(), digits_of(other))} in {name}" for name in own.present([*groups])
            ]
            text += f" Beside it, {other.outcome.title} averaged {listed(means)}." if means else ""
    return text


def _contrasts(results: Results, sample: Sample) -> str:
    alpha, planned, digits = results.alpha, results.planned, digits_of(sample)
    every = zip(rows(results.confirmatory), results.planned_comparisons, strict=True)
    tested = sorted(((row, each) for row, each in every if not math.isnan(row.p)), key=lambda pair: pair[0].p)
    several = len(tested) > 1
    method = listed(dict.fromkeys(METHODS[row.method] for row, _ in tested))
    equivalent = "; ".join(_equivalent(row, alpha, digits, several) for row, _ in tested[:NAMED] if planned.margin)
    if planned.margin and len(tested) > NAMED:
        within = sum(row.equivalence_p_holm < alpha for row, _ in tested)
        equivalent += f". In all, {within} of {len(tested)} comparisons were shown to lie within the margin"
    if planned.test == "equivalence":
        return f"by two one-sided tests of equivalence ({method}), {equivalent}."
    clear = [(row, each) for row, each in tested if row.p_holm < alpha]
    unclear = [row for row, _ in tested if row.p_holm >= alpha]
    sentences = []
    if clear:
        said = "; ".join(_higher(*pair, alpha, digits, several, planned.test == "rank") for pair in clear[:NAMED])
        most = f"{len(clear)} of {len(tested)} comparisons are clear, above all these: " if len(clear) > NAMED else ""
        sentences.append(f"{most}{said}.")
    if unclear:
        sentences.append(_unsettled(unclear, len(clear), alpha, digits))
    if sample.outcome.caveat:
        sentences += dict.fromkeys(sample.outcome.caveat(*each.pair) for _, each in clear[:NAMED] if each.pair)
    if equivalent:
        sentences.append(f"By the planned test of equivalence, {equivalent}.")
    return f"by {method}, {' '.join(filter(None, sentences))}"


def _unsettled(unclear: Sequence[Any], clear: int, alpha: float, digits: int) -> str:
    opening = f"{'A' if clear else 'a'} difference is neither shown nor ruled out for"
    if (total := clear + len(unclear)) <= NAMED:
        said = (f"{row.contrast} ({_estimate(row, 1, alpha, digits, total > 1)})" for row in unclear)
        return f"{opening} {listed(said)}."
    which = f"the other {count(len(unclear), 'comparison')}" if clear else f"any of the {total} comparisons"
    low, high = min(row.low for row in unclear), max(row.high for row in unclear)
    reach = f": the intervals reach from {signed(low, digits)} to {signed(high, digits)}"
    return f"{opening} {which}{'' if math.isnan(low + high) else reach}."


def _higher(row: Any, comparison: Comparison, alpha: float, digits: int, several: bool, ranked: bool) -> str:
    way = 1 if (comparison.rank.excess if ranked else row.difference) > 0 else -1
    if not comparison.pair:
        side = "above" if way > 0 else "below"
        return f"{row.contrast} is {side} zero ({_estimate(row, 1, alpha, digits, several)})"
    a, b = comparison.pair[::way]
    estimate = _estimate(row, way, alpha, digits, several)
    if ranked:
        return f"{a} ranks higher than {b} (mean difference {estimate})"
    return f"{a} is higher than {b} ({estimate})"


def _estimate(row: Any, way: int, alpha: float, digits: int, several: bool) -> str:
    low, high = (row.low, row.high) if way > 0 else (-row.high, -row.low)
    bounds = "" if math.isnan(low) else f", {coverage(alpha)} CI {interval(low, high, digits)}"
    return f"{signed(way * row.difference, digits)}{bounds}, {'Holm ' if several else ''}{p_is(row.p_holm)}"


def _equivalent(row: Any, alpha: float, digits: int, several: bool) -> str:
    if math.isnan(row.equivalence_p):
        return f"{row.contrast} could not be tested"
    verdict = "lies" if row.equivalence_p_holm < alpha else "was not shown to lie"
    bounds = f"{coverage(2 * alpha)} CI {interval(row.equivalence_low, row.equivalence_high, digits)}"
    p = f"{'Holm ' if several else ''}{p_is(row.equivalence_p_holm)}"
    margin = plain(row.margin, 6)
    return f"{row.contrast} {verdict} within ±{margin} ({signed(row.difference, digits)}, {bounds}, {p})"


def _effect(results: Results, sample: Sample) -> str:
    (row,), factorial = rows(results.confirmatory), results.factorial(sample)
    factors, digits = results.planned.effect, digits_of(sample)
    verdict = "is clear" if row.p < results.alpha else "is neither shown nor ruled out"
    corrected = ", corrected for sphericity" if row.epsilon < 1 - 1e-9 else ""
    test = f"F({row.df}, {row.error_df}) = {number(row.f, 2)}, {p_is(row.p)}{corrected}, n = {row.n:,}"
    text = f"{effect_name(factors)} on {sample.outcome.title} {verdict} ({test})."
    if factorial and len(factors) == 1:
        levels = listed(f"{number(mean, digits)} for {level}" for (level,), mean in factorial.means(factors).items())
        text += f" Its levels averaged {levels}."
    return text
