"""The rows of a delimited file or a workbook, before anything is known about its header."""

import csv
import io
import re
import warnings
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path, PurePosixPath
from typing import IO, Any
from zipfile import BadZipFile, ZipFile

from crowdtrial.config.errors import UserError

MAX_BYTES = 500_000_000
MAX_WORKBOOK_BYTES = 200_000_000
MAX_LINES = 10_000_000
MAX_LINE_CHARACTERS = 20_000_000
_SEPARATORS = ",;\t|"
_NOT_A_WORKBOOK = (BadZipFile, zlib.error, EOFError, LookupError, ValueError, TypeError, SyntaxError, RuntimeError)

Rows = Iterator[list[str]]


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
    """How a table is written, where that is not to be found out from its header. `quote` is a character, or `none`."""

    header: bool = True
    separator: str | None = None
    quote: str | None = None


USUAL = Dialect()


def column_key(name: str) -> str:
    """`Submission ID ` and `submission_id` are the same column."""
    return re.sub(r"[\s_\-]+", "_", name.strip().casefold())


def open_bytes(path: TableFile) -> IO[bytes]:
    return io.BytesIO(path.data) if isinstance(path, Unpacked) else path.open("rb")


def size_of(path: TableFile) -> int:
    return len(path.data) if isinstance(path, Unpacked) else path.stat().st_size


class EncodingError(UserError):
    """The file is not text in the encoding that was asked for."""

    def __init__(self, source: TableFile | str, encoding: str, remedy: str = "Save it as CSV UTF-8.") -> None:
        super().__init__(f"{source} is not {encoding.removesuffix('-sig').upper()} text. {remedy}")


@dataclass(frozen=True)
class Grid:
    """One way to see a file as rows: split at one separator, or one of its worksheets.

    `rows(n)` starts afresh, and raises `csv.Error` at a stray quote once it is past the first `n` rows.
    `unquoted` is the same with quotes as plain characters, where programs write files that way.
    """

    rows: Callable[[int], Rows]
    worksheet: str | None = None
    unquoted: Callable[[int], Rows] | None = None
    separator: str | None = None


@contextmanager
def open_grids(path: TableFile, encoding: str, layout: Dialect = USUAL) -> Iterator[list[Grid]]:
    """Every way to see the file, likeliest first."""
    suffix = path.suffix.lower()
    if suffix in (".xls", ".xlsb", ".ods", ".numbers"):
        raise UserError(f"Cannot read {suffix} files such as {path}. Save it as .xlsx or as CSV UTF-8.")
    try:
        if size_of(path) > MAX_BYTES:
            raise UserError(f"{path} is over the limit of {MAX_BYTES // 10**6} MB. Split it.")
        with ExitStack() as files:
            yield _worksheets(path, files) if suffix in (".xlsx", ".xlsm") else list(_delimited(path, encoding, layout))
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror or error}.") from error


def _delimited(path: TableFile, encoding: str, layout: Dialect) -> Iterator[Grid]:
    with open_bytes(path) as file:
        if sum(block.count(b"\n") for block in iter(partial(file.read, 2**20), b"")) > MAX_LINES:
            raise UserError(f"{path} is over the limit of {MAX_LINES:,} lines. Split it.")
    csv.field_size_limit(MAX_LINE_CHARACTERS)
    first = next(_lines(path, encoding), "")
    if "\0" in first:
        raise EncodingError(path, encoding)
    declared = re.fullmatch(r'"?sep=(.)"?[,;\s]*', first, re.IGNORECASE)

    def rows(separator: str, quoting: Any, lenient: int) -> Rows:
        lines = _lines(path, encoding)
        if declared:
            next(lines)
        marks: dict[str, Any] = {
            "delimiter": separator,
            "quotechar": '"' if layout.quote in (None, "none") else layout.quote,
        }
        reader = partial(csv.reader, lines, quoting=quoting, skipinitialspace=separator != " ", **marks)
        return chain((row for _, row in zip(range(lenient), reader(), strict=False)), reader(strict=True))

    usual = _SEPARATORS if path.suffix.lower() == ".csv" else "\t" + _SEPARATORS.replace("\t", "")
    quoting = csv.QUOTE_NONE if layout.quote == "none" else csv.QUOTE_MINIMAL
    for separator in layout.separator or (declared[1] if declared else usual):
        unquoted = partial(rows, separator, csv.QUOTE_NONE) if separator == "\t" and not layout.quote else None
        yield Grid(partial(rows, separator, quoting), unquoted=unquoted, separator=separator)


def _lines(path: TableFile, encoding: str) -> Iterator[str]:
    try:
        with io.TextIOWrapper(open_bytes(path), encoding=encoding, newline="") as file:
            while line := file.readline(MAX_LINE_CHARACTERS):
                if len(line) == MAX_LINE_CHARACTERS:
                    raise UserError(f"{path} has a line over the limit of {MAX_LINE_CHARACTERS:,} characters.")
                yield line
    except UnicodeError as error:
        raise EncodingError(path, encoding) from error


def _worksheets(path: TableFile, files: ExitStack) -> list[Grid]:
    from openpyxl import load_workbook
    from openpyxl.utils.escape import unescape

    def text(value: object) -> str:
        match value:
            case None:
                return ""
            case str():
                return unescape(value)
            case bool():
                return str(value).lower()
            case float():
                return repr(value).removesuffix(".0")
        return str(value)

    def rows(sheet: Any, lenient: int) -> Rows:
        sheet.reset_dimensions()  # Some programs declare a wrong size.
        with _damage_reported(path):
            for row in sheet.iter_rows(values_only=True):
                yield list(map(text, row))

    # openpyxl warns of styles and extensions that it drops, none of which is a value.
    files.enter_context(warnings.catch_warnings(action="ignore", category=UserWarning))
    file = files.enter_context(open_bytes(path))
    with _damage_reported(path):
        if sum(part.file_size for part in ZipFile(file).infolist()) > MAX_WORKBOOK_BYTES:
            raise UserError(f"{path} unpacks to over the limit of {MAX_WORKBOOK_BYTES // 10**6} MB. Save it as CSV.")
        book = load_workbook(file, read_only=True, data_only=True, keep_links=False)
    return [Grid(partial(rows, sheet), sheet.title) for sheet in book.worksheets if sheet.sheet_state == "visible"]


@contextmanager
def _damage_reported(path: TableFile) -> Iterator[None]:
    try:
        yield
    except _NOT_A_WORKBOOK as error:
        raise UserError(f"{path} is damaged, locked or no workbook. Save it again as .xlsx or CSV UTF-8.") from error
