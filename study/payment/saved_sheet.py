"""Read a payout sheet as the researcher saved it, with whatever marks, columns and rows they added."""

import csv
import re
from dataclasses import dataclass
from itertools import islice, zip_longest
from pathlib import Path

from crowdtrial.config.errors import UserError

COLUMNS = ["round", "participant", "worker", "code", "amount", "currency", "for", "state", "references"]
BY_HAND = "paid by hand"
_REQUIRED = {"round", "participant", "for", "references"}
_HEADER_WITHIN_ROWS = 20


@dataclass(frozen=True)
class SavedRow:
    """This is one row of a saved sheet."""

    number: int
    cells: dict[str, str]
    """These are the cells of `COLUMNS`."""
    added: dict[str, str]
    """These are the cells of the researcher's own columns, by heading."""

    @property
    def tokens(self) -> list[str]:
        return self.cells["references"].split()

    @property
    def says_paid(self) -> bool:
        """Return whether its state begins with the word "paid"."""
        return re.match(r"paid\b(?!\s*\?)", self.cells["state"], re.IGNORECASE) is not None


def read_saved_sheet(path: Path) -> list[SavedRow]:
    """Return the rows below the header that are not empty. A sheet that cannot be read is never written over."""
    from crowdtrial.files.grids import EncodingError, clean_cell, column_key, open_grids

    try:
        with open_grids(path, "utf-8-sig") as grids:
            for grid in grids:
                for number, top_row in enumerate(islice(grid.rows(_HEADER_WITHIN_ROWS), _HEADER_WITHIN_ROWS), 1):
                    if {column_key(cell) for cell in top_row} >= _REQUIRED:
                        rows = [[clean_cell(cell) for cell in row] for row in grid.rows(number)]
                        return _below_the_header(rows[number - 1 :], number, [column_key(cell) for cell in top_row])
    except EncodingError:
        raise UserError(f"{path} is not in UTF-8. Save it as CSV UTF-8, so that your notes in it are kept.") from None
    except csv.Error:
        raise UserError(f"{path} has a cell that opens a quote and does not close it. Correct that cell.") from None
    raise UserError(f"{path} has lost the header of a payout sheet. Put back {', '.join(COLUMNS)}, or move it away.")


def _below_the_header(rows: list[list[str]], header_number: int, keys: list[str]) -> list[SavedRow]:
    header, *body = rows
    own = {name: keys.index(name) for name in COLUMNS if name in keys}
    columns = list(zip_longest(*rows, fillvalue=""))
    headings: dict[str, int] = {}
    for position, column in enumerate(columns):
        if position not in own.values() and any(column):
            heading = (header[position] if position < len(header) else "") or "note"
            is_taken = heading in headings or heading in COLUMNS
            headings[f"{heading} {position + 1}" if is_taken else heading] = position
    saved = []
    for number, row in enumerate(body, header_number + 1):
        if any(row):
            row = row + [""] * (len(columns) - len(row))
            cells = {name: row[own[name]] if name in own else "" for name in COLUMNS}
            saved.append(SavedRow(number, cells, {heading: row[position] for heading, position in headings.items()}))
    return saved
