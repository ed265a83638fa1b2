"""What `init` works out about a corpus: the settings that are plain to see, or else those that it would suggest."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice, takewhile
from pathlib import Path
from string import ascii_lowercase, digits
from typing import Any

from crowdtrial.config.corpus import Column, CorpusSettings
from crowdtrial.config.errors import UserError
from crowdtrial.files.dialects import find_dialect, find_header
from crowdtrial.files.grids import EncodingError, TableFile, clean_cell, column_key, open_grids
from crowdtrial.files.junk_rows import WrappedRowError
from crowdtrial.study.corpus.annotations import tool_of
from crowdtrial.study.corpus.documents import Corpus
from crowdtrial.study.corpus.entries import WRAPPED, label_key, labelled_entries, tidy_cell
from crowdtrial.study.corpus.formats import FASTTEXT_LABEL, TREC_LINE, container_of, dialect_of, read_records
from crowdtrial.study.corpus.load import MAX_CLASSES, corpus_path, load_corpus
from crowdtrial.study.corpus.records import ENCODING_REMEDY, MAX_RECORDS, read_bytes
from crowdtrial.study.corpus.sources import SplitTable, decompressed, is_table, tables_among
from crowdtrial.study.corpus.trees import files_in

TEXT_NAMES = frozenset(
    [
        "text",
        "texts",
        "sentence",
        "sentences",
        "review",
        "reviews",
        "review_text",
        "review_body",
        "body",
        "content",
        "message",
        "sms",
        "tweet",
        "tweet_text",
        "comment",
        "comment_text",
        "utterance",
        "document",
        "article",
        "abstract",
        "description",
        "query",
        "question",
        "post",
        "phrase",
        "data",
    ]
)
TITLE_NAMES = frozenset({"title", "headline", "subject", "review_title"})
LABEL_NAMES = frozenset(
    [
        "label",
        "labels",
        "category",
        "categories",
        "class",
        "classes",
        "class_index",
        "class_label",
        "sentiment",
        "polarity",
        "topic",
        "intent",
        "emotion",
        "stance",
        "target",
    ]
)
_ABOUT_THE_LABEL = re.compile(r"explanation|rationale|reason|justification|highlights")
"""A column with such a name gives the label away, so it is never proposed as text."""
_SAMPLE_ROWS = 20_000
_SHOWN_ROWS = 3

Rows = list[list[str]]


@dataclass(frozen=True)
class Recognised:
    """The settings of `[corpus]` that were worked out, and sentences that tell the user of them."""

    settings: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


class UnclearColumnsError(UserError):
    """The columns can only be guessed. `suggested` are settings that would read the table, for a person to check."""

    def __init__(self, message: str, suggested: Mapping[str, Any]) -> None:
        super().__init__(message)
        self.suggested = suggested


def recognise(path: Path, given: CorpusSettings, *, uses_labels: bool) -> Recognised:
    """Work out the settings that `given` lacks. One that it has, even at its default, is never changed."""
    tables = [SplitTable(path)] if is_table(path) else tables_among(path, files_in(path), given)
    if not tables:
        return Recognised()
    file = decompressed(tables[0].file)
    found = Recognised()
    if tables[0].file is not path:
        found.notes.append(f"Reading {', '.join(table.file.name for table in tables)}.")
    name: str | None = given.format
    if not name and container_of(file) == "sheet":
        name = _line_format(file, given.encoding)
    is_sheet = not name and container_of(file) == "sheet"
    if is_sheet:
        try:
            rows = _sheet_rows(file, given, found)
        except EncodingError as error:
            raise EncodingError(file, given.encoding, ENCODING_REMEDY) from error
    else:
        rows = _record_rows(file, given, name, found)
    if len(rows) > 1 and not given.has_systems:  # The task finds the columns of systems and their outputs.
        _choose_columns(file, rows, given, found, is_sheet=is_sheet, uses_labels=uses_labels)
    return found


def column_keys(path: Path, settings: CorpusSettings, usual_names: Collection[str]) -> list[str]:
    """Return the keys of a table's columns, if it has rows. `usual_names` tell a header from title rows above it."""
    file = decompressed(path)
    if settings.format or container_of(file) != "sheet":
        names, *rows = _record_rows(file, settings, settings.format, Recognised())
    else:
        names, *rows = _sheet_rows(file, settings, Recognised(), usual_names)
    return list(dict.fromkeys(column_key(name) for name in names if name)) if rows else []


def option_columns(keys: Sequence[str]) -> list[str]:
    """Return the columns that hold each item's own options, such as `optiona` and `optionb`, or `a` to `d`."""
    for stem in ("option", "option_", "choice", "choice_", ""):
        for marks in (ascii_lowercase, digits, digits[1:]) if stem else (ascii_lowercase,):
            found = list(takewhile(lambda name: name in keys, (stem + mark for mark in marks)))
            if len(found) >= (2 if stem else 3):
                return found
    return []


