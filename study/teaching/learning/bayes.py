"""The two multinomial naive Bayes learners of DUALIST (Settles 2011), as its release 0.3 computes them."""

import numpy as np

from crowdtrial.study.teaching.learning.arithmetic import class_sums, softmax
from crowdtrial.study.teaching.learning.linear import LinearModel
from crowdtrial.study.teaching.learning.protocol import Floats, Lesson, Pool

WORD_PSEUDOCOUNT = 1.0
LABELLED_WORD_PSEUDOCOUNT = 50.0
CLASS_PSEUDOCOUNT = 5.0
UNLABELLED_WEIGHT = 0.1


def supervised(pool: Pool, lesson: Lesson) -> LinearModel:
    """Labelled documents count once each, and labelled words raise their pseudocounts."""
    return _estimate(lesson, *_labelled_counts(pool, lesson))


def dualist(pool: Pool, lesson: Lesson) -> LinearModel:
    """One step of EM: unlabelled documents also count, a little, in the classes that the labelled words suggest."""
    words, documents = _labelled_counts(pool, lesson)
    guesses = UNLABELLED_WEIGHT * _guess_from_words(pool, lesson)
    guesses[lesson.documents] = 0
    # The classes share out the unlabelled documents' words, so the last class gets what the others leave.
    left = pool.totals - words[0]
    for counts in words[1:]:
        left -= counts
    left *= UNLABELLED_WEIGHT
    for counts, guess in zip(words[:-1], guesses.T, strict=False):
        guessed = pool.by_word @ guess
        counts += guessed
        left -= guessed
    words[-1] += left
    return _estimate(lesson, words, documents + guesses.sum(axis=0))


def _labelled_counts(pool: Pool, lesson: Lesson) -> tuple[Floats, Floats]:
    """Each class's count of each word, and of documents."""
    n_classes = len(pool.classes)
    words = class_sums(pool.counts, lesson.documents, lesson.document_classes, n_classes)
    return words, np.bincount(lesson.document_classes, minlength=n_classes).astype(np.float64)


def _guess_from_words(pool: Pool, lesson: Lesson) -> Floats:
    """The pool's posteriors under the pseudocounts alone. Words without a label act only through document length."""
    n_classes = len(pool.classes)
    hits = class_sums(pool.by_word, lesson.words, lesson.word_classes, n_classes)
    labelled = np.bincount(lesson.word_classes, minlength=n_classes)
    mass = WORD_PSEUDOCOUNT * len(pool.vocabulary) + LABELLED_WORD_PSEUDOCOUNT * labelled
    boost = np.log1p(LABELLED_WORD_PSEUDOCOUNT / WORD_PSEUDOCOUNT)
    return softmax((boost * hits - np.outer(np.log(mass / mass[0]), pool.lengths)).T)


def _estimate(lesson: Lesson, words: Floats, documents: Floats) -> LinearModel:
    """Turns `words` into the model's weights in place."""
    words += WORD_PSEUDOCOUNT
    words[lesson.word_classes, lesson.words] += LABELLED_WORD_PSEUDOCOUNT
    words *= 1 / words.sum(axis=1, keepdims=True)
    return LinearModel(np.log(words, out=words), np.log(documents + CLASS_PSEUDOCOUNT))
