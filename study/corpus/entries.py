"""Documents as a table or a tree of files gives them, before classes and the test set are settled."""

import csv
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from crowdtrial.config.corpus import Column, CorpusSettings
from crowdtrial.config.errors import UserError
from crowdtrial.files.grids import TableFile, column_key
from crowdtrial.study.corpus.formats import COLUMNS_REMEDY, read_records
from crowdtrial.study.corpus.records import Record, check_count, decode, plain_line_ends, read_text
from crowdtrial.study.corpus.records import label_key as label_key
from crowdtrial.study.corpus.sources import SplitTable, decompressed, is_table, tables_among
from crowdtrial.study.corpus.trees import classes_and_splits, files_in

LABEL_SEPARATOR = ";"
NO_LABEL = "without a label"
SEVERAL_LABELS = "with several labels"
WRAPPED = "with the whole row in one cell"
UNTIDIED_TEXT = "untidied text"
"""Among a document's columns where labels are optional: its text before any line ends and margins were tidied.

Positions that another column gives count in that. No real column has a space in its key.
"""


@dataclass(frozen=True, slots=True)
class RawDocument:
    """`place` says where to find it in the source, for messages. `label` and `split` are empty when not given.

    `left_out` is the reason, if there is one already, why a classifier cannot use it.
    """

    place: str
    id: str
    text: str
    label: str = ""
    split: str = ""
    left_out: str = ""
    columns: dict[str, str] = field(default_factory=dict)


def labelled_entries(path: Path, settings: CorpusSettings, wanted: Callable[[str], bool]) -> list[RawDocument]:
    """Every entry. A file whose label is not `wanted` is left undecoded, with an empty text."""
    if is_table(path):
        return _numbered(path, _table_entries(SplitTable(path), settings))
    files = files_in(path)
    if parts := tables_among(path, files):
        return _parts_entries(path, parts, settings)

    def text(name: str) -> str:
        return _tidy(decode(files[name], settings.encoding, f"{name} in {path}"))

    return [
        RawDocument(name, name, text(name) if wanted(label) else "", label, split)
        for name, (label, split) in classes_and_splits(path, files).items()
    ]


def unlabelled_entries(path: Path, encoding: str) -> list[RawDocument]:
    if path.suffix.lower() == ".txt" and not path.is_dir():
        return [RawDocument(path.name, path.name, _tidy(read_text(path, encoding)))]
    if is_table(path):
        return _numbered(path, _table_entries(SplitTable(path), CorpusSettings(encoding=encoding), labelled=False))
    files = files_in(path)
    return [RawDocument(name, name, _tidy(decode(files[name], encoding, f"{name} in {path}"))) for name in files]


def cell_text(value: object) -> str:
    """Of a value that is no list and no object."""
    match value:
        case str():
            # Half of an emoji, left by a cut at a fixed length, cannot be stored or shown.
            return _tidy(value if value.isascii() else value.encode(errors="replace").decode())
        case bool() | int() | float():
            return json.dumps(value).removesuffix(".0")
        case None | bytes():
            return ""
    return str(value)


def _tidy(text: str) -> str:
    """PostgreSQL cannot store a NUL, which fixed-width exports leave after a value."""
    return plain_line_ends(text).replace("\0", "").strip()


def _parts_entries(path: Path, parts: Sequence[SplitTable], settings: CorpusSettings) -> list[RawDocument]:
    """Each split counts its own IDs. One whose labels are all -1 has had them withheld, and is left out."""
    by_split: dict[str, list[RawDocument]] = {}
    for part in parts:
        own = [replace(entry, place=f"{part.file.name}, {entry.place}") for entry in _table_entries(part, settings)]
        by_split.setdefault(part.split, []).extend(own)
        check_count(path, sum(map(len, by_split.values())))
    entries = []
    for split, own in by_split.items():
        if split == "unlabelled" or (split not in ("", "train") and all(e.label in ("", "-1") for e in own)):
            own = [replace(entry, label="", left_out=NO_LABEL) for entry in own]
        entries += [replace(e, id=f"{split}/{e.id}", split=split) if split else e for e in _numbered(path, own)]
    if all(entry.split == "train" or entry.left_out for entry in entries):
        return [replace(entry, split="") for entry in entries]
    return entries


