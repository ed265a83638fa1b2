"""Spam screening of labellers, each from their own rows. Being right is the outcome, so no rule looks at it."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from crowdtrial.analysis.labelling.answers import task_answers
from crowdtrial.analysis.report.model import ReportColumn
from crowdtrial.analysis.report.wording import count, plain
from crowdtrial.analysis.screening_rules import IMPOSSIBLE_SPEED, ScreeningRule, SpamScreening, speed_rule
from crowdtrial.analysis.tables.model import Tables
from crowdtrial.config.labelling import LabellingPlan

_MIN_TIMED = 5
"""Speed counts as evidence from this many timed items."""
_LOPSIDED = 0.8
"""Where one class has over this share, an honest person may well give no other."""

_COLUMNS = (
    ReportColumn("items", "The number of items."),
    ReportColumn("graded_items", "Items with a gold label."),
    ReportColumn("timed_items", "Items whose time is known."),
    ReportColumn("attention_items", "Attention items that were answered."),
    ReportColumn("attention_failed", "Attention items that were answered wrongly."),
    ReportColumn("seconds_per_item", "The person's median time for an item."),
    ReportColumn("same_answer_share", "The share of the person's answers that are their commonest."),
    ReportColumn("same_gold_share", "The share of their items that are of the commonest true class."),
    ReportColumn("same_suggestion_share", "The share of their items' suggestions that are the commonest one."),
)


def _evidence(tables: Tables) -> pd.DataFrame:
    """Return each labeller's counts of items, their pace, and how alike their answers and their items were."""
    answers = task_answers(tables)
    screens = _screens(answers)
    attention_items = screens[screens["attention"] & screens["is_graded"]].groupby("participant")
    items = screens[~screens["attention"]].groupby("participant")
    counts = pd.DataFrame(
        {
            "items": items.size(),
            "graded_items": items["is_graded"].sum(),
            "timed_items": items["seconds"].count(),
            "attention_items": attention_items.size(),
            "attention_failed": attention_items["is_wrong"].sum(),
        }
    )
    counts = counts.reindex(pd.Index(tables["participants"]["participant"])).fillna(0).astype(int)
    counted = answers[~answers["attention"]]
    return counts.assign(
        seconds_per_item=items["seconds"].median(),
        same_answer_share=_commonest_share(counted, "answer"),
        same_gold_share=_commonest_share(counted[counted["gold"] != ""], "gold"),
        same_suggestion_share=_commonest_share(counted[counted["suggested"] != ""], "suggested"),
    )


def _screens(answers: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each thing that a person was shown, however many questions and outputs it had."""
    is_graded = answers["gold"] != ""
    is_right = answers["correct"].astype("boolean").fillna(answers["answer"] == answers["gold"]).astype(bool)
    screen = answers["unit"].where(answers["position"].isna(), answers["item"])
    marked = answers.assign(screen=screen, is_graded=is_graded, is_wrong=is_graded & ~is_right)
    by_screen = marked.groupby(["participant", "screen", "position"], dropna=False, as_index=False)
    return by_screen[["attention", "is_graded", "is_wrong", "seconds"]].max()


def _commonest_share(answers: pd.DataFrame, column: str) -> "pd.Series[float]":
    """Return the share of each person's commonest value, in the question where that share is least."""
    counts = answers.groupby(["participant", "question", column]).size().groupby(level=[0, 1])
    return (counts.max() / counts.sum()).groupby(level=0).min()


def _rules(plan: LabellingPlan) -> list[ScreeningRule]:
    limits = plan.labelling
    rules = [_too_few_answers(limits.min_answers)] if limits.min_answers else []
    rules.append(_attention_items(limits.max_failed_attention))
    seconds = limits.min_seconds_per_item
    if seconds:
        rules.append(speed_rule(seconds, "an item", median="seconds_per_item", timed="timed_items", fewest=_MIN_TIMED))
    if limits.constant_answers:
        rules.append(_constant_answers(limits.constant_answers))
    return rules


def _too_few_answers(least: int) -> ScreeningRule:
    return ScreeningRule(
        "too few answers",
        "answered no item" if least == 1 else f"answered fewer than {least} items",
        test=lambda person: person.items < least,
        reason=lambda person: f"Answered {count(person.items, 'item')}; the least is {least}.",
    )


def _attention_items(allowed: int) -> ScreeningRule:
    return ScreeningRule(
        "attention items",
        f"failed more than {count(allowed, 'attention item')}" if allowed else "failed an attention item",
        test=lambda person: person.attention_failed > allowed,
        reason=lambda person: f"Failed {person.attention_failed} of {count(person.attention_items, 'attention item')}.",
        can_judge=lambda person: person.attention_items > 0,
    )


def _constant_answers(items: int) -> ScreeningRule:
    """Return the rule against one answer to mixed items. Where no gold labels show the mix, it takes twice as many."""

    def test(person: Any) -> bool:
        is_lopsided = person.same_gold_share > _LOPSIDED or person.same_suggestion_share == 1
        return bool(person.same_answer_share == 1 and not is_lopsided)

    return ScreeningRule(
        "constant answers",
        f"gave one answer to all of {items} or more items of mixed classes ({2 * items} without gold labels)",
        test=test,
        reason=lambda person: f"Gave the same answer to all {person.items:,} items.",
        can_judge=lambda person: person.graded_items >= items or person.items >= 2 * items,
    )


def _doubts(finished: pd.DataFrame, plan: LabellingPlan) -> Iterator[str]:
    """Warn if so many people are too quick that the times may be wrong."""
    hasty = int((finished["rule"] == IMPOSSIBLE_SPEED).sum())
    if hasty > max(len(finished) / 4, 2):
        yield (
            f"{hasty:,} of {len(finished):,} people are excluded for taking under "
            f"{plain(plan.labelling.min_seconds_per_item)} s an item. If the task is that quick, or the times are "
            "not in seconds, add --set labelling.min_seconds_per_item=0."
        )


_REMARK = "Accuracy on the items under study was no ground for exclusion."
SCREENING = SpamScreening(_evidence, _COLUMNS, _rules, _doubts, _REMARK)
