"""Times and confidences, which other tools keep in other units."""

import re

import numpy as np
import pandas as pd

from crowdtrial.analysis.importing.columns import FlatTable
from crowdtrial.analysis.importing.options import Remarks
from crowdtrial.analysis.labelling.actions import ANSWER_KEY
from crowdtrial.analysis.report.wording import count, plain
from crowdtrial.analysis.tables.outcome import TRIAL
from crowdtrial.analysis.tables.schema import Column
from crowdtrial.config.errors import UserError
from crowdtrial.files.cells import moments

_MILLISECONDS = re.compile(r"(^|[^a-z])(ms|msec|millis\w*)($|[^a-z])")
_DATE = r"\d:\d\d|\d[-/.]\d+[-/.]\d{2,4}\b(?![.,]\d)"
_EPOCH = 5e8
"""A time above this counts from 1970."""
_SERIAL_DAYS = (36_000, 60_000)
"""How a spreadsheet numbers the days of this century."""
_SLOWEST_LABEL = 500
_SLOWEST_EVALUATION = 3600
"""No typical answer takes more seconds than these, so a greater number is of milliseconds."""
_HUGE = 1e15


def read_times(table: FlatTable, answers: pd.DataFrame, remarks: Remarks) -> pd.DataFrame:
    """Return `seconds` from the start of each trial (empty without times), and any `item_seconds`.

    Beside questions or systems, a number in `seconds` is the time on the item, as it is in `answers.csv`.
    """
    trial = answers.groupby(TRIAL).ngroup()
    found = pd.DataFrame({"seconds": np.nan}, table.cells.index)
    spent = None
    name = table.file_names.get("item_seconds", "")
    if name:
        spent = _times(table, "item_seconds", remarks)
    if "seconds" in table:
        theirs = table.file_names["seconds"]
        values, absolute = _time_values(table, remarks)
        if absolute:
            found["seconds"] = values - values.groupby(trial).transform("min")
            remarks.notes.append(f"{theirs} is a time of day, so it gives each person's first answer no duration.")
        elif name or (not _is_evaluation(table) and _is_a_clock(table, values, trial, remarks)):
            gaps = values.sort_values().groupby(trial).diff()
            found["seconds"] = _in_seconds(table, theirs, values, gaps, remarks)
        else:
            spent, name = values, theirs
    if spent is not None:
        spent = _in_seconds(table, name, spent, spent, remarks)
        found["item_seconds"] = spent.groupby([answers[key] for key in ANSWER_KEY]).cumsum()
    return found.round(3)


def _times(table: FlatTable, ours: str, remarks: Remarks) -> "pd.Series[float]":
    """Return a column of times. One below 0 is a tool's code for none."""
    values = table.typed_column(Column(ours, "", "number", blank=True, low=-_HUGE, high=_HUGE))
    is_code = values < 0
    if is_code.any():
        name = table.file_names[ours]
        remarks.warnings.append(f"{name} is below 0 in {count(is_code.sum(), 'row')}, which is read as no time.")
    return values.mask(is_code)


def _time_values(table: FlatTable, remarks: Remarks) -> tuple["pd.Series[float]", bool]:
    """Return the column that was given as `seconds`, and whether it counts from 1970."""
    name = table.file_names["seconds"]
    cells = table.cells["seconds"]
    if cells[cells != ""].head(100).str.contains(_DATE).any():
        when = moments(cells.set_axis(table.rows).to_frame(name), name, table.options.file, blank=True)
        return pd.Series([moment.timestamp() if moment else np.nan for moment in when], cells.index), True
    values = _times(table, "seconds", remarks)
    if values.median() > _EPOCH:
        return values / (1000 if values.median() > 1000 * _EPOCH else 1), True
    if _SERIAL_DAYS[0] < values.min() <= values.max() < min(values.min() + 1000, _SERIAL_DAYS[1]):
        return values * 86400, True
    return values, False


