"""The screening rules that every kind of task shares, and the evidence that they test."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import pandas as pd

from crowdtrial.analysis.report.wording import SCREENED_OUT_FOR, count, listed, percent, plain
from crowdtrial.analysis.screening_rules import ScreeningRule, broken_rules
from crowdtrial.analysis.tables.model import AUTOMATION, Tables
from crowdtrial.analysis.tables.outcome import TRIAL
from crowdtrial.config.plan import AnalysisPlan, ChecksPlan
from crowdtrial.config.study import Study

REGULAR_SPREAD = 0.1
"""Timing is machine-regular when its spread is under this."""

AUTOMATION_SIGNS = (
    ScreeningRule(
        "automation_flag",
        "a browser that says that a program drives it",
        test=lambda person: pd.notna(person.automation_flag) and person.automation_flag,
        reason=lambda person: "The browser said that a program was driving it.",
    ),
    ScreeningRule(
        "no_script",
        "actions sent without the page's script",
        test=lambda person: person.no_script > 0,
        reason=lambda person: f"Sent {count(person.no_script, 'action')} without the page's script.",
    ),
    ScreeningRule(
        "untrusted_keys",
        "key presses that a script made",
        test=lambda person: person.untrusted_keys > 0,
        reason=lambda person: f"A script made {count(person.untrusted_keys, 'key press', 'key presses')}.",
    ),
    ScreeningRule(
        "regular_timing",
        f"times between actions with a spread of under {percent(REGULAR_SPREAD)}",
        test=lambda person: person.timing_spread < REGULAR_SPREAD,
        reason=lambda person: f"The times between actions had a spread of only {percent(person.timing_spread)}.",
    ),
)
"""The parts of the automation rule. No count of clicks or copies is among them, since screen readers and translators
make those for honest people."""


@dataclass(frozen=True)
class StudyFacts:
    """What the rules depend on, apart from the plan. A study file tells it in advance, and tables afterwards."""

    has_comprehension_check: bool
    has_attention_checks: bool
    screens_out_for: frozenset[str]
    """The checks whose failure ends the study, as keys of `SCREENED_OUT_FOR`."""
    comprehension_attempts: int | None = None
    pass_marks: Sequence[float] = ()
    has_sequences: bool = False
    was_served: bool = True
    """Whether crowdtrial's server ran the trials, and so saw any action that came late."""

    @classmethod
    def of_study(cls, study: Study) -> Self:
        attempts, checks = study.pages.comprehension_attempts, study.plan.checks
        has_attention_checks = any(each.attention_checks for each in study.questionnaires)
        blocks = [block for sequence in study.sequences for block in sequence.blocks]
        pass_marks = sorted({block.pass_mark for block in blocks if block.pass_mark})
        ends_the_study = {
            "comprehension": bool(attempts) and checks.comprehension == "screen_out",
            "attention": has_attention_checks and checks.attention == "screen_out",
            "pass_mark": bool(pass_marks),
        }
        screens_out_for = frozenset(check for check, ends in ends_the_study.items() if ends)
        return cls(bool(attempts), has_attention_checks, screens_out_for, attempts, pass_marks, len(blocks) > 1)

    @classmethod
    def of_tables(cls, tables: Tables) -> Self:
        people = tables["participants"]
        blocks = [block for sequence in tables.info.sequences for block in sequence.blocks]
        pass_marks = sorted({block.pass_mark for block in blocks if block.pass_mark})
        screens_out_for = frozenset(SCREENED_OUT_FOR).intersection(people.get("screened_out", ()))
        return cls(
            has_comprehension_check="failed_comprehension" in people,
            has_attention_checks="failed_attention_checks" in people,
            screens_out_for=screens_out_for | {"pass_mark"} if pass_marks else screens_out_for,
            pass_marks=pass_marks,
            has_sequences=tables.has_sequences,
            was_served=tables.info.mode is not None or "late_actions" in tables.sources,
        )


def common_screening_rules(plan: AnalysisPlan, study: StudyFacts) -> list[ScreeningRule]:
    """Return the shared rules that are in force. The first that a person breaks gives their verdict."""
    return [*_unfinished_rules(plan, study), *_fault_rules(plan, study), *_spam_rules(plan, study)]


