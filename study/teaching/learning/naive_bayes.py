"""The two multinomial naive Bayes learners of DUALIST (Settles 2011), as its release 0.3 computes them.

A weight is the logarithm of a word's probability in a class, plus a constant that keeps it small and so precise.
"""

from typing import Annotated

import numpy as np
from pydantic import Field, NonNegativeFloat

from crowdtrial.study.teaching.learning.arithmetic import cells_of, class_sums, softmax
from crowdtrial.study.teaching.learning.linear import LinearModel
from crowdtrial.study.teaching.learning.protocol import Floats, Lesson, Pool

WORD_PSEUDOCOUNT = 1.0
CLASS_PSEUDOCOUNT = 5.0
WORD_WEIGHT = 50.0
"""A label adds this much to a word's pseudocount."""


def supervised(pool: Pool, lesson: Lesson, *, word_weight: NonNegativeFloat = WORD_WEIGHT) -> LinearModel:
    """Train on the labels alone. Labelled documents count once each, and labelled words get larger pseudocounts."""
    n_classes = len(pool.classes)
    labels, words, counts = cells_of(pool.counts, lesson.documents, lesson.document_classes)
    labels = np.concatenate([labels, lesson.word_classes])
    words = np.concatenate([words, lesson.words])
    counts = np.concatenate([counts, np.full(len(lesson.words), word_weight)])
    totals = WORD_PSEUDOCOUNT * len(pool.vocabulary) + np.bincount(labels, counts, n_classes)
    # Most words have only their pseudocount, so a logarithm is taken of the others alone.
    weights = np.tile(np.log(totals[0] / totals), len(pool.vocabulary))
    cells, merged = np.unique(words * n_classes + labels, return_inverse=True)
    weights[cells] += np.log1p(np.bincount(merged, counts) / WORD_PSEUDOCOUNT)
    documents = np.bincount(lesson.document_classes, minlength=n_classes)
    return LinearModel(weights.reshape(-1, n_classes).T, np.log(documents + CLASS_PSEUDOCOUNT))


def dualist(
    pool: Pool,
    lesson: Lesson,
    *,
    word_weight: NonNegativeFloat = WORD_WEIGHT,
    unlabelled_weight: Annotated[float, Field(gt=0, le=1)] = 0.1,
) -> LinearModel:
    """Train with one step of EM: unlabelled documents also count a little, in the classes that the words suggest."""
    shares = _guess_from_words(pool, lesson, word_weight)
    shares *= unlabelled_weight
    shares[lesson.documents] = 0
    shares[lesson.documents, lesson.document_classes] = 1
    weights = _word_counts(pool, lesson, shares, unlabelled_weight)
    weights += WORD_PSEUDOCOUNT
    weights[lesson.words, lesson.word_classes] += word_weight
    totals = _pseudocounts(pool, lesson, word_weight) + pool.lengths @ shares
    weights *= totals[0] / totals
    return LinearModel(np.log(weights, out=weights).T, np.log(shares.sum(axis=0) + CLASS_PSEUDOCOUNT))


def _word_counts(pool: Pool, lesson: Lesson, shares: Floats, unlabelled_weight: float) -> Floats:
    """Return the expected count of each word, with a column for each class.

    Of two classes, the second gets what the first leaves, which spares a product.
    """
    if len(pool.classes) > 2:
        return np.asarray(pool.by_word @ shares)
    first = pool.by_word @ shares[:, 0]
    [labelled] = class_sums(pool.counts, lesson.documents, np.zeros_like(lesson.documents), 1)
    return np.array([first, unlabelled_weight * pool.totals + (1 - unlabelled_weight) * labelled - first]).T


def _guess_from_words(pool: Pool, lesson: Lesson, word_weight: float) -> Floats:
    """Return the pool's posteriors under the pseudocounts alone. Unlabelled words act only through document length."""
    hits = class_sums(pool.by_word, lesson.words, lesson.word_classes, len(pool.classes))
    mass = _pseudocounts(pool, lesson, word_weight)
    boost = np.log1p(word_weight / WORD_PSEUDOCOUNT)
    return softmax((boost * hits - np.outer(np.log(mass / mass[0]), pool.lengths)).T)


def _pseudocounts(pool: Pool, lesson: Lesson, word_weight: float) -> Floats:
    """Return each class's pseudocounts, summed over all words."""
    labelled = np.bincount(lesson.word_classes, minlength=len(pool.classes))
    return WORD_PSEUDOCOUNT * len(pool.vocabulary) + word_weight * labelled
