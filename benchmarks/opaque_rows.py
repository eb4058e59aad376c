"""How many rows a model without a shortcut predicts for a whole report: python benchmarks/opaque_rows.py"""

from collections import Counter

from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.neural_network import MLPClassifier
from workloads import table

import reportgen

SIZES = [(2_000, 10), (10_000, 12), (20_000, 30), (100_000, 20)]
predicted: Counter[bool] = Counter()


class Opaque(ClassifierMixin, BaseEstimator):
    is_original = False

    def __init__(self, inner=None):
        self.inner = inner

    def fit(self, X, y):
        self.fitted_ = clone(self.inner).fit(X, y)
        self.classes_ = self.fitted_.classes_
        return self

    def predict_proba(self, X):
        predicted[self.is_original] += len(X)
        return self.fitted_.predict_proba(X)

    def predict(self, X):
        return self.classes_[self.predict_proba(X).argmax(axis=1)]


def main() -> None:
    for rows, columns in SIZES:
        X, y = table(rows, columns)
        cut = int(0.7 * rows)
        network = MLPClassifier([32], learning_rate_init=0.01, early_stopping=True, n_iter_no_change=3, random_state=0)
        model = Opaque(network).fit(X[:cut], y[:cut])
        model.is_original = True
        predicted.clear()
        reportgen.diagnose(model, X[cut:], y[cut:], X[:cut], y[:cut], n_jobs=1)
        plain = 10 * rows * columns
        print(
            f"{rows:,} x {columns}: ten repeats {plain:,} rows; the model {predicted[True]:,}, "
            f"{plain / predicted[True]:.1f}x fewer; with its copies {plain / predicted.total():.1f}x",
            flush=True,
        )


if __name__ == "__main__":
    main()
