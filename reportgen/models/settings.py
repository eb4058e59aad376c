"""The settings of an unfitted copy, at every depth of a composed model."""

import ast
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, clone

# Settings with an entry for each column, and the entry that leaves a column free.
BY_COLUMN = {
    **dict.fromkeys(("monotone_constraints", "monotone_constraint", "monotonic_cst", "mc"), 0),
    **dict.fromkeys(("feature_contri", "feature_contrib", "feature_penalty", "feature_weights"), 1.0),
    "max_bin_by_feature": 255,
    "feature_types": "q",
    "categorical_features": False,
}
# Settings that list the sets of columns which may be used together.
COLUMN_SETS = ("interaction_constraints", "interaction_cst")


def unfitted(estimator: Any, seed: int) -> Any:
    """A clone that learns everything again, on one thread. A frozen part would keep what it knows of the test rows."""
    fresh = clone(_thawed(estimator))
    if not isinstance(fresh, BaseEstimator) and not hasattr(fresh, "set_params"):
        return fresh
    while frozen := next((pair for pair in fresh.get_params().items() if _thawed(pair[1]) is not pair[1]), None):
        fresh.set_params(**{frozen[0]: clone(_thawed(frozen[1]))})
    changes: dict[str, Any] = {}
    for name, value in fresh.get_params().items():
        owner, _, setting = name.rpartition("__")
        if setting == "random_state":
            changes[name] = seed
        elif setting == "n_jobs" and value is not None:
            changes[name] = 1
        elif setting == "verbose" and isinstance(value, int) and value > 0:
            changes[name] = 0
        elif setting == "memory" or (setting == "cv" and isinstance(value, str) and value == "prefit"):
            changes[name] = None
            if setting == "cv" and (refit := f"{owner}__refit".lstrip("_")) in fresh.get_params():
                changes[refit] = True
        elif setting == "prefit":
            changes[name] = False
    return fresh.set_params(**changes)


def _thawed(estimator: Any) -> Any:
    return _thawed(estimator.estimator) if type(estimator).__name__ == "FrozenEstimator" else estimator


def refers_to_columns(settings: dict[str, Any]) -> bool:
    return any(_listed(name, value) for name, value in settings.items())


def with_free_columns(settings: dict[str, Any], width: int, added: list[Any]) -> dict[str, Any]:
    """The changes that let a model use columns which are appended to its `width`. `added` holds their names."""
    changes: dict[str, Any] = {}
    for name, value in settings.items():
        entries, setting = _listed(name, value), name.rpartition("__")[2]
        if not entries or isinstance(entries, dict):
            continue
        if setting in COLUMN_SETS:
            by_name = any(isinstance(column, str) for columns in entries for column in columns)
            new = added if by_name else range(width, width + len(added))
            sets = [[*columns, *new] for columns in entries]
            changes[name] = str(sets) if isinstance(value, str) else sets
        elif len(entries) == width and (setting != "categorical_features" or np.asarray(entries).dtype == bool):
            changes[name] = (*entries, *[BY_COLUMN[setting]] * len(added))
            changes[name] = changes[name] if isinstance(value, tuple | str) else list(changes[name])
    return changes


def _listed(name: str, value: Any) -> Any:
    """The entries of a setting that refers to columns. The boosters also take them as text."""
    if name.rpartition("__")[2] not in (*BY_COLUMN, *COLUMN_SETS) or value is None:
        return None
    if isinstance(value, str):
        try:
            value = ast.literal_eval(value)
        except (ValueError, SyntaxError):  # a word, such as "pairwise"
            return None
        # LightGBM leaves out the outer brackets.
        value = [value] if name.endswith(COLUMN_SETS) and value and not isinstance(value[0], list | tuple) else value
    return value if isinstance(value, dict) else list(value) if np.iterable(value) else None
