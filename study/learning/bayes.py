"""The two multinomial naive Bayes learners of DUALIST (Settles 2011), as its release 0.3 computes them."""

from typing import Annotated

import numpy as np
from pydantic import Field, NonNegativeFloat

from crowdtrial.study.learning.arithmetic import class_sums, softmax
from crowdtrial.study.learning.linear import LinearModel
from crowdtrial.study.learning.protocol import Floats, Lesson, Pool

WORD_PSEUDOCOUNT = 1.0
CLASS_PSEUDOCOUNT = 5.0
WORD_WEIGHT = 50.0
"""What a label adds to a word's pseudocount."""


def supervised(pool: Pool, lesson: Lesson, *, word_weight: NonNegativeFloat = WORD_WEIGHT) -> LinearModel:
    """Labelled documents count once each, and labelled words raise their pseudocounts."""
    n_classes = len(pool.classes)
    words = class_sums(pool.counts, lesson.documents, lesson.document_classes, n_classes)
    return _estimate(
        lesson, word_weight, list(words), np.bincount(lesson.document_classes, minlength=n_classes).astype(np.float64)
    )


def dualist(
    pool: Pool,
    lesson: Lesson,
    *,
    word_weight: NonNegativeFloat = WORD_WEIGHT,
    unlabelled_weight: Annotated[float, Field(gt=0, le=1)] = 0.1,
) -> LinearModel:
    """One step of EM: unlabelled documents also count, a little, in the classes that the labelled words suggest."""
    shares = _guess_from_words(pool, lesson, word_weight)
    shares *= unlabelled_weight
    shares[lesson.documents] = 0
    shares[lesson.documents, lesson.document_classes] = 1
    words = [pool.by_word @ share for share in shares.T[:-1]]
    # The classes share out the documents' words, so the last class gets what the others leave.
    [left] = class_sums(pool.counts, lesson.documents, np.zeros_like(lesson.documents), 1)
    left *= (1 - unlabelled_weight) / unlabelled_weight
    left += pool.totals
    left *= unlabelled_weight
    for counts in words:
        left -= counts
    return _estimate(lesson, word_weight, [*words, left], shares.sum(axis=0))


def _guess_from_words(pool: Pool, lesson: Lesson, word_weight: float) -> Floats:
    """The pool's posteriors under the pseudocounts alone. Words without a label act only through document length."""
    n_classes = len(pool.classes)
    hits = class_sums(pool.by_word, lesson.words, lesson.word_classes, n_classes)
    labelled = np.bincount(lesson.word_classes, minlength=n_classes)
    mass = WORD_PSEUDOCOUNT * len(pool.vocabulary) + word_weight * labelled
    boost = np.log1p(word_weight / WORD_PSEUDOCOUNT)
    return softmax((boost * hits - np.outer(np.log(mass / mass[0]), pool.lengths)).T)


def _estimate(lesson: Lesson, word_weight: float, words: list[Floats], documents: Floats) -> LinearModel:
    """From each class's counts of words (which it changes) and of documents. Weights are relative to class 0."""
    for label, counts in enumerate(words):
        counts += WORD_PSEUDOCOUNT
        counts[lesson.words[lesson.word_classes == label]] += word_weight
    weights = np.empty((len(words), len(words[0])))
    weights[0] = 0
    against = np.divide(words[0].sum(), words[0], out=words[0])
    for row, counts in zip(weights[1:], words[1:], strict=True):
        counts *= 1 / counts.sum()
        counts *= against
        np.log(counts, out=row)
    return LinearModel(weights, np.log(documents + CLASS_PSEUDOCOUNT))
