"""What the confirmatory test says, in plain words and in full.

Each sentence starts in lower case, to follow the task's name. A `row` is one of `Results.confirmatory`.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from crowdtrial.analysis.outcomes.columns import degrees_of_freedom
from crowdtrial.analysis.outcomes.comparison import Comparison
from crowdtrial.analysis.outcomes.disagreement import on_the_confirmatory_test
from crowdtrial.analysis.outcomes.planned import METHODS, effect_name
from crowdtrial.analysis.outcomes.results import Results, name_of_test
from crowdtrial.analysis.outcomes.sample import Sample
from crowdtrial.analysis.outcomes.verdicts import PairResult, dependence, pair_verdicts
from crowdtrial.analysis.report.cautions import too_few
from crowdtrial.analysis.report.model import Finding
from crowdtrial.analysis.report.wording import (
    count,
    coverage,
    interval,
    listed,
    number,
    p_is,
    plain,
    rows,
    sentences,
    signed,
)
from crowdtrial.config.plan import MIN_TESTED

NAMED = 3
"""A finding names at most this many contrasts."""
_MAX_MEANS = 4
_QUALIFIERS = {
    "mann_whitney": "by ranks",
    "signed_rank": "by ranks",
    "order": "allowing for order",
    "baseline": "allowing for the first block",
    "adjusted_items": "allowing for the first block",
}
"""A plain verdict names these methods, since they can point the other way from the means."""


def findings(results: Results) -> Iterator[Finding]:
    """Yield the test's verdict with the groups' means, and any other test's disagreement with it."""
    sample = results.primary
    if not sample:
        return
    grouping = results.planned_grouping(sample)
    if grouping.rows.empty:
        yield Finding(results.title, f"nobody analysed has a value of {sample.outcome.title}.")
        return
    if is_told_with_systems(results):
        return
    if not results.is_tested:
        sizes = {name: len(grouping.values(name)) for name in results.names(grouping)}
        shortfall = too_few("Tests", sizes, grouping.by, MIN_TESTED)
        if shortfall and not results.planned.compares_items and not results.planned.obstacle:
            yield Finding(results.title, f"there are too few people to answer the study's question. {shortfall}")
        is_only_a_stand_in = results.replaced_default and not results.planned.has_two_groups
        if max(sizes.values(), default=0) > 1 and not is_only_a_stand_in:
            yield Finding(results.title, _means(results, sample), _means(results, sample, with_sizes=True))
        return
    if results.planned.effect:
        verdict, verdict_in_full = _effect(results, sample)
    else:
        verdict, verdict_in_full = _plain_contrasts(results, sample), _contrasts_in_full(results, sample)
    text = sentences(verdict, _means(results, sample))
    yield Finding(results.title, text, sentences(_means(results, sample, with_sizes=True), verdict_in_full))
    yield from on_the_confirmatory_test(results, sample)


def is_told_with_systems(results: Results) -> bool:
    """Return whether the test is of all pairs of systems, which the section on systems tells for every question."""
    planned = results.planned
    return planned.by == "system" and not (planned.contrasts or planned.margin or planned.obstacle)


def missing(results: Results) -> Iterator[str]:
    """Yield the reasons why there is no test, or why it covers fewer people."""
    sample = results.primary
    if not sample:
        return
    title, planned = sample.outcome.title, results.planned
    if results.analysed_trials.empty:
        yield "nobody is left to analyse. The section on participants says why."
        return
    lacking = len(results.analysed_trials) - len(sample.rows)
    if lacking:
        left_out = count(lacking, "trial" if results.design.several_blocks else "participant")
        yield f"the tables give no {title.removeprefix('the ')} for {left_out}, which the comparison leaves out."
    if planned.obstacle:
        yield f"there is no {name_of_test(results)} of {title}: {planned.obstacle}"
    elif len(results.groups(results.planned_grouping(sample))) < 2:
        yield f"a comparison needs values of {title} from two {planned.noun}s."
    elif results.confirmatory.empty or results.confirmatory["p"].isna().any():
        yield f"intervals and tests need {_needs(results)}, and values that vary."


def _needs(results: Results) -> str:
    """Return the least that the planned test needs of the data."""
    planned = results.planned
    if planned.compares_items:
        return f"two items for each {planned.noun}, two raters for each unless all are a fixed panel"
    is_paired = any(each.paired for each in results.planned_comparisons)
    needs = "three people with both values" if is_paired else f"three people in each {planned.by}"
    if planned.estimator == "adjusted" and planned.by == "condition":
        needs += ", in orders that tell the conditions apart"
    return f"{needs}, two items in each {planned.by}" if planned.samples_items else needs


