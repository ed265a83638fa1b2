"""Which files a corpus is in: one table, perhaps compressed, or tables for its splits, or a tree of documents."""

import bz2
import gzip
import lzma
import re
import tarfile
import zipfile
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO, Any

from crowdtrial.config.corpus import CorpusSettings
from crowdtrial.config.errors import UserError
from crowdtrial.files.grids import TableFile, Unpacked, open_bytes
from crowdtrial.study.corpus.archives import ARCHIVE_ERRORS, MAX_TOTAL_BYTES
from crowdtrial.study.corpus.trees import classes_and_splits

SHEET_SUFFIXES = (".csv", ".tsv", ".tab", ".txt", ".xlsx", ".xlsm", ".xls", ".xlsb", ".ods", ".numbers")
JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
ARROW_SUFFIXES = (".parquet", ".arrow", ".feather")
_TABLE_SUFFIXES = (*SHEET_SUFFIXES, *JSON_SUFFIXES, *ARROW_SUFFIXES, ".arff", ".label")
_ARCHIVE = re.compile(r"\.(zip|tgz|tbz2?|txz|tar(\.gz|\.bz2|\.xz)?)$", re.IGNORECASE)
_COMPRESSED = re.compile(r"\.(gz|bz2|xz)$", re.IGNORECASE)
_OPENERS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": gzip.open,
    rb"BZh\d1AY": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
_SPLIT = re.compile(
    r"(?<![a-z])(?:(?P<train>train(?:ing)?)|(?P<test>test(?:ing)?)|(?P<validation>dev|val|valid|validation)"
    r"|(?P<unlabelled>unsupervised|unlabell?ed))(?:set|data)?(?![a-z])"
)
_HUGGING_FACE_NOTES = re.compile(r"(^|/)(dataset_infos?|dataset_dict|state)\.json$")


@dataclass(frozen=True)
class SplitTable:
    """A table, and the split that its name gives it, if the corpus has several."""

    file: TableFile
    split: str = ""


def is_table(path: Path) -> bool:
    """Return whether it is one table, as opposed to a folder or an archive."""
    if not path.is_file() or _ARCHIVE.search(path.name):
        return False
    if path.suffix.lower() in _TABLE_SUFFIXES:
        return True
    with suppress(OSError, *ARCHIVE_ERRORS), path.open("rb") as file:
        tarfile.TarInfo.frombuf(_decompressing(file).read(tarfile.BLOCKSIZE), "utf-8", "replace")
        return False
    return not zipfile.is_zipfile(path)


def decompressed(file: TableFile) -> TableFile:
    """Return the contents of a gzip, bzip2 or xz file, and any other file as it is."""
    try:
        with open_bytes(file) as packed:
            stream = _decompressing(packed)
            if stream is packed:
                return file
            data = stream.read(MAX_TOTAL_BYTES + 1)
    except (OSError, *ARCHIVE_ERRORS) as error:
        raise UserError(f"Cannot read {file}: {getattr(error, 'strerror', None) or error}.") from error
    if len(data) > MAX_TOTAL_BYTES:
        raise UserError(f"{file} unpacks to over the limit of {MAX_TOTAL_BYTES // 10**6} MB. Use a sample of it.")
    return Unpacked(_COMPRESSED.sub("", file.name), str(file), data)


def split_named(name: str) -> str:
    """Return `train`, `test`, `validation` or `unlabelled`, if the name has just one of them in it."""
    found = {match.lastgroup or "" for match in _SPLIT.finditer(name.lower())}
    return found.pop() if len(found) == 1 else ""


def tables_among(path: Path, files: Mapping[str, bytes], settings: CorpusSettings) -> list[SplitTable]:
    """Return the tables of a folder or archive, those to train on first. A tree of documents has none."""
    names = [name for name in files if not _HUGGING_FACE_NOTES.search(name)]
    if settings.rows_as_written or any(_is_plainly_a_table(name) for name in names if _suffix(name) != ".feather"):
        names = [name for name in names if _suffix(name) != ".feather"]  # Beside other tables, these are a cache.
    splits = {name: _split_of_table(name) for name in names if _split_of_table(name)}
    surely_tables = {name for name in splits if _suffix(name) in _TABLE_SUFFIXES and _suffix(name) != ".txt"}
    with suppress(UserError):
        places = classes_and_splits(path, [name for name in names if name not in surely_tables])
        if len({label for label, _ in places.values()}) > 1:
            return []
    if "train" not in splits.values():
        tables = [name for name in names if _suffix(name) in _TABLE_SUFFIXES]
        tables = tables or [name for name in names if not _suffix(name)]
        if len({re.sub(r"\d+-of-\d+", "", name) for name in tables}) != 1:
            return []
        splits = dict.fromkeys(tables, "")
    for split in sorted(set(splits.values())):
        rivals = {re.sub(r"\d+-of-\d+[-\w]*", "", name): name for name in splits if splits[name] == split}
        if len(rivals) > 1:
            listed = ", ".join(list(rivals.values())[:4])
            raise UserError(f"{path} has several {split} tables: {listed}. Give one table, or a folder with one set.")
    order = sorted(splits, key=lambda name: (splits[name] != "train", name))
    return [SplitTable(Unpacked(name, f"{name} in {path}", files[name]), splits[name]) for name in order]


def _is_plainly_a_table(name: str) -> bool:
    return bool(_split_of_table(name)) or (_suffix(name) in _TABLE_SUFFIXES and _suffix(name) != ".txt")


def _split_of_table(name: str) -> str:
    """Return the split in a name like `train.csv`, `test-0-of-1.parquet`, `reviews.valid` or `train/data.jsonl`."""
    file, suffix = PurePosixPath(name), _suffix(name)
    if suffix and suffix not in _TABLE_SUFFIXES and not split_named(suffix):
        return ""
    return split_named(file.name) or ("" if suffix in ("", ".txt") else split_named(file.parent.name))


def _suffix(name: str) -> str:
    return PurePosixPath(_COMPRESSED.sub("", name)).suffix.lower()


def _decompressing(file: IO[bytes]) -> IO[bytes]:
    start = file.read(8)
    file.seek(0)
    for magic, opener in _OPENERS.items():
        if re.match(magic, start):
            stream: IO[bytes] = opener(file)
            return stream
    return file