def first_class_names(settings: CorpusSettings, corpus: Corpus | None = None) -> dict[str, str]:
    """Return each class of a new study's corpus, with its own name or the one that a column like `label_text` gives."""
    corpus = corpus or load_corpus(settings, Path())
    if WRAPPED in corpus.left_out:
        path = corpus_path(settings, Path())
        places = [document.place for document in labelled_entries(path, settings, bool) if document.left_out == WRAPPED]
        raise WrappedRowError(path, ", ".join(places[:20]))
    for column in ("label_text", "label_name"):
        pairs = {(document.label, document.columns.get(column, "")) for document in corpus.pool}
        if len(pairs) == len({label_key(name) for _, name in pairs if name}) == len(corpus.classes):
            return {name: dict(pairs)[name] for name in corpus.classes}
    return dict(zip(corpus.classes, corpus.names, strict=True))


def _line_format(file: TableFile, encoding: str) -> str | None:
    """Return `arff`, `fasttext` or `trec` if the first lines are in that format."""
    text = read_bytes(file, 200_000).decode(encoding, errors="replace").removeprefix("\ufeff")
    lines = [line.strip() for line in text.splitlines() if line.strip() and not line.startswith("%")][:5]
    if lines and lines[0].lower().startswith("@relation"):
        return "arff"
    if lines and FASTTEXT_LABEL.search(lines[0]):
        return "fasttext"
    return "trec" if lines and all(map(TREC_LINE.fullmatch, lines)) else None


