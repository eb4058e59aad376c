"""What tells a column from its relatives: the minutes between two timestamps, or whether two postcodes differ.

Such a part is too small, or too intricate, for any learner to find in the columns themselves.
"""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
import pandas as pd

from reportgen.arrays import Array
from reportgen.information.additive import Block
from reportgen.information.bases import basis, orthonormal
from reportgen.parallel import Workers
from reportgen.tables.variables import Values, Variable

# A remainder is tried if relatives leave under this part of a number's variance, each at least halving it. Below the
# second figure it is only rounding. Checked on `durations`.
SMALL_REMAINDER, ROUNDING = 0.2, 1e-20
REMAINDER_TERMS = 3
MOST_PREDICTORS = 12
MOST_PAIRS = 60
# A placeholder is this many times as common as most values, or this many interquartile ranges away.
# Checked on `unknown_dates`.
SPIKE, FAR, FEWEST_DISTINCT = 8, 6, 50
# Whether two columns agree is tried if it has so many rows on either side. Checked on `matching_codes`.
FEWEST_ROWS = 10
FEWEST_LEVELS = 5
MOST_COMPARED = 40


def contrasts(values: list[Values], relatives: list[list[int]], r2: Array, workers: Workers) -> Iterator[Block]:
    """`r2` says how well each variable predicts each other."""
    ordered = [
        [other for other in found if values[other].ordered] if values[v].ordered else []
        for v, found in enumerate(relatives)
    ]
    pairs = sorted({(min(v, o), max(v, o)) for v, others in enumerate(ordered) for o in others}, key=lambda p: -r2[p])
    sets = [
        *pairs[:MOST_PAIRS],
        *((v, *others[:MOST_PREDICTORS]) for v, others in enumerate(ordered) if len(others) > 1),
    ]
    seen = set()
    for found in workers.map(lambda members: list(_remainders(members, values)), sets[: 2 * MOST_PAIRS]):
        for way, block in found:
            if (way, block.owners) not in seen:
                seen.add((way, block.owners))
                yield block
    coded = [
        v
        for v, one in enumerate(values)
        if len(one.levels) >= FEWEST_LEVELS and (one.is_whole or one.variable.kind == "category")
    ]
    coded = sorted(coded, key=lambda v: (values[v].ordered, -len(values[v].levels)))[:MOST_COMPARED]
    for first, second in combinations(coded, 2):
        agree = _agreement(values[first], values[second], second in relatives[first] or first in relatives[second])
        if min(agree.sum(), (~agree).sum()) >= FEWEST_ROWS:
            yield Block(frozenset([first, second]), orthonormal([agree.astype(float)], len(agree), 0))


def _remainders(members: tuple[int, ...], values: list[Values]) -> Iterator[tuple[bool, Block]]:
    """Of the first member: on all rows, and without those that may only stand for "unknown", such as a date of 0."""
    table = np.column_stack([values[v].numbers for v in members])
    is_odd = np.column_stack([_is_placeholder(values[v]) for v in members])
    for masked in (False, True) if is_odd.any() else (False,):
        if block := _remainder(np.where(is_odd & masked, np.nan, table), members[0], list(members[1:])):
            yield masked, block


def _is_placeholder(values: Values) -> Array:
    """The rows whose value is far commoner than the column's others, or far from them all."""
    counts, ranks = values.counts, np.cumsum(values.counts) / max(values.counts.sum(), 1)
    if len(counts) < FEWEST_DISTINCT:
        return np.zeros(len(values.codes), dtype=bool)
    low, high = values.levels[np.searchsorted(ranks, [0.25, 0.75])]
    with np.errstate(invalid="ignore"):
        is_far = (values.levels < low - FAR * (high - low)) | (values.levels > high + FAR * (high - low))
    return np.asarray(np.append(is_far | (counts > SPIKE * np.quantile(counts, 0.9)), False)[values.codes])


def _remainder(table: Array, position: int, others: list[int]) -> Block | None:
    """The residual of least squares of the first column on the fewest others, in double precision."""
    # A relative with many more gaps would take too many rows with it.
    usable = np.isfinite(table).mean(axis=0) >= np.isfinite(table[:, 0]).mean() / 2
    table, others = table[:, usable], [other for other, use in zip(others, usable[1:], strict=True) if use]
    complete = np.asarray(np.isfinite(table).all(axis=1))
    if complete.sum() < FEWEST_ROWS * table.shape[1]:
        return None
    table = table[complete] / np.maximum(np.abs(table[complete]).max(axis=0), 1e-300)
    table -= table.mean(axis=0)
    # The columns of R have the same sums of squares and products as the table's, in a few rows.
    small = np.asarray(np.linalg.qr(table, mode="r"))

    def fit(chosen: list[int]) -> tuple[Array, float]:
        coefficients = np.linalg.lstsq(small[:, chosen], small[:, 0], rcond=None)[0]
        return coefficients, float(np.sum((small[:, 0] - small[:, chosen] @ coefficients) ** 2))

    chosen, whole = list(range(1, table.shape[1])), float(small[:, 0] @ small[:, 0])
    for place in reversed(chosen.copy()):
        fewer = [other for other in chosen if other != place]
        if fewer and fit(fewer)[1] < 2 * fit(chosen)[1] + ROUNDING * whole:
            chosen = fewer
    if not chosen or not ROUNDING * whole < fit(chosen)[1] < SMALL_REMAINDER * whole:
        return None
    remainder = np.full(len(complete), np.nan)
    remainder[complete] = table[:, 0] - table[:, chosen] @ fit(chosen)[0]
    terms = basis(Values(Variable("", (), "number"), *pd.factorize(remainder, sort=True)), REMAINDER_TERMS)
    return Block(frozenset([position, *(others[place - 1] for place in chosen)]), terms)


def _agreement(one: Values, other: Values, are_related: bool) -> Array:
    """Whether a row has the same value in both; for related categories of other values, the usual pair of them."""
    if one.ordered != other.ordered:
        return np.zeros(len(one.codes), dtype=bool)
    same = np.append(pd.Index(other.levels).get_indexer(one.levels), -1)[one.codes]
    if one.ordered or not are_related or (same >= 0).any():
        return np.asarray((same >= 0) & (same == other.codes))
    fine, coarse = sorted((one, other), key=lambda values: -len(values.levels))
    pairs = pd.DataFrame({"fine": fine.codes, "coarse": coarse.codes})
    counts = pairs.groupby(["fine", "coarse"]).fine.transform("size")
    return np.asarray(counts == counts.groupby(pairs.fine).transform("max"))
