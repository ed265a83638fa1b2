"""Whether what was run and analysed is what was registered."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import pandas as pd

from crowdtrial.analysis.report.model import SectionContent, Table
from crowdtrial.analysis.report.provenance import deviations
from crowdtrial.analysis.report.wording import count, listed, shown
from crowdtrial.analysis.tables.cohort import Cohort
from crowdtrial.analysis.tables.conduct import Registered, RegistrationInfo
from crowdtrial.config.plan import AnalysisPlan

_NAMED = 5
_COLUMNS = ["task", "setting", "registered", "run", "people"]


@dataclass
class RegistrationCheck:
    """All of it is empty if no study was registered."""

    blocks: list[SectionContent] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    methods: list[str] = field(default_factory=list)
    as_registered: dict[str, bool] = field(default_factory=dict)
    """By task: whether it was registered before anyone took part, and nothing differs."""

    @property
    def verdict(self) -> str:
        """For the subtitle."""
        if not self.as_registered:
            return ""
        return " · as registered" if all(self.as_registered.values()) else " · not as preregistered"


def compare_with_registration(
    cohorts: Sequence[Cohort], replaced_defaults: Mapping[str, tuple[str, str]]
) -> RegistrationCheck:
    result, rows = RegistrationCheck(), []
    for cohort in cohorts:
        if not (registered := cohort.info.registration):
            continue
        own = list(_differences(cohort, registered))
        if replaced := replaced_defaults.get(cohort.name):
            own.append(("primary outcome", replaced[0], replaced[1], None))
        rows += [(cohort.name, *row) for row in own]
        names = list(dict.fromkeys(setting for setting, *_ in own))
        where = listed(names if len(names) <= _NAMED else [*names[:_NAMED], f"{len(names) - _NAMED} more"])
        outcome = f"differs from the registration in {where}" if own else "is what was registered"
        told = [f"The design and plan were registered {_when(registered)}."]
        if registered.pilot_before:
            told.append(f"A pilot of {count(registered.pilot_before, 'person', 'people')} came before it.")
        told.append(f"What was run and analysed {outcome}.")
        amended = [f"It replaced {count(registered.replaced, 'earlier one')}."] if registered.replaced else []
        amended += [f"Another registration was written {_when(each)}; it does not count." for each in registered.later]
        result.blocks.append(" ".join([f"{cohort.title}:", *told, *amended, f"The hash is {registered.hash}."]))
        result.methods += told if len(cohorts) == 1 else [f"{cohort.name}:", *told]
        result.as_registered[cohort.name] = not own and not registered.people_before
        if registered.people_before:
            result.warnings.append(f"{cohort.title}: registered {_when(registered)}, so it is no preregistration.")
        if own:
            result.warnings.append(f"{cohort.title}: what was run and analysed {outcome}.")
    if rows:
        data = pd.DataFrame(rows, columns=_COLUMNS).astype({"people": "Int64"})
        table = shown(
            data,
            {
                "Setting": "setting",
                "Registered": "registered",
                "Run": lambda row: (
                    row.run if pd.isna(row.people) else f"{row.run} ({count(row.people, 'participant')})"
                ),
            },
        )
        result.blocks.append(Table("registration", "What differs from the registration.", data, table))
    return result


def _when(registered: Registered) -> str:
    before = registered.people_before
    who = f"after {count(before, 'person', 'people')} had taken part" if before else "before anyone took part"
    return f"on {registered.date.day} {registered.date:%B %Y}, {who}"


def _differences(cohort: Cohort, registered: RegistrationInfo) -> Iterator[tuple[str, str, str, int | None]]:
    for change in registered.differences:
        yield change.setting, change.before, change.after, change.people
    plan, used = AnalysisPlan().model_dump(mode="json") | registered.plan, cohort.info.plan
    if (hypotheses := list(plan["hypotheses"])) != list(used.hypotheses):
        yield "plan.hypotheses", " ".join(hypotheses) or "none", " ".join(used.hypotheses) or "none", None
    if plan["notes"] != used.notes:
        yield "plan.notes", plan["notes"] or "none", used.notes or "none", None
    for setting, before, after in deviations(cohort, plan):
        yield f"plan.{setting}" if setting.partition(".")[0] in plan else setting, before, after, None
    if cohort.info.replay:
        yield "learner", "as run", cohort.info.replay.description, None
    kept = cohort.people["condition"][~cohort.people["excluded"]].value_counts()
    for name, quota in registered.quotas.items():
        usable, target = int(kept.get(name, 0)), registered.quotas_run.get(name, quota)
        # The stopping rule lets those at work finish, so a sample may be a little over an unchanged quota.
        if usable < quota or (usable > quota and target != quota):
            yield f"sample size of {name}", str(quota), str(usable), None
