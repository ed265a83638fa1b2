"""Load the reference study's corpora and its simulated participants' labels, on which learners are measured."""

import csv
from collections import defaultdict
from pathlib import Path

from crowdtrial.config.presets import preset_study
from crowdtrial.config.teaching import TeachingCondition, TeachingStudy
from crowdtrial.study.corpus.documents import Corpus
from crowdtrial.study.corpus.load import load_corpus
from crowdtrial.study.teaching.learning.arithmetic import most_probable, softmax
from crowdtrial.study.teaching.learning.labels import Labels, current_labels
from crowdtrial.study.teaching.learning.protocol import Integers, Learner
from crowdtrial.study.teaching.learning.trainer import Trainer
from devtools.corpora import ARCHIVES, SHARED

TASKS = ("science", "movies")
FULL = {
    name: TeachingCondition(name=name, learner=name, word_queries=True, volunteering=True)
    for name in ("supervised", "dualist", "balanced")
}


def study_of(task: str) -> TeachingStudy:
    """Return the task's preset on the local copy of its corpus, with the full interface under each learner."""
    study = preset_study(task)
    assert isinstance(study, TeachingStudy)
    corpus = study.corpus.model_copy(update={"path": str(ARCHIVES[task])})
    return study.model_copy(update={"corpus": corpus, "conditions": tuple(FULL.values())})


def corpus_of(task: str) -> Corpus:
    return load_corpus(study_of(task).corpus, Path())


def reference_labels(task: str, condition: str = "dualist", part: float = 1) -> list[Labels]:
    """Return what each complete trial of the reference study had labelled after this part of its actions."""
    actions = defaultdict(list)
    for row in _rows("actions.csv"):
        actions[row["participant"]].append((row["action"], row["item"], row["label"]))
    trials = [
        actions[row["participant"]]
        for row in _rows("participants.csv")
        if (row["task"], row["condition"], row["status"]) == (task, condition, "complete")
    ]
    return [current_labels(trial[: round(part * len(trial))]) for trial in trials]


def _rows(name: str) -> list[dict[str, str]]:
    with (SHARED / "reference/study" / name).open(newline="") as file:
        return list(csv.DictReader(file))


def lopsided(labels: Labels, favoured: str) -> Labels:
    """Return the same teaching with no documents, and with one word left in each class but the favoured one."""
    kept = {label: (word, label) for word, label in sorted(labels.words)}
    return Labels({}, frozenset(kept.values()) | {pair for pair in labels.words if pair[1] == favoured})


def predictions(trainer: Trainer, learner: Learner, labels: Labels) -> Integers:
    return most_probable(softmax(learner(trainer.pool, trainer.lesson(labels)).scores(trainer.test)))
