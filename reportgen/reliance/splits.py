"""Which rows train a copy of the model, and which score it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from reportgen.arrays import Array
from reportgen.errors import Unavailable, calling
from reportgen.models.model import Model
from reportgen.models.refitting import Training, refit
from reportgen.problem.problem import Problem, Rows
from reportgen.sampling import fold_numbers, stream

FOLDS = 3
ENOUGH_RARE_ROWS = 400


@dataclass(frozen=True)
class Split:
    train: Array
    test: Array


def cross_fitting(problem: Problem) -> list[Split]:
    """Folds of whole units; with a declared time, each fold is scored by a model trained on earlier rows."""
    rows = problem.rows
    if rows.time is None or len(np.unique(rows.time)) < 2:
        folds = fold_numbers(rows.units, rows.strata, FOLDS, stream(problem.settings.seed, "folds"))
        splits = [Split(np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)) for fold in range(FOLDS)]
    else:
        later = rows.time[rows.time > rows.time.min()]
        starts = np.unique(np.quantile(later, [0.4, 0.6, 0.8], method="lower"))
        periods = zip(starts, [*starts[1:], np.inf], strict=True)
        splits = [_before(problem, start, end) for start, end in periods][::-1]
    return [_with_every_class(split, rows) for split in splits]


def _before(problem: Problem, start: float, end: float) -> Split:
    rows = problem.rows
    assert rows.time is not None
    earlier, tested = rows.time < start, (rows.time >= start) & (rows.time < end)
    if problem.entity is not None:
        # A third of the period's entities is scored, and none of their earlier rows trains.
        present = np.unique(rows.units[tested])
        chosen = stream(problem.settings.seed, "entities").choice(present, max(1, len(present) // FOLDS), replace=False)
        others = ~np.isin(rows.units, chosen)
        if (earlier & others).any():
            earlier, tested = earlier & others, tested & ~others
    return Split(np.flatnonzero(earlier), np.flatnonzero(tested))


def _with_every_class(split: Split, rows: Rows) -> Split:
    unseen = ~np.isin(rows.strata[split.test], rows.strata[split.train])
    if unseen.mean() > 0.5:
        return split
    return Split(np.union1d(split.train, split.test[unseen]), split.test[~unseen])


def refit_split(problem: Problem) -> Split:
    """The one split that all comparisons between refits share."""
    if problem.unseen == "train":
        return Split(problem.training_positions, problem.data_positions)
    return cross_fitting(problem)[0]


def thinned(problem: Problem, positions: Array, most: int, number: int = 0, exactly: bool = False) -> Array:
    """About `most` of the training rows, evenly by class; up to ten times as many if a class would get too few."""
    strata = problem.rows.strata[positions]
    counts = np.bincount(strata)
    most = int(
        np.clip(
            ENOUGH_RARE_ROWS * len(positions) / max(len(positions) - counts.max(), 1) * (len(counts) > 1),
            most,
            most if exactly else 10 * most,
        )
    )
    if len(positions) <= most:
        return positions
    rng = stream(problem.settings.seed, "training rows", number)
    sizes = np.minimum(counts, np.maximum(counts * most // len(positions), 5))
    return np.sort(np.concatenate([rng.choice(positions[strata == c], n, replace=False) for c, n in enumerate(sizes)]))


def scored_rows(problem: Problem, positions: Array, most: int | None = None) -> Rows:
    most = most or problem.settings.work.scored_rows
    # Very wide tables get fewer rows, so that the work grows with the columns and not with their square.
    most = int(np.clip(most * 200 / problem.rows.X.shape[1], most / 5, most))
    return problem.rows.sample(positions, most, stream(problem.settings.seed, "scored rows"))


def train_copy(problem: Problem, rows: Rows, seed: int, most_trees: int, **edits: Any) -> Model:
    weight = None if problem.weight_scale is None else rows.weight * problem.weight_scale
    return refit(
        problem.model, Training(rows.X, rows.y, rows.y_given, weight, rows.offset), seed, most_trees=most_trees, **edits
    )


def predictions(copy: Model, rows: Rows) -> Array:
    with calling(copy.final.estimator, "predict", "refit_failed"):
        outputs = copy.offset_adder(rows.offset)(copy.predict(rows.X))
    if not np.isfinite(outputs).all():
        raise Unavailable("refit_failed", f"NaN or infinity from {copy.final.title}.predict")
    return outputs
