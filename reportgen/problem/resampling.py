"""Noticing training rows that were resampled by class, so that only real rows count, each class at its real rate."""

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.neighbors import NearestNeighbors
from sklearn.utils import gen_batches

from reportgen.arrays import Array, evenly_spaced, take_rows
from reportgen.problem.problem import Rows
from reportgen.report.results import Note
from reportgen.tables.variables import as_numbers, hashable

# Class rates differ if a χ² test says so at this level, and one of them by this factor. A class is oversampled if its
# training rows are this much likelier than held-out ones to have the nearer neighbour, beyond what the others show.
# All are checked on the resampled tables of tests/test_resampling.py.
RATES_DIFFER, RATE_FACTOR, CLUMPED = 1e-4, 1.25, 0.12
# A few find most made-up rows quickly. Those that crowd around one real row need more.
NEIGHBOURS = (10, 60)
# One less the cosine at which a row lies between two others, and the part of a class that does so after SMOTE.
STRAIGHT, BLENDED = 1e-7, 0.1
# Without a few columns of this many values, real rows tie too often for made-up ones to stand out.
FEWEST_MEASUREMENTS, FINE = 3, 100
MOST_COLUMNS, MOST_QUERIES, MOST_SEARCHED = 50, 400, 30_000


def real_weights(rows: Rows, n_training: int) -> tuple[Array, list[Note]]:
    """A factor on each row's weight: zero for a made-up row, or else what brings its class to the held-out rate."""
    factor, classes, is_training = np.ones(len(rows)), rows.strata, np.arange(len(rows)) < n_training
    ratio = _rate_ratios(classes, is_training, factor)
    if ratio is None:
        return _without_blends(rows)
    points, is_measured = _points(rows.X)
    n_fine = sum(len(np.unique(column)) >= FINE for column in points[~is_training].T)
    usual = _clumping(points, classes == ratio.argmin(), is_training, factor)

    def is_clumped(label: int) -> bool:
        return _clumping(points, classes == label, is_training, factor) > max(usual, 0.5) + CLUMPED

    oversampled = [label for label in np.flatnonzero(ratio > RATE_FACTOR * ratio.min()).tolist() if is_clumped(label)]
    for label in oversampled:
        members = np.flatnonzero((classes == label) & is_training)
        factor[members] = _originals(points[members], is_measured)
    if n_fine < FEWEST_MEASUREMENTS or any(map(is_clumped, oversampled)):
        # Leaving out only those classes would make every drift between the two tables look like an effect.
        return 1.0 * ~is_training, [Note(code="training_unused")]
    made_up = int(np.count_nonzero(factor == 0))
    notes = [Note(code="made_up_rows", facts={"rows": made_up})] if made_up else []
    if (ratio := _rate_ratios(classes, is_training, factor)) is not None:
        factor[is_training] /= ratio[classes[is_training]]
        notes.append(Note(code="class_rates"))
    return factor, notes


def _without_blends(rows: Rows) -> tuple[Array, list[Note]]:
    """For a table that was oversampled as a whole: one class is full of rows between others, and another is not."""
    factor, classes = np.ones(len(rows)), [np.flatnonzero(rows.strata == label) for label in np.unique(rows.strata)]
    classes = [members for members in classes if 10 * NEIGHBOURS[0] < len(members) <= MOST_SEARCHED]
    if len(classes) < 2:
        return factor, []
    points, is_measured = _points(rows.X)
    if is_measured.sum() < FEWEST_MEASUREMENTS:
        return factor, []
    distinct = [np.unique(points[members][:, is_measured], axis=0) for members in classes]
    between = [_lies_between_neighbours(some, NEIGHBOURS[0], MOST_QUERIES).mean() for some in distinct]
    for members, part in zip(classes, between, strict=True):
        if part > BLENDED and min(between) < BLENDED / 10:
            factor[members] = _originals(points[members], is_measured)
    made_up = int(np.count_nonzero(factor == 0))
    return factor, [Note(code="made_up_rows", facts={"rows": made_up, "held_out": True})] if made_up else []


def _rate_ratios(classes: Array, is_training: Array, factor: Array) -> Array | None:
    """Each class's rate in training over its rate among the held-out rows, unless they agree."""
    counts = np.array([np.bincount(classes, factor * side) for side in (is_training, ~is_training)])
    present = counts.min(axis=0) > 0
    if present.sum() < 2 or stats.chi2_contingency(counts[:, present]).pvalue > RATES_DIFFER:
        return None
    rates = counts / counts.sum(axis=1, keepdims=True)
    ratio = np.where(present, rates[0] / np.maximum(rates[1], 1e-300), 1.0)
    return ratio if ratio.max() > RATE_FACTOR * ratio.min() else None


def _points(X: pd.DataFrame) -> tuple[Array, Array]:
    """The columns with most values, standardised; and which of them are measurements, which nothing has rounded."""

    def numbers(column: pd.Series) -> Array:
        return as_numbers(column) if column.dtype.kind in "fiub" else pd.factorize(hashable(column))[0].astype(float)

    sample = take_rows(X, evenly_spaced(len(X), 2000))
    names = sorted(X, key=lambda name: -len(np.unique(numbers(sample[name]))))[:MOST_COLUMNS]
    points, is_measured = np.empty((len(X), len(names))), np.empty(len(names), dtype=bool)
    for position, name in enumerate(names):
        values = np.nan_to_num(numbers(X[name]), posinf=0, neginf=0)
        points[:, position] = (values - values.mean()) / max(values.std(), 1e-150)
        is_measured[position] = np.mean(values != np.trunc(values)) > 0.2
    return points, is_measured


def _clumping(points: Array, in_class: Array, is_training: Array, factor: Array) -> float:
    """The chance that a training row is nearer to another than a held-out row is. For real rows it is a half."""
    trained, held = points[in_class & is_training & (factor > 0)], points[in_class & ~is_training]
    if len(trained) < 2 or not len(held):
        return 0.5
    index = NearestNeighbors(algorithm="brute").fit(trained)
    own = index.kneighbors(trained[evenly_spaced(len(trained), MOST_QUERIES)], 2)[0][:, 1]
    new = index.kneighbors(held[evenly_spaced(len(held), MOST_QUERIES)], 1)[0][:, 0]
    return float(stats.mannwhitneyu(new.round(5), own.round(5)).statistic / len(own) / len(new))


def _originals(points: Array, is_measured: Array) -> Array:
    """The rows that neither repeat an earlier one nor lie on the line between two others, as SMOTE's do."""
    kept = np.unique(points, axis=0, return_index=True)[1]
    for n_neighbours in NEIGHBOURS:
        while is_measured.sum() >= FEWEST_MEASUREMENTS and 2 < len(kept) <= MOST_SEARCHED:
            between = _lies_between_neighbours(points[kept][:, is_measured], n_neighbours, len(kept))
            if not between.any():
                break
            kept = kept[~between]
    return np.isin(np.arange(len(points)), kept)


def _lies_between_neighbours(points: Array, n_neighbours: int, n_asked: int) -> Array:
    asked, cosines = points[evenly_spaced(len(points), n_asked)], []
    index = NearestNeighbors(n_neighbors=min(n_neighbours + 1, len(points))).fit(points)
    for some in gen_batches(len(asked), MOST_QUERIES):
        ways = points[index.kneighbors(asked[some], return_distance=False)] - asked[some, None]
        ways /= np.maximum(np.linalg.norm(ways, axis=2, keepdims=True), 1e-300)
        cosines.append((ways @ ways.transpose(0, 2, 1)).min(axis=(1, 2)))
    return np.concatenate(cosines) < STRAIGHT - 1
