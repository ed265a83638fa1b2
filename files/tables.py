"""Tables as people save them (CSV with any usual separator, TSV, xlsx), read and written as text."""

import csv
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from crowdtrial.config.errors import UserError
from crowdtrial.files.atomic import write_atomically
from crowdtrial.files.dialects import HEADER_WITHIN_ROWS, likeliest_grid
from crowdtrial.files.grids import MAX_LINES, USUAL, Dialect, Grid, Rows, TableFile, open_grids
from crowdtrial.files.grids import column_key as column_key
from crowdtrial.files.junk_rows import say_skipped, totals_rows, unwrapped

MAX_COLUMNS = 2_000
MAX_CELLS = 50_000_000
_FORMULA = re.compile(r"'*[=+\-@\t]")


class MissingColumnError(UserError):
    pass


class StrayQuoteError(UserError):
    pass


def read_table_file(
    path: TableFile,
    required: Sequence[str],
    *,
    aliases: Mapping[str, Collection[str]] | None = None,
    encoding: str = "utf-8-sig",
    layout: Dialect = USUAL,
    free_text: bool = False,
) -> pd.DataFrame:
    """Every cell as a trimmed string, under `column_key` names, indexed by the row number that a spreadsheet shows.

    The header is the first row that holds all of `required`, each under its own name or one of its `aliases`.
    Rows above it, repeats of it, empty rows and unnamed columns are skipped. Short rows are padded with empty strings.
    Without a header, the columns are named 1, 2 and so on.

    A row wrapped in one pair of quotes is unwrapped, and a row of totals is skipped with a warning, unless the table
    holds `free_text`, in which either may be a record.
    """
    names = {column_key(alias): name for name, known in (aliases or {}).items() for alias in known}
    with open_grids(path, encoding, layout) as grids:
        if layout.header:
            top = [row for grid in grids for row in _top_rows(grid, names)]
            header = _choose_header(path, top, required)
            _warn_of_records_above(path, header, top)
        else:
            header = _numbered_header(path, grids, required)
        try:
            return _frame(path, header, header.grid.rows(header.number), free_text)
        except StrayQuoteError:
            if header.grid.unquoted is None:
                raise
            return _frame(path, header, header.grid.unquoted(header.number), free_text, whole_rows=True)


def csv_text(frame: pd.DataFrame) -> str:
    """CSV in which text that a spreadsheet would run as a formula starts with `'`, which reading takes off."""
    guarded = frame.rename(columns=_guard)
    for position, dtype in enumerate(frame.dtypes):
        if dtype.kind in "Ob":
            cells = np.fromiter(map(_guard, frame.iloc[:, position].tolist()), dtype=object, count=len(frame))
            guarded.isetitem(position, cells)
    return guarded.to_csv(index=False, lineterminator="\n")


def write_csv(frame: pd.DataFrame, path: Path, *, private: bool = False) -> None:
    """Only its owner can read a `private` file, or one that replaces such a file."""
    content = csv_text(frame).encode(errors="replace")
    try:
        if (path.exists() and not path.is_file()) or (path.is_symlink() and not private):
            path.write_bytes(content)  # such as /dev/stdout, which is a link to a file when the shell redirects it
        else:
            was_private = path.exists() and not path.stat().st_mode & 0o077
            write_atomically(path.resolve(), content, private=private or was_private)
    except OSError as error:
        raise UserError(f"Cannot write {path}: {error.strerror}. Check the folder, and close the file.") from error


def _guard(cell: object) -> object:
    if isinstance(cell, str):
        if cell[:1].isalnum() and "\r" not in cell:
            return cell
        # Before Python 3.13, csv leaves a lone carriage return unquoted, and it would end the row.
        text = cell.replace("\r\n", "\n").replace("\r", "\n")
        return f"'{text}" if _FORMULA.match(text) else text
    return str(cell).lower() if isinstance(cell, bool | np.bool_) else cell


class _Texts(dict[str, str]):
    """Cleans each distinct cell once, and lets equal cells share one string."""

    def __missing__(self, cell: str) -> str:
        text = cell.removeprefix("\ufeff").strip().replace("\r\n", "\n")
        if text.startswith("'") and _FORMULA.match(text):
            text = text[1:]
        self[cell] = text
        return text


@dataclass(frozen=True)
class _Header:
    grid: Grid
    number: int
    cells: list[str]
    names: list[str]


def _top_rows(grid: Grid, aliases: Mapping[str, str]) -> Iterator[_Header]:
    """The rows that could be the header. A column under its own name comes before one under an alias."""
    with suppress(csv.Error):
        for number, cells in enumerate(islice(grid.rows(HEADER_WITHIN_ROWS), HEADER_WITHIN_ROWS), 1):
            keys = [column_key(_Texts()[cell[:500]]) for cell in cells[: MAX_COLUMNS + 1]]
            taken = set(keys)
            if any(keys):
                yield _Header(grid, number, cells, [k if aliases.get(k) in taken else aliases.get(k, k) for k in keys])


