"""Choosing the additive model's terms: as many as the rows can carry, and finer ones where the residuals ask."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

import numpy as np
from scipy import special

from reportgen.arrays import Array
from reportgen.information.additive import Additive, Block, Design
from reportgen.information.bases import MOST_DENSE_LEVELS, basis, indicators
from reportgen.information.outcomes import Outcome
from reportgen.inputs.problem import Rows
from reportgen.inputs.variables import Values
from reportgen.parallel import Workers

MOST_TERMS = 700
MOST_BASIS_TERMS = 4_000
MOST_PROMOTED_LEVELS = 300
MOST_PRODUCTS = 80
MOST_FACTORS = 600
MOST_FACTORS_FOR_TRIPLES = 40
FINE_BINS = 32
# The chance, over all candidates together, that noise earns a finer term.
ENTRY_LEVEL = 0.004


def effective_rows(rows: Rows) -> float:
    """For classes, what limits a fit is the rows outside the commonest one."""
    return len(rows) if rows.y.dtype.kind == "f" else min(len(rows), 3 * (len(rows) - np.bincount(rows.y).max()))


def term_budget(rows: Rows) -> int:
    return int(min(effective_rows(rows) / 5, MOST_TERMS))


def first_design(values: list[Values], rows: Rows, workers: Workers) -> Design:
    size = effective_rows(rows)
    wished = 2 if size < 300 else 3 if size < 1000 else 4 if size < 12_000 else 6
    affordable = term_budget(rows) // len(values) - 1
    n_terms = min(wished, affordable) if affordable >= 2 else min(wished, 3, MOST_BASIS_TERMS // len(values))
    most_levels = int(np.clip(size / 20, 8, MOST_DENSE_LEVELS))
    many = {i for i, v in enumerate(values) if v.variable.kind == "category" and len(v.levels) > most_levels}

    def terms(position: int) -> Array:
        variable = values[position]
        if position in many or variable.variable.kind == "text":
            return np.empty((0, len(rows)), dtype=np.float32)
        # A value that is fixed for each unit has only as many independent rows as there are units.
        few = len(variable.levels) <= rows.n_units < min(len(rows), 150) and _fixed_in_units(variable, rows)
        return basis(variable, min(n_terms, 2 if rows.n_units > 60 else 1) if few else n_terms)

    bases = workers.map(terms, range(len(values)))
    fits = sum(map(len, bases)) <= term_budget(rows)
    return Design(bases, {i: values[i].codes + 1 for i in many}, frozenset(range(len(values)) if fits else ()), [])


def _fixed_in_units(values: Values, rows: Rows) -> bool:
    last = np.zeros(rows.n_units, dtype=values.codes.dtype)
    last[rows.units] = values.codes
    return bool((last[rows.units] == values.codes).all())


def screened(
    design: Design, outcomes: list[Outcome], relatives: list[list[int]], budget: int, workers: Workers
) -> Additive:
    """With more terms than the rows can carry, adjust only for variables that show an effect, and their relatives."""
    model = Additive(design, outcomes)
    for _ in range(8):
        outside = [v for v, terms in enumerate(design.bases) if v not in design.core and len(terms)]
        tests = workers.map(lambda m, v: m.test(frozenset([v])), outside, model, label="Screening features")
        strongest = sorted(zip(tests, outside, strict=True), key=lambda pair: (pair[0].p_value, -pair[0].gain))
        found = [v for test, v in strongest if test.p_value < 0.2 / len(design.bases)]
        # Relatives wait a round, so that one strong group cannot use up the budget.
        chosen: list[int] = []
        for variable in found:
            if not set(relatives[variable]) & set(chosen):
                chosen.append(variable)
        core = _within_budget(design, chosen, budget)
        if core == design.core:
            break
        design = replace(design, core=core)
        model = Additive(design, outcomes, model)
    nearest_first = (relatives[v][rank] for rank in range(30) for v in sorted(design.core) if rank < len(relatives[v]))
    core = _within_budget(design, list(nearest_first), 3 * budget // 2)
    return model if core == design.core else Additive(replace(design, core=core), outcomes, model)


def _within_budget(design: Design, wanted: list[int], budget: int) -> frozenset[int]:
    core = set(design.core)
    used = sum(len(design.bases[v]) for v in core)
    for variable in wanted:
        if variable not in core and used + len(design.bases[variable]) <= max(budget, 8):
            core.add(variable)
            used += len(design.bases[variable])
    return frozenset(core)


def with_finer_terms(model: Additive, values: list[Values], rows: Rows, categories_only: bool = False) -> Additive:
    """A term for each level or fine bin of the variables whose residuals differ between them."""
    design, fits = model.design, model.fits()
    candidates = {v: bins for v, bins in design.levels.items() if len(values[v].levels) <= MOST_PROMOTED_LEVELS}
    for position, one in enumerate(values):
        if one.ordered and len(one.levels) > len(design.bases[position]) + 1 and not categories_only:
            candidates[position] = one.bins(2 * FINE_BINS if len(one.levels) <= 2 * FINE_BINS else FINE_BINS)
    tests = {v: model.level_test(bins, fits) for v, bins in candidates.items()}
    room = int(min(effective_rows(rows) / 5, 1.5 * MOST_TERMS)) - len(model.glms[0].terms)
    bases, added = list(design.bases), set()
    for variable in sorted(tests, key=lambda v: -tests[v].gain):
        n_bins = int(candidates[variable].max())
        if tests[variable].p_value < ENTRY_LEVEL / len(tests) and n_bins <= min(room, len(rows) / 10):
            bases[variable] = indicators(candidates[variable], after=bases[variable])
            room -= n_bins
            added.add(variable)
    if not added:
        return model
    levels = {v: bins for v, bins in design.levels.items() if v not in added}
    return Additive(Design(bases, levels, design.core | added, design.products), model.outcomes, model)


def with_products(model: Additive, values: list[Values], rows: Rows) -> Additive:
    """Products of two or three variables' leading terms that explain the residuals beyond doubt.

    Trees find an interaction only through a main effect or by luck; this search tries every one.
    """
    owners, factors, n_lines = _factors(model.design, values)
    if len(set(owners)) < 2:
        return model
    n_triples = n_lines**3 // 6 if n_lines <= MOST_FACTORS_FOR_TRIPLES else 0
    level = ENTRY_LEVEL / (len(owners) ** 2 / 2 + n_triples) / len(model.glms)
    room = int(min(effective_rows(rows) / 25, MOST_PRODUCTS))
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
        core = model.design.core.union(*(block.owners for block in found))
        model = Additive(
            replace(model.design, core=core, products=model.design.products + found), model.outcomes, model
        )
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
        residual = glm.residual(fit.eta).astype(np.float32)
        implied = outcome.weight**2 * outcome.variance(fit.eta) * glm.dispersion(fit.deviance, len(fit.active))
        spread = ((residual**2 + implied) / 2).astype(np.float32)
        firsts = chain([()], ((first,) for first in range(n_lines - 2)))
        for first in firsts:
            part = slice(first[0] + 1, n_lines) if first else slice(0, len(terms))
            lead = terms[first[0]] if first else np.float32(1)
            score = (terms[part] * (residual * lead)) @ terms[part].T
            z = np.abs(score) / np.sqrt((squares[part] * (spread * lead * lead)) @ squares[part].T + 1e-12)
            for i, j in zip(*np.nonzero(np.triu(z, 1) > threshold), strict=True):
                yield (*first, int(i + part.start), int(j + part.start)), float(z[i, j])
