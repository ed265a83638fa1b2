"""The report's sections that let a reviewer check it: the plan and its deviations, inputs, versions and codebook."""

import json
import platform
import shlex
from collections.abc import Iterator, Mapping, Sequence
from importlib.metadata import version
from typing import Any

import pandas as pd

from crowdtrial.analysis.report.model import Note, ReportSection, SectionContent, Table
from crowdtrial.analysis.report.wording import count, listed, shown
from crowdtrial.analysis.tables.cohort import Cohort
from crowdtrial.analysis.tables.model import AUTOMATION, PARTICIPANTS, Tables
from crowdtrial.config.plan import KINDS_OF_SETTING, AnalysisPlan

_LIBRARIES = ("crowdtrial", "numpy", "pandas", "scipy", "matplotlib")
_LATER_SETTINGS = {
    *("exclude_automation", "exclude_possible_repeats"),
    *("test", "contrasts", "effect", "block", "equivalence_margin"),
}
_GLOSSARY = {
    "task": "The task. With two folders of one task, also what tells them apart.",
    "randomised": "People who were given the condition.",
    "active": "People still at work when the tables were exported.",
    "withdrawn": "People who withdrew, and whose data are not in the tables.",
    "finished": "People whose trial is complete.",
    "flow.excluded": "People who finished and were excluded.",
    "analysed": "People who finished and were not excluded.",
    "why": "The rules that excluded people, with counts.",
    "dropout.test": "drop-out (of everyone whose trial has ended) or exclusion (of those who finished).",
    "dropout.p": "Fisher's test of equal rates in all conditions.",
    "exact": "False where the size of the data called for an approximation.",
    "excluded": "Whether the person is left out of the analysis.",
    "reason": "Why, in a sentence.",
    "rule": "The first rule that excludes the person.",
    "overridden": "Whether the researcher decided, in overrides.csv.",
    "evidence_block": "The block that the evidence is from: the first that excludes, or else the last.",
    "failed_comprehension": "Whether the person failed every attempt at the comprehension check.",
    "failed_attention_checks": "How many of the questionnaires' attention checks the person failed.",
    "late_actions": "Actions that came after the trial had closed.",
    "automation_signs": "The signs of a bot that the person shows, whether or not the plan excludes for them.",
    "question": "A survey or demographic column of participants.csv.",
    "answer": "An answer, or a summary of numeric answers.",
    "n": "The number of people.",
    "asked": "The number of people analysed.",
    "setting": "A key of the study file's [plan] table.",
    "plan.value": "The value that this report used.",
    "planned": "The value that was frozen at launch.",
    "used": "The value that this report used.",
    "registration.setting": "A key of the study file, a choice made in the analysis, or a sample size.",
    "registration.registered": "Its value in the registration. A long text is cut to the place that differs.",
    "registration.run": "Its value as the study was run and analysed.",
    "registration.people": "How many participants met this value, for a setting of the design.",
    "file": "An input file.",
    "sha256": "The SHA-256 of its bytes.",
}


def plan(cohorts: Sequence[Cohort], opening: Sequence[SectionContent] = ()) -> tuple[ReportSection, list[str]]:
    """The section on the analysis plan, and a warning for each task that departs from a frozen one."""
    blocks = list(opening)
    changes, warnings = [], []
    for cohort in cohorts:
        if not (frozen := cohort.info.frozen):
            if not cohort.info.registration:
                blocks.append(f"{cohort.title}: the tables record no frozen plan and no registration.")
            continue
        own = list(deviations(cohort, frozen.plan))
        changes += [(cohort.name, *change) for change in own]
        outcome = f"This report has {count(len(own), 'deviation')} from it." if own else "This report follows it."
        blocks.append(f"{cohort.title}: the plan was frozen at {frozen.at}, with the hash {frozen.hash}. {outcome}")
        if own:
            warnings.append(f"{cohort.title}: a deviation from the frozen plan, in {listed(key for key, *_ in own)}.")
    if changes:
        data = pd.DataFrame(changes, columns=["task", "setting", "planned", "used"])
        table = shown(data, {"Setting": "setting", "Planned": "planned", "Used": "used"})
        blocks.append(Table("deviations", "Deviations from the frozen plan.", data, table))
    settings = pd.DataFrame(
        [(cohort.name, *setting) for cohort in cohorts for setting in _in_effect(cohort).items()],
        columns=["task", "setting", "value"],
    )
    distinct = settings.groupby("setting", sort=False)["value"].agg(lambda values: " / ".join(dict.fromkeys(values)))
    table = shown(distinct[distinct != "none"].reset_index(), {"Setting": "setting", "Value": "value"})
    blocks.append(Table("plan", "The settings that this report used.", settings, table, folded=True))
    return ReportSection("Analysis plan", blocks), warnings


