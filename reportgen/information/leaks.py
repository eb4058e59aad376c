"""Variables that all but give the answer on their own."""

import numpy as np

from reportgen.arrays import Array
from reportgen.evidence import Leak
from reportgen.families import Family
from reportgen.problem.problem import Rows
from reportgen.sampling import fold_numbers, other_folds_sums, stream
from reportgen.tables.variables import Values

FOLDS = 5
ROWS_PER_BIN = 12
# Each bin's prediction is drawn towards the constant, as if by this many rows.
PRIOR_ROWS = 0.1
# Missingness settles a class if it marks this many of its rows and this part of them, and the marked rows are this
# pure, unless the class is this common anyway. Set by convention, not tuned.
FEWEST_MARKED, LEAST_MARKED, PURE, COMMON = 20, 0.4, 0.99, 0.7


def find_leaks(values: list[Values], rows: Rows, family: Family, seed: int) -> dict[int, Leak]:
    folds = fold_numbers(rows.units, rows.strata, FOLDS, stream(seed, "leak folds"))
    is_value, threshold = not family.n_classes, family.leak_threshold
    constant = max(_held_out_loss(np.zeros(len(rows), dtype=np.intp), folds, rows, family), 1e-300)
    leaks = {}
    for position, variable in enumerate(values):
        missing = variable.codes < 0
        if missing.any():
            explained = 1 - _held_out_loss(missing.astype(np.intp), folds, rows, family) / constant
            if explained > threshold or (not is_value and _settles_a_class(missing, rows.y)):
                leaks[position] = Leak(explained, True)
                continue
        bins = variable.bins(int(np.clip(len(rows) / ROWS_PER_BIN, 4, 400)) if variable.ordered else 1000)
        explained = 1 - _held_out_loss(bins, folds, rows, family) / constant
        if is_value and variable.ordered and not missing.any() and len(variable.levels) > 1:
            # Bins blur the tails of a skewed target, where a plain copy of it is exact.
            with np.errstate(all="ignore"):
                explained = max(explained, float(np.nan_to_num(np.corrcoef(variable.numbers, rows.y)[0, 1] ** 2)))
        if explained > threshold:
            leaks[position] = Leak(explained, False)
    return leaks


def _held_out_loss(bins: Array, folds: Array, rows: Rows, family: Family) -> float:
    """The loss of predicting each row from the other folds' rows in its bin."""
    size = other_folds_sums(bins, rows.weight, folds) + PRIOR_ROWS
    if not family.n_classes:
        centred = rows.y - np.average(rows.y, weights=rows.weight)
        return float(rows.weight @ (centred - other_folds_sums(bins, rows.weight * centred, folds) / size) ** 2)
    prior = family.average(rows.y, rows.weight)[rows.y]
    alike = other_folds_sums(bins * family.n_classes + rows.y, rows.weight, folds)
    return float(-rows.weight @ np.log((alike + PRIOR_ROWS * prior) / size))


def _settles_a_class(missing: Array, y: Array) -> bool:
    """Whether being missing, or being present, happens to much of one class and almost never otherwise."""
    totals = np.bincount(y)
    for side in (missing, ~missing):
        counts = np.bincount(y[side], minlength=len(totals))
        top = counts.argmax()
        if counts[top] >= max(FEWEST_MARKED, LEAST_MARKED * totals[top], PURE * counts.sum()) and totals[
            top
        ] < COMMON * len(y):
            return True
    return False
