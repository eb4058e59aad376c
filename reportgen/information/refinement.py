"""Finer terms for a variable whose residuals still differ between its levels, bins or phases."""

from collections.abc import Iterator

import numpy as np

from reportgen.arrays import Array, renumbered
from reportgen.information.additive import Additive, Design
from reportgen.information.bases import SECONDS, indicators
from reportgen.information.selection import ENTRY_LEVEL, MOST_TERMS, ROWS_PER_TERM
from reportgen.parallel import Workers
from reportgen.tables.variables import Values

MOST_PROMOTED_LEVELS = 300
FINE_BINS, FINEST_BINS = 32, 256
# Days of the week, months, hours of the day and of the week, and round amounts.
PERIODS = (7, 12, 24, 168, 100)
TAIL_ROWS = np.array([4, 8, 16, 32])
# Numbers may be codes while no more of the rows than this are distinct. Both are checked on `codes_and_cycles`.
MOST_DISTINCT = 0.6
ROWS_PER_PROMOTED_LEVEL = 10


def _partitions(values: Values, n_terms: int) -> Iterator[Array]:
    """Ways to divide the rows by a number that a smooth curve would not see."""
    n_levels, n_rows = len(values.levels), len(values.codes)
    if n_levels <= n_terms + 1:
        return
    if n_levels > 2 * FINE_BINS:
        yield values.bins(FINE_BINS)
    if n_levels <= max(2 * FINE_BINS, MOST_DISTINCT * n_rows):
        yield values.codes + 1  # the numbers may be codes
    elif n_rows > 10 * FINEST_BINS:
        yield values.bins(FINEST_BINS)
    if n_levels >= 4 * TAIL_ROWS[-1]:  # the few most extreme rows at either end
        n_present = values.counts.sum()
        yield np.searchsorted(np.append(TAIL_ROWS, n_present - TAIL_ROWS[::-1]), values.ranks * n_present)
    whole = n_levels > 2 * FINE_BINS and np.abs(values.levels).max() < 2**63 and not np.any(values.levels % 1)
    if whole or (values.variable.kind == "date" and n_levels > 2 * FINE_BINS):
        counts = values.levels.astype(np.int64)
        phases = [counts % period for period in PERIODS]
        if per_second := 1 if values.variable.kind == "date" else values.ticks_per_second:
            hours = counts // (per_second * SECONDS["day"] // 24)
            phases = [hours % 24, hours // 24 % 7, hours % 168]
        yield from (np.append(phase + 1, 0)[values.codes] for phase in phases)


def with_finer_terms(
    model: Additive, values: list[Values], effective_rows: float, workers: Workers, categories_only: bool = False
) -> Additive:
    """Where there is room, each part gets a term. Otherwise the variable is treated as a category of many levels."""
    design, fits = model.design, model.fits()

    unit = model.glms[0].dispersion(fits[0].pearson, len(fits[0].active))

    def best_partition(position: int) -> tuple[float, Array] | None:
        one = values[position]
        ways = [design.levels[position]] if position in design.levels else []
        ways += _partitions(one, len(design.bases[position])) if one.ordered and not categories_only else []
        tests = [(model.level_test(bins, fits), bins) for bins in ways]
        found = [(test.gain, bins) for test, bins in tests if test.p_value < ENTRY_LEVEL / len(values) / len(ways)]
        # The one of which most could be learnt, given how many parts it has.
        return max(found, key=lambda way: way[0] ** 2 / (way[0] + way[1].max() * unit), default=None)

    chosen = {v: best for v, best in enumerate(workers.map(best_partition, range(len(values)))) if best}
    room = int(min(effective_rows / ROWS_PER_TERM, 1.5 * MOST_TERMS)) - len(model.glms[0].terms)
    bases, levels, adjusted = design.bases.copy(), dict(design.levels), set(design.adjusted)
    for variable in sorted(chosen, key=lambda v: -chosen[v][0]):
        bins = renumbered(chosen[variable][1])
        if bins.max() <= min(room, model.n_rows / ROWS_PER_PROMOTED_LEVEL, MOST_PROMOTED_LEVELS):
            bases[variable] = indicators(bins, after=bases[variable])
            room -= bins.max()
            adjusted.add(variable)
            levels.pop(variable, None)
        elif bins.max() > FINE_BINS or not values[variable].ordered:  # the booster can follow a few steps by itself
            levels[variable] = bins
    return (
        Additive(Design(bases, levels, frozenset(adjusted), design.products), model.outcomes, model)
        if chosen
        else model
    )
