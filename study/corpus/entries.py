"""Documents as a table or a tree of files gives them, before classes and the test set are settled."""

import csv
import json
import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from crowdtrial.config.corpus import Column, CorpusSettings
from crowdtrial.config.errors import UserError
from crowdtrial.config.question_types.base import label_key as label_key
from crowdtrial.files.grids import TableFile, cell_text, column_key
from crowdtrial.files.junk_rows import find_wrapped_row
from crowdtrial.files.values import MISSING_VALUE_CODES
from crowdtrial.study.corpus.formats import COLUMNS_REMEDY, read_records
from crowdtrial.study.corpus.records import CorpusRecord, check_count, decode, plain_line_ends, read_text
from crowdtrial.study.corpus.sources import SplitTable, decompressed, is_table, tables_among
from crowdtrial.study.corpus.trees import classes_and_splits, files_in

LABEL_SEPARATOR = ";"
NO_LABEL = "without a label"
SEVERAL_LABELS = "with several labels"
WRAPPED = "with the whole row in one cell"
_BETWEEN_LABELS = re.compile(r"[#|;,]")
_ANNOTATION_COLUMNS = {"annotation_id", "annotator"}
"""Label Studio's JSON-MIN and CSV exports have these columns, and a row for each annotation."""
UNTIDIED_TEXT = "untidied text"
"""Where labels are optional, this column holds a document's text before its line ends and margins were tidied.

The positions that another column gives refer to that text. No real column has a space in its key.
"""