def _unfinished_rules(plan: AnalysisPlan, study: StudyFacts) -> Iterator[ScreeningRule]:
    for check, description in _failed_check_descriptions(plan, study).items():
        if check in study.screens_out_for:
            yield _screened_out_rule(check, description)
    whole = "study" if study.has_sequences else "trial"
    yield ScreeningRule(
        "did not finish",
        "withdrew or did not finish",
        test=lambda person: person.status != "complete",
        reason=lambda person: f"Did not finish the {whole} ({person.status}).",
        is_spam_rule=False,
    )


def _screened_out_rule(check: str, description: str) -> ScreeningRule:
    return ScreeningRule(
        "screened out",
        description,
        test=lambda person: person.status != "complete" and person.screened_out == check,
        reason=lambda person: f"Screened out for {SCREENED_OUT_FOR[check]}.",
        is_spam_rule=False,
    )


def _failed_check_descriptions(plan: AnalysisPlan, study: StudyFacts) -> dict[str, str]:
    """Describe failing each check, which reads the same whether it ends the study or only excludes."""
    attempts = f" in {count(study.comprehension_attempts, 'attempt')}" if study.comprehension_attempts else ""
    allowed = plan.checks.attention_failures_allowed
    too_many = f"more than {count(allowed, 'attention check')}" if allowed else "an attention check"
    marks = f" ({listed(plain(mark, 3) for mark in study.pass_marks)})" if study.pass_marks else ""
    return {
        "comprehension": f"did not pass the comprehension check{attempts}",
        "attention": f"{'failed or left unanswered' if plan.checks.unanswered_fails else 'failed'} {too_many}",
        "pass_mark": f"scored under a practice block's pass mark{marks}",
    }


def _fault_rules(plan: AnalysisPlan, study: StudyFacts) -> Iterator[ScreeningRule]:
    """Yield the rules about trials that a fault of the server or the network spoiled."""
    limit = plan.max_outage_seconds
    where = "" if plan.exclude_untimed_outages else " in a timed trial"
    yield ScreeningRule(
        "server outage",
        f"lost more than {plain(limit)} s{where} to an outage of the server",
        test=lambda person: person.lost_seconds > limit,
        reason=lambda person: f"Lost {person.lost_seconds:g} s to an outage; the limit is {limit:g}.",
        can_judge=lambda person: pd.notna(person.lost_seconds),
        is_spam_rule=False,
    )
    yield ScreeningRule(
        "lost connection",
        "had actions that reached the server only after the trial had closed",
        test=lambda person: person.late_actions > 0,
        reason=lambda person: f"{count(person.late_actions, 'action')} arrived after the trial had closed.",
        can_judge=lambda person: study.was_served,
        is_spam_rule=False,
    )


def _spam_rules(plan: AnalysisPlan, study: StudyFacts) -> Iterator[ScreeningRule]:
    descriptions = _failed_check_descriptions(plan, study)
    if plan.exclude_automation:
        yield _automation_rule([sign for sign in AUTOMATION_SIGNS if sign.name in plan.exclude_automation])
    if study.has_attention_checks and plan.checks.attention != "keep":
        yield _attention_rule(plan.checks, descriptions["attention"])
    if study.has_comprehension_check and plan.checks.comprehension != "keep":
        yield ScreeningRule(
            "comprehension check",
            descriptions["comprehension"],
            test=lambda person: person.failed_comprehension,
            reason=lambda person: "Failed every attempt at the comprehension check.",
        )
    if plan.exclude_possible_repeats:
        yield ScreeningRule(
            "possible repeat",
            "came by an open link, and may have taken part before",
            test=lambda person: person.possible_repeat,
            reason=lambda person: "Came by an open link, and may have taken part before.",
        )
    if plan.max_away_seconds is not None:
        limit = plan.max_away_seconds
        yield ScreeningRule(
            "away from the tab",
            f"was away from the tab for more than {plain(limit)} s",
            test=lambda person: person.away_seconds > limit,
            reason=lambda person: f"Away from the tab for {person.away_seconds:g} s; the limit is {limit:g}.",
            can_judge=lambda person: pd.notna(person.away_seconds),
        )


