"""Tables and models for timing."""

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler


def table(rows: int, columns: int, categories: int = 0, seed: int = 0) -> tuple[pd.DataFrame, pd.Series]:
    """Up to ten causes of falling size, one product, a near copy for every twentieth column, and idle columns."""
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(columns, rows))
    for copy in range(min(3, (columns + 12) // 20)):
        values[-1 - copy] = values[copy] + 0.2 * rng.normal(size=rows)
    causes = min(10, columns // 2)
    odds = (1.3 / (1 + 0.5 * np.arange(causes))) @ values[:causes] + 0.5 * values[1] * values[2]
    X = pd.DataFrame(values.T, columns=[f"x{i}" for i in range(columns)], copy=False)
    for number in range(categories):
        codes = rng.integers(0, 8, rows)
        X[f"kind{number}"] = np.array(list("abcdefgh"))[codes]
        odds += (number == 0) * 0.6 * (codes % 2)
    return X, pd.Series((rng.random(rows) < expit(odds)).astype(int), name="y")


def one_hot_logistic() -> Pipeline:
    numbers = StandardScaler(), make_column_selector(dtype_include="number")
    return make_pipeline(make_column_transformer(numbers, remainder=OneHotEncoder()), LogisticRegression(max_iter=300))
