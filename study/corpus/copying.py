"""Keeps a copy of a corpus inside a study folder, so that the folder can move to another machine."""

import shutil
from pathlib import Path

from crowdtrial.study.corpus.archives import members

CORPUS_FOLDER = "corpus"


def place_in(folder: Path, corpus: Path) -> Path:
    """Return where a study keeps this corpus, relative to its folder: where it is already, or else a free place."""
    home = folder.resolve()
    path = corpus.expanduser().resolve()
    if path.is_relative_to(home):
        return path.relative_to(home)
    place = Path(CORPUS_FOLDER, path.name)
    number = 1
    while (home / place).exists() or (home / place.parent).is_file():
        number += 1
        place = Path(f"{CORPUS_FOLDER}-{number}", path.name)
    return place


def copy_corpus(corpus: Path, copy: Path) -> None:
    """Copy a corpus's file or, of a folder, the files that are read."""
    if not corpus.is_dir():
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(corpus, copy)
        return
    files = list(members(corpus))  # The copy may be inside the folder.
    for name, data in files:
        (copy / name).parent.mkdir(parents=True, exist_ok=True)
        (copy / name).write_bytes(data)
