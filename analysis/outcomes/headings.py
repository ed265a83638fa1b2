"""Columns that the tables of outcomes share, with each outcome's own title and decimals."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from crowdtrial.analysis.outcomes.planned import term
from crowdtrial.analysis.outcomes.results import Results, digits_of
from crowdtrial.analysis.report.wording import MISSING, Headings, coverage, interval, number, signed


class Format:
    """Its methods take a row with a `task` and an `outcome`."""

    def __init__(self, tasks: Sequence[Results]) -> None:
        self.level = coverage(*(task.alpha for task in tasks))
        self._known = {
            (task.cohort.name, name): (sample.outcome.title, digits_of(sample))
            for task in tasks
            for sample in task.samples
            for name in (sample.outcome.name, sample.outcome.short_name)
        }

    def title(self, row: Any) -> str:
        return self._known.get((row.task, row.outcome), (row.outcome, 3))[0].removeprefix("the ").strip("“”")

    def digits(self, row: Any) -> int:
        return self._known.get((row.task, row.outcome), ("", 3))[1]

    @property
    def estimate(self) -> Headings:
        return {
            "Difference": lambda row: signed(row.difference, self.digits(row)),
            f"{self.level} interval": lambda row: interval(row.low, row.high, self.digits(row)),
        }


def compared(row: Any) -> str:
    return f"{term(row.a)} − {term(row.b)}{at_block(row)}"


def at_block(row: Any) -> str:
    return "" if pd.isna(row.block) else f", block {row.block}"


def f_test(row: Any) -> str:
    return MISSING if pd.isna(row.f) else f"{number(row.f, 2)} ({row.df:.0f}, {row.error_df:.0f})"
