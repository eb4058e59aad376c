"""The boosted part of the reference learner: what trees find in the additive model's residuals, out of fold."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from reportgen.arrays import Array
from reportgen.information import boosting_kernel as kernel
from reportgen.information.additive import Additive
from reportgen.information.glm import LEAST_DISPERSION, Fit
from reportgen.information.outcomes import Outcome
from reportgen.problem.problem import Rows
from reportgen.sampling import fold_numbers, stream
from reportgen.tables.variables import Values

FOLDS = 3
MOST_ROUNDS = 120
PATIENCE = 6
MOST_TRAINING_ROWS = 16_000
MOST_LEVELS = 4_000
# A split must gain this many dispersions, plus twice the log of the number of columns: about what the best of all
# candidates gains by chance. Checked, like the ridge, on `sharp_shapes` and `hidden_interactions`.
CHANCE_GAIN = 7
RIDGE = 2.0


@dataclass
class Fold:
    training: Outcome
    training_bins: Array
    training_eta: Array
    held: Outcome
    held_bins: Array
    held_eta: Array
    trees: list[kernel.Tree]


@dataclass(frozen=True)
class Boosted:
    gain: Array  # each row's fall in deviance, from trees that did not see it
    columns: Sequence[int]
    folds: list[list[tuple[Fold, Array]]]  # for each outcome, its folds and their starting predictions


class Booster:
    def __init__(self, values: list[Values], rows: Rows, model: Additive, seed: int) -> None:
        self.outcomes, self.n_rows, self.seed = model.outcomes, len(rows), seed
        n_bins = 63 if len(rows) < 10_000 or len(values) > 200 else 127
        self.bins = [v.bins(n_bins if v.ordered else MOST_LEVELS).astype(np.uint16) for v in values]
        self.is_category = np.array([not v.ordered for v in values])
        for position, codes in model.design.levels.items():
            if values[position].ordered and codes.max() < MOST_LEVELS:  # numbers that turned out to be codes
                self.bins[position], self.is_category[position] = codes.astype(np.uint16), True
        self.readable = [
            position
            for position, v in enumerate(values)
            if v.variable.kind != "text"
            and np.ptp(self.bins[position])
            and (v.ordered or len(v.levels) < len(rows) / 2)
        ]
        self.fold_of = fold_numbers(rows.units, rows.strata, FOLDS, stream(seed, "booster folds"))
        self.priority = stream(seed, "booster rows").random(len(rows))

    def run(self, fits: list[Fit], columns: Sequence[int]) -> Boosted:
        gain, kept = np.zeros(self.n_rows), []
        if not columns:
            return Boosted(gain, columns, [])
        bins = np.column_stack([self.bins[column] for column in columns])
        edges = np.append(0, np.cumsum(bins.max(axis=0).astype(np.int64) + 1))
        for outcome, fit in zip(self.outcomes, fits, strict=True):
            folds = [self._fold(outcome, fit, bins, number) for number in range(FOLDS)]
            folds = [fold for fold in folds if len(fold.held.y) and len(fold.training.y)]
            starts = [fold.held_eta.copy() for fold in folds]
            rounds = _boost(folds, edges, self.is_category[list(columns)])
            for fold, start in zip(folds, starts, strict=True):
                del fold.trees[rounds:]
                gain[fold.held.rows] += fold.held.deviance(start) - fold.held.deviance(
                    _predict(fold, fold.held_bins, start)
                )
            kept.append(list(zip(folds, starts, strict=True)))
        return Boosted(gain, columns, kept)

    def _fold(self, outcome: Outcome, fit: Fit, bins: Array, number: int) -> Fold:
        rows = np.arange(self.n_rows)[outcome.rows]
        is_held = self.fold_of[rows] == number
        training = np.flatnonzero(~is_held)
        if len(training) > MOST_TRAINING_ROWS:
            training = training[self.priority[rows[training]] < MOST_TRAINING_ROWS / len(training)]

        def part(chosen: Array) -> tuple[Outcome, Array, Array]:
            return outcome.part(chosen, rows), bins[rows[chosen]], fit.eta[chosen].astype(float)

        return Fold(*part(training), *part(np.flatnonzero(is_held)), [])

    def split_columns(self, boosted: Boosted) -> list[int]:
        split = {
            int(f) for folds in boosted.folds for fold, _ in folds for tree in fold.trees for f in tree[0] if f >= 0
        }
        return [boosted.columns[position] for position in sorted(split)]

    def shuffled_loss(self, boosted: Boosted, column: int) -> Array:
        """Each row's extra deviance when the trees get this column from another row."""
        position, loss = list(boosted.columns).index(column), np.zeros(self.n_rows)
        rng = stream(self.seed, "booster shuffle")
        for fold, start in (pair for folds in boosted.folds for pair in folds):
            using = replace(fold, trees=[tree for tree in fold.trees if position in tree[0]])
            shuffled = fold.held_bins.copy()
            shuffled[:, position] = rng.permutation(shuffled[:, position])
            eta = _predict(fold, fold.held_bins, start)
            moved = _predict(using, shuffled, eta) - _predict(using, fold.held_bins, np.zeros(len(eta)))
            loss[fold.held.rows] += fold.held.deviance(moved) - fold.held.deviance(eta)
        return loss


def _predict(fold: Fold, bins: Array, start: Array) -> Array:
    eta = start.copy()
    for tree in fold.trees:
        kernel.add_tree(bins, tree, eta)
    return eta


def _boost(folds: list[Fold], edges: Array, is_category: Array) -> int:
    """Grow all folds in step, and return the number of rounds at which their held-out rows did best."""
    widest = int(np.diff(edges).max())
    chance = CHANCE_GAIN + 2 * np.log(len(is_category))
    best, best_round = sum(fold.held.deviance(fold.held_eta).sum() for fold in folds), 0
    for round_number in range(1, MOST_ROUNDS + 1):
        for fold in folds:
            outcome = fold.training
            gradient, curvature = outcome.score(fold.training_eta), outcome.curvature(fold.training_eta)
            dispersion = max(float(gradient @ gradient / curvature.sum()), LEAST_DISPERSION)
            tree = (
                np.empty(kernel.SPLITS, np.int64),
                np.zeros((kernel.SPLITS, widest), np.uint8),
                np.empty(kernel.NODES),
            )
            stats = np.column_stack([gradient, curvature])
            kernel.grow(fold.training_bins, edges, is_category, stats, chance * dispersion, RIDGE, tree)
            np.clip(tree[2], -outcome.loss.link.largest_step, outcome.loss.link.largest_step, out=tree[2])
            kernel.add_tree(fold.training_bins, tree, fold.training_eta)
            kernel.add_tree(fold.held_bins, tree, fold.held_eta)
            fold.trees.append(tree)
        deviance = sum(fold.held.deviance(fold.held_eta).sum() for fold in folds)
        if deviance < best * (1 - 1e-4):
            best, best_round = deviance, round_number
        if round_number - best_round >= PATIENCE or all(fold.trees[-1][0][0] < 0 for fold in folds):
            break
    return best_round
