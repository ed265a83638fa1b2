"""Tables as people save them (CSV with any usual separator, TSV, xlsx), read and written as text."""

import csv
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from crowdtrial.config.errors import UserError
from crowdtrial.files.atomic import write_atomically
from crowdtrial.files.dialects import (
    HEADER_WITHIN_ROWS,
    MAX_COLUMNS,
    TopRow,
    find_header,
    header_by_names,
    may_be_unquoted,
    top_rows,
    unquoted_header,
)
from crowdtrial.files.grids import (
    DEFAULT_DIALECT,
    FORMULA,
    MAX_LINES,
    DelimitedText,
    Dialect,
    Grid,
    TableFile,
    Worksheet,
    clean_cell,
    open_grids,
)
from crowdtrial.files.grids import column_key as column_key
from crowdtrial.files.junk_rows import WrappedRowError, find_wrapped_row, totals_rows, warn_of_skipped_rows

MAX_CELLS = 50_000_000
OnSkip = Callable[[Sequence[int], str], None]
"""This is told the numbers of some rows that are skipped, and the reason."""


class MissingColumnError(UserError):
    """The table lacks a column that is required."""


class StrayQuoteError(UserError):
    """A cell opens a quote and does not end with one."""

    def __init__(self, path: TableFile, row: int) -> None:
        super().__init__(
            f'{path}, row {row}: a cell opens a quote (") and does not end with one. '
            "Put the whole cell in quotes, and double each quote inside it."
        )


def read_table_file(
    path: TableFile,
    required: Sequence[str],
    *,
    aliases: Mapping[str, Collection[str]] | None = None,
    encoding: str = "utf-8-sig",
    dialect: Dialect = DEFAULT_DIALECT,
    free_text: bool = False,
    untrimmed: str | None = None,
    on_skip: OnSkip | None = None,
) -> pd.DataFrame:
    """Return every cell as a trimmed string, under `column_key` names, indexed by a spreadsheet's row numbers.

    The header is the first row that holds all of `required`, each under its own name or one of its `aliases`.
    Rows above it, repeats of it, empty rows and unnamed columns are skipped. Short rows are padded with empty strings.
    Without a header, the columns are named 1, 2 and so on.

    A row that was saved in one cell is split, and a row of totals is skipped with a warning, unless the table holds
    `free_text`, in which either may be a record. `on_skip` takes the place of such warnings.

    The column `untrimmed` keeps its margins and line ends, for texts in which another column counts characters.
    """
    on_skip = on_skip or partial(warn_of_skipped_rows, path)
    own_names = {column_key(alias): name for name, others in (aliases or {}).items() for alias in others}
    with open_grids(path, encoding, dialect) as grids:
        if dialect.header:
            header = _required_header(path, top_rows(grids, own_names), required, on_skip)
        else:
            header = _numbered_header(path, grids, required)
        try:
            table = _read_cells(path, header, free_text)
        except StrayQuoteError:
            unquoted = unquoted_header(header)
            if unquoted is None:
                raise
            header = unquoted
            table = _read_cells(path, header, free_text)
        saved_cells = _saved_cells(header, untrimmed) if untrimmed else None
    is_record = ~_is_empty_or_header(table, header)
    row_numbers = np.arange(len(table)) + header.number + 1
    if not free_text and header.width > 1:
        totals = totals_rows(table)
        if totals:
            on_skip(row_numbers[totals].tolist(), "totals")
        is_record[totals] = False
    columns = _columns(path, header.names, table[is_record])
    if untrimmed and saved_cells is not None:
        columns[untrimmed] = _with_margins(columns[untrimmed], saved_cells[is_record])
    return pd.DataFrame(columns, index=row_numbers[is_record], dtype=str)


def csv_text(frame: pd.DataFrame) -> str:
    """Return CSV in which text that a spreadsheet would run as a formula starts with `'`, which reading takes off."""
    escaped = frame.rename(columns=_escape_formula)
    for position, dtype in enumerate(frame.dtypes):
        if dtype.kind in "Ob":
            cells = np.fromiter(map(_escape_formula, frame.iloc[:, position].tolist()), dtype=object, count=len(frame))
            escaped.isetitem(position, cells)
    return escaped.to_csv(index=False, lineterminator="\n")


