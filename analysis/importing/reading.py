"""Reading the cells of the user's file as text, whatever its format."""

import gzip
import json
import re
import zlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import pandas as pd

from crowdtrial.analysis.importing.options import ImportOptions, Remarks
from crowdtrial.config.errors import UserError, first_few
from crowdtrial.files.dialects import MAX_COLUMNS, find_dialect
from crowdtrial.files.grids import (
    MAX_BYTES,
    MAX_LINES,
    Dialect,
    EncodingError,
    TableFile,
    Unpacked,
    cell_text,
    column_key,
    open_bytes,
    size_of,
)
from crowdtrial.files.junk_rows import skipped_rows_text
from crowdtrial.files.tables import MAX_CELLS, read_table_file

_JSON = (".json", ".jsonl", ".ndjson")
_UNREADABLE = (".sav", ".dta", ".rds", ".rdata", ".pkl", ".db", ".zip", ".tar", ".tgz")
_Record = Mapping[str, object]


@dataclass(frozen=True)
class FileCells:
    """A table as the file has it."""

    frame: pd.DataFrame
    """Every cell as text, under `column_key` names. The index is each row's number in the file."""
    spellings: Mapping[str, str] = field(default_factory=dict)
    """Each column's name as the file spells it, for where that name is a class, a question or a person."""
    nested: Sequence[str] = ()
    """The fields of objects that stand in lists. Naming one gives each object a row."""

    @property
    def listing(self) -> str:
        """A sentence that lists the columns."""
        return f"Its columns are {first_few([*map(str, self.frame), *self.nested], 60)}."

    def spelling(self, key: str) -> str:
        return self.spellings.get(key, key)

    def with_frame(self, frame: pd.DataFrame) -> "FileCells":
        return replace(self, frame=frame)


def read_cells(path: Path, options: ImportOptions, known_names: Collection[str], remarks: Remarks) -> FileCells:
    """Read a CSV, TSV, xlsx, JSON, JSON Lines or Parquet file. `known_names` help to find a header."""
    file = _unpacked(path)
    suffix = file.suffix.lower()
    try:
        if suffix in _UNREADABLE:
            raise UserError(f"{path}: import reads CSV, TSV, xlsx, JSON Lines and Parquet. Save it as one of those.")
        if suffix in (*_JSON, ".parquet"):
            cells = _flattened(file, _records(file, options.encoding), options)
        else:
            cells = _read_grid(file, options, known_names, remarks)
    except EncodingError as error:
        again = options.command("--encoding", "cp1252")
        raise UserError(f"{error} Or name its encoding, such as Windows':\n  {again}") from error
    if cells.frame.empty:
        raise UserError(f"{path}: there are no rows under its header.")
    return cells


def _unpacked(path: Path) -> TableFile:
    if path.suffix.lower() != ".gz" or not path.is_file():
        return path
    try:
        with gzip.open(path) as packed:
            return Unpacked(path.stem, str(path), packed.read(MAX_BYTES + 1))
    except (OSError, EOFError, zlib.error) as error:
        raise UserError(f"{path}: it cannot be unpacked ({error}). Get the file again.") from error


def _read_grid(file: TableFile, options: ImportOptions, known_names: Collection[str], remarks: Remarks) -> FileCells:
    dialect, header = find_dialect(file, options.encoding, Dialect(header=options.header), known_names)
    spellings = {column_key(cell): cell for cell in header.cells if cell} if options.header else {}
    frame = read_table_file(
        file,
        [key for key in spellings if key in known_names] or list(spellings),
        encoding=options.encoding,
        dialect=dialect,
        on_skip=lambda rows, reason: remarks.warnings.append(skipped_rows_text(rows, reason)),
    )
    is_from_qualtrics = len(frame) > 1 and frame.iloc[1].str.startswith('{"ImportId"').any()
    if is_from_qualtrics:
        remarks.notes.append("This is a Qualtrics export. The two rows under its header describe the columns.")
        frame = frame.iloc[2:]
    return FileCells(frame, spellings)


def _records(file: TableFile, encoding: str) -> list[tuple[int, object]]:
    """Return each record with its number, which in JSON Lines is its line's."""
    try:
        if size_of(file) > MAX_BYTES:
            raise UserError(f"{file} is over the limit of {MAX_BYTES // 10**6} MB. Split it.")
        if file.suffix.lower() == ".parquet":
            return _parquet_records(file)
        with open_bytes(file) as stream:
            text = stream.read().decode(encoding)
    except OSError as error:
        raise UserError(f"Cannot read {file}: {error.strerror}.") from error
    except UnicodeError as error:
        raise EncodingError(file, encoding, "Save it as UTF-8.") from error
    if not text.strip():
        raise UserError(f"{file}: it is empty.")
    if text.lstrip().startswith("["):
        return list(enumerate(_parsed_json(text, file, 1), 1))
    lines = enumerate(re.split(r"\r\n?|\n", text), 1)
    return [(number, _parsed_json(line, file, number)) for number, line in lines if line.strip()]


