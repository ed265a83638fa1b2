"""What a table must hold, and turning its cells into checked values."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from crowdtrial.config.errors import UserError
from crowdtrial.files.cells import BLANKS, numbers, wrong_cell
from crowdtrial.files.tables import MissingColumnError, column_key

_FLAGS = {"true": True, "yes": True, "y": True, "1": True, "false": False, "no": False, "n": False, "0": False}


@dataclass(frozen=True)
class Column:
    name: str
    meaning: str
    type: Literal["text", "number", "flag"] = "text"
    required: bool = True
    """An optional column may be absent, and is then filled with blanks."""
    blank: bool = False
    """Whether a cell of a required column may be empty. Blanks are "", NaN and, for a flag, NA.

    A flag that is not required is False where it is blank.
    """
    choices: tuple[str, ...] = ()
    """The values that a text column allows, matched whatever their case."""
    low: float = 0
    high: float = 1e9


@dataclass(frozen=True)
class TableSchema:
    """One file of a tables folder, by its stem. Columns that it does not list are kept as text."""

    name: str
    columns: tuple[Column, ...]
    required: bool = True

    @property
    def header(self) -> list[str]:
        return [column.name for column in self.columns if column.required]


def refuse_first(wrong: "pd.Series[bool]", cells: pd.Series, source: str, remedy: str) -> None:
    """Raise an error that names the file, row and column of the first wrong cell, if there is one."""
    if wrong.any():
        at = int(np.argmax(wrong.to_numpy()))
        text = as_text(cells).iloc[at]
        problem = "is not accepted" if text else "is empty"
        raise wrong_cell(source, cells.index[at], str(cells.name), text, f"{problem}. {remedy}")


def with_checked_header(frame: pd.DataFrame, schema: TableSchema, source: str) -> pd.DataFrame:
    """Return the frame under plain column names. Refuse one that lacks a required column, or has a column twice."""
    frame = frame.rename(columns=lambda name: column_key(str(name)))
    listed = {column.name for column in schema.columns}
    for name in frame.columns[frame.columns.duplicated()]:
        if name in listed:
            raise UserError(f"{source} has two columns named {name}. Keep one.")
    missing = [name for name in schema.header if name not in frame]
    if len(frame) and missing:
        raise MissingColumnError(f"{source} has no column {missing[0]}. It needs {', '.join(schema.header)}.")
    return frame.loc[:, ~frame.columns.duplicated()]


def typed(frame: pd.DataFrame, schema: TableSchema, source: str) -> pd.DataFrame:
    """Return the frame with the schema's types and all of its columns. The index stays, since errors cite it."""
    frame = with_checked_header(frame, schema, source)
    listed = {column.name for column in schema.columns}
    converted: dict[Hashable, pd.Series] = {}
    for column in schema.columns:
        cells = frame[column.name] if column.name in frame else pd.Series("", frame.index, str, column.name)
        converted[column.name] = _convert(cells, column, source)
    return pd.DataFrame(converted | {name: as_text(frame[name]) for name in frame.columns if name not in listed})


def _convert(cells: pd.Series, column: Column, source: str) -> pd.Series:
    may_be_blank = column.blank or not column.required
    if column.type == "number":
        cells = cells if pd.api.types.is_float_dtype(cells) else as_text(cells)
        return numbers(cells.to_frame(), column.name, source, blank=may_be_blank, low=column.low, high=column.high)
    text = as_text(cells)
    if not may_be_blank:
        refuse_first(text == "", text, source, "Fill it in.")
    if column.type == "flag":
        keys = _each_distinct(text, lambda cell: cell.casefold().removesuffix(".0"))
        refuse_first(~keys.isin([*_FLAGS, *(BLANKS if may_be_blank else [])]), text, source, "Write true or false.")
        flags = keys.isin([key for key, value in _FLAGS.items() if value])
        return flags.astype("boolean").mask(keys.isin(BLANKS)) if column.blank else flags
    if column.choices:
        keys = _each_distinct(text, column_key)
        refuse_first(~keys.isin([*column.choices, ""]), text, source, f"Write one of {', '.join(column.choices)}.")
        return keys
    return text


def _each_distinct(cells: pd.Series, change: Callable[[Any], str]) -> "pd.Series[str]":
    """Apply `change` once to each distinct cell. A missing value gives an empty text."""
    places, distinct = pd.factorize(cells)
    texts = pd.Series([*map(change, distinct.tolist()), ""], dtype=str)
    return pd.Series(texts.array.take(places), cells.index, name=cells.name)


def as_text(cells: pd.Series) -> "pd.Series[str]":
    """Return each cell as trimmed text, with an empty text for a missing value."""
    if pd.api.types.is_float_dtype(cells):  # pandas turns a column of whole numbers into floats when it has a gap
        return _each_distinct(cells, lambda number: repr(number).removesuffix(".0"))
    if cells.dtype == object:  # Otherwise True and 1 would be one value.
        cells = cells.map(str, na_action="ignore")
    return _each_distinct(cells, lambda cell: str(cell).strip())
