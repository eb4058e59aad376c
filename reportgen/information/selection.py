"""Choosing the additive model's terms: as many as the rows can carry."""

from dataclasses import replace

import numpy as np

from reportgen.arrays import Array
from reportgen.information.additive import Additive, Design
from reportgen.information.bases import MOST_DENSE_LEVELS, basis
from reportgen.information.outcomes import Outcome
from reportgen.parallel import Workers
from reportgen.problem.problem import Rows
from reportgen.tables.variables import Values

MOST_TERMS = 700
MOST_BASIS_TERMS = 4_000
# The chance, over all candidates together, that noise earns a further term.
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
