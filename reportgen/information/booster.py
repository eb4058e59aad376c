"""Cross-fitted boosted trees (Friedman 2001), grown on the additive model's residuals or from scratch."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from reportgen.arrays import Array, stacked
from reportgen.information import boosting_kernel as kernel
from reportgen.information.glm import LEAST_DISPERSION
from reportgen.information.outcomes import Outcome
from reportgen.problem.problem import Rows
from reportgen.sampling import fold_numbers, stream
from reportgen.tables.variables import Values

FOLDS = 3
MOST_ROUNDS = 200
MOST_TRAINING_ROWS = 12_000
MOST_LEVELS = 4_000
MANY_CELLS = 30_000_000  # for which halving the memory is worth compiling the kernel for a second type
# In dispersions for each level sorted, and in rows. Checked, like both recipes, by benchmarks/learner_race.py.
COST_PER_LEVEL, RIDGE_ROWS = 0.6, 5
LEAST_PROGRESS = 2e-4


@dataclass(frozen=True)
class Recipe:
    learning_rate: float
    split_cost: float  # in dispersions
    column_part: float  # that each round may use
    patience: int


# Residuals are mostly noise, so a split must gain about what the best of all candidates gains by chance.
ON_RESIDUALS = Recipe(learning_rate=0.3, split_cost=13, column_part=1.0, patience=6)
# From scratch, early stopping is restraint enough. A cost would also bar the many small splits that add up.
FROM_SCRATCH = Recipe(learning_rate=0.2, split_cost=0, column_part=0.5, patience=8)


@dataclass(frozen=True)
class Part:
    """Some of an outcome's rows."""

    outcome: Outcome
    places: Array  # of its rows in the booster's bins
    start: Array


@dataclass(frozen=True)
class Fold:
    held: Part
    trees: list[kernel.Tree]
    eta: Array  # of the held rows


@dataclass(frozen=True)
class Boosted:
    gain: Array  # each row's fall in deviance, from trees that did not see it
    folds: list[list[Fold]]  # for each outcome

    @property
    def columns(self) -> set[int]:
        """Those that some tree splits on."""
        return {int(f) for folds in self.folds for fold in folds for tree in fold.trees for f in tree[0] if f >= 0}

    def eta(self, outcome: int) -> Array:
        """Over all rows; zero on those that the outcome does not ask about."""
        eta = np.zeros(len(self.gain))
        for fold in self.folds[outcome]:
            eta[fold.held.outcome.rows] = fold.eta
        return eta


