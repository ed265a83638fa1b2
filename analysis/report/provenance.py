"""The report's sections that let a reviewer check it: the plan and its deviations, inputs, versions and codebook."""

import json
import platform
import shlex
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from typing import Any

import pandas as pd

from crowdtrial.analysis.report.deviations import (
    Deviation,
    analysis_settings,
    analyst_choices,
    plan_changes,
    sample_sizes,
)
from crowdtrial.analysis.report.model import TASK, Note, Paragraph, ReportColumn, ReportSection, SectionContent, Table
from crowdtrial.analysis.report.wording import count, day, listed
from crowdtrial.analysis.tables.cohort import Cohort
from crowdtrial.analysis.tables.model import Tables
from crowdtrial.config.differences import flat_settings
from crowdtrial.config.plan import TEST_SETTINGS

_LIBRARIES = ("crowdtrial", "numpy", "pandas", "scipy", "matplotlib")
_NOT_FOR_SCREENING = {
    *TEST_SETTINGS,
    "alpha",
    "resamples",
    "many_words",
    "max_outage_seconds",
    "exclude_untimed_outages",
}
"""The settings that still apply when spam screening is skipped."""
_SETTING = ReportColumn("setting", "A key of the study file's [plan] table.", "Setting")
_DEVIATION_COLUMNS = (
    TASK,
    ReportColumn("setting", "A key of the [plan] table, a choice made in the analysis, or a sample size.", "Setting"),
    ReportColumn("planned", "The value that was frozen at launch.", "Planned"),
    ReportColumn("used", "The value that this report used.", "Used"),
)
_PLAN_COLUMNS = (TASK, _SETTING, ReportColumn("value", "The value that this report used.", "Value"))
_INPUT_COLUMNS = (
    ReportColumn("file", "An input file.", "File"),
    ReportColumn("sha256", "The SHA-256 of its bytes.", "SHA-256"),
)
_CODEBOOK_COLUMNS = (
    ReportColumn("table", "A table of the report or of its input.", "First in"),
    ReportColumn("column", "One of its columns.", "Column"),
    ReportColumn("meaning", "What the column holds.", "Meaning"),
)


def plan(cohorts: Sequence[Cohort], opening: Sequence[SectionContent] = ()) -> tuple[ReportSection, list[str]]:
    """Return the section on the analysis plan, and a warning for each task that departs from a frozen one."""
    contents = list(opening)
    changes, warnings = [], []
    for cohort in cohorts:
        frozen = cohort.info.frozen
        if not frozen:
            if not cohort.info.registration:
                contents.append(Paragraph("the tables record no frozen plan and no registration.", lead=cohort.title))
            continue
        own = frozen_deviations(cohort)
        changes += [(cohort.name, each.setting, each.planned, each.actual) for each in own]
        outcome = f"This report has {count(len(own), 'deviation')} from it." if own else "This report follows it."
        when = f" on {day(frozen.at)}" if frozen.at else ""
        text = f"the plan was frozen{when}, with the hash {frozen.hash}. {outcome}"
        contents.append(Paragraph(text, lead=cohort.title))
        if own:
            settings = listed(each.setting for each in own)
            warnings.append(f"{cohort.title}: a deviation from the frozen plan, in {settings}.")
    if changes:
        rows = pd.DataFrame(changes, columns=[column.name for column in _DEVIATION_COLUMNS])
        contents.append(Table("deviations", "Deviations from the frozen plan.", rows, _DEVIATION_COLUMNS))
    return ReportSection("Analysis plan", [*contents, _plan_table(cohorts)]), warnings


def frozen_deviations(cohort: Cohort) -> list[Deviation]:
    """Return what departs from the plan and the quotas that a live launch froze, if it did."""
    info = cohort.info
    if not info.frozen:
        return []
    quotas = info.recruitment.quotas if info.recruitment else {}
    return [*plan_changes(cohort, info.frozen.plan), *analyst_choices(cohort), *sample_sizes(cohort, quotas, quotas)]


def frozen_methods(cohort: Cohort) -> list[str]:
    """Return the methods paragraph's sentence on the deviations of a study that has no registration to report them."""
    deviations = [] if cohort.info.registration else frozen_deviations(cohort)
    if not deviations:
        return []
    described = "; ".join(f"{each.setting} (planned {each.planned}, actual {each.actual})" for each in deviations)
    return [f"The study departs from the plan that was fixed at its launch in {described}."]


