"""Pack a study's outputs for download. These functions run in the job pool."""

import shutil
from pathlib import Path

from crowdtrial.config.errors import UserError
from crowdtrial.study.api import back_up_study, open_study
from crowdtrial.study.console.rendering import Frame

LABELS = {
    "report": "the report",
    "tables": "the tables",
    "pilot-report": "the pilot's report",
    "pilot-tables": "the pilot's tables",
    "preregistration": "the preregistration",
    "deposit": "the deposit",
    "payouts": "the payout sheet",
    "links": "the links",
    "backup": "a backup",
}


def output_path(frame: Frame, name: str) -> Path:
    with open_study(frame.folder, frame.mode) as study:
        path = study.outputs().get(name)
    if path is None:
        raise UserError("That has not been made yet.")
    return path


def pack(frame: Frame, name: str, scratch: Path) -> Path:
    """Return a file with the output: itself, or an archive in `scratch` if it is a folder."""
    path = back_up_study(frame.folder, scratch / name).out if name == "backup" else output_path(frame, name)
    if path.is_file():
        return path
    return Path(shutil.make_archive(str(scratch / name), "zip", path.parent, path.name))
