"""A Pipeline on real data: the diabetes study of Efron, Hastie, Johnstone and Tibshirani, as shipped with scikit-learn.

No held-out set is given, so reliance is measured on cross-fitted copies.
"""

from sklearn.compose import make_column_transformer
from sklearn.datasets import load_diabetes
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import reportgen

X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
prepare = make_column_transformer((OneHotEncoder(), ["sex"]), remainder=StandardScaler())
model = make_pipeline(prepare, Ridge()).fit(X, y)

labels = {"target": "disease progression", "bmi": "body mass index", "bp": "blood pressure", "s6": "blood sugar"}
report = reportgen.diagnose(model, X, y, labels=labels)
report.save("diabetes.html")
print(report.to_frame()[["verdict", "confirmed", "share", "absorbed_by", "rows_needed"]])
