"""Giving every row its block: from `trials.csv`, or as the one trial that each person had."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from crowdtrial.analysis.tables.info import StudyInfo
from crowdtrial.analysis.tables.model import MAX_BLOCKS, PER_PERSON, TRIALS, Tables, in_trials
from crowdtrial.analysis.tables.outcome import TRIAL
from crowdtrial.analysis.tables.schema import Column, TableSchema, refuse_first, typed

_BLOCK = TableSchema("", (Column("block", "", "number", required=False, low=1, high=MAX_BLOCKS),))
_OUTSIDE_TRIALS = ("answers", "events", "automation", "late_actions")
"""These may have rows that belong to no block, and so get block 0."""


def with_blocks(tables: Tables) -> Tables:
    """`trials` has a row for each trial, and every other table about trials has a whole-number `block`."""
    listed = "trials" in tables.sources
    trials = _described(_checked(tables) if listed else _one_each(tables["participants"]), tables.info)
    frames = {**tables.frames, "trials": trials}
    for stem, frame in tables.frames.items():
        if "participant" in frame and stem not in (*PER_PERSON, "trials"):
            source = tables.sources.get(stem, stem)
            frames[stem] = frame.assign(block=_linked(frame, stem, trials, source) if listed else _only(frame, stem))
    return replace(tables, frames=frames, warnings=(*tables.warnings, *(() if listed else _unused(tables))))


def has_blocks(frame: pd.DataFrame) -> bool:
    """Whether a table's cells name a block other than the first."""
    return "block" in frame and not frame["block"].isin(["", "1", "1.0"]).all()


def _one_each(people: pd.DataFrame) -> pd.DataFrame:
    trials = people[["participant", "condition", "status"]].assign(block=1.0)
    return typed(trials, TRIALS, "participants").astype({"block": int})


def _checked(tables: Tables) -> pd.DataFrame:
    trials, source = tables["trials"], tables.sources["trials"]
    trials = trials.assign(block=_whole(trials["block"], source))
    twice = "An earlier row has the same participant and block. Give each trial one row."
    refuse_first(trials.duplicated(TRIAL), trials["participant"], source, twice)
    status = tables["participants"].set_index("participant")["status"]
    trials["status"] = trials["status"].where(trials["status"] != "", trials["participant"].map(status))
    return trials.sort_values("block", kind="stable")


def _described(trials: pd.DataFrame, info: StudyInfo) -> pd.DataFrame:
    """With the length of each trial, where `study.json` knows it."""
    minutes = {condition.name: condition.switches.get("minutes") for condition in info.conditions}
    own = pd.to_numeric(trials["condition"].map(minutes), errors="coerce").astype(float) * 60
    return trials.assign(duration=trials["duration"].fillna(own.where(own > 0)).fillna(info.duration or float("nan")))


def _whole(blocks: "pd.Series[float]", source: str) -> "pd.Series[int]":
    if (broken := blocks % 1 > 0).any():
        refuse_first(broken, blocks.map("{:g}".format), source, "Blocks are whole numbers, from 1.")
    return blocks.fillna(0).astype(int)


def _only(frame: pd.DataFrame, stem: str) -> "pd.Series[int]":
    """An answer with no block was asked once, outside the trial."""
    if stem == "answers":
        return (frame["block"] != "").astype(int) if "block" in frame else pd.Series(0, frame.index)
    return pd.Series(1, frame.index)


def _linked(frame: pd.DataFrame, stem: str, trials: pd.DataFrame, source: str) -> "pd.Series[int]":
    cells = frame["block"] if "block" in frame else pd.Series("", frame.index, str, "block")
    blocks = _whole(typed(cells.to_frame(), _BLOCK, source)["block"], source)
    if stem not in _OUTSIDE_TRIALS:
        alone = trials.drop_duplicates("participant", keep=False).set_index("participant")["block"]
        blocks = blocks.where(blocks > 0, frame["participant"].map(alone)).fillna(0).astype(int)
        refuse_first(blocks == 0, cells, source, "Give the block, as trials.csv has it for this participant.")
    known = (blocks == 0) | in_trials(frame.assign(block=blocks), trials)
    refuse_first(~known, cells, source, "trials.csv has no such block for this participant. Add or correct it.")
    return blocks


def _unused(tables: Tables) -> Iterator[str]:
    for stem, frame in tables.frames.items():
        if stem not in (*PER_PERSON, "trials") and has_blocks(frame):
            yield (
                f"{tables.sources[stem]} has a column named block, which was not used: each person is taken to have "
                "had one trial. If they had several, list them in trials.csv."
            )