def _means(results: Results, sample: Sample, *, with_sizes: bool = False) -> str:
    grouping = results.planned_grouping(sample)
    names = results.groups(grouping)
    in_plan = [name for name in names if any(name in weights for weights in results.planned.contrasts)]
    if in_plan and len(names) > _MAX_MEANS:
        names = in_plan
    means = {name: grouping.mean(name).difference for name in names}
    ranked = []
    for name in sorted(names, key=lambda name: -means[name]):
        mean = number(means[name], sample.digits)
        if results.planned.compares_items:
            ranked.append(f"{mean} for {name}")
            continue
        where = f" in {name}" if len(results.names(grouping)) > 1 else ""
        size = f" (n = {len(grouping.values(name)):,})" if with_sizes else ""
        ranked.append(mean + where + size)
    title = f"the win rate on {sample.outcome.title}" if sample.outcome.is_preference else sample.outcome.title
    at_block = f"at block {grouping.block}, " if grouping.block else ""
    if len(names) > _MAX_MEANS:
        return f"{at_block}{title} averaged between {ranked[-1]} and {ranked[0]}."
    text = f"{at_block}{title} averaged {listed(ranked)}."
    for other in results.samples:
        if other.outcome.beside != sample.outcome.name:
            continue
        beside = results.planned_grouping(other)
        others = [f"{number(beside.values(name).mean(), other.digits)} in {name}" for name in beside.present(names)]
        if others:
            text += f" Beside it, {other.outcome.title} averaged {listed(others)}."
    return text


def _tested(results: Results) -> list[tuple[Any, Comparison]]:
    """Return the contrasts that have a p-value, with the lowest first."""
    every_row = zip(rows(results.confirmatory), results.planned_comparisons, strict=True)
    return sorted(((row, each) for row, each in every_row if not math.isnan(row.p)), key=lambda pair: pair[0].p)


def _caveats(results: Results, sample: Sample) -> list[str]:
    """Return what the outcome has to add about the clearest of the significant pairs."""
    if not sample.outcome.caveat or results.planned.compares_items:
        return []
    significant = [each for row, each in _tested(results) if row.p_holm < results.alpha]
    return list(dict.fromkeys(sample.outcome.caveat(*each.pair) for each in significant[:NAMED] if each.pair))


def _plain_contrasts(results: Results, sample: Sample) -> str:
    planned, tested = results.planned, _tested(results)
    first_row, _ = tested[0]
    opening = f"on {sample.outcome.title}" + (f" at block {planned.block}" if planned.block else "")
    if first_row.method in _QUALIFIERS:
        opening += f", {_QUALIFIERS[first_row.method]}"
    opening += results.planned_grouping(sample).panel_clause
    equivalence = _plain_equivalence([row for row, _ in tested], results.alpha) if planned.margin else ""
    if planned.test == "equivalence":
        return f"{opening}, {equivalence}"

    pairs, weighted_sums = [], []
    for row, comparison in tested:
        is_positive, is_significant = comparison.is_positive(row.test), row.p_holm < results.alpha
        if comparison.pair:
            higher, lower = comparison.pair if is_positive else comparison.pair[::-1]
            pairs.append(PairResult(higher, lower, is_significant))
        elif is_significant:
            weighted_sums.append(
                f"the contrast {row.contrast} is significantly {'above' if is_positive else 'below'} zero."
            )
        else:
            weighted_sums.append(f"the data cannot say whether {row.contrast} differs from zero.")
    of_pairs = pair_verdicts(pairs, planned.noun, is_preference=sample.outcome.is_preference)
    return f"{opening}, {sentences(of_pairs, *weighted_sums, *_caveats(results, sample), equivalence)}"


def _plain_equivalence(tested: Sequence[Any], alpha: float) -> str:
    margin = f"the margin of ±{plain(tested[0].margin, 6)}"
    within = [row.contrast for row in tested if row.equivalence_p_holm < alpha]
    others = [row.contrast for row in tested if row.contrast not in within]
    if len(tested) > NAMED:
        return f"equivalence within {margin} is shown for {len(within)} of the {len(tested)} comparisons."
    if not within:
        return f"equivalence within {margin} is not shown for {' or '.join(others)}."
    but = f", but not for {' or '.join(others)}" if others else ""
    return f"equivalence within {margin} is shown for {listed(within)}{but}."


def _contrasts_in_full(results: Results, sample: Sample) -> str:
    alpha, planned, tested = results.alpha, results.planned, _tested(results)
    say = _Phrases(alpha, sample.digits, is_adjusted=len(tested) > 1)
    methods = listed(dict.fromkeys(METHODS[row.method] for row, _ in tested))
    methods += results.planned_grouping(sample).panel_clause
    if planned.test == "equivalence":
        return f"by two one-sided tests of equivalence ({methods}), {say.equivalence([row for row, _ in tested])}."

    clear = [(row, comparison) for row, comparison in tested if row.p_holm < alpha]
    unclear = [row for row, _ in tested if row.p_holm >= alpha]
    parts = []
    if clear:
        text = "; ".join(say.higher(row, comparison) for row, comparison in clear[:NAMED])
        if len(clear) > NAMED:
            text = f"{len(clear)} of {len(tested)} comparisons are significant, above all these: {text}"
        parts.append(f"{text}.")
    if unclear:
        parts.append(say.inconclusive(unclear, len(clear)))
    parts += _caveats(results, sample)
    if planned.margin:
        parts.append(f"by the planned test of equivalence, {say.equivalence([row for row, _ in tested])}.")
    return f"by {methods}, {sentences(*parts)}"


