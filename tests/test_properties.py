"""What must not change a verdict, and that no awkward table breaks the analysis."""

import json

import numpy as np
import pandas as pd
import pytest
from helpers import coin, diagnose, encoded, numbers, verdicts
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from invariants import assert_consistent
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import reportgen
from reportgen.render.templating import Writer

seeded = settings(derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck))
X, rng = numbers(3500, "a b faint idle")
X = X.assign(copy=X.a + 0.1 * rng.normal(size=len(X)), kind=rng.choice(list("pqr"), len(X)))
Y = coin(rng, 2.5 * X.a + 1.5 * X.b + 0.25 * X.faint + 1.5 * (X.kind == "q"))


@pytest.fixture(scope="module")
def expected():
    found = verdicts(diagnose(encoded(LogisticRegression()), X, Y))
    assert set(found.values()) >= {"matters", "absorbed", "no_effect"}
    return found


@settings(seeded, max_examples=8)
@given(
    names=st.lists(
        st.text(min_size=1, max_size=8).filter(lambda name: "__" not in name), min_size=6, max_size=6, unique=True
    ),
    order=st.permutations(list(X)),
    scale=st.sampled_from([1e-9, -3.0, 1e12]),
    index=st.sampled_from([np.zeros(len(X)), np.arange(len(X))[::-1]]),
)
def test_renaming_reordering_rescaling_and_the_index_change_no_verdict(expected, names, order, scale, index):
    renamed = dict(zip(X, names, strict=True))
    table = X.assign(a=scale * (X.a + 7), idle=scale * X.idle)[order].rename(columns=renamed).set_axis(index)
    found = verdicts(diagnose(encoded(LogisticRegression()), table, Y.to_numpy()))
    assert {name: found[renamed[name]] for name in X} == expected


def test_the_file_format_changes_no_number(folder):
    model, table = folder.model(encoded(LogisticRegression()).fit(X, Y)), X.round(6).assign(y=Y)
    table.to_parquet(folder.path / "data.parquet")
    table.to_excel(folder.path / "data.xlsx", index=False)
    table.to_csv(folder.path / "data.csv", sep=";", decimal=",", index=False)
    first, *others = (folder.report(model, folder.path / f"data.{suffix}") for suffix in ("parquet", "xlsx", "csv"))
    for other in others:
        assert other.features == first.features
        assert other.provenance.data_sha256 == first.provenance.data_sha256


COLUMNS = {
    "normal": lambda rng, n: rng.normal(size=n),
    "constant": lambda rng, n: np.ones(n),
    "empty": lambda rng, n: np.full(n, np.nan),
    "one value": lambda rng, n: np.where(np.arange(n) == 2, 5.0, np.nan),
    "one spike": lambda rng, n: (np.arange(n) == 1) * 1e30,
    "tiny": lambda rng, n: rng.normal(size=n) * 1e-300,
    "heavy": lambda rng, n: rng.standard_cauchy(n) ** 3,
    "counter": lambda rng, n: np.arange(n),
    "flag": lambda rng, n: rng.integers(0, 2, n),
    "pairs": lambda rng, n: np.arange(n) // 2,
    "levels": lambda rng, n: pd.Categorical(rng.choice(["a", "b", None], n)),
    "unique": lambda rng, n: [f"k{i}" for i in range(n)],
    "one level": lambda rng, n: ["same"] * n,
}


@settings(seeded, max_examples=30)
@given(
    kinds=st.lists(st.sampled_from(list(COLUMNS)), min_size=1, max_size=5),
    rows=st.sampled_from([30, 47, 300]),
    target=st.sampled_from(["value", "copy", "two", "rare", "many"]),
    held_out=st.booleans(),
    seed=st.integers(0, 5),
)
def test_no_awkward_table_gives_a_traceback_or_a_nan(kinds, rows, target, held_out, seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({f"{kind} {i}": COLUMNS[kind](rng, rows) for i, kind in enumerate(kinds)})
    first = pd.factorize(table.iloc[:, 0])[0] + (np.arange(rows) == 0)
    y = {
        "value": rng.normal(size=rows) + first % 3,
        "copy": first + 0.0,
        "two": (first + (rng.random(rows) < 0.1)) % 2,
        "rare": np.arange(rows) == 3,
        "many": rng.integers(0, 12, rows),
    }[target]
    tree = DecisionTreeRegressor if y.dtype.kind == "f" else DecisionTreeClassifier
    model = (
        encoded(tree(random_state=0)).set_params(columntransformer__pipeline__simpleimputer__keep_empty_features=True)
        if any(dtype.kind in "fi" for dtype in table.dtypes)
        else encoded(tree())
    )
    if np.ptp(y.astype(float)) == 0:
        y[1] += 1
    report = reportgen.diagnose(model.fit(table, y), table, y, held_out=held_out, effort="quick", n_jobs=1)
    assert len(json.loads(json.dumps(report.to_dict(), allow_nan=False))["features"]) == len(kinds)
    assert_consistent(report)
    writer = Writer(report)
    assert "nan%" not in writer.render("report.html", "html", charts=writer.charts, for_print=True, data="")
