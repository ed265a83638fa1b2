"""The confirmatory test of a study file, so that a plan which cannot be followed is found before anyone is paid."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from crowdtrial.analysis.kinds import kind_named
from crowdtrial.analysis.outcomes.comparison_design import ComparisonDesign
from crowdtrial.analysis.outcomes.planned import PlannedTest, item_columns_of, planned_test, refuse_unknown, splits_of
from crowdtrial.analysis.outcomes.surveys import PREFIX, survey_outcome_names
from crowdtrial.analysis.tables.outcome import OutcomeShape
from crowdtrial.config.errors import UserError
from crowdtrial.config.plan import MIN_TESTED
from crowdtrial.config.study import Study

ItemValues = Callable[[], Mapping[str, Sequence[str]]]
"""This reads the corpus, and returns the values of `system` and of each other column of a study's items."""


def confirmatory_of(study: Study, item_values: ItemValues | None = None) -> tuple[str, PlannedTest]:
    """Return the primary outcome's name, which is empty if the kind of task has none, and its test.

    Without `item_values`, what the plan says of systems and of columns of the items is taken on trust.
    """
    plan, design, kind = study.plan, ComparisonDesign.of_study(study), kind_named(study.task.kind)
    own, outcome = kind.outcome_names(study), plan.primary_outcome
    if outcome is None:
        outcome = next(iter(own), "")
    else:
        refuse_unknown("primary_outcome", outcome, [*own, *survey_outcome_names(study)], "outcome")
    shape = kind.outcome_shape(study, outcome) if outcome in own else _survey_shape(study, outcome, design)
    if item_values and (shape.item_groups or item_columns_of(plan)):
        values = item_values()
        for column in item_columns_of(plan):
            refuse_unknown(
                "split_by" if column in splits_of(plan) else "compare", column, values, "column of the items"
            )
        shape = replace(shape, item_groups={name: values.get(name, ()) for name in shape.item_groups})
    return outcome, planned_test(plan, design, shape, study.conditions)


def refuse_untestable(study: Study, outcome: str, planned: PlannedTest) -> None:
    """Refuse a plan that asks for a test which no data could give. A study with nothing to compare needs no test."""
    plan = study.plan
    asks_for_a_test = plan.test or plan.contrasts or plan.effect or plan.equivalence_margin or planned.compares_items
    if planned.obstacle and (asks_for_a_test or planned.has_two_groups):
        raise UserError(f"The report could not test {outcome} as planned: {planned.obstacle} Change [plan].")


def quota_warning(study: Study, planned: PlannedTest) -> str:
    """Return a warning if full quotas would leave a group too small for the confirmatory test, or else nothing."""
    if planned.obstacle or planned.compares_items:
        return ""
    quotas = study.quotas
    contrasts = planned.contrasts_among(planned.names)
    groups = [group for weights in contrasts for group in planned.sequences_of_groups(weights)]
    fewest = min(sum(quotas.get(name, 0) for name in group) for group in groups)
    if fewest >= MIN_TESTED:
        return ""
    return (
        f"The confirmatory test needs {MIN_TESTED} people in each group, and the quotas give one group only {fewest}. "
        "Raise them, or the report will have no p-value for it."
    )


def _survey_shape(study: Study, outcome: str, design: ComparisonDesign) -> OutcomeShape:
    for page in study.questionnaires:
        names = [part.name for part in page.parts] + [scale.name for scale in page.scales]
        if outcome.removeprefix(PREFIX) in names:
            asked_once = page.when in ("before", "after") and design.several_blocks
            return OutcomeShape(has_items=page.when == "after_each_item", asked_once=asked_once)
    return OutcomeShape()
