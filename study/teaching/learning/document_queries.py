"""Which documents to ask about."""

import numpy as np

from crowdtrial.study.teaching.learning.arithmetic import TIE
from crowdtrial.study.teaching.learning.protocol import Floats, Lesson, Pool

WARM_DOCUMENTS_PER_CLASS = 1.5


def is_cold(pool: Pool, lesson: Lesson) -> bool:
    """Whether the lesson is still too thin for the classifier's doubts to mean anything, by DUALIST's rule."""
    n_classes = len(pool.classes)
    enough_documents = len(lesson.documents) > WARM_DOCUMENTS_PER_CLASS * n_classes
    by_documents = enough_documents and len(set(lesson.document_classes.tolist())) == n_classes
    return not by_documents and len(set(lesson.word_classes.tolist())) < n_classes


def random(pool: Pool, lesson: Lesson, probabilities: Floats, rng: np.random.Generator) -> Floats:
    return rng.permutation(len(pool)).astype(np.float64)


def uncertain(pool: Pool, lesson: Lesson, probabilities: Floats, rng: np.random.Generator) -> Floats:
    """The entropy of each posterior, in nats. Random during the cold start."""
    if is_cold(pool, lesson):
        return random(pool, lesson, probabilities, rng)
    return np.asarray(-(probabilities * np.log(probabilities + np.finfo(np.float64).tiny)).sum(axis=1))


def highest(priorities: Floats, barred: list[int], count: int) -> list[int]:
    """Up to `count` rows that are not barred, highest priority first. Ties go to the first row."""
    remaining = np.array(priorities, dtype=np.float64)
    remaining[barred] = -np.inf
    chosen: list[int] = []
    while len(chosen) < count and (best := remaining.max()) > -np.inf:
        chosen.append(int(np.argmax(remaining >= best - TIE)))
        remaining[chosen[-1]] = -np.inf
    return chosen
