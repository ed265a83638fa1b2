"""Taking someone who has been forgotten out of the tables, reports and deposit in the study's own folder."""

import re
from pathlib import Path

from crowdtrial.config.errors import UserError
from crowdtrial.files.outputs import FileInTheWayError, Output, OutputRecord
from crowdtrial.study.export.destination import deposit_output, study_report_output, tables_output
from crowdtrial.study.export.folder import export
from crowdtrial.study.store.models import Role
from crowdtrial.study.workspace import Workspace


def erase_from_outputs(workspace: Workspace, pseudonym: str, now: float) -> list[str]:
    """Export again the tables that name a person, and delete the reports and the deposit that do.

    Call it once the store has forgotten them. It returns sentences on what was done, and one for each file that still
    names them. Outputs of another mode are about someone else of that pseudonym, and stay.
    """
    erasers = {
        "tables": _export_again,
        "report": _delete_report,
        "pilot-tables": _export_again,
        "pilot-report": _delete_report,
        "deposit": _delete_deposit,
    }
    lines = []
    for name, erase in erasers.items():
        folder = workspace.folder / name
        try:
            if not _files_naming(folder, pseudonym):
                continue
            outcome = erase(workspace, folder, now)
        except FileInTheWayError as error:
            outcome = f"Could not erase them from {folder}: {error.problem}"
        except (UserError, OSError) as error:
            outcome = f"Could not erase them from {folder}: {error}"
        if outcome:
            lines.append(outcome)
            lines += _left_to_do(folder, pseudonym)
    return lines


def _export_again(workspace: Workspace, folder: Path, now: float) -> str | None:
    earlier = _record_of(tables_output(workspace, folder))
    if earlier.origin.get("mode") != workspace.mode:
        return None
    export(workspace, folder, now, Role.PILOT if earlier.origin.get("pilot") else Role.MAIN)
    return f"Exported {folder} again, without them."


def _delete_report(workspace: Workspace, folder: Path, now: float) -> str | None:
    report = study_report_output(workspace, folder)
    if report.objection(_record_of(report).origin):
        return None
    report.remove()
    return f"Deleted the report in {folder}. Make it again if you need it."


def _delete_deposit(workspace: Workspace, folder: Path, now: float) -> str | None:
    deposit = deposit_output(workspace, folder)
    origin = _record_of(deposit).origin
    if origin.get("mode") != workspace.mode or deposit.objection(origin):
        return None
    deposit.remove()
    return f"Deleted the deposit in {folder}. Make it again if you need it."


def _record_of(output: Output) -> OutputRecord:
    record = output.earlier()
    if not record:
        raise UserError(
            "crowdtrial has no record of writing it, and so changed nothing there. If it holds this study's data, "
            "keep any files of your own, delete the rest, and make it again."
        )
    return record


def _left_to_do(folder: Path, pseudonym: str) -> list[str]:
    try:
        return [f"{path} still names them: edit or delete it." for path in _files_naming(folder, pseudonym)]
    except OSError as error:
        return [f"{error.filename} cannot be read, so any file in {folder} may still name them."]


def _files_naming(folder: Path, pseudonym: str) -> list[Path]:
    # The pseudonym must stand alone, so that it is not found by chance within an embedded image.
    pattern = re.compile(rb"(?<![\w+/])%b(?![\w+/])" % re.escape(pseudonym).encode())
    return [path for path in sorted(folder.rglob("*")) if path.is_file() and pattern.search(path.read_bytes())]
