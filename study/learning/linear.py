"""The form that every built-in classifier takes."""

from dataclasses import dataclass

import numpy as np

from crowdtrial.study.learning.protocol import Documents, Floats


@dataclass(frozen=True, eq=False)
class LinearModel:
    """Scores are `counts @ weights.T + bias`. `weights` has a row per class and a column per word."""

    weights: Floats
    bias: Floats

    def scores(self, documents: Documents, /) -> Floats:
        """Only differences between classes matter, so the first class is the zero point and needs no product."""
        scores = np.zeros((len(documents), len(self.bias)), order="F")
        for column, weights in enumerate(self.weights[1:], 1):
            scores[:, column] = documents.cells @ (weights - self.weights[0])
        scores += self.bias
        return scores
