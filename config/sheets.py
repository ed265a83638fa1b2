"""Tables as people save them (CSV with any usual separator, TSV, xlsx), read and written as text."""

import csv
import io
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import islice
from pathlib import Path

import pandas as pd

from crowdtrial.config.errors import UserError

MAX_BYTES = 500_000_000
HEADER_WITHIN_ROWS = 50
_SEPARATORS = ",;\t|"
_FORMULA = r"'*[=+\-@\t\r]"


def column_key(name: str) -> str:
    """`Submission ID ` and `submission_id` are the same column."""
    return re.sub(r"[\s_\-]+", "_", name.strip().casefold())


def read_sheet(
    path: Path,
    required: Sequence[str],
    *,
    aliases: Mapping[str, Collection[str]] | None = None,
    encoding: str = "utf-8-sig",
) -> pd.DataFrame:
    """Every cell as a string, under `column_key` names, indexed by the row number that a spreadsheet shows.

    The header is the first row that holds all of `required`, each under its own name or one of its `aliases`.
    Rows above it and empty rows are skipped, and short rows are padded with empty strings.
    """
    names = {column_key(alias): name for name, known in (aliases or {}).items() for alias in known}
    try:
        if path.stat().st_size > MAX_BYTES:
            raise UserError(f"{path} is over the limit of {MAX_BYTES // 10**6} MB. Split it.")
        text = path.read_bytes().decode(encoding)
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeError as error:
        raise UserError(f"{path} is not {encoding} text. Save it as CSV UTF-8.") from error
    csv.field_size_limit(MAX_BYTES)
    for separator in _SEPARATORS:
        rows = csv.reader(io.StringIO(text, newline=""), delimiter=separator)
        for number, row in enumerate(islice(rows, HEADER_WITHIN_ROWS), 1):
            header = [names.get(column_key(cell), column_key(cell)) for cell in row]
            if set(required) <= set(header):
                return _frame(path, header, enumerate(rows, number + 1))
    raise UserError(f"{path} has no header row with the columns {', '.join(required)}.")


def _frame(path: Path, header: list[str], rows: Iterable[tuple[int, list[str]]]) -> pd.DataFrame:
    kept = {}
    for number, row in rows:
        if any(cell.strip() for cell in row[len(header) :]):
            raise UserError(f"{path}, row {number}: more cells than the header has. Quote cells that hold a separator.")
        if any(cell.strip() for cell in row):
            kept[number] = row[: len(header)] + [""] * (len(header) - len(row))
    frame = pd.DataFrame(list(kept.values()), index=list(kept), columns=header, dtype=str)
    return frame.replace(rf"^'(?={_FORMULA})", "", regex=True)


def sheet_text(frame: pd.DataFrame) -> str:
    """CSV in which text that a spreadsheet would run as a formula starts with `'`, which `read_sheet` takes off."""

    def guard(cell: object) -> object:
        if isinstance(cell, bool):
            return str(cell).lower()
        return f"'{cell}" if isinstance(cell, str) and re.match(_FORMULA, cell) else cell

    return frame.astype(object).map(guard).rename(columns=guard).to_csv(index=False, lineterminator="\n")


def write_sheet(frame: pd.DataFrame, path: Path) -> None:
    path.write_text(sheet_text(frame), encoding="utf-8", newline="")
