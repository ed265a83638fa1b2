"""Numbers and lists as a paper prints them. Every table and sentence of a report formats its numbers here."""

import math
from collections.abc import Callable, Iterable
from datetime import date
from typing import Any

import pandas as pd

MISSING = "–"
MAX_SHOWN = 200
"""The page lists this many rows of a table. Its CSV has them all."""
SCREENED_OUT_FOR = {
    "comprehension": "failing the comprehension check",
    "attention": "failing attention checks",
    "pass_mark": "a practice score under the pass mark",
}
"""What each value of `screened_out` in participants.csv means."""
_NOISE = 1e-12
"""A value under this is the rounding of a zero."""
_LEVELS = (0.005, 0.01, 0.05, 0.1)


def number(value: float, digits: int = 3) -> str:
    """Format a number with `digits` decimals, or with more if it is not zero and would print as zero."""
    if pd.isna(value) or math.isinf(value):
        return MISSING
    if abs(value) < _NOISE:
        return f"{0:.{digits}f}"
    if not 1e-6 <= abs(value) < 1e9:
        return _scientific(math.log10(abs(value)), "−" if value < 0 else "")
    while round(value, digits) == 0:
        digits += 1
    return f"{value:,.{digits}f}".replace("-", "−")


def plain(value: float, digits: int = 2) -> str:
    """Format a number without closing zeros, for a setting, a threshold or a median of counts."""
    text = number(value, digits)
    return text.rstrip("0").rstrip(".") if "." in text and "e" not in text else text


def signed(value: float, digits: int = 3) -> str:
    return ("+" if _NOISE <= value < math.inf else "") + number(value, digits)


def digits_for(values: Iterable[float]) -> int:
    """Return the decimals for these values: 3 for shares, 2 for ratings, 1 from 20 and none from 1,000."""
    largest = max((abs(value) for value in values if math.isfinite(value)), default=0)
    if largest <= 1:
        return 3
    if largest < 20:
        return 2
    return 1 if largest < 1000 else 0


def interval(low: float, high: float, digits: int = 3) -> str:
    return MISSING if pd.isna(low) or pd.isna(high) else f"[{number(low, digits)}, {number(high, digits)}]"


def with_interval(value: float, low: float, high: float, digits: int = 3, *, sign: bool = False) -> str:
    """Format an estimate as `0.120 [0.050, 0.190]`, or give the value alone if it has no interval."""
    estimate = signed(value, digits) if sign else number(value, digits)
    return estimate if pd.isna(low) or pd.isna(high) else f"{estimate} {interval(low, high, digits)}"


def error_digits(se: float, digits: int = 3) -> int:
    """Return the decimals that show two digits of a standard error, and at least `digits`."""
    return max(digits, 1 - math.floor(math.log10(se))) if 1e-6 <= se < math.inf else digits


def with_error(value: float, se: float, digits: int = 3) -> str:
    """Format an estimate and its standard error, as in `0.00312 (0.00041)`."""
    digits = error_digits(se, digits)
    estimate = number(value, digits)
    return estimate if pd.isna(se) or math.isinf(se) else f"{estimate} ({number(se, digits)})"


def percent(share: float, digits: int = 0) -> str:
    """Format a share. Only none is 0%, and only all is 100%."""
    if pd.isna(share) or math.isinf(share):
        return MISSING
    while abs(share - 1) >= _NOISE and round(100 * share, digits) == 100:
        digits += 1
    return f"{number(100 * share, digits)}%"


def factor(log10: float) -> str:
    """Format a Bayes factor or other ratio, from its base-10 logarithm: `3.2`, `152` or `7.8e10`."""
    if pd.isna(log10) or math.isinf(log10):
        return MISSING
    if abs(log10) >= 4:
        return _scientific(log10)
    if log10 >= 2:
        return number(10**log10, 0)
    return number(10**log10, 1 if log10 >= 0 else 2)


def _scientific(log10: float, sign: str = "") -> str:
    mantissa, carry = f"{10 ** (log10 % 1):.1e}".split("e")
    return f"{sign}{mantissa}e{math.floor(log10) + int(carry)}".replace("-", "−")


def p_value(p: float) -> str:
    """Format p without rounding it onto a usual level of significance, so that 0.0496 does not read as 0.050."""
    if p < 0.001:
        return "< 0.001"
    digits = 3
    while digits < 6 and round(p, digits) in _LEVELS and abs(p - round(p, digits)) >= _NOISE:
        digits += 1
    return number(p, digits)


def p_is(p: float) -> str:
    """Format p for a sentence: `p = 0.021` or `p < 0.001`."""
    return "p < 0.001" if p < 0.001 else f"p = {p_value(p)}"


def stars(p: float) -> str:
    """Return R's marks of significance, which the paper uses."""
    return next((mark for limit, mark in ((0.001, "***"), (0.01, "**"), (0.05, "*"), (0.1, ".")) if p < limit), "")


def exact_percent(share: float) -> str:
    """Format a share that is a setting, and so must not be rounded: `97.5%`."""
    return f"{100 * share:g}%"


def coverage(*alphas: float) -> str:
    """Return the intervals' level: `95%`, or `95% and 90%` for tasks whose levels differ."""
    return listed(dict.fromkeys(exact_percent(1 - alpha) for alpha in alphas))


def span(values: "pd.Series[float]", form: Callable[[float], str] = number) -> str:
    """Return the range of the values, as in `0.2 to 0.4`, or one value if both ends print alike."""
    return " to ".join(dict.fromkeys(form(end) for end in (values.min(), values.max())))


def cut_note(data: pd.DataFrame) -> str:
    """Return the footnote of a table that shows only `MAX_SHOWN` of these rows."""
    return f"The first {MAX_SHOWN} of {len(data):,} rows. The CSV has them all." if len(data) > MAX_SHOWN else ""


def day(when: date) -> str:
    """Format a date, as in `5 January 2026`."""
    return f"{when.day} {when:%B %Y}"


def count(n: float, one: str, many: str = "") -> str:
    """Return the number with its noun, as in `1 item` or `1,200 items`."""
    return f"{int(n):,} {one if n == 1 else many or one + 's'}"


def listed(items: Iterable[str]) -> str:
    """Join the items as in `a, b and c`."""
    *most, last = list(items) or [""]
    return f"{', '.join(most)} and {last}" if most else last


def sentences(*texts: str) -> str:
    """Join the texts that are not empty. Each but the first, which may follow a task's name, gets a capital."""
    first, *rest = list(filter(None, texts)) or [""]
    return " ".join([first, *(text[0].upper() + text[1:] for text in rest)])


def rows(data: pd.DataFrame) -> list[Any]:
    """Return the rows as named tuples."""
    return list(data.itertuples(index=False))


def json_rows(data: pd.DataFrame) -> list[dict[str, object]]:
    """Return the rows as dicts, with None for NaN and infinity, which JSON lacks."""

    def known(value: object) -> object:
        return None if isinstance(value, float) and not math.isfinite(value) else value

    return [{str(key): known(value) for key, value in row.items()} for row in data.to_dict("records")]


def cell_text(value: object) -> str:
    """Return a value as a table's cell shows it when its column has no format of its own."""
    if isinstance(value, float):
        return plain(value, 3)
    return f"{value:,}".replace("-", "−") if isinstance(value, int) and not isinstance(value, bool) else str(value)
