"""Choosing the additive model's terms: as many as the rows can carry."""

from dataclasses import replace

import numpy as np

from reportgen.arrays import Array
from reportgen.information.additive import Additive, Design
from reportgen.information.bases import MOST_DENSE_LEVELS, basis
from reportgen.information.outcomes import Outcome
from reportgen.parallel import Workers
from reportgen.problem.problem import Rows
from reportgen.tables.packing import PackedList, packed
from reportgen.tables.variables import Values

MOST_TERMS = 700
MOST_BASIS_TERMS = 4_000
# The chance, over all candidates together, that noise earns a further term.
ENTRY_LEVEL = 0.004
# What the rows can carry. Checked on `small_sample`, `more_columns_than_rows` and `many_levels`.
ROWS_PER_TERM, ROWS_PER_LEVEL = 5, 20
SPLINE_TERMS = {0: 2, 300: 3, 1000: 4, 12_000: 6}  # from so many rows on
# The idle variables that the screen may be expected to let through. Checked on `more_columns_than_rows`.
SCREEN_LEVEL = 0.2
# With fewer units, a variable that is fixed within them gets a line and a bend, or only a line. Checked on `panel`.
UNITS_FOR_A_SPLINE, UNITS_FOR_A_BEND = 150, 60


def term_budget(effective_rows: float) -> int:
    return int(min(effective_rows / ROWS_PER_TERM, MOST_TERMS))


def first_design(values: list[Values], rows: Rows, size: float, workers: Workers) -> Design:
    """`size` is the effective number of rows."""
    wished = max(terms for fewest_rows, terms in SPLINE_TERMS.items() if size >= fewest_rows)
    affordable = term_budget(size) // len(values) - 1
    n_terms = min(wished, affordable) if affordable >= 2 else min(wished, 3, MOST_BASIS_TERMS // len(values))
    most_levels = int(np.clip(size / ROWS_PER_LEVEL, 8, MOST_DENSE_LEVELS))
    many = {i for i, v in enumerate(values) if v.variable.kind == "category" and len(v.levels) > most_levels}

    def terms(position: int) -> Array:
        variable = values[position]
        if position in many or variable.variable.kind == "text":
            return np.empty((0, len(rows)), dtype=np.float32)
        # A value that is fixed for each unit has only as many independent rows as there are units.
        few = len(variable.levels) <= rows.n_units < min(len(rows), UNITS_FOR_A_SPLINE) and _fixed_in_units(
            variable, rows
        )
        return basis(variable, min(n_terms, 2 if rows.n_units > UNITS_FOR_A_BEND else 1) if few else n_terms)

    bases = PackedList(workers.map(lambda position: packed(terms(position)), range(len(values))))
    fits = sum(map(len, bases)) <= term_budget(size)
    return Design(bases, {i: values[i].codes + 1 for i in many}, frozenset(range(len(values)) if fits else ()), [])


def _fixed_in_units(values: Values, rows: Rows) -> bool:
    last = np.zeros(rows.n_units, dtype=values.codes.dtype)
    last[rows.units] = values.codes
    return bool((last[rows.units] == values.codes).all())


def screened(
    design: Design, outcomes: list[Outcome], relatives: list[list[int]], size: float, workers: Workers
) -> Additive:
    """With more terms than the rows can carry, adjust only for variables that show an effect, and their relatives."""
    model, budget = Additive(design, outcomes), term_budget(size)
    for _ in range(8):
        outside = [v for v, terms in enumerate(design.bases) if v not in design.adjusted and len(terms)]
        tests = workers.map(lambda m, v: m.test(frozenset([v])), outside, model, label="Screening features")
        strongest = sorted(zip(tests, outside, strict=True), key=lambda pair: (pair[0].p_value, -pair[0].gain))
        found = [v for test, v in strongest if test.p_value < SCREEN_LEVEL / len(design.bases)]
        # Relatives wait a round, so that one strong group cannot use up the budget.
        chosen: list[int] = []
        for variable in found:
            if not set(relatives[variable]) & set(chosen):
                chosen.append(variable)
        adjusted = _within_budget(design, chosen, budget)
        if adjusted == design.adjusted:
            break
        design = replace(design, adjusted=adjusted)
        model = Additive(design, model.outcomes, model)
    nearest_first = (
        relatives[v][rank] for rank in range(30) for v in sorted(design.adjusted) if rank < len(relatives[v])
    )
    adjusted = _within_budget(design, list(nearest_first), 3 * budget // 2)
    return model if adjusted == design.adjusted else Additive(replace(design, adjusted=adjusted), model.outcomes, model)


def _within_budget(design: Design, wanted: list[int], budget: int) -> frozenset[int]:
    adjusted = set(design.adjusted)
    used = sum(len(design.bases[v]) for v in adjusted)
    for variable in wanted:
        if variable not in adjusted and used + len(design.bases[variable]) <= max(budget, 8):
            adjusted.add(variable)
            used += len(design.bases[variable])
    return frozenset(adjusted)
