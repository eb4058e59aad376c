"""A small orthonormal basis for each variable."""

import numpy as np
from scipy import special

from reportgen.arrays import Array
from reportgen.tables.variables import Values

MOST_DENSE_LEVELS = 40
FEWEST_ROWS_IN_A_TERM = 3
SECONDS = {"day": 86_400, "week": 7 * 86_400, "year": 31_557_600}
# A term that earlier terms nearly reproduce would only add a direction made of rounding and rank noise.
# Checked on `almost_exact`.
LEAST_NEW_VARIANCE = 2e-3
# How many times its median a skewed amount reaches. Checked on `derived_columns`.
SKEWED = 3
# A kurtosis; that of an even spread is 1.8. Checked on the squared column of tests/test_reliance.py.
FLAT = 2.2


def basis(values: Values, n_terms: int) -> Array:
    """Terms as rows, each with mean 0 and variance 1. For a number, the first two are its line and its bend."""
    if not values.ordered:
        return indicators(values.codes + 1)
    present = values.codes >= 0
    terms = [np.where(present, term, term[present].mean()) for term in _curve(values, n_terms)] if present.any() else []
    if not present.all():
        terms.insert(min(len(terms), 2), present.astype(float))
    return orthonormal(terms, len(present), LEAST_NEW_VARIANCE)


def _curve(values: Values, n_terms: int) -> list[Array]:
    numbers = values.numbers
    finite = values.levels[np.isfinite(values.levels)]
    low, high = np.quantile(numbers[np.isfinite(numbers)], [0.005, 0.995]) if len(finite) else (0.0, 0.0)
    if low == high and len(finite):
        low, high = finite[0], finite[-1]
    reach = (high - low) / 2 or 1.0
    line = (np.clip(numbers, low - reach, high + reach) - low) / reach
    if len(values.levels) <= 2:
        return [values.codes.astype(float)]
    is_stepped = len(values.levels) <= n_terms + 2
    if n_terms <= 1 and not is_stepped and values.variable.kind != "date":
        return [line]
    z = np.clip(special.ndtri(values.level_ranks), -2.75, 2.75)[values.codes]
    present = line[values.codes >= 0]
    # Normal scores would stretch the ends of a bounded, evenly spread variable, where its own scale is the smooth one.
    is_flat = present.std() > 0 and np.mean(np.square((present - present.mean()) ** 2)) < FLAT * present.var() ** 2
    if is_stepped:
        return [line, z * z, *((values.codes == level).astype(float) for level in range(len(values.levels)))]
    # A cubic spline on the normal scores of the ranks, coarsest terms first.
    # A skewed amount's logarithm is close to those scores, and exact where effects multiply.
    is_skewed = values.levels[0] > 0 and np.isfinite(values.levels[-1]) and high > SKEWED * np.nanmedian(numbers)
    z = (line - present.mean()) / present.std() if is_flat else z
    second_line = [] if is_flat else [np.log(numbers) if is_skewed else z]
    spline = [z * z, *second_line, z * z * z, *(np.abs(z - knot) ** 3 for knot in (0, -1, 1))]
    terms = [line, *spline[: n_terms if n_terms > 1 else 0]]
    if values.variable.kind == "date":
        seconds = np.nan_to_num(numbers)
        angles = [2 * np.pi * (seconds % period) / period for period in SECONDS.values() if period < reach * 2]
        terms += [wave(angle) for angle in angles for wave in (np.sin, np.cos)]
        terms.append(((seconds // SECONDS["day"] + 3) % 7 >= 5).astype(float))
    return terms


def indicators(bins: Array, after: Array | None = None) -> Array:
    """A term for each level with enough rows, commonest first, orthogonal to the terms `after`."""
    counts = np.bincount(bins)
    levels = [level for level in np.argsort(-counts, kind="stable") if counts[level] >= FEWEST_ROWS_IN_A_TERM]
    earlier = [] if after is None else list(after.astype(float))
    return orthonormal(earlier + [(bins == level).astype(float) for level in levels], len(bins), 1e-6)


def orthonormal(terms: list[Array], n_rows: int, tolerance: float) -> Array:
    if not terms:
        return np.empty((0, n_rows), dtype=np.float32)
    matrix = np.array(terms)
    matrix -= matrix.mean(axis=1, keepdims=True)
    gram = matrix @ matrix.T / n_rows
    recipes = np.empty((0, len(terms)))
    for position, unit in enumerate(np.eye(len(terms))):
        recipe = unit - (recipes @ gram[position]) @ recipes
        left = recipe @ gram @ recipe
        # The tolerance is for the line and its rank twin; later spline terms differ from earlier ones by less.
        if left > (tolerance if position < 4 else 1e-6) * gram[position, position] and left > 1e-12:
            recipes = np.vstack([recipes, recipe / np.sqrt(left)])
    return np.asarray(recipes @ matrix, dtype=np.float32)
