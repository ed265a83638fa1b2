"""Rows that a spreadsheet or its user has left in a table, and that are no records as they stand."""

import csv
import logging
import re
from collections.abc import Sequence

import numpy as np

from crowdtrial.config.errors import UserError
from crowdtrial.files.grids import TableFile

_CAPTION = re.compile(
    r"((grand |sub-?)?total[es]?|sum|summe|gesamt|average|mean|count)\b[\s:=(]*[\d.,]*\)?", re.IGNORECASE
)
_FIGURE = re.compile(r"[-+$£€%\d.,:\s]*|=.*")
_LISTED_ROWS = 20


def say_skipped(path: TableFile, rows: Sequence[int], reason: str) -> None:
    if rows:
        logging.getLogger("crowdtrial").warning("Warning: %s: skipped %s (%s).", path, row_numbers(rows), reason)


def row_numbers(rows: Sequence[int]) -> str:
    more = f" and {len(rows) - _LISTED_ROWS:,} more" if len(rows) > _LISTED_ROWS else ""
    return f"{'rows' if rows[1:] else 'row'} {', '.join(map(str, rows[:_LISTED_ROWS]))}{more}"


def totals_rows(table: np.ndarray) -> list[int]:
    """The rows whose first filled cell is a caption such as `Total`, and whose others are figures."""
    captions = {cell for cell in set(table[:, 0]) if not cell or _CAPTION.fullmatch(cell)}
    found = []
    for row in (row for row, first in enumerate(table[:, 0]) if first in captions) if captions else ():
        caption, *figures = list(filter(None, table[row])) or [""]
        if _CAPTION.fullmatch(caption) and all(map(_FIGURE.fullmatch, figures)):
            found.append(row)
    return found


def unwrapped(path: TableFile, number: int, cell: str, separator: str | None, width: int) -> list[str] | None:
    """The cells of a row that was saved as one, as happens when a spreadsheet expects another separator."""
    separator = max((separator or "") + ",;\t", key=cell.count)
    try:
        cells = next(csv.reader([cell], delimiter=separator, strict=True), [])
    except csv.Error as error:
        if cell.count(separator) < width - 1:
            return None
        raise UserError(f"{path}, row {number}: the whole row is in one cell. Split it into its columns.") from error
    return cells if len(cells) >= max(width * 3 / 4, 3) else None
