"""Who is analysed, and why not. Excluding someone never affects their pay.

The verdicts, the methods paragraph and the preregistration all come from `rules_in_force`.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import pandas as pd

from crowdtrial.analysis.common_rules import StudyFacts, common_evidence, common_rules
from crowdtrial.analysis.kinds import kind_named
from crowdtrial.analysis.report.model import TASK, ReportColumn
from crowdtrial.analysis.screening_rules import ScreeningRule, broken_rules
from crowdtrial.analysis.tables.cohort import Cohort
from crowdtrial.analysis.tables.info import StudyInfo
from crowdtrial.analysis.tables.model import AUTOMATION, PARTICIPANTS, Tables, in_trials
from crowdtrial.config.plan import AnalysisPlan
from crowdtrial.config.study import Study

_OVERRIDE = "researcher's decision"


@dataclass(frozen=True)
class RulesInForce:
    common: Sequence[ScreeningRule]
    """The rules of every kind of task. They judge a person's whole visit, and take precedence."""
    of_kind: Sequence[ScreeningRule]
    """The kind's own rules, which judge each trial."""


def rules_in_force(kind: str, plan: AnalysisPlan, study: StudyFacts) -> RulesInForce:
    return RulesInForce(common_rules(plan, study), kind_named(kind).screening.rules(plan))


def screen(tables: Tables, *, keep_all: bool = False) -> pd.DataFrame:
    """Return a row for each participant: `excluded`, `reason`, the `rule` behind it, `overridden`, and the evidence.

    In order of precedence: an unfinished trial is out, then an override decides, then an outage or a lost
    connection, then spam screening, which `keep_all` skips. Each verdict depends only on that person's rows, given the
    classes in `study.json`. Automation, repeats and late actions have columns only in a study that has any.
    """
    tables = tables.without_practice()
    people = tables["participants"].set_index("participant")
    rules = rules_in_force(tables.info.kind, tables.info.plan, StudyFacts.of_tables(tables))
    of_kind = _screen_trials(tables, rules.of_kind).reindex(people.index)
    verdicts = of_kind[["reason", "rule"]].fillna("").astype(str)
    if keep_all:
        verdicts.loc[:, :] = ""

    evidence = common_evidence(tables)
    common = [rule for rule in rules.common if not (keep_all and rule.is_spam_rule)]
    for participant, broken in zip(evidence.index, broken_rules(common, evidence), strict=True):
        if broken:
            rule, reason = broken[0]
            verdicts.loc[participant, ["rule", "reason"]] = [rule.name, reason]

    overrides = _overrides(tables)
    verdicts.loc[overrides.index, ["rule", "reason"]] = overrides
    verdicts["excluded"] = verdicts["rule"] != ""
    verdicts["overridden"] = people.index.isin(overrides.index)

    unused = [name for name in ("late_actions", "possible_repeat") if not evidence[name].any()]
    parts = [
        verdicts,
        people[["task", "condition"]],
        of_kind.drop(columns=["rule", "reason"]),
        evidence.drop(columns=unused),
    ]
    whole = pd.concat(parts, axis=1).reset_index()
    return whole[[column.name for column in verdict_columns(tables.info.kind) if column.name in whole]]


def verdict_columns(kind: str) -> list[ReportColumn]:
    """Return every column that `screen` can give for this kind of task, in order."""
    given = {column.name: ReportColumn(column.name, column.meaning) for column in PARTICIPANTS.columns}
    automation = [column for column in AUTOMATION.columns if column.name not in ("participant", "block")]
    return [
        given["participant"],
        ReportColumn("excluded", "Whether the person is left out of the analysis."),
        ReportColumn("reason", "Why, in a sentence."),
        ReportColumn("rule", "The first rule that excludes the person."),
        ReportColumn("overridden", "Whether the researcher decided, in overrides.csv."),
        TASK,
        given["condition"],
        given["status"],
        *kind_named(kind).screening.columns,
        ReportColumn(
            "evidence_block", "The block that the evidence is from: the first that excludes, or else the last."
        ),
        ReportColumn("failed_comprehension", "Whether the person failed every attempt at the comprehension check."),
        ReportColumn("failed_attention_checks", "How many of the questionnaires' attention checks the person failed."),
        given["away_seconds"],
        given["outage_seconds"],
        ReportColumn("late_actions", "Actions that came after the trial had closed."),
        given["possible_repeat"],
        ReportColumn(
            "automation_signs", "The signs of a bot that the person shows, whether or not the plan excludes for them."
        ),
        *(ReportColumn(column.name, column.meaning) for column in automation),
    ]


