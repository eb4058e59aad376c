"""Variables that all but give the answer on their own."""

from dataclasses import dataclass

import numpy as np

from reportgen.arrays import Array
from reportgen.losses import class_rates
from reportgen.problem.problem import Rows
from reportgen.sampling import fold_numbers, other_folds_sums, stream
from reportgen.tables.variables import Values

# The part of a constant prediction's loss that the variable alone must remove.
CLASS_LEAK, VALUE_LEAK = 0.8, 0.95
FOLDS = 5


@dataclass(frozen=True)
class Leak:
    explained: float
    through_missingness: bool


def find_leaks(values: list[Values], rows: Rows, seed: int) -> dict[int, Leak]:
    folds = fold_numbers(rows.units, rows.strata, FOLDS, stream(seed, "leak folds"))
    is_value = rows.y.dtype.kind == "f"
    threshold = VALUE_LEAK if is_value else CLASS_LEAK
    constant = max(_held_out_loss(np.zeros(len(rows), dtype=np.intp), folds, rows), 1e-300)
    leaks = {}
    for position, variable in enumerate(values):
        missing = variable.codes < 0
        if missing.any():
            explained = 1 - _held_out_loss(missing.astype(np.intp), folds, rows) / constant
            if explained > threshold or (not is_value and _settles_a_class(missing, rows.y)):
                leaks[position] = Leak(explained, True)
                continue
        bins = variable.bins(int(np.clip(len(rows) / 12, 4, 400)) if variable.ordered else 1000)
        explained = 1 - _held_out_loss(bins, folds, rows) / constant
        if is_value and variable.ordered and not missing.any() and len(variable.levels) > 1:
            # Bins blur the tails of a skewed target, where a plain copy of it is exact.
            with np.errstate(all="ignore"):
                explained = max(explained, float(np.nan_to_num(np.corrcoef(variable.numbers, rows.y)[0, 1] ** 2)))
        if explained > threshold:
            leaks[position] = Leak(explained, False)
    return leaks


def _held_out_loss(bins: Array, folds: Array, rows: Rows) -> float:
    """The loss of predicting each row from the other folds' rows in its bin."""
    size = other_folds_sums(bins, rows.weight, folds) + 0.1
    if rows.y.dtype.kind == "f":
        centred = rows.y - np.average(rows.y, weights=rows.weight)
        return float(rows.weight @ (centred - other_folds_sums(bins, rows.weight * centred, folds) / size) ** 2)
    n_classes = int(rows.y.max()) + 1
    prior = class_rates(rows.y, rows.weight, n_classes)[rows.y]
    alike = other_folds_sums(bins * n_classes + rows.y, rows.weight, folds)
    return float(-rows.weight @ np.log((alike + 0.1 * prior) / size))


def _settles_a_class(missing: Array, y: Array) -> bool:
    """Whether being missing, or being present, happens to much of one class and almost never otherwise."""
    totals = np.bincount(y)
    for side in (missing, ~missing):
        counts = np.bincount(y[side], minlength=len(totals))
        top = counts.argmax()
        if counts[top] >= max(20, 0.4 * totals[top], 0.99 * counts.sum()) and totals[top] < 0.7 * len(y):
            return True
    return False
