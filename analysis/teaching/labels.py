"""The labels that a teacher gave and did not undo, and the measures of them."""

from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from crowdtrial.analysis.tables.model import Tables
from crowdtrial.analysis.tables.outcome import TRIAL
from crowdtrial.analysis.teaching.schemas import WORD_LABELS


def final_document_labels(actions: pd.DataFrame) -> pd.DataFrame:
    """Return the `label_doc` rows that nothing later replaced or undid."""
    rows = actions[actions["action"].isin(["label_doc", "unlabel_doc"])]
    last = rows.drop_duplicates([*TRIAL, "item"], keep="last")
    return last[last["action"] == "label_doc"]


def word_spells(actions: pd.DataFrame) -> pd.DataFrame:
    """Return each action that gave a word a new class, with `until`: the time when that was undone, or infinity.

    A word can be in several classes. An `unlabel_word` without a class takes it out of them all.
    """
    rows = actions[actions["action"].isin([*WORD_LABELS, "unlabel_word"])]
    standing: dict[tuple[str, str], dict[str, int]] = {}
    until: dict[int, float] = {}
    columns = (rows[name].tolist() for name in ("participant", "item", "label", "action", "seconds"))
    for at, (person, word, label, action, seconds) in enumerate(zip(*columns, strict=True)):
        classes = standing.setdefault((person, word), {})
        if action == "unlabel_word":
            for undone in [name for name in classes if label in (name, "")]:
                until[classes.pop(undone)] = seconds
        elif label not in classes:
            classes[label] = at
            until[at] = np.inf
    return rows.iloc[list(until)].assign(until=np.array(list(until.values()), dtype=float))


def times_of(actions: pd.DataFrame, action: str) -> pd.DataFrame:
    """Return each such action with the time since the one before as its `value`. Actions at one instant share it."""
    moment = [*TRIAL, "seconds"]
    at_once = actions.groupby(moment).size().rename("together").reset_index()
    at_once["value"] = at_once.groupby(TRIAL)["seconds"].diff() / at_once["together"]
    return actions.loc[actions["action"] == action, [*moment, "item"]].merge(at_once, on=moment)


def pace_of(actions: pd.DataFrame, action: str) -> "pd.Series[float]":
    """Return each trial's median time for such an action."""
    return times_of(actions, action).groupby(TRIAL)["value"].median()


def entropy(counts: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return the entropy of the counts along the last axis, in nats. It is 0 where there are none."""
    in_order = np.sort(counts, axis=-1)  # The same counts in another order must give the very same float.
    shares = in_order / np.maximum(counts.sum(axis=-1, keepdims=True), 1)
    logs = np.log(np.where(shares > 0, shares, 1))
    return np.asarray(0.0 - (shares * logs).sum(axis=-1))


def count_per_person(everyone: pd.Index, rows: pd.DataFrame) -> "pd.Series[int]":
    """Return how many of the rows each of these people has."""
    return rows["participant"].value_counts().reindex(everyone, fill_value=0)


def label_counts(tables: Tables) -> pd.DataFrame:
    """Return everyone's `docs`, `words`, `volunteered`, `error_rate` and `entropy`, from the labels not undone."""
    everyone = pd.Index(tables["participants"]["participant"])
    documents = final_document_labels(tables["actions"])
    words = word_spells(tables["actions"]).query("until == inf")
    graded = documents[documents["gold"] != ""]
    by_class = words.groupby(["participant", "label"]).size().unstack(fill_value=0).reindex(everyone, fill_value=0)
    per_person = partial(count_per_person, everyone)

    return pd.DataFrame(
        {
            "docs": per_person(documents),
            "words": per_person(words[words["action"] == "label_word"]),
            "volunteered": per_person(words[words["action"] == "volunteer_word"]),
            "error_rate": (graded["label"] != graded["gold"]).groupby(graded["participant"]).mean().reindex(everyone),
            "entropy": entropy(by_class.to_numpy(float)),
        },
        index=everyone,
    )
