"""Finding out how a table is written: which row is its header, and what its separator and quote are.

Each separator gives a grid of its own, so finding the header also finds the separator.
"""

import csv
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from typing import TypeGuard

from crowdtrial.config.errors import UserError
from crowdtrial.files.grids import DelimitedText, Dialect, Grid, TableFile, clean_cell, column_key, open_grids

HEADER_WITHIN_ROWS = 50
MAX_COLUMNS = 2_000
_LONGEST_NAME = 500
_NAMES_THAT_SHOW_A_HEADER = 2


@dataclass(frozen=True)
class TopRow:
    """One of a grid's first rows, which could be its header."""

    grid: Grid
    number: int
    """Rows count from 1, as in a spreadsheet."""
    cells: list[str]
    names: list[str]
    """These are the names that the columns would have if this row were the header."""

    @property
    def width(self) -> int:
        return len(self.cells)

    def count_of(self, names: Collection[str]) -> int:
        """Return how many of these names the row holds."""
        return len(set(self.names).intersection(names))


def top_rows(grids: Sequence[Grid], aliases: Mapping[str, str] | None = None) -> list[TopRow]:
    """Return those of each grid's first rows that are not empty. `aliases` maps other names of columns to their own."""
    rows = []
    for grid in grids:
        with suppress(csv.Error):
            for number, cells in enumerate(islice(grid.rows(HEADER_WITHIN_ROWS), HEADER_WITHIN_ROWS), 1):
                cleaned = list(map(clean_cell, cells))
                if any(cleaned):
                    rows.append(TopRow(grid, number, cleaned, _column_names(cleaned, aliases or {})))
    return rows


def header_by_names(rows: Sequence[TopRow], names: Collection[str], enough: int) -> TopRow:
    """Return the first row that holds `enough` of the names, or else the first that holds the most."""
    return max(rows, key=lambda row: (min(row.count_of(names), enough), -row.number, row.width))


def find_header(path: TableFile, grids: Sequence[Grid], known_names: Collection[str] = ()) -> TopRow:
    """Return the row that is the header, or would be if the table had one.

    That is the first row with two of `known_names`. Without one, the shape of the rows decides.
    """
    rows = top_rows(grids)
    if not rows:
        raise UserError(f"{path} is empty.")
    header = header_by_names(rows, known_names, _NAMES_THAT_SHOW_A_HEADER)
    if header.count_of(known_names) >= _NAMES_THAT_SHOW_A_HEADER:
        return header
    return _header_by_shape(rows)


def find_dialect(
    path: TableFile, encoding: str, given: Dialect, known_names: Collection[str]
) -> tuple[Dialect, TopRow]:
    """Return `given` with its separator and quote filled in, and the header. The usual quote stays None."""
    with open_grids(path, encoding, given) as grids:
        texts = [grid for grid in grids if isinstance(grid, DelimitedText)]
        if not texts:
            return replace(given, separator=None), find_header(path, grids, known_names)
        if not given.quote:
            texts = [replace(text, quote=quote) for quote in (None, "none", "'") for text in texts]
        likeliest = find_header(path, texts, known_names).grid
        separator = next(text.separator for text in texts if text is likeliest)
        headers = {text.quote: find_header(path, [text], known_names) for text in texts if text.separator == separator}
        quote = given.quote or _likeliest_quote(headers)
        return replace(given, separator=separator, quote=quote), headers[quote]


def unquoted_header(header: TopRow) -> TopRow | None:
    """Return the header with quotes read as text, if the file is tab-separated and all its rows then line up."""
    if not may_be_unquoted(header.grid):
        return None
    unquoted = replace(header, grid=replace(header.grid, quote="none"))
    return unquoted if _count_rows(unquoted).line_up else None


def may_be_unquoted(grid: Grid) -> TypeGuard[DelimitedText]:
    """Return whether its quotes could be plain text. Programs often write tab-separated files without quoting."""
    return isinstance(grid, DelimitedText) and grid.separator == "\t" and grid.quote is None


def _column_names(cells: Sequence[str], aliases: Mapping[str, str]) -> list[str]:
    """Return each cell's name as a column. An alias counts only if no column has the name that it stands for."""
    keys = [column_key(cell[:_LONGEST_NAME]) for cell in cells[: MAX_COLUMNS + 1]]
    taken = set(keys)
    return [key if aliases.get(key) in taken else aliases.get(key, key) for key in keys]


def _header_by_shape(rows: Sequence[TopRow]) -> TopRow:
    """Return the first row of the usual width, in the grid whose rows are most alike in width.

    A title is padded to that width too, so a row that fills two cells goes before one that does not.
    """
    evenness_and_header = []
    for grid in dict.fromkeys(row.grid for row in rows):
        own = [row for row in rows if row.grid is grid]
        ((width, count),) = Counter(row.width for row in own).most_common(1)
        whole = [row for row in own if row.width == width]
        header = next((row for row in whole if sum(map(bool, row.cells)) > 1), whole[0])
        evenness = count / len(own) if width > 1 else 0
        evenness_and_header.append((evenness, header))
    return max(evenness_and_header, key=lambda pair: pair[0])[1]


@dataclass(frozen=True)
class _RowCount:
    rows: int
    short_rows: int

    @property
    def line_up(self) -> bool:
        return self.rows > 0 and self.short_rows == 0


def _count_rows(header: TopRow) -> _RowCount:
    """Count the rows of the whole table, from its header on. One that is too long or has a stray quote makes it 0."""
    rows_above = max(header.number - 1, 0)
    rows = short_rows = 0
    try:
        for row in islice(header.grid.rows(rows_above), rows_above, None):
            if "".join(row[header.width :]).strip():
                return _RowCount(0, 0)
            if "".join(row).strip():
                rows += 1
                short_rows += len(row) < header.width
    except csv.Error:
        return _RowCount(0, 0)
    return _RowCount(rows, short_rows)


def _likeliest_quote(headers: Mapping[str | None, TopRow]) -> str | None:
    """Return the quote under which the rows line up, or None for the usual one. `headers` has the header under each."""
    usual = headers[None]
    first_rows = top_rows([usual.grid])
    single_quoted = [row for row in first_rows if any(cell.startswith("'") for cell in row.cells)]
    if len(single_quoted) > len(first_rows) / 2 and _count_rows(headers["'"]).rows:
        return "'"
    usual_rows = _count_rows(usual).rows
    if usual_rows == 0:
        others = ["none", "'"]
    elif may_be_unquoted(usual.grid):
        others = ["none"]  # Two bare quotes may have swallowed the rows between them.
    else:
        others = []
    for quote in others:
        count = _count_rows(headers[quote])
        if count.line_up and count.rows > usual_rows and headers[quote].width > 1:
            return quote
    return None
