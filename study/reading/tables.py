"""Builds a reading study's own tables: its materials, and what each participant did with them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise

import pandas as pd

from crowdtrial.config.reading import ReadingStudy
from crowdtrial.study.reading.actions import DECIDE, PROGRESS, RATE, RELOAD, START
from crowdtrial.study.reading.stimuli import ReadingMaterials
from crowdtrial.study.store.log import EntryKind, LogEntry
from crowdtrial.study.store.models import Json
from crowdtrial.study.task import TrialLog

_DECISION_COLUMNS = (
    *("participant", "order", "item", "seconds", "decision", "confidence", "words_read", "reached_end"),
    *("response_ms", "pauses", "paused_ms", "reloaded"),
)
_MAY_BE_EMPTY = ("confidence", "words_read", "response_ms", "pauses", "paused_ms")
_DISPLAY_COLUMNS = ("participant", "item", "position", "onset_ms", "duration_ms")


def material_tables(materials: ReadingMaterials) -> dict[str, Json]:
    """Return the tables that are the same for everyone, each as its columns."""
    stimuli = materials.stimuli
    return {
        "items": {
            "item": [s.item.name for s in stimuli],
            "document": [s.item.id for s in stimuli],
            "topic": [s.item.topic for s in stimuli],
            "type": [s.item.type for s in stimuli],
            "question": [s.question for s in stimuli],
            "gold": ["yes" if s.gold else "no" for s in stimuli],
            "words": [len(s.words) for s in stimuli],
            "log_prior_odds": [round(s.log_prior_odds, 6) for s in stimuli],
        },
        "words": {
            "item": [s.item.name for s in stimuli for _ in s.words],
            "position": [position for s in stimuli for position in range(1, len(s.words) + 1)],
            "word": [word for s in stimuli for word in s.words],
            "evidence": [value for s in stimuli for value in s.evidence],
        },
        "positions": {name: materials.positions[name].tolist() for name in materials.positions.columns},
    }


def reading_tables(study: ReadingStudy, trials: Sequence[TrialLog]) -> dict[str, pd.DataFrame]:
    """Return the tables `decisions`, with a row for each item started, and `display`, with one for each word shown."""
    decisions = []
    display = []
    for trial in trials:
        for order, shown, actions in _started_rounds(trial):
            participant = trial.pseudonym
            item = shown["item"]
            # A text that began again after a reload was read as far as it ever got.
            reports = [*actions[DECIDE], *actions[PROGRESS]]
            furthest = max(reports, key=lambda report: len(report.data["onsets"]), default=None)
            row = {
                "participant": participant,
                "order": order,
                "item": item,
                "seconds": (actions[DECIDE] or actions[PROGRESS] or actions[START])[-1].seconds,
                "reloaded": bool(actions[RELOAD]) or len(actions[START]) > 1,
            }
            if furthest:
                onsets = furthest.data["onsets"]
                response_ms = furthest.data["response_ms"]
                words_read = min(len(onsets), shown["words"])
                row |= furthest.data | {"words_read": words_read, "reached_end": len(onsets) > words_read}
                spans = enumerate(pairwise([*onsets, response_ms][: words_read + 1]), 1)
                display += [(participant, item, position, onset, end - onset) for position, (onset, end) in spans]
            if actions[DECIDE]:
                row["decision"] = "yes" if actions[DECIDE][0].data["yes"] else "no"
            if actions[RATE]:
                row["confidence"] = actions[RATE][0].data["confidence"]
            decisions.append(row)
    return {
        "decisions": pd.DataFrame(decisions, columns=_DECISION_COLUMNS).astype(dict.fromkeys(_MAY_BE_EMPTY, "Int64")),
        "display": pd.DataFrame(display, columns=_DISPLAY_COLUMNS),
    }


def _started_rounds(trial: TrialLog) -> Iterator[tuple[int, Json, dict[str, list[LogEntry]]]]:
    """Yield each round that was started: its number from 1, what it showed, and its actions by name."""
    actions: dict[int, dict[str, list[LogEntry]]] = defaultdict(lambda: defaultdict(list))
    for action in trial.of(EntryKind.ACTION):
        actions[action.data["round"]][action.name].append(action)
    for number, shown in enumerate(trial.of(EntryKind.ROUND)):
        if actions[number][START]:
            yield number + 1, shown.data, actions[number]
