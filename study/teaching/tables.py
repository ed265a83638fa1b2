"""Builds a teaching study's own tables from its logs."""

from collections.abc import Iterator, Sequence

import pandas as pd

from crowdtrial.config.teaching import TeachingStudy
from crowdtrial.study.store.log import EntryKind
from crowdtrial.study.task import TrialLog
from crowdtrial.study.teaching.actions import SUBMIT

_LOGGED = ("item", "label", "gold", "round", "pasted", "in_corpus")
_SUGGESTION_COLUMNS = ("suggested", "suggestion_shown", "suggestion_confidence", "suggestion_words")
_ROUND_COLUMNS = ("participant", "round", "seconds", "wait_seconds", "shown", "position", "item", "label")


def teaching_tables(study: TeachingStudy, trials: Sequence[TrialLog]) -> dict[str, pd.DataFrame]:
    """Return the tables `actions`, `accuracy` and `rounds`."""
    actions = pd.DataFrame(
        [
            (trial.pseudonym, action.seconds, action.name, *map(action.data.get, _LOGGED), action.received_seconds)
            for trial in trials
            for action in trial.of(EntryKind.ACTION)
            if action.name != SUBMIT
        ],
        columns=["participant", "seconds", "action", *_LOGGED, "received_seconds"],
    )
    rounds = pd.DataFrame([row for trial in trials for row in _round_rows(trial)], columns=_ROUND_COLUMNS)
    if study.task.export_suggestions:
        suggesting = {condition.name for condition in study.conditions if condition.suggestions != "none"}
        rows = [row for trial in trials for row in _suggestion_rows(trial, trial.condition in suggesting)]
        actions = actions.join(pd.DataFrame(rows, columns=_SUGGESTION_COLUMNS))
    scores = pd.DataFrame(
        [
            (trial.pseudonym, entry.seconds, entry.data["value"], entry.data.get("macro_f1"))
            for trial in trials
            for entry in trial.of(EntryKind.SCORE)
        ],
        columns=["participant", "seconds", "accuracy", "macro_f1"],
    )
    has_macro_f1 = study.task.macro_f1 or scores["macro_f1"].notna().any()
    accuracy = scores if has_macro_f1 else scores.drop(columns="macro_f1")
    return {"actions": actions, "accuracy": accuracy, "rounds": rounds}


def _suggestion_rows(trial: TrialLog, shown: bool) -> Iterator[tuple[object, ...]]:
    """Yield, for each row of `actions`, what the classifier made of the document in the round that offered it."""
    rounds = [entry.data for entry in trial.of(EntryKind.ROUND)]
    for action in trial.of(EntryKind.ACTION):
        if action.name == SUBMIT:
            continue
        if not action.name.endswith("_doc"):
            yield "", None, None, ""
            continue
        offered = rounds[action.data["round"]]
        suggestions = dict(zip(offered["documents"], offered.get("suggestions", ()), strict=False))
        suggestion = suggestions.get(action.data["item"])
        if suggestion:
            yield suggestion["label"], shown, suggestion["confidence"], " ".join(suggestion.get("words", ()))
        else:
            yield "", False, None, ""


def _round_rows(trial: TrialLog) -> Iterator[tuple[object, ...]]:
    """Yield a row for each document and word that was shown. A round's score is dated when it was asked for."""
    for number, (entry, score) in enumerate(zip(trial.of(EntryKind.ROUND), trial.of(EntryKind.SCORE), strict=False)):
        wait_seconds = round(max(entry.seconds - score.seconds, 0), 3)
        when = (trial.pseudonym, number, entry.seconds, wait_seconds)
        for position, document in enumerate(entry.data["documents"], 1):
            yield (*when, "document", position, document, "")
        for label, words in entry.data["words"].items():
            for position, word in enumerate(words, 1):
                yield (*when, "word", position, word, label)
