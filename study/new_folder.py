"""Writing a new study folder."""

from contextlib import ExitStack
from pathlib import Path

from crowdtrial.config.load import STUDY_FILE
from crowdtrial.files.atomic import make_folders, refuse_if_unwritable, write_atomically

_HEADING = "# These hold worker IDs and the study's secret, or say where they are."
_IGNORED = ("study.sqlite*", "study.postgresql", "marketplace/", "payout*.csv", "links-*", ".money-*.lock")


def write_study(folder: Path, text: str) -> None:
    """The study file comes last, so that no study is ever without its `.gitignore`."""
    study, ignore = folder / STUDY_FILE, folder / ".gitignore"
    for path in (study, ignore):
        refuse_if_unwritable(path, "Mend that, or choose another folder.")
    with ExitStack() as undo:
        make_folders(folder, undo)
        if not ignore.exists():
            undo.callback(ignore.unlink, missing_ok=True)
        _extend(ignore)
        write_atomically(study, text.encode())
        undo.pop_all()


def _extend(ignore: Path) -> None:
    """As bytes, so that what is there stays as it is."""
    before = ignore.read_bytes() if ignore.exists() else b""
    there = {line.rstrip() for line in before.splitlines()}
    if missing := [line for line in _IGNORED if line.encode() not in there]:
        end = b"\r\n" if b"\r\n" in before else b"\n"
        gap = b"" if not before else end if before.endswith(end) else end + end
        write_atomically(
            ignore.resolve(), before + gap + b"".join(line.encode() + end for line in (_HEADING, *missing))
        )
