"""Whose tables a folder holds, and whether an export or a rehearsal may replace them."""

import json
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

from crowdtrial.analysis.load import INFO_FILE
from crowdtrial.analysis.report.folder import check_report_folder, report_output
from crowdtrial.config.load import STUDY_FILE
from crowdtrial.config.modes import Mode
from crowdtrial.files.outputs import Origin, Output, OutputRecord
from crowdtrial.study.store.keys import Keys
from crowdtrial.study.store.models import Role
from crowdtrial.study.workspace import Workspace

PARTICIPANTS_FILE = "participants.csv"
DEPOSIT_README = "README.md"
_SHARED_TABLES = ("participants", "events", "overrides")
_TABLES_BEFORE_RECORDS = {
    "teaching": ("actions", "accuracy", "rounds"),
    "reading": ("items", "words", "positions", "decisions", "display"),
}


def tables_output(workspace: Workspace, out: Path, role: Role = Role.MAIN) -> Output:
    """An export replaces this study's tables only: a rehearsal's, or those of the same mode and role."""
    return Output(out, PARTICIPANTS_FILE, *_ownership(workspace, out, "export", role), lambda: _recognise(out))


def deposit_output(workspace: Workspace, out: Path) -> Output:
    """By the same rule."""
    return Output(out, DEPOSIT_README, *_ownership(workspace, out, "deposit", Role.MAIN), lambda: None)


def _ownership(
    workspace: Workspace, out: Path, command: str, role: Role
) -> tuple[Origin, Callable[[Origin], str | None]]:
    origin: Origin = {
        "command": command,
        "name": workspace.study.name,
        "mode": workspace.mode.value,
        "pilot": role is Role.PILOT,
        # The same seed gives the same simulated tables anywhere, down to their record.
        "identity": None if workspace.is_simulated else workspace.store.keys.identity,
    }

    def is_this_study(there: Origin) -> bool:
        if there.get("identity"):
            return there["identity"] in [Keys(run.secret).identity for run in workspace.store.database.runs()]
        same_name = there.get("name") == origin["name"]
        return _is_at_home(workspace, out, same_name, there.get("mode") == Mode.REHEARSAL)

    def objection(there: Origin) -> str | None:
        if there.get("command") != command:
            return f"not from `crowdtrial {command}`"
        if not is_this_study(there):
            return f"from another study, or another database, named {there.get('name')}"
        if there.get("mode") == Mode.REHEARSAL or all(there.get(key) == origin[key] for key in ("mode", "pilot")):
            return None
        return f"from this study's {there.get('mode')} {'pilot' if there.get('pilot') else 'trials'}"

    return origin, objection


def own_report(workspace: Workspace, out: Path) -> Output:
    """The report in `out`, which is this study's to replace only if it is about this study in this mode."""
    output = report_output(out)

    def objection(there: Origin) -> str | None:
        studies = there.get("studies")
        for study in studies if isinstance(studies, list) else ():
            match study:
                case [name, workspace.mode] if _is_at_home(workspace, out, name == workspace.study.name, True):
                    return None
        return f"not a report of this study's {workspace.mode} data"

    return replace(output, objection=objection)


def check_rehearsal_outputs(workspace: Workspace, folder: Path) -> None:
    """Before anything is simulated or deleted."""
    tables_output(workspace, folder / "tables").check(usual_files(workspace.study.task.kind))
    check_report_folder(own_report(workspace, folder / "report"))


def usual_files(kind: str) -> list[str]:
    """What every export of a kind of task has."""
    return [INFO_FILE, *(f"{stem}.csv" for stem in (*_SHARED_TABLES, *_TABLES_BEFORE_RECORDS.get(kind, ())))]


def design_folders(out: Path) -> Iterable[Path]:
    return (out, *sorted(path.parent for path in out.glob(f"design-*/{INFO_FILE}")))


def _is_at_home(workspace: Workspace, out: Path, same_name: bool, may_be_renamed: bool) -> bool:
    """Without an identity, an output belongs to the study in whose folder it lies, and elsewhere goes by its name."""
    holder = out.absolute().parent
    if not (holder / STUDY_FILE).exists():
        return same_name
    return holder.samefile(workspace.folder) and (same_name or may_be_renamed)


def _recognise(out: Path) -> OutputRecord:
    """By `study.json`, which has a hash only of the overrides."""
    infos = {folder: json.loads((folder / INFO_FILE).read_bytes()) for folder in design_folders(out)}
    files = {
        (folder / name).relative_to(out).as_posix(): info.get("overrides_sha256") if name == "overrides.csv" else None
        for folder, info in infos.items()
        for name in usual_files(info["kind"])
    }
    origin = {key: infos[out][key] for key in ("name", "mode", "pilot")}
    command = next((name for name in ("replay", "deposit") if infos[out].get(name)), "export")
    return OutputRecord(origin=origin | {"command": command}, files=files)
