"""The tables of a teaching study."""

import unicodedata
from dataclasses import replace
from pathlib import Path
from textwrap import shorten

import pandas as pd

from crowdtrial.analysis.load import one_spelling
from crowdtrial.analysis.outcomes.reliance import SUGGESTION_SHOWN
from crowdtrial.analysis.tables.model import PARTICIPANT, Tables
from crowdtrial.analysis.tables.schema import Column, TableSchema, refuse_first, typed
from crowdtrial.config.errors import UserError

MAX_SECONDS = 6 * 3600
WORD_LABELS = ("label_word", "volunteer_word")
_ACTIONS = ("label_doc", *WORD_LABELS, "unlabel_doc", "unlabel_word", "skip_doc")
_SECONDS = Column("seconds", "Time since the trial began.", "number")
_ITEM = Column("item", "A document's ID, or a word.", blank=True)
_LABEL = Column("label", "A class.", blank=True)

SCHEMAS = (
    TableSchema(
        "actions",
        (
            PARTICIPANT,
            replace(_SECONDS, blank=True),
            Column("action", f"One of {', '.join(_ACTIONS)}.", choices=_ACTIONS),
            _ITEM,
            replace(_LABEL, meaning="The class that the participant gave."),
            Column("gold", "The document's true class.", blank=True),
            Column("pasted", "Whether a volunteered word was pasted.", "flag", required=False),
        ),
        required=False,
    ),
    TableSchema(
        "accuracy",
        (
            PARTICIPANT,
            replace(_SECONDS, high=MAX_SECONDS),
            Column("accuracy", "The share of test documents classified rightly.", "number", high=1),
            Column("macro_f1", "The mean F1 of the classes, where they are uneven.", "number", required=False, high=1),
        ),
        required=False,
    ),
    TableSchema(
        "rounds",
        (PARTICIPANT, Column("shown", "What was on offer.", choices=("document", "word")), _ITEM, _LABEL),
        required=False,
    ),
    TableSchema(
        "events",
        (PARTICIPANT, _SECONDS, Column("event", "What happened, such as away or prompt."), _ITEM, _LABEL),
        required=False,
    ),
)


def tidy(tables: Tables) -> Tables:
    """Put rows in order of time, give each class one spelling, and refuse labels that make no sense."""
    rated = tables["participants"].columns.str.startswith("survey_").any()
    if not rated and tables.sources.keys().isdisjoint(["actions", "accuracy", "answers"]):
        place = Path(tables.sources["participants"]).parent
        raise UserError(f"{place} has no actions.csv, accuracy.csv or answers.csv, so there is nothing to analyse.")
    actions, source = tables["actions"], tables.sources.get("actions", "actions")
    known = tables.info.all_classes
    parts = {"gold": actions["gold"], "label": actions["label"], "prompted": tables["events"]["label"]}
    spelled = one_spelling(pd.concat(parts), known)
    gold, label, prompted = (spelled.loc[[name]].droplevel(0) if len(cells) else cells for name, cells in parts.items())
    labelling = actions["action"].isin(["label_doc", *WORD_LABELS])
    refuse_first(labelling & (actions["label"] == ""), actions["label"], source, "A label needs its class.")
    refuse_first(labelling & (actions["item"] == ""), actions["item"], source, "Name the document or word.")
    if known:
        remedy = f"study.json lists the classes {shorten(', '.join(known), 300, placeholder=' and more')}."
        refuse_first(~label.isin([*known, ""]), actions["label"], source, remedy)
        refuse_first(~gold.isin([*known, ""]) & (actions["action"] == "label_doc"), actions["gold"], source, remedy)
    if actions["seconds"].notna().any():
        untimed = actions["seconds"].isna()
        refuse_first(untimed, actions["seconds"].astype(str).where(~untimed, ""), source, "Time every action, or none.")
    is_word = actions["action"].str.endswith("_word")
    words = actions["item"][is_word]  # lowered as the learner does it: `.str.lower()` differs on Greek and Turkish
    items = actions["item"].where(~is_word, words.map(lambda word: unicodedata.normalize("NFC", word.lower())))
    actions, warnings = actions.assign(label=label, gold=gold, item=items), tables.warnings
    if "suggested" in actions:
        try:
            actions = _with_suggestions(actions, sorted({*known, *spelled.unique()}), source)
        except UserError as error:  # it may be the user's own column, with another meaning
            actions, warnings = actions.drop(columns="suggested"), (*warnings, f"{error} Suggestions were not used.")
    frames = {
        "actions": actions,
        "accuracy": tables["accuracy"],
        "events": tables["events"].assign(label=prompted, event=tables["events"]["event"].str.lower()),
    }
    ordered = {stem: frame.sort_values("seconds", kind="stable") for stem, frame in frames.items()}
    return replace(tables, frames={**tables.frames, **ordered}, warnings=warnings)


def _with_suggestions(actions: pd.DataFrame, classes: list[str], source: str) -> pd.DataFrame:
    suggested = one_spelling(actions["suggested"], classes)
    refuse_first(~suggested.isin([*classes, ""]), actions["suggested"], source, "A suggestion is one of the classes.")
    shown = typed(actions.filter([SUGGESTION_SHOWN.name]), TableSchema("", (SUGGESTION_SHOWN,)), source)
    return actions.assign(suggested=suggested, suggestion_shown=shown[SUGGESTION_SHOWN.name])


def classes_of(tables: Tables) -> "pd.Series[int]":
    """How many classes each participant chose among: those of `study.json`, or else those seen in their task."""
    task = tables["participants"].set_index("participant")["task"]
    if tables.info.classes:
        return pd.Series(len(tables.info.classes), task.index)
    actions = tables["actions"]
    seen = pd.DataFrame({"task": actions["participant"].map(task), "label": actions["label"], "gold": actions["gold"]})
    names = seen.drop_duplicates().melt("task")
    counts = names[names["value"] != ""].groupby("task")["value"].nunique()
    return task.map(counts).fillna(2).clip(lower=2).astype(int)
