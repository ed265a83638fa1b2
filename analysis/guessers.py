"""The odds that each trial's answers are guesses, judged by how hard the task proved for everyone."""

import numpy as np
import pandas as pd

from crowdtrial.analysis.screening_rules import hard_task_error
from crowdtrial.analysis.stats.guessing import beat_chance, fit_honest_errors, guessing_bayes_factor
from crowdtrial.config.plan import GuessingPlan

ERROR_COUNTS = ["participant", "block", "task", "corpus", "condition", "right", "wrong", "options"]
"""The columns that the odds are worked out from. A guesser is right once in `options`."""
ODDS = ["bayes_factor", "is_hard_task"]
"""The columns of `guessing_odds` that the rules test, and that depend on other people."""
_PEERS = (["task", "corpus"], ["task", "corpus", "condition"])
"""A trial is compared with all on its corpus, and with those of its own condition, which may be harder."""


def guessing_odds(trials: pd.DataFrame, finished: pd.DataFrame, plan: GuessingPlan) -> pd.DataFrame:
    """Return each trial's `bayes_factor` for guessing, the mean `honest_error` that it assumes, and `is_hard_task`.

    Both tables have the `ERROR_COUNTS`, and `finished` holds everyone's complete trials. The plan's prior and those
    fitted to a trial's peers are all tried. The one that favours the person counts, so a fit never adds an exclusion.
    Peers who do not beat chance may all be guessers, and show nothing about honest work. `prior_bayes_factor` is by
    the plan's prior alone.
    """
    right, wrong, options = trials[["right", "wrong", "options"]].to_numpy(float).T
    a, b = plan.honest_error_prior
    factors = guessing_bayes_factor(right, wrong, options, (a, b))
    by_prior = factors.copy()
    means = np.full(len(trials), a / (a + b))
    is_hard = np.zeros(len(trials), bool)
    graded = finished[finished["right"] + finished["wrong"] > 0]
    for keys in _PEERS if plan.fit_error_prior else ():
        for group, peers in graded.groupby(keys):
            in_group = trials[keys].eq(list(group)).all(axis=1).to_numpy()
            counts = peers["right"], peers["wrong"], peers["options"]
            if peers["participant"].nunique() < 2 or not beat_chance(*counts):
                continue
            a, b = fit_honest_errors(*counts, plan.honest_error_prior)
            fitted = guessing_bayes_factor(right, wrong, options, (a, b))
            is_hard |= in_group & (a / (a + b) > hard_task_error(plan))
            is_milder = in_group & (fitted < factors)
            factors[is_milder] = fitted[is_milder]
            means[is_milder] = a / (a + b)
    return pd.DataFrame(
        {"bayes_factor": factors, "prior_bayes_factor": by_prior, "honest_error": means, "is_hard_task": is_hard},
        index=trials.index,
    )


def outdated_verdicts(finished: pd.DataFrame, plan: GuessingPlan) -> set[str]:
    """Return the people whose verdict may differ now, given the `ODDS` that each trial was last judged by."""

    def as_the_rules_see_it(factors: "pd.Series[float]") -> "pd.Series[float]":
        is_in_doubt = (factors >= 1).astype(float)
        return factors.round().where(factors > plan.guessing_bayes_factor, is_in_doubt)  # The reason gives the odds.

    now = guessing_odds(finished, finished, plan)
    has_changed = as_the_rules_see_it(now["bayes_factor"]) != as_the_rules_see_it(finished["bayes_factor"])
    has_changed |= now["is_hard_task"] != finished["is_hard_task"]
    return set(finished["participant"][has_changed])
