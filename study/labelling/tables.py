"""Builds a labelling study's own tables from its logs."""

from collections.abc import Sequence

import pandas as pd

from crowdtrial.config.labelling import LabellingStudy
from crowdtrial.study.labelling.steps import ANSWER, LABEL, RATE, REQUEST, REVISE
from crowdtrial.study.store.log import EntryKind, LogEntry
from crowdtrial.study.store.models import Json
from crowdtrial.study.task import TrialLog

_ACTION_COLUMNS = (
    *("participant", "seconds", "action", "item", "label", "gold"),
    *("suggested", "suggestion_shown", "suggestion_confidence", "confidence"),
    *("attention", "position", "item_seconds", "received_seconds"),
)


def labelling_tables(study: LabellingStudy, trials: Sequence[TrialLog]) -> dict[str, pd.DataFrame]:
    """Return the table `actions`, and `answers` if any questions were asked after items."""
    tables = {
        "actions": pd.DataFrame([row for trial in trials for row in _action_rows(trial)], columns=_ACTION_COLUMNS)
    }
    answers = [
        (trial.pseudonym, question, answer, action.data["item"])
        for trial in trials
        for action in trial.of(EntryKind.ACTION)
        if action.name == ANSWER and not action.data["attention"]
        for question, answer in action.data["answers"].items()
    ]
    if answers:
        tables["answers"] = pd.DataFrame(answers, columns=["participant", "question", "answer", "item"], dtype=object)
    return tables


def _seconds_on_item(action: LogEntry) -> float:
    """Return how long an action's item had been on the page. Only the page knows how late a reply reached it."""
    since_sent: float = action.seconds - action.data["shown_at"]
    on_page: float | None = action.data.get("open_seconds")
    return since_sent if on_page is None else min(on_page, since_sent)


def _action_rows(trial: TrialLog) -> list[Json]:
    """Return a trial's rows. A rating joins the row of its answer, and has its own only if it alone came late."""
    rows: list[Json] = []
    rating_seconds: dict[int, float] = {}
    for action in trial.of(EntryKind.ACTION):
        data = action.data
        position = data["position"]
        if action.name == RATE and rows:
            rows[-1]["confidence"] = data["confidence"]
            rating_seconds[position] = action.seconds - rows[-1]["seconds"]
        elif action.name in (LABEL, REVISE, REQUEST, RATE):
            answered = "label_doc" if data.get("label") else "unsure_doc"
            columns = {
                "participant": trial.pseudonym,
                "seconds": action.seconds,
                "action": {REQUEST: "request_suggestion", RATE: "rate_doc"}.get(action.name, answered),
                "position": position + 1,
                "item_seconds": round(max(_seconds_on_item(action) - rating_seconds.get(position, 0), 0), 3),
                "received_seconds": action.received_seconds,
            }
            rows.append(data | columns)
    return rows
