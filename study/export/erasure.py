"""Taking someone who has been forgotten out of the tables and reports in the study's own folder."""

import re
from pathlib import Path

from crowdtrial.config.errors import UserError
from crowdtrial.study.export.destination import deposit_output, own_report, tables_output
from crowdtrial.study.export.folder import export
from crowdtrial.study.store.models import Role
from crowdtrial.study.workspace import Workspace


def erase_from_outputs(workspace: Workspace, pseudonym: str, now: float) -> list[str]:
    """Call it once the store has forgotten them. Returns sentences on what was done, and on what is left to do.

    Tables that name them are exported again, and a report or deposit that does is deleted. Those of another mode are
    about someone else of that pseudonym, and stay.
    """
    lines = []
    erasers = {"tables": _export_again, "report": _delete_report}
    erasers |= {f"pilot-{name}": erase for name, erase in erasers.items()} | {"deposit": _delete_deposit}
    for name, erase in erasers.items():
        folder = workspace.folder / name
        try:
            if _naming(folder, pseudonym) and (done := erase(workspace, folder, now)):
                lines.append(done)
                lines += [f"{path} still names them: edit or delete it." for path in _naming(folder, pseudonym)]
        except (UserError, OSError) as error:
            lines.append(f"{folder} may still hold their data: {str(error).partition(' Choose another')[0]}")
    return lines


def _export_again(workspace: Workspace, folder: Path, now: float) -> str | None:
    earlier = tables_output(workspace, folder).earlier()
    if earlier and earlier.origin.get("mode") != workspace.mode:
        return None
    export(workspace, folder, now, Role.PILOT if earlier and earlier.origin.get("pilot") else Role.MAIN)
    return f"Exported {folder} again, without them."


def _delete_report(workspace: Workspace, folder: Path, now: float) -> str | None:
    report = own_report(workspace, folder)
    if not (earlier := report.earlier()):
        raise UserError("it is not a report that crowdtrial wrote.")
    if report.objection(earlier.origin):
        return None
    report.remove()
    return f"Deleted the report in {folder}. `crowdtrial analyze` makes it again."


def _delete_deposit(workspace: Workspace, folder: Path, now: float) -> str | None:
    deposit = deposit_output(workspace, folder)
    if not (earlier := deposit.earlier()):
        raise UserError("it is not a deposit that crowdtrial wrote.")
    if earlier.origin.get("mode") != workspace.mode or deposit.objection(earlier.origin):
        return None
    deposit.remove()
    return f"Deleted the deposit in {folder}. `crowdtrial deposit` makes it again."


def _naming(folder: Path, pseudonym: str) -> list[Path]:
    name = re.compile(rb"(?<![\w+/])%b(?![\w+/])" % re.escape(pseudonym).encode())  # Not within an embedded image.
    return [path for path in sorted(folder.rglob("*")) if path.is_file() and name.search(path.read_bytes())]
