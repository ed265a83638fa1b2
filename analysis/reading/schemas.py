"""The tables of a reading study."""

from dataclasses import replace

import numpy as np
import pandas as pd

from crowdtrial.analysis.tables.model import PARTICIPANT, Tables
from crowdtrial.analysis.tables.outcome import TRIAL
from crowdtrial.analysis.tables.schema import Column, TableSchema, refuse_first
from crowdtrial.analysis.tables.spelling import (
    matched_ids,
    one_spelling,
)
from crowdtrial.config.reading import MAX_CONFIDENCE, MAX_ITEMS, MAX_WORDS

_ITEM = Column("item", "A document's ID and the topic that was asked about.")
_POSITION = Column("position", "The word's place in the document, from 1.", "number", low=1, high=MAX_WORDS)

SCHEMAS = (
    TableSchema(
        "decisions",
        (
            PARTICIPANT,
            _ITEM,
            Column(
                "decision", "Whether the document was said to be about the topic; empty if cut off.", "flag", blank=True
            ),
            Column("confidence", "From 0 to 4; empty if time ran out.", "number", blank=True, high=MAX_CONFIDENCE),
            Column("words_read", "The words that had appeared when the participant decided.", "number", blank=True),
            Column("pauses", "How often the text was paused.", "number", required=False),
            Column("reloaded", "Whether the page was reloaded during this item.", "flag", required=False),
        ),
    ),
    TableSchema(
        "items",
        (
            _ITEM,
            Column("type", "The item's group in the report."),
            Column("gold", "Whether the corpus has the document under the topic.", "flag"),
            Column("log_prior_odds", "The topic's log odds in the training documents.", "number", low=-1e6, high=1e6),
        ),
    ),
    TableSchema(
        "words",
        (
            _ITEM,
            _POSITION,
            Column("evidence", "The word's evidence for the topic, in nats.", "number", low=-1e4, high=1e4),
        ),
    ),
    TableSchema(
        "display",
        (PARTICIPANT, _ITEM, _POSITION, Column("duration_ms", "How long the word was on the screen.", "number")),
        required=False,
    ),
    TableSchema(
        "positions",
        (
            Column("position", "The middle of a twentieth of a training document, from 0 to 1.", "number", high=1),
            Column("evidence", "The mean absolute evidence of the words there, over the study's topics.", "number"),
        ),
        required=False,
    ),
)


def tidy(tables: Tables) -> Tables:
    """Put words in order, give each item its length as `words`, and refuse tables that do not fit together."""
    tables = _of_all_blocks(tables) if tables.has_sequences else tables
    items = tables["items"]
    sources = tables.sources
    refuse_first(items["item"].duplicated(), items["item"], sources["items"], "An earlier row has it too. Keep one.")
    too_many = pd.Series(np.arange(len(items)) >= MAX_ITEMS, items.index)
    refuse_first(too_many, items["item"], sources["items"], f"The limit is {MAX_ITEMS} items.")
    words, decisions, display = (_linked(tables, stem) for stem in ("words", "decisions", "display"))
    decisions, display = _without_cut_off(decisions, display, sources["decisions"])
    words = words.sort_values(["item", "position"], kind="stable")
    skipped = words["position"] != words.groupby("item").cumcount() + 1
    refuse_first(skipped, words["position"], sources["words"], "Number each item's words 1, 2, 3 and so on.")
    lengths = words["item"].value_counts()
    refuse_first(~items["item"].isin(lengths.index), items["item"], sources["items"], "The words table lacks it.")
    twice = decisions.duplicated([*TRIAL, "item"])
    refuse_first(twice, decisions["item"], sources["decisions"], "The participant decided it in an earlier row too.")
    read = decisions["words_read"]
    impossible = (read % 1 != 0) | (read > lengths.reindex(decisions["item"]).to_numpy())
    refuse_first(impossible, read, sources["decisions"], "Write a whole number, at most the document's length.")
    frames = {
        "items": items.assign(words=lengths.reindex(items["item"]).to_numpy(), type=one_spelling(items["type"])),
        "words": words,
        "decisions": decisions.astype({"decision": bool, "words_read": int}),
        "display": display,
    }
    return replace(tables, frames={**tables.frames, **frames})


def answers_of(tables: Tables) -> pd.DataFrame:
    """Return each decision that was rated, with `yes`, its `condition`, and its item's `type`, `gold` and `words`."""
    columns = [*TRIAL, "item", "decision", "confidence", "words_read", "pauses", "reloaded"]
    answers = tables["decisions"][columns].dropna(subset="confidence").rename(columns={"decision": "yes"})
    answers = answers.merge(tables["trials"][[*TRIAL, "condition"]], on=TRIAL)
    return answers.merge(tables["items"][["item", "type", "gold", "words"]], on="item")


def _of_all_blocks(tables: Tables) -> Tables:
    """Merge an item that blocks word differently. If two corpora share an ID, put their names before IDs."""
    frames = dict(tables.frames)
    items = tables["items"]
    frames["items"] = items.drop_duplicates([column for column in items if column != "question"])
    positions = tables["positions"]
    places = [column for column in ("corpus", "position") if column in positions]
    frames["positions"] = positions.groupby(places)["evidence"].mean().reset_index()
    if "corpus" in items and "corpus" in tables["words"] and frames["items"]["item"].duplicated().any():
        for stem in ("items", "words", "decisions", "display"):
            frame = frames[stem]
            corpus = frame.merge(tables["trials"], "left", TRIAL)["corpus"] if "block" in frame else frame["corpus"]
            frames[stem] = frame.assign(item=corpus.set_axis(frame.index) + "/" + frame["item"])
    return replace(tables, frames=frames)


def _without_cut_off(decisions: pd.DataFrame, display: pd.DataFrame, source: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Drop the items that the clock cut off, which have no decision and no confidence."""
    cut = decisions["decision"].isna() & decisions["confidence"].isna()
    for name in ("decision", "words_read"):
        refuse_first(decisions[name].isna() & ~cut, decisions[name], source, "Fill it in.")
    keys = [*TRIAL, "item"]
    unanswered = pd.MultiIndex.from_frame(display[keys]).isin(pd.MultiIndex.from_frame(decisions.loc[cut, keys]))
    return decisions[~cut], display[~unanswered]


def _linked(tables: Tables, stem: str) -> pd.DataFrame:
    """Return the table with its items spelled as in the items table, and refuse an item that is not there."""
    frame = tables[stem]
    known = tables["items"]["item"]
    linked = matched_ids(frame["item"], known)
    refuse_first(~linked.isin(known), frame["item"], tables.source_of(stem), "The items table has no such item.")
    return frame.assign(item=linked)
