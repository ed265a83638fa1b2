"""Rows that a spreadsheet or its user has left in a table: totals, and whole rows saved in one cell."""

import csv
import logging
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from crowdtrial.config.errors import UserError
from crowdtrial.files.grids import TableFile

_CAPTION = re.compile(
    r"((grand |sub-?)?total[es]?|sum|summe|gesamt|average|mean|count)\b[\s:=(]*[\d.,]*\)?", re.IGNORECASE
)
_FIGURE = re.compile(r"[-+$£€%\d.,:\s]*|=.*")
_LISTED_ROWS = 20


def warn_of_skipped_rows(path: TableFile, rows: Sequence[int], reason: str) -> None:
    if rows:
        logging.getLogger("crowdtrial").warning("Warning: %s: skipped %s (%s).", path, row_numbers(rows), reason)


def skipped_rows_text(rows: Sequence[int], reason: str) -> str:
    """Return a sentence for a report."""
    return f"Left out {row_numbers(rows)} ({reason})."


def row_numbers(rows: Sequence[int]) -> str:
    """Return words such as `rows 2, 5`, for a message."""
    noun = "row" if len(rows) == 1 else "rows"
    listed = ", ".join(map(str, rows[:_LISTED_ROWS]))
    more = f" and {len(rows) - _LISTED_ROWS:,} more" if len(rows) > _LISTED_ROWS else ""
    return f"{noun} {listed}{more}"


def captioned_figures(table: np.ndarray) -> dict[int, str]:
    """Return the caption, such as `Total`, of each row that has one and after it only figures, by position."""
    possible_starts = {cell for cell in set(table[:, 0]) if not cell or _CAPTION.fullmatch(cell)}
    captions = {}
    for position, first_cell in enumerate(table[:, 0]):
        if first_cell in possible_starts:
            caption, *figures = list(filter(None, table[position])) or [""]
            if _CAPTION.fullmatch(caption) and all(map(_FIGURE.fullmatch, figures)):
                captions[position] = caption
    return captions


def totals_rows(table: np.ndarray) -> list[int]:
    """Return the positions of the rows of totals: a caption such as `Total`, and after it only figures.

    `average` may as well be someone's answer. So such a row must also leave a column empty that every record fills,
    as must each row with the same caption. Without such a gap, only a last row that says `Total` is one.
    """
    captions = captioned_figures(table)
    if not captions:
        return []
    is_filled = table != ""
    is_record = is_filled.any(axis=1)
    last_row = np.flatnonzero(is_record)[-1]
    is_record[list(captions)] = False
    always_filled = is_filled[is_record].all(axis=0)
    whole_rows = [position for position in captions if is_filled[position, always_filled].all()]
    values = Counter(captions[position] for position in whole_rows)
    totals = [position for position, caption in captions.items() if caption not in values]
    last_caption = captions.get(last_row, "")
    if values[last_caption] == 1 and last_row in whole_rows and "total" in last_caption.casefold():
        totals.append(int(last_row))
    return totals


@dataclass(frozen=True)
class WrappedRow:
    """A row that was saved in one cell, as happens when a spreadsheet expects another separator."""

    cells: list[str]
    is_intact: bool
    """If it is not, its quotes do not pair up, and `cells` is only a guess."""


class WrappedRowError(UserError):
    """Some rows are each in one cell, and cannot safely be put back."""

    def __init__(self, path: TableFile, places: str) -> None:
        super().__init__(f"{path}, {places}: the whole row is in one cell. Split it into its columns.")


def find_wrapped_row(cell: str, is_row: Callable[[list[str]], bool], separator: str = "") -> WrappedRow | None:
    """Return the row that this cell holds, if some separator splits it into cells that `is_row` accepts.

    `separator` is the table's own, which is tried beside the usual ones.
    """
    present = [each for each in dict.fromkeys(separator + ",;\t") if each in cell]
    for each in sorted(present, key=cell.count, reverse=True):
        try:
            readings = [WrappedRow(next(csv.reader([cell], delimiter=each, strict=True)), is_intact=True)]
        except csv.Error:
            one_line = " ".join(cell.splitlines())[: csv.field_size_limit()]
            guesses = [next(csv.reader([one_line], delimiter=each)), one_line.split(each)]
            readings = [WrappedRow(cells, is_intact=False) for cells in guesses]
        for reading in readings:
            if is_row(reading.cells):
                return reading
    return None
