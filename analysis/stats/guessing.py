"""The Bayes factor for whether guessing explains a person's answers better than honest work does."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import betaln


def guessing_bayes_factor(
    right: ArrayLike, wrong: ArrayLike, options: ArrayLike, prior: tuple[float, float]
) -> NDArray[np.float64]:
    """Return P(answers | guessing) / P(answers | honest work), capped at 1e300. It is 1 with no answers.

    A guesser is right once in `options`. An honest worker's error rate is drawn from Beta(`prior`).
    """
    hits, misses = np.asarray(right, float), np.asarray(wrong, float)
    chance = 1 / np.asarray(options, float)
    guessing = hits * np.log(chance) + misses * np.log1p(-chance)
    honest = betaln(prior[0] + misses, prior[1] + hits) - betaln(*prior)
    return np.asarray(np.exp(np.minimum(guessing - honest, 300 * np.log(10))))
