"""Make up people's judgements of systems' outputs."""

from itertools import combinations

import numpy as np
import pandas as pd
from scipy.special import expit


def ratings(seed=0, quality=(0, 0), items=30, raters=12, per_output=3, spread=0.5):
    """Return ratings from 1 to 7. Each rater and item favours some system by an amount with an SD of `spread`."""
    rng = np.random.default_rng(seed)
    item, system, turn = (grid.ravel() for grid in np.indices((items, len(quality), per_output)))
    rater = (rng.integers(raters, size=(items, len(quality)))[item, system] + turn) % raters
    level = np.array(quality)[system] + rng.normal(0, 0.5, raters)[rater] + rng.normal(0, 0.5, items)[item]
    liking = rng.normal(0, spread, (raters, len(quality)))[rater, system]
    suits = rng.normal(0, spread, (items, len(quality)))[item, system]
    answer = np.clip(np.round(4 + level + liking + suits + rng.normal(0, 0.7, len(item))), 1, 7).astype(int)
    return _table(rater, item, question="good", answer=answer, system=[f"s{at}" for at in system])


def pairs(seed=0, quality=(0, 0), items=30, raters=12, per_pair=3, spread=0.5, first=0):
    """Return choices between two systems, with `spread` as in `ratings`. `first` is the log odds added to side A."""
    rng = np.random.default_rng(seed)
    met = np.array(list(combinations(range(len(quality)), 2)))
    item, pair, turn = (grid.ravel() for grid in np.indices((items, len(met), per_pair)))
    rater = (rng.integers(raters, size=(items, len(met)))[item, pair] + turn) % raters
    a, b = rng.permuted(met[pair], axis=1).T
    liking, suits = (rng.normal(0, spread, (n, len(quality))) for n in (raters, items))
    strength_a, strength_b = (np.array(quality)[side] + liking[rater, side] + suits[item, side] for side in (a, b))
    answer = np.where(rng.random(len(a)) < expit(strength_a - strength_b + first), "A", "B")
    answer = np.where(rng.random(len(a)) < 0.1, "tie", answer)
    sides = {"system_a": [f"s{at}" for at in a], "system_b": [f"s{at}" for at in b]}
    return _table(rater, item, question="better", answer=answer, **sides)


def _table(rater, item, **columns):
    return pd.DataFrame({"participant": [f"w{at}" for at in rater], "item": [f"i{at}" for at in item], **columns})
