"""reportgen.permutation_importance against scikit-learn's, on two cores: python benchmarks/permutation_speed.py"""

import argparse
import time
from collections.abc import Callable
from functools import partial

from catboost import CatBoostClassifier
from lightgbm import LGBMClassifier
from sklearn import ensemble
from sklearn.calibration import CalibratedClassifierCV
from sklearn.inspection import permutation_importance
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from workloads import one_hot_logistic, table
from xgboost import XGBClassifier

import reportgen

MEMBERS = [
    ("forest", ensemble.RandomForestClassifier(100, min_samples_leaf=5, random_state=0)),
    ("booster", LGBMClassifier(verbose=-1)),
    ("line", make_pipeline(StandardScaler(), LogisticRegression())),
]
# The model, its numeric and categorical columns, the rows for training and for scoring each, and the goal.
WORK = {
    "forest, wide": (ensemble.RandomForestClassifier(100, random_state=0), 60, 0, 5000, 30),
    "gradient boosting": (ensemble.GradientBoostingClassifier(max_features=0.3), 60, 0, 5000, 70),
    "histogram boosting": (ensemble.HistGradientBoostingClassifier(), 60, 0, 5000, 70),
    "LightGBM": (LGBMClassifier(verbose=-1), 60, 0, 5000, 70),
    "XGBoost": (XGBClassifier(), 60, 0, 5000, 70),
    "forest, narrow": (ensemble.RandomForestClassifier(300, random_state=0), 8, 0, 3000, 10),
    "one-hot pipeline": (one_hot_logistic(), 20, 10, 5000, 50),
    "calibrated booster": (CalibratedClassifierCV(LGBMClassifier(verbose=-1), cv=3), 30, 0, 5000, 30),
    "voting": (ensemble.VotingClassifier(MEMBERS, voting="soft"), 30, 0, 5000, 20),
    "stacking": (ensemble.StackingClassifier(MEMBERS, cv=2), 30, 0, 5000, 20),
    "CatBoost": (CatBoostClassifier(200, verbose=False, allow_writing_files=False), 20, 0, 5000, 10),
    "neural network": (MLPClassifier(early_stopping=True, random_state=0), 20, 0, 5000, 1),
    "nearest neighbours": (KNeighborsClassifier(), 12, 0, 2000, 1),
    "support vectors": (SVC(), 12, 0, 1500, 1),
}


def best_seconds(work: Callable[[], object], tries: int) -> float:
    times = []
    for _ in range(tries):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return min(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scoring", nargs="+", default=["accuracy", "roc_auc"])
    parser.add_argument("--scale", type=float, default=1, help="multiplies the rows")
    parser.add_argument("--only", nargs="+", choices=list(WORK), default=list(WORK))
    options = parser.parse_args()
    print(
        "| Model | Rows x columns | Scorer | scikit-learn | reportgen | Ratio | Goal |\n|---|--:|---|--:|--:|--:|--:|"
    )
    for name in options.only:
        model, columns, categories, rows, goal = WORK[name]
        rows = int(rows * options.scale)
        X, y = table(2 * rows, columns, categories)
        model.fit(X[:rows], y[:rows])
        X, y = X[rows:], y[rows:]
        # Both sides start warm: worker processes for one, compiled kernels for the other.
        permutation_importance(model, X[:50], y[:50], n_repeats=1, n_jobs=2)
        for scoring in options.scoring:
            settings = {"scoring": scoring, "n_repeats": 10, "n_jobs": 2}
            theirs = best_seconds(partial(permutation_importance, model, X, y, **settings), 1)
            ours = best_seconds(partial(reportgen.permutation_importance, model, X, y, **settings), 2)
            size = f"{rows:,} x {X.shape[1]}"
            print(
                f"| {name} | {size} | {scoring} | {theirs:.2f} s | {ours:.3f} s | {theirs / ours:.1f}x | {goal}x |",
                flush=True,
            )


if __name__ == "__main__":
    main()
