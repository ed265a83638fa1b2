"""Who answered without reading. No rule uses the models, so screening cannot favour them."""

import math

import numpy as np
import pandas as pd
from scipy.special import xlogy

MIN_ANSWERS = 10
HASTY_WORDS = 2
HASTY_SHARE = 0.5
SAME_SHARE = 0.95
GUESSING_ODDS = 20
_GOLD_WEIGHT, _GOLD_TRUST = 2, 0.6
"""The corpus's label counts as two more readers, 60% of whom agree with it: people often do not."""
_LEAST_DISSENT = 0.15
"""However unanimous the others are, an honest reader may take "about" in another sense."""


def screen_readers(answers: pd.DataFrame) -> pd.DataFrame:
    """A row per participant with answers: the `reason` to exclude them, empty for none, and the evidence.

    `answers` has `participant`, `condition`, `item`, `yes`, `words_read`, and the item's `gold` and `words`.
    """
    hasty = (answers["words_read"] <= HASTY_WORDS) & (answers["words_read"] < answers["words"] / 4)
    marked = answers.assign(hasty=hasty, correct=answers["yes"] == answers["gold"])
    people = marked.groupby("participant").agg(
        answers=("yes", "size"),
        median_words=("words_read", "median"),
        hasty_share=("hasty", "mean"),
        yes_share=("yes", "mean"),
        gold_yes_share=("gold", "mean"),
        gold_agreement=("correct", "mean"),
    )
    enough = people["answers"] >= MIN_ANSWERS
    too_fast = enough & (people["hasty_share"] >= HASTY_SHARE)
    one_sided = np.maximum(people["yes_share"], 1 - people["yes_share"]) >= SAME_SHARE
    same = enough & one_sided & people["gold_yes_share"].between(0.25, 0.75)
    people["guessing_log10_odds"] = _guessing_log_odds(answers, people.index[~(too_fast | same)]) / math.log(10)
    guessing = enough & (people["guessing_log10_odds"] > math.log10(GUESSING_ODDS))
    reason = np.select([too_fast, same, guessing], ["too_fast", "same_answer", "guessing"], "")
    return people.drop(columns="gold_yes_share").assign(reason=reason)


def _guessing_log_odds(answers: pd.DataFrame, peers: pd.Index) -> pd.Series:
    """How much likelier each person's answers are from a coin, at their own rate of yes, than from reading.

    Someone who reads says yes to an item about as often as the other `peers` in their condition do.
    """
    counted = answers["participant"].isin(peers)
    votes = pd.DataFrame({"cast": counted, "yes": counted & answers["yes"]}, dtype=int)
    others = votes.groupby([answers["condition"], answers["item"]]).transform("sum") - votes
    gold = np.where(answers["gold"], _GOLD_TRUST, 1 - _GOLD_TRUST)
    rate = ((others["yes"] + _GOLD_WEIGHT * gold) / (others["cast"] + _GOLD_WEIGHT)).clip(
        _LEAST_DISSENT, 1 - _LEAST_DISSENT
    )
    own = answers.groupby("participant")["yes"].transform("mean")
    coin = xlogy(answers["yes"], own) + xlogy(~answers["yes"], 1 - own)
    reading = np.log(rate.where(answers["yes"], 1 - rate))
    return pd.Series(coin - reading).groupby(answers["participant"]).sum()
