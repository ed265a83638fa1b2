"""Find the tables, reports and deposit in a study's folder that are about its data in one mode."""

from pathlib import Path

from crowdtrial.study.export.destination import deposit_output, study_report_output, tables_output
from crowdtrial.study.workspace import Workspace


def own_outputs(workspace: Workspace) -> dict[str, Path]:
    """Return those folders by name. A rehearsal's may lie where a live study's will, and are then left out."""
    found = {}
    for name, output_at in {"tables": tables_output, "pilot-tables": tables_output, "deposit": deposit_output}.items():
        record = output_at(workspace, workspace.folder / name).earlier()
        if record and record.origin.get("mode") == workspace.mode:
            found[name] = workspace.folder / name
    for name in ("report", "pilot-report"):
        report = study_report_output(workspace, workspace.folder / name)
        record = report.earlier()
        if record and not report.objection(record.origin):
            found[name] = workspace.folder / name
    return found
