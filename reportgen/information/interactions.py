"""Terms for effects that appear only in combination. Each kind is searched for in the residuals, under one rule:
a term enters if its score test is significant at ENTRY_LEVEL, shared among all the candidates of its kind.

Trees find an interaction only through a main effect or by luck. These searches try every one.
"""

from collections.abc import Collection, Iterator
from itertools import chain, combinations

import numpy as np
from scipy import special

from reportgen.arrays import Array, stacked
from reportgen.information.additive import NONE, Additive, Block, Design, Variables
from reportgen.information.bases import orthonormal
from reportgen.information.contrasts import contrasts
from reportgen.information.crossings import with_crossings
from reportgen.information.glm import Fit
from reportgen.information.relatives import Associations
from reportgen.information.selection import ENTRY_LEVEL
from reportgen.information.significance import Statistic
from reportgen.parallel import Workers
from reportgen.problem.problem import Rows
from reportgen.tables.packing import PackedList, packed
from reportgen.tables.variables import Values

MOST_PRODUCTS = 80
MOST_FACTORS = 600
MOST_FACTORS_FOR_TRIPLES = 40
Tile = tuple[int, Array, Array]  # the number of its first factor, the factors, and their squares
MOST_CONTRASTS = 8
MOST_RIVAL_FACTORS, MOST_RIVAL_TERMS = 20, 3
# Checked on `hidden_interactions`.
ROWS_PER_PRODUCT = 25
# Products of a variable's relatives are kept as its rivals if they do this much of its work.
# Checked on `derived_columns`.
RIVAL_PART = 0.5
# The effects that may multiply: so many, each significant by itself at this level. Checked on `multiplying`.
MOST_MULTIPLYING, MULTIPLYING_LEVEL = 8, 0.05


def with_interactions(
    model: Additive,
    values: list[Values],
    rows: Rows,
    effective_rows: float,
    associations: Associations,
    alpha: float,
    seed: int,
    workers: Workers,
) -> tuple[Additive, float]:
    """The model with every kind of term, and the deviance removed by those that only approximate an interaction."""
    plain = with_contrasts(model, values, associations, workers)
    model = with_multiplying_effects(
        with_products(plain, values, effective_rows, workers), plain, effective_rows, workers
    )
    model = with_crossings(model, values, rows, seed)
    removed = max(plain.deviance() - model.deviance(), 0)
    return with_rivals(model, values, associations.relatives, alpha, workers), removed


def with_contrasts(model: Additive, values: list[Values], associations: Associations, workers: Workers) -> Additive:
    """The strongest first, and each tested again once the stronger ones are in."""
    candidates = list(contrasts(values, associations.relatives, associations.r2, workers))
    level = ENTRY_LEVEL / max(len(candidates), 1)
    for _ in range(MOST_CONTRASTS):
        tests = workers.map(lambda m, block: m.outside_test(block.terms, m.fits()), candidates, model)
        found = [(test, block) for test, block in zip(tests, candidates, strict=True) if test.p_value < level]
        if not found:
            break
        best, *candidates = (block for _, block in sorted(found, key=lambda pair: -pair[0].gain))
        model = model.extended([best])
    return model


def with_products(model: Additive, values: list[Values], effective_rows: float, workers: Workers) -> Additive:
    """Products of two or three variables' leading terms that explain the residuals beyond doubt."""
    room = int(min(effective_rows / ROWS_PER_PRODUCT, MOST_PRODUCTS))
    for _ in range(3):
        found = _products(model, values, range(len(values)), NONE, room, workers)
        if not found:
            break
        model, room = model.extended(found), room - len(found)
    return model


def with_multiplying_effects(
    model: Additive, main_effects: Additive, effective_rows: float, workers: Workers
) -> Additive:
    """Where effects multiply, every pair of them interacts a little, and most too little to be found alone.

    Tukey's (1949) test for non-additivity finds them together. The products of the strongest effects then all enter.
    """
    fits, design, test = main_effects.fits(), main_effects.design, Statistic()
    for glm, fit in zip(main_effects.glms, fits, strict=True):
        test += glm.score_test(fit, orthonormal([np.square(fit.eta - fit.eta.mean(), dtype=float)], len(fit.eta), 0))
    if test.p_value >= ENTRY_LEVEL:
        return model
    curved = [v for v in sorted(design.adjusted) if len(design.bases[v])]
    tests = dict(zip(curved, workers.map(main_effects.test, [frozenset([v]) for v in curved]), strict=True))
    strongest = sorted((v for v in tests if tests[v].p_value < MULTIPLYING_LEVEL), key=lambda v: -tests[v].gain)
    curves = {v: main_effects.effect(v, ()) @ design.bases[v] for v in strongest[:MOST_MULTIPLYING]}
    pairs = list(combinations(curves, 2))[: int(effective_rows / ROWS_PER_PRODUCT)]
    terms = {pair: orthonormal([(curves[pair[0]] * curves[pair[1]]).astype(float)], model.n_rows, 0) for pair in pairs}
    return model.extended([Block(frozenset(pair), term) for pair, term in terms.items()]) if terms else model


