"""Adapts a preset of the labelling task to the user's own corpus."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import mean
from typing import Any

from tomlkit import TOMLDocument

from crowdtrial.config.errors import UserError
from crowdtrial.files.values import BLANKS
from crowdtrial.study.corpus.entries import RawDocument, label_key, labelled_entries
from crowdtrial.study.corpus.load import MAX_CLASSES, load_corpus
from crowdtrial.study.corpus.recognition import first_class_names, option_columns
from crowdtrial.study.labelling.adapt_questions import (
    CHARACTERS_PER_SECOND,
    adapt_multiple_choice,
    adapt_outputs,
    adapt_spans,
    column_names,
    corpus_settings,
    remove_example,
    set_minutes,
)
from crowdtrial.study.task import shortened

_USUAL_COLUMNS = {
    "suggestion_column": (
        *("suggested", "suggestion", "suggested_label", "prediction", "predicted", "predicted_label"),
        *("pred", "pred_label", "y_pred", "model_label", "model_prediction"),
    ),
    "confidence_column": ("suggestion_confidence", "confidence", "model_confidence", "conf"),
    "explanation_column": ("explanation", "model_explanation", "model_rationale"),
    "highlights_column": ("highlights",),
}
_SECONDS_TO_ANSWER = 6
_LONGEST_TRIAL_SECONDS = 3600


def adapt_preset(study_file: TOMLDocument, path: Path) -> Iterator[str]:
    """Edit the preset's study file to suit the corpus at `path`, and yield a sentence for each choice."""
    settings: Any = study_file
    if "outputs" in settings["task"]:
        return adapt_outputs(settings, path)
    if "questions" in settings["task"]:
        return adapt_spans(settings, path)
    return _adapt_assisted(settings, path)


def _adapt_assisted(settings: Any, path: Path) -> Iterator[str]:
    """Take suggestions from a column with a usual name, or else from the learner if there are labels to train it."""
    task = settings["task"]
    table = settings["corpus"]
    remove_example(settings)
    del task["question"], task["training_documents"]
    table["classes"].clear()
    settings["title"] = "Label texts"
    settings["description"] = "Read texts, and choose the label that fits each."

    names = column_names(settings, path)
    options = option_columns(names)
    if options:
        columns = _model_columns(set(names))
        task.update(columns)
        yield from (f"task.{key} is {name!r}." for key, name in columns.items())
        yield from adapt_multiple_choice(settings, path, options, names)
        yield from _fit_conditions(settings["conditions"], task)
        return

    entries = [entry for entry in labelled_entries(path, corpus_settings(settings, path), lambda _: True) if entry.text]
    if not entries:
        raise UserError(f"{path} holds no texts. Check that it is the right file, and the right column.")
    known = {name for entry in entries for name in entry.columns}
    columns = _model_columns(known)
    labels = {label_key(entry.label) for entry in entries} - {""}
    can_train = len(labels) > 1
    if "suggestion_column" in columns or not can_train:
        del task["learner"], table["test_fraction"]
    task.update(columns)
    yield from (f"task.{key} is {name!r}." for key, name in columns.items())
    if "suggestion_column" in columns and "explanation_column" not in columns and "rationale" in known:
        yield "If the column 'rationale' is the model's and not an annotator's, set task.explanation_column to it."
    if "learner" in task:
        yield "Suggestions come from a learner, which is trained on the labelled texts that people are not shown."
        for name in sorted(name for name in known if _holds_classes(entries, name, labels)):
            yield (
                f'If the column {name!r} holds a model\'s labels, write suggestion_column = "{name}" in place of '
                "task.learner, and remove corpus.test_fraction."
            )

    if can_train:
        table["classes"].update(first_class_names(corpus_settings(settings, path)))
    else:
        table["classes"].update({name: name for name in _likely_classes(entries, columns.get("suggestion_column"))})
        yield f"The labels do not give the classes, so they are {', '.join(table['classes'])}: see [corpus.classes]."
    if not any(entry.label for entry in entries):
        del task["stratify"], settings["payment"]["score_bonus_cents"]
    corpus = load_corpus(corpus_settings(settings, path), Path())
    shown = corpus.test or corpus.pool
    characters = mean(len(shortened(document.text)) for document in shown)
    seconds_each = _SECONDS_TO_ANSWER + characters / CHARACTERS_PER_SECOND
    task["sample"] = min(task["sample"], len(shown), math.ceil(_LONGEST_TRIAL_SECONDS / seconds_each))
    yield set_minutes(task, task["sample"] * seconds_each)
    yield from _fit_conditions(settings["conditions"], task)


def _model_columns(known: set[str]) -> dict[str, str]:
    """Return, by setting, the corpus's columns whose names say that they hold a model's output.

    Without a model's labels there are none: explanations and highlights are then the annotators', and give the gold.
    """
    columns = {}
    for setting, usual_names in _USUAL_COLUMNS.items():
        found = [name for name in usual_names if name in known]
        if found:
            columns[setting] = found[0]
    return columns if "suggestion_column" in columns else {}


def _holds_classes(entries: Sequence[RawDocument], column: str, labels: set[str]) -> bool:
    cells = (label_key(entry.columns.get(column, "")) for entry in entries)
    return all(cell in labels for cell in cells if cell) and any(entry.columns.get(column) for entry in entries)


def _likely_classes(entries: Sequence[RawDocument], column: str | None) -> list[str]:
    """Guess the classes of a corpus with too few gold labels, from those and from the model's suggestions."""
    given = (name for entry in entries for name in (entry.label, entry.columns.get(column or "", "")))
    names = sorted({label_key(name): name for name in given if label_key(name) not in BLANKS}.values())
    if len(names) == 1:
        return [names[0], "other"]
    if 2 <= len(names) <= MAX_CLASSES:
        return names
    return ["yes", "no"]


def _fit_conditions(conditions: Any, task: Any) -> Iterator[str]:
    """Remove the conditions and switches that would show something which the corpus does not supply."""
    if "learner" not in task and "suggestion_column" not in task:
        while len(conditions) > 1:
            del conditions[-1]
        yield "There is no model, so one condition is left. For suggestions, set task.suggestion_column."
        return
    index = next(index for index, condition in enumerate(conditions) if condition["name"] == "explained")
    explained = conditions[index]
    for switch, setting in (("show_confidence", "confidence_column"), ("highlights", "highlights_column")):
        if "learner" not in task and setting not in task:
            del explained[switch]
    if "explanation_column" in task:
        explained["show_explanation"] = True
    if not explained.keys() & {"show_confidence", "highlights", "show_explanation"}:
        del conditions[index]
