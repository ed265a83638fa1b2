"""The tables that hold people and their trials. Times are epoch seconds unless named `seconds`."""

from enum import StrEnum
from typing import Any, ClassVar

from sqlalchemy import JSON, Double, Enum, ForeignKey, ForeignKeyConstraint, MetaData, UniqueConstraint
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column, relationship

from crowdtrial.config.modes import Mode

Json = dict[str, Any]
OUTLASTS_ERASURE = "outlasts erasure"
"""Marks a table whose rows about a participant `forget` blanks. From every other, it deletes them."""


class Base(DeclarativeBase):
    metadata = MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        }
    )
    type_annotation_map: ClassVar = {
        float: Double,
        Json: JSON(none_as_null=True),
        StrEnum: Enum(StrEnum, native_enum=False, length=32, values_callable=lambda kind: [str(v) for v in kind]),
    }


class InMode:
    """A row of one mode. A `Store`'s sessions fill the column in, and add it to every query."""

    mode: Mapped[Mode] = mapped_column(ForeignKey("runs.mode", ondelete="CASCADE"))


class ParticipantStatus(StrEnum):
    ARRIVED = "arrived"
    DECLINED = "declined"
    TURNED_AWAY = "turned_away"
    BARRED = "barred"
    TAKING_PART = "taking_part"
    COMPLETE = "complete"
    INCOMPLETE = "incomplete"
    WITHDRAWN = "withdrawn"
    FORGOTTEN = "forgotten"


UNPLACED = (
    ParticipantStatus.ARRIVED,
    ParticipantStatus.DECLINED,
    ParticipantStatus.TURNED_AWAY,
    ParticipantStatus.BARRED,
)
"""They have had no place, and may come again."""


class TurnedAway(StrEnum):
    """This is why there was no place for someone."""

    FULL = "full"
    STOPPED = "stopped"
    OUT_OF_MONEY = "out of money"


class ScreenOut(StrEnum):
    COMPREHENSION = "comprehension"
    ATTENTION = "attention"
    PASS_MARK = "pass_mark"


class TrialStatus(StrEnum):
    WAITING = "waiting"
    """An earlier block has yet to be finished, or never was."""
    TUTORIAL = "tutorial"
    RUNNING = "running"
    COMPLETE = "complete"
    INCOMPLETE = "incomplete"


OPEN = (TrialStatus.TUTORIAL, TrialStatus.RUNNING)
JUST_ENDED = "It has only just ended."
"""As `Trial.unscored`: nothing has tried to score it yet. It is stored, so it must not change."""


class Role(StrEnum):
    """Only `MAIN` participants count toward quotas and appear in the study's tables."""

    MAIN = "main"
    PILOT = "pilot"
    PREVIEW = "preview"


OUT_OF_DATE = -1
"""As `Run.admission_limit`: the money has changed, so the server must work the limit out before it admits anyone."""


class Run(InMode, Base):
    """The study in one mode. Locking this row serialises admission."""

    __tablename__ = "runs"

    mode: Mapped[Mode] = mapped_column(primary_key=True)
    study_name: Mapped[str]
    secret: Mapped[str]
    simulated: Mapped[bool] = mapped_column(default=False)
    launched: Mapped[bool] = mapped_column(default=False)
    admitting: Mapped[bool]
    """Whether newcomers may take part. Someone who arrived before this was switched off still may."""
    piloting: Mapped[bool] = mapped_column(default=False)
    """Whether those admitted now are pilot participants."""
    admission_limit: Mapped[int | None]
    """How many people in all can surely be given a place. On reaching it, the server works it out again."""
    cap_cents: Mapped[int | None]
    """The cap at the last launch or top-up, to which the server keeps admission."""
    frozen: Mapped[Json | None]
    """The protocol, as a live launch froze it: at least `hash`, `at` and `plan`."""
    looks: Mapped[Json | None]
    """Each time that a live study's outcomes were given out. `participants/looks.py` keeps it."""
    top_up: Mapped[Json | None]
    """A launch's request that the server keep the quotas filled, until recruitment stops."""
    last_top_up: Mapped[Json | None]
    """The server's latest attempt at that."""
    item_counts: Mapped[Json | None]
    """How many items lack raters. `recruitment/item_counts.py` keeps it, and `participants/quotas.py` reads it."""
    local_url: Mapped[str | None]
    """Where a rehearsal was last served."""
    alive_at: Mapped[float | None]
    """The last heartbeat of any server process."""
    copied_at: Mapped[float | None]
    """When this database was copied from another, which may have gone on recruiting and paying."""
    copy_number: Mapped[int | None]
    """Drawn when the copy is first used. It keeps the copy's pseudonyms and payout rounds apart from the original's."""
    restored_at: Mapped[float | None]
    """When it was first used, by which time the original is taken to have stopped."""
    reconciled: Mapped[bool] = mapped_column(default=False)
    """Whether the copy has learned all that the original paid."""
    terms_confirmed: Mapped[bool] = mapped_column(default=False)
    """Whether the researcher has confirmed the pay in its reconstructed designs."""


