"""The one confirmatory test, as the plan and the design give it before there are any data."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import combinations
from typing import Literal

from crowdtrial.analysis.outcomes.comparison_design import ComparisonDesign
from crowdtrial.analysis.report.wording import listed, plain
from crowdtrial.config.errors import UserError
from crowdtrial.config.plan import AnalysisPlan, ConfirmatoryTest

Weights = Mapping[str, float]
By = Literal["condition", "sequence"]
"""These are the columns of a sample's rows whose values can be compared with each other."""
METHODS = {
    "welch": "Welch's t test",
    "paired": "the paired t test",
    "mann_whitney": "the Mann-Whitney test",
    "signed_rank": "the Wilcoxon signed-rank test",
    "order": "least squares allowing for order",
    "baseline": "least squares allowing for the first block",
    "items": "the test that treats items as a sample",
    "anova": "the F test",
    "ks": "the Kolmogorov-Smirnov test",
}
_MAX_CHOICES = 20


def method_of(test: str, by: By, *, paired: bool) -> str:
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
    test: ConfirmatoryTest | Literal["anova"]
    by: By
    """The contrasts name either conditions or sequences."""
    block: int | None
    """Sequences are compared at this block or, if it is None, on the mean of a person's trials."""
    contrasts: Sequence[Weights]
    """Without any contrasts, all pairs are compared."""
    effect: tuple[str, ...]
    """An F test is of these factors."""
    equal_variances: bool
    margin: float | None
    design: ComparisonDesign

    @property
    def has_baseline(self) -> bool:
        return self.by == "sequence" and self.design.has_baseline_for(self.block)

    @property
    def estimator(self) -> str:
        """Return the test that gives the estimate. That is the plan's own, unless the plan tests equivalence."""
        if self.test != "equivalence":
            return self.test
        return "adjusted" if self.has_baseline else "t"

    @property
    def names(self) -> list[str]:
        """Return all the conditions or sequences that could be compared."""
        return self.design.conditions if self.by == "condition" else list(self.design.blocks)

    def contrasts_among(self, names: Sequence[str]) -> Sequence[Weights]:
        """Return the plan's contrasts or, if it has none, every pair of these names."""
        return self.contrasts or pairs_of(names)

    def is_paired(self, weights: Weights) -> bool:
        return self.by == "condition" and all(self.design.shares_people(*pair) for pair in combinations(weights, 2))

    def method(self, weights: Weights) -> str:
        """Return the key in `METHODS` of this contrast's test."""
        return method_of(self.estimator, self.by, paired=self.is_paired(weights))

    def sequences(self, weights: Weights) -> tuple[int, int] | None:
        """Return how many sequences give a group of this contrast its people, and how many there are in all.

        It is None if each sequence is just one condition.
        """
        design = self.design
        if not design.several_blocks and list(design.blocks) == design.conditions:
            return None
        groups = [list(weights)] if self.is_paired(weights) else [[name] for name in weights]
        serving = min(map(design.count_sequences_with, groups)) if self.by == "condition" else 1
        return max(serving, 1), len(design.blocks)

    def described(self, outcome: str) -> str:
        """Return the test as a noun phrase, such as `the comparison of final accuracy by Welch's t test, for b − a`."""
        if self.effect:
            variances = "assuming" if self.equal_variances else "not assuming"
            return f"the F test of {effect_name(self.effect)} on {outcome}, {variances} equal variances"
        contrasts = self.contrasts_among(self.names)
        methods = listed(dict.fromkeys(METHODS[self.method(weights)] for weights in contrasts)) or METHODS["welch"]
        if self.contrasts:
            compared = listed(map(contrast_name, contrasts))
        elif len(contrasts) == 1:
            compared = f"the two {self.by}s"
        else:
            compared = f"every pair of {self.by}s"
        at_block = f" at block {self.block}" if self.block else ""
        text = f"the comparison of {outcome}{at_block} by {methods}, for {compared}"
        if self.test == "equivalence":
            text += f", as two one-sided tests of equivalence within ±{plain(self.margin or 0, 6)}"
        if len(contrasts) > 1:
            text += ", with Holm's adjustment"
        return text


def planned_test(plan: AnalysisPlan, design: ComparisonDesign, *, asked_once: bool = False) -> PlannedTest:
    """Return the plan's test. `asked_once` is for an outcome with one value a person, however many blocks they had."""
    by = _compared_by(plan, design, asked_once)
    block = None
    if by == "sequence" and not asked_once:
        block = plan.block or design.last_block
    default_test: ConfirmatoryTest = "adjusted" if design.has_baseline_for(block) else "t"
    return PlannedTest(
        test="anova" if plan.effect else plan.test or default_test,
        by=by,
        block=block,
        contrasts=plan.weights,
        effect=tuple(name.strip() for name in plan.effect.split(":")) if plan.effect else (),
        equal_variances=plan.equal_variances,
        margin=plan.equivalence_margin,
        design=design,
    )


def _compared_by(plan: AnalysisPlan, design: ComparisonDesign, asked_once: bool) -> By:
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


def refuse_impossible(
    planned: PlannedTest, plan: AnalysisPlan, conditions: Collection[str], factors: Collection[str]
) -> None:
    """Refuse a plan that the design cannot follow. `conditions` are all of the study's, even those nobody has met."""
    design = planned.design
    compares_sequences = planned.by == "sequence" and design.several_blocks
    known = set(design.blocks) if compares_sequences else {*conditions, *design.conditions}
    for weights in planned.contrasts:
        for name in weights:
            refuse_unknown("contrasts", name, known, planned.by)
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


def pairs_of(names: Sequence[str]) -> list[Weights]:
    """Return the weights of each later name minus each earlier one."""
    return [{later: 1.0, earlier: -1.0} for earlier, later in combinations(names, 2)]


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
