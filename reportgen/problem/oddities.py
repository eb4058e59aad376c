"""Columns whose values are not those that the model met in training, going by what the model has stored."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd

from reportgen.arrays import Array, evenly_spaced, take_rows
from reportgen.evidence import Sign
from reportgen.models.adapter import Expected
from reportgen.models.model import Model
from reportgen.problem.conversion import FEW_LEVELS
from reportgen.problem.joining import Draft
from reportgen.problem.judging import Attempt
from reportgen.problem.matching import Matched
from reportgen.problem.problem import Oddities
from reportgen.problem.repairs import repairable
from reportgen.tables.levels import NEW_LEVEL, level_positions
from reportgen.tables.variables import as_numbers, kind_of

INSPECTED_ROWS = 20_000
# All of these are checked on the sound and the mismatched tables of tests/test_mismatch.py.
# How many widths of its training span a column's median is outside it, when it is far out. Time gets that far.
FAR, ADJACENT = 3, 0.1
# Values that are all this part of the span's size are on another scale. Fewer split points say nothing of the span.
SHRUNK, ENOUGH_SPLITS = 0.02, 8
# The part of the rows with new levels: where a known one of a few has vanished, and among many.
SOME_NEW, NEARLY_ALL = 0.1, 0.95
# With fewer rows for each, new levels are new ids. With fewer expected, a column is blank by chance.
ROWS_A_LEVEL, FEWEST_FILLED = 5, 10


def find_oddities(matched: Matched, roles: Collection[str]) -> Oddities:
    signs: dict[str, Sign] = {}
    beyond_splits, moved_on = set(), set()
    data, training = matched.parts[-1], matched.parts[0] if len(matched.parts) > 1 else None
    has_new = {name for note in matched.notes if note.code == "new_levels" for name in note.columns}
    for name, want in zip(data.X, matched.expected, strict=True):
        columns = [part.X[name] for part in matched.parts]
        as_trained = _as_in(columns[0], want) if training else want
        if _has_moved_on(columns[-1], name, as_trained, name in has_new, data, training):
            moved_on.add(name)
        for part, column in zip(matched.parts[: -1 if name in moved_on else None], columns, strict=False):
            earlier, known = (columns[0], as_trained) if training and part is data else (None, want)
            is_recoded = name in has_new and _is_recoded(*_by_levels(part, name, want))
            if is_recoded or (earlier is not None and not want.levels and _is_respelt(column, earlier)):
                signs.setdefault(name, "unknown_levels")
            elif column.array.isna().all():
                if _is_missed(earlier, np.nan, len(column)) and _expects_values(matched.model, part.X, name, known):
                    signs.setdefault(name, "blank")
            elif want.n_splits >= ENOUGH_SPLITS and (column == 0).all():
                if _is_missed(earlier, 0, len(column)):
                    signs.setdefault(name, "constant")
            elif name not in signs and known.span and _is_outside(_numbers(column), known):
                signs[name] = "out_of_range"
                beyond_splits |= {name} if known.n_splits else set()
        if training and _has_lost_its_hours(matched.model, columns[-1], training.X, name):
            signs.setdefault(name, "other_clock")
    is_later = "time" in roles or any(data.X[name].dtype.kind in "fiu" for name in moved_on)
    if not signs and "offset" not in roles:
        signs = repairable(matched, moved_on, is_later)
    return Oddities(signs, frozenset(beyond_splits), frozenset(moved_on), is_later)


def _numbers(column: pd.Series) -> Array:
    if column.dtype.kind not in "fiu":
        return np.empty(0)
    values = as_numbers(
        column.iloc[evenly_spaced(len(column), INSPECTED_ROWS)] if len(column) > INSPECTED_ROWS else column
    )
    return np.asarray(values[np.isfinite(values)])


def _is_missed(training: pd.Series | None, filler: float, n_rows: int) -> bool:
    """Whether so many rows should have held some other value."""
    return training is None or (training.notna() & (training != filler)).mean() * n_rows >= FEWEST_FILLED


def _as_in(training: pd.Series, want: Expected) -> Expected:
    values = _numbers(training)
    low, high = np.quantile(values, [0.01, 0.99]) if len(values) else (0, 0)
    return replace(want, span=(low, high), n_splits=0) if low < high else want


def _has_moved_on(
    column: pd.Series, name: str, known: Expected, has_new: bool, data: Draft, training: Draft | None
) -> bool:
    if column.array.isna().all() or column.dtype.kind == "M":
        return bool(column.notna().any())
    if known.kind == "category" or column.dtype.kind not in "fiub":
        # A recoding keeps the number of levels, and a few new months or shops do not.
        ours = data.cells.table.frame[data.own_names[name]].astype(str)
        if not training:
            return has_new and 1 < ours.nunique() < len(known.levels) / 2
        theirs = training.cells.table.frame[training.own_names[name]].astype(str)
        return bool(2 * ours.nunique() < theirs.nunique() and ours.isin(theirs).mean() < 1 - SOME_NEW)
    # A flag or a fraction is no count of time.
    if not known.span or known.span[1] <= 1 or not len(values := _numbers(column)):
        return False
    (low, high), middle = known.span, np.median(values)
    width = max(high - low, 1)
    # A scaler's span reaches well past the training values, and the split points stop short of them.
    last = high if training or known.n_splits else high - width / 4
    is_later = values.min() > (low + high) / 2 and last < middle <= high + FAR * width
    # An age in days falls as time goes on, and starts where the training rows' ended.
    is_younger = abs(values.max() - low) < ADJACENT * width < np.ptp(values) and 0 <= values.min() <= middle < low
    return bool((is_later or is_younger) and np.ptp(values) <= width * (FAR if known.n_splits else 1))


def _by_levels(part: Draft, name: str, want: Expected) -> tuple[pd.Series, Array, int]:
    own = part.own_names[name]
    positions = level_positions(part.cells, own, want.levels)
    return part.cells.table.frame[own], positions, int(pd.notna(list(want.levels)).sum())


def _is_respelt(column: pd.Series, training: pd.Series) -> bool:
    if kind_of(training) != "category" or kind_of(column) != "category":
        return False
    levels = pd.Index(training.dropna().unique(), dtype=object)
    positions = levels.get_indexer(column.astype(object))
    return _is_recoded(column, np.where((positions < 0) & column.notna(), NEW_LEVEL, positions), len(levels))


def _is_recoded(column: pd.Series, positions: Array, n_known: int) -> bool:
    is_new = positions == NEW_LEVEL
    share, n_new = is_new.sum() / max(is_new.sum() + (positions >= 0).sum(), 1), column[is_new].nunique()
    n_seen = len(np.unique(positions[positions >= 0]))
    if n_known <= FEW_LEVELS:
        return bool(share >= SOME_NEW and n_seen < n_known)
    return bool(share >= NEARLY_ALL and is_new.sum() >= ROWS_A_LEVEL * n_new)


def _has_lost_its_hours(model: Model, column: pd.Series, training: pd.DataFrame, name: str) -> bool:
    if column.dtype.kind != "M" or training[name].dtype.kind != "M" or column.dt.hour.nunique() > 1:
        return False
    given = Attempt(model, take_rows(training, evenly_spaced(len(training), 200)), np.empty(0))
    before, after = given.outputs, given.with_column(name, given.X[name].dt.normalize()).outputs
    return before is not None and after is not None and bool(np.std(before - after) > SOME_NEW * before.std())


def _expects_values(model: Model, X: pd.DataFrame, name: str, want: Expected) -> bool:
    """Whether filling a blank column in changes the predictions. It does not if it was blank in training too."""
    if want.levels:
        return bool(pd.notna(list(want.levels)).any())
    blank = Attempt(model, take_rows(X, evenly_spaced(len(X), 200)), np.empty(0))
    before = np.nan if blank.outputs is None else blank.outputs
    filled = (blank.with_column(name, pd.Series(np.full(len(blank.X), value))).outputs for value in (-1e9, 1e9))
    return any(outputs is not None and not np.array_equal(outputs, before) for outputs in filled)


def _is_outside(values: Array, want: Expected) -> bool:
    if not want.span or 0 < want.n_splits < ENOUGH_SPLITS or (n_distinct := len(np.unique(values))) <= 2:
        return False
    (low, high), middle = want.span, float(np.median(values))
    width = high - low
    is_shrunk = n_distinct > FEW_LEVELS and np.abs(values).max() < SHRUNK * min(abs(low + high) / 2, width)
    if want.n_splits:
        # A step in the outcome gathers the splits in one place, and then has values far out on both sides.
        is_above = middle > high + FAR * width and values.min() > low - width
        return bool(is_shrunk or is_above or (middle < low - FAR * width and values.max() < high + width))
    is_apart = n_distinct > FEW_LEVELS and (values.max() < low or values.min() > high)
    return bool(is_shrunk or is_apart or max(low - middle, middle - high) > width)
