"""Spam screening of readers, each from their own rows. No rule uses a fitted model."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from crowdtrial.analysis.reading.schemas import answers_of
from crowdtrial.analysis.report.wording import exact_percent, percent
from crowdtrial.analysis.spam_flags import SpamFlag, guessing, guessing_rule, with_verdicts
from crowdtrial.analysis.stats.guessing import guessing_bayes_factor
from crowdtrial.analysis.tables.model import Tables
from crowdtrial.config.plan import AnalysisPlan

OPENING_WORDS, CLEAR_NATS = 20, 5
"""People often differ from a corpus's label. An item is clear if its opening gives this much evidence for the label."""
ENOUGH = 10
"""Haste and sameness count from this many answers."""


def evidence(tables: Tables) -> pd.DataFrame:
    items = tables["trials"].set_index("participant")["items"].fillna(len(tables["items"])).astype(int)
    return with_verdicts(
        _facts(tables), lambda person: _spam_flags(person, items.get(person.Index, 0), tables.info.plan)
    )


def _facts(tables: Tables) -> pd.DataFrame:
    answers, words = answers_of(tables), tables["words"]
    opening = words[words["position"] <= OPENING_WORDS].groupby("item")["evidence"].sum()
    clear = opening.reindex(answers["item"]).to_numpy() * np.where(answers["gold"], 1, -1) >= CLEAR_NATS
    marked = answers.assign(
        clear=clear,
        wrong=clear & (answers["yes"] != answers["gold"]),
        hasty=(answers["words_read"] <= tables.info.plan.reading.hasty_words)
        & (answers["words_read"] < answers["words"]),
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
    right, prior = people["clear"] - people["wrong"], tables.info.plan.honest_error_prior
    return people.assign(bayes_factor=guessing_bayes_factor(right, people["wrong"], 2, prior))


def _spam_flags(person: Any, items: int, plan: AnalysisPlan) -> Iterator[SpamFlag]:
    """The rule and a sentence for each ground to exclude. Haste and sameness do not count against honest work."""
    if person.answers < (least := plan.reading.min_answered_share) * items:
        yield "too few answers", f"Answered {person.answers} of {items} items; the least is {exact_percent(least)}."
    if person.answers >= ENOUGH and person.bayes_factor >= 1:
        if person.hasty_share >= 0.5:
            yield (
                "did not read",
                f"Gave {percent(person.hasty_share)} of the answers within {plan.reading.hasty_words} words.",
            )
        if (same := max(person.yes_share, 1 - person.yes_share)) >= plan.reading.one_button_share - 1e-12:
            yield "one button", f"Said {'yes' if person.yes_share > 0.5 else 'no'} to {percent(same)} of the items."
    if person.bayes_factor > plan.guessing_bayes_factor:
        yield guessing(f"{person.wrong} of {person.clear} clear items were wrong", person.bayes_factor)


def exclusions(plan: AnalysisPlan) -> list[str]:
    """`_spam_flags` in words."""
    own, doubted = plan.reading, f"gave {ENOUGH} or more answers that do not show honest work, and"
    return [
        f"answered under {exact_percent(own.min_answered_share)} of the items",
        f"{doubted} half or more of them within {own.hasty_words} words",
        f"{doubted} the same one to {exact_percent(own.one_button_share)} of the items or more",
        guessing_rule(f"answers on clear items ({CLEAR_NATS} nats in the first {OPENING_WORDS} words)", plan),
    ]
