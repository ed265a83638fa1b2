"""Predicts a class for each document, with its probability and the words that count most for each class."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from crowdtrial.study.corpus.documents import Document
from crowdtrial.study.teaching.learning.arithmetic import TIE, most_probable
from crowdtrial.study.teaching.learning.features import Tokeniser, vectorise
from crowdtrial.study.teaching.learning.linear import LinearModel
from crowdtrial.study.teaching.learning.plugins import failures_named, find_learner, posteriors
from crowdtrial.study.teaching.learning.presence import PresenceModel
from crowdtrial.study.teaching.learning.protocol import Documents, Floats, Integers, Lesson, Model, Pool


@dataclass(frozen=True)
class Prediction:
    label: str
    confidence: float
    """The probability of `label`."""
    words: dict[str, tuple[str, ...]]
    """For each class, the document's words that speak most for it, strongest first, as the learner spells them."""


def predict(learner: str, model: Model, pool: Pool, documents: Documents, words: int = 0) -> list[Prediction]:
    """Return a prediction for each document, with up to `words` words for each class."""
    probabilities = posteriors(learner, model, documents, len(pool.classes))
    predictions = []
    for row, label in enumerate(most_probable(probabilities).tolist()):
        strongest = strongest_words(model, pool, documents, row) if words else {}
        by_class = {name: tuple(strongest.get(name, ())[:words]) for name in pool.classes}
        predictions.append(Prediction(pool.classes[label], float(probabilities[row, label]), by_class))
    return predictions


def strongest_words(model: Model, pool: Pool, documents: Documents, row: int) -> dict[str, list[str]]:
    """Return one document's words under the classes that they favour, ranked by that class's lead over the next."""
    cells = slice(*documents.counts.indptr[row : row + 2])
    columns = documents.counts.indices[cells]
    contributions = _contributions(model, pool, columns, documents.counts.data[cells])
    leads = np.diff(np.sort(contributions, axis=1)[:, -2:]).ravel()
    favoured = contributions.argmax(axis=1)
    strongest: dict[str, list[str]] = {name: [] for name in pool.classes}
    for index in np.argsort(-leads.round(8), kind="stable")[: np.count_nonzero(leads > TIE)]:
        strongest[pool.classes[favoured[index]]].append(pool.vocabulary[columns[index]])
    return strongest


def _contributions(model: Model, pool: Pool, columns: Integers, counts: Floats) -> Floats:
    """Return what each word of a document adds to each class's score.

    A plug-in's model is asked about each word alone.
    """
    if type(model) is LinearModel:
        return np.asarray((model.weights[:, columns] * counts).T)
    if type(model) is PresenceModel:
        contributions = np.zeros((len(columns), len(pool.classes)))
        kept = columns < len(model.presence.weights)
        contributions[kept] = (model.linear.weights[:, columns[kept]] * model.presence.weights[columns[kept]]).T
        return contributions
    # A document for each word alone, and then an empty one as the baseline.
    n = len(columns)
    alone = csr_array((np.ones(n), columns, np.minimum(np.arange(n + 2), n)), shape=(n + 1, len(pool.vocabulary)))
    scores = np.maximum(model.scores(Documents((*(pool.vocabulary[c] for c in columns), ""), alone)), -1e9)
    return np.asarray(scores[:-1] - scores[-1])


def train_and_predict(
    learner: str,
    options: Mapping[str, object],
    training: Sequence[Document],
    texts: Sequence[str],
    classes: Sequence[str],
    tokeniser: Tokeniser,
    words: int = 0,
) -> list[Prediction]:
    """Train a learner on gold labels, and return its prediction for each text, with up to `words` words a class.

    The learner never sees `texts` in training.
    """
    train = find_learner(learner, options)
    training_texts = tuple(document.text for document in training)
    features = vectorise(training_texts, texts, tokeniser)
    labels = [classes.index(document.label) for document in training]
    sizes = np.maximum(np.bincount(labels, minlength=len(classes)), 1)
    pool = Pool(training_texts, features.pool, features.vocabulary, tuple(classes), sizes / sizes.sum())
    with failures_named(learner):
        model = train(pool, Lesson.of(enumerate(labels), ()))
        return predict(learner, model, pool, Documents(tuple(texts), features.test), words)
