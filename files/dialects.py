"""Finding a table's separator and quote from the shape of its rows, when no header of known names shows them."""

import csv
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice

from crowdtrial.config.errors import UserError
from crowdtrial.files.grids import Dialect, Grid, TableFile, column_key, open_grids

HEADER_WITHIN_ROWS = 50


@dataclass(frozen=True)
class Top:
    """A grid's first rows. `start` is the index of the one that would be its header, and `width` that row's."""

    grid: Grid
    rows: list[list[str]]
    start: int
    width: int
    is_named: bool
    """Whether that row has two of the names that were looked for."""

    @property
    def first(self) -> list[str]:
        return [cell.removeprefix("\ufeff").strip() for cell in self.rows[self.start]]

    @property
    def evenness(self) -> float:
        widths = [len(row) for row in self.rows if any(row)]
        return widths.count(self.width) / len(widths) if self.width > 1 else 0


def likeliest_grid(path: TableFile, grids: Sequence[Grid], names: Collection[str] = ()) -> Top:
    """The one with a row of `names`, or else the one whose rows are most alike in length."""
    if tops := [top for grid in grids for top in _top(grid, names)]:
        return max(tops, key=lambda top: (top.is_named, top.evenness))
    raise UserError(f"{path} is empty.")


def find_layout(path: TableFile, encoding: str, given: Dialect, names: Collection[str]) -> tuple[Dialect, Top]:
    """`given` with its separator, and with the quote under which all rows line up, if that is not the usual one."""
    tops = {}
    for quote in [given.quote] if given.quote else [None, "none", "'"]:
        with open_grids(path, encoding, replace(given, quote=quote)) as grids:
            tops[quote] = likeliest_grid(path, grids, names)
    separator = max(tops.values(), key=lambda top: (top.is_named, top.evenness)).grid.separator
    if separator is None or given.quote:
        return replace(given, separator=separator), tops[given.quote]

    def view(quote: str | None) -> tuple[Dialect, Top]:
        layout = replace(given, separator=separator, quote=quote)
        with open_grids(path, encoding, layout) as grids:
            return layout, likeliest_grid(path, grids, names)

    usual = view(None)
    rows, _ = _count(usual[1])
    opened = [any(cell.startswith("'") for cell in row) for row in usual[1].rows if any(row)]
    if sum(opened) > len(opened) / 2 and _count((single := view("'"))[1])[0]:
        return single
    # Tab-separated files are often written without quoting, and two bare quotes then swallow the rows between them.
    for other in map(view, ["none", "'"] if not rows else ["none"] if separator == "\t" else []):
        other_rows, short = _count(other[1])
        if other_rows > rows and not short and other[1].width > 1:
            return other
    return usual


def _top(grid: Grid, names: Collection[str]) -> Iterator[Top]:
    rows: list[list[str]] = []
    with suppress(csv.Error):
        rows.extend(islice(grid.rows(HEADER_WITHIN_ROWS), HEADER_WITHIN_ROWS))
    filled = {index: row for index, row in enumerate(rows) if "".join(row).strip()}
    for index, row in filled.items():
        if len({column_key(cell[:500]) for cell in row}.intersection(names)) > 1:
            yield Top(grid, rows, index, len(row), is_named=True)
            return
    if filled:
        ((width, _),) = Counter(map(len, filled.values())).most_common(1)
        whole = [index for index, row in filled.items() if len(row) == width]
        start = next((index for index in whole if sum(map(bool, rows[index])) > 1), whole[0])
        yield Top(grid, rows, start, width, is_named=False)


def _count(top: Top) -> tuple[int, int]:
    """How many rows the whole table has, and how many are short. Zero if one is too long or has a stray quote."""
    rows = short = 0
    try:
        for row in filter(any, islice(top.grid.rows(top.start), top.start, None)):
            if "".join(row[top.width :]).strip():
                return 0, 0
            rows, short = rows + 1, short + (len(row) < top.width)
    except csv.Error:
        return 0, 0
    return rows, short
