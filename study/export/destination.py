"""Decide whose tables a folder holds, and whether an export, a deposit or a rehearsal may replace them."""

from dataclasses import replace
from pathlib import Path

from crowdtrial.analysis.kinds import kind_named
from crowdtrial.analysis.load import INFO_FILE
from crowdtrial.analysis.report.folder import check_report_folder, report_output
from crowdtrial.config.load import STUDY_FILE
from crowdtrial.config.modes import Mode
from crowdtrial.files.outputs import Origin, Output
from crowdtrial.study.store.keys import Keys
from crowdtrial.study.store.models import Role
from crowdtrial.study.workspace import Workspace

PARTICIPANTS_FILE = "participants.csv"
DEPOSIT_README = "README.md"
_TABLES_OF_EVERY_KIND = ("participants", "trials", "events", "overrides")


def tables_output(workspace: Workspace, out: Path, role: Role = Role.MAIN) -> Output:
    """Return an output that replaces only this study's tables: a rehearsal's, or those of the same mode and role."""
    return _study_output(workspace, out, PARTICIPANTS_FILE, "export", role)


def deposit_output(workspace: Workspace, out: Path) -> Output:
    """Return an output that replaces only this study's deposit: a rehearsal's, or one of the same mode."""
    return _study_output(workspace, out, DEPOSIT_README, "deposit", Role.MAIN)


def study_report_output(workspace: Workspace, out: Path) -> Output:
    """Return an output that replaces only a report about this study in this mode."""

    def objection(earlier: Origin) -> str | None:
        studies = earlier.get("studies")
        if not isinstance(studies, list):
            studies = []
        for study in studies:
            match study:
                case [name, workspace.mode] if _belongs_by_place(workspace, out, name, may_be_renamed=True):
                    return None
        return f"not a report of this study's {workspace.mode} data"

    return replace(report_output(out), objection=objection)


def check_rehearsal_outputs(workspace: Workspace, folder: Path) -> None:
    """Refuse, before anything is simulated or deleted, if a rehearsal could not write its tables and report."""
    tables_output(workspace, folder / "tables").check(expected_files(workspace.study.task.kind))
    check_report_folder(study_report_output(workspace, folder / "report"))


def expected_files(kind: str) -> list[str]:
    """Return the names of the files that an export of this kind of task has."""
    stems = [*_TABLES_OF_EVERY_KIND, *(schema.name for schema in kind_named(kind).schemas)]
    return [INFO_FILE, *(f"{stem}.csv" for stem in stems)]


def _study_output(workspace: Workspace, out: Path, main: str, command: str, role: Role) -> Output:
    origin: Origin = {
        "command": command,
        "name": workspace.study.name,
        "mode": workspace.mode.value,
        "pilot": role is Role.PILOT,
        # The same seed gives the same simulated tables anywhere, down to their record.
        "identity": None if workspace.is_simulated else workspace.store.keys.identity,
    }

    def objection(earlier: Origin) -> str | None:
        if earlier.get("command") != command:
            return f"not from `crowdtrial {command}`"
        if not _is_from_this_study(workspace, out, earlier):
            return f"from another study, or another database, named {earlier.get('name')}"
        is_same_data = all(earlier.get(key) == origin[key] for key in ("mode", "pilot"))
        if is_same_data or earlier.get("mode") == Mode.REHEARSAL:
            return None
        return f"from this study's {earlier.get('mode')} {'pilot' if earlier.get('pilot') else 'trials'}"

    return Output(out, main, origin, objection)


def _is_from_this_study(workspace: Workspace, out: Path, earlier: Origin) -> bool:
    if earlier.get("identity"):
        return earlier["identity"] in [Keys(run.secret).identity for run in workspace.store.database.runs()]
    is_rehearsal = earlier.get("mode") == Mode.REHEARSAL
    return _belongs_by_place(workspace, out, earlier.get("name"), may_be_renamed=is_rehearsal)


def _belongs_by_place(workspace: Workspace, out: Path, name: object, *, may_be_renamed: bool) -> bool:
    """Return whether an output with no identity is this study's.

    It belongs to the study in whose folder it lies. Anywhere else, it goes by the study's name.
    """
    has_same_name = name == workspace.study.name
    parent = out.absolute().parent
    if not (parent / STUDY_FILE).exists():
        return has_same_name
    return parent.samefile(workspace.folder) and (has_same_name or may_be_renamed)
