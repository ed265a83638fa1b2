"""Writing a study's tables to a folder, apart for each design."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import select

from crowdtrial.config.errors import UserError
from crowdtrial.config.modes import Mode
from crowdtrial.study.designs.design import Design, new_design
from crowdtrial.study.export.tables import frames, study_info
from crowdtrial.study.store.models import DesignRow, Participant, ParticipantStatus, Role
from crowdtrial.study.workspace import Workspace
from crowdtrial.tabular.files import write_csv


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


def export(workspace: Workspace, out: Path, now: float, role: Role = Role.MAIN) -> list[Exported]:
    """The tables of everyone who had a place: the latest design's in `out`, and earlier ones' in `out/design-N`."""
    with workspace.store.database.read_one_moment(workspace.mode) as session:
        placed = select(Participant).where(Participant.role == role, Participant.sequence.is_not(None))
        groups = _comparable(
            workspace, session.scalars(placed.order_by(Participant.consented_at, Participant.id)).all()
        )
        if not groups:
            served = session.scalar(select(DesignRow.facts).order_by(DesignRow.stored_at.desc()).limit(1))
            groups = [(new_design(workspace.study, served or {}), [])]
        contents = [
            (frames(session, workspace, design, people, now), study_info(session, workspace, design, role))
            for design, people in groups
        ]
    folders = [*(out / f"design-{number}" for number in range(1, len(groups))), out]
    stale = [path for path in out.glob("design-*") if path not in folders and (path / "study.json").exists()]
    for folder in (*folders, *stale):
        refuse_to_replace(folder, workspace, role)
    for folder, (tables, info) in zip(folders, contents, strict=True):
        folder.mkdir(parents=True, exist_ok=True)
        for name, frame in tables.items():
            write_csv(frame, folder / f"{name}.csv")
        info["overrides_sha256"] = _digest(folder / "overrides.csv")
        (folder / "study.json").write_text(json.dumps(info, indent=2) + "\n", encoding="utf-8")
    for folder in stale:
        _remove_tables(folder, contents[0][0])
    return [
        Exported(folder, len(people), design.hash, design.reconstructed, _unscored(people))
        for folder, (design, people) in zip(folders, groups, strict=True)
    ]


def _comparable(workspace: Workspace, people: Sequence[Participant]) -> list[tuple[Design, list[Participant]]]:
    """Each group with its latest design. A pilot is there to try texts and pay too, so any change parts it."""
    designs = {name: workspace.design_named(name) for name in {person.design for person in people}}
    is_pilot = any(person.role is Role.PILOT for person in people)
    keys = {name: design.content if is_pilot else design.experiment for name, design in designs.items()}
    groups: dict[str, list[Participant]] = {}
    for person in people:
        groups[keys[person.design]] = group = groups.pop(keys[person.design], [])
        group.append(person)
    return [(designs[group[-1].design], sorted(group, key=lambda person: person.id)) for group in groups.values()]


def _unscored(people: Sequence[Participant]) -> list[str]:
    finished = (person for person in people if person.status is ParticipantStatus.COMPLETE)
    return [person.pseudonym for person in finished if any(trial.unscored for trial in person.trials)]


def _remove_tables(folder: Path, stems: Iterable[str]) -> None:
    """Of a design that has nobody left. Anything else in its folder stays."""
    for name in ("study.json", *(f"{stem}.csv" for stem in stems)):
        (folder / name).unlink(missing_ok=True)
    with suppress(OSError):
        folder.rmdir()


def refuse_to_replace(out: Path, workspace: Workspace, role: Role = Role.MAIN) -> None:
    """An export replaces only a rehearsal's tables or an earlier export of the same trials, never edited overrides."""
    if not (out / "participants.csv").exists():
        return
    try:
        there = json.loads((out / "study.json").read_text(encoding="utf-8-sig"))
        owner = there["name"], there["mode"], there["pilot"]
    except (OSError, ValueError, LookupError, TypeError):
        raise UserError(
            f"{out} holds tables that crowdtrial did not export. Choose another folder with --out."
        ) from None
    if owner[1] != Mode.REHEARSAL and owner != (workspace.study.name, workspace.mode, role is Role.PILOT):
        raise UserError(
            f"{out} holds other {owner[1]} tables, of the study {owner[0]}. Choose another folder with --out."
        )
    overrides, exported = out / "overrides.csv", there.get("overrides_sha256")
    if exported and overrides.exists() and _digest(overrides) != exported:
        raise UserError(
            f"{overrides} was edited by hand, and an export would replace it. Record its decisions with "
            "`crowdtrial override` and delete the file, or choose another folder with --out."
        )


def _digest(path: Path) -> str:
    """The same whichever line endings the file was copied with."""
    return hashlib.sha256(b"\n".join(path.read_bytes().splitlines())).hexdigest()
