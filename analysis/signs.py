"""What the spam screening of every kind of task shares: turning signs of spam into a rule and a reason."""

from collections.abc import Callable, Iterable
from typing import Any

import pandas as pd

Sign = tuple[str, str]
"""A ground for exclusion: its rule, in a few words, and a sentence that says what this person did."""


def with_verdicts(facts: pd.DataFrame, signs_of: Callable[[Any], Iterable[Sign]]) -> pd.DataFrame:
    """`facts` with the `rule` of each row's first sign and the `reason` of them all. Both are empty without any."""
    signs = [list(signs_of(person)) for person in facts.itertuples()]
    return facts.assign(
        rule=[found[0][0] if found else "" for found in signs],
        reason=[" ".join(sentence for _, sentence in found) for found in signs],
    )


def guessing(errors: str, bayes_factor: float) -> Sign:
    odds = "over a million" if bayes_factor > 1e6 else f"{bayes_factor:,.0f}"
    return "guessing", f"{errors}, which is {odds} times as likely from guessing as from honest work."
