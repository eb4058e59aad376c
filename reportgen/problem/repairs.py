"""Columns with which the model does clearly better once they are mended. After a mere drift it would do worse."""

from collections.abc import Collection, Iterator
from typing import Literal

import numpy as np
import pandas as pd
from scipy import stats

from reportgen.arrays import Array, evenly_spaced, take_rows
from reportgen.evidence import Sign
from reportgen.problem.judging import CLEAR, Attempt, attempt_on, scorable
from reportgen.problem.levelling import constant_losses, row_losses
from reportgen.problem.matching import Matched
from reportgen.tables.variables import as_numbers, hashable

# All of these are checked on the sound and the mismatched tables of tests/test_mismatch.py.
# A repair counts if it gains this part of what the model then explains. In later rows, effects drift too.
GAIN, GAIN_IN_LATER_ROWS = 0.05, 0.3
# Two tables differ in a column at this level of significance, or if this part of one lies far outside the other.
DIFFERS, STRAYS = 1e-3, 0.01
MOST_CODES, MOST_TRIED, INSPECTED_ROWS = 50, 100, 5_000
HOURS = (-9, -6, -3, 3, 6, 9, 12)
SIDES: tuple[Literal["left", "right"], ...] = ("left", "right")


def repairable(matched: Matched, moved_on: Collection[str], is_later: bool) -> dict[str, Sign]:
    data = matched.parts[-1].X
    training = matched.parts[0].X if len(matched.parts) > 1 else None
    y = scorable(matched.model, matched.y)[-len(data) :]
    if not np.isfinite(y).any():
        return {}
    given, _ = attempt_on(matched.model, data, y)
    earlier = None if training is None else take_rows(training, evenly_spaced(len(training), INSPECTED_ROWS))
    repairs: list[tuple[str, Sign, pd.Series]] = []
    for name, column in given.X.items():
        if column.dtype.kind == "M":
            repairs += [(name, "other_clock", shifted) for shifted in _other_clocks(column)]
        elif earlier is not None and name not in moved_on and len(repairs) < MOST_TRIED:
            repairs += [(name, "unlike_training", mended) for mended in _as_in_training(column, earlier[name])]
    least = GAIN_IN_LATER_ROWS if is_later else GAIN
    return {name: sign for name, sign, values in repairs if _helps(given.with_column(name, values), given, least)}


def _helps(mended: Attempt, given: Attempt, least: float) -> bool:
    if mended.outputs is None or given.outputs is None:
        return False
    model, y, weight = given.model, given.y, np.ones(len(given.y))
    constant = constant_losses(model, y, weight, np.zeros(len(y)))
    before, after = (row_losses(model, y, one.outputs, weight) for one in (given, mended))  # type: ignore[arg-type]
    explained = constant.sum() - after.sum()
    # A few wild cells make so large a gain that its standard error says nothing.
    is_clear = mended.gain_over(given, levelled=True) > CLEAR or before.sum() > 2 * constant.sum()
    # Undoing a real drift may steepen a timid model, but it also puts the level wrong.
    is_clear = is_clear and mended.gain_over(given, levelled=False) > 0
    return bool(explained > 0 and before.sum() - after.sum() > least * explained and is_clear)


def _other_clocks(times: pd.Series) -> list[pd.Series]:
    has_hours = times.dt.hour.nunique() > 1
    return [times + pd.Timedelta(hours=hours) for hours in HOURS] if has_hours else []


def _as_in_training(column: pd.Series, training: pd.Series) -> Iterator[pd.Series]:
    """Ways to give it the training rows' distribution, if it has another."""
    ours, theirs = _present(column), _present(training)
    if ours.empty or theirs.empty:
        return
    if 1 - len(ours) / len(column) > STRAYS + 10 * (1 - len(theirs) / len(training)):
        yield column.fillna(theirs.median() if column.dtype.kind == "f" else theirs.mode().iloc[0])
    are_numbers = column.dtype.kind in "fiu" and training.dtype.kind in "fiu"
    values, known = (np.sort(as_numbers(part)) if are_numbers else part.to_numpy(object) for part in (ours, theirs))
    if _codes_differ(values, known):
        # Codes that were given anew keep their frequencies.
        commonest = (part.astype(object).value_counts().index for part in (ours, theirs))
        codes = dict(zip(*commonest, strict=False))
        yield column.astype(object).map(lambda code: codes.get(code, code)).astype(column.dtype)
    if are_numbers:
        is_stray = np.abs(values - np.median(known)) > 2 * (known[-1] - known[0])
        if is_stray.mean() > STRAYS or _numbers_differ(values, known):
            ranks = (ours.rank() - 0.5) / len(ours)
            yield pd.Series(np.quantile(known, ranks, method="nearest"), ours.index).reindex(column.index)


def _present(column: pd.Series) -> pd.Series:
    column = hashable(column)
    return column.dropna() if column.array.isna().any() else column


def _codes_differ(values: Array, known: Array) -> bool:
    if any(len(pd.unique(some)) > MOST_CODES for part in (values, known) for some in (part[: 2 * MOST_CODES], part)):
        return False
    codes, levels = pd.factorize(np.concatenate([values, known]))
    counts = [np.bincount(part, minlength=len(levels)) for part in np.split(codes, [len(values)])]
    return bool(len(levels) > 1 and stats.chi2_contingency(counts)[1] < DIFFERS)


def _numbers_differ(values: Array, known: Array) -> bool:
    """By the test of Kolmogorov and Smirnov. Both are sorted."""
    steps = values[np.append(values[1:] != values[:-1], True)]
    gap = max(
        np.abs(values.searchsorted(steps, side) / len(values) - known.searchsorted(steps, side) / len(known)).max()
        for side in SIDES
    )
    size = round(len(values) * len(known) / (len(values) + len(known)))
    # The p-value is slow to compute, and far above the level for most columns.
    is_close = size >= 10 and gap * np.sqrt(size) < 1.5
    return bool(not is_close and stats.kstwo.sf(gap, size) < DIFFERS)
