"""The tables of a labelling study."""

import re
from collections.abc import Iterable
from dataclasses import replace
from textwrap import shorten

import pandas as pd

from crowdtrial.analysis.load import one_spelling
from crowdtrial.analysis.outcomes.reliance import SUGGESTION_SHOWN
from crowdtrial.analysis.tables.model import PARTICIPANT, Tables
from crowdtrial.analysis.tables.outcome import TRIAL
from crowdtrial.analysis.tables.schema import Column, TableSchema, refuse_first, typed
from crowdtrial.config.errors import UserError
from crowdtrial.files.cells import MISSING_VALUE_CODES

LABEL, UNSURE, UNDO, REQUEST = "label_doc", "unsure_doc", "unlabel_doc", "request_suggestion"
ACTIONS = (LABEL, UNSURE, REQUEST, UNDO, "skip_doc")
MAX_CLASSES = 1000

_MEASURES = (
    SUGGESTION_SHOWN,
    Column("suggestion_confidence", "The model's confidence, from 0 to 1.", "number", required=False, high=1),
    Column("confidence", "The person's confidence, from 0 to 1.", "number", required=False, high=1),
    Column("attention", "Whether the item is an attention check, and counts for no outcome.", "flag", required=False),
    Column("item_seconds", "The time from the item's appearing to this action.", "number", required=False),
)
"""A column of the user's own may have one of these names, so one that does not fit is set aside with a warning."""

SCHEMAS = (
    TableSchema(
        "actions",
        (
            PARTICIPANT,
            Column("seconds", "Time since the trial began.", "number", required=False),
            Column("action", f"One of {', '.join(ACTIONS)}. By default {LABEL}.", required=False, choices=ACTIONS),
            Column("item", "What was labelled."),
            Column("label", "The class that the participant gave.", blank=True),
            Column("gold", "The item's true class.", required=False),
            Column("suggested", "The model's label, also where it was not shown.", required=False),
            *(replace(column, type="text") for column in _MEASURES),
            Column("confidence_rating", "The person's confidence, on a scale that is no probability.", required=False),
        ),
    ),
)


def tidy(tables: Tables) -> Tables:
    """Give each class one spelling and each measure its type, and put each trial's rows in order of time."""
    actions, source = tables["actions"], tables.sources["actions"]
    classes = _classes(actions[["label", "gold", "suggested"]], tables.info.all_classes, source)
    action = actions["action"].replace("", LABEL)
    actions = actions.assign(action=action.mask((action == LABEL) & (classes["label"] == ""), UNSURE))
    actions[classes.columns] = classes
    actions.loc[actions["action"] == UNSURE, "label"] = ""
    warnings = []
    for column in _MEASURES:
        schema = TableSchema("", (column,))
        try:
            actions[column.name] = typed(actions[[column.name]], schema, source)[column.name]
        except UserError as error:
            warnings.append(f"{error} The column was not used.")
            actions[column.name] = typed(actions[[]], schema, source)[column.name]
    timed = actions["seconds"].notna().groupby([actions[name] for name in TRIAL]).transform("all")
    ordered = actions.iloc[actions["seconds"].where(timed, 0).to_numpy(float).argsort(kind="stable")]
    return replace(tables, frames={**tables.frames, "actions": ordered}, warnings=(*tables.warnings, *warnings))


def _classes(cells: pd.DataFrame, known: tuple[str, ...], source: str) -> pd.DataFrame:
    spelled = one_class_each(cells.mask(cells.isin(MISSING_VALUE_CODES - set(known)), ""), known)
    if known:
        remedy = f"study.json lists the classes {shorten(', '.join(known), 300, placeholder=' and more')}."
        for name in cells:
            refuse_first(~spelled[name].isin([*known, ""]), cells[name], source, remedy)
    elif (distinct := spelled["label"].nunique()) > MAX_CLASSES + 1:
        raise UserError(f"{source} has {distinct:,} different labels. The limit is {MAX_CLASSES:,} classes.")
    return spelled


def one_class_each(cells: pd.DataFrame, preferred: Iterable[str] = ()) -> pd.DataFrame:
    """One spelling for each class in all the columns. `1.0`, which a column with a gap is often saved as, is `1`."""
    if cells.empty:
        return cells
    stated = list(preferred)
    every = pd.Series(cells.to_numpy().ravel(), dtype=str)
    whole = {cell: cell if cell in stated else re.sub(r"^(-?\d+)[.,]0+$", r"\1", cell) for cell in every.unique()}
    spelled = one_spelling(every.map(whole), stated).to_numpy().reshape(cells.shape)
    return pd.DataFrame(spelled, cells.index, cells.columns, dtype=str)
