"""What the tables of a labelling report share."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from crowdtrial.analysis.labelling.labellers import Labellers
from crowdtrial.analysis.report.model import TASK, ReportColumn
from crowdtrial.analysis.report.wording import coverage, listed

UNFOLDED = 15


def level(tasks: Sequence[Labellers]) -> str:
    """Return the level of the tasks' intervals, such as `95%`."""
    return coverage(*(task.alpha for task in tasks))


def only(tasks: Sequence[Labellers], panels: Sequence[pd.DataFrame]) -> str:
    """Return the end of the caption of a figure that leaves some tasks out."""
    return f" Only {listed(own['task'].iloc[0] for own in panels)}." if len(panels) < len(tasks) else ""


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
