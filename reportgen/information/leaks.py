"""Variables that all but give the answer on their own."""

import numpy as np

from reportgen.arrays import Array
from reportgen.evidence import Leak
from reportgen.families import Family, LogLoss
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
    leaks = _leaks(
        values, *(family.without_offset(rows.y, rows.weight, rows.offset) or (rows.y, rows.weight)), family, folds
    )
    # Knowing that there was a claim gives most of the answer, however much the amounts then vary.
    occurred = family.occurred(rows.y)
    if occurred is not None and min(occurred.sum(), (~occurred).sum()) >= FEWEST_MARKED:
        return _leaks(values, occurred.astype(np.intp), rows.weight, LogLoss(), folds) | leaks
    return leaks


def _leaks(values: list[Values], y: Array, weight: Array, family: Family, folds: Array) -> dict[int, Leak]:
    average = family.average(y, weight)

    def held_out_loss(bins: Array) -> float:
        """The loss of predicting each row from the other folds' rows in its bin."""
        size = other_folds_sums(bins, weight, folds) + PRIOR_ROWS
        if family.n_classes:
            alike = other_folds_sums(bins * family.n_classes + y, weight, folds)
            return float(-weight @ np.log((alike + PRIOR_ROWS * average[y]) / size))
        return loss_of(average + other_folds_sums(bins, weight * (y - average), folds) / size)

    def loss_of(means: Array) -> float:
        return float(weight @ family.loss(y, family.from_means(y, means, weight)[:, None], average))

    constant, leaks = max(held_out_loss(np.zeros(len(y), dtype=np.intp)), 1e-300), {}
    for position, variable in enumerate(values):
        missing = variable.codes < 0
        if missing.any():
            explained = 1 - held_out_loss(missing.astype(np.intp)) / constant
            if explained > family.leak_threshold or (family.n_classes and _settles_a_class(missing, y)):
                leaks[position] = Leak(explained, True)
                continue
        least = held_out_loss(variable.bins(int(np.clip(len(y) / ROWS_PER_BIN, 4, 400)) if variable.ordered else 1000))
        # Bins blur the tails of a skewed target, where a plain copy of it is exact.
        if not family.n_classes and variable.ordered and (line := _straight_line(variable.numbers, y)) is not None:
            least = min(least, loss_of(line))
        if 1 - least / constant > family.leak_threshold:
            leaks[position] = Leak(1 - least / constant, False)
    return leaks


def _straight_line(x: Array, y: Array) -> Array | None:
    with np.errstate(all="ignore"):
        x = x - x.mean()
        line = y.mean() + x * (x @ y / (x @ x))
    return line if np.isfinite(line).all() else None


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