def write_csv(frame: pd.DataFrame, path: Path, *, private: bool = False) -> None:
    """Write a table. Only its owner can read a `private` file, or one that replaces such a file."""
    content = csv_text(frame).encode(errors="replace")
    try:
        is_pipe_or_device = path.exists() and not path.is_file()
        if is_pipe_or_device or (path.is_symlink() and not private):
            path.write_bytes(content)  # such as /dev/stdout, which is a link to a file when the shell redirects it
        else:
            was_private = path.exists() and not path.stat().st_mode & 0o077
            write_atomically(path.resolve(), content, private=private or was_private)
    except OSError as error:
        raise UserError(f"Cannot write {path}: {error.strerror}. Check the folder, and close the file.") from error


def _escape_formula(cell: object) -> object:
    if isinstance(cell, str):
        if cell[:1].isalnum() and "\r" not in cell:
            return cell
        # Before Python 3.13, csv leaves a lone carriage return unquoted, and it would end the row.
        text = cell.replace("\r\n", "\n").replace("\r", "\n")
        return f"'{text}" if FORMULA.match(text) else text
    return str(cell).lower() if isinstance(cell, bool | np.bool_) else cell


class _CleanedCells(dict[str, str]):
    """A memo that cleans each distinct cell once, and lets equal cells share one string."""

    def __missing__(self, cell: str) -> str:
        self[cell] = clean_cell(cell)
        return self[cell]


def _required_header(path: TableFile, rows: Sequence[TopRow], required: Sequence[str], on_skip: OnSkip) -> TopRow:
    """Return the first row that holds all the required names, or say what is missing."""
    if not rows:
        raise UserError(f"{path} is empty. It needs a header row with the columns {', '.join(required)}.")
    header = header_by_names(rows, required, enough=len(required))
    _check_width(path, header)
    missing = [name for name in required if name not in header.names]
    if missing and len(missing) == len(required):
        raise MissingColumnError(
            f"{path} has no header row with the columns {', '.join(required)} "
            f"in its first {HEADER_WITHIN_ROWS} rows. Name the columns so."
        )
    if missing:
        near = get_close_matches(missing[0], set(header.names) - set(required), n=1)
        remedy = f"Is it the one named {near[0]!r}? Rename it." if near else "Add it, or rename the one that is meant."
        raise MissingColumnError(
            f"{path} has no column {' or '.join(missing)} in its header, row {header.number}. {remedy}"
        )
    grids_with_table = [header.grid, *(row.grid for row in rows if set(required) <= set(row.names))]
    worksheets = [grid.title for grid in dict.fromkeys(grids_with_table) if isinstance(grid, Worksheet)]
    if len(worksheets) > 1:
        raise UserError(
            f"{path} has such a table on two worksheets, {worksheets[0]!r} and {worksheets[1]!r}. "
            "Merge them, or hide the one that is not wanted."
        )
    above = _records_above(header, rows)
    if above:
        on_skip(above, "above the header")
    return header


def _numbered_header(path: TableFile, grids: Sequence[Grid], required: Sequence[str]) -> TopRow:
    """Return a row 0 that names the columns by number, for a table that has no header."""
    first = find_header(path, grids)
    _check_width(path, first)
    names = [str(number) for number in range(1, first.width + 1)]
    for name in required:
        if name not in names:
            raise MissingColumnError(f"{path} has no column {name}. Its columns are numbered from 1 to {first.width}.")
    return replace(first, number=0, cells=[""] * first.width, names=names)


def _check_width(path: TableFile, header: TopRow) -> None:
    if header.width > MAX_COLUMNS:
        raise UserError(f"{path} has more than the limit of {MAX_COLUMNS:,} columns. Remove those that are not needed.")


def _fewest_cells_of_a_record(columns: int) -> float:
    """Return how many cells tell a record from a title or a note, which fills one or two."""
    return max(columns * 3 / 4, 3)


def _records_above(header: TopRow, rows: Sequence[TopRow]) -> list[int]:
    """Return the whole rows above the header, which get there when a sheet is sorted along with its header."""
    fewest = _fewest_cells_of_a_record(sum(map(bool, header.names)))
    above = [row for row in rows if row.grid is header.grid and row.number < header.number]
    return [row.number for row in above if sum(map(bool, row.names)) >= fewest]


