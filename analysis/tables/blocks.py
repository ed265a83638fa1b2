"""Checking `trials.csv`, and tying each row of the other tables to its trial."""

from dataclasses import replace

import pandas as pd

from crowdtrial.analysis.tables.info import StudyInfo
from crowdtrial.analysis.tables.model import MAX_BLOCKS, PER_PERSON, Tables, in_trials
from crowdtrial.analysis.tables.outcome import TRIAL
from crowdtrial.analysis.tables.schema import Column, TableSchema, refuse_first, typed

_BLOCK = TableSchema("", (Column("block", "", "number", required=False, low=1, high=MAX_BLOCKS),))
_MAY_BE_OUTSIDE_TRIALS = ("answers", "events", "automation", "late_actions")
"""In these tables, a row with an empty block belongs to no trial, and gets block 0."""


def link_to_trials(tables: Tables) -> Tables:
    """Give `trials` a checked row for each trial, and every other table about trials a whole-number `block`."""
    people = tables["participants"]
    trials = _checked_trials(tables["trials"], people, tables.source_of("trials"))
    has_sequences = bool(tables.info.sequences) or _trials_show_sequences(trials, people)
    if not has_sequences:
        trials = _with_unstarted_trials(trials, people)
    trials = _with_durations(trials, tables.info)
    frames = {**tables.frames, "trials": trials}
    for stem, frame in tables.frames.items():
        if "participant" in frame and stem not in (*PER_PERSON, "trials"):
            frames[stem] = frame.assign(block=_checked_blocks(frame, stem, trials, tables.source_of(stem)))
    return replace(tables, frames=frames, has_sequences=has_sequences)


def required_blocks(rows: pd.DataFrame, trials: pd.DataFrame, source: str) -> "pd.Series[int]":
    """Return each row's block, with the person's only block in place of 0. Refuse a 0 if they had several."""
    only_block = trials.drop_duplicates("participant", keep=False).set_index("participant")["block"]
    blocks = rows["block"].where(rows["block"] > 0, rows["participant"].map(only_block))
    refuse_first(blocks.isna(), blocks, source, "Give the block, as trials.csv has it for this participant.")
    return blocks.astype(int)


def _checked_trials(trials: pd.DataFrame, people: pd.DataFrame, source: str) -> pd.DataFrame:
    """Return the trials in order of block. A trial with no status has its participant's."""
    trials = trials.assign(block=_whole_numbers(trials["block"], source))
    remedy = "An earlier row has the same participant and block. Give each trial one row."
    refuse_first(trials.duplicated(TRIAL), trials["participant"], source, remedy)
    status_of_person = trials["participant"].map(people.set_index("participant")["status"])
    trials["status"] = trials["status"].where(trials["status"] != "", status_of_person)
    return trials.sort_values("block", kind="stable")


def _trials_show_sequences(trials: pd.DataFrame, people: pd.DataFrame) -> bool:
    """Return whether there is a second block, a second corpus in a task, or a group that is not a condition."""
    assigned = people.set_index("participant").reindex(trials["participant"]).set_axis(trials.index)
    has_later_blocks = (trials["block"] > 1).any()
    has_several_corpora = (trials["corpus"].groupby(assigned["task"]).nunique() > 1).any()
    has_other_groups = (trials["condition"] != assigned["condition"]).any()
    return bool(has_later_blocks or has_several_corpora or has_other_groups)


def _with_unstarted_trials(trials: pd.DataFrame, people: pd.DataFrame) -> pd.DataFrame:
    """Add the trial of each person who withdrew or never began, so that they count as randomised to its condition."""
    unstarted = people[~people["participant"].isin(trials["participant"])]
    if unstarted.empty:
        return trials
    task_of = people.set_index("participant")["task"]
    corpus_of_task = trials["corpus"].groupby(trials["participant"].map(task_of)).first().to_dict()
    corpora = [corpus_of_task.get(task, "") for task in unstarted["task"]]
    added = unstarted[["participant", "condition", "status"]].assign(
        block=1, corpus=corpora, practice=False, untimed=False
    )
    added.index = pd.RangeIndex(-len(added), 0)  # The index is a row's number in its file, and these are in none.
    everyone = pd.concat([trials, added]) if len(trials) else added.reindex(columns=trials.columns)
    place_of = {name: place for place, name in enumerate(people["participant"])}
    return everyone.sort_values("participant", key=lambda names: names.map(place_of))


def _with_durations(trials: pd.DataFrame, info: StudyInfo) -> pd.DataFrame:
    """Fill in a missing time limit from the trial's condition, or else from the study."""
    minutes_of = {condition.name: condition.switches.get("minutes") for condition in info.conditions}
    seconds = pd.to_numeric(trials["condition"].map(minutes_of), errors="coerce").astype(float) * 60
    durations = trials["duration"].fillna(seconds.where(seconds > 0))
    return trials.assign(duration=durations.fillna(info.duration or float("nan")))


def _checked_blocks(frame: pd.DataFrame, stem: str, trials: pd.DataFrame, source: str) -> "pd.Series[int]":
    """Return each row's block. An empty cell means the person's only trial, in a table whose rows all have a trial."""
    if frame.empty:
        return pd.Series(0, frame.index)
    cells = frame["block"]
    blocks = _whole_numbers(typed(cells.to_frame(), _BLOCK, source)["block"], source)
    if stem not in _MAY_BE_OUTSIDE_TRIALS and (blocks == 0).any():
        blocks = required_blocks(frame.assign(block=blocks), trials, source)
    known = (blocks == 0) | in_trials(frame.assign(block=blocks), trials)
    refuse_first(~known, cells, source, "trials.csv has no such block for this participant. Add or correct it.")
    return blocks


def _whole_numbers(blocks: "pd.Series[float]", source: str) -> "pd.Series[int]":
    """Refuse a fraction, and turn an empty cell into 0."""
    refuse_first(blocks % 1 > 0, blocks, source, "Blocks are whole numbers, from 1.")
    return blocks.fillna(0).astype(int)
