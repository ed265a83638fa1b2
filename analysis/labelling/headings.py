"""What the tables of a labelling report share."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from crowdtrial.analysis.labelling.labellers import Labellers
from crowdtrial.analysis.report.model import TASK, ReportColumn
from crowdtrial.analysis.report.wording import coverage, listed

UNFOLDED = 15
"""A table with more rows than this is closed until it is clicked."""
UNFOLDED_DETAIL = 8
"""A table of lesser interest is closed from this many."""


def level(tasks: Sequence[Labellers]) -> str:
    """Return the level of the tasks' intervals, such as `95%`."""
    return coverage(*(task.alpha for task in tasks))


def tasks_left_out(tasks: Sequence[Labellers], panels: Sequence[pd.DataFrame]) -> str:
    """Return the end of the caption of a figure that leaves some tasks out."""
    return f" It shows only {listed(own['task'].iloc[0] for own in panels)}." if len(panels) < len(tasks) else ""


def by_group(rows: pd.DataFrame) -> str:
    """Return the words that explain a range of values over these rows, such as `, by condition`."""
    if rows["condition"].nunique() > 1:
        return ", by condition"
    return ", by corpus" if rows["corpus"].nunique() > 1 else ""


def group_name(row: Any) -> str:
    """Return a row's condition, with its corpus if there are several."""
    return f"{row.condition}, {row.corpus}" if getattr(row, "corpus", "") else str(row.condition)


def group_columns(entries: Sequence[Mapping[str, object]]) -> list[ReportColumn]:
    """Return the columns `task`, `condition` and `corpus`. The page names a group only if the entries have several."""
    groups = {(entry["condition"], entry.get("corpus")) for entry in entries}
    return [
        TASK,
        ReportColumn("condition", "The condition.", "Condition" if len(groups) > 1 else "", group_name),
        ReportColumn("corpus", "The corpus, where there are several."),
    ]