def _table_entries(part: SplitTable, settings: CorpusSettings, *, labelled: bool = True) -> list[RawDocument]:
    """A published test table may have no column of labels."""
    file, needs_labels = decompressed(part.file), labelled and part.split in ("", "train")
    needs_labels = needs_labels and (settings.needs_labels or settings.label_column != "label")
    by_number = labelled and isinstance(settings.label_column, int)
    required = [*settings.text_columns, *([settings.label_column] if needs_labels or by_number else [])]
    if not (records := read_records(file, settings, required)):
        return []
    names = list(dict.fromkeys(name for record in records for name in record.values))
    for column in required:
        if _name_of(column, names) not in names:
            known = ", ".join(names)[:200]
            raise UserError(f"{file} has no key {column!r}. Its keys are: {known}. Rename one.\n{COLUMNS_REMEDY}")
    texts = [_name_of(column, names) for column in settings.text_columns]
    label = _name_of(settings.label_column, names) if labelled else ""
    if label in texts:
        raise UserError(
            f"The column {label!r} of {file} cannot be both text and label. Choose another for one of them."
        )
    entries = [_entry(file, record, texts, label) for record in records]
    if not settings.needs_labels:
        for entry, record in zip(entries, records, strict=True):
            entry.columns.update(_annotations(record, entry, texts, label))
    return list(_wrapped_rows_marked(entries, records, label))


def _annotations(record: Record, entry: RawDocument, texts: Sequence[str], label: str) -> Iterator[tuple[str, str]]:
    """The lists and objects of a record, as JSON. A classifier has no use for them."""
    for name, value in record.values.items():
        if isinstance(value, list | dict) and name != label:
            yield name, json.dumps(value, default=str)
    if len(texts) == 1 and isinstance(given := record.values.get(texts[0]), str) and given != entry.text:
        yield UNTIDIED_TEXT, given.encode(errors="replace").decode()


def _name_of(column: Column, names: Sequence[str]) -> str:
    is_position = isinstance(column, int) and str(column) not in names and column <= len(names)
    return names[int(column) - 1] if is_position else column_key(str(column))


def _entry(file: TableFile, record: Record, texts: Sequence[str], label: str) -> RawDocument:
    def single(name: str, value: object) -> str:
        if isinstance(value, list | dict):
            raise UserError(f"{file}, {record.place}: {name} holds a list or an object. Give it one string.")
        return cell_text(value)

    others = {name: value for name, value in record.values.items() if name != label and name not in texts}
    given = record.values.get(label)
    given = given.get("choices", given) if isinstance(given, dict) else given  # Label Studio's short export
    if isinstance(given, list):
        labels = list({label_key(text): text for each in given if (text := single(label, each))}.values())
    else:
        labels = [single(label, given)]
    return RawDocument(
        place=record.place,
        id=single("id", others.pop("id", None)),
        text="\n\n".join(filter(None, (single(name, record.values.get(name)) for name in texts))),
        label=LABEL_SEPARATOR.join(labels),
        split=single("split", others.pop("split", None)),
        left_out=record.left_out or (SEVERAL_LABELS if len(labels) > 1 else ""),
        columns={name: cell_text(value) for name, value in others.items() if not isinstance(value, list | dict)},
    )


def _wrapped_rows_marked(
    entries: Sequence[RawDocument], records: Sequence[Record], label: str
) -> Iterator[RawDocument]:
    """Such a row fills only its first cell, which has a known label where the row should have it."""
    known = {entry.label for entry in entries if entry.text and entry.label}
    for entry, record in zip(entries, records, strict=True):
        is_wrapped = not (entry.text and entry.label) and _inner_label(record.values, label) in known
        yield replace(entry, left_out=WRAPPED) if is_wrapped else entry


def _inner_label(values: Mapping[str, object], label: str) -> str | None:
    first, *rest = values.values() or [None]
    if isinstance(first, str) and all(cell == "" for cell in rest):
        for separator in ",;\t":
            cells = next(csv.reader([" ".join(first.splitlines())[:100_000]], delimiter=separator), [])
            if len(cells) == len(values) > 1:
                return dict(zip(values, cells, strict=True)).get(label, "").strip()
    return None


def _numbered(path: Path, entries: Sequence[RawDocument]) -> list[RawDocument]:
    """A table without IDs numbers its documents from 1."""
    if not any(entry.id for entry in entries):
        return [replace(entry, id=str(number)) for number, entry in enumerate(entries, 1)]
    places: dict[str, str] = {}
    for entry in (entry for entry in entries if entry.left_out in ("", SEVERAL_LABELS)):
        if not entry.id:
            raise UserError(f"{path}, {entry.place}: the id is empty. Give every document an id, or remove the column.")
        if entry.id in places:
            raise UserError(
                f"{path}: {places[entry.id]} and {entry.place} share the id {entry.id!r}. Give each its own."
            )
        places[entry.id] = entry.place
    return list(entries)
