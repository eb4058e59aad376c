"""The reference learner against boosting libraries, on public tables and one core: python benchmarks/learner_race.py

Each figure is the part of a constant's loss that is removed. Boosters share three folds and stop at their best round.
"""

import argparse
import time
import warnings
from collections.abc import Callable, Iterator

import lightgbm
import numpy as np
import pandas as pd
from real_cases import columns
from sklearn.datasets import load_digits
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.model_selection import PredefinedSplit

from reportgen import api
from reportgen.information import study
from reportgen.information.booster import FOLDS, FROM_SCRATCH, MOST_ROUNDS, Booster
from reportgen.information.outcomes import outcomes
from reportgen.models.bundles import Bundle
from reportgen.options import Settings
from reportgen.parallel import Workers, single_threaded
from reportgen.problem.given import Given
from reportgen.problem.problem import Problem
from reportgen.sampling import fold_numbers, stream
from reportgen.tables.variables import read_values

# Package, table, target, and columns that follow from the target or name the row.
TABLES = [
    ("modeldata", "ames", "Sale_Price", ""),
    ("modeldata", "wa_churn", "churn", ""),
    ("modeldata", "lending_club", "Class", ""),
    ("modeldata", "cells", "class", "case"),
    ("modeldata", "deliveries", "time_to_delivery", ""),
    ("modeldata", "hotel_rates", "avg_price_per_room", "arrival_date"),
    ("modeldata", "concrete", "compressive_strength", ""),
    ("modeldata", "hpc_data", "class", ""),
    ("ggplot2", "diamonds", "price", ""),
    ("ISLR", "Caravan", "Purchase", ""),
]
# These had no part in choosing the recipes: add --fresh.
FRESH_TABLES = [
    ("mosaicData", "SaratogaHouses", "price", ""),
    ("MASS", "Boston", "medv", ""),
    ("ISLR", "OJ", "Purchase", ""),
    ("ISLR", "Wage", "logwage", "wage"),
    ("AER", "HMDA", "deny", ""),
    ("modeldata", "stackoverflow", "Salary", ""),
    ("modeldata", "Chicago", "ridership", "date"),
    ("DAAG", "spam7", "yesno", ""),
    ("ggplot2", "diamonds", "cut", ""),
    ("nycflights13", "weather", "origin", "year time_hour"),
]
GOAL = 0.02
Folds = list[tuple[np.ndarray, np.ndarray]]


def tables(fresh: bool) -> Iterator[tuple[str, pd.DataFrame, np.ndarray]]:
    if not fresh:
        X, y = load_digits(return_X_y=True, as_frame=True)
        yield "digits", X, y.to_numpy()
    for package, name, target, leave_out in FRESH_TABLES if fresh else TABLES:
        X = columns(np.random.default_rng(0), package, name, leave_out, 12_000)
        y = X.pop(target)
        yield name, X, y.cat.codes.to_numpy(int) if y.dtype == "category" else y.to_numpy(float)


def as_problem(X: pd.DataFrame, y: np.ndarray) -> Problem:
    kind = lightgbm.LGBMRegressor if y.dtype.kind == "f" else lightgbm.LGBMClassifier
    model = Bundle(kind(n_estimators=1, n_jobs=1, verbose=-1).fit(X, y))
    return api.prepare(model, [Given.of(X, "X", target=y)], True, None, Settings())[0]


def own_folds(problem: Problem) -> Folds:
    """On a small table, the luck of the folds is worth more than the difference between boosters."""
    fold_of = fold_numbers(problem.rows.units, problem.rows.strata, FOLDS, stream(0, "booster folds"))
    return list(PredefinedSplit(fold_of).split())


def constant_loss(y: np.ndarray) -> float:
    return y.var() if y.dtype.kind == "f" else -np.log(np.bincount(y)[y] / len(y)).mean()


def whole_learner(problem: Problem) -> float:
    return study(problem, Workers())[0].explained


def own_trees(problem: Problem) -> float:
    rows, family = problem.rows, problem.model.family
    values = [read_values(variable, rows.X) for variable in problem.variables]
    lines = np.array([one.ranks for one in values])
    targets = outcomes(family.standardised(rows.y, rows.offset), rows, family.n_classes, lines)
    starts = [np.full(len(target.y), target.constant) for target in targets]
    gain = Booster(values, rows, targets, {}, 0).run(starts, range(len(values)), FROM_SCRATCH).gain
    return gain.sum() / sum(target.deviance(start).sum() for target, start in zip(targets, starts, strict=True))


def light(X: pd.DataFrame, y: np.ndarray, folds: Folds, rate: float, leaves: int, rounds: int, patience: int) -> float:
    n_classes = 0 if y.dtype.kind == "f" else y.max() + 1
    task = (
        {"objective": "multiclass", "num_class": n_classes}
        if n_classes > 2
        else {"objective": "binary" if n_classes else "l2"}
    )
    settings = task | {
        "learning_rate": rate,
        "num_leaves": leaves,
        "feature_fraction": 0.5,
        "num_threads": 1,
        "verbose": -1,
    }
    stop = lightgbm.early_stopping(patience, verbose=False)
    history = lightgbm.cv(settings, lightgbm.Dataset(X, y), rounds, folds, callbacks=[stop])
    return 1 - min(next(iter(history.values()))) / constant_loss(y)


def histogram(X: pd.DataFrame, y: np.ndarray, folds: Folds) -> float:
    kind = HistGradientBoostingRegressor if y.dtype.kind == "f" else HistGradientBoostingClassifier
    X = X.assign(**{c: X[c].cat.codes for c in X.select_dtypes("category") if X[c].nunique() > 255})
    settings = {
        "learning_rate": FROM_SCRATCH.learning_rate,
        "max_iter": MOST_ROUNDS,
        "max_leaf_nodes": 15,
        "max_features": 0.5,
    }
    losses = []
    for train, held in folds:
        model = kind(**settings, early_stopping=True, n_iter_no_change=FROM_SCRATCH.patience, random_state=0)
        losses.append(-model.fit(X.iloc[train], y[train], X_val=X.iloc[held], y_val=y[held]).validation_score_.max())
    # Its squared error is halved.
    return 1 - np.mean(losses) * (2 if y.dtype.kind == "f" else 1) / constant_loss(y)


def timed(name: str, work: Callable[..., float], *arguments: object) -> dict[str, float]:
    started = time.process_time()
    return {name: work(*arguments), f"{name}, s": time.process_time() - started}


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fresh", action="store_true", help="use the tables that no recipe was chosen on")
    results = {}
    for name, X, y in tables(parser.parse_args().fresh):
        problem = as_problem(X, y)
        folds = own_folds(problem)
        own_trees(problem)  # compiles the kernel
        results[name] = {
            "learner": whole_learner(problem),
            "tuned LightGBM": max(light(X, y, folds, 0.04, leaves, 2000, 30) for leaves in (4, 12, 31)),
            **timed("own trees", own_trees, problem),
            **timed("LightGBM", light, X, y, folds, FROM_SCRATCH.learning_rate, 15, MOST_ROUNDS, FROM_SCRATCH.patience),
            **timed("scikit-learn", histogram, X, y, folds),
        }
    table = pd.DataFrame(results).T
    behind = table.index[table["learner"] < table["tuned LightGBM"] - GOAL].tolist()
    table.loc["mean"] = table.mean()
    print(table.round(3).to_string(), f"more than two points behind: {', '.join(behind) or 'none'}", sep="\n")
    return not behind


if __name__ == "__main__":
    with single_threaded(), warnings.catch_warnings(action="ignore"):
        raise SystemExit(not main())
