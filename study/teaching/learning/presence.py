"""Documents as unit-length vectors of weighted word presence, and a linear classifier over them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

import numpy as np
from scipy.sparse import csr_array

from crowdtrial.study.teaching.learning.linear import LinearModel
from crowdtrial.study.teaching.learning.protocol import Documents, Floats


class Presence:
    """Turns word counts into unit-length vectors of weighted presence.

    `weights` are positive, and belong to the first words of the vocabulary. The other words are left out.
    """

    def __init__(self, weights: Floats) -> None:
        self.weights = weights
        self._vectors: WeakKeyDictionary[Documents, Documents] = WeakKeyDictionary()

    def vectors(self, documents: Documents) -> Documents:
        """Return the documents with their vectors in place of their counts."""
        if documents not in self._vectors:
            counts = documents.counts[:, : len(self.weights)]
            values = self.weights[counts.indices]
            rows = np.repeat(np.arange(len(documents)), np.diff(counts.indptr))
            values /= np.sqrt(np.bincount(rows, values**2))[rows]
            self._vectors[documents] = Documents(
                documents.texts, csr_array((values, counts.indices, counts.indptr), counts.shape)
            )
        return self._vectors[documents]


@dataclass(frozen=True, eq=False)
class PresenceModel:
    """A linear classifier over presence vectors. `scored` holds scores that training has already worked out."""

    presence: Presence
    linear: LinearModel
    scored: Mapping[Documents, Floats] = field(default_factory=dict)

    def scores(self, documents: Documents, /) -> Floats:
        if documents in self.scored:
            return self.scored[documents]
        return self.linear.scores(self.presence.vectors(documents))
