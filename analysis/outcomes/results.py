"""A cohort's outcomes, and its confirmatory test worked out."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from crowdtrial.analysis.kinds import kind_named
from crowdtrial.analysis.outcomes.comparison_design import ComparisonDesign
from crowdtrial.analysis.outcomes.factorial import Factorial
from crowdtrial.analysis.outcomes.planned import (
    By,
    PlannedTest,
    cells_of,
    contrast_name,
    factors_of,
    planned_test,
    refuse_impossible,
    refuse_unknown,
)
from crowdtrial.analysis.outcomes.sample import Comparison, Sample, View, values_on
from crowdtrial.analysis.outcomes.surveys import PREFIX, survey_outcomes
from crowdtrial.analysis.report.wording import digits_for, table_of
from crowdtrial.analysis.stats.contrasts import equivalence, holm
from crowdtrial.analysis.tables.cohort import Cohort
from crowdtrial.analysis.tables.outcome import TRIAL, Outcome

CONFIRMATORY = (
    "task outcome test method design by block contrast weights a b n n_a n_b difference low high p p_holm "
    "margin equivalence_low equivalence_high equivalence_p equivalence_p_holm f df error_df epsilon"
)


@dataclass(frozen=True)
class Results:
    cohort: Cohort

    @property
    def alpha(self) -> float:
        return self.cohort.info.plan.alpha

    @cached_property
    def layout(self) -> ComparisonDesign:
        return ComparisonDesign.of_cohort(self.cohort)

    @cached_property
    def outcomes(self) -> list[Outcome]:
        return [*kind_named(self.cohort.info.kind).outcomes(self.cohort), *survey_outcomes(self.cohort.tables)]

    @cached_property
    def primary(self) -> Sample | None:
        """None if there is no outcome at all. An exported plan's is never replaced because it has no values."""
        name = self.cohort.info.plan.primary_outcome or ""
        outcomes = {each.name: each for each in self.outcomes}
        typed = "primary_outcome" in self.cohort.tables.plan_changes
        is_default = self.cohort.info.plan.has_default_outcome and not typed
        if not name or (is_default and not self._can_give(outcomes.get(name))):
            first = next((each for each in self.outcomes if each.values.notna().any()), outcomes.get(name))
            return self.sample(first) if first else None
        if name in outcomes:
            return self.sample(outcomes[name])
        if typed or not (name.startswith(PREFIX) or self.cohort.info.name):
            refuse_unknown("primary_outcome", name, outcomes, "outcome")
        return self.sample(Outcome(name, name, pd.Series(dtype=float)))

    @property
    def replaced_default(self) -> tuple[str, str] | None:
        """The kind's first outcome, which a registration names by default, and the one tested for lack of it."""
        named = self.cohort.info.plan.primary_outcome
        if not self.primary or (tested := self.primary.outcome.name) == named or tested == self.outcomes[0].name:
            return None
        return self.outcomes[0].name, tested

    def _can_give(self, outcome: Outcome | None) -> bool:
        return outcome is not None and bool(self.cohort.info.name or outcome.values.notna().any())

    @cached_property
    def samples(self) -> list[Sample]:
        """The analysed trials of each outcome that has any, the primary one first."""
        first = [self.primary] if self.primary else []
        others = (self.sample(each) for each in self.outcomes if not first or each.name != first[0].outcome.name)
        return [sample for sample in (*first, *others) if len(sample.rows)]

    def sample(self, outcome: Outcome, trials: pd.DataFrame | None = None, fill: float | None = None) -> Sample:
        """By default on the analysed trials. `fill` stands in for a missing value."""
        rows = self.trials(trials)
        values = values_on(rows, outcome)
        rows = rows.assign(value=values if fill is None else np.where(np.isnan(values), fill, values))
        return Sample(outcome, rows.dropna(subset="value"), self.layout, self.alpha)

    def trials(self, trials: pd.DataFrame | None = None) -> pd.DataFrame:
        rows = (self.cohort.analysed["trials"] if trials is None else trials)[[*TRIAL, "condition", "corpus"]]
        return rows.assign(sequence=self.cohort.people["condition"].reindex(rows["participant"]).to_numpy())

    @cached_property
    def planned(self) -> PlannedTest:
        info = self.cohort.info
        planned = planned_test(info.plan, self.layout, asked_once=bool(self.primary and self.primary.asked_once))
        refuse_impossible(planned, info.plan, [condition.name for condition in info.conditions], self.factors)
        return planned

    @property
    def told_by_its_kind(self) -> bool:
        """Whether the kind's chapter has the primary outcome's figure and means, so that less is needed here."""
        return bool(self.primary and self.primary.outcome.short_name and not self.layout.several_blocks)

    @property
    def has_ratings(self) -> bool:
        return any(sample.outcome.name.startswith(PREFIX) for sample in self.samples)

    @cached_property
    def factors(self) -> dict[str, list[str]]:
        return factors_of(self.cohort.info.conditions)

    def factorial(self, sample: Sample) -> Factorial | None:
        cells = cells_of(self.cohort.info.conditions, self.factors) if self.factors else None
        if not cells:
            return None
        whole = Factorial(sample, self.factors, cells)
        return whole.between_people() if sample.asked_once else whole

    def names(self, by: By) -> list[str]:
        return self.cohort.conditions if by == "condition" else self.cohort.sequences

    def planned_view(self, sample: Sample) -> View:
        return sample.view(self.planned.by, self.planned.block)

    def comparisons(self, sample: Sample) -> list[Comparison]:
        """The planned contrasts, or every pair that has values."""
        view, planned = self.planned_view(sample), self.planned
        contrasts = () if planned.effect else planned.among(view.present(self.names(view.by)))
        return [view.compare(weights) for weights in contrasts]

    @cached_property
    def planned_comparisons(self) -> list[Comparison]:
        return self.comparisons(self.primary) if self.primary else []

    @cached_property
    def confirmatory(self) -> pd.DataFrame:
        """A row for each of `planned_comparisons`, or one for an F test."""
        return self.tested(self.primary, self.planned_comparisons) if self.primary else table_of([], CONFIRMATORY)

    def tested(self, sample: Sample, comparisons: Sequence[Comparison]) -> pd.DataFrame:
        planned = self.planned
        shared = {"task": self.cohort.name, "outcome": sample.outcome.name, "test": planned.test}
        shared |= {"design": self.layout.design, "by": planned.by}
        rows = [*self._effect(sample), *map(self._contrast, comparisons)]
        table = table_of((shared | {"block": planned.block} | row for row in rows), CONFIRMATORY)
        return table.assign(p_holm=holm(table["p"]), equivalence_p_holm=holm(table["equivalence_p"]))

    def _effect(self, sample: Sample) -> Iterator[dict[str, object]]:
        if self.planned.effect and (factorial := self.factorial(sample)):
            for effect in factorial.effects:
                if set(effect.factors) == set(self.planned.effect):
                    yield {"method": "anova", "contrast": ":".join(effect.factors), "n": factorial.n} | asdict(effect)

    def _contrast(self, comparison: Comparison) -> dict[str, object]:
        planned = self.planned
        estimate = comparison.adjusted if planned.adjusted else comparison.t
        row: dict[str, object] = {
            "method": planned.method(comparison.weights),
            "contrast": contrast_name(comparison.weights),
            "weights": json.dumps(dict(comparison.weights), ensure_ascii=False),
            "n": comparison.n,
            **sides(comparison),
            **asdict(estimate),
        }
        if planned.margin:
            low, high, p = equivalence(estimate, planned.margin, self.alpha)
            row |= {"margin": planned.margin, "equivalence_low": low, "equivalence_high": high, "equivalence_p": p}
        if planned.test == "rank":
            row["p"] = comparison.rank.p
        elif planned.test == "items":
            row["p"] = comparison.item_p
        elif planned.test == "equivalence":
            row["p"] = row["equivalence_p"]
        return row


def sides(comparison: Comparison) -> dict[str, object]:
    """The `a`, `b`, `n_a` and `n_b` of a plain difference."""
    if not comparison.pair:
        return {}
    a, b = comparison.pair
    return {"a": a, "b": b, "n_a": len(comparison.values(a)), "n_b": len(comparison.values(b))}


def digits_of(sample: Sample) -> int:
    return digits_for([sample.rows["value"].abs().max()])
