"""Columns that are copies overall but come apart in some segment or period."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np

from reportgen.arrays import Array
from reportgen.evidence import Divergence, Where
from reportgen.tables.variables import Values

COPIES = 0.6
FEWEST_ROWS = 20
PARTS = 10
MOST_LEVELS = 60
MOST_PAIRS = 300
MOST_SEGMENTING = 200
# Disagreement runs from 0 for copies to 1 for unrelated columns. These are checked on the copies of
# tests/test_checks.py, and against the clean tables of benchmarks/calibration.py.
APART, TOGETHER, TIMES = 0.25, 0.1, 8
THIRDS: tuple[Where, ...] = ("low", "middle", "high")


@dataclass(frozen=True)
class Segmenting:
    position: int | None
    by: str | None  # None for the order of the rows
    bins: Array
    labels: Array | None  # where the bins are levels that may be shown


def _segmentings(variables: list[Values], hidden: Collection[int]) -> Iterator[Segmenting]:
    for position, values in enumerate(variables[:MOST_SEGMENTING]):
        by_level = len(values.levels) <= (PARTS if values.ordered else MOST_LEVELS)
        if by_level and position not in hidden and values.variable.kind != "date":
            yield Segmenting(position, values.name, values.codes + 1, values.levels)
        elif values.ordered:
            yield Segmenting(position, values.name, values.bins(PARTS), None)


def _disagreement(one: Values, other: Values, correlation: float) -> Array:
    if one.ordered and other.ordered:
        return np.asarray((one.ranks - 0.5 - np.sign(correlation) * (other.ranks - 0.5)) ** 2 / (2 * one.ranks.var()))
    # For categories: whether a row lacks the coarser column's usual level for its level of the finer one.
    coarse, fine = sorted((v.bins(MOST_LEVELS) for v in (one, other)), key=lambda bins: bins.max())
    table = np.zeros((fine.max() + 1, coarse.max() + 1))
    np.add.at(table, (fine, coarse), 1)
    return np.asarray((table.argmax(axis=1)[fine] != coarse) / max(1 - table.sum(axis=0).max() / len(fine), 0.05))


def _worst(
    names: list[str], disagreement: Array, present: Array, segmenting: Segmenting
) -> tuple[float, Divergence | None]:
    counts = np.bincount(segmenting.bins, present)
    sums, squares = (np.bincount(segmenting.bins, present * disagreement**power) for power in (1, 2))
    means = sums / np.maximum(counts, 1)
    usual = float(np.min(means[counts >= max(FEWEST_ROWS, 0.05 * counts.sum())], initial=1))
    error = np.sqrt(np.maximum(squares / np.maximum(counts, 1) - means**2, 0) / np.maximum(counts, 1))
    apart = (counts >= FEWEST_ROWS) & (means > max(APART, TIMES * usual)) & (means - 3 * error > TIMES / 2 * usual)
    if (
        not apart.any()
        or (sums[~apart].sum() > TOGETHER * counts[~apart].sum())
        or counts[~apart].sum() < counts.sum() / 2
    ):
        return 0.0, None
    worst = int(np.argmax(np.where(apart, sums, 0)))
    level = None if segmenting.labels is None or not worst else segmenting.labels[worst - 1]
    where: Where = "missing" if not worst else "level" if level is not None else THIRDS[(worst - 1) * 3 // PARTS]
    label = None if level is None else f"{level:g}" if isinstance(level, float) else str(level)
    found = Divergence(names, segmenting.by, label, where, int(counts[apart].sum()))
    return float(sums[apart].sum() * means[worst]), found


def find_divergences(
    values: list[Values], correlation: Array, private: Collection[int], order: Array, time: str | None
) -> tuple[Divergence, ...]:
    """`order` is each row's place along `time`, or in the table."""
    strong = np.nonzero(np.triu((correlation > COPIES) | (correlation < -COPIES), 1))
    pairs = sorted(zip(*strong, strict=True), key=lambda pair: -abs(correlation[pair]))[:MOST_PAIRS]
    by_order = Segmenting(None, time, 1 + order * PARTS // (order.max() + 1), None)
    segmentings = [*_segmentings(values, private), by_order] if pairs else []
    found = []
    for first, second in pairs:
        one, other = values[first], values[second]
        if one.ordered != other.ordered:
            continue
        disagreement = _disagreement(one, other, float(correlation[first, second]))
        names, present = [one.name, other.name], (one.codes >= 0) & (other.codes >= 0)
        # A segment cut from the pair itself, or from a close relative, only picks out their extremes.
        outside = [
            s
            for s in segmentings
            if s.position is None or np.abs(correlation[s.position, [first, second]]).max() < COPIES
        ]
        found.append(max((_worst(names, disagreement, present, s) for s in outside), key=lambda worst: worst[0])[1])
    return tuple(filter(None, found))
