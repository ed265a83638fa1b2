"""A learner in which no class can win by getting more labels: self-trained prototypes with standardised scores.

Arrays here have a row per class.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat

from crowdtrial.study.teaching.learning.arithmetic import TIE, class_sums, softmax
from crowdtrial.study.teaching.learning.linear import LinearModel
from crowdtrial.study.teaching.learning.presence import Presence, PresenceModel
from crowdtrial.study.teaching.learning.protocol import Floats, Lesson, Pool

MIN_DOCUMENTS = 2


@dataclass(frozen=True)
class _Fit:
    """Each class's word weights, up to the factor `scale`, and its standardised scores over the pool.

    Before it was standardised, a score had the mean `centre / scale`.
    """

    weights: Floats
    scale: Floats
    centre: Floats
    scores: Floats


class _VectorSpace:
    """The pool as unit-length, idf-weighted presence vectors, over the words that link documents."""

    def __init__(self, pool: Pool, idf_power: float) -> None:
        frequencies = np.diff(pool.by_word.indptr)
        self.presence = Presence(np.log((len(pool) + 1) / frequencies[frequencies >= MIN_DOCUMENTS]) ** idf_power)
        self.vectors = self.presence.vectors(pool)
        squares = self.vectors.counts.power(2)
        self.mean = self.vectors.counts.sum(axis=0) / len(pool)
        self.word_lengths = np.sqrt(squares.sum(axis=0))
        self.self_similarity = squares.sum(axis=1)

    def fit(self, weights: Floats, members: Floats) -> _Fit:
        """Score the pool so that no document votes for itself. `weights` hold each document `members` times.

        Both add up to zero across the classes, so the last class follows from the others.
        """
        scores = members * -self.self_similarity
        for label, row in enumerate(weights[:-1]):
            products = self.vectors.cells @ row
            scores[label] += products
            scores[-1] -= products
        return _Fit(weights, *_standardise(scores), scores)

    def prototypes(self, members: Floats) -> Floats:
        """Return each class's word weights: the sum of the documents, each counted `members` times."""
        weights = np.zeros((len(members), len(self.mean)))
        for label, row in enumerate(members[:-1]):
            weights[label] = self.vectors.by_word @ row
            weights[-1] -= weights[label]
        return weights


_vector_space = lru_cache(maxsize=4)(_VectorSpace)


def balanced(
    pool: Pool,
    lesson: Lesson,
    /,
    *,
    idf_power: Annotated[float, Field(ge=0, le=10)] = 1.75,
    document_weight: PositiveFloat = 0.3,
    rounds: Annotated[int, Field(ge=1, le=100)] = 2,
    sharpness: PositiveFloat = 5.0,
    anchor: NonNegativeFloat = 0.2,
) -> PresenceModel:
    """Train the `balanced` learner. docs/learners.md explains each option.

    The defaults were chosen on held-out pool documents of Science and Movies.
    """
    space = _vector_space(pool, idf_power)
    given_classes = np.eye(len(pool.classes))[:, lesson.document_classes]
    first = _first_fit(space, lesson, given_classes, document_weight)
    if not first.scale.any():
        return PresenceModel(space.presence, LinearModel(np.zeros_like(first.weights), np.log(pool.shares)))
    scores = first.scores
    for _ in range(rounds):
        members = softmax(sharpness * (scores + _offsets(scores, pool.shares, sweeps=1)).T).T
        members[:, lesson.documents] = given_classes
        members -= members.mean(axis=1, keepdims=True)
        learned = space.fit(space.prototypes(members), members)
        scores = learned.scores + anchor * first.scores
        scale, _ = _standardise(scores)
    offsets = _offsets(scores, pool.shares, sweeps=2)
    scale *= sharpness
    weights = learned.weights * (scale * learned.scale) + first.weights * (scale * anchor * first.scale)
    bias = sharpness * offsets - scale * (learned.centre + anchor * first.centre)
    pool_scores = sharpness * (scores + offsets)
    return PresenceModel(space.presence, LinearModel(weights, bias.ravel()), {pool: pool_scores.T})


def _first_fit(space: _VectorSpace, lesson: Lesson, given_classes: Floats, document_weight: float) -> _Fit:
    """Fit the first prototypes: labelled documents less the mean document, and labelled words at equal strength."""
    n_classes, n_documents = len(given_classes), len(space.vectors)
    weights = class_sums(space.vectors.counts, lesson.documents, lesson.document_classes, n_classes)
    members = np.zeros((n_classes, n_documents))
    members[:, lesson.documents] = given_classes
    labelled = given_classes.sum(axis=1, keepdims=True)
    weights -= labelled * space.mean
    members -= labelled / n_documents
    weights *= document_weight
    members *= document_weight
    usable = lesson.words < len(space.mean)
    words, classes = lesson.words[usable], lesson.word_classes[usable]
    weights[classes, words] += 1 / space.word_lengths[words]
    weights -= weights.mean(axis=0)
    members -= members.mean(axis=0)
    return space.fit(weights, members)


def _standardise(scores: Floats) -> tuple[Floats, Floats]:
    """Give each row mean 0 and variance 1 in place, and return the `scale` and `centre` that do so.

    The new scores are `scores * scale - centre`. A flat row becomes zeros.
    """
    mean = scores.mean(axis=1, keepdims=True)
    scores -= mean
    spread = np.sqrt(np.einsum("ij,ij->i", scores, scores) / scores.shape[1])[:, np.newaxis]
    scale = np.divide(1, spread, out=np.zeros_like(spread), where=spread > TIE)
    scores *= scale
    return scale, mean * scale


def _offsets(scores: Floats, shares: Floats, sweeps: int) -> Floats:
    """Return what to add to each class's scores for it to win about its share of the pool.

    The classes are settled one at a time, `sweeps` times over.
    """
    shifted = scores.copy()
    offsets = np.zeros((len(shares), 1))
    last = scores.shape[1] - 1
    for label in [*range(len(shares))] * sweeps:
        shifted[label] = -np.inf
        deficits = shifted.max(axis=0) - scores[label]
        quantile = round(shares[label] * last)
        deficits.partition(quantile)
        offsets[label] = deficits[quantile]
        shifted[label] = scores[label] + deficits[quantile]
    return offsets
