"""Where a list of counts falls naturally in two."""

import numpy as np
from numpy.typing import ArrayLike


def natural_break(counts: ArrayLike) -> int | None:
    """The least count of the upper group, in the split with the least variance within groups (Jenks's criterion).

    Counts have long tails, so it works on their square roots, and leaves nobody alone in a group if it can.
    None if there are not two distinct counts. Of equally good splits it takes the lowest.
    """
    values = np.sort(counts)
    cuts = np.flatnonzero(np.diff(values)) + 1
    if not len(cuts):
        return None
    if (inner := (cuts > 1) & (cuts < len(values) - 1)).any():
        cuts = cuts[inner]
    sums = np.cumsum(np.sqrt(values))
    between = sums[cuts - 1] ** 2 / cuts + (sums[-1] - sums[cuts - 1]) ** 2 / (len(values) - cuts)
    return int(values[cuts[np.argmax(between >= between.max() * (1 - 1e-12))]])
