"""A teaching study's own tables, from its logs."""

from collections.abc import Iterator, Sequence

import pandas as pd

from crowdtrial.config.teaching import TeachingStudy
from crowdtrial.study.store.log import EntryKind
from crowdtrial.study.task import TrialLog
from crowdtrial.study.teaching.actions import SUBMIT

_LOGGED = ("item", "label", "gold", "round", "pasted", "in_corpus")
_ROUND_COLUMNS = ("participant", "round", "seconds", "wait_seconds", "shown", "position", "item", "label")


def teaching_tables(study: TeachingStudy, trials: Sequence[TrialLog]) -> dict[str, pd.DataFrame]:
    actions = [
        (trial.pseudonym, action.seconds, action.name, *map(action.data.get, _LOGGED), action.received_seconds)
        for trial in trials
        for action in trial.of(EntryKind.ACTION)
        if action.name != SUBMIT
    ]
    scores = [(trial.pseudonym, e.seconds, e.data["value"]) for trial in trials for e in trial.of(EntryKind.SCORE)]
    return {
        "actions": pd.DataFrame(actions, columns=["participant", "seconds", "action", *_LOGGED, "received_seconds"]),
        "accuracy": pd.DataFrame(scores, columns=["participant", "seconds", "accuracy"]),
        "rounds": pd.DataFrame([row for trial in trials for row in _shown(trial)], columns=_ROUND_COLUMNS),
    }


def _shown(trial: TrialLog) -> Iterator[tuple[object, ...]]:
    for number, entry in enumerate(trial.of(EntryKind.ROUND)):
        when = (trial.pseudonym, number, entry.seconds, entry.data["wait_seconds"])
        for position, document in enumerate(entry.data["documents"], 1):
            yield (*when, "document", position, document, "")
        for label, words in entry.data["words"].items():
            for position, word in enumerate(words, 1):
                yield (*when, "word", position, word, label)
