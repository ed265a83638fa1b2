"""Checked tables, and the schemas that every kind of task has."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import pandas as pd

from crowdtrial.analysis.tables.info import StudyInfo
from crowdtrial.analysis.tables.schema import Column, TableSchema

PARTICIPANT = Column("participant", "The participant's pseudonym.")
PARTICIPANTS = TableSchema(
    "participants",
    (
        PARTICIPANT,
        Column("task", "The study, or one of several in the folder."),
        Column("condition", "The condition that the participant was assigned to."),
        Column("status", "complete, incomplete, withdrawn or active. Only complete trials are analysed."),
        Column("simulated", "Whether a program took the trial.", "flag", required=False),
        Column("outage_seconds", "Time that the trial lost to a server outage.", "number", required=False),
        Column("away_seconds", "Time spent away from the tab.", "number", required=False),
        Column("possible_repeat", "Whether this visit to an open link could be a second one.", "flag", required=False),
    ),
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

    def __getitem__(self, stem: str) -> pd.DataFrame:
        return self.frames[stem]

    @property
    def simulated(self) -> bool:
        return self.info.simulated or bool(self["participants"]["simulated"].any())

    def only(self, participants: "Collection[str] | pd.Index[str] | pd.Series[str]") -> "Tables":
        """These people's rows. Tables without a `participant` column stay whole."""
        frames = {
            stem: frame[frame["participant"].isin(participants)] if "participant" in frame else frame
            for stem, frame in self.frames.items()
        }
        return replace(self, frames=frames)