def _choose_header(path: TableFile, rows: Sequence[_Header], required: Sequence[str]) -> _Header:
    if not rows:
        raise UserError(f"{path} is empty. It needs a header row with the columns {', '.join(required)}.")
    best = min(rows, key=lambda row: (len(set(required) - set(row.names)), row.number, -len(row.names)))
    if len(best.names) > MAX_COLUMNS:
        raise UserError(f"{path} has more than the limit of {MAX_COLUMNS:,} columns. Remove those that are not needed.")
    if missing := [name for name in required if name not in best.names]:
        if len(missing) == len(required):
            raise MissingColumnError(
                f"{path} has no header row with the columns {', '.join(required)} "
                f"in its first {HEADER_WITHIN_ROWS} rows. Name the columns so."
            )
        near = get_close_matches(missing[0], set(best.names) - set(required), n=1)
        remedy = f"Is it the one named {near[0]!r}? Rename it." if near else "Add it, or rename the one that is meant."
        raise MissingColumnError(
            f"{path} has no column {' or '.join(missing)} in its header, row {best.number}. {remedy}"
        )
    for row in rows:
        if row.grid.worksheet != best.grid.worksheet and set(required) <= set(row.names):
            raise UserError(
                f"{path} has such a table on two worksheets, {best.grid.worksheet!r} and {row.grid.worksheet!r}. "
                "Merge them, or hide the one that is not wanted."
            )
    return best


def _numbered_header(path: TableFile, grids: Sequence[Grid], required: Sequence[str]) -> _Header:
    top = likeliest_grid(path, grids)
    names = [str(number) for number in range(1, top.width + 1)]
    if top.width > MAX_COLUMNS:
        raise UserError(f"{path} has more than the limit of {MAX_COLUMNS:,} columns. Remove those that are not needed.")
    if missing := [name for name in required if name not in names]:
        raise MissingColumnError(f"{path} has no column {missing[0]}. Its columns are numbered from 1 to {top.width}.")
    return _Header(top.grid, 0, [""] * top.width, names)


def _warn_of_records_above(path: TableFile, header: _Header, top: Sequence[_Header]) -> None:
    """A title fills a cell or two. Whole rows get there when a sheet is sorted along with its header."""
    least = max(sum(map(bool, header.names)) * 3 / 4, 3)
    above = (row for row in top if row.grid is header.grid and row.number < header.number)
    say_skipped(path, [row.number for row in above if sum(map(bool, row.names)) >= least], "above the header")


def _frame(path: TableFile, header: _Header, rows: Rows, free_text: bool, *, whole_rows: bool = False) -> pd.DataFrame:
    width = len(header.names)
    limit = min(MAX_LINES, MAX_CELLS // width)
    clean = _Texts().__getitem__
    cells: list[str] = []
    number = header.number
    unwraps, has_tabs = not free_text and width > 2, not free_text and header.grid.unquoted is not None
    try:
        for number, row in enumerate(islice(rows, header.number, None), header.number + 1):
            if number > limit:
                raise UserError(f"{path} is over the limit of {MAX_LINES:,} rows or {MAX_CELLS:,} cells. Split it.")
            if unwraps and row and (len(row) == 1 or not (row[1] or any(row[2:]))):
                row = unwrapped(path, number, row[0], header.grid.separator, width) or row
            elif has_tabs and _swallows_rows(row, width):
                raise _stray_quote(path, number)
            if len(row) != width:
                if header.grid.worksheet is None and "".join(row[width:]).strip():
                    than = "the header has" if header.number else "the other rows have"
                    raise UserError(f"{path}, row {number}: more cells than {than}. Quote cells that hold a separator.")
                if whole_rows and len(row) < width and "".join(row).strip():
                    raise _stray_quote(path, number)
                row = row[:width] + [""] * (width - len(row))
            cells.extend(map(clean, row))
    except csv.Error as error:
        raise _stray_quote(path, number + 1) from error
    table = np.array(cells, dtype=object).reshape(-1, width)
    named = [position for position, name in enumerate(header.names) if name]
    kept = ~_rows_like(table, named, [""] * width)
    if len(named) > 1:
        kept &= ~_rows_like(table, named, list(map(clean, header.cells)))
    if not free_text and width > 1:
        totals = totals_rows(table)
        say_skipped(path, [row + header.number + 1 for row in totals], "totals")
        kept[totals] = False
    index = np.flatnonzero(kept) + header.number + 1
    return pd.DataFrame(_columns(path, header.names, table[kept]), index=index, dtype=str)


def _swallows_rows(row: Sequence[str], width: int) -> bool:
    """Two bare quotes in a tab-separated file make one cell of all the rows between them."""
    if width < 2 or "\n" not in (joined := "\t".join(row)):
        return False
    return all(line.count("\t") == width - 1 for line in joined.split("\n"))


def _stray_quote(path: TableFile, number: int) -> StrayQuoteError:
    return StrayQuoteError(
        f'{path}, row {number}: a cell opens a quote (") and does not end with one. '
        "Put the whole cell in quotes, and double each quote inside it."
    )


def _rows_like(table: np.ndarray, positions: Sequence[int], cells: Sequence[str]) -> np.ndarray:
    alike = np.ones(len(table), dtype=bool)
    for position in positions:
        alike[alike] = table[alike, position] == cells[position]
    return alike


def _columns(path: TableFile, names: Sequence[str], table: np.ndarray) -> dict[str, np.ndarray]:
    """Columns of one name are one column, as long as no row has two different values in them."""
    columns: dict[str, np.ndarray] = {}
    for name, cells in zip(names, table.T, strict=True):
        if name in columns:
            first = columns[name]
            if ((first != cells) & (first != "") & (cells != "")).any():
                raise UserError(f"{path} has two columns for {name!r} that differ. Rename or remove one.")
            columns[name] = np.where(first == "", cells, first)
        elif name:
            columns[name] = cells
    return columns
