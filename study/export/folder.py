"""Write a study's tables, in a folder for each design."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from sqlalchemy import select

from crowdtrial.files.tables import write_csv
from crowdtrial.study.designs.design import Design, new_design
from crowdtrial.study.export.conduct import conduct_facts
from crowdtrial.study.export.destination import expected_files, tables_output
from crowdtrial.study.export.masking import Masker, closed_questions
from crowdtrial.study.export.study_info import study_info
from crowdtrial.study.export.tables import build_tables
from crowdtrial.study.participants.looks import record_look
from crowdtrial.study.payment.rules.snapshot import PaymentSnapshot
from crowdtrial.study.store.models import DesignRow, Json, Participant, ParticipantStatus, Role
from crowdtrial.study.workspace import Workspace


@dataclass(frozen=True)
class Exported:
    """One folder of tables."""

    out: Path
    participants: int
    design: str
    """The hash of its design, or of the latest if they differ only in page texts and pay."""
    reconstructed: bool
    unscored: list[str]
    """The people whose complete trial lacks its last score."""


@dataclass(frozen=True)
class FolderContents:
    """What one folder of tables will hold."""

    design: Design
    people: Sequence[Participant]
    tables: dict[str, pd.DataFrame]
    info: Json


def export(
    workspace: Workspace, out: Path, now: float, role: Role = Role.MAIN, *, keep_emails: bool = False
) -> list[Exported]:
    """Write the tables of everyone who had a place: the latest design's in `out`, earlier ones' in `design-N`."""
    output = tables_output(workspace, out, role)
    output.check(expected_files(workspace.study.task.kind))
    groups = folder_contents(workspace, now, role, keep_emails=keep_emails)
    with output.replacing() as draft:
        folders = write_tables(groups, draft)
    return [
        Exported(
            out / folder, len(each.people), each.design.hash, each.design.reconstructed, unscored_finishers(each.people)
        )
        for folder, each in zip(folders, groups, strict=True)
    ]


def folder_contents(
    workspace: Workspace, now: float, role: Role = Role.MAIN, *, keep_emails: bool = False
) -> list[FolderContents]:
    """Return the tables of each design, with the latest last and what people typed masked. The look is recorded."""
    if role is Role.MAIN:
        record_look(workspace, now, "export")
    masker = Masker.of(workspace.store, keep_emails=keep_emails)
    snapshot = PaymentSnapshot(workspace.store.records(), workspace.study, workspace.study_of, now)
    with workspace.store.database.read_snapshot(workspace.mode) as session:
        placed = select(Participant).where(Participant.role == role, Participant.sequence.is_not(None))
        everyone = session.scalars(placed.order_by(Participant.consented_at, Participant.id)).all()
        groups = _comparable_groups(workspace, everyone)
        if not groups:
            served = session.scalar(select(DesignRow.facts).order_by(DesignRow.stored_at.desc()).limit(1))
            groups = [(new_design(workspace.study, served or {}), [])]
        found = []
        for design, people in groups:
            tables = build_tables(session, workspace, design, people, now)
            info = study_info(session, workspace, design, role) | conduct_facts(session, workspace, snapshot, people)
            masked = {name: masker.masked(frame, closed_questions(info)) for name, frame in tables.items()}
            found.append(FolderContents(design, people, masked, info))
    return found


def write_tables(groups: Sequence[FolderContents], out: Path) -> list[Path]:
    """Write each group's tables, and return their folders relative to `out`."""
    folders = [*(Path(f"design-{number}") for number in range(1, len(groups))), Path()]
    for folder, each in zip(folders, groups, strict=True):
        written = out / folder
        written.mkdir(parents=True, exist_ok=True)
        for name, frame in each.tables.items():
            write_csv(frame, written / f"{name}.csv")
        (written / "study.json").write_text(json.dumps(each.info, indent=2) + "\n", encoding="utf-8")
    return folders


def _comparable_groups(workspace: Workspace, people: Sequence[Participant]) -> list[tuple[Design, list[Participant]]]:
    """Group the people whose designs can be pooled, each group with its latest design.

    A pilot is there to try texts and pay too, so any change to its design starts a new group.
    """
    designs = {name: workspace.design_named(name) for name in {person.design for person in people}}
    is_pilot = any(person.role is Role.PILOT for person in people)
    keys = {name: design.content if is_pilot else design.pooling_key for name, design in designs.items()}
    groups: dict[str, list[Participant]] = {}
    for person in people:
        key = keys[person.design]
        groups[key] = groups.pop(key, [])  # Putting it back keeps the latest group last.
        groups[key].append(person)
    return [(designs[group[-1].design], sorted(group, key=lambda person: person.id)) for group in groups.values()]


def unscored_finishers(people: Sequence[Participant]) -> list[str]:
    """Return the pseudonyms of those who finished, and whose last score is missing."""
    finished = (person for person in people if person.status is ParticipantStatus.COMPLETE)
    return [person.pseudonym for person in finished if any(t.unscored and not t.practice for t in person.trials)]