def _parsed_json(text: str, file: TableFile, first_line: int) -> list[object]:
    remedy = "import reads one object on each line, or one list of objects."
    try:
        parsed: list[object] = json.loads(text)
    except json.JSONDecodeError as error:
        place = f"line {first_line + error.lineno - 1}, character {error.colno}"
        raise UserError(f"{file}, {place} is not valid JSON ({error.msg}). {remedy}") from error
    except (ValueError, RecursionError) as error:
        raise UserError(f"{file}, line {first_line} is not valid JSON ({error}). {remedy}") from error
    return parsed


def _parquet_records(file: TableFile) -> list[tuple[int, object]]:
    from pyarrow import ArrowException, parquet

    with open_bytes(file) as stream:
        try:
            whole = parquet.ParquetFile(stream)
            _check_size(file, whole.metadata.num_rows, whole.metadata.num_columns)
            return list(enumerate(whole.read().to_pylist(), 1))
        except (ArrowException, OSError) as error:
            raise UserError(f"{file} is damaged, or is not Parquet ({str(error)[:100]}). Get it again.") from error


def _check_size(file: TableFile, rows: int, columns: int) -> None:
    if rows > MAX_LINES or columns > MAX_COLUMNS or rows * columns > MAX_CELLS:
        raise UserError(
            f"{file} is over the limit of {MAX_LINES:,} rows, {MAX_COLUMNS:,} columns or {MAX_CELLS:,} cells. Split it."
        )


def _flattened(file: TableFile, records: Sequence[tuple[int, object]], options: ImportOptions) -> FileCells:
    """Give a column such as `scores.fluency` to each field, and a row to each object of a list that an option names."""
    named = [column_key(name) for name in (*options.columns.values(), *options.questions, *options.raters)]
    named.append(column_key(options.wide))
    numbers, rows = [], []
    for number, record in records:
        if not isinstance(record, dict):
            raise UserError(f"{file}, row {number}: this is no JSON object with named fields.")
        for row in _rows_of(dict(_fields(record)), named):
            numbers.append(number)
            rows.append(row)
    spellings = {name: column_key(name) for row in rows for name in row}
    _check_size(file, len(rows), len(spellings))
    if len(set(spellings.values())) < len(spellings):
        raise UserError(f"{file} has two fields whose names differ only in case or punctuation. Rename one.")
    columns = {key: [cell_text(row.get(name)) for row in rows] for name, key in spellings.items()}
    for name, key in spellings.items():
        if key == column_key(options.columns.get("text", "text")):  # The offsets of spans count its opening spaces.
            columns[key] = [str(row.get(name) or "") for row in rows]
    first_row = rows[0] if rows else {}
    nested = [column_key(inner) for name, value in first_row.items() for inner in _nested_fields(name, value)]
    return FileCells(pd.DataFrame(columns, numbers, dtype=str), {key: name for name, key in spellings.items()}, nested)


def _fields(record: _Record, prefix: str = "") -> Iterator[tuple[str, object]]:
    for name, value in record.items():
        if isinstance(value, dict):
            yield from _fields(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", value


def _objects_in(value: object) -> list[_Record]:
    return value if isinstance(value, list) and all(isinstance(each, dict) for each in value) else []


def _nested_fields(name: str, value: object) -> Iterator[str]:
    for first in _objects_in(value)[:1]:
        yield f"{name}.number"
        for inner, inner_value in _fields(first, f"{name}."):
            yield inner
            yield from _nested_fields(inner, inner_value)


def _rows_of(row: _Record, named: Sequence[str]) -> Iterator[_Record]:
    """Yield a row for each object of the first list whose fields are named. `LIST.number` counts them from 1."""
    for name, value in row.items():
        objects = _objects_in(value)
        if objects and any(each.startswith(f"{column_key(name)}.") for each in named):
            others = {key: cell for key, cell in row.items() if key != name}
            for number, each in enumerate(objects, 1):
                yield from _rows_of({**others, f"{name}.number": number, **dict(_fields(each, f"{name}."))}, named)
            return
    yield row
