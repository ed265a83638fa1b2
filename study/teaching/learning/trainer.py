"""Retrains on a participant's standing labels, and makes the next round of queries."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np

from crowdtrial.config.errors import UserError
from crowdtrial.config.teaching import TeachingCondition, TeachingStudy
from crowdtrial.study.corpus.documents import Corpus
from crowdtrial.study.learning.arithmetic import most_probable
from crowdtrial.study.learning.document_queries import highest
from crowdtrial.study.learning.features import Terms, vectorise
from crowdtrial.study.learning.plugins import checked_priorities, find_learner, find_strategy, posteriors
from crowdtrial.study.learning.protocol import Documents, Floats, Lesson, Model, Pool
from crowdtrial.study.teaching.learning.labels import Labels
from crowdtrial.study.teaching.learning.word_queries import WordQueries


@dataclass(frozen=True)
class Queries:
    """The IDs of the documents to show, each class's words (best first), and the classifier's test accuracy."""

    documents: tuple[str, ...]
    words: dict[str, tuple[str, ...]]
    accuracy: float


class Trainer:
    """Holds the vectorised corpus and nothing about any participant, so threads can share one."""

    def __init__(self, study: TeachingStudy, corpus: Corpus) -> None:
        self._task = study.task
        self._learners = {c.learner: find_learner(c.learner) for c in study.conditions}
        self._strategies = {c.documents: find_strategy(c.documents) for c in study.conditions}
        shares = _shares(study.task.class_shares, corpus.classes)
        pool_texts, test_texts = (tuple(d.text for d in part) for part in (corpus.pool, corpus.test))
        self.terms = Terms(study.corpus.language, study.corpus.stop_words)
        features = vectorise(pool_texts, test_texts, self.terms)
        self.pool = Pool(pool_texts, features.pool, features.vocabulary, corpus.classes, shares)
        self.test = Documents(test_texts, features.test)
        self._ids = [document.id for document in corpus.pool]
        self._rows = {name: row for row, name in enumerate(self._ids)}
        self._columns = {word: column for column, word in enumerate(features.vocabulary)}
        self._classes = {name: number for number, name in enumerate(corpus.classes)}
        self.gold = np.array([self._classes[document.label] for document in corpus.test])
        self._word_queries = WordQueries(self.pool)

    def knows(self, word: str) -> bool:
        """Whether the pool has this word. If not, labelling it has no effect on the classifier."""
        return word in self._columns

    def train(self, learner: str, labels: Labels) -> Model:
        """The classifier that one of the study's learners makes of these labels."""
        return self._learners[learner](self.pool, self.lesson(labels))

    def score(self, learner: str, model: Model) -> float:
        """The share of test documents that the learner's model gets right."""
        chosen = most_probable(posteriors(learner, model, self.test, len(self._classes)))
        return int(np.count_nonzero(chosen == self.gold)) / len(chosen)

    def accuracy(self, condition: TeachingCondition, labels: Labels) -> float:
        """The share of test documents that the condition's learner gets right from these labels."""
        return self.score(condition.learner, self.train(condition.learner, labels))

    def round(
        self, condition: TeachingCondition, labels: Labels, avoid: Collection[str], rng: np.random.Generator
    ) -> Queries:
        """The next queries. No document is labelled or in `avoid`, so there are fewer when the pool runs out."""
        model, documents, words = self.queries(condition, labels, avoid, rng)
        return Queries(documents, words, self.score(condition.learner, model))

    def queries(
        self, condition: TeachingCondition, labels: Labels, avoid: Collection[str], rng: np.random.Generator
    ) -> tuple[Model, tuple[str, ...], dict[str, tuple[str, ...]]]:
        """The part of a round that never touches the test set: the classifier, and its documents and words."""
        lesson = self.lesson(labels)
        model = self._learners[condition.learner](self.pool, lesson)
        probabilities = posteriors(condition.learner, model, self.pool, len(self._classes))
        priorities = self._strategies[condition.documents](self.pool, lesson, probabilities, rng)
        priorities = checked_priorities(condition.documents, priorities, len(self.pool))
        barred = [self._rows[name] for name in (*labels.documents, *avoid) if name in self._rows]
        documents = tuple(self._ids[row] for row in highest(priorities, barred, self._task.documents_per_round))
        words = {}
        if condition.word_queries:
            queries = self._word_queries(lesson, probabilities, self._task.words_per_class)
            for name, columns in zip(self.pool.classes, queries, strict=True):
                words[name] = tuple(self.pool.vocabulary[column] for column in columns)
        return model, documents, words

    def lesson(self, labels: Labels) -> Lesson:
        """The labels as learners get them. Words that the pool lacks are left out."""
        try:
            documents = [(self._rows[name], self._classes[label]) for name, label in labels.documents.items()]
            words = [(self._columns[word], self._classes[label]) for word, label in labels.words if self.knows(word)]
        except KeyError as error:
            raise UserError(
                f"A label names {error.args[0]!r}, which is no class or training document of this study's corpus. "
                "Use the corpus, classes and test split that the trials ran on."
            ) from error
        return Lesson.of(documents, words)


def _shares(given: Mapping[str, float], classes: tuple[str, ...]) -> Floats:
    if given and set(given) != set(classes):
        raise UserError(
            f"task.class_shares names {', '.join(given)}, but the classes are {', '.join(classes)}. "
            "Give a share for each class and for no other."
        )
    shares = np.array([given.get(name, 1.0) for name in classes])
    return np.asarray(shares / shares.sum())
