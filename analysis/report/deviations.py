"""How a study departs from its frozen or registered plan, and whether its report comes before the end."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from crowdtrial.analysis.report.model import Finding
from crowdtrial.analysis.report.wording import count, day, listed
from crowdtrial.analysis.tables.cohort import Cohort
from crowdtrial.config.differences import differences
from crowdtrial.config.plan import TEST_SETTINGS
from crowdtrial.config.upgrade import complete_plan

_OVERSHOOT = 0.1
"""Those at work when a quota is met may finish. That explains a sample which is over it by this share, or by one."""
_MOST_LOOKS_NAMED = 5


class Deviation(NamedTuple):
    """Something that was run or analysed otherwise than it was planned."""

    setting: str
    planned: str
    actual: str
    people: int | None = None
    """How many people met the actual value, for a setting of the design."""


def analysis_settings(cohort: Cohort, plan: Mapping[str, Any]) -> dict[str, Any]:
    """Return the settings of a plan that bear on the analysis of these tables."""
    unread = {"hypotheses", "notes"}
    if {"failed_comprehension", "failed_attention_checks"}.isdisjoint(cohort.people.columns):
        unread.add("checks")
    return {key: value for key, value in plan.items() if key not in unread}


def plan_changes(cohort: Cohort, planned: Mapping[str, Any]) -> list[Deviation]:
    """Return the settings of the plan that this report does not use as they were planned."""
    before = analysis_settings(cohort, complete_plan(planned, cohort.info.kind))
    after = analysis_settings(cohort, cohort.info.plan.model_dump(mode="json"))
    return [Deviation(change.setting, change.before, change.after) for change in differences(before, after)]


def analyst_choices(cohort: Cohort) -> Iterator[Deviation]:
    """Yield what the researcher decided outside the plan: no screening, another seed, overrides and early looks."""
    if cohort.keep_all:
        yield Deviation("spam screening", "applied", "skipped")
    if cohort.seed != cohort.info.seed:
        yield Deviation("seed", str(cohort.info.seed), str(cohort.seed))
    overridden = int(cohort.people["overridden"].sum())
    if overridden:
        yield Deviation("overrides", "none", count(overridden, "verdict") + " set by the researcher")
    looks = _looks(cohort)
    if len(looks) > _MOST_LOOKS_NAMED:
        yield Deviation("interim looks", "none", f"{len(looks)}, from {looks[0]} to {looks[-1]}")
    elif looks:
        yield Deviation("interim looks", "none", f"{len(looks)}: {listed(looks)}")


def _looks(cohort: Cohort) -> list[str]:
    """Describe each look at the outcomes before the end, which this report may be itself."""
    earlier = cohort.info.recruitment.interim_looks if cohort.info.recruitment else ()
    looks = [f"{look.how} on {day(look.date)} ({look.finished:,} finished)" for look in earlier]
    if is_interim(cohort):
        looks.append(f"this report ({(cohort.people['status'] == 'complete').sum():,} finished)")
    return looks


def sample_sizes(cohort: Cohort, quotas: Mapping[str, int], quotas_run: Mapping[str, int]) -> Iterator[Deviation]:
    """Yield each sample that is under its planned quota, or over it by more than the stopping rule explains."""
    analysed = _analysed(cohort)
    for name, quota in quotas.items():
        usable = analysed.get(name, 0)
        was_changed = quotas_run.get(name, quota) != quota
        most = quota if was_changed else quota + math.ceil(_OVERSHOOT * quota)
        if not quota <= usable <= most + cohort.info.extra_places.get(name, 0):
            yield Deviation(f"sample size of {name}", str(quota), str(usable))


def _analysed(cohort: Cohort) -> dict[str, int]:
    counts = cohort.people["condition"][~cohort.people["excluded"]].value_counts()
    return {str(name): int(people) for name, people in counts.items()}


def is_interim(cohort: Cohort) -> bool:
    """Say whether these are a live study's tables from a time when more people were still to come or to finish."""
    recruitment = cohort.info.recruitment
    if not recruitment:
        return False
    analysed = _analysed(cohort)
    extra = cohort.info.extra_places
    is_short = any(analysed.get(name, 0) < quota + extra.get(name, 0) for name, quota in recruitment.quotas.items())
    return bool((recruitment.is_open and is_short) or (cohort.people["status"] == "active").any())


def leading_findings(cohort: Cohort) -> Iterator[Finding]:
    """Yield what a reader must know before any result: that it is interim, or is not that of the planned test."""
    info = cohort.info
    if info.recruitment and is_interim(cohort):
        analysed = sum(_analysed(cohort).values())
        planned = count(sum(info.recruitment.quotas.values()), "person", "people")
        yield Finding(
            cohort.title,
            f"these are interim results, from {analysed:,} of the {planned} planned, and the study has not ended. "
            "Stopping or going on because of them would make its p-values too small.",
        )
    binding = info.registration or info.frozen
    changes = _changes_of_test(plan_changes(cohort, binding.plan)) if binding else ""
    if changes:
        planned = "registered" if info.registration else "planned"
        yield Finding(cohort.title, f"this is not the {planned} test: {changes}.")


def _changes_of_test(changes: Sequence[Deviation]) -> str:
    """Describe those of a plan's changes that make another confirmatory test, or return nothing if there are none."""
    return listed(
        f"{change.setting} was {change.planned} and is now {change.actual}"
        for change in changes
        if change.setting in {*TEST_SETTINGS, "alpha"}
    )
