"""What every format gives: records, each with its values by column."""

from collections.abc import Mapping
from dataclasses import dataclass

from crowdtrial.config.errors import UserError
from crowdtrial.files.grids import EncodingError, TableFile, open_bytes, size_of
from crowdtrial.study.corpus.archives import MAX_TOTAL_BYTES

MAX_RECORDS = 1_000_000
ENCODING_REMEDY = "Save it as UTF-8, or give its encoding (such as cp1252) with --encoding or in corpus.encoding."


@dataclass(frozen=True, slots=True)
class CorpusRecord:
    """One row, line or JSON object of a corpus's file.

    `place` says where to find it, for messages. `left_out` is the reason, if its format says not to use it.
    """

    place: str
    values: Mapping[str, object]
    left_out: str = ""


def check_count(file: TableFile, rows: int) -> None:
    if rows > MAX_RECORDS:
        raise UserError(f"{file} has more than the limit of {MAX_RECORDS:,} rows. Use a sample of them.")


def decode(data: bytes, encoding: str, source: str) -> str:
    """Return the text with plain line ends. `source` is what messages call it."""
    try:
        text = data.decode(encoding)
    except UnicodeError as error:
        raise EncodingError(source, encoding, ENCODING_REMEDY) from error
    remedy = f"Take it out if it is no document.\n{ENCODING_REMEDY}"
    if text.startswith("%PDF-"):
        raise EncodingError(source, encoding, remedy)
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise EncodingError(source, encoding, f"Line {line} has a NUL character. {remedy}")
    return plain_line_ends(text.removeprefix("\ufeff"))


def plain_line_ends(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_text(file: TableFile, encoding: str) -> str:
    return decode(read_bytes(file), encoding, str(file))


def read_bytes(file: TableFile, limit: int = -1) -> bytes:
    try:
        if size_of(file) > MAX_TOTAL_BYTES:
            raise UserError(f"{file} is over the limit of {MAX_TOTAL_BYTES // 10**6} MB. Use a sample of it.")
        with open_bytes(file) as stream:
            return stream.read(limit)
    except OSError as error:
        raise UserError(f"Cannot read {file}: {error.strerror}.") from error
