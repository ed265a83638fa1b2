"""The one confirmatory test, as the plan and the design give it before there are any data."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import combinations
from typing import Any

from crowdtrial.analysis.outcomes.comparison_design import ComparisonDesign
from crowdtrial.analysis.outcomes.factors import declared_crossing, declared_factors
from crowdtrial.analysis.report.wording import listed, plain
from crowdtrial.analysis.tables.outcome import OutcomeShape
from crowdtrial.config.errors import UserError
from crowdtrial.config.labelling import LabellingPlan
from crowdtrial.config.plan import AnalysisPlan

Weights = Mapping[str, float]
BY_PERSON = ("condition", "sequence")
"""These sort people into groups. Whatever else is compared sorts the items: `system`, or a column of theirs."""
METHODS = {
    "welch": "Welch's t test",
    "paired": "the paired t test",
    "mann_whitney": "the Mann-Whitney test",
    "signed_rank": "the Wilcoxon signed-rank test",
    "order": "least squares allowing for order",
    "baseline": "least squares allowing for the first block",
    "items": "a t test that treats items as a sample",
    "adjusted_items": "a t test that treats items as a sample, allowing for the first block",
    "bradley_terry": "a t test of Bradley-Terry strengths that treats items as a sample",
    "anova": "the F test",
    "ks": "the Kolmogorov-Smirnov test",
}
_MAX_CHOICES = 20


def method_of(test: str, by: str, *, paired: bool) -> str:
    """Return the key in `METHODS` of the form that a test takes for these groups."""
    if test == "t":
        return "paired" if paired else "welch"
    if test == "rank":
        return "signed_rank" if paired else "mann_whitney"
    if test == "adjusted":
        return "order" if by == "condition" else "baseline"
    return test


@dataclass(frozen=True)
class PlannedTest:
    test: str
    """This is the plan's test, its default as a key of `comparison.TESTS`, or `anova` for an F test."""
    by: str
    """The contrasts name conditions, sequences, systems, or the values of a column of the items."""
    block: int | None
    """Sequences are compared at this block or, if it is None, on the mean of a person's trials."""
    contrasts: Sequence[Weights]
    """Without any contrasts, all pairs are compared."""
    effect: tuple[str, ...]
    """An F test is of these factors."""
    equal_variances: bool
    margin: float | None
    design: ComparisonDesign
    shape: OutcomeShape
    items_as_sample: bool
    """Whether the tests that the plan leaves open treat the items as a sample."""
    crosses_factors: bool
    """Whether every combination of the declared factors' levels has a condition."""

    @property
    def compares_items(self) -> bool:
        return self.by not in BY_PERSON

    @property
    def noun(self) -> str:
        """Return what one of the compared groups is called."""
        return self.by if self.by in (*BY_PERSON, "system") else f"“{self.by}” value"

    @property
    def has_two_groups(self) -> bool:
        """Return whether there is anything to compare. Systems are taken to be several until they are known."""
        if self.compares_items and self.shape.item_groups.get(self.by, ()) is None:
            return True
        return len(self.names) > 1

    @property
    def obstacle(self) -> str:
        """Return why no data could give this test, or nothing. `check`, `register` and the report all go by this."""
        if self.compares_items and self.test not in ("items", "equivalence"):
            return f"each {self.noun} is met on several items, so only the default test or equivalence applies."
        if self.shape.is_preference and self.by != "system":
            return "a preference between two systems can compare only systems."
        if self.effect and not self.crosses_factors:
            return "the F test needs a condition for every combination of the factors' levels."
        if self.test == "items" and not self.shape.has_items:
            return "the plan's test treats items as a sample, and the outcome is not measured on several items."
        if self.shape.asked_once and self.design.kind == "within" and (self.by == "condition" or not self.contrasts):
            return (
                "the outcome is asked once, so it cannot compare conditions that the same people meet. "
                'It would need when = "after_each_block".'
            )
        if not self.has_two_groups:
            return f"a comparison needs two {self.noun}s."
        return ""

    @property
    def has_baseline(self) -> bool:
        return self.by == "sequence" and self.design.has_baseline_for(self.block)

    @property
    def estimator(self) -> str:
        """Return the test that gives the estimate. That is the plan's own, unless the plan tests equivalence."""
        if self.test != "equivalence":
            return self.test
        return _default_test(self.has_baseline, self.items_as_sample)

    @property
    def samples_items(self) -> bool:
        """Return whether this test treats the items as a sample."""
        if self.effect:
            return self.items_as_sample and not self.equal_variances
        return self.estimator in ("items", "adjusted_items")

    @property
    def names(self) -> list[str]:
        """Return all the groups that could be compared."""
        if self.compares_items:
            return list(self.shape.item_groups.get(self.by) or ())
        return self.design.conditions if self.by == "condition" else list(self.design.blocks)

    def contrasts_among(self, names: Sequence[str]) -> Sequence[Weights]:
        """Return the plan's contrasts or, if it has none, every pair of these names."""
        return self.contrasts or pairs_of(names, self.by)

    def is_paired(self, weights: Weights) -> bool:
        return self.by == "condition" and all(self.design.shares_people(*pair) for pair in combinations(weights, 2))

    def method(self, weights: Weights) -> str:
        """Return the key in `METHODS` of this contrast's test."""
        if self.shape.is_preference:
            return "bradley_terry"
        return method_of(self.estimator, self.by, paired=self.is_paired(weights))

    def sequences(self, weights: Weights) -> tuple[int, int] | None:
        """Return how many sequences give a group of this contrast its people, and how many there are in all.

        It is None if each sequence is just one condition.
        """
        design = self.design
        if self.compares_items or (not design.several_blocks and list(design.blocks) == design.conditions):
            return None
        serving = min(map(len, self.sequences_of_groups(weights)))
        return max(serving, 1), len(design.blocks)

    def sequences_of_groups(self, weights: Weights) -> list[set[str]]:
        """Return the sequences that give each group of this contrast its people. Paired conditions are one group."""
        if self.by == "sequence":
            return [{name} for name in weights]
        groups = [list(weights)] if self.is_paired(weights) else [[name] for name in weights]
        return [self.design.sequences_with(group) for group in groups]

    def described(self, outcome: str) -> str:
        """Return the test as a noun phrase, such as `the comparison of final accuracy by Welch's t test, for b − a`."""
        if self.effect:
            variances = "assuming" if self.equal_variances else "not assuming"
            items = ", with items as a sample" if self.samples_items else ""
            return f"the F test of {effect_name(self.effect)} on {outcome}, {variances} equal variances{items}"
        contrasts = self.contrasts_among(self.names)
        methods = listed(dict.fromkeys(METHODS[self.method(weights)] for weights in contrasts or [{}]))
        if self.contrasts:
            compared = listed(map(contrast_name, contrasts))
        elif len(contrasts) == 1:
            compared = f"the two {self.noun}s"
        else:
            compared = f"every pair of {self.noun}s"
        at_block = f" at block {self.block}" if self.block else ""
        text = f"the comparison of {outcome}{at_block} by {methods}, for {compared}"
        if self.test == "equivalence":
            text += f", as two one-sided tests of equivalence within ±{plain(self.margin or 0, 6)}"
        if len(contrasts) != 1:
            text += ", with Holm's adjustment"
        return text


