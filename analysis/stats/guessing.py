"""Whether guessing explains a person's answers better than honest work does, and how often honest people err."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import betaln

Beta = tuple[float, float]
"""The two parameters of a Beta distribution of error rates."""

_MEANS = np.arange(1, 100) / 100
_STRENGTHS = (10, 20, 50, 100)
"""The sums of the two parameters that are tried. At 100, honest people differ by a standard deviation of 0.05."""
_GUESSER_SHARES = np.arange(0, 20) / 20
_GUESSERS_ARE_FEW = 3
"""Before any data, the share of guessers has a density in proportion to (1 - share) to this power."""


def guessing_bayes_factor(right: ArrayLike, wrong: ArrayLike, options: ArrayLike, prior: Beta) -> NDArray[np.float64]:
    """Return P(answers | guessing) / P(answers | honest work), capped at 1e300. It is 1 with no answers.

    A guesser is right once in `options`. An honest worker's error rate is drawn from Beta(`prior`).
    """
    log_ratio = _log_if_guessing(right, wrong, options) - _log_if_honest(right, wrong, *prior)
    return np.asarray(np.exp(np.minimum(log_ratio, 300 * np.log(10))))


def beat_chance(right: ArrayLike, wrong: ArrayLike, options: ArrayLike) -> bool:
    """Say whether these people together are right more often than guessers, by two standard errors."""
    answers = np.add(right, wrong)
    chance = 1 / np.asarray(options, float)
    return bool(np.sum(right - answers * chance) > 2 * np.sqrt(np.sum(answers * chance * (1 - chance))))


def fit_honest_errors(right: ArrayLike, wrong: ArrayLike, options: ArrayLike, prior: Beta) -> Beta:
    """Return the distribution of honest error rates that best explains these people, of whom any share may guess.

    This is empirical Bayes: the mode of the posterior of a mixture of guessers and honest workers, over a grid. The
    honest mean is better than chance, and `prior` is its prior, so a few people move it little.
    """
    counts = np.column_stack(np.broadcast_arrays(right, wrong, options)).astype(float)
    distinct, people = np.unique(counts, axis=0, return_counts=True)
    hits, misses, choices = distinct.T
    means, strengths = (grid.ravel() for grid in np.meshgrid(_MEANS[1 - 1 / choices.max() > _MEANS], _STRENGTHS))
    a, b = means * strengths, (1 - means) * strengths

    guessing = _log_if_guessing(hits, misses, choices)
    honest = _log_if_honest(hits, misses, a[:, None], b[:, None])
    larger = np.maximum(guessing, honest)  # Taking it out keeps the likelihoods of long trials from underflowing.
    guessing, honest = np.exp(guessing - larger), np.exp(honest - larger)
    best = np.full(len(means), -np.inf)
    for share in _GUESSER_SHARES:
        with np.errstate(divide="ignore"):
            log_likelihood = (np.log(share * guessing + (1 - share) * honest) + larger) @ people
        best = np.maximum(best, log_likelihood + _GUESSERS_ARE_FEW * np.log1p(-share))
    log_prior = (prior[0] - 1) * np.log(means) + (prior[1] - 1) * np.log1p(-means)
    chosen = int(np.argmax(best + log_prior))
    return float(a[chosen]), float(b[chosen])


def _log_if_guessing(right: ArrayLike, wrong: ArrayLike, options: ArrayLike) -> NDArray[np.float64]:
    chance = 1 / np.asarray(options, float)
    return np.asarray(np.asarray(right, float) * np.log(chance) + np.asarray(wrong, float) * np.log1p(-chance))


def _log_if_honest(right: ArrayLike, wrong: ArrayLike, a: ArrayLike, b: ArrayLike) -> NDArray[np.float64]:
    return np.asarray(betaln(np.add(a, wrong), np.add(b, right)) - betaln(a, b))