def _overrides(tables: Tables) -> pd.DataFrame:
    """Return the `rule` and `reason` of the researcher's last decision about each person who finished."""
    people = tables["participants"]
    finished = people["participant"][people["status"] == "complete"]
    decisions = tables["overrides"].drop_duplicates("participant", keep="last").set_index("participant")
    decisions = decisions[decisions.index.isin(finished)]
    verdicts = [
        (_OVERRIDE, f"Excluded by the researcher: {reason}") if excluded else ("", f"Kept by the researcher: {reason}")
        for excluded, reason in zip(decisions["excluded"], decisions["reason"], strict=True)
    ]
    return pd.DataFrame(verdicts, decisions.index, ["rule", "reason"], dtype=str)


def _screen_trials(tables: Tables, rules: Sequence[ScreeningRule]) -> pd.DataFrame:
    """Return each person's evidence, `rule` and `reason` under the kind's own rules.

    With several blocks, the evidence is that of the first block which excludes the person, or else of their last.
    """
    trials = tables["trials"]
    if not tables.has_sequences or trials.empty:
        return _screen_one_trial_each(tables, rules)
    screened = pd.concat(
        _screen_one_trial_each(tables.as_one_trial(own), rules).assign(evidence_block=own["block"].iloc[0])
        for _, own in trials.groupby(["block", "corpus"])
    )
    keys = pd.DataFrame({"participant": screened.index, "block": screened["evidence_block"].to_numpy()})
    is_complete = in_trials(keys, trials[trials["status"] == "complete"])
    screened.loc[~is_complete, ["rule", "reason"]] = ""

    excluding = screened[screened["rule"] != ""]
    block_reasons = "Block " + excluding["evidence_block"].astype(str) + ": " + excluding["reason"].astype(str)
    reasons = block_reasons.groupby(level=0).agg(" ".join)
    by_preference = pd.concat([excluding, screened[::-1]])
    chosen = by_preference[~by_preference.index.duplicated()]
    return chosen.assign(reason=reasons.reindex(chosen.index, fill_value=""))


def _screen_one_trial_each(tables: Tables, rules: Sequence[ScreeningRule]) -> pd.DataFrame:
    """Return the kind's evidence, with the name of the first rule that each person breaks and the reasons of all."""
    evidence = kind_named(tables.info.kind).screening.evidence(tables)
    broken = broken_rules(rules, evidence)
    return evidence.assign(
        rule=[own[0][0].name if own else "" for own in broken],
        reason=[" ".join(reason for _, reason in own) for own in broken],
    )


def screening_doubts(verdicts: pd.DataFrame, info: StudyInfo) -> Iterator[tuple[str, str]]:
    """Yield a task and a sentence wherever the verdicts from `screen` show that a rule does not fit that task."""
    doubts = kind_named(info.kind).screening.doubts
    for task, finished in verdicts[verdicts["status"] == "complete"].groupby("task", sort=False):
        for text in doubts(finished, info.plan):
            yield str(task), text


def exclusion_rules(study: Study) -> list[str]:
    """Describe a study's rules for its preregistration, each as the rest of a sentence that begins with `whoever`."""
    rules = rules_in_force(study.task.kind, study.plan, StudyFacts.of_study(study))
    return _descriptions([*rules.common, *rules.of_kind])


def screening_methods(cohorts: Sequence[Cohort]) -> str:
    """Return the methods paragraph's sentences on screening. What several tasks share is said once."""
    sentences = [sentence for cohort in cohorts for sentence in _methods_sentences(cohort)]
    return " ".join(dict.fromkeys(sentences))


def _methods_sentences(cohort: Cohort) -> Iterator[str]:
    kind = kind_named(cohort.info.kind)
    in_force = rules_in_force(cohort.info.kind, cohort.info.plan, StudyFacts.of_tables(cohort.tables))
    has_task = kind.has_data(cohort.tables)
    rules = [*in_force.common, *in_force.of_kind] if has_task else in_force.common
    applied = [rule for rule in rules if rule.can_apply_to(cohort.people)]
    if cohort.keep_all:
        applied = [rule for rule in applied if not rule.is_spam_rule]
    *others, last = _descriptions(applied)
    yield f"Screening excluded whoever {'; '.join(others)}; or {last}."
    if cohort.keep_all:
        yield "No spam screening was applied."
    elif has_task and kind.screening.remark:
        yield kind.screening.remark


def _descriptions(rules: Iterable[ScreeningRule]) -> list[str]:
    return list(dict.fromkeys(rule.description for rule in rules))
