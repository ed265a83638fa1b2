"""Write a new study folder."""

import shutil
from contextlib import ExitStack
from pathlib import Path

from crowdtrial.config.load import STUDY_FILE
from crowdtrial.files.atomic import make_folders, refuse_if_unwritable, write_atomically
from crowdtrial.study.corpus.copying import copy_corpus, place_in

_HEADING = "# These hold worker IDs, people's answers or the study's secret, or say where they are."
_IGNORED = (
    *("study.sqlite*", "study.postgresql", "marketplace/", "payout*.csv", "links-*", ".money-*.lock"),
    *("/tables/", "/report/", "/pilot-tables/", "/pilot-report/", "/backups/"),
)


def write_study(folder: Path, text: str, corpus: Path | None = None) -> None:
    """Write the `.gitignore`, a copy of any `corpus` from outside, and last the study file, which needs them."""
    study = folder / STUDY_FILE
    ignore = folder / ".gitignore"
    for path in (study, ignore):
        refuse_if_unwritable(path, "Mend that, or choose another folder.")
    with ExitStack() as undo:
        make_folders(folder, undo)
        if not ignore.exists():
            undo.callback(ignore.unlink, missing_ok=True)
        _add_ignored_lines(ignore)
        if corpus and not corpus.expanduser().resolve().is_relative_to(folder.resolve()):
            copy = folder / place_in(folder, corpus)
            make_folders(copy.parent, undo)
            undo.callback(_remove, copy)
            copy_corpus(corpus.expanduser(), copy)
        write_atomically(study, text.encode())
        undo.pop_all()


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def _add_ignored_lines(ignore: Path) -> None:
    """Add the lines that a `.gitignore` lacks. It is handled as bytes, so that what it has stays as it is."""
    content = ignore.read_bytes() if ignore.exists() else b""
    present = {line.rstrip() for line in content.splitlines()}
    missing = [line for line in _IGNORED if line.encode() not in present]
    if not missing:
        return
    newline = b"\r\n" if b"\r\n" in content else b"\n"
    if content:
        content = content.removesuffix(newline) + newline + newline
    for line in (_HEADING, *missing):
        content += line.encode() + newline
    write_atomically(ignore.resolve(), content)
