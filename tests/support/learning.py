"""Small corpora and studies for the tests of learners, replay and saved classifiers."""

import numpy as np

from crowdtrial.config.load import parse_study
from crowdtrial.study.corpus.documents import Corpus, Document
from crowdtrial.study.teaching.learning.labels import Labels

NO_LABELS = Labels({}, frozenset())


def study_of(*learners, documents="uncertain", **task):
    """A study with a full condition for each learner, named after it."""
    conditions = [
        {"name": name, "learner": name, "documents": documents, "word_queries": True, "volunteering": True}
        for name in learners
    ]
    settings = {"name": "test", "title": "Test", "description": "Test", "corpus": {"builtin": "practice"}}
    return parse_study(settings | {"task": {"minutes": 1, **task}, "conditions": conditions})


def word(number):
    """A word that is no stop word."""
    return "zq" + "".join("abcdefghij"[int(digit)] for digit in str(number))


def topical_corpus(sizes, *, words=300, length=30, seed=0):
    """Class `c<i>` has `sizes[i]` documents on each side, and favours the words whose number is i modulo the classes."""
    rng = np.random.default_rng(seed)
    classes = tuple(f"c{number}" for number in range(len(sizes)))
    sides = {"pool": [], "test": []}
    for side, documents in sides.items():
        for label in rng.permutation(np.repeat(range(len(sizes)), sizes)):
            odds = np.where(np.arange(words) % len(sizes) == label, 6, 1) / (10 + np.arange(words))
            text = " ".join(map(word, rng.choice(words, rng.integers(length // 2, 2 * length), p=odds / odds.sum())))
            documents.append(Document(f"{side}{len(documents):05}", text, classes[label]))
    return Corpus(classes, classes, tuple(sides["pool"]), tuple(sides["test"]))


def topical_words(*counts):
    """The `counts[i]` commonest words of each class of a `topical_corpus`."""
    n = len(counts)
    return frozenset((word(c + n * k), f"c{c}") for c, count in enumerate(counts) for k in range(count))
