"""Who is analysed, and why not. Excluding someone never affects their pay."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from crowdtrial.analysis.checks import check_evidence, failed_checks, screened_out
from crowdtrial.analysis.kinds import kind_named
from crowdtrial.analysis.report.wording import count, percent
from crowdtrial.analysis.tables.cohort import Rule
from crowdtrial.analysis.tables.info import StudyInfo
from crowdtrial.analysis.tables.model import AUTOMATION, Tables, in_trials
from crowdtrial.analysis.tables.outcome import TRIAL
from crowdtrial.config.plan import AutomationSign

REGULAR_SPREAD = 0.1
"""Timing is machine-regular when its spread is under this."""


def screen(tables: Tables, *, keep_all: bool = False) -> pd.DataFrame:
    """One row a participant: `excluded`, `reason`, the `rule` behind it, `overridden`, and the evidence.

    In order of precedence: an unfinished trial is out, then an override decides, then an outage or a lost
    connection, then spam screening, which `keep_all` skips. Each verdict depends only on that person's rows, given the
    classes in `study.json`. Automation, repeats and late actions have columns only in a study that has any.
    """
    plan = tables.info.plan
    tables = tables.without_practice()
    people = tables["participants"].set_index("participant")
    evidence = _evidence(tables).reindex(people.index)
    verdict = evidence[["rule", "reason"]].fillna("").astype(str)

    def rule_out(rule: Rule, reasons: "pd.Series[str]") -> None:
        verdict.loc[reasons.index, "rule"] = rule.value
        verdict.loc[reasons.index, "reason"] = reasons.astype(str)

    away, outage = people["away_seconds"], people["outage_seconds"]
    if (limit := plan.max_away_seconds) is not None:
        rule_out(Rule.AWAY, away[away > limit].map(lambda s: f"Away from the tab for {s:g} s; the limit is {limit:g}."))
    repeats = people["possible_repeat"]
    if plan.exclude_possible_repeats:
        rule_out(Rule.REPEAT, repeats[repeats].map(lambda _: "Came by an open link, and may have taken part before."))
    checks = check_evidence(people)
    for rule, reasons in failed_checks(checks, plan.checks):
        rule_out(rule, reasons)
    watched, programs = _automation(tables)
    rule_out(Rule.AUTOMATION, programs)
    if keep_all:
        verdict.loc[:, :] = ""
    late = (
        tables["late_actions"]["participant"].value_counts().reindex(people.index, fill_value=0).rename("late_actions")
    )
    rule_out(Rule.LATE, late[late > 0].map(lambda n: f"{count(n, 'action')} arrived after the trial had closed."))
    lost = outage[outage > plan.max_outage_seconds]
    rule_out(Rule.OUTAGE, lost.map(lambda s: f"Lost {s:g} s to an outage; the limit is {plan.max_outage_seconds:g}."))

    unfinished = people["status"][people["status"] != "complete"]
    overrides = tables["overrides"].drop_duplicates("participant", keep="last").set_index("participant")
    overrides = overrides[~overrides.index.isin(unfinished.index)]
    out, kept = overrides["reason"][overrides["excluded"]], overrides["reason"][~overrides["excluded"]]
    rule_out(Rule.RESEARCHER, "Excluded by the researcher: " + out)
    verdict.loc[kept.index, "rule"] = ""
    verdict.loc[kept.index, "reason"] = "Kept by the researcher: " + kept
    rule_out(
        Rule.UNFINISHED,
        f"Did not finish the {'study' if 'trials' in tables.sources else 'trial'} (" + unfinished + ").",
    )
    rule_out(Rule.SCREENED_OUT, screened_out(people))

    decided = pd.DataFrame(
        {
            "excluded": verdict["rule"] != "",
            "reason": verdict["reason"],
            "rule": verdict["rule"],
            "overridden": people.index.isin(overrides.index),
        }
    )
    facts: list[pd.DataFrame | pd.Series] = [people[["task", "condition", "status"]]]
    facts += [evidence.drop(columns=["rule", "reason"]), checks, away, outage]
    facts += [column for column in (late, repeats) if column.any()]
    if len(watched):
        facts.append(watched.reindex(people.index).fillna({"automation_signs": ""}))
    return pd.concat([decided, *facts], axis=1).reset_index()


def screening_doubts(verdicts: pd.DataFrame, info: StudyInfo) -> Iterator[tuple[str, str]]:
    """From what `screen` returns: each task whose people show that a rule does not fit it, with a sentence on why."""
    for task, finished in verdicts[verdicts["status"] == "complete"].groupby("task", sort=False):
        yield from ((str(task), text) for text in kind_named(info.kind).screening_doubts(finished, info.plan))


def _evidence(tables: Tables) -> pd.DataFrame:
    """With several blocks, a person's evidence is that of the first which excludes them, or else of their last."""
    evidence_of, trials = kind_named(tables.info.kind).evidence, tables["trials"]
    if "trials" not in tables.sources or trials.empty:
        return evidence_of(tables)
    found = pd.concat(
        evidence_of(tables.as_one_trial(own)).assign(evidence_block=own["block"].iloc[0])
        for _, own in trials.groupby(["block", "corpus"])
    )
    named = found[["evidence_block"]].reset_index(names="participant").rename(columns={"evidence_block": "block"})
    found.loc[~in_trials(named, trials[trials["status"] == "complete"]), ["rule", "reason"]] = ""
    flagged = found[found["rule"] != ""]
    reasons = ("Block " + flagged["evidence_block"].astype(str) + ": " + flagged["reason"].astype(str)).groupby(level=0)
    chosen = pd.concat([flagged, found[::-1]])
    chosen = chosen[~chosen.index.duplicated()]
    return chosen.assign(reason=reasons.agg(" ".join).reindex(chosen.index, fill_value=""))


def _automation(tables: Tables) -> tuple[pd.DataFrame, "pd.Series[str]"]:
    """The evidence of those who were watched, with `automation_signs`; and a reason for each whom the plan excludes."""
    watched = tables["automation"].drop_duplicates(TRIAL, keep="last")
    people = watched.drop(columns="block").groupby("participant", sort=False)
    evidence = people.last()
    counts = [column.name for column in AUTOMATION.columns if column.type == "number"]
    evidence[counts] = people[counts].sum(min_count=1)
    evidence["automation_flag"] = people["automation_flag"].any()
    evidence["timing_spread"] = people["timing_spread"].min()
    signs = [dict(_signs(person)) for person in evidence.itertuples()]
    excluding = tables.info.plan.exclude_automation
    reasons = [" ".join(sentence for sign, sentence in own.items() if sign in excluding) for own in signs]
    evidence.insert(0, "automation_signs", [", ".join(own) for own in signs])
    return evidence, pd.Series(reasons, evidence.index, str).loc[lambda said: said != ""]


def _signs(person: Any) -> Iterator[tuple[AutomationSign, str]]:
    """No count of clicks or copies is a sign, since screen readers and translators make them for honest people."""
    if person.automation_flag:
        yield "automation_flag", "The browser said that a program was driving it."
    if person.no_script > 0:
        yield "no_script", f"Sent {count(person.no_script, 'action')} without the page's script."
    if person.untrusted_keys > 0:
        yield "untrusted_keys", f"A script made {count(person.untrusted_keys, 'key press', 'key presses')}."
    if person.timing_spread < REGULAR_SPREAD:
        yield "regular_timing", f"The times between actions had a spread of only {percent(person.timing_spread)}."