def _record_rows(file: TableFile, given: CorpusSettings, name: str | None, found: Recognised) -> Rows:
    """Return the columns' names, and then a sample of the records."""
    records = read_records(file, given.model_copy(update={"format": name}), ())
    if not name and container_of(file) == "json":
        name = tool_of(records)
        if name:
            records = read_records(file, given.model_copy(update={"format": name}), ())
    if name != given.format:
        found.settings["format"] = name
        found.notes.append(f"The format is {name}.")
    names = list(dict.fromkeys(name for record in records for name in record.values))

    def text(value: object) -> str:
        value = value[0] if isinstance(value, list) and value else value
        return "" if isinstance(value, list | dict) else tidy_cell(value)

    sample = records[:_SHOWN_ROWS] + records[_SHOWN_ROWS :: len(records) // _SAMPLE_ROWS + 1]
    return [names, *([text(record.values.get(name)) for name in names] for record in sample)]


def _sheet_rows(file: TableFile, given: CorpusSettings, found: Recognised, usual_names: Collection[str] = ()) -> Rows:
    """Return the columns' names, and then a sample of the rows. Add the table's dialect to `found`."""
    asked = [column_key(column) for column in (*given.text_columns, given.label_column) if isinstance(column, str)]
    names = {*asked, *usual_names, *TEXT_NAMES, *TITLE_NAMES, *LABEL_NAMES} if given.header else set()
    dialect, header = find_dialect(file, given.encoding, dialect_of(given), names)
    if dialect.quote != given.quote:
        found.settings["quote"] = dialect.quote
        found.notes.append(
            "Quotes are read as text." if dialect.quote == "none" else f"Cells are quoted with {dialect.quote}."
        )
    if dialect.separator != given.separator and not given.header:
        found.settings["separator"] = dialect.separator
    rows: Rows = []
    with open_grids(file, given.encoding, dialect) as grids, suppress(csv.Error):
        grid = find_header(file, grids, names).grid
        rows.extend(filter(any, islice(grid.rows(MAX_RECORDS), header.number - 1, MAX_RECORDS)))
    step = len(rows) // _SAMPLE_ROWS + 1
    sample = rows[: _SHOWN_ROWS + 1] + rows[_SHOWN_ROWS + 1 :: step]
    padding = [""] * header.width
    table = [list(map(clean_cell, (row + padding)[: header.width])) for row in sample]
    if given.header:
        return table
    numbers = [str(number) for number in range(1, header.width + 1)]
    return [numbers, *table]


def _choose_columns(
    file: TableFile, rows: Rows, given: CorpusSettings, found: Recognised, *, is_sheet: bool, uses_labels: bool
) -> None:
    """Add the columns of the text and the label to `found` if they are plain to see, and otherwise ask the user."""
    header = rows[0]
    columns = [list(cells) for cells in zip(*rows[1:], strict=True)]
    keys = [column_key(name) for name in header]
    asked = _asked(given)
    texts = (
        _positions(asked["text"], keys) if "text" in asked else _plainly_named(keys, "text", TEXT_NAMES, TITLE_NAMES)
    )
    labels = _positions(asked["label"], keys) if "label" in asked else _plainly_named(keys, "label", LABEL_NAMES)
    has_own_options = not given.needs_labels and bool(option_columns(keys))
    if has_own_options and "label" not in asked:
        labels = []  # A topic is no class here, and the task finds the column with the right option.
    label = labels[0] if labels else _likely_label(keys, columns, texts)
    is_named = bool(labels) and isinstance(given.label_column, str)
    lacks_header = is_sheet and given.header and not is_named and _is_record(header, columns, label)
    is_unlabelled = not (given.needs_labels or labels or "label" in asked)
    if texts and (labels or is_unlabelled) and not lacks_header:
        if is_unlabelled and uses_labels and not has_own_options:
            which = "one" if label is None else repr(header[label])
            found.notes.append(f"No column is taken for gold labels. If {which} holds them, give --label-column.")
        for role, position in zip(("text", "label"), (texts[0], *labels), strict=False):
            if role not in asked and keys[position] != role:
                found.settings[f"{role}_column"] = header[position]
                found.notes.append(f"The {role} is the column {header[position]!r}.")
        return
    absent = [column for own in asked.values() for column in own if not _positions([column], keys)]
    if absent:
        cause = f"has no column {absent[0]!r}"
    elif lacks_header:
        cause = "seems to have no header"
    else:
        cause = f"has no column whose name shows that it alone is the {'label' if texts else 'text'}"
    file_rows = rows if given.header else rows[1:]
    shown = [" | ".join(map(_short, row[:12])) for row in file_rows[: _SHOWN_ROWS + 1]]
    message = "\n  ".join([f"{file} {cause}. Its first rows are:", *shown])
    if is_unlabelled and not texts and label is None:
        raise UserError(f"{message}\nName it with --text-column, and any gold labels with --label-column.")
    texts = texts or _likely_texts(keys, columns, label)
    if label is None or not texts:
        raise UserError(f"{message}\nName its columns with --text-column and --label-column.")

    def column_at(position: int) -> Column:
        is_nameless = lacks_header or not header[position] or header[position].isdecimal()
        return position + 1 if is_nameless else header[position]

    suggested = {"text_column": [column_at(position) for position in texts], "label_column": column_at(label)}
    raise UnclearColumnsError(message, ({"header": False} if lacks_header else {}) | suggested | found.settings)


def _is_record(first: Sequence[str], columns: Rows, label: int | None) -> bool:
    """Return whether the first row is a record, which has a class or a sentence where a header has a name."""
    if label is not None and label_key(first[label]) in set(map(label_key, set(columns[label]))):
        return True
    return any(len(cell.split()) > 5 and not cell.endswith(("?", ":")) for cell in first)


def _asked(given: CorpusSettings) -> dict[str, Sequence[Column]]:
    """Return the columns that the user has named for the text and for the label."""
    columns = {"text": given.text_columns, "label": (given.label_column,)}
    return {role: own for role, own in columns.items() if f"{role}_column" in given.model_fields_set}


def _positions(columns: Sequence[Column], keys: Sequence[str]) -> list[int]:
    """Return where these columns are, counting from 0. Return nothing unless all are there."""
    numbers = {key: number for number, key in enumerate(keys, 1)}
    found = [column if isinstance(column, int) else numbers.get(column_key(column), 0) for column in columns]
    return [number - 1 for number in found] if all(0 < number <= len(keys) for number in found) else []


def _plainly_named(
    keys: Sequence[str], own: str, names: frozenset[str], rivals: frozenset[str] = frozenset()
) -> list[int]:
    """Find the column named `own`, or else the only one of `names`, if none of `rivals` stands beside it."""
    if own in keys:
        return [keys.index(own)]
    found = [position for position, key in enumerate(keys) if key in names]
    return found if len(found) == 1 and rivals.isdisjoint(keys) else []


def _likely_label(keys: Sequence[str], columns: Sequence[Sequence[str]], texts: Sequence[int]) -> int | None:
    """Find a column of a few values that recur. Words go before numbers."""
    ranks = {}
    for position, (key, cells) in enumerate(zip(keys, columns, strict=True)):
        counts = Counter(filter(None, cells))
        if position not in texts and key != "split" and 1 < len(counts) <= min(MAX_CLASSES, counts.total() * 2 / 3):
            is_sparse = counts.total() < len(cells) / 2
            is_number = not any(map(str.isalpha, "".join(counts)))
            ranks[position] = (key not in LABEL_NAMES, is_sparse, is_number, len(counts))
    return min(ranks, key=ranks.__getitem__, default=None)


def _likely_texts(keys: Sequence[str], columns: Sequence[Sequence[str]], label: int | None) -> list[int]:
    """Find the columns that are named like texts, or else those of prose that seldom recurs."""
    others = [position for position, key in enumerate(keys) if position != label and not _ABOUT_THE_LABEL.search(key)]

    def is_prose(cells: Sequence[str]) -> bool:
        filled = list(filter(None, cells))
        whole = "".join(cells[:500])
        worded = sum(" " in cell or not cell.isascii() for cell in filled)
        return min(worded, len(set(filled))) > len(cells) / 2 and len(re.findall(r"\d", whole)) < len(whole) / 4

    prose = [position for position in others if is_prose(columns[position])]
    named = [position for position in others if keys[position] in TEXT_NAMES | TITLE_NAMES]
    if any(keys[position] in TEXT_NAMES for position in named):
        return named
    return prose or named or sorted(others, key=lambda position: -len("".join(columns[position])))[:1]


def _short(cell: str) -> str:
    text = "".join(character if character.isprintable() else " " for character in cell[:41])
    return f"{text[:37]}..." if len(text) > 40 else text
