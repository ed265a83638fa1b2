"""Who is analysed, and why not. Someone who is excluded is still paid, but cannot win the best-score bonus.

The verdicts, the methods paragraph and the preregistration all come from `rules_in_force`.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import pandas as pd

from crowdtrial.analysis.common_screening_rules import StudyFacts, common_evidence, common_screening_rules
from crowdtrial.analysis.guessers import ERROR_COUNTS, ODDS, guessing_odds
from crowdtrial.analysis.kinds import kind_named
from crowdtrial.analysis.report.methods import said_of_tasks
from crowdtrial.analysis.report.model import TASK, ReportColumn
from crowdtrial.analysis.report.wording import count, listed
from crowdtrial.analysis.screening_rules import ScreeningRule, applied_rules, broken_rules
from crowdtrial.analysis.tables.cohort import Cohort, original_of
from crowdtrial.analysis.tables.info import StudyInfo
from crowdtrial.analysis.tables.model import AUTOMATION, PARTICIPANTS, Tables
from crowdtrial.config.plan import AnalysisPlan, GuessingPlan
from crowdtrial.config.study import Study

_OVERRIDE = "researcher's decision"
_SHOWN_ONLY_IF_ANY = ("late_actions", "possible_repeat", "unanswered_attention_checks")


@dataclass(frozen=True)
class RulesInForce:
    common: Sequence[ScreeningRule]
    """The rules of every kind of task. They judge a person's whole visit, and take precedence."""
    of_kind: Sequence[ScreeningRule]
    """The kind's own rules, which judge each trial."""


def rules_in_force(kind: str, plan: AnalysisPlan, study: StudyFacts) -> RulesInForce:
    return RulesInForce(common_screening_rules(plan, study), kind_named(kind).screening.rules(plan))


@dataclass(frozen=True)
class Screening:
    verdicts: pd.DataFrame
    """The table that `screen` returns."""
    rules_applied: list[str]
    """The description of each rule that had evidence to judge someone by."""
    error_counts: pd.DataFrame
    """The `ERROR_COUNTS` and `ODDS` of these people's finished trials. It is empty with no guessing rule."""


def screen(tables: Tables, *, keep_all: bool = False) -> pd.DataFrame:
    """Return a row for each participant: `excluded`, `reason`, the `rule` behind it, `overridden`, and the evidence.

    In order of precedence: an unfinished trial is out, then an override decides, then an outage or a lost
    connection, then spam screening, which `keep_all` skips. A verdict depends only on that person's rows, except that
    their errors are judged by how hard everyone found the task. Automation, repeats and late actions have columns only
    in a study that has any.
    """
    return run_screening(tables, keep_all=keep_all).verdicts


def run_screening(tables: Tables, *, keep_all: bool = False, others: pd.DataFrame | None = None) -> Screening:
    """Screen the people in these tables. `others` has the `error_counts` of the study's people who are not in them."""
    tables = tables.without_practice()
    people = tables["participants"].set_index("participant")
    rules = rules_in_force(tables.info.kind, tables.info.plan, StudyFacts.of_tables(tables))
    of_kind = [rule for rule in rules.of_kind if not (keep_all and rule.is_spam_rule)]
    common = [rule for rule in rules.common if not (keep_all and rule.is_spam_rule)]

    trials = _with_guessing_odds(_trial_evidence(tables), tables.info.plan, others)
    by_person = _judge_trials(trials, of_kind, name_blocks=tables.has_sequences).reindex(people.index)
    verdicts = by_person[["reason", "rule"]].fillna("").astype(str)

    evidence = common_evidence(tables)
    for participant, broken in zip(evidence.index, broken_rules(common, evidence), strict=True):
        if broken:
            rule, reason = broken[0]
            verdicts.loc[participant, ["rule", "reason"]] = [rule.name, reason]

    overrides = _overrides(tables)
    verdicts.loc[overrides.index, ["rule", "reason"]] = overrides
    verdicts["excluded"] = verdicts["rule"] != ""
    verdicts["overridden"] = people.index.isin(overrides.index)

    shown_of_kind = [*(column.name for column in kind_named(tables.info.kind).screening.columns), "evidence_block"]
    unused = [name for name in _SHOWN_ONLY_IF_ANY if name in evidence and not evidence[name].any()]
    parts = [verdicts, people[["task", "condition"]], by_person.filter(shown_of_kind), evidence.drop(columns=unused)]
    whole = pd.concat(parts, axis=1).reset_index()
    finished = trials[trials["is_finished"]]
    counts = [*ERROR_COUNTS, *ODDS]
    return Screening(
        whole[[column.name for column in verdict_columns(tables.info.kind) if column.name in whole]],
        _descriptions([*applied_rules(common, evidence), *applied_rules(of_kind, finished)]),
        finished[counts] if "bayes_factor" in finished else pd.DataFrame(columns=counts),
    )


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
        ReportColumn("unanswered_attention_checks", "How many of those checks the person left without answering."),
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


