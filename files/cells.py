"""Blanks, numbers and times in a column of text, in the spellings that people and spreadsheets use."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from math import inf, nan
from pathlib import Path
from typing import TypeVar

import numpy as np
import pandas as pd
from dateutil import parser

from crowdtrial.config.errors import UserError
from crowdtrial.files.values import BLANKS as BLANKS
from crowdtrial.files.values import LONGEST_VALUE, decimal_marks, plain_number
from crowdtrial.files.values import MISSING_VALUE_CODES as MISSING_VALUE_CODES

_NUMERIC_DATE = re.compile(r"(\d\d?)([/.-]) ?(\d\d?)\2 ?(\d\d(?:\d\d)?)(?!\d)")
_ZONE_HOURS = {"PST": -8, "PDT": -7, "MST": -7, "MDT": -6, "CST": -6, "CDT": -5, "EST": -5, "EDT": -4}
_SPREADSHEET_EPOCH = datetime(1899, 12, 30, tzinfo=UTC)

T = TypeVar("T")


def wrong_cell(source: Path | str, row: object, column: str, value: object, problem: str) -> UserError:
    """Return the error for one cell. `problem` goes on from the value, such as "is not a number. Correct it."."""
    return UserError(f"{source}, row {row}, column {column}: {str(value)[:60]!r} {problem}")


def numbers(
    frame: pd.DataFrame, column: str, source: Path | str, *, blank: bool = False, low: float = -inf, high: float = inf
) -> "pd.Series[float]":
    """Return a column as finite floats from `low` to `high`. With `blank`, an empty cell or `NA` is NaN.

    Decimal commas, thousands marks and percentages are understood. The rest of the column says what `1,234` means.
    """
    cells = _Cells(frame, column, source, blank)
    values = None
    with suppress(ValueError):
        values = np.array(cells.texts, dtype=object).astype(float)
    if values is None or not np.isfinite(values).all():
        marks = decimal_marks(cells.texts)
        values = np.array(cells.parse(lambda text: _number(text, marks), nan), dtype=float)
    outside = (values < low) | (values > high)
    if outside.any():
        first = int(outside.argmax())
        bound = f"below {low:g}" if values[first] < low else f"above {high:g}"
        raise cells.wrong(first, f"is {bound}. Correct it.")
    return pd.Series(values[cells.codes], index=frame.index, name=column)


def moments(frame: pd.DataFrame, column: str, source: Path | str, *, blank: bool = False) -> list[datetime | None]:
    """Return each row's time in UTC, which is also taken for a time that names no zone.

    With `blank`, an empty cell is None. The rest of the column says what `01/02/2024` means.
    """
    cells = _Cells(frame, column, source, blank)
    day_first = _date_orders(cells.texts)
    values: list[datetime | None] = cells.parse(lambda text: _moment(text, day_first), None)
    return [values[code] for code in cells.codes]


class _Cells:
    """A column's distinct texts, in the order in which they first appear, so that each is parsed once."""

    def __init__(self, frame: pd.DataFrame, column: str, source: Path | str, blank: bool) -> None:
        self.codes, distinct = pd.factorize(frame[column].to_numpy(dtype=object), use_na_sentinel=False)
        self.texts = [str(value) for value in distinct]
        self._rows = frame.index
        self._column = column
        self._source = source
        self._blank = blank

    def parse(self, read: Callable[[str], T], missing: T) -> list[T]:
        values = []
        for code, text in enumerate(map(str.strip, self.texts)):
            try:
                if len(text) > LONGEST_VALUE:
                    raise ValueError("is too long. Correct it.")
                is_blank = self._blank and text.casefold() in BLANKS
                values.append(missing if is_blank else read(text))
            except ValueError as error:
                raise self.wrong(code, str(error) if text else "is empty. Fill it in.") from error
        return values

    def wrong(self, code: int, problem: str) -> UserError:
        row = self._rows[int((self.codes == code).argmax())]
        return wrong_cell(self._source, row, self._column, self.texts[code], problem)


def _number(text: str, marks: set[str]) -> float:
    plain = plain_number(text, marks)
    if plain is None or not np.isfinite(float(plain)):
        raise ValueError("is not a number. Correct it.")
    if text.endswith("%"):
        # Moving the point, unlike dividing, gives 65.3% the very same float as 0.653.
        return float(Decimal(plain).scaleb(-2))
    return float(plain)


def _date_orders(texts: Iterable[str]) -> set[bool]:
    """Return True if some date can only have its day first, and False if some can only have its month first."""
    day_first = set()
    for text in texts:
        date = _NUMERIC_DATE.match(text.strip())
        if date and max(int(date[1]), int(date[3])) > 12:
            day_first.add(int(date[1]) > 12)
    return day_first


def _moment(text: str, day_first: set[bool]) -> datetime:
    is_spreadsheet_serial = re.fullmatch(r"\d{5}([.,]\d+)?", text)
    if is_spreadsheet_serial:
        days = float(text.replace(",", "."))
        return _SPREADSHEET_EPOCH + timedelta(seconds=round(days * 86400))
    text = _with_year_first(text, day_first)
    # dateutil reads GMT+1 as POSIX does, as an hour behind.
    text = re.sub(r"(GMT|UTC)(?=[+-]\d)", "", text)
    try:
        # A date that lacks a part would take it from the default, and so differ between the two.
        (moment,) = {parser.parse(text, default=datetime(n + 2000, n, n), tzinfos=_zone_offset) for n in (1, 3)}
        year_and_month = re.match(r"\d{4}\D(\d\d?)\D", text)
        if year_and_month and int(year_and_month[1]) != moment.month:
            raise ValueError(text)
        return moment.astimezone(UTC)
    except (ValueError, OverflowError):
        raise ValueError("is not a date and time. Write it as 2024-01-31 14:30:00, in UTC.") from None


def _with_year_first(text: str, day_first: set[bool]) -> str:
    """Rewrite a leading `31/01/24` as `2024-01-31`. `day_first` is what the whole column shows."""
    date = _NUMERIC_DATE.match(text)
    if date is None:
        return text
    first, second = int(date[1]), int(date[3])
    if date[2] == "." or first > 12:  # Nobody writes the month first with dots.
        day, month = first, second
    elif second > 12 or first == second or day_first == {False}:
        day, month = second, first
    elif day_first == {True}:
        day, month = first, second
    else:
        raise ValueError("could have the day or the month first. Write dates as 2024-01-31.")
    year = date[4] if len(date[4]) == 4 else f"20{date[4]}"
    return f"{year}-{month:02}-{day:02}{text[date.end() :]}"


def _zone_offset(name: str | None, offset: int | None) -> int:
    """Return how many seconds a time zone is ahead of UTC."""
    if offset is not None:
        return offset
    if not name:
        return 0
    if name not in _ZONE_HOURS:
        raise ValueError(name)
    return 3600 * _ZONE_HOURS[name]
