"""Retrains on a participant's current labels, and makes the next round of queries."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import cycle
from typing import NamedTuple

import numpy as np

from crowdtrial.config.errors import UserError
from crowdtrial.config.teaching import TeachingCondition, TeachingStudy
from crowdtrial.study.corpus.documents import Corpus
from crowdtrial.study.corpus.sizes import is_uneven
from crowdtrial.study.teaching.learning.arithmetic import TIE, macro_f1, most_probable
from crowdtrial.study.teaching.learning.document_queries import highest, is_cold
from crowdtrial.study.teaching.learning.features import Tokeniser, vectorise
from crowdtrial.study.teaching.learning.labels import Labels
from crowdtrial.study.teaching.learning.plugins import (
    STRATEGIES,
    checked_priorities,
    find_learner,
    find_strategy,
    posteriors,
)
from crowdtrial.study.teaching.learning.predictions import strongest_words
from crowdtrial.study.teaching.learning.protocol import Documents, Floats, Learner, Lesson, Model, Pool
from crowdtrial.study.teaching.learning.word_queries import WordQueries

_SAMPLE_LABELS = 20

Options = Mapping[str, object]


class Score(NamedTuple):
    """A classifier's score on the test set. There is a macro-F1 if the study logs one."""

    accuracy: float
    macro_f1: float | None


class Suggestion(NamedTuple):
    """The classifier's label for a document, and where a condition shows them, the words that speak for it."""

    label: str
    confidence: float
    words: Sequence[str]


@dataclass(frozen=True)
class Queries:
    """The IDs of the documents to show, each class's words (best first), and how good the classifier is."""

    documents: tuple[str, ...]
    words: dict[str, tuple[str, ...]]
    suggestions: tuple[Suggestion | None, ...]
    """There is one for each document if they are shown or exported. It is None before any label, and in a tie."""
    score: Score


class _TrainedModel:
    """A classifier, and what it makes of the pool and the test set, each worked out when first needed."""

    def __init__(self, trainer: "Trainer", learner: str, model: Model) -> None:
        self._trainer = trainer
        self._learner = learner
        self.model = model
        # Not `cached_property`: in Python 3.11 it makes all threads queue behind one lock.
        self._probabilities: Floats | None = None
        self._score: Score | None = None

    def probabilities(self) -> Floats:
        if self._probabilities is None:
            pool = self._trainer.pool
            self._probabilities = posteriors(self._learner, self.model, pool, len(pool.classes))
        return self._probabilities

    def score(self) -> Score:
        if self._score is None:
            self._score = self._trainer.score(self._learner, self.model)
        return self._score


