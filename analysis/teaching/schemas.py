"""The tables of a teaching study."""

import unicodedata
from dataclasses import replace
from pathlib import Path

import pandas as pd

from crowdtrial.analysis.outcomes.reliance import SUGGESTION_SHOWN
from crowdtrial.analysis.tables.model import PARTICIPANT, Tables
from crowdtrial.analysis.tables.schema import Column, TableSchema, refuse_first, typed
from crowdtrial.analysis.tables.spelling import (
    one_class_each,
    refuse_unlisted_classes,
    without_missing_codes,
)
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
    has_survey = tables["participants"].columns.str.startswith("survey_").any()
    if not has_survey and tables.sources.keys().isdisjoint(["actions", "accuracy", "answers"]):
        place = Path(tables.sources["participants"]).parent
        raise UserError(f"{place} has no actions.csv, accuracy.csv or answers.csv, so there is nothing to analyse.")
    actions = _checked_actions(tables)
    classes = {*tables.info.all_classes, *actions["label"].unique(), *actions["gold"].unique()} - {""}
    events = tables["events"]
    prompted = _spelled_as_classes(events["label"], classes)
    events = events.assign(label=prompted, event=events["event"].str.lower())
    warnings = tables.warnings
    if "suggested" in actions:
        try:
            actions = _with_suggestions(actions, classes, tables.source_of("actions"))
        except UserError as error:  # It may be the user's own column, with another meaning.
            actions = actions.drop(columns="suggested")
            warnings += (f"{error} Suggestions were not used.",)
    frames = {"actions": actions, "accuracy": tables["accuracy"], "events": events}
    ordered = {stem: frame.sort_values("seconds", kind="stable") for stem, frame in frames.items()}
    return replace(tables, frames={**tables.frames, **ordered}, warnings=warnings)


def _checked_actions(tables: Tables) -> pd.DataFrame:
    """Give each class and word one spelling. A code such as `NA` is no class, unless it is listed or a label."""
    actions = tables["actions"]
    source = tables.source_of("actions")
    listed = tables.info.all_classes
    is_label = actions["action"].isin(["label_doc", *WORD_LABELS])
    real_classes = listed or actions["label"][is_label].unique()
    classes = one_class_each(without_missing_codes(actions[["label", "gold"]], real_classes), listed)
    refuse_first(is_label & (classes["label"] == ""), actions["label"], source, "A label needs its class.")
    refuse_first(is_label & (actions["item"] == ""), actions["item"], source, "Name the document or word.")
    if listed:
        documents_gold = classes["gold"].where(actions["action"] == "label_doc", "")
        refuse_unlisted_classes(classes["label"], actions["label"], listed, source)
        refuse_unlisted_classes(documents_gold, actions["gold"], listed, source)
    if actions["seconds"].notna().any():
        refuse_first(actions["seconds"].isna(), actions["seconds"], source, "Time every action, or none.")
    is_word = actions["action"].str.endswith("_word")
    items = actions["item"].where(~is_word, actions["item"][is_word].map(_lower_case))
    return actions.assign(label=classes["label"], gold=classes["gold"], item=items)


def _lower_case(word: str) -> str:
    """Lower a word as the learner does. pandas' own `str.lower` differs on Greek and Turkish."""
    return unicodedata.normalize("NFC", word.lower())


def _spelled_as_classes(cells: "pd.Series[str]", classes: set[str]) -> "pd.Series[str]":
    return one_class_each(without_missing_codes(cells.to_frame("class"), classes), sorted(classes))["class"]


def _with_suggestions(actions: pd.DataFrame, classes: set[str], source: str) -> pd.DataFrame:
    """Check the columns `suggested` and `suggestion_shown`."""
    suggested = _spelled_as_classes(actions["suggested"], classes)
    refuse_first(~suggested.isin([*classes, ""]), actions["suggested"], source, "A suggestion is one of the classes.")
    shown = typed(actions.filter([SUGGESTION_SHOWN.name]), TableSchema("", (SUGGESTION_SHOWN,)), source)
    return actions.assign(suggested=suggested, suggestion_shown=shown[SUGGESTION_SHOWN.name])


def classes_of(tables: Tables) -> "pd.Series[int]":
    """Return each participant's number of classes: those in `study.json`, or else those seen in their task."""
    task = tables["participants"].set_index("participant")["task"]
    if tables.info.classes:
        return pd.Series(len(tables.info.classes), task.index)
    actions = tables["actions"]
    seen = pd.DataFrame({"task": actions["participant"].map(task), "label": actions["label"], "gold": actions["gold"]})
    names = seen.drop_duplicates().melt("task")
    counts = names[names["value"] != ""].groupby("task")["value"].nunique()
    return task.map(counts).fillna(2).clip(lower=2).astype(int)
