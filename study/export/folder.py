"""Writing a study's tables to a folder, apart for each design."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from sqlalchemy import select

from crowdtrial.files.tables import write_csv
from crowdtrial.study.designs.design import Design, new_design
from crowdtrial.study.export.conduct import conduct
from crowdtrial.study.export.destination import expected_files, tables_output
from crowdtrial.study.export.masking import masker_for
from crowdtrial.study.export.tables import frames, study_info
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
    """Those whose complete trial lacks its last score."""


@dataclass(frozen=True)
class Contents:
    """What one folder of tables will hold."""

    design: Design
    people: Sequence[Participant]
    tables: dict[str, pd.DataFrame]
    info: Json


def export(workspace: Workspace, out: Path, now: float, role: Role = Role.MAIN) -> list[Exported]:
    """The tables of everyone who had a place: the latest design's in `out`, and earlier ones' in `out/design-N`."""
    output = tables_output(workspace, out, role)
    output.check(expected_files(workspace.study.task.kind))
    groups = gather(workspace, now, role)
    with output.replacing() as draft:
        folders = write_tables(groups, draft)
    return [
        Exported(out / folder, len(each.people), each.design.hash, each.design.reconstructed, _unscored(each.people))
        for folder, each in zip(folders, groups, strict=True)
    ]


def gather(workspace: Workspace, now: float, role: Role = Role.MAIN) -> list[Contents]:
    """For each design, the latest last. Worker IDs are masked."""
    snapshot = PaymentSnapshot(workspace.store.records(), workspace.study, workspace.study_of, now)
    with workspace.store.database.read_one_moment(workspace.mode) as session:
        placed = select(Participant).where(Participant.role == role, Participant.sequence.is_not(None))
        groups = _comparable(
            workspace, session.scalars(placed.order_by(Participant.consented_at, Participant.id)).all()
        )
        if not groups:
            served = session.scalar(select(DesignRow.facts).order_by(DesignRow.stored_at.desc()).limit(1))
            groups = [(new_design(workspace.study, served or {}), [])]
        masker, found = masker_for(session), []
        for design, people in groups:
            tables = frames(session, workspace, design, people, now)
            masked = {name: masker.masked(frame, design.study.questionnaires) for name, frame in tables.items()}
            info = study_info(session, workspace, design, role) | conduct(workspace, snapshot, people)
            found.append(Contents(design, people, masked, info))
    return found


def write_tables(groups: Sequence[Contents], out: Path) -> list[Path]:
    """Returns each one's folder, relative to `out`."""
    folders = [*(Path(f"design-{number}") for number in range(1, len(groups))), Path()]
    for folder, each in zip(folders, groups, strict=True):
        written = out / folder
        written.mkdir(parents=True, exist_ok=True)
        for name, frame in each.tables.items():
            write_csv(frame, written / f"{name}.csv")
        (written / "study.json").write_text(json.dumps(each.info, indent=2) + "\n", encoding="utf-8")
    return folders


def _comparable(workspace: Workspace, people: Sequence[Participant]) -> list[tuple[Design, list[Participant]]]:
    """Each group with its latest design. A pilot is there to try texts and pay too, so any change parts it."""
    designs = {name: workspace.design_named(name) for name in {person.design for person in people}}
    is_pilot = any(person.role is Role.PILOT for person in people)
    keys = {name: design.content if is_pilot else design.pooling_key for name, design in designs.items()}
    groups: dict[str, list[Participant]] = {}
    for person in people:
        groups[keys[person.design]] = group = groups.pop(keys[person.design], [])
        group.append(person)
    return [(designs[group[-1].design], sorted(group, key=lambda person: person.id)) for group in groups.values()]


def _unscored(people: Sequence[Participant]) -> list[str]:
    finished = (person for person in people if person.status is ParticipantStatus.COMPLETE)
    return [person.pseudonym for person in finished if any(t.unscored and not t.practice for t in person.trials)]