def _trial_evidence(tables: Tables) -> pd.DataFrame:
    """Return the kind's evidence in a row for each trial, in order of block. `is_finished` is about the whole visit."""
    measure = kind_named(tables.info.kind).screening.evidence
    people = tables["participants"].set_index("participant")
    trials = tables["trials"]
    groups = [own for _, own in trials.groupby(["block", "corpus"])] if tables.has_sequences else []
    parts = []
    for own in groups or [trials]:
        evidence = measure(tables.as_one_trial(own) if groups else tables)
        parts.append(own[["participant", "block", "corpus", "condition", "status"]].join(evidence, on="participant"))
    rows = pd.concat(parts, ignore_index=True)
    has_finished = rows["participant"].map(people["status"]) == "complete"
    return rows.assign(
        task=rows["participant"].map(people["task"]), is_finished=has_finished & (rows["status"] == "complete")
    )


def _with_guessing_odds(trials: pd.DataFrame, plan: AnalysisPlan, others: pd.DataFrame | None) -> pd.DataFrame:
    if not isinstance(plan, GuessingPlan) or "options" not in trials:
        return trials
    finished = trials.loc[trials["is_finished"], ERROR_COUNTS]
    if others is not None and len(others):
        finished = pd.concat([finished, others[ERROR_COUNTS]], ignore_index=True)
    return trials.join(guessing_odds(trials, finished, plan))


def _judge_trials(trials: pd.DataFrame, rules: Sequence[ScreeningRule], *, name_blocks: bool) -> pd.DataFrame:
    """Return each person's evidence, with the first `rule` that they break and the `reason` of every one.

    With several blocks, the evidence is that of the first block which excludes the person, or else of their last.
    """
    broken = broken_rules(rules, trials)
    judged = trials.set_index("participant").assign(
        rule=[own[0][0].name if own else "" for own in broken],
        reason=[" ".join(reason for _, reason in own) for own in broken],
    )
    if not name_blocks:
        return judged
    judged["evidence_block"] = judged["block"]
    judged.loc[judged["status"] != "complete", ["rule", "reason"]] = ""
    excluding = judged[judged["rule"] != ""]
    block_reasons = "Block " + excluding["block"].astype(str) + ": " + excluding["reason"].astype(str)
    reasons = block_reasons.groupby(level=0).agg(" ".join)
    by_preference = pd.concat([excluding, judged[::-1]])
    chosen = by_preference[~by_preference.index.duplicated()]
    return chosen.assign(reason=reasons.reindex(chosen.index, fill_value=""))


def screening_doubts(verdicts: pd.DataFrame, info: StudyInfo) -> Iterator[tuple[str, str]]:
    """Yield a task and a sentence wherever the verdicts from `screen` show that something is wrong with that task."""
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
    originals = [cohort for cohort in cohorts if not original_of(cohort, cohorts)]
    return " ".join(said_of_tasks({cohort.name: list(_methods_sentences(cohort)) for cohort in originals}))


def _methods_sentences(cohort: Cohort) -> Iterator[str]:
    *others, last = cohort.rules_applied
    separator = "; " if len(others) > 1 else ", "
    rules = separator.join([*others, f"or {last}"]) if others else last
    yield f"Screening excluded whoever {rules}."
    kind = kind_named(cohort.info.kind)
    if cohort.keep_all:
        yield "No spam screening was applied."
    elif kind.has_data(cohort.tables) and kind.screening.remark:
        yield kind.screening.remark
    overridden = cohort.people["excluded"][cohort.people["overridden"]]
    decisions = {"exclude": int(overridden.sum()), "keep": int((~overridden).sum())}
    if len(overridden):
        decided = listed(f"{verb} {count(n, 'person', 'people')}" for verb, n in decisions.items() if n)
        yield f"The researchers decided to {decided}, whatever those rules said."


def _descriptions(rules: Iterable[ScreeningRule]) -> list[str]:
    return list(dict.fromkeys(rule.description for rule in rules))
