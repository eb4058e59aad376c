"""Held-out rows that are copies of training rows, as against rows that merely happen to be alike."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd
from scipy import stats

from reportgen.arrays import Array, evenly_spaced, take_rows
from reportgen.problem.problem import Rows
from reportgen.report.results import Kind
from reportgen.tables.variables import as_numbers, find_variables

# Repeats count from this rate, if at this level they exceed so many times the matches of a control. Changed rows get
# more room, because changing a cell also breaks its ties to the others. Checked on the tables of tests/test_repeats.py.
RARE_REPEATS, LEVEL, TIMES_TRAINING, TIMES_CHANGED = 0.005, 0.001, 1.5, 5
# A control with no match does not show that there can be none, so each is credited with a few.
UNSEEN_TWINS, UNSEEN_MATCHES = 6, 0.5
CONTROL_ROWS, CONTROL_ROUNDS, FEWEST_CONTROLS = 5_000, 4, 100
HASHED_AT_ONCE = 2**15  # rows, which then stay in the cache


def repeated_rows(rows: Rows, n_training: int, kinds: Mapping[str, Kind]) -> Array:
    """Held-out rows that training has too, if they clearly outnumber the matches of control rows.

    Training rows, looked up among the others, show what a fair split gives, but not whether the table was duplicated
    before it. Held-out rows with one cell changed show that: chance makes near misses too, and copying does not.
    """
    features, target = _hashes(rows.X, rows.X.columns), pd.util.hash_array(rows.y)
    keys = pd.Series(features + target)
    repeated = np.asarray(keys.isin(keys[:n_training]).to_numpy() & (np.arange(len(rows)) >= n_training))
    n_repeated, n_held_out = int(repeated.sum()), len(rows) - n_training
    if n_repeated < RARE_REPEATS * n_held_out:
        return np.zeros_like(repeated)
    within_training = min((keys[:n_training].duplicated(keep=False).sum() + UNSEEN_TWINS) / n_training, 1)
    once_changed = _chance_once_changed(rows, n_training, features, target, kinds)
    # With k times the expected matches, the chance of having none is raised to the power of k.
    chance = 1 - max((1 - within_training) ** TIMES_TRAINING, (1 - once_changed) ** TIMES_CHANGED)
    p_value = stats.binom.sf(n_repeated - 1, n_held_out, min(chance + UNSEEN_MATCHES / n_held_out, 1))
    return np.asarray(repeated & (p_value < LEVEL))


def _chance_once_changed(
    rows: Rows, n_training: int, features: Array, target: Array, kinds: Mapping[str, Kind]
) -> float:
    """Most changes make a row that could not occur, so the cell that is freest to vary tells."""
    sample = n_training + evenly_spaced(len(rows) - n_training, CONTROL_ROWS)
    X, keys = take_rows(rows.X, sample), features + target
    alike, same = (pd.Series(values[:n_training]).value_counts() for values in (features, keys))
    # A changed feature may change the target, so a match on the features counts as often as such pairs share theirs.
    pairs, agreeing = ((counts * (counts - 1)).sum() for counts in (alike, same))
    agreement = agreeing / pairs if pairs else 1.0
    rates = [
        _match_rate(features[sample], _hashes(X, variable.columns), 1 - (1 - agreement) ** alike)
        for variable in find_variables(X, dict(kinds), {})
    ]
    return max(*rates, _match_rate(keys[sample], target[sample], same.clip(upper=1)))


def _hashes(X: pd.DataFrame, columns: Iterable[str]) -> Array:
    """A sum over the cells of each row, so that one cell can be exchanged for another."""
    total = np.zeros(len(X), dtype=np.uint64)
    for name in columns:
        column, salt = X[name], np.uint64((1 + X.columns.get_loc(name)) << 32)
        for start in range(0, len(X), HASHED_AT_ONCE):
            some = slice(start, start + HASHED_AT_ONCE)
            total[some] += pd.util.hash_array(
                _as_integers(column.iloc[some] if len(X) > HASHED_AT_ONCE else column) + salt
            )
    return total


def _as_integers(column: pd.Series) -> Array:
    if column.dtype.kind in "fiub":
        return as_numbers(column).astype(np.float32).view(np.uint32).astype(np.uint64)
    return np.asarray(pd.util.hash_pandas_object(column.astype(str), index=False))


def _match_rate(keys: Array, cells: Array, matches: pd.Series) -> float:
    """The mean of `matches`, by key, over rows whose cell is replaced with a different one from another row."""
    rng = np.random.default_rng(0)  # which rows take part must not depend on the seed
    others = rng.choice(cells, (CONTROL_ROUNDS, len(cells)))
    changed = (keys - cells + others)[others != cells]
    return float(matches.reindex(changed).sum() / max(len(changed), FEWEST_CONTROLS))
