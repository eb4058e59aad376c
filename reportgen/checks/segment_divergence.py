"""Columns that are copies overall but come apart in some segment or period."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from reportgen.arrays import Array
from reportgen.checks.context import Context, outcome
from reportgen.checks.identifier import private_variables
from reportgen.report.results import Check, Fact

COPIES = 0.6
FEWEST_ROWS = 20
PARTS = 10
MOST_LEVELS = 60
MOST_PAIRS = 300
MOST_SEGMENTING = 200
# Disagreement runs from 0 for copies to 1 for unrelated columns.
APART, TOGETHER, TIMES = 0.25, 0.1, 8


@dataclass(frozen=True)
class Segmenting:
    position: int | None
    by: str | None  # None for the order of the rows
    bins: Array
    labels: Array | None  # where the bins are levels that may be shown


def _segmentings(context: Context) -> Iterator[Segmenting]:
    rows = context.problem.rows
    order = context.positions if rows.time is None else np.argsort(np.argsort(rows.time[context.positions]))
    hidden = private_variables(context.values, len(rows), context.entity_column)
    for position, values in enumerate(context.values[:MOST_SEGMENTING]):
        by_level = len(values.levels) <= (PARTS if values.ordered else MOST_LEVELS)
        if by_level and position not in hidden and values.variable.kind != "date":
            yield Segmenting(position, values.name, values.codes + 1, values.levels)
        elif values.ordered:
            yield Segmenting(position, values.name, values.bins(PARTS), None)
    yield Segmenting(None, context.problem.time, 1 + order * PARTS // (order.max() + 1), None)


def _disagreement(context: Context, first: int, second: int) -> Array:
    one, other = context.values[first], context.values[second]
    if one.ordered and other.ordered:
        return np.asarray(
            (one.ranks - 0.5 - np.sign(context.correlation[first, second]) * (other.ranks - 0.5)) ** 2
            / (2 * one.ranks.var())
        )
    # For categories: whether a row lacks the coarser column's usual level for its level of the finer one.
    coarse, fine = sorted((v.bins(MOST_LEVELS) for v in (one, other)), key=lambda bins: bins.max())
    table = np.zeros((fine.max() + 1, coarse.max() + 1))
    np.add.at(table, (fine, coarse), 1)
    return np.asarray((table.argmax(axis=1)[fine] != coarse) / max(1 - table.sum(axis=0).max() / len(fine), 0.05))


def _worst(disagreement: Array, present: Array, segmenting: Segmenting) -> tuple[float, dict[str, Fact]]:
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
        return 0.0, {}
    worst = int(np.argmax(np.where(apart, sums, 0)))
    level = None if segmenting.labels is None or not worst else segmenting.labels[worst - 1]
    finding: dict[str, Fact] = {
        "by": segmenting.by,
        "level": None if level is None else f"{level:g}" if isinstance(level, float) else str(level),
        "where": "missing"
        if not worst
        else "level"
        if level is not None
        else ("low", "middle", "high")[(worst - 1) * 3 // PARTS],
        "rows": int(counts[apart].sum()),
    }
    return float(sums[apart].sum() * means[worst]), finding


def check(context: Context) -> Check:
    strength = np.triu(np.abs(context.correlation), 1)
    pairs = sorted(zip(*np.nonzero(strength > COPIES), strict=True), key=lambda pair: -strength[pair])[:MOST_PAIRS]
    segmentings = list(_segmentings(context)) if pairs else []
    findings, involved = [], []
    for first, second in pairs:
        one, other = context.values[first], context.values[second]
        if one.ordered != other.ordered:
            continue
        disagreement, present = _disagreement(context, first, second), (one.codes >= 0) & (other.codes >= 0)
        # A segment cut from the pair itself, or from a close relative, only picks out their extremes.
        outside = [
            s
            for s in segmentings
            if s.position is None or np.abs(context.correlation[s.position, [first, second]]).max() < COPIES
        ]
        size, finding = max((_worst(disagreement, present, s) for s in outside), key=lambda found: found[0])
        if size:
            findings.append({"features": [one.name, other.name], **finding})
            involved += [int(first), int(second)]
    return outcome("segment_divergence", bool(findings), features=context.columns(involved), findings=findings)
