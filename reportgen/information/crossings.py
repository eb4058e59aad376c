"""Random effects for the cells of two variables, and random slopes for the levels of a category."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, product

import numpy as np

from reportgen.arrays import Array, renumbered
from reportgen.information.additive import Additive, Block, Design
from reportgen.information.bases import orthonormal
from reportgen.information.glm import Glm
from reportgen.information.selection import ENTRY_LEVEL
from reportgen.information.significance import Statistic, level_test
from reportgen.problem.problem import Rows
from reportgen.sampling import fold_numbers, other_folds_sums, stream
from reportgen.tables.variables import Values

MOST_CROSSED = 40
MOST_CROSSINGS = 12
MOST_BINS = 16
FOLDS = 10
# Checked on `crossed_categories` and `slopes_by_level`.
ROWS_PER_CELL = 20


def with_crossings(model: Additive, values: list[Values], rows: Rows, seed: int) -> Additive:
    """For a pair whose cells, or slopes by level, differ in no simple pattern: what each cell's other rows show."""
    usable = [v for v, one in enumerate(values) if one.variable.kind != "text" and len(one.levels) > 2]
    categories = [v for v in usable if _has_levels(values[v], len(rows))]
    categories = sorted(categories, key=lambda v: values[v].ordered)[:MOST_CROSSED]
    usable = [v for v in usable if values[v].ordered or len(values[v].levels) <= len(rows) / ROWS_PER_CELL]
    if len(usable) > MOST_CROSSED:
        usable = [v for v in usable if not values[v].ordered][:MOST_CROSSED]
    n_bins = int(np.clip(np.sqrt(len(rows) / ROWS_PER_CELL), 3, MOST_BINS))
    bins = {v: values[v].bins(n_bins if values[v].ordered else 60) for v in usable}
    lines = [v for v, one in enumerate(values) if len(model.design.bases[v]) and (one.ordered or len(one.levels) == 2)]
    slopes = [pair for pair in product(categories, lines[:MOST_CROSSED]) if pair[0] != pair[1]]
    level = ENTRY_LEVEL / max((len(usable) ** 2 / 2 + len(slopes)) * len(model.glms), 1)
    found = [one for glm in model.glms for one in _cell_crossings(glm, bins, level)]
    found += [one for glm in model.glms for one in _slope_crossings(glm, model.design, values, slopes, level)]
    if not found:
        return model
    folds = fold_numbers(rows.units, rows.strata, FOLDS, stream(seed, "crossings"))
    strongest = sorted(found, key=lambda one: -one.test.gain)[:MOST_CROSSINGS]
    return model.extended([crossing.block(folds) for crossing in strongest])


def _has_levels(values: Values, n_rows: int) -> bool:
    """Whole numbers may be codes. A few of them are covered by the cells."""
    n_levels = len(values.levels)
    return n_levels <= n_rows / 3 and (not values.ordered or (values.is_whole and n_levels > MOST_BINS))


@dataclass(frozen=True)
class _Crossing:
    """A random effect for each cell, which multiplies `factor`."""

    pair: tuple[int, int]
    cells: Array
    factor: Array | float
    asked: Array | slice  # the rows that `residual` and `variance` belong to
    residual: Array
    variance: Array
    test: Statistic

    def block(self, folds: Array) -> Block:
        """The effect's best linear predictor, from the other folds."""
        totals = np.zeros((2, len(self.cells)))
        totals[:, self.asked] = self.residual, self.variance
        sums, sizes = (other_folds_sums(self.cells, amounts, folds) for amounts in totals)
        shrunk = sums / (sizes + self.test.null_mean / self.test.gain * sizes[self.asked].mean() + 1e-12)
        return Block(frozenset(self.pair), orthonormal([shrunk * self.factor], len(shrunk), 0))


def _is_promising(cells: Array, residual: Array) -> bool:
    """A quick look, as if rows were independent, spares most pairs the full test."""
    sums, spread = np.bincount(cells, residual), np.bincount(cells, residual**2)
    return bool(sums @ sums - spread.sum() >= 2 * np.sqrt(spread @ spread))


def _less_means(residual: Array, variance: Array, margins: Sequence[Array]) -> Array:
    """What either variable explains alone is no interaction."""
    for margin in margins:
        means = np.bincount(margin, residual) / np.maximum(np.bincount(margin, variance), 1e-12)
        residual = residual - variance * means[margin]
    return residual


def _cell_crossings(glm: Glm, bins: dict[int, Array], level: float) -> Iterator[_Crossing]:
    asked, units, (residual, variance) = glm.outcome.rows, renumbered(glm.outcome.units), glm.full_residuals
    for first, second in combinations(bins, 2):
        cells = bins[first] * (bins[second].max() + 1) + bins[second]
        if _is_promising(cells[asked], residual):
            joint = _less_means(residual, variance, (bins[first][asked], bins[second][asked]))
            if (test := level_test(cells[asked], joint, variance, units)).p_value < level:
                yield _Crossing((first, second), cells, 1.0, asked, joint, variance, test)


def _slope_crossings(
    glm: Glm, design: Design, values: list[Values], pairs: list[tuple[int, int]], level: float
) -> Iterator[_Crossing]:
    asked, units, (residual, variance) = glm.outcome.rows, renumbered(glm.outcome.units), glm.full_residuals
    for category, number in pairs:
        cells, line = values[category].codes + 1, design.bases[number][0]
        line = line - (np.bincount(cells, line) / np.maximum(np.bincount(cells), 1))[cells]
        scores, information = residual * line[asked], variance * line[asked] ** 2
        if information.sum() > 1e-6 * variance.sum() and _is_promising(cells[asked], scores):
            test = level_test(cells[asked], scores, information, units)
            if test.p_value < level:
                yield _Crossing((category, number), cells, line, asked, scores, information, test)
