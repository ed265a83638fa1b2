"""Checked tables, and the schemas that every kind of task has."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from crowdtrial.analysis.tables.info import StudyInfo
from crowdtrial.analysis.tables.outcome import TRIAL
from crowdtrial.analysis.tables.schema import Column, TableSchema

MAX_BLOCKS = 200
PER_PERSON = ("participants", "overrides")
"""Every other table with a `participant` has a `block` too."""
PARTICIPANT = Column("participant", "The participant's pseudonym.")
PARTICIPANTS = TableSchema(
    "participants",
    (
        PARTICIPANT,
        Column("task", "The study, or one of several in the folder."),
        Column("condition", "The condition, or sequence of blocks, that the participant was assigned to."),
        Column("status", "complete, incomplete, withdrawn or active. Only complete trials are analysed."),
        Column("simulated", "Whether a program took the trial.", "flag", required=False),
        Column("outage_seconds", "Time that the trial lost to a server outage.", "number", required=False),
        Column("away_seconds", "Time spent away from the tab.", "number", required=False),
        Column("possible_repeat", "Whether this visit to an open link could be a second one.", "flag", required=False),
    ),
)
TRIALS = TableSchema(
    "trials",
    (
        PARTICIPANT,
        Column("block", "The trial's place in the person's sequence, from 1.", "number", low=1, high=MAX_BLOCKS),
        Column("condition", "The trial's condition."),
        Column("corpus", "The trial's corpus.", required=False),
        Column("status", "Only a complete trial is analysed. By default the participant's.", required=False),
        Column("practice", "Whether the block was practice, which is not analysed.", "flag", required=False),
        Column("duration", "The trial's time limit in seconds.", "number", required=False, low=1e-3, high=6 * 3600),
        Column("untimed", "Whether the trial had no clock.", "flag", required=False),
        Column("outage_seconds", "Time that the trial lost to a server outage.", "number", required=False),
        Column("items", "How many items the trial had to read. By default all.", "number", required=False),
    ),
    required=False,
)
ANSWERS = TableSchema(
    "answers",
    (
        PARTICIPANT,
        Column("question", "The question's name."),
        Column("answer", "What the participant answered.", blank=True),
        Column("item", "The item that the question was about, if any.", required=False),
    ),
    required=False,
)
OVERRIDES = TableSchema(
    "overrides",
    (
        PARTICIPANT,
        Column("excluded", "The researcher's decision, which replaces the screening's.", "flag"),
        Column("reason", "Why the researcher decided so."),
    ),
    required=False,
)
LATE_ACTIONS = TableSchema("late_actions", (PARTICIPANT,), required=False)
AUTOMATION = TableSchema(
    "automation",
    (
        PARTICIPANT,
        Column("automation_flag", "Whether the browser said that a program was driving it.", "flag", required=False),
        *(
            Column(name, meaning, "number", required=False)
            for name, meaning in {
                "no_script": "Actions that were sent without the page's script.",
                "untrusted_keys": "Key presses that a script made.",
                "untrusted_clicks": "Clicks that a script made, as some assistive software does.",
                "jump_clicks": "Mouse clicks that the pointer jumped to, as it does under a screen reader.",
                "copies": "How often text was copied from the trial's page.",
                "timing_spread": "The interquartile range of the times between actions, over their median.",
            }.items()
        ),
    ),
    required=False,
)


@dataclass(frozen=True)
class Tables:
    """A study's tables with checked types. `tables["actions"]` is empty, with its columns, if the file is absent."""

    frames: Mapping[str, pd.DataFrame]
    info: StudyInfo
    sources: Mapping[str, str]
    """Where each table that was given came from, for messages."""
    folder: Path | None = None
    hashes: Mapping[str, str] = field(default_factory=dict)
    """The SHA-256 of each file that was read, by its name."""
    plan_changes: Mapping[str, object] = field(default_factory=dict)
    """Settings of the plan that were given when reading, in place of `study.json`'s."""
    schemas: tuple[TableSchema, ...] = ()
    """What each table was checked against, for the codebook."""
    warnings: tuple[str, ...] = ()
    """What was in the folder, did not fit, and was not used."""
    has_sequences: bool = False
    """Whether the design is more than one trial for each person on one corpus. A simpler study has a shorter report."""

    def __getitem__(self, stem: str) -> pd.DataFrame:
        return self.frames[stem]

    def source_of(self, stem: str) -> str:
        """Return the name by which a message calls a table."""
        return self.sources.get(stem, stem)

    @property
    def questionnaire_answers(self) -> pd.DataFrame:
        """The rows of `answers.csv` that do not answer the task's own questions."""
        return self["answers"][~self["answers"]["of_task"]]

    @property
    def simulated(self) -> bool:
        return self.info.simulated or bool(self["participants"]["simulated"].any())

    def only(self, participants: "Collection[str] | pd.Index[str] | pd.Series[str]") -> "Tables":
        """Return these people's rows. Tables without a `participant` column stay whole."""
        frames = {
            stem: frame[frame["participant"].isin(participants)] if "participant" in frame else frame
            for stem, frame in self.frames.items()
        }
        return replace(self, frames=frames)

    def of_trials(self, trials: pd.DataFrame) -> "Tables":
        """Return the rows of these trials, and those that belong to no block."""
        if len(trials) == len(self["trials"]):
            return self
        frames = {
            stem: frame[(frame["block"] == 0) | in_trials(frame, trials)]
            for stem, frame in self.frames.items()
            if "participant" in frame and stem not in PER_PERSON
        }
        return replace(self, frames={**self.frames, **frames})

    def without_practice(self) -> "Tables":
        """Leave out the practice blocks, except for their evidence of automation, which counts in any block."""
        scored = self.of_trials(self["trials"][~self["trials"]["practice"]])
        return replace(scored, frames={**scored.frames, "automation": self["automation"]})

    def as_one_trial(self, trials: pd.DataFrame) -> "Tables":
        """Return the tables of a study that had only these trials: at most one for each person, all on one corpus."""
        own = self.of_trials(trials).only(trials["participant"])
        people = own["participants"]
        trial = trials.set_index("participant")
        people = people.assign(**{name: people["participant"].map(trial[name]) for name in ("condition", "status")})
        corpus = trials["corpus"].iloc[0]
        materials = {
            stem: frame[frame["corpus"] == corpus]
            for stem, frame in own.frames.items()
            if "corpus" in frame and "participant" not in frame
        }
        frames = {**own.frames, **materials, "participants": people}
        return replace(own, frames=frames, info=self.info.on_corpus(corpus), has_sequences=False)


def in_trials(rows: pd.DataFrame, trials: pd.DataFrame) -> NDArray[np.bool_]:
    """Return whether each row belongs to one of the trials."""
    return pd.MultiIndex.from_frame(rows[TRIAL]).isin(pd.MultiIndex.from_frame(trials[TRIAL]))