class DesignRow(InMode, Base):
    """What a participant sees, does and is promised. It is stored once, and never changed or hashed again."""

    __tablename__ = "designs"

    mode: Mapped[Mode] = mapped_column(ForeignKey("runs.mode", ondelete="CASCADE"), primary_key=True)
    hash: Mapped[str] = mapped_column(primary_key=True)
    settings: Mapped[Json]
    """The validated study file."""
    facts: Mapped[Json]
    """What the task said of its corpus, so that an export needs none."""
    reconstructed: Mapped[bool]
    """Whether it was pieced together afterwards, since no record of it was kept at the time."""
    stored_at: Mapped[float]


class Participant(InMode, Base):
    """A pseudonym. Locking this row locks their trials and logs too."""

    __tablename__ = "participants"
    __table_args__ = (
        UniqueConstraint("mode", "pseudonym"),
        ForeignKeyConstraint(["mode", "design"], ["designs.mode", "designs.hash"], name="fk_participants_design"),
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    pseudonym: Mapped[str]
    token: Mapped[str] = mapped_column(unique=True)
    role: Mapped[Role] = mapped_column(default=Role.MAIN)
    status: Mapped[ParticipantStatus] = mapped_column(index=True)
    design: Mapped[str]
    """The hash of their design: attached on arrival, and fixed at consent."""
    sequence: Mapped[str | None]
    """The name of the sequence of trials that they were given."""
    seat: Mapped[int | None]
    """Which share of the items is theirs, where a task deals them out."""
    arrived_at: Mapped[float]
    invited: Mapped[bool] = mapped_column(default=False)
    """Whether the study was admitting when they first came."""
    held_place: Mapped[bool] = mapped_column(default=False)
    """Whether, as far as the server could tell, they came with a place of their own."""
    turned_away: Mapped[TurnedAway | None]
    """Why they last found no place."""
    gave_back: Mapped[bool] = mapped_column(default=False)
    """The marketplace has their place again, so they no longer hold up a quota."""
    consented_at: Mapped[float | None]
    consent_version: Mapped[str | None]
    ended_at: Mapped[float | None]
    code: Mapped[str | None] = mapped_column(unique=True)
    """Issued in the transaction that closes their last trial. Whoever has one did all the work."""
    excluded: Mapped[bool] = mapped_column(default=False)
    """The latest screening verdict, with any override applied."""
    exclusion_reason: Mapped[str] = mapped_column(default="")
    screened_on: Mapped[str | None]
    """Digests of the rules and of the records that the verdict was based on."""
    error_counts: Mapped[Json | None]
    """Under `trials`, each one's right and wrong answers, to which the guessing rule is fitted for everyone."""
    override: Mapped[bool | None]
    override_reason: Mapped[str] = mapped_column(default="")
    screened_out: Mapped[ScreenOut | None]
    """The check whose failure ended the study for them. They are then incomplete, and paid as for a withdrawal."""
    answers: Mapped[Json | None]
    """By `Scheduled.key`, each page that they sent: the answers `given` and, if its time is paid, `at` when."""
    demographics: Mapped[Json | None]
    trials: Mapped[list["Trial"]] = relationship(lazy="selectin", order_by="Trial.block", passive_deletes=True)

    @property
    def trial(self) -> "Trial | None":
        """Return the trial that they are on or ended with, or None before consent."""
        return next((trial for trial in reversed(self.trials) if trial.status is not TrialStatus.WAITING), None)

    @property
    def has_worked(self) -> bool:
        """Return whether they have done anything in a task."""
        return any(trial.share_done is not None or trial.status is TrialStatus.COMPLETE for trial in self.trials)

    def cut_short(self, at: float) -> None:
        """End their open trial and their part in the study, with no score to come."""
        assert self.trial
        self.trial.status = TrialStatus.INCOMPLETE
        self.status = ParticipantStatus.INCOMPLETE
        self.trial.ended_at = self.ended_at = at

    def trial_in(self, block: int) -> "Trial | None":
        return self.trials[block - 1] if 0 < block <= len(self.trials) else None

    def is_active(self, now: float) -> bool:
        return any(trial.is_active(now) for trial in self.trials)


class Trial(InMode, Base):
    """One block of a participant's sequence. All of them are made at consent, so closing one needs no design."""

    __tablename__ = "trials"
    __table_args__ = (UniqueConstraint("participant_id", "block"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    participant_id: Mapped[int] = mapped_column(ForeignKey("participants.id", ondelete="CASCADE"))
    block: Mapped[int]
    """Its place in the sequence, from 1."""
    condition: Mapped[str]
    corpus: Mapped[str | None]
    """Its name, where the study names its corpora."""
    practice: Mapped[bool] = mapped_column(default=False)
    timed: Mapped[bool] = mapped_column(default=True)
    """Whether the deadline is a time limit. Otherwise it is only how long the place is held."""
    status: Mapped[TrialStatus] = mapped_column(index=True)
    started_at: Mapped[float | None]
    deadline: Mapped[float | None]
    expires_at: Mapped[float | None]
    """When it is closed if nothing more is heard: once running, the deadline plus grace."""
    last_seen_at: Mapped[float | None]
    ended_at: Mapped[float | None]
    outage_seconds: Mapped[float] = mapped_column(default=0.0)
    share_done: Mapped[float | None]
    """How much of it they have done, from 0 to 1, by which it is paid unless it is complete. None before any action."""
    score: Mapped[float | None]
    unscored: Mapped[str] = mapped_column(default="")
    """Why a closed trial does not have its score yet. Empty once it has, and if none is due."""

    @property
    def limit(self) -> float:
        """Return its time limit in seconds, or 0 before it starts."""
        return 0.0 if self.started_at is None or self.deadline is None else round(self.deadline - self.started_at, 3)

    @property
    def why_unscored(self) -> str:
        """Return the sentence that tells the researcher why its score is still to come, or an empty string."""
        if self.unscored == JUST_ENDED:
            return "The server scores finished trials when it is not busy, and so do `pay` and `export`."
        return self.unscored

    def seconds_at(self, moment: float) -> float:
        """Return the time on its clock at a moment."""
        return 0.0 if self.started_at is None else max(moment - self.started_at, 0.0)

    def is_active(self, now: float) -> bool:
        """Return whether it is in the tutorial or running, with time left."""
        return self.status in OPEN and now <= (self.expires_at or 0)


VISITOR = "visitor-"
"""The prefix of the worker ID that is made up for someone who arrives without one."""


class Worker(InMode, Base):
    """The only link between a marketplace identity and a pseudonym. Its key keeps a worker to one condition."""

    __tablename__ = "workers"
    __table_args__ = ({"info": {OUTLASTS_ERASURE: True}},)

    mode: Mapped[Mode] = mapped_column(primary_key=True)
    key: Mapped[str] = mapped_column(primary_key=True)
    """A keyed hash of the worker ID, which outlasts `forget`."""
    worker_id: Mapped[str | None]
    participant_id: Mapped[int] = mapped_column(ForeignKey("participants.id", ondelete="CASCADE"), unique=True)


class Visit(InMode, Base):
    """A marketplace assignment that a participant arrived with. MTurk reissues assignment IDs to other workers."""

    __tablename__ = "visits"
    __table_args__ = (UniqueConstraint("participant_id", "assignment"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    participant_id: Mapped[int] = mapped_column(ForeignKey("participants.id", ondelete="CASCADE"))
    assignment: Mapped[str]
    batch: Mapped[str]
    arrived_at: Mapped[float]
    repeat: Mapped[bool]
    """They had already been given a condition under another assignment, and were told to return this one."""


class BarredWorker(InMode, Base):
    """A worker of an earlier study, by the same keyed hash as `Worker.key`."""

    __tablename__ = "barred_workers"

    mode: Mapped[Mode] = mapped_column(ForeignKey("runs.mode", ondelete="CASCADE"), primary_key=True)
    key: Mapped[str] = mapped_column(primary_key=True)


class LogRow(Base):
    """The append-only log. `study.store.log` reads and writes it, by the ID of a trial, which is of one mode."""

    __tablename__ = "log"
    __table_args__ = (UniqueConstraint("trial_id", "key"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    trial_id: Mapped[int] = mapped_column(ForeignKey("trials.id", ondelete="CASCADE"))
    key: Mapped[str]
    kind: Mapped[str]
    name: Mapped[str]
    seconds: Mapped[float]
    received_seconds: Mapped[float]
    data: Mapped[Json]


class ConsoleSession(Base):
    """A browser that is signed in to the console. Like its actions, it outlasts the clearing of a rehearsal."""

    __tablename__ = "console_sessions"

    key: Mapped[str] = mapped_column(primary_key=True)
    """A hash of its cookie, which depends on the mode."""
    expires_at: Mapped[float]


class ConsoleAction(Base):
    """Something that was done in the console."""

    __tablename__ = "console_actions"

    id: Mapped[int] = mapped_column(primary_key=True)
    mode: Mapped[Mode]
    form_key: Mapped[str] = mapped_column(unique=True)
    """It names the form that was sent, so that sending that again does nothing."""
    at: Mapped[float]
    title: Mapped[str]
    page: Mapped[str]
    is_change: Mapped[bool]
    outcome: Mapped[Json | None]
    """It is None until the action has ended."""
