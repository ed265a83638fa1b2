"""A folder or archive with a file for each document, in a folder for each class."""

import re
from collections.abc import Collection, Sequence
from os.path import commonprefix
from pathlib import Path

from crowdtrial.config.errors import UserError
from crowdtrial.study.corpus.archives import members

_SPLIT_FOLDER = re.compile(r"(?:.*[-_. ])?(train|test)(?:ing)?(?:[-_ ]?(?:set|data))?", re.IGNORECASE)
_ABOUT_THE_CORPUS = re.compile(r"(readme|licen[cs]e)(\.\w+)?", re.IGNORECASE)
_UNLABELLED = re.compile(r"unsup(ervised)?|unlabell?ed", re.IGNORECASE)


def files_in(path: Path) -> dict[str, bytes]:
    """Return the files of a folder or archive by name, sorted, without its README and licence."""
    files = {}
    for name, data in members(path):
        if name in files:
            raise UserError(f"{path} holds {name} twice. Pack it again with one copy.")
        if not name.isprintable() and re.search("[\ud800-\udfff]", name):
            raise UserError(f"The file name {name!r} in {path} is not UTF-8. Rename the file.")
        if not _ABOUT_THE_CORPUS.fullmatch(name.rpartition("/")[2]):
            files[name] = data
    return dict(sorted(files.items()))


def classes_and_splits(path: Path, names: Collection[str]) -> dict[str, tuple[str, str]]:
    """Return the class and split of each file that is a document.

    Folders that wrap everything, and train and test folders, hold notes beside their subfolders and are no classes.
    """
    folders = {name: tuple(name.split("/")[:-1]) for name in names}
    distinct = set(folders.values())
    branches = {folder[:depth] for folder in distinct for depth in range(len(folder))}
    leaves = sorted(distinct - branches - {()})
    if not leaves:
        raise UserError(
            f"{path} has no class folders, and no tables named train and test. "
            "Put each document in a folder named after its class, or give a table itself."
        )
    wrappers = len(commonprefix([leaf[:-1] for leaf in leaves]))  # noqa: RUF071 (these are tuples)
    splits = {folder: _split_of(folder[wrappers:-1]) for folder in distinct}
    if {_split_of(leaf[-1:]) for leaf in leaves} == {"train", "test"}:
        raise UserError(f"{path} has documents directly in train and test folders. Arrange them as train/CLASS/FILE.")
    divided = any(splits[leaf] == "test" for leaf in leaves)
    tested = {leaf[-1] for leaf in leaves if splits[leaf] == "test"}
    unlabelled = {leaf[-1] for leaf in leaves if divided and _UNLABELLED.fullmatch(leaf[-1])} - tested
    found = {}
    for name, folder in folders.items():
        is_note = len(folder) <= wrappers or (folder in branches and _split_of(folder[-1:]))
        if is_note:
            continue
        label = "" if folder[-1] in unlabelled else folder[-1]
        split = splits[folder] or "/".join(folder[wrappers:-1])
        found[name] = (label, split if divided else "")
    return found


def _split_of(folders: Sequence[str]) -> str:
    return next((match[1].lower() for match in map(_SPLIT_FOLDER.fullmatch, folders) if match), "")