def _is_a_clock(table: FlatTable, values: "pd.Series[float]", trial: "pd.Series[int]", remarks: Remarks) -> bool:
    """Return whether the values are times since the start of the trial, rather than each answer's duration.

    Rows may be in any order, but a clock's times spread evenly from near zero.
    """
    name = table.file_names["seconds"]
    options = table.options
    each = values.groupby(trial)
    if (each.diff() < 0).sum() <= 0.1 * each.diff().count():
        return True
    first = (each.min() / each.max()).median()
    middle = (each.median() / each.max()).median()
    if middle < 0.42 or first > max(0.25, 1.5 / each.count().median()):
        remarks.notes.append(
            f"{name} does not rise down each person's rows, so it is read as the time that each answer took. If it is "
            "the time since the start, sort the rows by it."
        )
        return False
    gaps = values.sort_values().groupby(trial).diff()
    typical_gap = gaps.groupby(trial).median().median()
    if each.min().median() > 1.5 * typical_gap:
        raise options.refusal(
            f"{name} could be the time since the start, or each answer's. If it is the first, sort the rows by it.",
            ("If it is the time that each answer took", options.command(seconds="", item_seconds=name)),
        )
    remarks.notes.append(f"{name} is read as the time since the start. If it is each answer's, call it item_seconds.")
    return True


def _in_seconds(
    table: FlatTable, name: str, values: "pd.Series[float]", per_answer: "pd.Series[float]", remarks: Remarks
) -> "pd.Series[float]":
    """Convert from milliseconds if the options, the column's name or the time that an answer took says so."""
    options = table.options
    typical = per_answer.median()
    if options.time_unit:
        is_milliseconds = options.time_unit == "ms"
    elif _MILLISECONDS.search(name) or "second" in name:
        is_milliseconds = bool(_MILLISECONDS.search(name))
    elif _is_evaluation(table) and _SLOWEST_LABEL < typical < _SLOWEST_EVALUATION:
        raise options.refusal(
            f"a typical answer took {plain(typical, 0)} in {name}, which could be seconds or milliseconds.",
            ("If they are seconds", options.command("--time-unit", "s")),
            ("If they are milliseconds", options.command("--time-unit", "ms")),
        )
    else:
        is_milliseconds = typical > _SLOWEST_LABEL
    if not is_milliseconds:
        return values
    remarks.notes.append(f"{name} is read as milliseconds, so a typical answer took {plain(typical / 1000, 1)} s.")
    return values / 1000


def _is_evaluation(table: FlatTable) -> bool:
    return any(ours in table for ours in ("question", "system", "system_a"))


def read_confidences(table: FlatTable, remarks: Remarks) -> pd.DataFrame:
    """Return the confidences from 0 to 1. A rating is no probability, and is kept apart as `confidence_rating`."""
    found = pd.DataFrame(index=table.cells.index)
    for ours in ("suggestion_confidence", "confidence"):
        if ours not in table:
            continue
        name = table.file_names[ours]
        try:
            values = table.typed_column(Column(ours, "", "number", blank=True, low=-_HUGE, high=_HUGE))
        except UserError:
            if pd.to_numeric(table.cells[ours], errors="coerce").notna().mean() > 0.5:
                raise
            values, scale = table.cells[ours].replace("NA", ""), "is in words"
        else:
            low, high = values.min(), values.max()
            scale = f"runs from {plain(low)} to {plain(high)}"
            if low >= 0 and (high <= 1 or 50 < high <= 100):
                found[ours] = (values / (100 if high > 1 else 1)).round(12)
                if high > 1:
                    remarks.notes.append(f"{name} {scale}, and is read as a percentage.")
                continue
        if ours == "confidence":
            found["confidence_rating"] = values.map(lambda value: f"{value}".removesuffix(".0"), na_action="ignore")
            remarks.notes.append(f"{name} {scale}, so it is kept as a rating, not as a probability of being right.")
        else:
            remarks.warnings.append(f"{name} {scale}, which is no probability or percentage, so it is left out.")
    return found
