"""The linear classifier that the built-in learners return, and that plug-ins may return."""

from dataclasses import dataclass

import numpy as np

from crowdtrial.study.teaching.learning.protocol import Documents, Floats


@dataclass(frozen=True, eq=False)
class LinearModel:
    """Scores are `counts @ weights.T + bias`. `weights` has a row per class and a column per word."""

    weights: Floats
    bias: Floats

    def scores(self, documents: Documents, /) -> Floats:
        """Return a score for each document and class.

        Two classes need only one product, with the difference of their weights. More classes share one pass, which is
        fastest when the weights are stored word by word.
        """
        if len(self.bias) > 2:
            scores = np.asfortranarray(documents.by_column @ self.weights.T)
        else:
            scores = np.zeros((len(documents), len(self.bias)), order="F")
            scores[:, -1] = documents.cells @ (self.weights[-1] - self.weights[0])
        scores += self.bias
        return scores
