"""Build the tables of the actions that came after their trial had closed."""

import json
from collections.abc import Sequence

import pandas as pd

from crowdtrial.config.study import Study
from crowdtrial.study.store.log import EntryKind
from crowdtrial.study.task import TrialLog, runner_of


def late_tables(study: Study, logs: Sequence[TrialLog]) -> dict[str, pd.DataFrame]:
    """Return `late_actions`, with the columns of the kind's `actions` table, and `late_answers`, if there are any.

    If the kind has no such table, or the action could not be checked, what it held is in the column `data`, as JSON.
    """
    late = [log for log in logs if log.of(EntryKind.LATE) or log.of(EntryKind.UNCHECKED)]
    if not late:
        return {}
    of_kind = runner_of(study).tables(study, [_only_late(log) for log in late])
    actions = of_kind.get("actions", pd.DataFrame())
    raw_kinds = [EntryKind.UNCHECKED] if "actions" in of_kind else [EntryKind.UNCHECKED, EntryKind.LATE]
    raw_rows = [
        {
            "participant": log.pseudonym,
            "seconds": entry.seconds,
            "action": entry.name,
            "received_seconds": entry.received_seconds,
            "data": entry.data["sent"] if entry.kind == EntryKind.UNCHECKED else json.dumps(entry.data),
        }
        for log in late
        for entry in log.entries
        if entry.kind in raw_kinds
    ]
    rows = [*actions.to_dict("records"), *raw_rows]
    columns = dict.fromkeys([*actions.columns, *(name for row in raw_rows for name in row)])
    tables = {}
    if rows:
        tables["late_actions"] = pd.DataFrame(rows, columns=list(columns))
    if "answers" in of_kind:
        tables["late_answers"] = of_kind["answers"]
    return tables


def _only_late(log: TrialLog) -> TrialLog:
    entries = [entry for entry in log.entries if entry.kind != EntryKind.ACTION]
    return TrialLog(log.pseudonym, log.condition, entries, log.block).with_late_as_actions()
