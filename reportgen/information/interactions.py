"""Terms for effects that appear only in combination.

Trees find an interaction only through a main effect or by luck. These searches try every one.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain, combinations

import numpy as np
from scipy import special

from reportgen.arrays import Array, renumbered
from reportgen.information.additive import Additive, Block, Design
from reportgen.information.bases import orthonormal
from reportgen.information.glm import Glm
from reportgen.information.selection import ENTRY_LEVEL
from reportgen.information.significance import Statistic, level_test
from reportgen.problem.problem import Rows
from reportgen.sampling import fold_numbers, other_folds_sums, stream
from reportgen.tables.variables import Values

MOST_PRODUCTS = 80
MOST_FACTORS = 600
MOST_FACTORS_FOR_TRIPLES = 40
MOST_CROSSED = 40
MOST_CROSSINGS = 12
FOLDS = 10
# Checked on `hidden_interactions` and `crossed_categories`.
ROWS_PER_PRODUCT = 25
ROWS_PER_CELL = 20


def with_products(model: Additive, values: list[Values], effective_rows: float) -> Additive:
    """Products of two or three variables' leading terms that explain the residuals beyond doubt."""
    owners, factors, n_lines = _factors(model.design, values)
    if len(set(owners)) < 2:
        return model
    n_triples = n_lines**3 // 6 if n_lines <= MOST_FACTORS_FOR_TRIPLES else 0
    level = ENTRY_LEVEL / (len(owners) ** 2 / 2 + n_triples) / len(model.glms)
    room = int(min(effective_rows / ROWS_PER_PRODUCT, MOST_PRODUCTS))
    tried: set[tuple[int, ...]] = set()
    for _ in range(3):
        scores = dict(sorted(_scan(model, factors, n_lines if n_triples else 0, level), key=lambda pair: pair[1]))
        fresh = [key for key in sorted(scores, key=lambda key: -scores[key]) if key not in tried]
        fresh = [key for key in fresh if len({owners[i] for i in key}) == len(key)]
        found = []
        for key in fresh[: max(room - len(model.design.products), 0)]:
            term = np.prod(factors[list(key)], axis=0, keepdims=True)
            term = (term - term.mean()) / max(float(term.std()), 1e-6)
            # The scan took rows as independent and ignored the other terms; this test does neither.
            if model.outside_test(term, model.fits()).p_value < level:
                found.append(Block(frozenset(owners[i] for i in key), term))
                tried.add(key)
        if not found:
            break
        model = _extended(model, found)
    return model


def _factors(design: Design, values: list[Values]) -> tuple[list[int], Array, int]:
    """Each variable's first term, then further leading terms while there is room; and how many are first terms."""
    lines = [(v, 0) for v, terms in enumerate(design.bases) if len(terms)]
    depth = [
        min(len(terms), 2 + (v.codes.min() < 0) if v.ordered else 8)
        for v, terms in zip(values, design.bases, strict=True)
    ]
    further = [(v, term) for term in range(1, 8) for v in range(len(values)) if term < depth[v]]
    chosen = lines + further[: max(MOST_FACTORS - len(lines), 0)]
    return [v for v, _ in chosen], np.array([design.bases[v][term] for v, term in chosen]), len(lines)


def _scan(model: Additive, factors: Array, n_lines: int, level: float) -> Iterator[tuple[tuple[int, ...], float]]:
    threshold = -special.ndtri(level / 2)
    for glm, fit in zip(model.glms, model.fits(), strict=True):
        outcome = glm.outcome
        terms = factors[:, outcome.rows]
        squares = terms * terms
        residual = outcome.score(fit.eta).astype(np.float32)
        implied = outcome.weight * outcome.curvature(fit.eta) * glm.dispersion(fit.pearson, len(fit.active))
        spread = ((residual**2 + implied) / 2).astype(np.float32)
        firsts = chain([()], ((first,) for first in range(n_lines - 2)))
        for first in firsts:
            part = slice(first[0] + 1, n_lines) if first else slice(0, len(terms))
            lead = terms[first[0]] if first else np.float32(1)
            score = (terms[part] * (residual * lead)) @ terms[part].T
            z = np.abs(score) / np.sqrt((squares[part] * (spread * lead * lead)) @ squares[part].T + 1e-12)
            for i, j in zip(*np.nonzero(np.triu(z, 1) > threshold), strict=True):
                yield (*first, int(i + part.start), int(j + part.start)), float(z[i, j])


def with_crossings(model: Additive, values: list[Values], rows: Rows, seed: int) -> Additive:
    """For a pair whose cells differ in no simple pattern, one term: what the other rows of each cell show."""
    usable = [v for v, one in enumerate(values) if one.variable.kind != "text" and len(one.levels) > 2]
    usable = [v for v in usable if values[v].ordered or len(values[v].levels) <= len(rows) / ROWS_PER_CELL]
    if len(usable) > MOST_CROSSED:
        usable = [v for v in usable if not values[v].ordered][:MOST_CROSSED]
    n_bins = int(np.clip(np.sqrt(len(rows) / ROWS_PER_CELL), 3, 16))
    bins = {v: values[v].bins(n_bins if values[v].ordered else 60) for v in usable}
    level = ENTRY_LEVEL / max(len(usable) ** 2 / 2 * len(model.glms), 1)
    found = sorted((one for glm in model.glms for one in _crossings(glm, bins, level)), key=lambda one: -one.test.gain)
    if not found:
        return model
    folds = fold_numbers(rows.units, rows.strata, FOLDS, stream(seed, "crossings"))
    return _extended(model, [crossing.block(folds) for crossing in found[:MOST_CROSSINGS]])


@dataclass(frozen=True)
class _Crossing:
    pair: tuple[int, int]
    cells: Array
    asked: Array | slice  # the rows that `residual` and `variance` belong to
    residual: Array
    variance: Array
    test: Statistic

    def block(self, folds: Array) -> Block:
        totals = np.zeros((2, len(self.cells)))
        totals[:, self.asked] = self.residual, self.variance
        sums, sizes = (other_folds_sums(self.cells, amounts, folds) for amounts in totals)
        shrunk = sums / (sizes + self.test.null_mean / self.test.gain * sizes[self.asked].mean() + 1e-12)
        return Block(frozenset(self.pair), orthonormal([shrunk], len(shrunk), 0))


def _crossings(glm: Glm, bins: dict[int, Array], level: float) -> Iterator[_Crossing]:
    asked, units, (residual, variance) = glm.outcome.rows, renumbered(glm.outcome.units), glm.full_residuals
    squares = residual**2
    for first, second in combinations(bins, 2):
        cells = bins[first] * (bins[second].max() + 1) + bins[second]
        # A quick look, as if rows were independent, spares most pairs the full test.
        sums, spread = np.bincount(cells[asked], residual), np.bincount(cells[asked], squares)
        if sums @ sums - spread.sum() < 2 * np.sqrt(spread @ spread):
            continue
        # What either variable explains alone is no interaction.
        joint = residual
        for margin in (bins[first][asked], bins[second][asked]):
            means = np.bincount(margin, joint) / np.maximum(np.bincount(margin, variance), 1e-12)
            joint = joint - variance * means[margin]
        test = level_test(cells[asked], joint, variance, units)
        if test.p_value < level:
            yield _Crossing((first, second), cells, asked, joint, variance, test)


def _extended(model: Additive, blocks: list[Block]) -> Additive:
    adjusted = model.design.adjusted.union(*(block.owners for block in blocks))
    return Additive(
        replace(model.design, adjusted=adjusted, products=model.design.products + blocks), model.outcomes, model
    )
