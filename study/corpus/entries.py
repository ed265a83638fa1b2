"""Documents as a table or a tree of files gives them, before classes and the test set are settled."""

import json
import re
import unicodedata
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from os.path import commonprefix
from pathlib import Path

from crowdtrial.config.errors import UserError
from crowdtrial.study.corpus.archives import MAX_TOTAL_BYTES, members
from crowdtrial.tabular.grids import EncodingError

MAX_TABLE_DOCUMENTS = 1_000_000
SHEET_SUFFIXES = (".csv", ".tsv", ".tab", ".txt", ".xlsx", ".xlsm", ".xls", ".xlsb", ".ods", ".numbers")
JSON_LINES_SUFFIXES = (".jsonl", ".ndjson", ".json")
_FIELDS = ("id", "text", "label", "split")
_ENCODING_REMEDY = "Save it as UTF-8, or give its encoding (such as cp1252) with --encoding or in corpus.encoding."
_SPLIT_FOLDER = re.compile(r"(?:.*[-_. ])?(train|test)(?:ing)?(?:[-_ ]?(?:set|data))?", re.IGNORECASE)
_ABOUT_THE_CORPUS = re.compile(r"(readme|licen[cs]e)(\.\w+)?", re.IGNORECASE)

Row = tuple[str, Mapping[str, str]]


@dataclass(frozen=True, slots=True)
class RawDocument:
    """`place` says where to find it in the source, for messages. `label` and `split` are empty when not given."""

    place: str
    id: str
    text: str
    label: str = ""
    split: str = ""


def label_key(label: str) -> str:
    """Labels that differ only in letter case, spacing or the way an accent is stored are one class."""
    return " ".join(unicodedata.normalize("NFKC", label).casefold().split())


def labelled_entries(path: Path, encoding: str, wanted: Callable[[str], bool]) -> list[RawDocument]:
    """Every entry. A file whose label is not `wanted` is left undecoded, with an empty text."""
    if is_table(path):
        return _table_entries(path, encoding, ("text", "label"))
    files = _files(path)
    places = _classes_and_splits(path, files)

    def text(name: str) -> str:
        return _tidy(_decode(files[name], encoding, f"{name} in {path}"))

    return [
        RawDocument(name, name, text(name) if wanted(label) else "", label, split)
        for name, (label, split) in places.items()
    ]


def unlabelled_entries(path: Path, encoding: str) -> list[RawDocument]:
    if path.suffix.lower() == ".txt" and not path.is_dir():
        return [RawDocument(path.name, path.name, _tidy(_read_file(path, encoding)))]
    if is_table(path):
        return _table_entries(path, encoding, ("text",))
    files = _files(path)
    return [RawDocument(name, name, _tidy(_decode(files[name], encoding, f"{name} in {path}"))) for name in files]


def is_table(path: Path) -> bool:
    return path.suffix.lower() in SHEET_SUFFIXES + JSON_LINES_SUFFIXES and not path.is_dir()


def _tidy(text: str) -> str:
    """PostgreSQL cannot store a NUL, which fixed-width exports leave after a value."""
    return _newlines(text).replace("\0", "").strip()


def _newlines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _decode(data: bytes, encoding: str, source: str) -> str:
    try:
        text = data.decode(encoding)
    except UnicodeError as error:
        raise EncodingError(source, encoding, _ENCODING_REMEDY) from error
    if "\0" in text or text.startswith("%PDF-"):
        raise EncodingError(source, encoding, f"Take it out if it is no document.\n{_ENCODING_REMEDY}")
    return text.removeprefix("\ufeff")


def _read_file(path: Path, encoding: str) -> str:
    try:
        if path.stat().st_size > MAX_TOTAL_BYTES:
            raise UserError(f"{path} is over the limit of {MAX_TOTAL_BYTES // 10**6} MB. Use a sample of it.")
        return _decode(path.read_bytes(), encoding, str(path))
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from error


def _files(path: Path) -> dict[str, bytes]:
    files = {}
    for name, data in members(path):
        if name in files:
            raise UserError(f"{path} holds {name} twice. Pack it again with one copy.")
        if not name.isprintable() and re.search("[\ud800-\udfff]", name):
            raise UserError(f"The file name {name!r} in {path} is not UTF-8. Rename the file.")
        if not _ABOUT_THE_CORPUS.fullmatch(name.rpartition("/")[2]):
            files[name] = data
    return dict(sorted(files.items()))


