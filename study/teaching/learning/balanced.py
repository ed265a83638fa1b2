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


class _Space:
    """The pool as unit-length, idf-weighted presence vectors, over the words that link documents."""

    def __init__(self, pool: Pool, idf_power: float) -> None:
        held = np.diff(pool.by_word.indptr)
        self.presence = Presence(np.log((len(pool) + 1) / held[held >= MIN_DOCUMENTS]) ** idf_power)
        self.vectors = self.presence.vectors(pool)
        squares = self.vectors.counts.power(2)
        self.mean = self.vectors.counts.sum(axis=0) / len(pool)
        self.word_lengths = np.sqrt(squares.sum(axis=0))
        self.self_similarity = squares.sum(axis=1)

    def fit(self, weights: Floats, members: Floats) -> _Fit:
        """Scores in which no document votes for itself. `weights` hold each document `members` times.

        Both add up to zero across the classes, so the last class follows from the others.
        """
        scores = members * -self.self_similarity
        for label, row in enumerate(weights[:-1]):
            products = self.vectors.cells @ row
            scores[label] += products
            scores[-1] -= products
        return _Fit(weights, *_standardise(scores), scores)

    def prototypes(self, members: Floats) -> Floats:
        weights = np.zeros((len(members), len(self.mean)))
        for label, row in enumerate(members[:-1]):
            weights[label] = self.vectors.by_word @ row
            weights[-1] -= weights[label]
        return weights


_space = lru_cache(maxsize=4)(_Space)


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
    """The defaults were chosen on held-out pool documents of Science and Movies. docs/learners.md explains each."""
    space = _space(pool, idf_power)
    taught = np.eye(len(pool.classes))[:, lesson.document_classes]
    seed = _seed(space, lesson, taught, document_weight)
    if not seed.scale.any():
        return PresenceModel(space.presence, LinearModel(np.zeros_like(seed.weights), np.log(pool.shares)))
    scores = seed.scores
    for _ in range(rounds):
        members = softmax(sharpness * (scores + _offsets(scores, pool.shares, sweeps=1)).T).T
        members[:, lesson.documents] = taught
        members -= members.mean(axis=1, keepdims=True)
        learned = space.fit(space.prototypes(members), members)
        scores = learned.scores + anchor * seed.scores
        scale, _ = _standardise(scores)
    offsets = _offsets(scores, pool.shares, sweeps=2)
    scale *= sharpness
    weights = learned.weights * (scale * learned.scale) + seed.weights * (scale * anchor * seed.scale)
    bias = sharpness * offsets - scale * (learned.centre + anchor * seed.centre)
    pool_scores = sharpness * (scores + offsets)
    return PresenceModel(space.presence, LinearModel(weights, bias.ravel()), {pool: pool_scores.T})


def _seed(space: _Space, lesson: Lesson, taught: Floats, document_weight: float) -> _Fit:
    """The first prototypes: labelled documents less the mean document, and labelled words at equal strength."""
    n_classes, n_documents = len(taught), len(space.vectors)
    weights = class_sums(space.vectors.counts, lesson.documents, lesson.document_classes, n_classes)
    members = np.zeros((n_classes, n_documents))
    members[:, lesson.documents] = taught
    labelled = taught.sum(axis=1, keepdims=True)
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
    """Gives each row mean 0 and variance 1 in place, as `scores * scale - centre`. A flat row becomes zeros."""
    mean = scores.mean(axis=1, keepdims=True)
    scores -= mean
    spread = np.sqrt(np.einsum("ij,ij->i", scores, scores) / scores.shape[1])[:, np.newaxis]
    scale = np.divide(1, spread, out=np.zeros_like(spread), where=spread > TIE)
    scores *= scale
    return scale, mean * scale


def _offsets(scores: Floats, shares: Floats, sweeps: int) -> Floats:
    """What to add to each class's scores for it to win about its share of the pool, settled class by class."""
    shifted = scores.copy()
    offsets = np.zeros((len(shares), 1))
    last = scores.shape[1] - 1
    for label in [*range(len(shares))] * sweeps:
        shifted[label] = -np.inf
        deficits = shifted.max(axis=0) - scores[label]
        place = round(shares[label] * last)
        deficits.partition(place)
        offsets[label] = deficits[place]
        shifted[label] = scores[label] + deficits[place]
    return offsets
