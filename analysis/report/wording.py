"""Numbers and lists as a paper prints them. Every table and sentence of a report formats its numbers here."""

import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import pandas as pd

MISSING = "–"
Headings = dict[str, str | Callable[[Any], object]]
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
    """With more than `digits` decimals where it would otherwise print as zero, and is not."""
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
    """Without closing zeros, for a setting, a threshold or a median of counts."""
    text = number(value, digits)
    return text.rstrip("0").rstrip(".") if "." in text and "e" not in text else text


def signed(value: float, digits: int = 3) -> str:
    return ("+" if _NOISE <= value < math.inf else "") + number(value, digits)


def digits_for(values: Iterable[float]) -> int:
    """The decimals for an outcome with these values: 3 for shares, 2 for ratings, 1 from 20 and none from 1,000."""
    largest = max((abs(value) for value in values if math.isfinite(value)), default=0)
    return 3 if largest <= 1 else 2 if largest < 20 else 1 if largest < 1000 else 0


def interval(low: float, high: float, digits: int = 3) -> str:
    return MISSING if pd.isna(low) or pd.isna(high) else f"[{number(low, digits)}, {number(high, digits)}]"


def with_interval(value: float, low: float, high: float, digits: int = 3, *, sign: bool = False) -> str:
    """`0.120 [0.050, 0.190]`, or the value alone if it has no interval."""
    return f"{(signed if sign else number)(value, digits)} {interval(low, high, digits)}".removesuffix(f" {MISSING}")


def error_digits(se: float, digits: int = 3) -> int:
    """The decimals that show two digits of a standard error, and at least `digits`."""
    return max(digits, 1 - math.floor(math.log10(se))) if 1e-6 <= se < math.inf else digits


def with_error(value: float, se: float, digits: int = 3) -> str:
    """`0.00312 (0.00041)`."""
    digits = error_digits(se, digits)
    return f"{number(value, digits)} ({number(se, digits)})".removesuffix(f" ({MISSING})")


def percent(share: float, digits: int = 0) -> str:
    """Only none is 0%, and only all is 100%."""
    if pd.isna(share) or math.isinf(share):
        return MISSING
    while abs(share - 1) >= _NOISE and round(100 * share, digits) == 100:
        digits += 1
    return f"{number(100 * share, digits)}%"


def factor(log10: float) -> str:
    """A Bayes factor or other ratio, from its base-10 logarithm: `3.2`, `152` or `7.8e10`."""
    if pd.isna(log10) or math.isinf(log10):
        return MISSING
    return _scientific(log10) if abs(log10) >= 4 else number(10**log10, 0 if log10 >= 2 else 1 if log10 >= 0 else 2)


def _scientific(log10: float, sign: str = "") -> str:
    mantissa, carry = f"{10 ** (log10 % 1):.1e}".split("e")
    return f"{sign}{mantissa}e{math.floor(log10) + int(carry)}".replace("-", "−")


def p_value(p: float) -> str:
    """Never rounded onto a usual level of significance, so that 0.0496 does not read as 0.050."""
    if p < 0.001:
        return "< 0.001"
    digits = 3
    while digits < 6 and round(p, digits) in _LEVELS and abs(p - round(p, digits)) >= _NOISE:
        digits += 1
    return number(p, digits)


def p_is(p: float) -> str:
    """For a sentence: `p = 0.021` or `p < 0.001`."""
    return "p < 0.001" if p < 0.001 else f"p = {p_value(p)}"


def stars(p: float) -> str:
    """R's marks, which the paper uses."""
    return next((mark for limit, mark in ((0.001, "***"), (0.01, "**"), (0.05, "*"), (0.1, ".")) if p < limit), "")


def exact_percent(share: float) -> str:
    """For a setting, which must not be rounded: `97.5%`."""
    return f"{100 * share:g}%"


def coverage(*alphas: float) -> str:
    """`95%`, or `95% and 90%` for tasks whose levels differ."""
    return listed(dict.fromkeys(exact_percent(1 - alpha) for alpha in alphas))


def span(values: "pd.Series[float]", form: Callable[[float], str] = number) -> str:
    """`0.2 to 0.4`, or one value if both ends print alike."""
    return " to ".join(dict.fromkeys(form(end) for end in (values.min(), values.max())))


def cut_note(data: pd.DataFrame) -> str:
    """For the footnote of a table that shows only `MAX_SHOWN` of these rows."""
    return f"The first {MAX_SHOWN} of {len(data):,} rows. The CSV has them all." if len(data) > MAX_SHOWN else ""


def count(n: float, one: str, many: str = "") -> str:
    return f"{int(n):,} {one if n == 1 else many or one + 's'}"


def listed(items: Iterable[str]) -> str:
    """`a, b and c`."""
    *most, last = list(items) or [""]
    return f"{', '.join(most)} and {last}" if most else last


def findings(said: Iterable[tuple[str, str]]) -> list[str]:
    """From pairs of a task's title and a sentence about it."""
    return [f"{title}: {sentence}" for title, sentence in said]


def results(said: Iterable[tuple[str, str]]) -> str:
    """The same pairs, as running text."""
    return " ".join(f"On the {title} task, {sentence}" for title, sentence in said)


def table_of(entries: Iterable[Mapping[str, object]], columns: str) -> pd.DataFrame:
    """The entries under these space-separated columns, which it has even when it is empty."""
    return pd.DataFrame(list(entries), columns=columns.split())


def stacked(parts: Iterable[Mapping[Any, object]], columns: str) -> pd.DataFrame:
    """Like `table_of`, where each part has arrays for some columns and so gives many rows."""
    frames = [pd.DataFrame(dict(part)) for part in parts]
    return (pd.concat(frames, ignore_index=True) if frames else pd.DataFrame()).reindex(columns=columns.split())


def rows(data: pd.DataFrame) -> list[Any]:
    """Named tuples."""
    return list(data.itertuples(index=False))


def json_rows(data: pd.DataFrame) -> list[dict[str, object]]:
    """For JSON, which has no NaN."""

    def known(value: object) -> object:
        return None if isinstance(value, float) and not math.isfinite(value) else value

    return [{str(key): known(value) for key, value in row.items()} for row in data.to_dict("records")]


def shown(data: pd.DataFrame, columns: Mapping[str, str | Callable[[Any], object]]) -> pd.DataFrame:
    """A table for readers. Each heading has a column of `data`, or a function of one of its rows.

    A `task` column comes first when there are several tasks.
    """
    several = "task" in data and data["task"].nunique() > 1
    columns = {"Task": "task", **columns} if several else columns
    each = rows(data)
    return pd.DataFrame(
        {
            heading: [cell_text(cell) for cell in (data[source] if isinstance(source, str) else map(source, each))]
            for heading, source in columns.items()
        }
    )


def cell_text(value: object) -> str:
    """Return a value as a table's cell shows it when its column has no format of its own."""
    if isinstance(value, float):
        return plain(value, 3)
    return f"{value:,}".replace("-", "−") if isinstance(value, int) and not isinstance(value, bool) else str(value)
