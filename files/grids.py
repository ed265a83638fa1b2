"""The rows of a delimited file or a workbook, before anything is known about its header."""

import csv
import io
import json
import math
import re
import warnings
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice, tee
from pathlib import Path, PurePosixPath
from typing import IO, Any
from zipfile import BadZipFile, ZipFile

from crowdtrial.config.errors import UserError

MAX_BYTES = 500_000_000
MAX_WORKBOOK_BYTES = 200_000_000
MAX_LINES = 10_000_000
MAX_LINE_CHARACTERS = 20_000_000
FORMULA = re.compile(r"'*[=+\-@\t]")
"""A spreadsheet would run text that starts like this, once its leading `'` marks are gone."""
_SEPARATORS = ",;\t|"
_SEPARATORS_TAB_FIRST = "\t,;|"
_NOT_A_WORKBOOK = (BadZipFile, zlib.error, EOFError, LookupError, ValueError, TypeError, SyntaxError, RuntimeError)


@dataclass(frozen=True)
class Unpacked:
    """A file out of an archive, held in memory. `place` is what messages call it."""

    name: str
    place: str
    data: bytes

    @property
    def suffix(self) -> str:
        return PurePosixPath(self.name).suffix

    def __str__(self) -> str:
        return self.place


TableFile = Path | Unpacked


@dataclass(frozen=True)
class Dialect:
    """How a table is written. `quote` is a character, or `none`. Whatever is None is found out from the file."""

    header: bool = True
    separator: str | None = None
    quote: str | None = None


DEFAULT_DIALECT = Dialect()


def column_key(name: str) -> str:
    """Return the spelling under which `Submission ID ` and `submission_id` are the same column."""
    return re.sub(r"[\s_\-]+", "_", name.strip().casefold())


def clean_cell(cell: str) -> str:
    """Return a cell's text without margins, a byte order mark, or the `'` that keeps it from being a formula."""
    text = cell.removeprefix("\ufeff").strip().replace("\r\n", "\n")
    if text.startswith("'") and FORMULA.match(text):
        return text[1:]
    return text


def open_bytes(path: TableFile) -> IO[bytes]:
    return io.BytesIO(path.data) if isinstance(path, Unpacked) else path.open("rb")


def size_of(path: TableFile) -> int:
    return len(path.data) if isinstance(path, Unpacked) else path.stat().st_size


class EncodingError(UserError):
    """The file is not text in the encoding that was asked for."""

    def __init__(self, source: TableFile | str, encoding: str, remedy: str = "Save it as CSV UTF-8.") -> None:
        super().__init__(f"{source} is not {encoding.removesuffix('-sig').upper()} text. {remedy}")


@dataclass(frozen=True, eq=False)
class DelimitedText:
    """A text file, split at one separator."""

    path: TableFile
    encoding: str
    separator: str
    quote: str | None
    declares_separator: bool
    """If so, its first line is Excel's `sep=;`, which is no row."""

    def rows(self, lenient_rows: int) -> Iterator[list[str]]:
        """Return the rows from the start. After the first `lenient_rows`, a stray quote raises `csv.Error`."""
        lines = self._lines()
        options = self._csv_options()
        lenient = islice(csv.reader(lines, **options), lenient_rows)
        return chain(lenient, csv.reader(lines, strict=True, **options))

    def rows_with_margins(self) -> Iterator[list[str]]:
        """Yield the same rows as `rows`, with the spaces that an unquoted cell starts with."""
        lines, same_lines = tee(self._lines())
        options = self._csv_options()
        keeping_spaces: dict[str, Any] = options | {"skipinitialspace": False}
        reader = csv.reader(lines, **options)
        lines_read = 0
        for row in reader:
            own_lines = list(islice(same_lines, reader.line_num - lines_read))
            lines_read = reader.line_num
            spaced = next(csv.reader(own_lines, **keeping_spaces), [])
            # A space before an opening quote would make the quote text, and part the row elsewhere.
            is_same_row = list(map(str.lstrip, spaced)) == list(map(str.lstrip, row))
            yield spaced if is_same_row else row

    def _lines(self) -> Iterator[str]:
        lines = _lines(self.path, self.encoding)
        if self.declares_separator:
            next(lines)
        return lines

    def _csv_options(self) -> dict[str, Any]:
        options: dict[str, Any] = {"delimiter": self.separator, "skipinitialspace": self.separator != " "}
        if self.quote == "none":
            options["quoting"] = csv.QUOTE_NONE
        elif self.quote:
            options["quotechar"] = self.quote
        return options


