"""The confirmatory test of a study file, so that a plan which cannot be followed is found before anyone is paid."""

from crowdtrial.analysis.kinds import kind_named
from crowdtrial.analysis.outcomes.comparison_design import ComparisonDesign
from crowdtrial.analysis.outcomes.factors import declared_crossing, declared_factors
from crowdtrial.analysis.outcomes.planned import (
    PlannedTest,
    planned_test,
    refuse_impossible,
    refuse_unknown,
)
from crowdtrial.analysis.outcomes.surveys import PREFIX, survey_outcome_names
from crowdtrial.config.errors import UserError
from crowdtrial.config.study import Study


def confirmatory_of(study: Study) -> tuple[str, PlannedTest]:
    """Return the primary outcome's name, which is empty if the kind of task has none, and its test."""
    plan, design = study.plan, ComparisonDesign.of_study(study)
    own, outcome = kind_named(study.task.kind).outcome_names(study), plan.primary_outcome
    if outcome is None:
        outcome = next(iter(own), "")
    else:
        refuse_unknown("primary_outcome", outcome, [*own, *survey_outcome_names(study)], "outcome")
    planned = planned_test(plan, design, asked_once=_is_asked_once(study, outcome))
    factors = declared_factors(study.conditions)
    refuse_impossible(planned, plan, [condition.name for condition in study.conditions], factors)
    if plan.effect and not declared_crossing(study.conditions):
        raise UserError("plan.effect needs a condition for every combination of levels. Add them, or use contrasts.")
    if _is_asked_once(study, outcome) and design.kind == "within" and not plan.contrasts:
        raise UserError(
            f"plan.primary_outcome is {outcome}, which is asked once, so it cannot compare conditions that the same "
            'people meet. Ask it with when = "after_each_block".'
        )
    return outcome, planned


def _is_asked_once(study: Study, outcome: str) -> bool:
    repeated = [each for each in study.questionnaires if each.when not in ("before", "after")]
    names = {PREFIX + part.name for each in repeated for part in each.parts}
    names |= {PREFIX + scale.name for each in repeated for scale in each.scales}
    return outcome.startswith(PREFIX) and outcome not in names and ComparisonDesign.of_study(study).several_blocks
