"""The built-in query strategies, which choose the documents that a participant is asked to label."""

import numpy as np

from crowdtrial.study.teaching.learning.arithmetic import TIE
from crowdtrial.study.teaching.learning.protocol import Floats, Lesson, Pool

WARM_DOCUMENTS_PER_CLASS = 1.5


def is_cold(pool: Pool, lesson: Lesson) -> bool:
    """Return whether there are too few labels for the classifier's doubts to mean anything, by DUALIST's rule."""
    n_classes = len(pool.classes)
    enough_documents = len(lesson.documents) > WARM_DOCUMENTS_PER_CLASS * n_classes
    documents_cover_classes = enough_documents and len(set(lesson.document_classes.tolist())) == n_classes
    words_cover_classes = len(set(lesson.word_classes.tolist())) == n_classes
    return not (documents_cover_classes or words_cover_classes)


def random(pool: Pool, lesson: Lesson, probabilities: Floats, rng: np.random.Generator) -> Floats:
    """Give the documents their priorities at random."""
    return rng.permutation(len(pool)).astype(np.float64)


def uncertain(pool: Pool, lesson: Lesson, probabilities: Floats, rng: np.random.Generator) -> Floats:
    """Give each document the entropy of its posterior, in nats. In the cold start the priorities are random."""
    if is_cold(pool, lesson):
        return random(pool, lesson, probabilities, rng)
    return np.asarray(-(probabilities * np.log(probabilities + np.finfo(np.float64).tiny)).sum(axis=1))


def highest(priorities: Floats, barred: list[int], count: int) -> list[int]:
    """Return up to `count` rows that are not barred, highest priority first. Ties go to the first row."""
    remaining = np.array(priorities, dtype=np.float64)
    remaining[barred] = -np.inf
    chosen = []
    for _ in range(count):
        best = remaining.max()
        if best == -np.inf:
            break
        row = int(np.argmax(remaining >= best - TIE))
        chosen.append(row)
        remaining[row] = -np.inf
    return chosen
