"""Spam screening of readers, each from their own rows. No rule uses a fitted model."""

from typing import Any

import numpy as np
import pandas as pd

from crowdtrial.analysis.reading.schemas import answers_of
from crowdtrial.analysis.report.model import ReportColumn
from crowdtrial.analysis.report.wording import exact_percent, percent
from crowdtrial.analysis.screening_rules import HONEST_ERROR, ONE_BUTTON, ScreeningRule, SpamScreening, guessing_rule
from crowdtrial.analysis.tables.model import Tables
from crowdtrial.config.reading import ReadingPlan

OPENING_WORDS = 20
CLEAR_NATS = 5
"""People often differ from a corpus's label. An item is clear if its opening gives this much evidence for the label."""
MIN_ANSWERS_AS_EVIDENCE = 10
"""Haste and sameness count from this many answers."""
_NO_HONEST_WORK = f"gave {MIN_ANSWERS_AS_EVIDENCE} or more answers that guessing explains as well as honest work"

_COLUMNS = (
    ReportColumn("answers", "The number of decisions that were rated."),
    ReportColumn(
        "clear",
        f"The answers to items whose first {OPENING_WORDS} words give {CLEAR_NATS} nats or more for the "
        "corpus's label.",
    ),
    ReportColumn("wrong", "Those of them that differ from the label."),
    ReportColumn("median_words", "The median number of words read."),
    ReportColumn("hasty_share", "The share of answers given within plan.reading.hasty_words words."),
    ReportColumn("yes_share", "The share of yes."),
    ReportColumn(
        "bayes_factor", "How much likelier the answers to clear items are from guessing than from honest work."
    ),
    HONEST_ERROR,
)


def _evidence(tables: Tables) -> pd.DataFrame:
    """Return each reader's counts, errors on clear items and haste, and the `items` that they had to read."""
    plan = ReadingPlan.of(tables.info.plan)
    answers = answers_of(tables)
    words = tables["words"]
    opening = words[words["position"] <= OPENING_WORDS].groupby("item")["evidence"].sum()
    nats_for_label = opening.reindex(answers["item"]).to_numpy() * np.where(answers["gold"], 1, -1)
    is_clear = nats_for_label >= CLEAR_NATS
    stopped_early = answers["words_read"] < answers["words"]
    marked = answers.assign(
        clear=is_clear,
        wrong=is_clear & (answers["yes"] != answers["gold"]),
        hasty=stopped_early & (answers["words_read"] <= plan.reading.hasty_words),
    )
    people = marked.groupby("participant").agg(
        answers=("yes", "size"),
        clear=("clear", "sum"),
        wrong=("wrong", "sum"),
        median_words=("words_read", "median"),
        hasty_share=("hasty", "mean"),
        yes_share=("yes", "mean"),
    )
    people = people.reindex(pd.Index(tables["participants"]["participant"]))
    counts = ["answers", "clear", "wrong"]
    people[counts] = people[counts].fillna(0).astype(int)
    right = people["clear"] - people["wrong"]
    items = tables["trials"].set_index("participant")["items"].fillna(len(tables["items"])).astype(int)
    return people.assign(
        right=right,
        options=2,
        items=items.reindex(people.index, fill_value=0),
    )


def _rules(plan: ReadingPlan) -> list[ScreeningRule]:
    limits = plan.reading
    rules = [_too_few_answers(limits.min_answered_share)] if limits.min_answered_share else []
    judged = f"answers on clear items ({CLEAR_NATS} nats in the first {OPENING_WORDS} words)"
    return [
        *rules,
        _did_not_read(limits.hasty_words),
        _one_button(limits.one_button_share),
        guessing_rule(judged, _errors, plan),
    ]


def _errors(person: Any) -> str:
    return f"{person.wrong} of {person.clear} clear items were wrong"


def _shows_no_honest_work(person: Any) -> bool:
    """Say whether enough answers are as likely from guessing. Only then do haste and sameness count.

    The fitted prior is not used, since a crowd that always says yes can look like honest people on a hard task.
    """
    return bool(person.answers >= MIN_ANSWERS_AS_EVIDENCE and person.prior_bayes_factor >= 1)


def _too_few_answers(share: float) -> ScreeningRule:
    least = exact_percent(share)
    return ScreeningRule(
        "too few answers",
        f"answered under {least} of the items",
        test=lambda person: person.answers < share * person.items,
        reason=lambda person: f"Answered {person.answers} of {person.items} items; the least is {least}.",
    )


def _did_not_read(words: int) -> ScreeningRule:
    return ScreeningRule(
        "did not read",
        f"{_NO_HONEST_WORK}, and half or more of them within {words} words",
        test=lambda person: _shows_no_honest_work(person) and person.hasty_share >= 0.5,
        reason=lambda person: f"Gave {percent(person.hasty_share)} of the answers within {words} words.",
    )


def _one_button(share: float) -> ScreeningRule:
    def commonest_share(person: Any) -> float:
        return float(max(person.yes_share, 1 - person.yes_share))

    def reason(person: Any) -> str:
        commonest = "yes" if person.yes_share > 0.5 else "no"
        return f"Said {commonest} to {percent(commonest_share(person))} of the items."

    return ScreeningRule(
        ONE_BUTTON,
        f"{_NO_HONEST_WORK}, and the same answer to {exact_percent(share)} of the items or more",
        test=lambda person: _shows_no_honest_work(person) and commonest_share(person) >= share - 1e-12,
        reason=reason,
    )


SCREENING = SpamScreening(_evidence, _COLUMNS, _rules)
