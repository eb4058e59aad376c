"""How often shuffling makes rows that could not occur."""

from collections.abc import Sequence

import numpy as np

from reportgen.information.relatives import Associations
from reportgen.sampling import stream

# A row is impossible if it is further from its prediction than this fraction of real rows, plus a little for rounding.
REAL_ROWS, ROUNDING = 0.995, 0.01


def impossible_rows(members: Sequence[int], associations: Associations, seed: int) -> float:
    """The fraction of shuffled rows that lie further from what outside relatives predict than real rows do."""
    relatives = dict.fromkeys(other for member in members for other in associations.relatives[member])
    outside = [other for other in relatives if other not in members]
    fractions = [0.0]
    for member in members:
        if found := associations.predicted_by(member, outside):
            actual, predicted = found
            furthest = np.quantile(np.abs(actual - predicted), REAL_ROWS) + ROUNDING
            shuffled = stream(seed, "realism").permutation(actual)
            fractions.append(float(np.mean(np.abs(shuffled - predicted) > furthest)))
    return max(fractions)