class Booster:
    def __init__(
        self, values: list[Values], rows: Rows, outcomes: list[Outcome], levels: dict[int, Array], seed: int
    ) -> None:
        """`levels` holds the codes of the numbers that turned out to be categories."""
        self.n_rows, self.seed = len(rows), seed
        n_bins = 63 if len(rows) < 5_000 or len(values) > 200 else 255
        coded = {v: codes for v, codes in levels.items() if values[v].ordered and codes.max() < MOST_LEVELS}
        lines = (
            coded[v] if v in coded else one.bins(n_bins if one.ordered else MOST_LEVELS) for v, one in enumerate(values)
        )
        bins = stacked(lines, len(rows), np.uint16)
        if bins.size > MANY_CELLS and bins.max() < 256:
            bins = bins.astype(np.uint8)
        self.widths = bins.max(axis=1).astype(np.int64) + 1
        self.is_category = np.array([v in coded or not one.ordered for v, one in enumerate(values)])
        self.readable = frozenset(
            v
            for v, one in enumerate(values)
            if one.variable.kind != "text" and np.ptp(bins[v]) and (one.ordered or len(one.levels) < len(rows) / 2)
        )
        fold_of = fold_numbers(rows.units, rows.strata, FOLDS, stream(seed, "booster folds"))
        priority = stream(seed, "booster rows").random(len(rows))
        # All folds and outcomes share the bins, in which the rows that train lie close together.
        order = np.argsort(priority)
        self._bins, places = bins.take(order, axis=1), np.argsort(order).astype(np.uint32)
        self._splits = [_split(outcome, places, fold_of, priority) for outcome in outcomes]
        # Drawn for every column, so that leaving one out changes nothing else.
        self._draws = stream(seed, "booster columns").random((MOST_ROUNDS, len(values)))

    def run(self, starts: Sequence[Array], columns: Collection[int], recipe: Recipe) -> Boosted:
        """`starts` holds each outcome's predictions before the first tree."""
        gain, kept = np.zeros(self.n_rows), []
        usable = np.array(sorted(self.readable.intersection(columns)), dtype=np.int64)
        for splits, start in zip(self._splits, starts, strict=True):
            parts = [
                [Part(outcome, places, start[chosen].astype(float)) for outcome, places, chosen in pair]
                for pair in splits
            ]
            kept.append(
                self._boost(parts, usable, recipe) if len(usable) else [Fold(held, [], held.start) for _, held in parts]
            )
            for fold in kept[-1]:
                held = fold.held.outcome
                gain[held.rows] += held.deviance(fold.held.start) - held.deviance(fold.eta)
        return Boosted(gain, kept)

    def _boost(self, parts: list[list[Part]], columns: Array, recipe: Recipe) -> list[Fold]:
        """Grow all folds in step, up to the round at which their held-out rows do best."""
        etas = [(training.start.copy(), held.start.copy()) for training, held in parts]
        trees: list[list[kernel.Tree]] = [[] for _ in parts]
        best, best_round, folds = np.inf, 0, []
        for number in range(MOST_ROUNDS):
            deviance = sum(held.outcome.deviance(eta).sum() for (_, held), (_, eta) in zip(parts, etas, strict=True))
            if deviance < best - LEAST_PROGRESS * abs(deviance):
                best, best_round = deviance, number
                folds = [Fold(p[1], list(grown), e[1].copy()) for p, grown, e in zip(parts, trees, etas, strict=True)]
            if number - best_round >= recipe.patience:
                break
            drawn = columns[self._draws[number, columns] < recipe.column_part]
            for (training, held), (eta, held_eta), grown in zip(parts, etas, trees, strict=True):
                grown.append(self._tree(training, eta, drawn if len(drawn) else columns, recipe))
                kernel.add_tree(self._bins, training.places, grown[-1], eta)
                kernel.add_tree(self._bins, held.places, grown[-1], held_eta)
            if recipe.column_part == 1 and all(grown[-1][0][0] < 0 for grown in trees):
                break
        return folds

    def _tree(self, training: Part, eta: Array, columns: Array, recipe: Recipe) -> kernel.Tree:
        outcome = training.outcome
        gradient, curvature = outcome.score(eta), outcome.curvature(eta)
        dispersion = max(float(gradient @ gradient / curvature.sum()), LEAST_DISPERSION)
        costs = dispersion * np.array([recipe.split_cost, COST_PER_LEVEL])
        stats, ridge = np.array([gradient, curvature]), RIDGE_ROWS * float(curvature.mean())
        feature, sides, value = kernel.grow(
            self._bins, training.places, self.widths, self.is_category, columns, stats, costs, ridge
        )
        largest = outcome.loss.link.largest_step
        return feature, sides, np.clip(recipe.learning_rate * value, -largest, largest)

    def shuffled_loss(self, boosted: Boosted, column: int) -> Array:
        """Each row's extra deviance when the trees get this column from another row."""
        loss, rng = np.zeros(self.n_rows), stream(self.seed, "booster shuffle")
        for fold in (fold for folds in boosted.folds for fold in folds):
            if using := [tree for tree in fold.trees if column in tree[0]]:
                # Only the lines that these trees read are copied, since a table may be wide.
                lines = np.unique([column, *(f for tree in using for f in tree[0] if f >= 0)])
                using = [(np.where(f < 0, f, np.searchsorted(lines, f)), sides, value) for f, sides, value in using]
                held, bins = fold.held.outcome, self._bins[lines].take(fold.held.places, axis=1)
                unchanged = fold.eta - _sum_of(using, bins)
                rng.shuffle(bins[np.searchsorted(lines, column)])
                moved = unchanged + _sum_of(using, bins)
                loss[held.rows] += held.deviance(moved) - held.deviance(fold.eta)
        return loss


def _split(
    outcome: Outcome, places: Array, fold_of: Array, priority: Array
) -> list[list[tuple[Outcome, Array, Array]]]:
    """For each fold, its training and its held rows: their outcome, and their places in the bins and in it."""
    rows, splits = np.arange(len(fold_of))[outcome.rows], []
    for number in range(FOLDS):
        training, held = np.flatnonzero(fold_of[rows] != number), np.flatnonzero(fold_of[rows] == number)
        if len(training) and len(held):
            training = training[priority[rows[training]] < MOST_TRAINING_ROWS / len(training)]
            training = training[np.argsort(places[rows[training]])]
            splits.append([(outcome.part(some, rows), places[rows[some]], some) for some in (training, held)])
    return splits


def _sum_of(trees: list[kernel.Tree], bins: Array) -> Array:
    eta, rows = np.zeros(bins.shape[1]), np.arange(bins.shape[1], dtype=np.uint32)
    for tree in trees:
        kernel.add_tree(bins, rows, tree, eta)
    return eta