def _read_cells(path: TableFile, header: TopRow, free_text: bool) -> np.ndarray:
    """Return all the rows below the header, cleaned and made as wide as it is."""
    width = header.width
    last_row = min(MAX_LINES, MAX_CELLS // width)
    may_be_wrapped = not free_text and width > 2
    may_swallow_rows = not free_text and may_be_unquoted(header.grid)
    clean = _CleanedCells().__getitem__
    cells: list[str] = []
    number = header.number
    rows = islice(header.grid.rows(header.number), header.number, None)
    try:
        for number, row in enumerate(rows, header.number + 1):
            if number > last_row:
                raise UserError(f"{path} is over the limit of {MAX_LINES:,} rows or {MAX_CELLS:,} cells. Split it.")
            if may_be_wrapped and row and not any(row[1:]):
                row = _unwrapped(path, header, number, row)
            elif may_swallow_rows and _swallows_rows(row, width):
                raise StrayQuoteError(path, number)
            if len(row) != width:
                row = _fitted_to_header(path, header, number, row)
            cells.extend(map(clean, row))
    except csv.Error as error:
        raise StrayQuoteError(path, number + 1) from error
    return np.array(cells, dtype=object).reshape(-1, width)


def _saved_cells(header: TopRow, name: str) -> np.ndarray:
    """Return a column's cells below the header, as they were saved.

    If even the header has a space after the separator, such spaces only lay the file out, and are in no cell.
    """
    position = header.names.index(name)

    def column(rows: Iterable[list[str]]) -> list[str]:
        return [row[position] if position < len(row) else "" for row in rows]

    grid = header.grid
    cells = column(grid.rows_with_margins() if isinstance(grid, DelimitedText) else grid.rows(MAX_LINES))
    if header.number and cells[header.number - 1].startswith(" "):
        cells = column(grid.rows(MAX_LINES))
    return np.array(cells[header.number :], dtype=object)


def _with_margins(cells: np.ndarray, saved_cells: np.ndarray) -> np.ndarray:
    """Return each cell as it was saved, unless it is empty or cleaning changed more than its margins and line ends."""
    restored = [
        saved if cell and saved.strip().replace("\r\n", "\n") == cell else cell
        for cell, saved in zip(cells, saved_cells, strict=True)
    ]
    return np.array(restored, dtype=object)


def _unwrapped(path: TableFile, header: TopRow, number: int, row: list[str]) -> list[str]:
    """Return the cells of the row that the first cell holds, if it holds one, and otherwise `row` as it is."""
    fewest = _fewest_cells_of_a_record(header.width)
    separator = header.grid.separator if isinstance(header.grid, DelimitedText) else ""
    wrapped = find_wrapped_row(row[0], lambda cells: len(cells) >= fewest, separator)
    if wrapped is None:
        return row
    if not wrapped.is_intact:
        raise WrappedRowError(path, f"row {number}")
    return wrapped.cells


def _fitted_to_header(path: TableFile, header: TopRow, number: int, row: list[str]) -> list[str]:
    """Pad or cut a row to the header's width. Only in a worksheet can a cell beyond it be a mere note."""
    if isinstance(header.grid, DelimitedText) and "".join(row[header.width :]).strip():
        than = "the header has" if header.number else "the other rows have"
        raise UserError(f"{path}, row {number}: more cells than {than}. Quote cells that hold a separator.")
    return row[: header.width] + [""] * (header.width - len(row))


def _swallows_rows(row: Sequence[str], width: int) -> bool:
    """Return whether two bare quotes in a tab-separated file have made one cell of all the rows between them."""
    lines = "\t".join(row).split("\n")
    return width > 1 and len(lines) > 1 and all(line.count("\t") == width - 1 for line in lines)


def _is_empty_or_header(table: np.ndarray, header: TopRow) -> np.ndarray:
    """Return a mask of the rows that are empty in every named column, or that repeat the header."""
    named = [position for position, name in enumerate(header.names) if name]
    mask = _rows_like(table, named, [""] * header.width)
    if len(named) > 1:
        mask |= _rows_like(table, named, header.cells)
    return mask


def _rows_like(table: np.ndarray, positions: Sequence[int], cells: Sequence[str]) -> np.ndarray:
    alike = np.ones(len(table), dtype=bool)
    for position in positions:
        alike[alike] = table[alike, position] == cells[position]
    return alike


def _columns(path: TableFile, names: Sequence[str], table: np.ndarray) -> dict[str, np.ndarray]:
    """Return the named columns. Those of one name are merged, as long as no row has two different values in them."""
    columns: dict[str, np.ndarray] = {}
    for name, cells in zip(names, table.T, strict=True):
        if name in columns:
            first = columns[name]
            differs = (first != cells) & (first != "") & (cells != "")
            if differs.any():
                raise UserError(f"{path} has two columns for {name!r} that differ. Rename or remove one.")
            columns[name] = np.where(first == "", cells, first)
        elif name:
            columns[name] = cells
    return columns
