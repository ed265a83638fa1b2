"""`actions.csv`, the log of the question `label`, and the final answers that it comes to."""

from collections.abc import Sequence

import pandas as pd

from crowdtrial.analysis.tables.outcome import TRIAL

LABEL_QUESTION = "label"
LABEL = "label_doc"
UNSURE = "unsure_doc"
UNDO = "unlabel_doc"
REQUEST = "request_suggestion"
ACTIONS = (LABEL, UNSURE, REQUEST, UNDO, "skip_doc")
JUDGED = ["question", "item", "system", "system_a", "system_b"]
"""These columns say what an answer is about. A pair in its other order is another judgement."""
ANSWER_KEY = [*TRIAL, *JUDGED]


def in_order_of_time(actions: pd.DataFrame) -> pd.DataFrame:
    """Sort the actions by time. Those of a trial that lacks any time stay in the order of their rows."""
    is_timed = actions["seconds"].notna().groupby([actions[name] for name in TRIAL]).transform("all")
    return actions.iloc[actions["seconds"].where(is_timed, 0).to_numpy(float).argsort(kind="stable")]


def final_answers(actions: pd.DataFrame, keys: Sequence[str] = ("item",), kept: Sequence[str] = ()) -> pd.DataFrame:
    """Return the last answer to each item of each trial, as rows of `answers.csv`. "Not sure" is an empty answer.

    `actions` is in order of time. What is known of an item may be on any of its rows: a suggestion, say, only on that
    of the revised answer. `keys` say what was answered, and `kept` are further columns to take from the last row.
    """
    actions = actions.reset_index(drop=True)
    visit = actions.groupby([*TRIAL, *keys], sort=False).ngroup()
    is_answer = actions["action"].isin([LABEL, UNSURE])
    stated_seconds = actions["item_seconds"].groupby(visit).last()
    facts = pd.DataFrame(
        {
            **{name: actions[name].where(actions[name] != "").groupby(visit).last() for name in ("gold", "suggested")},
            "suggestion_confidence": actions["suggestion_confidence"].groupby(visit).last(),
            "suggestion_shown": actions["suggestion_shown"].groupby(visit).max(),
            "first_answer": actions["label"].where(is_answer).groupby(visit).first(),
            "revised": is_answer.groupby(visit).sum() > 1,
            "requested": (actions["action"] == REQUEST).groupby(visit).any(),
            "seconds": stated_seconds.fillna(_gaps(actions).groupby(visit).sum(skipna=False)),
        }
    ).fillna({"gold": "", "suggested": ""})
    last = actions.assign(visit=visit)[is_answer | (actions["action"] == UNDO)].drop_duplicates("visit", keep="last")
    columns = [*TRIAL, "visit", *keys, "label", "confidence", "confidence_rating", "attention", *kept]
    answers = last.loc[last["action"] != UNDO, columns].join(facts, on="visit").drop(columns="visit")
    return answers.rename(columns={"label": "answer"})


def _gaps(actions: pd.DataFrame) -> "pd.Series[float]":
    """Return the time since the action before. Actions at one instant share it, and one at 0 has none that is known."""
    moment = [*TRIAL, "seconds"]
    at_once = actions.groupby(moment).size().rename("together").reset_index()
    since = at_once.groupby(TRIAL)["seconds"].diff().fillna(at_once["seconds"].where(at_once["seconds"] > 0))
    gaps = actions[moment].merge(at_once.assign(gap=since / at_once["together"]), how="left", on=moment)["gap"]
    return gaps.astype(float)
