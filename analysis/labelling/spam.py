"""Spam screening of labellers, each from their own rows. Being right is the outcome, so no rule looks at it."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from crowdtrial.analysis.labelling.answers import standing
from crowdtrial.analysis.report.wording import count, number, percent, plain
from crowdtrial.analysis.spam_flags import SpamFlag, with_verdicts
from crowdtrial.analysis.tables.model import Tables
from crowdtrial.config.plan import AnalysisPlan, LabellingPlan

CONSTANT = "constant answers"
_TIMED = 5
"""Speed counts as evidence from this many timed items."""
_LOPSIDED = 0.8
"""Where one class has over this share, an honest person may well give no other."""


def evidence(tables: Tables) -> pd.DataFrame:
    answers = standing(tables)
    checks, items = answers[answers["attention"] & (answers["gold"] != "")], answers[~answers["attention"]]
    people, graded = items.groupby("participant"), items[items["gold"] != ""]
    counts = pd.DataFrame(
        {
            "items": people.size(),
            "graded_items": graded.groupby("participant").size(),
            "timed_items": people["seconds"].count(),
            "attention_items": checks.groupby("participant").size(),
            "attention_failed": (checks["label"] != checks["gold"]).groupby(checks["participant"]).sum(),
        }
    )
    facts = counts.reindex(pd.Index(tables["participants"]["participant"])).fillna(0).astype(int)
    facts = facts.assign(
        seconds_per_item=people["seconds"].median(),
        same_answer_share=_commonest_share(items, "label"),
        same_gold_share=_commonest_share(graded, "gold"),
        same_suggestion_share=_commonest_share(items[items["suggested"] != ""], "suggested"),
    )
    return with_verdicts(facts, lambda person: _spam_flags(person, tables.info.plan.labelling))


def _commonest_share(answers: pd.DataFrame, column: str) -> "pd.Series[float]":
    counts = answers.groupby(["participant", column]).size().groupby(level=0)
    return counts.max() / counts.sum()


def _spam_flags(person: Any, plan: LabellingPlan) -> Iterator[SpamFlag]:
    if person.attention_failed > plan.max_failed_attention:
        yield (
            "attention items",
            f"Failed {person.attention_failed} of {count(person.attention_items, 'attention item')}.",
        )
    if person.timed_items >= _TIMED and person.seconds_per_item < plan.min_seconds_per_item:
        yield "impossible speed", f"Took a median of {number(person.seconds_per_item, 2)} s for an item."
    if plan.constant_answers and person.same_answer_share == 1:
        # Only the mix of the items is looked at. Where nothing shows it, twice as many are needed.
        mixed = person.graded_items >= plan.constant_answers and person.same_gold_share <= _LOPSIDED
        lopsided = person.same_gold_share > _LOPSIDED or person.same_suggestion_share == 1
        if not lopsided and (mixed or person.items >= 2 * plan.constant_answers):
            yield CONSTANT, f"Gave the same answer to all {person.items:,} items."


def exclusions(plan: AnalysisPlan) -> list[str]:
    """The rules, each as the rest of a sentence that begins with `whoever`."""
    own = plan.labelling
    failed = f"more than {count(own.max_failed_attention, 'attention item')}"
    rules = [f"failed {failed if own.max_failed_attention else 'an attention item'}"]
    if own.min_seconds_per_item:
        rules.append(f"took a median of under {plain(own.min_seconds_per_item)} s for an item")
    if own.constant_answers:
        rules.append(
            f"gave one answer to all of {own.constant_answers} or more items of mixed classes "
            f"({2 * own.constant_answers} without gold labels)"
        )
    return rules


def described(plan: AnalysisPlan) -> str:
    return f"Screening excluded those who {', or '.join(exclusions(plan))}, and nobody for being wrong."


def doubts(finished: pd.DataFrame, plan: AnalysisPlan) -> Iterator[str]:
    """Signs that a rule does not fit this task."""
    constant, hasty = (int((finished["rule"] == rule).sum()) for rule in (CONSTANT, "impossible speed"))
    if constant and (usual := finished["same_answer_share"].median()) > _LOPSIDED:
        yield (
            f"a typical person gave one answer to {percent(usual)} of the items, so the {constant:,} excluded for "
            "constant answers may be honest. To keep them, add --set labelling.constant_answers=0."
        )
    if hasty > max(len(finished) / 4, 2):
        yield (
            f"{hasty:,} of {len(finished):,} people are excluded for taking under "
            f"{plain(plan.labelling.min_seconds_per_item)} s an item. If the task is that quick, or the times are "
            "not in seconds, add --set labelling.min_seconds_per_item=0."
        )