@dataclass(frozen=True, eq=False)
class Worksheet:
    """One worksheet of an open workbook."""

    path: TableFile
    sheet: Any

    @property
    def title(self) -> str:
        return str(self.sheet.title)

    def rows(self, lenient_rows: int) -> Iterator[list[str]]:
        """Yield the rows from the start, as text. A worksheet has no quoting, so `lenient_rows` changes nothing."""
        from openpyxl.utils.escape import unescape

        self.sheet.reset_dimensions()  # Some programs declare a wrong size.
        with _damage_reported(self.path):
            for row in self.sheet.iter_rows(values_only=True):
                yield [unescape(value) if isinstance(value, str) else cell_text(value) for value in row]


Grid = DelimitedText | Worksheet
"""A grid is one way to see a file as rows of cells."""


@contextmanager
def open_grids(path: TableFile, encoding: str, dialect: Dialect = DEFAULT_DIALECT) -> Iterator[Sequence[Grid]]:
    """Yield every way to see the file as rows, likeliest first."""
    suffix = path.suffix.lower()
    if suffix in (".xls", ".xlsb", ".ods", ".numbers"):
        raise UserError(f"Cannot read {suffix} files such as {path}. Save it as .xlsx or as CSV UTF-8.")
    try:
        if size_of(path) > MAX_BYTES:
            raise UserError(f"{path} is over the limit of {MAX_BYTES // 10**6} MB. Split it.")
        if suffix in (".xlsx", ".xlsm"):
            with ExitStack() as stack:
                yield _worksheets(path, stack)
        else:
            yield _delimited_texts(path, encoding, dialect)
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror or error}.") from error


def _delimited_texts(path: TableFile, encoding: str, dialect: Dialect) -> list[DelimitedText]:
    with open_bytes(path) as file:
        blocks = iter(partial(file.read, 2**20), b"")
        if sum(block.count(b"\n") for block in blocks) > MAX_LINES:
            raise UserError(f"{path} is over the limit of {MAX_LINES:,} lines. Split it.")
    csv.field_size_limit(MAX_LINE_CHARACTERS)
    first_line = next(_lines(path, encoding), "")
    if "\0" in first_line:
        raise EncodingError(path, encoding)
    declared = re.fullmatch(r'"?sep=(.)"?[,;\s]*', first_line, re.IGNORECASE)
    if dialect.separator:
        separators = dialect.separator
    elif declared:
        separators = declared[1]
    else:
        separators = _SEPARATORS if path.suffix.lower() == ".csv" else _SEPARATORS_TAB_FIRST
    return [DelimitedText(path, encoding, separator, dialect.quote, bool(declared)) for separator in separators]


def _lines(path: TableFile, encoding: str) -> Iterator[str]:
    try:
        with io.TextIOWrapper(open_bytes(path), encoding=encoding, newline="") as file:
            while line := file.readline(MAX_LINE_CHARACTERS):
                if len(line) == MAX_LINE_CHARACTERS:
                    raise UserError(f"{path} has a line over the limit of {MAX_LINE_CHARACTERS:,} characters.")
                yield line
    except UnicodeError as error:
        raise EncodingError(path, encoding) from error


def _worksheets(path: TableFile, stack: ExitStack) -> list[Worksheet]:
    """Return the visible worksheets, which can be read until `stack` is closed."""
    from openpyxl import load_workbook

    # openpyxl warns of styles and extensions that it drops, none of which is a value.
    stack.enter_context(warnings.catch_warnings(action="ignore", category=UserWarning))
    file = stack.enter_context(open_bytes(path))
    with _damage_reported(path):
        if sum(part.file_size for part in ZipFile(file).infolist()) > MAX_WORKBOOK_BYTES:
            raise UserError(f"{path} unpacks to over the limit of {MAX_WORKBOOK_BYTES // 10**6} MB. Save it as CSV.")
        book = load_workbook(file, read_only=True, data_only=True, keep_links=False)
    return [Worksheet(path, sheet) for sheet in book.worksheets if sheet.sheet_state == "visible"]


def cell_text(value: object) -> str:
    """Return a value of a workbook or of JSON as a cell's text. A list or an object stays JSON."""
    match value:
        case None:
            return ""
        case bool():
            return str(value).lower()
        case float():
            return "" if math.isnan(value) else repr(value).removesuffix(".0")
        case list() | dict():
            return json.dumps(value, ensure_ascii=False, default=str)
    return str(value).strip()


@contextmanager
def _damage_reported(path: TableFile) -> Iterator[None]:
    try:
        yield
    except _NOT_A_WORKBOOK as error:
        raise UserError(f"{path} is damaged, locked or no workbook. Save it again as .xlsx or CSV UTF-8.") from error
