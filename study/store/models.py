"""The tables that hold people and their trials. Times are epoch seconds unless named `seconds`."""

from enum import StrEnum
from typing import Any, ClassVar

from sqlalchemy import JSON, Double, Enum, ForeignKey, MetaData, UniqueConstraint
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

from crowdtrial.config.modes import Mode

Json = dict[str, Any]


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


class ParticipantStatus(StrEnum):
    ARRIVED = "arrived"
    DECLINED = "declined"
    TURNED_AWAY = "turned_away"
    BARRED = "barred"
    TUTORIAL = "tutorial"
    RUNNING = "running"
    COMPLETE = "complete"
    INCOMPLETE = "incomplete"
    WITHDRAWN = "withdrawn"
    FORGOTTEN = "forgotten"


class Role(StrEnum):
    """Only `MAIN` participants count toward quotas and appear in the study's tables."""

    MAIN = "main"
    PILOT = "pilot"
    PREVIEW = "preview"


class Run(Base):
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
    """The most people, pilots and drop-outs included, who may ever be given a condition."""
    frozen: Mapped[Json | None]
    """The design and plan as a live launch froze them: at least `hash`, `at` and `plan`."""
    task_facts: Mapped[Json | None] = mapped_column(deferred=True)
    """What the task said of its corpus when it was last served, so that an export needs no corpus."""
    local_url: Mapped[str | None]
    """Where a rehearsal was last served."""
    alive_at: Mapped[float | None]
    """The last heartbeat of any server process."""


class Participant(Base):
    """A pseudonym and its one trial."""

    __tablename__ = "participants"
    __table_args__ = (UniqueConstraint("mode", "pseudonym"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    mode: Mapped[Mode] = mapped_column(ForeignKey("runs.mode", ondelete="CASCADE"))
    pseudonym: Mapped[str]
    token: Mapped[str] = mapped_column(unique=True)
    role: Mapped[Role] = mapped_column(default=Role.MAIN)
    status: Mapped[ParticipantStatus] = mapped_column(index=True)
    condition: Mapped[str | None]
    arrived_at: Mapped[float]
    invited: Mapped[bool] = mapped_column(default=False)
    """Whether the study was admitting when they first came."""
    consented_at: Mapped[float | None]
    consent_version: Mapped[str | None]
    started_at: Mapped[float | None]
    deadline: Mapped[float | None]
    expires_at: Mapped[float | None]
    """When an open tutorial or trial is closed if nothing more is heard: for a trial, the deadline plus grace."""
    last_seen_at: Mapped[float | None]
    ended_at: Mapped[float | None]
    code: Mapped[str | None] = mapped_column(unique=True)
    """Issued in the transaction that stores the end of the trial. Whoever has one did the work."""
    score: Mapped[float | None]
    outage_seconds: Mapped[float] = mapped_column(default=0.0)
    excluded: Mapped[bool] = mapped_column(default=False)
    """The latest screening verdict, with any override applied."""
    exclusion_reason: Mapped[str] = mapped_column(default="")
    override: Mapped[bool | None]
    override_reason: Mapped[str] = mapped_column(default="")
    survey: Mapped[Json | None]
    demographics: Mapped[Json | None]

    def is_active(self, now: float) -> bool:
        """In the tutorial or the trial, with time left."""
        return self.status in (ParticipantStatus.TUTORIAL, ParticipantStatus.RUNNING) and now <= (self.expires_at or 0)


class Worker(Base):
    """The only link between a marketplace identity and a pseudonym. Its key keeps a worker to one condition."""

    __tablename__ = "workers"

    mode: Mapped[Mode] = mapped_column(primary_key=True)
    key: Mapped[str] = mapped_column(primary_key=True)
    """A keyed hash of the worker ID, which outlasts `forget`."""
    worker_id: Mapped[str | None]
    participant_id: Mapped[int] = mapped_column(ForeignKey("participants.id", ondelete="CASCADE"), unique=True)


class Visit(Base):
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


class BarredWorker(Base):
    """A worker of an earlier study, by the same keyed hash as `Worker.key`."""

    __tablename__ = "barred_workers"

    mode: Mapped[Mode] = mapped_column(ForeignKey("runs.mode", ondelete="CASCADE"), primary_key=True)
    key: Mapped[str] = mapped_column(primary_key=True)


class LogRow(Base):
    """The append-only log. `study.store.log` reads and writes it."""

    __tablename__ = "log"
    __table_args__ = (UniqueConstraint("participant_id", "key"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    participant_id: Mapped[int] = mapped_column(ForeignKey("participants.id", ondelete="CASCADE"))
    key: Mapped[str]
    kind: Mapped[str]
    name: Mapped[str]
    seconds: Mapped[float]
    received_seconds: Mapped[float]
    data: Mapped[Json]
