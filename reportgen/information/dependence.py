"""Noticing rows that are not independent: repeated entities, and runs in time."""

from collections.abc import Iterator

import numpy as np

from reportgen.arrays import Array, renumbered
from reportgen.information.significance import level_test
from reportgen.tables.variables import Values

FEWEST_UNITS = 25
FEWEST_FEATURE_LEVELS = 50
BLOCKS_IN_DECLARED_TIME = 200
MOST_COMPANIONS = 60
MOST_CANDIDATES = 40
# These decide what is an entity key. Checked on `undeclared_panel`, and against `many_levels` and `codes_and_cycles`.
MOST_DISTINCT = 0.98  # of the rows
LARGEST_ENTITY = 0.2  # of the rows
LEAST_REPEATED, LEAST_REPEATED_IF_MEASURED = 0.2, 0.03  # of the rows
MOST_ON_BOTH_SIDES = 0.02  # of the entities, if the split follows them
MOST_VARIANCE_WITHIN, MOST_VARIANCE_WITHIN_IF_MEASURED = 0.5, 0.02  # of a trait that goes with the key
LEAST_ROUGHNESS = 0.5  # of such a trait along a numeric key
SHARED_RESIDUALS = 1e-4  # a p-value
# The z-scores at which neighbouring runs of rows are dependent at all, and still dependent; and how many such runs
# make a block. Checked on `slow_drift`.
DEPENDENT, STILL_DEPENDENT, RUNS_IN_A_BLOCK = 3.7, 2.5, 6


def entity_candidates(
    columns: list[Values], features: list[Values], is_training: Array
) -> Iterator[tuple[Values, bool]]:
    """Columns whose rows share other traits, as an entity's do, or that the split follows; and whether it does."""
    n_rows = len(is_training)
    repeated = [
        v for v in columns if FEWEST_UNITS <= len(v.levels) <= MOST_DISTINCT * n_rows and v.variable.kind != "text"
    ]
    # The finest first, since a finer key may stand for a coarser one, and names before measurements.
    repeated.sort(key=lambda v: (-len(v.levels), v.ordered))
    for key in repeated[:MOST_CANDIDATES]:
        codes = key.codes + 1
        counts = np.bincount(codes)
        # A measurement is a key only where whole rows repeat with it, and then a few such rows are enough.
        measured = key.ordered and bool(np.any(key.levels % 1))
        least_repeated = LEAST_REPEATED_IF_MEASURED if measured else LEAST_REPEATED
        if counts.max() > LARGEST_ENTITY * n_rows or (counts[codes] > 1).mean() < least_repeated:
            continue
        in_training = np.bincount(codes, is_training)
        on_both_sides = ((in_training > 0) & (in_training < counts))[counts > 1]
        split_by_it = 0 < is_training.mean() < 1 and not key.ordered and on_both_sides.mean() < MOST_ON_BOTH_SIDES
        companions = [
            v for v in features if v is not key and v.ordered and len(v.levels) >= min(len(key.levels) / 3, 20)
        ]
        # A feature of a few dozen levels is more likely a category with an effect of its own.
        if not split_by_it and len(key.levels) < FEWEST_FEATURE_LEVELS and any(key is v for v in features):
            continue
        # A year or a distance goes loosely with much. A number that the model reads has to fix a trait exactly.
        exactly = measured or (key.ordered and any(key is v for v in features))
        if split_by_it or any(_goes_with(key, codes, counts, other, exactly) for other in companions[:MOST_COMPANIONS]):
            yield key, bool(split_by_it)


def _goes_with(key: Values, codes: Array, counts: Array, other: Values, exactly: bool) -> bool:
    ranks = other.ranks - 0.5
    means = np.bincount(codes, ranks) / np.maximum(counts, 1)
    within = np.sum((ranks - means[codes]) ** 2) / max(len(codes) - int(np.count_nonzero(counts)), 1)
    if within > (MOST_VARIANCE_WITHIN_IF_MEASURED if exactly else MOST_VARIANCE_WITHIN) * ranks.var():
        return False
    # A smooth function of a number, such as the year of birth from an age, shows no entity.
    steps = np.diff(means[counts > 0])
    return not key.ordered or bool(np.mean(steps**2) > LEAST_ROUGHNESS * means[counts > 0].var())


def shares_residuals(key: Values, residual: Array, variance: Array) -> bool:
    return level_test(key.codes + 1, residual, variance, np.arange(len(residual))).p_value < SHARED_RESIDUALS


def intraclass_correlation(key: Values, residual: Array, variance: Array) -> float:
    """The mean product of two residuals that share the key, over their mean square."""
    codes, spread = key.codes + 1, np.sqrt(variance)
    products, pairs = (np.sum(np.bincount(codes, terms) ** 2) - terms @ terms for terms in (residual, spread))
    return float(products / max(pairs, 1e-300) / max(residual @ residual / variance.sum(), 1e-300))


def blocks_needed(residual: Array, y: Array) -> int:
    """How many blocks to cut these ordered rows into, or 0 if neighbours are independent."""
    changes = np.diff(y)
    sorted_by_target = (
        min((changes > 0).sum(), (changes < 0).sum()) <= 2 or np.count_nonzero(changes) < 2 * len(set(y[:5000])) <= 100
    )
    if sorted_by_target:
        return 0
    evidence = {}
    for length in 2 ** np.arange(int(np.log2(max(len(residual) / 20, 1))) + 1):
        sums = np.add.reduceat(residual - residual.mean(), np.arange(0, len(residual), length))
        products = sums[1:] * sums[:-1]
        evidence[int(length)] = products.sum() / np.sqrt(
            max(products @ products, np.mean(sums**2) ** 2 * len(products), 1e-30)
        )
    if max(evidence.values()) < DEPENDENT:
        return 0
    reach = max(length for length, z in evidence.items() if z > STILL_DEPENDENT)
    return int(np.clip(len(residual) / (RUNS_IN_A_BLOCK * reach), min(FEWEST_UNITS + 5, len(residual) // 3), 1000))


def block_numbers(position: Array, n_blocks: int) -> Array:
    """Runs of about equal length along `position`; rows at the same moment stay together."""
    _, moment, counts = np.unique(position, return_inverse=True, return_counts=True)
    return renumbered(((np.cumsum(counts) - counts) * n_blocks // len(position))[moment])
