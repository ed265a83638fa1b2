"""Times and confidences, which other tools keep in other units."""

import re

import numpy as np
import pandas as pd

from crowdtrial.analysis.importing.columns import Source
from crowdtrial.analysis.importing.request import Remarks
from crowdtrial.analysis.report.wording import plain
from crowdtrial.analysis.tables.schema import Column
from crowdtrial.config.errors import UserError
from crowdtrial.tabular.cells import moments

_MILLISECONDS = re.compile(r"(^|[^a-z])(ms|msec|millis\w*)($|[^a-z])")
_EPOCH = 5e8
"""A time above this counts from 1970."""
_SLOWEST = 500
"""Seconds for a typical item, above which the unit is more likely to be milliseconds."""
_HUGE = 1e15


def times(source: Source, trial: "pd.Series[int]", remarks: Remarks) -> pd.DataFrame:
    """`seconds` from the start of each `trial`, which is empty without times, and `item_seconds` if the file has it."""
    found = pd.DataFrame({"seconds": np.nan}, source.cells.index)
    if "seconds" in source:
        clock, absolute = _clock(source, trial, remarks)
        found["seconds"] = clock - clock.groupby(trial).transform("min") if absolute else clock
        if absolute:
            remarks.notes.append(f"{source.theirs['seconds']} is a time of day, so first answers have no duration.")
    if "item_seconds" in source:
        spent = source.checked(Column("item_seconds", "", "number", blank=True))
        spent = _in_seconds(source, "item_seconds", spent, spent, remarks)
        found["item_seconds"] = spent.groupby([trial, source.cells["item"]]).cumsum()
    return found.round(6)


def has_dates(source: Source) -> bool:
    return bool(source.cells["seconds"].head(100).str.contains(r"\d:\d\d|\d[-/.]\d+[-/.]\d{2,4}\b(?![.,]\d)").any())


def _clock(source: Source, trial: "pd.Series[int]", remarks: Remarks) -> tuple["pd.Series[float]", bool]:
    """Seconds, and whether they count from 1970."""
    name, request = source.theirs["seconds"], source.request
    if has_dates(source):
        when = moments(source.cells["seconds"].set_axis(source.rows).to_frame(name), name, request.file, blank=True)
        return pd.Series([moment.timestamp() if moment else np.nan for moment in when], source.cells.index), True
    clock = source.checked(Column("seconds", "", "number", blank=True, high=_HUGE))
    if clock.median() > _EPOCH:
        return clock / (1000 if clock.median() > 1000 * _EPOCH else 1), True
    gaps = clock.sort_values().groupby(trial).diff()
    if (clock.groupby(trial).diff() < 0).sum() > 0.1 * gaps.count():
        # Rows may be in any order. But by a clock the first answer takes about as long as the others, whereas
        # durations, once sorted, lie close together and far from zero.
        first, typical = clock.groupby(trial).min(), gaps.groupby(trial).median()
        if first.median() > 1.5 * typical.median() or not typical.median() > 0:
            raise request.refusal(
                f"{name} does not rise down each person's rows, as a time since the start would. If it is one, sort "
                "the rows by it.",
                ("If it is the time that each answer took", request.command(seconds="", item_seconds=name)),
            )
        remarks.notes.append(
            f"{name} is read as the time since the start. If it is each answer's, call it item_seconds."
        )
    return _in_seconds(source, "seconds", clock, gaps, remarks), False


def _in_seconds(
    source: Source, ours: str, values: "pd.Series[float]", each: "pd.Series[float]", remarks: Remarks
) -> "pd.Series[float]":
    name = source.theirs[ours]
    if _MILLISECONDS.search(name):
        remarks.notes.append(f"{name} is read as milliseconds.")
        return values / 1000
    if each.median() > _SLOWEST and "second" not in name:
        remarks.warnings.append(
            f"{name} is read as milliseconds, since a typical answer took {plain(each.median(), 0)}. If those are "
            "seconds, put that word in the column's name."
        )
        return values / 1000
    return values


def confidences(source: Source, remarks: Remarks) -> pd.DataFrame:
    """Probabilities from 0 to 1. A rating is no probability, and is kept apart as `confidence_rating`."""
    found = pd.DataFrame(index=source.cells.index)
    for ours in (name for name in ("suggestion_confidence", "confidence") if name in source):
        name = source.theirs[ours]
        try:
            values = source.checked(Column(ours, "", "number", blank=True, low=-_HUGE, high=_HUGE))
        except UserError:
            if pd.to_numeric(source.cells[ours], errors="coerce").notna().mean() > 0.5:
                raise
            values, scale = source.cells[ours].replace("NA", ""), "is in words"
        else:
            low, high = values.min(), values.max()
            scale = f"runs from {plain(low)} to {plain(high)}"
            if low >= 0 and (high <= 1 or 50 < high <= 100):
                found[ours] = (values / (100 if high > 1 else 1)).round(12)
                if high > 1:
                    remarks.notes.append(f"{name} {scale}, and is read as a percentage.")
                continue
        if ours == "confidence":
            found["confidence_rating"] = values
            remarks.notes.append(f"{name} {scale}, so it is kept as a rating, not as a probability of being right.")
        else:
            remarks.warnings.append(f"{name} {scale}, which is no probability or percentage, so it is left out.")
    return found
