"""The table of actions that came after their trial had closed."""

import json
from collections.abc import Sequence

import pandas as pd

from crowdtrial.config.study import Study
from crowdtrial.study.store.log import EntryKind
from crowdtrial.study.task import TrialLog, runner_of


def late_tables(study: Study, logs: Sequence[TrialLog]) -> dict[str, pd.DataFrame]:
    """`late_actions`, if there are any, with the columns of the kind's own `actions` table, and `late_answers`.

    If the kind has no such table, or the action could not be checked, what it held is in the column `data`, as JSON.
    """
    late = [log for log in logs if log.of(EntryKind.LATE) or log.of(EntryKind.UNCHECKED)]
    if not late:
        return {}
    tables = runner_of(study).tables(study, [_only_late(log) for log in late])
    own, answers = tables.get("actions"), {"late_answers": tables["answers"]} if "answers" in tables else {}
    rows = [] if own is None else own.to_dict("records")
    columns = [] if own is None else list(own.columns)
    plain = [
        {
            "participant": log.pseudonym,
            "seconds": entry.seconds,
            "action": entry.name,
            "received_seconds": entry.received_seconds,
            "data": entry.data["sent"] if entry.kind == EntryKind.UNCHECKED else json.dumps(entry.data),
        }
        for log in late
        for entry in log.entries
        if entry.kind == EntryKind.UNCHECKED or (entry.kind == EntryKind.LATE and own is None)
    ]
    columns = list(dict.fromkeys([*columns, *(plain[0] if plain else ())]))
    return {"late_actions": pd.DataFrame([*rows, *plain], columns=columns)} | answers if rows or plain else answers


def _only_late(log: TrialLog) -> TrialLog:
    entries = [entry for entry in log.entries if entry.kind != EntryKind.ACTION]
    return TrialLog(log.pseudonym, log.condition, entries, log.block).with_late_as_actions()