def with_rivals(
    model: Additive, values: list[Values], relatives: list[list[int]], alpha: float, workers: Workers
) -> Additive:
    """The products that would have entered had a variable not been there, so that it gets no credit for their work."""

    def rivals(variable: int) -> list[Block]:
        gone = frozenset([variable])
        if not relatives[variable] or (own := model.test(gone)).p_value >= alpha:
            return []
        among = list(dict.fromkeys([*model.design.partners(variable), *relatives[variable]]))[:MOST_RIVAL_FACTORS]
        found = _products(model, values, among, gone, MOST_RIVAL_TERMS, Workers())
        terms = np.concatenate([np.empty((0, model.n_rows), np.float32), *(block.terms for block in found)])
        return found if model.outside_test(terms, model.fits(gone)).gain > RIVAL_PART * own.gain else []

    found = {block.terms.tobytes(): block for some in workers.map(rivals, range(len(values))) for block in some}
    return model.extended(list(found.values())) if found else model


def _products(
    model: Additive, values: list[Values], among: Collection[int], without: Variables, most: int, workers: Workers
) -> list[Block]:
    owners, factors, n_lines = _factors(model.design, values, among)
    if len(set(owners)) < 2 or most <= 0:
        return []
    n_triples = n_lines**3 // 6 if n_lines <= MOST_FACTORS_FOR_TRIPLES else 0
    level, fits = ENTRY_LEVEL / (len(owners) ** 2 / 2 + n_triples) / len(model.glms), model.fits(without)
    scores = dict(sorted(_scan(model, fits, factors, n_lines if n_triples else 0, level), key=lambda pair: pair[1]))
    keys = [key for key in sorted(scores, key=lambda key: -scores[key]) if len({owners[i] for i in key}) == len(key)]

    def confirmed(key: tuple[int, ...]) -> Block | None:
        term = np.prod([factors[i] for i in key], axis=0)[None]
        term = (term - term.mean()) / max(float(term.std()), 1e-6)
        # The scan took rows as independent and ignored the other terms; this test does neither.
        is_real = model.outside_test(term, fits).p_value < level
        return Block(frozenset(owners[i] for i in key), term) if is_real else None

    return list(filter(None, workers.map(confirmed, keys[:most])))


def _factors(design: Design, values: list[Values], among: Collection[int]) -> tuple[list[int], PackedList, int]:
    """Each variable's first term, then further leading terms while there is room; and how many are first terms."""
    lines = [(v, 0) for v in among if len(design.bases[v])]
    depth = [
        min(len(terms), 2 + (v.codes.min() < 0) if v.ordered else 8)
        for v, terms in zip(values, design.bases, strict=True)
    ]
    further = [(v, term) for term in range(1, 8) for v in among if term < depth[v]]
    chosen = lines + further[: max(MOST_FACTORS - len(lines), 0)]
    return [v for v, _ in chosen], PackedList(packed(design.bases[v][term]) for v, term in chosen), len(lines)


def _scan(
    model: Additive, fits: list[Fit], factors: PackedList, n_lines: int, level: float
) -> Iterator[tuple[tuple[int, ...], float]]:
    threshold = -special.ndtri(level / 2)
    for glm, fit in zip(model.glms, fits, strict=True):
        outcome = glm.outcome
        residual = outcome.score(fit.eta).astype(np.float32)
        implied = outcome.weight * outcome.curvature(fit.eta) * glm.dispersion(fit.pearson, len(fit.active))
        spread = ((residual**2 + implied) / 2).astype(np.float32)
        for (start, left, squares), (other_start, right, other_squares) in _tiles(factors, outcome.rows, len(residual)):
            for first in chain([()], ((first,) for first in range(n_lines - 2))):
                part = slice(first[0] + 1, n_lines) if first else slice(0, None)
                lead = left[first[0]] if first else np.float32(1)
                score = (left[part] * (residual * lead)) @ right[part].T
                z = np.abs(score) / np.sqrt((squares[part] * (spread * lead * lead)) @ other_squares[part].T + 1e-12)
                for i, j in zip(*np.nonzero(np.triu(z, 1 + start - other_start) > threshold), strict=True):
                    yield (*first, int(i + start + part.start), int(j + other_start + part.start)), float(z[i, j])


def _tiles(factors: PackedList, rows: Array | slice, n_rows: int) -> Iterator[tuple[Tile, Tile]]:
    """Each pair of runs of factors, so that a wide table's are never all in memory. Triples need only one run."""

    def tile(start: int) -> Tile:
        some = range(start, min(start + MOST_FACTORS, len(factors)))
        terms = stacked((factors[i][rows] for i in some), n_rows, np.float32)
        return start, terms, terms * terms

    for left in map(tile, range(0, len(factors), MOST_FACTORS)):
        yield left, left
        yield from ((left, tile(start)) for start in range(left[0] + MOST_FACTORS, len(factors), MOST_FACTORS))
