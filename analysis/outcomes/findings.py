"""What the confirmatory test says, in sentences. A result that is not significant is never called no difference.

Each sentence starts in lower case, to follow the task's name. A `row` is one of `Results.confirmatory`.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from crowdtrial.analysis.outcomes.columns import degrees_of_freedom
from crowdtrial.analysis.outcomes.comparison import Comparison
from crowdtrial.analysis.outcomes.disagreement import on_the_confirmatory_test
from crowdtrial.analysis.outcomes.item_grouping import ItemGrouping
from crowdtrial.analysis.outcomes.planned import METHODS, MIN_TESTED, effect_name
from crowdtrial.analysis.outcomes.results import Results, name_of_test
from crowdtrial.analysis.outcomes.sample import Sample
from crowdtrial.analysis.report.cautions import too_few
from crowdtrial.analysis.report.wording import count, coverage, interval, listed, number, p_is, plain, rows, signed

NAMED = 3
"""A finding names at most this many contrasts."""
_MAX_MEANS = 4


def findings(results: Results, *, brief: bool = False) -> Iterator[str]:
    """Yield the groups' means, the test's verdict, and any other test's disagreement with it.

    A `brief` verdict on several comparisons leaves their intervals and p-values to the table.
    """
    sample = results.primary
    if not sample:
        return
    grouping = results.planned_grouping(sample)
    if grouping.rows.empty:
        yield f"nobody analysed has a value of {sample.outcome.title}."
        return
    if is_told_with_systems(results):
        return
    if not results.is_tested:
        sizes = {name: len(grouping.values(name)) for name in results.names(grouping)}
        shortfall = too_few("Tests", sizes, grouping.by, MIN_TESTED)
        if shortfall and not results.planned.compares_items and not results.planned.obstacle:
            yield f"there are too few people to answer the study's question. {shortfall}"
        is_only_a_stand_in = results.replaced_default and not results.planned.has_two_groups
        if max(sizes.values(), default=0) > 1 and not is_only_a_stand_in:
            yield _means(results, sample)
        return
    yield _means(results, sample)
    yield _effect(results, sample) if results.planned.effect else _contrasts(results, sample, brief=brief)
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


def _means(results: Results, sample: Sample) -> str:
    grouping = results.planned_grouping(sample)
    names = results.groups(grouping)
    in_plan = [name for name in names if any(name in weights for weights in results.planned.contrasts)]
    if in_plan and len(names) > _MAX_MEANS:
        names = in_plan
    means = {name: grouping.mean(name).difference for name in names}
    ranked = []
    for name in sorted(names, key=lambda name: -means[name]):
        where = f"for {name}" if results.planned.compares_items else f"in {name} (n = {len(grouping.values(name)):,})"
        ranked.append(f"{number(means[name], sample.digits)} {where}")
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


def _contrasts(results: Results, sample: Sample, *, brief: bool) -> str:
    alpha, planned = results.alpha, results.planned
    every_row = zip(rows(results.confirmatory), results.planned_comparisons, strict=True)
    tested = [(row, comparison) for row, comparison in every_row if not math.isnan(row.p)]
    tested.sort(key=lambda pair: pair[0].p)
    say = _Phrases(alpha, sample.digits, is_adjusted=len(tested) > 1, is_brief=brief and len(tested) > 1)
    methods = listed(dict.fromkeys(METHODS[row.method] for row, _ in tested))
    grouping = results.planned_grouping(sample)
    if isinstance(grouping, ItemGrouping) and grouping.fixed_people:
        methods += f", as judged {grouping.panel}"
    if planned.test == "equivalence":
        return f"by two one-sided tests of equivalence ({methods}), {say.equivalence([row for row, _ in tested])}."

    clear = [(row, comparison) for row, comparison in tested if row.p_holm < alpha]
    unclear = [row for row, _ in tested if row.p_holm >= alpha]
    sentences = []
    if clear:
        text = "; ".join(say.higher(row, comparison) for row, comparison in clear[:NAMED])
        if len(clear) > NAMED:
            text = f"{len(clear)} of {len(tested)} comparisons are clear, above all these: {text}"
        sentences.append(f"{text}.")
    if unclear:
        sentences.append(say.inconclusive(unclear, len(clear)))
    if sample.outcome.caveat and not planned.compares_items:
        sentences += dict.fromkeys(sample.outcome.caveat(*each.pair) for _, each in clear[:NAMED] if each.pair)
    if planned.margin:
        sentences.append(f"By the planned test of equivalence, {say.equivalence([row for row, _ in tested])}.")
    return f"by {methods}, {' '.join(filter(None, sentences))}"


@dataclass(frozen=True)
class _Phrases:
    """The wording of one task's contrasts."""

    alpha: float
    digits: int
    is_adjusted: bool
    is_brief: bool
    """Whether a verdict goes without its numbers."""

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
        by_ranks = row.test == "rank"
        is_positive = (comparison.rank.excess if by_ranks else row.difference) > 0
        if not comparison.pair:
            verdict = f"{row.contrast} is {'above' if is_positive else 'below'} zero"
            return verdict if self.is_brief else f"{verdict} ({self.estimate(row)})"
        higher, lower = comparison.pair if is_positive else comparison.pair[::-1]
        if self.is_brief:
            return f"{higher} {'ranks' if by_ranks else 'is'} higher than {lower}"
        estimate = self.estimate(row, 1 if is_positive else -1)
        if by_ranks:
            return f"{higher} ranks higher than {lower} (mean difference {estimate})"
        return f"{higher} is higher than {lower} ({estimate})"

    def inconclusive(self, unclear: Sequence[Any], clear: int) -> str:
        """Return the sentence on the results that are not significant, which follows `clear` that are."""
        opening = f"{'A' if clear else 'a'} difference is neither shown nor ruled out for"
        total = clear + len(unclear)
        which = f"the other {count(len(unclear), 'comparison')}" if clear else f"any of the {total} comparisons"
        if self.is_brief:
            open_questions = f"there is a difference in {which}"
            if total <= NAMED:
                open_questions = ", or whether ".join(map(_whether_differs, unclear))
            return f"{'The' if clear else 'the'} data cannot say whether {open_questions}."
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


def _whether_differs(row: Any) -> str:
    is_pair = isinstance(row.a, str) and row.a
    return f"{row.a} differs from {row.b}" if is_pair else f"{row.contrast} differs from zero"


def _effect(results: Results, sample: Sample) -> str:
    (row,) = rows(results.confirmatory)
    factors = results.planned.effect
    verdict = "is clear" if row.p < results.alpha else "is neither shown nor ruled out"
    corrected = ", corrected for sphericity" if row.epsilon < 1 - 1e-9 else ""
    test = f"F({degrees_of_freedom(row)}) = {number(row.f, 2)}, {p_is(row.p)}{corrected}, n = {row.n:,}"
    text = f"{effect_name(factors)} on {sample.outcome.title} {verdict} ({test})."
    factorial = results.planned_factorial(sample)
    if factorial and len(factors) == 1:
        means = factorial.level_means(factors[0])
        levels = listed(f"{number(mean, sample.digits)} for {level}" for level, mean in means.items())
        text += f" Its levels averaged {levels}."
    return text