def _plan_table(cohorts: Sequence[Cohort]) -> Table:
    """Return the settings in effect. The page has a row for each setting that is set, with every task's value."""
    rows = pd.DataFrame(
        [(cohort.name, *setting) for cohort in cohorts for setting in _in_effect(cohort).items()],
        columns=[column.name for column in _PLAN_COLUMNS],
    )
    distinct = rows.groupby("setting", sort=False)["value"].agg(lambda values: " / ".join(dict.fromkeys(values)))
    page_rows = distinct[distinct != "none"].reset_index()
    return Table("plan", "The settings that this report used.", rows, _PLAN_COLUMNS, folded=True, page_rows=page_rows)


def _in_effect(cohort: Cohort) -> dict[str, str]:
    """Return the settings as text, without those about evidence that nobody has or a screening that was skipped."""
    evidence = {"exclude_automation": "automation_signs", "exclude_possible_repeats": "possible_repeat"}
    settings = flat_settings(analysis_settings(cohort, cohort.info.plan.model_dump(mode="json")))
    idle = {key for key, column in evidence.items() if column not in cohort.people}
    if not cohort.tables["trials"]["untimed"].any():
        idle.add("exclude_untimed_outages")
    if cohort.keep_all:
        idle |= settings.keys() - _NOT_FOR_SCREENING
    return {key: _text(value) for key, value in settings.items() if key not in idle}


def _text(value: object) -> str:
    """Return a setting's value without quotes and outer brackets."""
    if isinstance(value, Mapping):
        return ", ".join(f"{name} = {_text(part)}" for name, part in sorted(value.items()))
    if isinstance(value, list):
        parts = (f"[{_text(part)}]" if isinstance(part, list | Mapping) else _text(part) for part in value)
        return ", ".join(parts) or "none"
    if isinstance(value, str):
        return value
    return f"{value:.12g}" if isinstance(value, float) else str(value).lower()


def provenance(cohorts: Sequence[Cohort], studies: Sequence[Tables], seed: int | None) -> dict[str, Any]:
    """Return what it takes to make the report again. Its `command` is None if some tables were DataFrames."""
    words = ["crowdtrial", "analyze", *(str(tables.folder) for tables in studies), "--out", "report"]
    if cohorts[0].keep_all:
        words.append("--keep-all")
    if seed is not None:
        words += ["--seed", str(seed)]
    for key, value in studies[0].plan_changes.items():
        words += ["--set", f"{key}={value if isinstance(value, str) else json.dumps(value)}"]
    return {
        "command": shlex.join(words) if all(tables.folder for tables in studies) else None,
        "seeds": {cohort.name: cohort.seed for cohort in cohorts},
        "versions": {"Python": platform.python_version()} | {name: version(name) for name in _LIBRARIES},
        "inputs": {
            str(tables.folder / name): digest
            for tables in studies
            for name, digest in tables.hashes.items()
            if tables.folder
        },
    }


def reproduction(facts: Mapping[str, Any], given: Tables, tables: Sequence[Table]) -> ReportSection:
    """Return the section with the command, versions, inputs and codebook. `facts` are from `provenance`."""
    if facts["command"]:
        how = f"To make this report again: {facts['command']}"
    else:
        how = "The tables were passed in from Python, so there is no command or file hash to give."
    seeds = listed(dict.fromkeys(map(str, facts["seeds"].values())))
    versions = listed(f"{name} {number}" for name, number in facts["versions"].items())
    contents: list[SectionContent] = [Note(how), f"Seed {seeds}. Made with {versions}."]
    if facts["inputs"]:
        inputs = pd.DataFrame(list(facts["inputs"].items()), columns=["file", "sha256"])
        contents.append(Table("inputs", "The files that were read.", inputs, _INPUT_COLUMNS))
    return ReportSection("Reproducing this report", [*contents, _codebook(given, tables)])


def _codebook(given: Tables, tables: Sequence[Table]) -> Table:
    entries = [
        (f"{schema.name} (input)", column.name, column.meaning) for schema in given.schemas for column in schema.columns
    ]
    entries += [
        (table.name, column.name, column.meaning) for table in tables for column in table.columns if column.name
    ]
    rows = pd.DataFrame(entries, columns=["table", "column", "meaning"])
    on_page = [table.name for table in tables if table.on_page and table.has_headings]
    return Table(
        "codebook",
        "The codebook: what each column means.",
        rows,
        _CODEBOOK_COLUMNS,
        "These are of the tables on this page. The CSV has every table's columns, and those of the input.",
        folded=True,
        page_rows=rows[rows["table"].isin(on_page)].drop_duplicates(["column", "meaning"]),
    )
