"""The yardstick for a whole report: fewer diagnostics, in plain scikit-learn, on two cores, and no report.

python benchmarks/by_hand.py MODEL TRAIN.csv TEST.csv TARGET
"""

import sys

import joblib
import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import fcluster, ward
from scipy.spatial.distance import squareform
from sklearn.base import clone
from sklearn.inspection import permutation_importance
from sklearn.metrics import roc_auc_score

model_file, train_file, test_file, target = sys.argv[1:]
model, train, test = joblib.load(model_file), pd.read_csv(train_file), pd.read_csv(test_file)
train_y, test_y = train.pop(target), test.pop(target)


def auc(fitted, rows):
    return roc_auc_score(test_y, fitted.predict_proba(rows)[:, 1])


def probed(seed):
    return clone(model).fit(train.assign(probe=np.random.default_rng(seed).random(len(train))), train_y)


def dropped(columns):
    return auc(clone(model).fit(train.drop(columns=columns), train_y), test.drop(columns=columns))


def shuffled(columns, seed):
    donors = test[columns].sample(frac=1, random_state=seed).set_axis(test.index)
    return auc(model, test.assign(**donors))


for rows, labels in ((train, train_y), (test, test_y)):
    permutation_importance(model, rows, labels, scoring="roc_auc", n_repeats=10, n_jobs=2)
clusters = fcluster(ward(squareform(1 - train.corr("spearman").abs(), checks=False)), 0.5, "distance")
groups = [list(names) for names in train.columns.groupby(clusters).values() if len(names) > 1]
jobs = [joblib.delayed(probed)(seed) for seed in range(3)]
jobs += [joblib.delayed(dropped)(columns) for columns in [*([name] for name in train), *groups]]
jobs += [joblib.delayed(shuffled)(columns, seed) for columns in groups for seed in range(10)]
joblib.Parallel(2)(jobs)
