"""Where a list of counts falls naturally in two."""

import numpy as np
from numpy.typing import ArrayLike


def natural_break(counts: ArrayLike) -> int | None:
    """Return the least count of the upper group, in the split with the least variance within groups (Jenks).

    Counts have long tails, so it works on their square roots, and leaves nobody alone in a group if it can.
    Of equally good splits it takes the lowest. Without two distinct counts, the result is None.
    """
    values = np.sort(counts)
    cuts = np.flatnonzero(np.diff(values)) + 1
    if not len(cuts):
        return None
    leaves_nobody_alone = (cuts > 1) & (cuts < len(values) - 1)
    if leaves_nobody_alone.any():
        cuts = cuts[leaves_nobody_alone]
    sums = np.cumsum(np.sqrt(values))
    between = sums[cuts - 1] ** 2 / cuts + (sums[-1] - sums[cuts - 1]) ** 2 / (len(values) - cuts)
    is_best = between >= between.max() * (1 - 1e-12)
    return int(values[cuts[is_best][0]])