def planned_test(
    plan: AnalysisPlan, design: ComparisonDesign, shape: OutcomeShape, conditions: Sequence[Any]
) -> PlannedTest:
    """Return the plan's test, or refuse a plan that names what the study lacks.

    `conditions` are all of the study's, even those that nobody has met.
    """
    by = _item_grouping(plan, design, shape) or _person_grouping(plan, design, shape.asked_once)
    block = None
    if by == "sequence" and not shape.asked_once:
        block = plan.block or design.last_block
    items_as_sample = by not in BY_PERSON or (plan.items_as_sample and shape.has_items)
    planned = PlannedTest(
        test="anova" if plan.effect else plan.test or _default_test(design.has_baseline_for(block), items_as_sample),
        by=by,
        block=block,
        contrasts=plan.weights,
        effect=tuple(name.strip() for name in plan.effect.split(":")) if plan.effect else (),
        equal_variances=plan.equal_variances,
        margin=plan.equivalence_margin,
        design=design,
        shape=shape,
        items_as_sample=items_as_sample,
        crosses_factors=declared_crossing(conditions) is not None,
    )
    _refuse_unknown_names(planned, plan, [condition.name for condition in conditions], declared_factors(conditions))
    return planned


def item_columns_of(plan: AnalysisPlan) -> list[str]:
    """Return the columns of the items that the plan compares or splits by."""
    if not isinstance(plan, LabellingPlan):
        return []
    named = [plan.compare, *plan.split_by] if plan.compare else plan.split_by
    return [name for name in dict.fromkeys(named) if name not in (*BY_PERSON, "system")]


def splits_of(plan: AnalysisPlan) -> Sequence[str]:
    """Return what the plan splits the results by: `condition`, `system`, or columns of the items."""
    return plan.split_by if isinstance(plan, LabellingPlan) else ()


def _default_test(has_baseline: bool, items_as_sample: bool) -> str:
    if items_as_sample:
        return "adjusted_items" if has_baseline else "items"
    return "adjusted" if has_baseline else "t"


