"""When a loss is negligible. This one definition serves every verdict and list."""

import numpy as np

from reportgen.arrays import Array

# No class may lose this many margins of what is explained about it. Like the next, this is a definition, not tuned.
MARGINS_OF_A_CLASS = 10
# A negligible loss raises the remaining loss by under this many margins.
MARGINS_OF_REMAINING = 4
# A fit that leaves less than this part of what it explains is as good as exact. Checked on `almost_exact`.
LEAST_REMAINING = 1e-4
# The z-score at which a class is shown to lose. Checked on `rare_class`, against `seven_classes`.
CLASS_LOSES = 2.5


def negligible_share(margin: float, explained: float, remaining: float) -> float:
    """The share under which a loss is negligible: small beside what is explained, and beside the error that is left."""
    remaining = max(remaining, LEAST_REMAINING * explained)
    return margin * min(1.0, MARGINS_OF_REMAINING * remaining / explained)


def harmed_class(lost: Array, explained: Array, classes: Array, margin: float) -> int | None:
    """The class that loses most of what is explained about it, if any clearly loses much. The losses are by row."""
    counts, totals = np.maximum(np.bincount(classes), 1), np.bincount(classes, lost)
    variances = np.bincount(classes, lost**2) - totals**2 / counts
    is_clear = (totals > CLASS_LOSES * np.sqrt(np.maximum(variances, 0))) & (counts > CLASS_LOSES)
    parts = is_clear * totals / np.maximum(np.bincount(classes, explained), np.abs(totals) + 1e-300)
    return int(parts.argmax()) if parts.max() > MARGINS_OF_A_CLASS * margin else None
