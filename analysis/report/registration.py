"""Whether what was run and analysed is what was registered."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from crowdtrial.analysis.report.deviations import Deviation, analyst_choices, plan_changes, sample_sizes
from crowdtrial.analysis.report.model import TASK, Paragraph, ReportColumn, SectionContent, Table
from crowdtrial.analysis.report.wording import count, day, listed
from crowdtrial.analysis.tables.cohort import Cohort
from crowdtrial.analysis.tables.conduct import Registered, RegistrationInfo
from crowdtrial.config.differences import differences
from crowdtrial.config.upgrade import complete_plan

_MOST_DESIGN_SETTINGS_NAMED = 5


def _run_with_people(row: Any) -> str:
    return str(row.run) if pd.isna(row.people) else f"{row.run} ({count(row.people, 'participant')})"


_COLUMNS = (
    TASK,
    ReportColumn("setting", "A key of the study file, a choice made in the analysis, or a sample size.", "Setting"),
    ReportColumn(
        "registered", "Its value in the registration. A long text is cut to the place that differs.", "Registered"
    ),
    ReportColumn("run", "Its value as the study was run and analysed.", "Run", _run_with_people),
    ReportColumn("people", "How many participants met this value, for a setting of the design."),
)


@dataclass
class RegistrationCheck:
    """What the report says of the registrations. All of it is empty if no study was registered."""

    blocks: list[SectionContent] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    methods: list[str] = field(default_factory=list)
    as_registered: dict[str, bool] = field(default_factory=dict)
    """Says for each task whether it was registered before anyone took part, and nothing differs."""

    @property
    def verdict(self) -> str:
        """Return the end of the report's subtitle."""
        if not self.as_registered:
            return ""
        return " · as registered" if all(self.as_registered.values()) else " · not as preregistered"


def compare_with_registration(
    cohorts: Sequence[Cohort], replaced_defaults: Mapping[str, tuple[str, str]]
) -> RegistrationCheck:
    """Compare each task with its registration. `replaced_defaults` is the one of `Chapter`."""
    result = RegistrationCheck()
    rows = []
    for cohort in cohorts:
        registered = cohort.info.registration
        if not registered:
            continue
        of_design = [Deviation(each.setting, each.before, each.after, each.people) for each in registered.differences]
        of_analysis = list(_deviations_of_analysis(cohort, registered))
        if cohort.name in replaced_defaults:
            of_analysis.insert(0, Deviation("primary outcome", *replaced_defaults[cohort.name]))
        departures = [*of_analysis, *of_design]
        rows += [(cohort.name, *departure) for departure in departures]

        outcome = _outcome(of_analysis, of_design)
        methods = [*_history(registered), f"What was run and analysed {outcome}."]
        sentences = [*methods, *_other_registrations(registered), f"The hash is {registered.hash}."]
        result.blocks.append(Paragraph(" ".join(sentences), lead=cohort.title))
        result.methods += methods if len(cohorts) == 1 else [f"{cohort.name}:", *methods]
        result.as_registered[cohort.name] = not departures and not registered.people_before
        if registered.people_before:
            result.warnings.append(f"{cohort.title}: registered {_when(registered)}, so it is no preregistration.")
        if departures:
            result.warnings.append(f"{cohort.title}: what was run and analysed {outcome}.")
    if rows:
        data = pd.DataFrame(rows, columns=[column.name for column in _COLUMNS]).astype({"people": "Int64"})
        result.blocks.append(Table("registration", "What differs from the registration.", data, _COLUMNS))
    return result


def _outcome(of_analysis: Sequence[Deviation], of_design: Sequence[Deviation]) -> str:
    """Return the rest of a sentence that begins with "What was run and analysed". Only the design's list is cut."""
    if not of_analysis and not of_design:
        return "is what was registered"
    design = list(dict.fromkeys(each.setting for each in of_design))
    unnamed = len(design) - _MOST_DESIGN_SETTINGS_NAMED
    if unnamed > 1:
        design[_MOST_DESIGN_SETTINGS_NAMED:] = [f"{unnamed} more settings of the design"]
    return f"differs from the registration in {listed([*(each.setting for each in of_analysis), *design])}"


def _history(registered: RegistrationInfo) -> Iterator[str]:
    yield f"The design and plan were registered {_when(registered)}."
    if registered.pilot_before:
        yield f"A pilot of {count(registered.pilot_before, 'person', 'people')} came before it."


def _other_registrations(registered: RegistrationInfo) -> Iterator[str]:
    if registered.replaced:
        yield f"It replaced {count(registered.replaced, 'earlier one')}."
    for later in registered.later:
        yield f"Another registration was written {_when(later)}; it does not count."


def _when(registered: Registered) -> str:
    before = registered.people_before
    who = f"after {count(before, 'person', 'people')} had taken part" if before else "before anyone took part"
    return f"on {day(registered.date)}, {who}"


def _deviations_of_analysis(cohort: Cohort, registered: RegistrationInfo) -> Iterator[Deviation]:
    """Yield what differs in the plan, in the researcher's choices and in the sample."""
    for change in plan_changes(cohort, registered.plan):
        yield change._replace(setting=f"plan.{change.setting}")
    texts = {"hypotheses", "notes"}
    planned = {key: value for key, value in complete_plan(registered.plan, cohort.info.kind).items() if key in texts}
    for difference in differences(planned, cohort.info.plan.model_dump(mode="json", include=texts)):
        yield Deviation(f"plan.{difference.setting}", difference.before, difference.after)
    yield from analyst_choices(cohort)
    if cohort.info.replay:
        yield Deviation("learner", "as run", cohort.info.replay.description)
    yield from sample_sizes(cohort, registered.quotas, registered.quotas_run)