def _settings(cohort: Cohort) -> dict[str, str]:
    """The plan, without what belongs to other kinds of task."""
    unread = (key for key, kinds in KINDS_OF_SETTING.items() if cohort.info.kind not in kinds)
    settings = cohort.info.plan.model_dump(mode="json", exclude={"hypotheses", "notes", *unread})
    has_checks = not {"failed_comprehension", "failed_attention_checks"}.isdisjoint(cohort.people.columns)
    own = {cohort.info.kind, "checks"} if has_checks else {cohort.info.kind}
    return _flat({key: part for key, part in settings.items() if key in own or not isinstance(part, dict)})


def _in_effect(cohort: Cohort) -> dict[str, str]:
    """The settings, without those about evidence that nobody has, a screening that was skipped, or no classifier."""
    needs = {"exclude_automation": "automation_signs", "exclude_possible_repeats": "possible_repeat"}
    settings, kind = _settings(cohort), cohort.info.kind
    idle = {key for key, column in needs.items() if column not in cohort.people}
    if cohort.keep_all:
        screening = {*KINDS_OF_SETTING, *needs, "max_away_seconds"} - {"many_words"}
        idle |= {key for key in settings if key in screening or key.startswith((f"{kind}.", "checks."))}
    if kind != "teaching" and cohort.info.plan.primary_outcome == AnalysisPlan().primary_outcome:
        idle.add("primary_outcome")
    return {key: value for key, value in settings.items() if key not in idle}


def deviations(cohort: Cohort, frozen: Mapping[str, Any]) -> Iterator[tuple[str, str, str]]:
    """A plan that was frozen before a setting existed had its default."""
    unplanned = AnalysisPlan().model_dump(mode="json", include=_LATER_SETTINGS)
    planned = _flat(unplanned | dict(frozen))
    for key, used in _settings(cohort).items():
        if planned.get(key, used) != used:
            yield key, planned[key], used
    if cohort.keep_all:
        yield "spam screening", "applied", "skipped"
    if cohort.seed != cohort.info.seed:
        yield "seed", str(cohort.info.seed), str(cohort.seed)
    if overridden := int(cohort.people["overridden"].sum()):
        yield "overrides", "none", count(overridden, "verdict") + " set by the researcher"


def _flat(settings: Mapping[str, Any], prefix: str = "") -> dict[str, str]:
    def text(value: object) -> str:
        if isinstance(value, Mapping):
            return ", ".join(f"{name} = {text(part)}" for name, part in sorted(value.items()))
        if isinstance(value, list | tuple):
            parts = (f"[{text(part)}]" if isinstance(part, list | tuple | Mapping) else text(part) for part in value)
            return ", ".join(parts) or "none"
        if isinstance(value, str):
            return value
        return f"{value:.12g}" if isinstance(value, float) else str(value).lower()

    flat: dict[str, str] = {}
    for key, value in settings.items():
        flat |= _flat(value, f"{prefix}{key}.") if isinstance(value, Mapping) else {prefix + key: text(value)}
    return flat


def provenance(cohorts: Sequence[Cohort], studies: Sequence[Tables], seed: int | None) -> dict[str, Any]:
    """`command` is None when some tables were DataFrames."""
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


def reproduction(
    facts: Mapping[str, Any], given: Tables, tables: Sequence[Table], glossary: Mapping[str, str]
) -> ReportSection:
    seeds = listed(dict.fromkeys(map(str, facts["seeds"].values())))
    blocks: list[SectionContent] = [
        Note(f"To make this report again: {facts['command']}")
        if facts["command"]
        else Note("The tables were passed in from Python, so there is no command or file hash to give."),
        f"Seed {seeds}. Made with {listed(f'{name} {number}' for name, number in facts['versions'].items())}.",
    ]
    if facts["inputs"]:
        inputs = pd.DataFrame(list(facts["inputs"].items()), columns=["file", "sha256"])
        table = shown(inputs, {"File": "file", "SHA-256": "sha256"})
        blocks.append(Table("inputs", "The files that were read.", inputs, table))
    return ReportSection("Reproducing this report", [*blocks, _codebook(given, tables, glossary)])


def _codebook(given: Tables, tables: Sequence[Table], glossary: Mapping[str, str]) -> Table:
    entries = [
        (f"{schema.name} (input)", column.name, column.meaning) for schema in given.schemas for column in schema.columns
    ]
    known = {column.name: column.meaning for column in (*PARTICIPANTS.columns, *AUTOMATION.columns)}
    known |= _GLOSSARY | dict(glossary)
    for each in tables:
        if isinstance(each.columns, Sequence):
            entries += [(each.name, column.name, column.meaning) for column in each.columns if column.name]
        else:
            for key in each.data.columns:
                entries.append((each.name, key, known.get(f"{each.name}.{key}", known.get(key, ""))))
    data = pd.DataFrame(entries, columns=["table", "column", "meaning"])
    on_page = [table.name for table in tables if table.on_page and table.has_headings]
    distinct = data[data["table"].isin(on_page)].drop_duplicates(["column", "meaning"])
    table = shown(distinct, {"First in": "table", "Column": "column", "Meaning": "meaning"})
    footnote = "These are of the tables on this page. The CSV has every table's columns, and those of the input."
    return Table("codebook", "The codebook: what each column means.", data, table, footnote, folded=True)
