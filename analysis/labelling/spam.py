"""Spam screening of labellers, each from their own rows. Being right is the outcome, so no rule looks at it."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from crowdtrial.analysis.labelling.answers import standing
from crowdtrial.analysis.report.model import ReportColumn
from crowdtrial.analysis.report.wording import count, number, percent, plain
from crowdtrial.analysis.screening_rules import IMPOSSIBLE_SPEED, ScreeningRule, SpamScreening
from crowdtrial.analysis.tables.model import Tables
from crowdtrial.config.labelling import LabellingPlan

_CONSTANT_ANSWERS = "constant answers"
_MIN_TIMED_ITEMS = 5
"""Speed counts as evidence from this many timed items."""
_LOPSIDED = 0.8
"""Where one class has over this share, an honest person may well give no other."""

_COLUMNS = (
    ReportColumn("items", "The number of items."),
    ReportColumn("graded_items", "Items with a gold label."),
    ReportColumn("timed_items", "Items whose time is known."),
    ReportColumn("attention_items", "Attention items that were answered."),
    ReportColumn("attention_failed", "Those whose answer was wrong."),
    ReportColumn("seconds_per_item", "The person's median time for an item."),
    ReportColumn("same_answer_share", "The share of the person's answers that are their commonest."),
    ReportColumn("same_gold_share", "The share of their items that are of the commonest true class."),
    ReportColumn("same_suggestion_share", "The share of their items' suggestions that are the commonest one."),
)


def _evidence(tables: Tables) -> pd.DataFrame:
    """Return each labeller's counts of items, their pace, and how alike their answers and their items were."""
    answers = standing(tables)
    attention_items = answers[answers["attention"] & (answers["gold"] != "")]
    is_failed = attention_items["label"] != attention_items["gold"]
    items = answers[~answers["attention"]]
    graded = items[items["gold"] != ""]
    by_person = items.groupby("participant")
    counts = pd.DataFrame(
        {
            "items": by_person.size(),
            "graded_items": graded.groupby("participant").size(),
            "timed_items": by_person["seconds"].count(),
            "attention_items": attention_items.groupby("participant").size(),
            "attention_failed": is_failed.groupby(attention_items["participant"]).sum(),
        }
    )
    counts = counts.reindex(pd.Index(tables["participants"]["participant"])).fillna(0).astype(int)
    return counts.assign(
        seconds_per_item=by_person["seconds"].median(),
        same_answer_share=_commonest_share(items, "label"),
        same_gold_share=_commonest_share(graded, "gold"),
        same_suggestion_share=_commonest_share(items[items["suggested"] != ""], "suggested"),
    )


def _commonest_share(answers: pd.DataFrame, column: str) -> "pd.Series[float]":
    counts = answers.groupby(["participant", column]).size().groupby(level=0)
    return counts.max() / counts.sum()


def _rules(plan: LabellingPlan) -> list[ScreeningRule]:
    limits = plan.labelling
    rules = [_attention_items(limits.max_failed_attention)]
    if limits.min_seconds_per_item:
        rules.append(_impossible_speed(limits.min_seconds_per_item))
    if limits.constant_answers:
        rules.append(_constant_answers(limits.constant_answers))
    return rules


def _attention_items(allowed: int) -> ScreeningRule:
    return ScreeningRule(
        "attention items",
        f"failed more than {count(allowed, 'attention item')}" if allowed else "failed an attention item",
        test=lambda person: person.attention_failed > allowed,
        reason=lambda person: f"Failed {person.attention_failed} of {count(person.attention_items, 'attention item')}.",
    )


def _impossible_speed(seconds: float) -> ScreeningRule:
    return ScreeningRule(
        IMPOSSIBLE_SPEED,
        f"took a median of under {plain(seconds)} s for an item",
        test=lambda person: person.timed_items >= _MIN_TIMED_ITEMS and person.seconds_per_item < seconds,
        reason=lambda person: f"Took a median of {number(person.seconds_per_item, 2)} s for an item.",
    )


def _constant_answers(items: int) -> ScreeningRule:
    """Return the rule against one answer to mixed items. Where no gold labels show the mix, it takes twice as many."""

    def test(person: Any) -> bool:
        is_lopsided = person.same_gold_share > _LOPSIDED or person.same_suggestion_share == 1
        has_enough_items = person.graded_items >= items or person.items >= 2 * items
        return bool(person.same_answer_share == 1 and has_enough_items and not is_lopsided)

    return ScreeningRule(
        _CONSTANT_ANSWERS,
        f"gave one answer to all of {items} or more items of mixed classes ({2 * items} without gold labels)",
        test=test,
        reason=lambda person: f"Gave the same answer to all {person.items:,} items.",
    )


def _doubts(finished: pd.DataFrame, plan: LabellingPlan) -> Iterator[str]:
    """Yield signs that a rule does not fit this task."""
    constant = int((finished["rule"] == _CONSTANT_ANSWERS).sum())
    usual_share = finished["same_answer_share"].median()
    if constant and usual_share > _LOPSIDED:
        yield (
            f"a typical person gave one answer to {percent(usual_share)} of the items, so the {constant:,} excluded "
            "for constant answers may be honest. To keep them, add --set labelling.constant_answers=0."
        )
    hasty = int((finished["rule"] == IMPOSSIBLE_SPEED).sum())
    if hasty > max(len(finished) / 4, 2):
        yield (
            f"{hasty:,} of {len(finished):,} people are excluded for taking under "
            f"{plain(plan.labelling.min_seconds_per_item)} s an item. If the task is that quick, or the times are "
            "not in seconds, add --set labelling.min_seconds_per_item=0."
        )


SCREENING = SpamScreening(_evidence, _COLUMNS, _rules, _doubts, remark="Nobody was excluded for being wrong.")
