"""From one file to its records. A format is a function in `read_records`' table."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Any

from crowdtrial.config.corpus import Column, CorpusSettings
from crowdtrial.config.errors import UserError
from crowdtrial.files.dialects import find_header
from crowdtrial.files.grids import Dialect, EncodingError, TableFile, column_key, open_bytes, open_grids
from crowdtrial.study.corpus import annotations
from crowdtrial.study.corpus.archives import MAX_TOTAL_BYTES
from crowdtrial.study.corpus.records import ENCODING_REMEDY, CorpusRecord, check_count, read_bytes, read_text
from crowdtrial.study.corpus.sources import ARROW_SUFFIXES, JSON_SUFFIXES, SHEET_SUFFIXES, split_named

COLUMNS_REMEDY = "Or set corpus.text_column and corpus.label_column, which `crowdtrial init --corpus` works out."
FASTTEXT_LABEL = re.compile(r"(?<!\S)__label__(\S+)")
TREC_LINE = re.compile(r"([A-Z]+):([a-z]+) (.*)")
_ARFF_QUOTED = r"'(?:[^'\\]|\\.)*+'" + r'|"(?:[^"\\]|\\.)*+"'
_ARFF_TOKEN = re.compile(rf"""{_ARFF_QUOTED}|%.*|[^\s,'"%][^\t,'"%]*+|['"]""")
"""A quoted value, a comment, a bare value, or a quote that is never closed. Commas or tabs stand between them."""
_ARFF_UP_TO_COMMA = re.compile(rf"""\s*+({_ARFF_QUOTED}|[^,'"]*+)\s*+,""")
_ARFF_NAME = re.compile(r"""@attribute\s+('[^']*'|"[^"]*"|\S+)""", re.IGNORECASE)
_ARROW_FILE = b"ARROW1"
"""How Arrow's file format, or Feather, starts. Hugging Face writes its stream format, which starts otherwise."""
_key = lru_cache(maxsize=4096)(column_key)


def container_of(file: TableFile) -> str:
    """Return `arrow`, `json` or `sheet`, by the file's name, or else by how it starts."""
    for name, suffixes in {"arrow": ARROW_SUFFIXES, "json": JSON_SUFFIXES, "sheet": SHEET_SUFFIXES}.items():
        if file.suffix.lower() in suffixes:
            return name
    start = read_bytes(file, 200).removeprefix(b"\xef\xbb\xbf")
    if start.startswith((b"PAR1", _ARROW_FILE)):
        return "arrow"
    return "json" if re.match(rb'[\s\[]*\{\s*"', start) else "sheet"


def read_records(file: TableFile, settings: CorpusSettings, required: Sequence[Column]) -> list[CorpusRecord]:
    """Return the file's records, with `column_key` names. A sheet's header is found by the `required` columns."""
    formats: dict[str, Callable[[], Iterable[CorpusRecord]]] = {
        "sheet": lambda: _sheet(file, settings, required),
        "arrow": lambda: _arrow(file),
        "json": lambda: _json(file, settings.encoding),
        "fasttext": lambda: _fasttext(file, settings.encoding),
        "trec": lambda: _trec(file, settings.encoding),
        "arff": lambda: _arff(file, settings),
        "label-studio": lambda: annotations.label_studio(file, list(_json(file, settings.encoding)), settings),
        "prodigy": lambda: annotations.prodigy(file, list(_json(file, settings.encoding)), settings),
        "spacy": lambda: annotations.spacy(file, list(_json(file, settings.encoding))),
    }
    records = list(formats[settings.format or container_of(file)]())
    check_count(file, len(records))
    return records


def dialect_of(settings: CorpusSettings) -> Dialect:
    return Dialect(settings.header, settings.separator, settings.quote)


def _sheet(file: TableFile, settings: CorpusSettings, required: Sequence[Column]) -> Iterator[CorpusRecord]:
    """Yield the rows of a delimited file or a workbook.

    A column that is asked for by number is there under that number too, since unnamed ones are skipped.
    """
    from crowdtrial.files.tables import MissingColumnError, StrayQuoteError, read_table_file

    dialect = dialect_of(settings)
    names = {str(column): _key(str(column)) for column in required}
    numbers = [column for column in required if isinstance(column, int)] if settings.header else []
    try:
        if numbers:
            with open_grids(file, settings.encoding, dialect) as grids:
                header = find_header(file, grids).cells
            for number in numbers:
                if number > len(header) or not header[number - 1]:
                    raise MissingColumnError(f"{file} has no column {number} with a name in its header. Give it one.")
                names[str(number)] = _key(header[number - 1])
        may_have_offsets = not (settings.needs_labels or settings.rows_as_written) and len(settings.text_columns) == 1
        sheet = read_table_file(
            file,
            list(names.values()),
            encoding=settings.encoding,
            dialect=dialect,
            free_text=True,
            untrimmed=names.get(str(settings.text_columns[0])) if may_have_offsets else None,
        )
    except EncodingError as error:
        raise EncodingError(file, settings.encoding, ENCODING_REMEDY) from error
    except MissingColumnError as error:
        raise MissingColumnError(f"{error}\n{COLUMNS_REMEDY}") from error
    except StrayQuoteError as error:
        raise UserError(
            f'{error}\nIf quotes are just text there, pass --quote none, or set corpus.quote = "none".'
        ) from error
    check_count(file, len(sheet))
    sheet = sheet.assign(**{str(number): sheet[names[str(number)]] for number in numbers})
    columns = list(sheet.columns)
    for row, cells in zip(sheet.index, sheet.to_numpy(dtype=object).tolist(), strict=True):
        yield CorpusRecord(f"row {row}", dict(zip(columns, cells, strict=True)))


def _arrow(file: TableFile) -> Iterator[CorpusRecord]:
    """Yield the rows of a Parquet or Arrow file."""
    import pyarrow as pa
    from pyarrow import parquet

    start = read_bytes(file, 100)
    if start.startswith(b"version https://git-lfs"):
        raise UserError(f"{file} only points to its data. Fetch that with `git lfs pull`.")
    try:
        with open_bytes(file) as stream:
            if start.startswith(_ARROW_FILE):
                table = pa.ipc.open_file(stream).read_all()
            elif file.suffix.lower() == ".arrow":
                table = pa.ipc.open_stream(stream).read_all()
            else:
                whole = parquet.ParquetFile(stream)
                check_count(file, whole.metadata.num_rows)
                groups = map(whole.metadata.row_group, range(whole.num_row_groups))
                if sum(group.total_byte_size for group in groups) > MAX_TOTAL_BYTES:
                    raise UserError(f"{file} unpacks to over the limit of {MAX_TOTAL_BYTES // 10**6} MB. Use a sample.")
                table = whole.read(use_threads=False)
        metadata = json.loads((table.schema.metadata or {}).get(b"huggingface", "{}"))
        features = metadata.get("info", {}).get("features") or {}
        columns = {_key(name): _class_names(table[name].to_pylist(), features.get(name)) for name in table.column_names}
    except (pa.ArrowException, OSError, ValueError, LookupError) as error:
        raise UserError(
            f"{file} is damaged, or is not Parquet or Arrow ({str(error)[:100]}). Download it again."
        ) from error
    for number, values in enumerate(zip(*columns.values(), strict=True), 1):
        yield CorpusRecord(f"row {number}", dict(zip(columns, values, strict=True)))


def _class_names(value: Any, feature: Any) -> Any:
    """Replace class numbers by their names. Hugging Face keeps those in the metadata, and writes -1 for none."""
    while isinstance(feature, list) or (isinstance(feature, dict) and "feature" in feature):
        feature = feature[0] if isinstance(feature, list) else feature["feature"]
    names = feature.get("names") if isinstance(feature, dict) else None
    if not isinstance(names, list):
        return value
    if isinstance(value, list):
        return [_class_names(each, feature) for each in value]
    if isinstance(value, int):
        return names[value] if value >= 0 else None
    return value


def _json(file: TableFile, encoding: str) -> Iterator[CorpusRecord]:
    text = read_text(file, encoding)
    first, _, rest = text.strip().partition("\n")
    if rest and _is_object(first):
        rows = ((place, _parsed(file, line, place)) for place, line in _lines(file, text))
    else:
        records = _rows_in(_parsed(file, text or "[]"))
        rows = ((f"record {number}", row) for number, row in enumerate(records, 1))
    for place, row in rows:
        if not isinstance(row, dict):
            raise UserError(f'{file}, {place} is not a JSON object. Write each as {{"text": "...", "label": "..."}}')
        yield CorpusRecord(place, {_key(key): value for key, value in row.items()})


def _is_object(line: str) -> bool:
    try:
        return isinstance(json.loads(line), dict)
    except (ValueError, RecursionError):
        return False


def _parsed(file: TableFile, text: str, place: str = "") -> object:
    """Parse a whole file or, with a `place`, one line of it. A mistake is quoted, with what comes just before it."""
    remedy = "Correct it, or export it again."
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        near = text[max(error.pos - 20, 0) : error.pos + 20]
        where = place or f"line {error.lineno}"
        raise UserError(f"{file}, {where} is not JSON near {near!r} ({error.msg}). {remedy}") from error
    except (ValueError, RecursionError) as error:
        raise UserError(f"{file} is not JSON: {str(error)[:100]}. {remedy}") from error


def _rows_in(whole: Any) -> list[Any]:
    """Return the records of a JSON document.

    It is an array of them, or an object that holds them by key, by column (as pandas does), by split or under one name.
    """
    if isinstance(whole, list):
        return [{str(n): cell for n, cell in enumerate(row, 1)} if isinstance(row, list) else row for row in whole]
    if not isinstance(whole, dict) or not whole:
        return [whole]
    if all(isinstance(part, dict) for part in whole.values()):
        keys = dict.fromkeys(key for part in whole.values() for key in part)
        is_by_column = all(key.isdecimal() for key in keys)
        if is_by_column:
            return [{name: part.get(key) for name, part in whole.items()} for key in keys]
        return list(whole.values())
    arrays = {name: part for name, part in whole.items() if isinstance(part, list) and part}
    tables = {name: _rows_in(part) for name, part in arrays.items() if isinstance(part[0], dict | list)}
    if len(arrays) == len(whole) and not tables and len(set(map(len, arrays.values()))) == 1:
        return [dict(zip(arrays, cells, strict=True)) for cells in zip(*arrays.values(), strict=True)]
    if len(tables) > 1 and all(map(split_named, tables)):
        return [
            row | {"split": split_named(name)} if isinstance(row, dict) else row
            for name in tables
            for row in tables[name]
        ]
    return next(iter(tables.values())) if len(tables) == 1 and "text" not in whole else [whole]


def _lines(file: TableFile, text: str) -> Iterator[tuple[str, str]]:
    check_count(file, text.count("\n"))
    return ((f"line {number}", line.strip()) for number, line in enumerate(text.split("\n"), 1) if line.strip())


def _fasttext(file: TableFile, encoding: str) -> Iterator[CorpusRecord]:
    for place, line in _lines(file, read_text(file, encoding)):
        yield CorpusRecord(place, {"text": FASTTEXT_LABEL.sub("", line), "label": FASTTEXT_LABEL.findall(line)})


def _trec(file: TableFile, encoding: str) -> Iterator[CorpusRecord]:
    for place, line in _lines(file, read_text(file, encoding)):
        found = TREC_LINE.fullmatch(line)
        if not found:
            raise UserError(f"{file}, {place} does not start with its classes, as in `LOC:city Which town ...`.")
        yield CorpusRecord(place, {"text": found[3], "label": found[1], "fine": f"{found[1]}:{found[2]}"})


def _arff(file: TableFile, settings: CorpusSettings) -> Iterator[CorpusRecord]:
    """Yield the rows of one of Weka's files. SciPy's reader will not do, since it has no string attributes."""
    names = []
    for place, line in _lines(file, read_text(file, settings.encoding)):
        attribute = _ARFF_NAME.match(line)
        if attribute:
            names.append(_key(attribute[1].strip("'\"")))
        elif not line.startswith(("@", "%")):
            cells = _arff_cells(line, as_written=settings.rows_as_written)
            if line.startswith("{") or len(cells) != len(names) or {"'", '"'} & set(cells):
                raise UserError(f"{file}, {place} has not one value for each attribute. Convert it to CSV with Weka.")
            yield CorpusRecord(place, dict(zip(names, map(_arff_value, cells), strict=True)))


def _arff_cells(line: str, *, as_written: bool) -> list[str]:
    """Return the values of a row, with their quotes. In a row that is taken `as_written`, only commas part them."""
    if not as_written:
        return [token.strip() for token in _ARFF_TOKEN.findall(line) if not token.startswith("%")]
    cells = []
    position = 0
    while position <= len(line):
        found = _ARFF_UP_TO_COMMA.match(f"{line},", position)
        if not found:
            return []
        cells.append(found[1].strip())
        position = found.end()
    return cells


def _arff_value(cell: str) -> str:
    if cell.startswith(("'", '"')):
        return re.sub(r"\\(.)", lambda escape: {"n": "\n", "r": "\r", "t": "\t"}.get(escape[1], escape[1]), cell[1:-1])
    return "" if cell == "?" else cell