@dataclass(frozen=True)
class _Phrases:
    """The wording of one task's contrasts in full."""

    alpha: float
    digits: int
    is_adjusted: bool

    def p(self, p: float) -> str:
        return f"Holm {p_is(p)}" if self.is_adjusted else p_is(p)

    def estimate(self, row: Any, sign: int = 1) -> str:
        """Return a row's difference, interval and p. A `sign` of -1 turns the difference round."""
        low, high = (row.low, row.high) if sign > 0 else (-row.high, -row.low)
        parts = ["one won every time" if math.isinf(row.difference) else signed(sign * row.difference, self.digits)]
        if not math.isnan(low):
            parts.append(f"{coverage(self.alpha)} CI {interval(low, high, self.digits)}")
        return ", ".join([*parts, self.p(row.p_holm)])

    def higher(self, row: Any, comparison: Comparison) -> str:
        """Return a significant result, with the higher group first."""
        is_positive = comparison.is_positive(row.test)
        if not comparison.pair:
            return f"{row.contrast} is {'above' if is_positive else 'below'} zero ({self.estimate(row)})"
        higher, lower = comparison.pair if is_positive else comparison.pair[::-1]
        estimate = self.estimate(row, 1 if is_positive else -1)
        if row.test == "rank":
            return f"{higher} ranks higher than {lower} (mean difference {estimate})"
        return f"{higher} is higher than {lower} ({estimate})"

    def inconclusive(self, unclear: Sequence[Any], clear: int) -> str:
        """Return the sentence on the results that are not significant, which follows `clear` that are."""
        opening = "a difference is neither shown nor ruled out for"
        total = clear + len(unclear)
        which = f"the other {count(len(unclear), 'comparison')}" if clear else f"any of the {total} comparisons"
        if total <= NAMED:
            return f"{opening} {listed(f'{row.contrast} ({self.estimate(row)})' for row in unclear)}."
        low = min(row.low for row in unclear)
        high = max(row.high for row in unclear)
        if math.isnan(low) or math.isnan(high):
            return f"{opening} {which}."
        return f"{opening} {which}: the intervals reach from {signed(low, self.digits)} to {signed(high, self.digits)}."

    def equivalence(self, tested: Sequence[Any]) -> str:
        text = "; ".join(self._within_margin(row) for row in tested[:NAMED])
        if len(tested) > NAMED:
            within = sum(row.equivalence_p_holm < self.alpha for row in tested)
            text += f". In all, {within} of {len(tested)} comparisons were shown to lie within the margin"
        return text

    def _within_margin(self, row: Any) -> str:
        if math.isnan(row.equivalence_p):
            return f"{row.contrast} could not be tested"
        verdict = "lies" if row.equivalence_p_holm < self.alpha else "was not shown to lie"
        bounds = f"{coverage(2 * self.alpha)} CI {interval(row.equivalence_low, row.equivalence_high, self.digits)}"
        evidence = f"{signed(row.difference, self.digits)}, {bounds}, {self.p(row.equivalence_p_holm)}"
        return f"{row.contrast} {verdict} within ±{plain(row.margin, 6)} ({evidence})"


def _effect(results: Results, sample: Sample) -> tuple[str, str]:
    """Return the verdict of the F test in plain words, and in full."""
    (row,) = rows(results.confirmatory)
    factors, title = results.planned.effect, sample.outcome.title
    is_significant = row.p < results.alpha
    first, *others = factors
    what = title
    if len(others) == 1:
        what = f"the effect of {others[0]} on {title}"
    elif others:
        what = f"{effect_name(others)} on {title}"

    verdict = "is significant" if is_significant else "is neither shown nor ruled out"
    corrected = ", corrected for sphericity" if row.epsilon < 1 - 1e-9 else ""
    test = f"F({degrees_of_freedom(row)}) = {number(row.f, 2)}, {p_is(row.p)}{corrected}, n = {row.n:,}"
    in_full = f"{effect_name(factors)} on {title} {verdict} ({test})."
    levels = ""
    factorial = results.planned_factorial(sample)
    if factorial and not others:
        means = factorial.level_means(first)
        by_level = listed(f"{number(mean, sample.digits)} for {level}" for level, mean in means.items())
        levels = f"The levels of {first} averaged {by_level}."
    text = f"{dependence(what, first, is_significant=is_significant)}."
    return sentences(text, levels), sentences(in_full, levels)