def _attention_rule(checks: ChecksPlan, description: str) -> ScreeningRule:
    allowed = checks.attention_failures_allowed

    def unanswered(person: Any) -> int:
        return int(person.unanswered_attention_checks) if checks.unanswered_fails else 0

    def reason(person: Any) -> str:
        deeds = []
        if person.failed_attention_checks:
            deeds.append(f"failed {count(person.failed_attention_checks, 'attention check')}")
        if unanswered(person):
            deeds.append(f"did not answer {count(unanswered(person), 'attention check')}")
        return f"{listed(deeds).capitalize()}; the plan allows {allowed}."

    return ScreeningRule(
        "attention check",
        description,
        test=lambda person: person.failed_attention_checks + unanswered(person) > allowed,
        reason=reason,
        can_judge=lambda person: pd.notna(person.failed_attention_checks),
    )


def _automation_rule(signs: Sequence[ScreeningRule]) -> ScreeningRule:
    def reason(person: Any) -> str:
        return " ".join(sign.reason(person) for sign in signs if sign.test(person))

    return ScreeningRule(
        "automation",
        f"showed a sign of a bot ({', or '.join(sign.description for sign in signs)})",
        test=lambda person: any(sign.test(person) for sign in signs),
        reason=reason,
        needs=("automation_signs",),
    )


def common_evidence(tables: Tables) -> pd.DataFrame:
    """Return what the shared rules test, indexed by participant. Checks and automation appear only if recorded."""
    people = tables["participants"].set_index("participant")
    evidence = people[["status", "away_seconds", "outage_seconds", "possible_repeat"]].copy()
    late_actions = tables["late_actions"]["participant"].value_counts()
    evidence["late_actions"] = late_actions.reindex(people.index, fill_value=0)
    evidence["lost_seconds"] = _lost_seconds(tables)
    evidence["screened_out"] = people.get("screened_out", "")
    if "failed_comprehension" in people:
        evidence["failed_comprehension"] = people["failed_comprehension"].str.casefold().isin(["true", "1", "yes"])
    if "failed_attention_checks" in people:
        evidence["failed_attention_checks"] = pd.to_numeric(people["failed_attention_checks"], errors="coerce")
        unanswered = people.get("unanswered_attention_checks", pd.Series(0, people.index))
        evidence["unanswered_attention_checks"] = pd.to_numeric(unanswered, errors="coerce").fillna(0).astype(int)
    if len(tables["automation"]):
        evidence = evidence.join(_automation_evidence(tables)).fillna({"automation_signs": ""})
    return evidence


def _lost_seconds(tables: Tables) -> "pd.Series[float]":
    """Return the time that outages took from each person's task. It is unknown if none of their trials had a clock."""
    total = tables["participants"].set_index("participant")["outage_seconds"]
    if tables.info.plan.exclude_untimed_outages:
        return total
    trials = tables["trials"]
    harmless = trials["outage_seconds"].where(trials["untimed"]).groupby(trials["participant"]).sum()
    has_no_clock = trials["untimed"].groupby(trials["participant"]).all()
    lost = (total - harmless.reindex(total.index, fill_value=0)).round(3)
    return lost.mask(has_no_clock.reindex(total.index, fill_value=False))


def _automation_evidence(tables: Tables) -> pd.DataFrame:
    """Return a row for each person who was watched, over all their trials, with the `automation_signs` they show."""
    trials = tables["automation"].drop_duplicates(TRIAL, keep="last")
    by_person = trials.groupby("participant", sort=False)
    numbers = [column.name for column in AUTOMATION.columns if column.type == "number"]
    evidence = by_person[numbers].sum(min_count=1)
    evidence["automation_flag"] = by_person["automation_flag"].any()
    evidence["timing_spread"] = by_person["timing_spread"].min()
    shown = broken_rules(AUTOMATION_SIGNS, evidence)
    evidence["automation_signs"] = [", ".join(sign.name for sign, _ in signs) for signs in shown]
    return evidence
