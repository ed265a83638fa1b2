"""Whether what was run and analysed is what was registered."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pandas as pd

from crowdtrial.analysis.report.model import TASK, Paragraph, ReportColumn, SectionContent, Table
from crowdtrial.analysis.report.provenance import deviations
from crowdtrial.analysis.report.wording import count, listed
from crowdtrial.analysis.tables.cohort import Cohort
from crowdtrial.analysis.tables.conduct import Registered, RegistrationInfo
from crowdtrial.config.differences import differences
from crowdtrial.config.upgrade import complete_plan

_MOST_SETTINGS_NAMED = 5


class _Departure(NamedTuple):
    """Something that was run or analysed otherwise than it was registered."""

    setting: str
    registered: str
    run: str
    people: int | None = None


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
        departures = list(_departures(cohort, registered))
        if cohort.name in replaced_defaults:
            departures.append(_Departure("primary outcome", *replaced_defaults[cohort.name]))
        rows += [(cohort.name, *departure) for departure in departures]

        outcome = _outcome(departures)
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


def _outcome(departures: Sequence[_Departure]) -> str:
    """Return the rest of a sentence that begins with "What was run and analysed"."""
    if not departures:
        return "is what was registered"
    names = list(dict.fromkeys(departure.setting for departure in departures))
    if len(names) > _MOST_SETTINGS_NAMED:
        names = [*names[:_MOST_SETTINGS_NAMED], f"{len(names) - _MOST_SETTINGS_NAMED} more"]
    return f"differs from the registration in {listed(names)}"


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
    return f"on {registered.date.day} {registered.date:%B %Y}, {who}"


def _departures(cohort: Cohort, registered: RegistrationInfo) -> Iterator[_Departure]:
    for change in registered.differences:
        yield _Departure(change.setting, change.before, change.after, change.people)
    plan = complete_plan(registered.plan, cohort.info.kind)
    texts = {"hypotheses", "notes"}
    planned_texts = {key: value for key, value in plan.items() if key in texts}
    for difference in differences(planned_texts, cohort.info.plan.model_dump(mode="json", include=texts)):
        yield _Departure(f"plan.{difference.setting}", difference.before, difference.after)
    for setting, before, after in deviations(cohort, plan):
        is_of_the_plan = setting.partition(".")[0] in plan
        yield _Departure(f"plan.{setting}" if is_of_the_plan else setting, before, after)
    if cohort.info.replay:
        yield _Departure("learner", "as run", cohort.info.replay.description)
    yield from _sample_sizes(cohort, registered)


def _sample_sizes(cohort: Cohort, registered: RegistrationInfo) -> Iterator[_Departure]:
    analysed = cohort.people["condition"][~cohort.people["excluded"]].value_counts()
    for name, quota in registered.quotas.items():
        usable = int(analysed.get(name, 0))
        quota_changed = registered.quotas_run.get(name, quota) != quota
        # The stopping rule lets those at work finish, so a sample may be a little over an unchanged quota.
        if usable < quota or (usable > quota and quota_changed):
            yield _Departure(f"sample size of {name}", str(quota), str(usable))
