"""Settling which rows count as independent, before anything is tested."""

from dataclasses import replace

import numpy as np

from reportgen.arrays import Array, renumbered
from reportgen.evidence import Units
from reportgen.information import dependence
from reportgen.information.additive import Additive
from reportgen.problem.problem import Problem
from reportgen.tables.variables import Values, Variable, kind_of, read_values


def _column(problem: Problem, name: str) -> Values:
    """Over all rows, not only the sampled ones."""
    variable = next((v for v in problem.variables if v.name == name), None)
    if variable:
        return read_values(variable, problem.rows.X)
    return read_values(Variable(name, (name,), kind_of(problem.unused[name])), problem.unused)


def find_units(problem: Problem, sample: Array, values: list[Values], model: Additive) -> tuple[Units, Array]:
    """What the units are, and each row's unit. `model` was fitted on the rows at `sample`."""
    if problem.entity is not None:
        return Units("entities", problem.entity, declared=True), problem.rows.units
    unused = [_column(problem, name) for name in problem.unused]
    columns = values + [replace(column, codes=column.codes[sample]) for column in unused]
    # A category with a term for each level would soak up the very residuals that give it away.
    large = frozenset(i for i, v in enumerate(values) if not v.ordered and len(v.levels) >= dependence.FEWEST_UNITS)
    for key in dependence.entity_candidates(columns, values, sample < problem.n_training):
        if dependence.shares_residuals(key, *model.glms[0].residuals(model.fits(large)[0])):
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


def _is_clock(column: Values) -> bool:
    """A date, or a counter that still holds the order of rows that have since been shuffled."""
    if column.variable.kind == "date":
        return len(column.levels) >= 2 * dependence.FEWEST_UNITS
    return column.ordered and len(column.levels) >= len(column.codes) and len(set(np.diff(column.levels[:200]))) == 1