class Trainer:
    """Holds the vectorised corpus and nothing about any participant, so threads can share one."""

    def __init__(self, study: TeachingStudy, corpus: Corpus) -> None:
        self._task = study.task
        self._learners: dict[str, Learner] = {}
        self._untrained: dict[int, _TrainedModel] = {}
        for condition in study.conditions:
            self._learner(condition.learner, condition.learner_options)
        self._strategies = {c.documents: find_strategy(c.documents) for c in study.conditions if c.has_documents}
        shares = _class_shares(study.task.class_shares, corpus.classes)
        pool_texts = tuple(document.text for document in corpus.pool)
        test_texts = tuple(document.text for document in corpus.test)
        self._logs_macro_f1 = is_uneven(corpus) if study.task.macro_f1 is None else study.task.macro_f1
        self.tokeniser = Tokeniser(study.corpus.word_language, study.corpus.stop_words)
        features = vectorise(pool_texts, test_texts, self.tokeniser)
        self.pool = Pool(pool_texts, features.pool, features.vocabulary, corpus.classes, shares)
        self._prior = np.broadcast_to(shares, (len(self.pool), len(shares)))
        self.test = Documents(test_texts, features.test)
        self._ids = [document.id for document in corpus.pool]
        self._rows = {name: row for row, name in enumerate(self._ids)}
        self._columns = {word: column for column, word in enumerate(features.vocabulary)}
        self._classes = {name: number for number, name in enumerate(corpus.classes)}
        self.gold = np.array([self._classes[document.label] for document in corpus.test])

    @cached_property
    def _word_queries(self) -> WordQueries:
        return WordQueries(self.pool)

    def knows(self, word: str) -> bool:
        """Return whether the pool has this word. If not, labelling it has no effect on the classifier."""
        return word in self._columns

    def train(self, learner: str, labels: Labels, options: Options | None = None) -> Model:
        """Train the learner of this name on the labels, and return its classifier."""
        return self._learner(learner, options or {})(self.pool, self.lesson(labels))

    def score(self, learner: str, model: Model) -> Score:
        """Score a classifier on the test set. `learner` names it in any error."""
        chosen = most_probable(posteriors(learner, model, self.test, len(self._classes)))
        accuracy = int(np.count_nonzero(chosen == self.gold)) / len(chosen)
        return Score(accuracy, macro_f1(self.gold, chosen, len(self._classes)) if self._logs_macro_f1 else None)

    def scores(self, condition: TeachingCondition, labels: Sequence[Labels]) -> list[Score]:
        """Train the condition's learner on each set of labels, and return the scores."""
        return [self._trained(condition, self.lesson(each)).score() for each in labels]

    def next_queries(
        self,
        condition: TeachingCondition,
        labels: Labels,
        avoid: Collection[str],
        rng: np.random.Generator,
        number: int = 0,
    ) -> Queries:
        """Retrain, and return the queries of the round with this `number`.

        No document is labelled already or in `avoid`, so there are fewer when the pool runs out.
        """
        lesson = self.lesson(labels)
        trained = self._trained(condition, lesson)
        rows = []
        words = {}
        probabilities = trained.probabilities() if self._needs_probabilities(condition, lesson) else self._prior
        if condition.has_documents:
            priorities = self._strategies[condition.documents](self.pool, lesson, probabilities, rng)
            priorities = checked_priorities(condition.documents, priorities, len(self.pool))
            barred = [self._rows[name] for name in (*labels.documents, *avoid) if name in self._rows]
            rows = highest(priorities, barred, self._task.documents_per_round)
        if condition.word_queries:
            # With no documents to label, the same common words could keep someone in the cold start for good.
            page = 0 if condition.has_documents else number
            queries = self._word_queries(lesson, probabilities, self._task.words_per_class, page)
            for name, columns in zip(self.pool.classes, queries, strict=True):
                words[name] = tuple(self.pool.vocabulary[column] for column in columns)
        suggestions = []
        if self._task.export_suggestions or condition.suggestions != "none":
            suggestions = [None if _is_empty(lesson) else self._suggestion(condition, trained, row) for row in rows]
        documents = tuple(self._ids[row] for row in rows)
        return Queries(documents, words, tuple(suggestions), trained.score())

    def sample_round(self, condition: TeachingCondition) -> None:
        """Run a round on made-up labels, which takes as long as a participant's round."""
        classes = self.pool.classes
        wanted = max(_SAMPLE_LABELS, 2 * len(classes))
        ids = self._ids[: min(wanted, len(self._ids) // 2)]
        documents = dict(zip(ids, cycle(classes)))
        words = frozenset(zip(self.pool.vocabulary, classes, strict=False))
        self.next_queries(condition, Labels(documents, words), (), np.random.default_rng(0))

    def warm_up(self, condition: TeachingCondition) -> None:
        """Let a learner fill its caches, and train the classifier that every trial starts with."""
        self._trained(condition, Lesson.of((), ())).probabilities()
        self.next_queries(condition, Labels({}, frozenset()), (), np.random.default_rng(0))
        self.sample_round(condition)

    def lesson(self, labels: Labels) -> Lesson:
        """Turn the labels into the numbers that learners take. Words that the pool lacks are left out."""
        try:
            documents = [(self._rows[name], self._classes[label]) for name, label in labels.documents.items()]
            words = [(self._columns[word], self._classes[label]) for word, label in labels.words if self.knows(word)]
        except KeyError as error:
            raise UserError(
                f"A label names {error.args[0]!r}, which is no class or training document of this study's corpus. "
                "Use the corpus, classes and test split that the trials ran on."
            ) from error
        return Lesson.of(documents, words)

    def _needs_probabilities(self, condition: TeachingCondition, lesson: Lesson) -> bool:
        """Return whether the queries need the pool to be classified, which is most of a round's work."""
        if condition.has_documents and condition.documents not in STRATEGIES:
            return True
        is_active = condition.word_queries or condition.documents == "uncertain"
        return is_active and not is_cold(self.pool, lesson)

    def _learner(self, name: str, options: Options) -> Learner:
        key = repr((name, options))
        if key not in self._learners:
            self._learners[key] = find_learner(name, options)
        return self._learners[key]

    def _trained(self, condition: TeachingCondition, lesson: Lesson) -> _TrainedModel:
        """Train the condition's learner. The model of an empty lesson is kept, since every trial starts with it."""
        learner = self._learner(condition.learner, condition.learner_options)
        if not _is_empty(lesson):
            return _TrainedModel(self, condition.learner, learner(self.pool, lesson))
        key = id(learner)
        if key not in self._untrained:
            self._untrained[key] = _TrainedModel(self, condition.learner, learner(self.pool, lesson))
        return self._untrained[key]

    def _suggestion(self, condition: TeachingCondition, trained: _TrainedModel, row: int) -> Suggestion | None:
        probabilities = trained.probabilities()[row].tolist()
        *_, second, best = sorted(probabilities)
        if best - second <= TIE:
            return None
        label = self.pool.classes[probabilities.index(best)]
        if condition.suggestions == "none" or not condition.strongest_words:
            return Suggestion(label, best, ())
        return Suggestion(label, best, strongest_words(trained.model, self.pool, self.pool, row)[label])


def _is_empty(lesson: Lesson) -> bool:
    return not len(lesson.documents) and not len(lesson.words)


def _class_shares(given: Mapping[str, float], classes: tuple[str, ...]) -> Floats:
    """Return `task.class_shares` in class order, scaled to add up to 1. By default they are equal."""
    if given and set(given) != set(classes):
        raise UserError(
            f"task.class_shares names {', '.join(given)}, but the classes are {', '.join(classes)}. "
            "Give a share for each class and for no other."
        )
    shares = np.array([given.get(name, 1.0) for name in classes])
    return np.asarray(shares / shares.sum())
