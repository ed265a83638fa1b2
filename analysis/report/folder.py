"""Whose report a folder holds, and whether a new one may take its place."""

import json
import re
from collections.abc import Sequence
from pathlib import Path

from crowdtrial.config.errors import UserError
from crowdtrial.config.load import STUDY_FILE
from crowdtrial.files.outputs import Origin, Output, OutputRecord

PAGE, RESULTS = "report.html", "results.json"


def report_output(out: Path, command: str = "analyze", studies: Sequence[tuple[str | None, str | None]] = ()) -> Output:
    """A command replaces its own reports, whatever they were of. `studies` has the name and mode of each."""
    origin: Origin = {"command": command, "studies": [[name, mode] for name, mode in dict.fromkeys(studies)]}

    def objection(there: Origin) -> str | None:
        return None if there.get("command") == command else f"not from `crowdtrial {command}`"

    return Output(out, PAGE, origin, objection, lambda: _recognise(out))


def check_report_folder(output: Output) -> None:
    """A report has a `tables` folder of its own, which must not be a study's."""
    out = output.folder
    if (out / STUDY_FILE).exists() or any((out / "tables").glob("participants.*")):
        raise UserError(
            f"The report's tables would be mixed with a study's in {out / 'tables'}. "
            f"Choose another folder with --out, such as {out / 'report'}."
        )
    output.check([RESULTS])


def _recognise(out: Path) -> OutputRecord | None:
    results = json.loads((out / RESULTS).read_bytes())
    if not results["files"] or not all(re.fullmatch(r"(figures|tables)/\w+\.\w+", name) for name in results["files"]):
        return None
    page = (out / PAGE).read_text(encoding="utf-8") if (out / PAGE).exists() else ""
    mode = re.search(r" analysed · (\w+) data", page)
    studies = [[name, mode and mode[1]] for name in results.get("provenance", {}).get("seeds", ())]
    origin = {"command": "retrieval" if "findings" in results and not studies else "analyze", "studies": studies}
    return OutputRecord.model_validate({"origin": origin, "files": dict.fromkeys([PAGE, RESULTS, *results["files"]])})
