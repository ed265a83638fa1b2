"""What the spam screening of every kind of task shares: turning spam flags into a rule and a reason."""

from collections.abc import Callable, Iterable
from typing import Any

import pandas as pd

from crowdtrial.config.plan import AnalysisPlan

SpamFlag = tuple[str, str]
"""A ground for exclusion: its rule, in a few words, and a sentence that says what this person did."""


def with_verdicts(facts: pd.DataFrame, flags_of: Callable[[Any], Iterable[SpamFlag]]) -> pd.DataFrame:
    """`facts` with the `rule` of each row's first flag and the `reason` of them all. Both are empty without any."""
    flags = [list(flags_of(person)) for person in facts.itertuples()]
    return facts.assign(
        rule=[found[0][0] if found else "" for found in flags],
        reason=[" ".join(sentence for _, sentence in found) for found in flags],
    )


def guessing(errors: str, bayes_factor: float) -> SpamFlag:
    odds = "over a million" if bayes_factor > 1e6 else f"{bayes_factor:,.0f}"
    return "guessing", f"{errors}, which is {odds} times as likely from guessing as from honest work."


def guessing_rule(what: str, plan: AnalysisPlan) -> str:
    """The rest of a sentence that begins with `whoever`."""
    return (
        f"gave {what} that are over {plan.guessing_bayes_factor:g} times as likely under guessing as under honest "
        f"work, whose error rate is Beta({plan.honest_error_prior[0]:g}, {plan.honest_error_prior[1]:g})"
    )
