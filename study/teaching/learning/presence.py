"""Documents as unit-length vectors of weighted word presence, and a linear classifier over them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

import numpy as np
from scipy.sparse import csr_array

from crowdtrial.study.teaching.learning.linear import LinearModel
from crowdtrial.study.teaching.learning.protocol import Documents, Floats


class Presence:
    """`weights` are positive, and belong to the first words of the vocabulary. The other words are left out."""

    def __init__(self, weights: Floats) -> None:
        self.weights = weights
        self._made: WeakKeyDictionary[Documents, Documents] = WeakKeyDictionary()

    def vectors(self, documents: Documents) -> Documents:
        """The documents with their vectors in place of their counts."""
        if documents not in self._made:
            held = documents.counts[:, : len(self.weights)]
            values = self.weights[held.indices]
            rows = np.repeat(np.arange(len(documents)), np.diff(held.indptr))
            values /= np.sqrt(np.bincount(rows, values**2))[rows]
            self._made[documents] = Documents(
                documents.texts, csr_array((values, held.indices, held.indptr), held.shape)
            )
        return self._made[documents]


@dataclass(frozen=True, eq=False)
class PresenceModel:
    """`scored` holds scores that training has already worked out."""

    presence: Presence
    linear: LinearModel
    scored: Mapping[Documents, Floats] = field(default_factory=dict)

    def scores(self, documents: Documents, /) -> Floats:
        if documents in self.scored:
            return self.scored[documents]
        return self.linear.scores(self.presence.vectors(documents))