def _classes_and_splits(path: Path, names: Collection[str]) -> dict[str, tuple[str, str]]:
    """The class and split of each file that is a document.

    Folders that wrap everything, and train and test folders, hold notes beside their subfolders and are no classes.
    """
    folders = {name: tuple(name.split("/")[:-1]) for name in names}
    distinct = set(folders.values())
    branches = {folder[:depth] for folder in distinct for depth in range(len(folder))}
    leaves = sorted(distinct - branches - {()})
    if not leaves:
        raise UserError(
            f"{path} has no class folders. Put each document in a folder named after its class, or give a table itself."
        )
    wrappers = len(commonprefix([leaf[:-1] for leaf in leaves]))  # noqa: RUF071 (these are tuples)
    splits = {folder: _split_of(folder[wrappers:-1]) for folder in distinct}
    if {_split_of(leaf[-1:]) for leaf in leaves} == {"train", "test"}:
        raise UserError(f"{path} has documents directly in train and test folders. Arrange them as train/CLASS/FILE.")
    divided = any(splits[leaf] == "test" for leaf in leaves)
    return {
        name: (folder[-1], (splits[folder] or "/".join(folder[wrappers:-1])) if divided else "")
        for name, folder in folders.items()
        if len(folder) > wrappers and not (folder in branches and _split_of(folder[-1:]))
    }


def _split_of(folders: Sequence[str]) -> str:
    return next((match[1].lower() for match in map(_SPLIT_FOLDER.fullmatch, folders) if match), "")


def _table_entries(path: Path, encoding: str, required: Sequence[str]) -> list[RawDocument]:
    """A table without IDs numbers its documents from 1."""
    read = _json_rows if path.suffix.lower() in JSON_LINES_SUFFIXES else _sheet_rows
    rows = list(read(path, encoding, required))
    has_ids = any(row.get("id", "").strip() for _, row in rows)
    entries: dict[str, RawDocument] = {}
    for number, (place, row) in enumerate(rows, 1):
        given, text, label, split = (_tidy(row.get(field, "")) for field in _FIELDS)
        name = given if has_ids else str(number)
        if not name:
            raise UserError(f"{path}, {place}: the id is empty. Give every document an id, or remove the column.")
        if name in entries:
            raise UserError(f"{path}: {entries[name].place} and {place} share the id {name!r}. Give each its own.")
        entries[name] = RawDocument(place, name, text, label, split)
    return list(entries.values())


def _sheet_rows(path: Path, encoding: str, required: Sequence[str]) -> Iterator[Row]:
    from crowdtrial.tabular.files import read_table_file

    try:
        sheet = read_table_file(path, required, encoding=encoding)
    except EncodingError as error:
        raise EncodingError(path, encoding, _ENCODING_REMEDY) from error
    _check_count(path, len(sheet))
    fields = [field for field in _FIELDS if field in sheet]
    for number, *cells in sheet[fields].itertuples():
        yield f"row {number}", dict(zip(fields, cells, strict=True))


def _json_rows(path: Path, encoding: str, required: Sequence[str]) -> Iterator[Row]:
    text = _newlines(_read_file(path, encoding))
    _check_count(path, text.count("\n"))
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            yield f"line {number}", _json_row(line, required, f"{path}, line {number}")


def _check_count(path: Path, rows: int) -> None:
    if rows > MAX_TABLE_DOCUMENTS:
        raise UserError(f"{path} has more than the limit of {MAX_TABLE_DOCUMENTS:,} rows. Use a sample of them.")


def _json_row(line: str, required: Sequence[str], source: str) -> dict[str, str]:
    try:
        record = json.loads(line)
    except (ValueError, RecursionError):
        record = None
    if not isinstance(record, dict):
        raise UserError(f'{source} is not a JSON object. Write one on each line: {{"text": "...", "label": "..."}}')
    values = {key.strip().casefold(): value for key, value in record.items()}
    if missing := [field for field in required if field not in values]:
        raise UserError(f"{source} has no key {missing[0]!r}. Its keys are: {', '.join(record)[:200]}.")
    return {field: _json_text(values[field], f"{source}: {field}") for field in _FIELDS if field in values}


def _json_text(value: object, source: str) -> str:
    match value:
        case str():
            # Half of an emoji, left by a cut at a fixed length, cannot be stored or shown.
            return value.encode(errors="replace").decode()
        case None:
            return ""
        case list() | dict():
            raise UserError(f"{source} holds a list or an object. Give it one string.")
        case _:
            return json.dumps(value).removesuffix(".0")
