"""Numbers and lists as a paper prints them."""

import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import pandas as pd

MISSING = "–"
Headings = dict[str, str | Callable[[Any], object]]


def number(value: float, digits: int = 3) -> str:
    if pd.isna(value) or math.isinf(value):
        return MISSING
    return f"{round(value, digits) + 0.0:.{digits}f}".replace("-", "−")


def signed(value: float, digits: int = 3) -> str:
    return ("+" if round(value, digits) > 0 else "") + number(value, digits)


def interval(low: float, high: float, digits: int = 3) -> str:
    return MISSING if pd.isna(low) or pd.isna(high) else f"[{number(low, digits)}, {number(high, digits)}]"


def p_value(p: float) -> str:
    return "< 0.001" if p < 0.001 else number(p)


def p_is(p: float) -> str:
    """For a sentence: `p = 0.021` or `p < 0.001`."""
    return "p < 0.001" if p < 0.001 else f"p = {number(p)}"


def stars(p: float) -> str:
    """R's marks, which the paper uses."""
    return next((mark for limit, mark in ((0.001, "***"), (0.01, "**"), (0.05, "*"), (0.1, ".")) if p < limit), "")


def coverage(alpha: float) -> str:
    return f"{100 * (1 - alpha):g}%"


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

    def plain(value: object) -> object:
        return None if isinstance(value, float) and not math.isfinite(value) else value

    return [{str(key): plain(value) for key, value in row.items()} for row in data.to_dict("records")]


def shown(data: pd.DataFrame, columns: Mapping[str, str | Callable[[Any], object]]) -> pd.DataFrame:
    """A table for readers. Each heading has a column of `data`, or a function of one of its rows.

    A `task` column comes first when there are several tasks.
    """
    several = "task" in data and data["task"].nunique() > 1
    columns = {"Task": "task", **columns} if several else columns
    each = rows(data)
    return pd.DataFrame(
        {
            heading: [str(cell) for cell in (data[source] if isinstance(source, str) else map(source, each))]
            for heading, source in columns.items()
        }
    )
