"""Settling which rows count as independent, before anything is tested."""

from dataclasses import replace
from functools import cache
from itertools import islice

import numpy as np

from reportgen.arrays import Array, renumbered
from reportgen.evidence import Units
from reportgen.information import dependence
from reportgen.information.additive import Additive
from reportgen.information.booster import FROM_SCRATCH, Booster
from reportgen.problem.problem import Problem, Rows
from reportgen.tables.variables import Values, Variable, kind_of, read_values

MOST_SUSPECTS = 4
# The part of the residuals' variance that lies between entities.
# Checked on `airport_weather`, against `undeclared_panel`.
LEAST_INTRACLASS_CORRELATION = 0.1


def _column(problem: Problem, name: str) -> Values:
    """Over all rows, not only the sampled ones."""
    variable = next((v for v in problem.variables if v.name == name), None)
    if variable:
        return read_values(variable, problem.rows.X)
    return read_values(Variable(name, (name,), kind_of(problem.unused[name])), problem.unused)


def find_units(
    problem: Problem, sample: Array, rows: Rows, values: list[Values], model: Additive
) -> tuple[Units, Array]:
    """What the units are, and each row's unit. `model` was fitted on the rows at `sample`."""
    if problem.entity is not None:
        return Units("entities", problem.entity, declared=True), problem.rows.units
    unused = [_column(problem, name) for name in problem.unused]
    columns = values + [replace(column, stored=column.codes[sample]) for column in unused]
    # A category with a term for each level would soak up the very residuals that give it away.
    large = frozenset(i for i, v in enumerate(values) if not v.ordered and len(v.levels) >= dependence.FEWEST_UNITS)
    candidates = dependence.entity_candidates(columns, values, sample < problem.n_training)
    residuals = cache(lambda: model.glms[0].residuals(model.fits(large)[0]))
    suspects = (pair for pair in candidates if dependence.shares_residuals(pair[0], *residuals()))
    for key, split_by_it in islice(suspects, MOST_SUSPECTS):
        if split_by_it or _is_beyond_misfit(key, values, rows, model, residuals(), problem.settings.seed):
            codes = _column(problem, key.name).codes
            return Units("entities", key.name), renumbered(np.where(codes < 0, -1 - np.arange(len(codes)), codes))
    residual, y = model.glms[0].full_residuals[0], problem.rows.y[sample]

    def blocks_along(position: Array) -> int:
        order = np.argsort(position, kind="stable")
        return dependence.blocks_needed(residual[order], y[order])

    if problem.rows.time is not None:
        n_blocks = blocks_along(problem.rows.time[sample]) or dependence.BLOCKS_IN_DECLARED_TIME
        blocks = dependence.block_numbers(problem.rows.time, n_blocks)
        enough = blocks.max() + 1 >= dependence.FEWEST_UNITS // 2
        return (Units("blocks", problem.time, declared=True), blocks) if enough else (Units("rows"), problem.rows.units)
    if n_blocks := blocks_along(sample):
        return Units("blocks"), dependence.block_numbers(np.arange(len(problem.rows)), n_blocks)
    for column in filter(_is_clock, columns):
        if n_blocks := blocks_along(column.codes):
            return Units("blocks", column.name), dependence.block_numbers(_column(problem, column.name).codes, n_blocks)
    return Units("rows"), problem.rows.units


def _is_beyond_misfit(
    key: Values, values: list[Values], rows: Rows, model: Additive, residuals: tuple[Array, Array], seed: int
) -> bool:
    """Whatever a simple model misses is shared by similar rows. Entities differ in ways that no learner can foresee."""
    if dependence.intraclass_correlation(key, *residuals) < LEAST_INTRACLASS_CORRELATION:
        return False
    outcome = model.outcomes[0]
    booster = Booster(values, replace(rows, units=renumbered(key.codes)), [outcome], {}, seed)
    others = [position for position, one in enumerate(values) if one is not key]
    eta = booster.run([np.full(len(outcome.y), outcome.constant)], others, FROM_SCRATCH).eta(0)
    shared = dependence.intraclass_correlation(key, outcome.score(eta), outcome.curvature(eta))
    return shared >= LEAST_INTRACLASS_CORRELATION


def _is_clock(column: Values) -> bool:
    """A date, or a counter that still holds the order of rows that have since been shuffled."""
    if column.variable.kind == "date":
        return len(column.levels) >= 2 * dependence.FEWEST_UNITS
    return column.ordered and len(column.levels) >= len(column.codes) and len(set(np.diff(column.levels[:200]))) == 1
