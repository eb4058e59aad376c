"""Ten identical columns under a linear model: each looks almost useless, and together they are everything."""

import numpy as np
import pandas as pd
from sklearn.linear_model import LinearRegression

import reportgen

rng = np.random.default_rng(0)
signal = rng.normal(size=1000)
X = pd.DataFrame({f"copy_{i}": signal for i in range(10)})
y = signal + 0.5 * rng.normal(size=1000)
model = LinearRegression().fit(X[:700], y[:700])

groups = {"one column": ["copy_0"], "all ten": list(X)}
print(reportgen.permutation_importance(model, X[700:], y[700:], groups, scoring="r2"))
report = reportgen.diagnose(model, X[700:], y[700:], X[:700], y[:700])
report.save("ten_copies.html")
print(report.to_frame()[["verdict", "stand_in_share", "absorbed_by", "safe_to_drop"]])
