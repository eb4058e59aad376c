"""Seeded choices of rows that respect classes and units."""

import zlib

import numpy as np

from reportgen.arrays import Array, renumbered


def stream(seed: int, purpose: str, number: int = 0) -> np.random.Generator:
    """An independent random stream, so that no result depends on the order in which work is done."""
    return np.random.default_rng([seed, zlib.crc32(purpose.encode()), number])


def balanced_sample(classes: Array, most: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """At most `most` rows, thinning the common classes first, and the weight that undoes the thinning."""
    if len(classes) <= most:
        return np.arange(len(classes)), np.ones(len(classes))
    counts = np.bincount(classes)
    # Rare classes are kept whole, but only up to a quarter of an even split: even sampling wastes common rows.
    quota = np.minimum(counts, np.maximum(counts * most / len(classes), most / (4 * len(counts))))
    quota = np.maximum(np.minimum(counts, 1), quota * most / quota.sum()).astype(int)
    chosen = [rng.choice(np.flatnonzero(classes == c), size, replace=False) for c, size in enumerate(quota) if size]
    rows = np.sort(np.concatenate(chosen))
    return rows, (counts / np.maximum(quota, 1))[classes[rows]]


def fold_numbers(units: Array, classes: Array, n_folds: int, rng: np.random.Generator) -> Array:
    """A fold for each row: whole units, dealt out so that every class is spread over the folds."""
    units = renumbered(units)
    rarest = np.full(units.max() + 1, np.inf)
    np.minimum.at(rarest, units, np.bincount(classes)[classes] + classes / (classes.max() + 1))
    folds = np.empty(len(rarest), dtype=np.intp)
    folds[np.lexsort((rng.random(len(rarest)), rarest))] = np.arange(len(rarest)) % n_folds
    return folds[units]


def other_folds_sums(keys: Array, amounts: Array, folds: Array) -> Array:
    """For each row, the sum of `amounts` over the rows of other folds that share its key."""
    cells = keys * (folds.max() + 1) + folds
    return np.asarray(np.bincount(keys, amounts)[keys] - np.bincount(cells, amounts)[cells])
