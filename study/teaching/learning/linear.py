"""The form that every built-in classifier takes."""

from dataclasses import dataclass

import numpy as np

from crowdtrial.study.teaching.learning.protocol import Documents, Floats


@dataclass(frozen=True, eq=False)
class LinearModel:
    """Scores are `counts @ weights.T + bias`. `weights` has a row per class and a column per word."""

    weights: Floats
    bias: Floats

    def scores(self, documents: Documents, /) -> Floats:
        """Two classes need one product, of their difference. More share one pass, best with a row for each word."""
        if len(self.bias) > 2:
            scores = np.asfortranarray(documents.by_column @ self.weights.T)
        else:
            scores = np.zeros((len(documents), len(self.bias)), order="F")
            scores[:, -1] = documents.cells @ (self.weights[-1] - self.weights[0])
        scores += self.bias
        return scores
