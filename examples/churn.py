"""All three cases in one report: a forest on simulated churn, with a held-out set."""

from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import train_test_split

import reportgen
from reportgen.demo import churn_table

table = churn_table()
X_train, X, y_train, y = train_test_split(table.drop(columns="churn"), table.churn, test_size=0.3, random_state=0)
forest = RandomForestClassifier(random_state=0).fit(X_train, y_train)

report = reportgen.diagnose(forest, X, y, X_train, y_train)
report.save("churn.html")
print(report.to_frame()[["verdict", "confirmed", "share", "absorbed_by", "safe_to_drop"]])