def _item_grouping(plan: AnalysisPlan, design: ComparisonDesign, shape: OutcomeShape) -> str | None:
    """Return `system` or the column of the items that the plan compares, or None if it compares people."""
    if not isinstance(plan, LabellingPlan):
        return None
    if plan.compare:
        return None if plan.compare in BY_PERSON else plan.compare
    systems = shape.item_groups.get("system", ())
    named = {name for weights in plan.weights for name in weights}
    names_people = bool(named) and (named <= set(design.conditions) or named <= set(design.blocks))
    if names_people or plan.effect or plan.block or (systems is not None and len(systems) < 2):
        return None
    return "system" if shape.is_question or named or len(design.conditions) < 2 else None


def _person_grouping(plan: AnalysisPlan, design: ComparisonDesign, asked_once: bool) -> str:
    if plan.effect:
        return "condition"
    named = {name for weights in plan.weights for name in weights}
    names_conditions = named <= set(design.conditions)
    names_sequences = named <= set(design.blocks)
    if names_conditions != names_sequences:
        return "sequence" if names_sequences else "condition"
    if asked_once and design.kind != "between":
        return "sequence"
    if design.several_blocks and plan.block:
        return "sequence"
    return "sequence" if design.kind == "sequences" and not design.counterbalanced else "condition"


def _refuse_unknown_names(
    planned: PlannedTest, plan: AnalysisPlan, conditions: Collection[str], factors: Collection[str]
) -> None:
    design = planned.design
    known: Collection[str] | None = {*conditions, *design.conditions}
    if planned.compares_items:
        known = planned.shape.item_groups.get(planned.by) or None
    elif planned.by == "sequence" and design.several_blocks:
        known = set(design.blocks)
    if known is not None:
        for name in (name for weights in planned.contrasts for name in weights):
            refuse_unknown("contrasts", name, known, planned.noun)
    if planned.effect and not factors:
        raise UserError("plan.effect names a factor, and no condition has any. Give each condition its `factors`.")
    for name in planned.effect:
        refuse_unknown("effect", name, factors, "factor")
    if len(set(planned.effect)) < len(planned.effect):
        raise UserError("plan.effect names a factor twice. Write one factor, or an interaction such as a:b.")
    if plan.block and (planned.block is None or any(plan.block not in blocks for blocks in design.blocks.values())):
        raise UserError(f"plan.block is {plan.block}, but this study does not compare sequences at that block.")
    can_adjust = planned.has_baseline or (planned.by == "condition" and design.varies_order)
    if planned.test == "adjusted" and not can_adjust:
        raise UserError(
            'plan.test is "adjusted", which needs conditions that the same people meet in different orders, or '
            "sequences that share their first block. Choose another test."
        )


def refuse_unknown(setting: str, name: str, known: Iterable[str], what: str) -> None:
    """Refuse a setting of the plan that names something that the study lacks."""
    choices = sorted(known)
    if name in choices:
        return
    near = get_close_matches(name[:200], choices, 1, 0.8)
    if near:
        remedy = f"Did you mean {near[0]!r}?"
    else:
        more = " and more" if len(choices) > _MAX_CHOICES else ""
        remedy = f"It has {', '.join(choices[:_MAX_CHOICES]) or 'none'}{more}."
    raise UserError(f"plan.{setting} names {name[:100]!r}, but the study has no such {what}. {remedy}")


def pairs_of(names: Sequence[str], by: str) -> list[Weights]:
    """Return the weights of every pair. A condition is set against those before it, such as the control."""
    sign = 1.0 if by in BY_PERSON else -1.0
    pairs = [{later: sign, earlier: -sign} for earlier, later in combinations(names, 2)]
    return [dict(sorted(pair.items(), key=lambda each: -each[1])) for pair in pairs]


def pair_in(weights: Weights) -> tuple[str, str] | None:
    """Return the `a` and `b` of a plain difference a - b, or None for any other contrast."""
    if sorted(weights.values()) != [-1, 1]:
        return None
    b, a = sorted(weights, key=lambda name: weights[name])
    return a, b


def contrast_name(weights: Weights) -> str:
    """Return a contrast as it is printed, such as `a + b − 2 × c`."""
    terms = []
    for name in sorted(weights, key=lambda name: weights[name] < 0):
        sign = "+" if weights[name] > 0 else "−"
        size = abs(weights[name])
        times = "" if size == 1 else f"{plain(size, 3)} × "
        terms.append(f"{sign} {times}{bracketed(name)}")
    return " ".join(terms).removeprefix("+ ")


def bracketed(name: str) -> str:
    """Return a name as it stands in a difference, where a sequence such as `a > b` needs brackets."""
    return f"({name})" if " > " in name else name


def effect_name(factors: Sequence[str]) -> str:
    return f"the {' × '.join(factors)} interaction" if len(factors) > 1 else f"the main effect of {factors[0]}"
