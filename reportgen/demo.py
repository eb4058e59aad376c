"""A forest on simulated churn, in which all three cases occur."""

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.ensemble import RandomForestClassifier

TARGET = "churn"


def churn_table(rows: int = 8000, seed: int = 0) -> pd.DataFrame:
    """Income, age, tenure and (faintly) discount drive churn. The rest is noise, a row number and a copy of income."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(rows, 5)), columns=["income", "age", "tenure", "discount", "noise"])
    odds = 1.5 * table.income + table.age + 0.5 * table.tenure + 0.3 * table.discount
    return table.assign(
        row_id=np.arange(rows),
        gender=rng.integers(0, 2, rows),
        income_copy=table.income + rng.normal(scale=0.05, size=rows),
        **{TARGET: np.where(rng.random(rows) < expit(odds), "yes", "no")},
    )


def churn_case(seed: int = 0) -> tuple[RandomForestClassifier, pd.DataFrame, pd.DataFrame]:
    """The fitted forest, its training rows and the held-out rows."""
    table = churn_table(seed=seed)
    train = table.sample(frac=0.7, random_state=seed)
    forest = RandomForestClassifier(100, random_state=seed, n_jobs=-1).fit(train.drop(columns=TARGET), train[TARGET])
    return forest, train, table.drop(index=train.index)
