"""Chooses the words that a participant is asked about in each class."""

import numpy as np

from crowdtrial.study.teaching.learning.arithmetic import most_probable
from crowdtrial.study.teaching.learning.document_queries import is_cold
from crowdtrial.study.teaching.learning.information_gain import GainRanker
from crowdtrial.study.teaching.learning.protocol import Floats, Integers, Lesson, Pool

CANDIDATES = 100
AFFINITY = 0.75
"""A word is offered for a class if its mean count there is over this share of its highest in any class."""


class WordQueries:
    """Chooses word queries from one pool, for which it is built once."""

    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        self._ranker = GainRanker(pool.by_word, len(pool.classes))
        self._commonest = np.argsort(-pool.totals, kind="stable")

    def __call__(self, lesson: Lesson, probabilities: Floats, count: int, page: int = 0) -> list[list[int]]:
        """Return for each class up to `count` words that are not yet labelled with it, best first.

        In the cold start they are the commonest words, after `page` times `count` of them.
        """
        if is_cold(self._pool, lesson):
            start = page * count % len(self._commonest)
            ranked = [self._commonest[start : start + count + len(lesson.words)]] * len(self._pool.classes)
        else:
            ranked = self._informative(lesson, probabilities)
        queries = []
        for label, words in enumerate(ranked):
            labelled = set(lesson.words[lesson.word_classes == label].tolist())
            queries.append([word for word in words.tolist() if word not in labelled][:count])
        return queries

    def _informative(self, lesson: Lesson, probabilities: Floats) -> list[Integers]:
        """Return the words that best tell each class from the rest and are about as common in it as in any other."""
        assigned = most_probable(probabilities)
        assigned[lesson.documents] = lesson.document_classes
        ranked = self._ranker.best(assigned, CANDIDATES)
        words = np.unique(np.concatenate(ranked))
        mass = np.maximum(probabilities.sum(axis=0), np.finfo(np.float64).tiny)
        means = np.asfortranarray(self._pool.by_word[words] @ probabilities) / mass
        is_typical = means > AFFINITY * means.max(axis=1, keepdims=True)
        return [best[is_typical[words.searchsorted(best), label]] for label, best in enumerate(ranked)]
