"""The one confirmatory test, as the plan and the layout give it before there are any data."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import combinations
from math import prod
from typing import Any, Literal

from crowdtrial.analysis.outcomes.comparison_design import ComparisonDesign
from crowdtrial.analysis.report.wording import listed, plain
from crowdtrial.config.errors import UserError
from crowdtrial.config.plan import AnalysisPlan, ConfirmatoryTest

Weights = Mapping[str, float]
By = Literal["condition", "sequence"]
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


@dataclass(frozen=True)
class PlannedTest:
    test: ConfirmatoryTest | Literal["anova"]
    by: By
    """What the contrasts name."""
    block: int | None
    """Where sequences are compared. None is the mean of a person's trials."""
    contrasts: Sequence[Weights]
    """The plan's own. Without any, all pairs are compared."""
    effect: tuple[str, ...]
    """The factors of an F test."""
    margin: float | None
    layout: ComparisonDesign

    @property
    def has_baseline(self) -> bool:
        return self.by == "sequence" and self.layout.shared_first_block and self.block not in _first(self.layout)

    @property
    def adjusted(self) -> bool:
        """Whether the estimate is that of least squares."""
        return self.test == "adjusted" or (self.test == "equivalence" and self.has_baseline)

    def is_paired(self, weights: Weights) -> bool:
        return self.by == "condition" and all(self.layout.shares_people(*pair) for pair in combinations(weights, 2))

    def sequences(self, weights: Weights) -> tuple[int, int] | None:
        """How many give a group of this contrast its people, and how many there are. None if each is a condition."""
        layout = self.layout
        if not layout.several_blocks and list(layout.blocks) == layout.conditions:
            return None
        groups = [list(weights)] if self.is_paired(weights) else [[name] for name in weights]
        serving = min(map(layout.sequences_with, groups)) if self.by == "condition" else 1
        return max(serving, 1), len(layout.blocks)

    def method(self, weights: Weights) -> str:
        """A key of `METHODS`."""
        paired = self.is_paired(weights)
        if self.adjusted:
            return "order" if self.by == "condition" else "baseline"
        if self.test == "rank":
            return "signed_rank" if paired else "mann_whitney"
        return self.test if self.test in METHODS else "paired" if paired else "welch"

    @property
    def names(self) -> list[str]:
        """All that could be compared."""
        return self.layout.conditions if self.by == "condition" else list(self.layout.blocks)

    def among(self, names: Sequence[str]) -> Sequence[Weights]:
        return self.contrasts or pairs_of(names)

    def described(self, outcome: str) -> str:
        """A noun phrase, such as `Welch's t test of final accuracy, for b − a`."""
        if self.effect:
            return f"the F test of {effect_name(self.effect)} on {outcome}"
        contrasts = self.among(self.names)
        method = listed(dict.fromkeys(METHODS[self.method(weights)] for weights in contrasts)) or METHODS["welch"]
        named = self.contrasts or len(contrasts) == 1
        which = listed(map(contrast_name, contrasts)) if named else f"every pair of {self.by}s"
        if len(contrasts) == 1 and not self.contrasts:
            which = f"the two {self.by}s"
        text = f"the comparison of {outcome}{f' at block {self.block}' if self.block else ''} by {method}, for {which}"
        if self.test == "equivalence":
            text += f", as two one-sided tests of equivalence within ±{plain(self.margin or 0, 6)}"
        return text + (", with Holm's adjustment" if len(contrasts) > 1 else "")


def planned_test(plan: AnalysisPlan, layout: ComparisonDesign, *, asked_once: bool = False) -> PlannedTest:
    """`asked_once` is for an outcome with one value a person, however many blocks they had."""
    named = {name for weights in plan.weights for name in weights}
    by_sequence = (layout.design == "sequences" and not layout.counterbalanced) or (
        layout.several_blocks and bool(plan.block)
    )
    if asked_once and layout.design != "between":
        by_sequence = True
    if named and (named <= set(layout.conditions)) != (named <= set(layout.blocks)):
        by_sequence = named <= set(layout.blocks)
    by: By = "sequence" if by_sequence and not plan.effect else "condition"
    block = (plan.block or layout.last_block) if by == "sequence" and not asked_once else None
    baseline = by == "sequence" and layout.shared_first_block and block not in _first(layout)
    test = "anova" if plan.effect else plan.test or ("adjusted" if baseline else "t")
    effect = tuple(name.strip() for name in plan.effect.split(":")) if plan.effect else ()
    return PlannedTest(test, by, block, plan.weights, effect, plan.equivalence_margin, layout)