@dataclass(frozen=True, slots=True)
class RawDocument:
    """A document as its source gives it.

    `place` says where to find it in the source, for messages. `label` and `split` are empty when not given.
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
    """Return every document of a corpus. A file whose label is not `wanted` is left undecoded, with an empty text."""
    if is_table(path):
        return _numbered(path, _documents_of_table(SplitTable(path), settings))
    files = files_in(path)
    tables = tables_among(path, files, settings)
    if tables:
        return _documents_of_splits(path, tables, settings)

    def text(name: str) -> str:
        return _tidy(decode(files[name], settings.encoding, f"{name} in {path}"))

    return [
        RawDocument(name, name, text(name) if wanted(label) else "", label, split)
        for name, (label, split) in classes_and_splits(path, files).items()
    ]


def unlabelled_entries(path: Path, encoding: str) -> list[RawDocument]:
    """Return the documents of a table, folder or archive, or of one .txt file, without looking for labels."""
    if path.suffix.lower() == ".txt" and not path.is_dir():
        return [RawDocument(path.name, path.name, _tidy(read_text(path, encoding)))]
    if is_table(path):
        settings = CorpusSettings(encoding=encoding)
        return _numbered(path, _documents_of_table(SplitTable(path), settings, labelled=False))
    files = files_in(path)
    return [RawDocument(name, name, _tidy(decode(files[name], encoding, f"{name} in {path}"))) for name in files]


def tidy_cell(value: object) -> str:
    """Return a value as a document holds it, which is its `cell_text` in a form that can be stored and shown.

    Fingerprints are made of these texts, so a change here would make frozen studies refuse their corpora.
    """
    if isinstance(value, bytes):
        return ""
    if isinstance(value, float) and not math.isfinite(value):
        return json.dumps(value)
    text = cell_text(value)
    # Half of an emoji, left by a cut at a fixed length, cannot be encoded.
    return _tidy(text if text.isascii() else text.encode(errors="replace").decode())


def _tidy(text: str) -> str:
    """Return the text with plain line ends, and without margins or NULs, which PostgreSQL cannot store."""
    return plain_line_ends(text).replace("\0", "").strip()


def _documents_of_splits(path: Path, tables: Sequence[SplitTable], settings: CorpusSettings) -> list[RawDocument]:
    """Return the documents of all the tables. Each split has its own IDs, so its name goes before them."""
    by_split: dict[str, list[RawDocument]] = {}
    for table in tables:
        own = by_split.setdefault(table.split, [])
        for document in _documents_of_table(table, settings):
            own.append(replace(document, place=f"{table.file.name}, {document.place}"))
        check_count(path, sum(map(len, by_split.values())))
    documents = []
    for split, own in by_split.items():
        labels_are_withheld = split not in ("", "train") and all(document.label in ("", "-1") for document in own)
        if split == "unlabelled" or labels_are_withheld:
            own = [replace(document, label="", left_out=NO_LABEL) for document in own]
        for document in _numbered(path, own):
            documents.append(replace(document, id=f"{split}/{document.id}", split=split) if split else document)
    if all(document.split == "train" or document.left_out for document in documents):
        return [replace(document, split="") for document in documents]
    return documents


def _documents_of_table(table: SplitTable, settings: CorpusSettings, *, labelled: bool = True) -> list[RawDocument]:
    """Return the documents of one table. A published test table may have no column of labels."""
    file = decompressed(table.file)
    is_for_training = table.split in ("", "train")
    labels_are_expected = is_for_training and (settings.needs_labels or settings.label_column != "label")
    required = [*settings.text_columns, *settings.id_columns]
    if labelled and (labels_are_expected or isinstance(settings.label_column, int)):
        required.append(settings.label_column)
    records = read_records(file, settings, required)
    if not settings.rows_as_written:
        records = _without_artefacts(records)
    if not records:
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
    documents = [_document_of(file, record, texts, label) for record in records]
    if not settings.needs_labels:
        for document, record in zip(documents, records, strict=True):
            document.columns.update(_extra_columns(record, document, texts, label))
    if settings.id_columns:
        documents = [_with_id(file, *both, settings.id_columns) for both in zip(documents, records, strict=True)]
    documents = list(_wrapped_rows_marked(documents, records, label, settings))
    if settings.rows_as_written:
        return documents
    listed = set(map(label_key, settings.classes))
    missing = {code for code in MISSING_VALUE_CODES if label_key(code) not in listed}
    documents = [replace(each, label="") if each.label in missing else each for each in documents]
    documents = _joined_labels_split(documents, settings)
    return _annotations_merged(documents) if set(names) >= _ANNOTATION_COLUMNS else documents


def _without_artefacts(records: Sequence[CorpusRecord]) -> list[CorpusRecord]:
    """Blank each NaN, which pandas writes for a missing value, and drop the closing fence of a table from a chat."""
    if records and [cell for cell in records[-1].values.values() if cell] == ["```"]:
        records = records[:-1]
    cleaned = []
    for record in records:
        gaps = {name: None for name, cell in record.values.items() if isinstance(cell, float) and math.isnan(cell)}
        cleaned.append(replace(record, values={**record.values, **gaps}) if gaps else record)
    return cleaned


def _with_labels(document: RawDocument, labels: Iterable[str]) -> RawDocument:
    distinct = {label_key(name): name for name in labels if name}
    left_out = document.left_out or (SEVERAL_LABELS if len(distinct) > 1 else "")
    return replace(document, label=LABEL_SEPARATOR.join(distinct.values()), left_out=left_out)


def _joined_labels_split(documents: Sequence[RawDocument], settings: CorpusSettings) -> list[RawDocument]:
    """Read a label such as `food#sport` as several, if its parts are classes and `corpus.classes` does not list it."""
    listed = set(map(label_key, settings.classes))
    labels = {document.label for document in documents}
    known = listed | set(map(label_key, labels))
    parts_of = {}
    for label in labels:
        parts = [part.strip() for part in _BETWEEN_LABELS.split(label)]
        if len(parts) < 2 or not all(parts) or label_key(label) in listed:
            continue
        are_classes = [label_key(part) in known for part in parts]
        # doccano joins with #, which is rare in a name, so there a class that never stands alone is allowed for.
        if all(are_classes) or ("#" in label and any(are_classes)):
            parts_of[label] = parts
    return [_with_labels(each, parts_of[each.label]) if each.label in parts_of else each for each in documents]


def _annotations_merged(documents: Sequence[RawDocument]) -> list[RawDocument]:
    """Return one document for each text of a table that has a row for each annotation, with all of its labels."""
    rows_of: dict[tuple[str, str], list[RawDocument]] = {}
    for document in documents:
        rows_of.setdefault((document.id or document.place, document.text), []).append(document)
    return [
        _with_labels(rows[0], (name for row in rows for name in row.label.split(LABEL_SEPARATOR)))
        if len(rows) > 1
        else rows[0]
        for rows in rows_of.values()
    ]


def _with_id(file: TableFile, document: RawDocument, record: CorpusRecord, columns: Sequence[str]) -> RawDocument:
    """Return the document with an ID that is made of its cells in these columns."""
    cells = {column_key(column): tidy_cell(record.values.get(column_key(column))) for column in columns}
    for key, cell in cells.items():
        if not cell:
            raise UserError(f"{file}, {record.place}: the {key} is empty. Fill it in, or remove the row.")
    return replace(document, id="/".join(cells.values()), columns=document.columns | cells)


def _extra_columns(
    record: CorpusRecord, document: RawDocument, texts: Sequence[str], label: str
) -> Iterator[tuple[str, str]]:
    """Yield the columns that only a labelling task uses: lists and objects as JSON, and the untidied text."""
    for name, value in record.values.items():
        if isinstance(value, list | dict) and name != label:
            yield name, json.dumps(value, default=str)
    given = record.values.get(texts[0])
    if len(texts) == 1 and isinstance(given, str) and given != document.text:
        yield UNTIDIED_TEXT, given.encode(errors="replace").decode()


def _name_of(column: Column, names: Sequence[str]) -> str:
    is_position = isinstance(column, int) and str(column) not in names and column <= len(names)
    return names[int(column) - 1] if is_position else column_key(str(column))


def _document_of(file: TableFile, record: CorpusRecord, texts: Sequence[str], label: str) -> RawDocument:
    def single(name: str, value: object) -> str:
        if isinstance(value, list | dict):
            raise UserError(f"{file}, {record.place}: {name} holds a list or an object. Give it one string.")
        return tidy_cell(value)

    others = {name: value for name, value in record.values.items() if name != label and name not in texts}
    given = record.values.get(label)
    given = given.get("choices", given) if isinstance(given, dict) else given  # Label Studio's short export
    if isinstance(given, list):
        listed = [single(label, each) for each in given]
        labels = list({label_key(name): name for name in listed if name}.values())
    else:
        labels = [single(label, given)]
    return RawDocument(
        place=record.place,
        id=single("id", others.pop("id", None)),
        text="\n\n".join(filter(None, (single(name, record.values.get(name)) for name in texts))),
        label=LABEL_SEPARATOR.join(labels),
        split=single("split", others.pop("split", None)),
        left_out=record.left_out or (SEVERAL_LABELS if len(labels) > 1 else ""),
        columns={name: tidy_cell(value) for name, value in others.items() if not isinstance(value, list | dict)},
    )


def _wrapped_rows_marked(
    documents: Sequence[RawDocument], records: Sequence[CorpusRecord], label: str, settings: CorpusSettings
) -> Iterator[RawDocument]:
    """Leave out each row that was saved in one cell. A known label in the right place tells it from a mere text."""
    known_labels = {document.label for document in documents if document.text and document.label}
    for document, record in zip(documents, records, strict=True):
        is_complete = document.text and document.label
        if not is_complete and _is_wrapped(record.values, label, known_labels, settings):
            yield replace(document, left_out=WRAPPED)
        else:
            yield document


def _is_wrapped(values: Mapping[str, object], label: str, known_labels: set[str], settings: CorpusSettings) -> bool:
    if label not in values:
        return False
    first, *rest = values.values()
    if not isinstance(first, str) or any(cell != "" for cell in rest):
        return False
    position = list(values).index(label)

    def is_row(cells: list[str]) -> bool:
        return len(cells) == len(values) > 1 and cells[position].strip() in known_labels

    if not settings.rows_as_written:
        return find_wrapped_row(first, is_row) is not None
    # Only the first separator that gives enough cells is tried, and nothing is guessed about stray quotes.
    one_line = " ".join(first.splitlines())[:100_000]
    readings = (next(csv.reader([one_line], delimiter=separator), []) for separator in ",;\t")
    return is_row(next((cells for cells in readings if len(cells) == len(values)), []))


def _numbered(path: Path, documents: Sequence[RawDocument]) -> list[RawDocument]:
    """Check the documents' IDs, or number the documents from 1 if the table has none."""
    if not any(document.id for document in documents):
        return [replace(document, id=str(number)) for number, document in enumerate(documents, 1)]
    places: dict[str, str] = {}
    for document in documents:
        if document.left_out not in ("", SEVERAL_LABELS):
            continue
        if not document.id:
            raise UserError(
                f"{path}, {document.place}: the id is empty. Give every document an id, or remove the column."
            )
        if document.id in places:
            raise UserError(
                f"{path}: {places[document.id]} and {document.place} share the id {document.id!r}. Give each its own."
            )
        places[document.id] = document.place
    return list(documents)
