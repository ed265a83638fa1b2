"""Whose report a folder holds, and whether a new one may take its place."""

from collections.abc import Sequence
from pathlib import Path

from crowdtrial.config.errors import UserError
from crowdtrial.config.load import STUDY_FILE
from crowdtrial.files.outputs import Origin, Output

PAGE = "report.html"
RESULTS = "results.json"


def report_output(out: Path, command: str = "analyze", studies: Sequence[tuple[str | None, str | None]] = ()) -> Output:
    """Return an output that replaces any report by the same command. `studies` has each study's name and mode."""
    origin: Origin = {"command": command, "studies": [[name, mode] for name, mode in dict.fromkeys(studies)]}

    def objection(earlier: Origin) -> str | None:
        return None if earlier.get("command") == command else f"not from `crowdtrial {command}`"

    return Output(out, PAGE, origin, objection)


def check_report_folder(output: Output) -> None:
    """Refuse a folder that is not the report's to write, or whose `tables` folder is a study's."""
    out = output.folder
    if (out / STUDY_FILE).exists() or any((out / "tables").glob("participants.*")):
        raise UserError(
            f"The report's tables would be mixed with a study's in {out / 'tables'}. "
            f"Choose another folder with --out, such as {out / 'report'}."
        )
    output.check([RESULTS])