def refuse_impossible(
    planned: PlannedTest, plan: AnalysisPlan, conditions: Collection[str], factors: Mapping[str, Sequence[str]]
) -> None:
    """`conditions` are all that the study has, whether or not anyone has met them yet."""
    layout = planned.layout
    known = (
        {*conditions, *layout.conditions} if planned.by == "condition" or not layout.several_blocks else layout.blocks
    )
    for name in (name for weights in planned.contrasts for name in weights):
        refuse_unknown("contrasts", name, known, planned.by)
    if planned.effect and not factors:
        raise UserError("plan.effect names a factor, and no condition has any. Give each condition its `factors`.")
    for name in planned.effect:
        refuse_unknown("effect", name, factors, "factor")
    if len(set(planned.effect)) < len(planned.effect):
        raise UserError("plan.effect names a factor twice. Write one factor, or an interaction such as a:b.")
    if plan.block and (planned.block is None or any(plan.block not in own for own in layout.blocks.values())):
        raise UserError(f"plan.block is {plan.block}, but this study does not compare sequences at that block.")
    if planned.test == "adjusted" and not (planned.has_baseline or (planned.by == "condition" and _ordered(layout))):
        raise UserError(
            'plan.test is "adjusted", which needs conditions that the same people meet in different orders, or '
            "sequences that share their first block. Choose another test."
        )


def refuse_unknown(setting: str, name: str, known: Iterable[str], what: str) -> None:
    if name not in (known := sorted(known)):
        near = get_close_matches(name[:200], known, 1, 0.8)
        choices = ", ".join(known[:20]) + (" and more" if len(known) > 20 else "")
        remedy = f"Did you mean {near[0]!r}?" if near else f"It has {choices or 'none'}."
        raise UserError(f"plan.{setting} names {name[:100]!r}, but the study has no such {what}. {remedy}")


def factors_of(conditions: Iterable[Any]) -> dict[str, list[str]]:
    """The levels of each declared factor that has several, in order of appearance."""
    levels: dict[str, dict[str, None]] = {}
    for condition in conditions:
        for factor, level in condition.factors.items():
            levels.setdefault(factor, {})[str(level)] = None
    return {factor: list(own) for factor, own in levels.items() if len(own) > 1}


def cells_of(conditions: Iterable[Any], factors: Mapping[str, Sequence[str]]) -> dict[str, tuple[str, ...]] | None:
    """Each condition's levels, or None unless every combination has a condition. A control has no factors."""
    cells = {
        condition.name: tuple(str(condition.factors[factor]) for factor in factors)
        for condition in conditions
        if condition.factors.keys() >= factors.keys()
    }
    return cells if len(set(cells.values())) == prod(map(len, factors.values())) else None


def pairs_of(names: Sequence[str]) -> list[Weights]:
    """Each later name minus each earlier one."""
    return [{later: 1.0, earlier: -1.0} for earlier, later in combinations(names, 2)]


def pair_in(weights: Weights) -> tuple[str, str] | None:
    """The `a` and `b` of a plain difference."""
    if sorted(weights.values()) != [-1, 1]:
        return None
    b, a = sorted(weights, key=weights.__getitem__)
    return a, b


def contrast_name(weights: Weights) -> str:
    terms = (
        f"{'+' if weight > 0 else '−'} {'' if abs(weight) == 1 else plain(abs(weight), 3) + ' × '}{term(name)}"
        for name, weight in sorted(weights.items(), key=lambda item: item[1] < 0)
    )
    return " ".join(terms).removeprefix("+ ")


def term(name: str) -> str:
    """A sequence such as `a > b` needs brackets in a difference."""
    return f"({name})" if " > " in name else name


def effect_name(factors: Sequence[str]) -> str:
    return f"the {' × '.join(factors)} interaction" if len(factors) > 1 else f"the main effect of {factors[0]}"


def _first(layout: ComparisonDesign) -> set[int | None]:
    return {None, *(blocks[0] for blocks in layout.blocks.values())}


def _ordered(layout: ComparisonDesign) -> bool:
    """Whether people share conditions, and some condition is in more than one place."""
    places = {place for _, blocks in layout.orders for place in blocks.items()}
    return layout.design != "between" and len(places) > len(layout.conditions)
