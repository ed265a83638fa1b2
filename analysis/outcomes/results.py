"""A cohort's outcomes, and its confirmatory test worked out."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from crowdtrial.analysis.kinds import kind_named
from crowdtrial.analysis.outcomes import columns
from crowdtrial.analysis.outcomes.comparison import ESTIMATE, TESTS, Comparison, compare
from crowdtrial.analysis.outcomes.comparison_design import ComparisonDesign
from crowdtrial.analysis.outcomes.factorial import Factorial
from crowdtrial.analysis.outcomes.factors import Crossing, crossed_switches, declared_crossing
from crowdtrial.analysis.outcomes.item_grouping import ItemGrouping, grouped_by_items
from crowdtrial.analysis.outcomes.planned import (
    PlannedTest,
    contrast_name,
    item_columns_of,
    planned_test,
    refuse_unknown,
)
from crowdtrial.analysis.outcomes.sample import Grouping, Sample, values_on
from crowdtrial.analysis.outcomes.surveys import PREFIX, survey_outcomes
from crowdtrial.analysis.stats.contrasts import equivalence, holm
from crowdtrial.analysis.tables.cohort import CohortAnalysis
from crowdtrial.analysis.tables.outcome import TRIAL, Outcome, OutcomeShape


@dataclass(frozen=True)
class Results(CohortAnalysis):
    """A cohort's outcomes, and their comparisons."""

    @property
    def has_a_plan(self) -> bool:
        """Return whether the tables come from a study file, or some setting of the plan was given for them."""
        return self.cohort.info.is_from_study_file or bool(self.cohort.tables.plan_changes)

    @cached_property
    def design(self) -> ComparisonDesign:
        return ComparisonDesign.of_cohort(self.cohort)

    @cached_property
    def outcomes(self) -> list[Outcome]:
        return [*kind_named(self.cohort.info.kind).outcomes(self.cohort), *survey_outcomes(self.cohort.tables)]

    @cached_property
    def primary(self) -> Sample | None:
        """Return the primary outcome, if there is any. An exported plan's is never replaced for lack of values."""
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
        """Return the outcome that a registration names by default, and the one that was tested for lack of it."""
        named = self.cohort.info.plan.primary_outcome
        if not self.primary or (tested := self.primary.outcome.name) == named or tested == self.outcomes[0].name:
            return None
        return self.outcomes[0].name, tested

    def _can_give(self, outcome: Outcome | None) -> bool:
        return outcome is not None and bool(self.cohort.info.name or outcome.values.notna().any())

    @cached_property
    def samples(self) -> list[Sample]:
        """Return the analysed trials of each outcome that has any, the primary one first."""
        if not self.primary:
            return []
        others = [self.sample(outcome) for outcome in self.outcomes if outcome.name != self.primary.outcome.name]
        return [sample for sample in (self.primary, *others) if len(sample.rows)]

    def sample(self, outcome: Outcome, trials: pd.DataFrame | None = None, fill: float | None = None) -> Sample:
        """Return an outcome on these trials, or else on the analysed ones. `fill` stands in for a missing value."""
        rows = self.analysed_trials if trials is None else self._with_sequences(trials)
        values = values_on(rows, outcome)
        if fill is not None:
            values = np.where(np.isnan(values), fill, values)
        rows = rows.assign(value=values).dropna(subset="value")
        items_as_sample = self.cohort.info.plan.items_as_sample and outcome.has_several_items
        return Sample(outcome, rows, self.design, self.alpha, items_as_sample)

    def by_condition(self, outcome: Outcome, trials: pd.DataFrame | None = None) -> Grouping:
        """Return an outcome's values in each condition. A kind's own tables take their means and tests from this."""
        return self.sample(outcome, trials).grouped("condition")

    @cached_property
    def analysed_trials(self) -> pd.DataFrame:
        return self._with_sequences(self.cohort.analysed["trials"])

    @cached_property
    def finished_trials(self) -> pd.DataFrame:
        """Return the complete trials of everyone who finished, whether or not they were excluded."""
        people, trials = self.cohort.people, self.cohort.tables["trials"]
        finishers = people.index[people["status"] == "complete"]
        return trials[trials["participant"].isin(finishers) & (trials["status"] == "complete")]

    def _with_sequences(self, trials: pd.DataFrame) -> pd.DataFrame:
        sequences = self.cohort.people["condition"].reindex(trials["participant"])
        return trials[[*TRIAL, "condition", "corpus"]].assign(sequence=sequences.to_numpy())

    def names(self, grouping: Grouping) -> list[str]:
        """Return the names of all the groups, in order."""
        if isinstance(grouping, ItemGrouping):
            return grouping.names
        return self.cohort.conditions if grouping.by == "condition" else self.cohort.sequences

    def groups(self, grouping: Grouping) -> list[str]:
        """Return the names of the groups in which someone has a value, in order."""
        return grouping.present(self.names(grouping))

    @property
    def shown_by_its_kind(self) -> bool:
        """Return whether the kind's chapter has the primary outcome's figure and means."""
        return bool(self.primary and self.primary.outcome.has_own_figure and not self.design.several_blocks)

    @property
    def has_ratings(self) -> bool:
        return any(sample.outcome.name.startswith(PREFIX) for sample in self.samples)

    @cached_property
    def crossings(self) -> list[Crossing]:
        """Return the declared factors or, if the conditions declare none, each set of switches that they cross."""
        conditions = self.cohort.info.conditions
        if not any(condition.factors for condition in conditions):
            return crossed_switches([each for each in conditions if each.name in self.cohort.conditions])
        declared = declared_crossing(conditions)
        return [declared] if declared else []

    def factorials(self, sample: Sample) -> list[Factorial]:
        """Return the factorial analysis of a sample for each of `crossings`."""
        equal_variances = self.cohort.info.plan.equal_variances
        factorials = [Factorial(sample, crossing, equal_variances) for crossing in self.crossings]
        return [each.between_people() for each in factorials] if sample.asked_once else factorials

    @cached_property
    def planned(self) -> PlannedTest:
        info = self.cohort.info
        return planned_test(info.plan, self.design, self._shape, info.conditions)

    @property
    def _shape(self) -> OutcomeShape:
        if not self.primary:
            return OutcomeShape()
        outcome = self.primary.outcome
        names = ["system", *item_columns_of(self.cohort.info.plan)]
        return OutcomeShape(
            has_items=outcome.has_several_items,
            asked_once=self.primary.asked_once,
            is_question=outcome.question is not None,
            is_preference=outcome.is_preference,
            item_groups={name: outcome.values_of(name) for name in names},
        )

    def planned_grouping(self, sample: Sample) -> Grouping:
        if self.planned.compares_items:
            return grouped_by_items(sample, self.planned.by)
        return sample.grouped(self.planned.by, self.planned.block)

    def planned_factorial(self, sample: Sample) -> Factorial | None:
        """Return the analysis whose F test the plan names, if it names one and the factors are wholly crossed."""
        factorials = self.factorials(sample) if self.planned.effect and not self.planned.obstacle else []
        return factorials[0] if factorials else None

    def comparisons(self, sample: Sample) -> list[Comparison]:
        """Return the planned contrasts in a sample, or else every pair of groups that have values."""
        if self.planned.effect or self.planned.obstacle:
            return []
        grouping = self.planned_grouping(sample)
        return [compare(grouping, weights) for weights in self.planned.contrasts_among(self.groups(grouping))]

    @cached_property
    def planned_comparisons(self) -> list[Comparison]:
        return self.comparisons(self.primary) if self.primary else []

    @cached_property
    def confirmatory(self) -> pd.DataFrame:
        """Return a row for each of `planned_comparisons`, or one row for an F test."""
        if not self.primary:
            return columns.frame([], columns.CONFIRMATORY)
        return self.run_planned_test(self.primary, self.planned_comparisons)

    @property
    def is_tested(self) -> bool:
        """Return whether the data allow the confirmatory test of at least one contrast."""
        return bool(self.confirmatory["p"].notna().any())

    def run_planned_test(self, sample: Sample, comparisons: Sequence[Comparison]) -> pd.DataFrame:
        """Return the rows that `confirmatory` would have for this sample and its `comparisons`."""
        planned = self.planned
        shared = {
            "task": self.name,
            "outcome": sample.outcome.name,
            "test": planned.test,
            "design": self.design.kind,
            "by": planned.by,
            "block": planned.block,
        }
        rows = [*self._effect_rows(sample), *map(self._contrast_row, comparisons)]
        table = columns.frame(({**shared, **row} for row in rows), columns.CONFIRMATORY)
        return table.assign(p_holm=holm(table["p"]), equivalence_p_holm=holm(table["equivalence_p"]))

    def _effect_rows(self, sample: Sample) -> Iterator[dict[str, object]]:
        factorial = self.planned_factorial(sample)
        if not factorial:
            return
        for effect in factorial.effects:
            if set(effect.factors) == set(self.planned.effect):
                test = {name: getattr(effect, name) for name in ("f", "df", "error_df", "epsilon", "p")}
                yield {"method": "anova", "contrast": ":".join(effect.factors), "n": factorial.n, **test}

    def _contrast_row(self, comparison: Comparison) -> dict[str, object]:
        planned = self.planned
        test = TESTS[planned.estimator](comparison)
        row: dict[str, object] = {
            "method": planned.method(comparison.weights),
            "contrast": contrast_name(comparison.weights),
            "weights": json.dumps(dict(comparison.weights), ensure_ascii=False),
            "n": comparison.n,
            **comparison.sides(),
            **{name: getattr(test, name) for name in ESTIMATE},
        }
        if planned.margin:
            within_margin = equivalence(test, planned.margin, self.alpha)
            if not planned.shape.is_preference:
                within_margin = comparison.grouping.sample.within_scale(within_margin, comparison.weights)
            row["margin"] = planned.margin
            row |= {f"equivalence_{name}": getattr(within_margin, name) for name in ("low", "high", "p")}
        if planned.test == "equivalence":
            row["p"] = row["equivalence_p"]
        return row


def outcome_format(all_results: Sequence[Results]) -> columns.OutcomeFormat:
    """Return the format for tables that have rows of these tasks."""
    samples = {results.name: results.samples for results in all_results}
    return columns.OutcomeFormat(samples, [results.alpha for results in all_results])


def name_of_test(*all_results: Results) -> str:
    """Return what a report calls its first test, which is confirmatory only where a study file planned it."""
    is_planned = all(results.cohort.info.is_from_study_file for results in all_results)
    return "confirmatory test" if is_planned else "main test"
