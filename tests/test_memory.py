"""Tables are held once and sparse ones stay sparse. What cannot fit in memory is refused before it is loaded."""

import gzip
import tracemalloc

import joblib
import numpy as np
import openpyxl
import pandas as pd
import pytest
from helpers import refusal, regression, same_results
from lightgbm import LGBMRegressor
from scipy import sparse
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.decomposition import TruncatedSVD
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.naive_bayes import BernoulliNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler, OneHotEncoder
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import reportgen
from reportgen import api, memory
from reportgen.arrays import take_rows
from reportgen.information.selection import first_design
from reportgen.models.bundles import Bundle
from reportgen.options import Reading, Settings
from reportgen.parallel import Workers
from reportgen.problem.given import Given
from reportgen.reliance.permutation import draw_donors, permute
from reportgen.reliance.splits import train_copy
from reportgen.tables.cells import Cells
from reportgen.tables.files import read_table
from reportgen.tables.stack import Stack
from reportgen.tables.table import from_memory
from reportgen.tables.variables import find_variables, read_values

X, Y = regression(60)
MB = 10**6
LAYOUTS = {
    "0::/jobs/one": ("jobs", "memory.max", "memory.current", "inactive_file"),
    "4:memory:/outside/sight": ("memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
}


@pytest.fixture
def container(tmp_path, monkeypatch, request):
    """The files that Linux shows in a container with 30 MB to spare, of which 20 now hold cached files."""
    line = getattr(request, "param", "0::/jobs/one")
    place, limit, use, cache = LAYOUTS[line]
    (tmp_path / place).mkdir()
    for name, text in {limit: 100 * MB, use: 90 * MB, "memory.stat": f"anon 1\n{cache} {20 * MB}"}.items():
        (tmp_path / place / name).write_text(f"{text}\n")
    (tmp_path / "cgroup").write_text(f"5:cpu:/\n{line}\n")
    monkeypatch.setattr(memory, "OWN_GROUPS", tmp_path / "cgroup")
    monkeypatch.setattr(memory, "GROUPS", tmp_path)


@pytest.mark.parametrize("container", LAYOUTS, indirect=True)
def test_a_container_s_limit_counts(container):
    assert memory.available() == 30 * MB


def zeros():
    return pd.DataFrame(np.zeros((1_500_000, 4)), columns=[*X, "y"])


def stray_cell(path):
    book = openpyxl.Workbook()
    book.active.append([*X, "y"])
    book.active["XFD1048576"] = "note"
    book.save(path)


SAVERS = {
    "plain.csv": lambda path: path.write_bytes(b"a,b,idle,y\n" + b"0,0,0,0\n" * 800_000),
    "packed.csv.gz": lambda path: path.write_bytes(gzip.compress(b"a,b,idle,y\n" + b"0,0,0,0\n" * 800_000)),
    "numbers.parquet": lambda path: zeros().to_parquet(path),
    "words.parquet": lambda path: zeros()[:50_000].assign(note="word " * 200).to_parquet(path),
    "numbers.feather": lambda path: zeros().to_feather(path),
    "stray.xlsx": stray_cell,
}


@pytest.mark.parametrize("name", SAVERS)
def test_a_table(folder, container, name):
    SAVERS[name](folder.path / name)
    message = refusal(folder.run(folder.model(Ridge().fit(X, Y)), folder.path / name))
    assert f"{name} needs more than the 30 MB of memory" in message


def test_a_packed_model(folder, container):
    joblib.dump({"model": Ridge().fit(X, Y), "notes": np.zeros(5 * MB)}, folder.path / "model.joblib", compress=1)
    assert "of memory" in refusal(folder.run(folder.path / "model.joblib", folder.table(X, Y)))


def sparse_case(rows, columns):
    rng = np.random.default_rng(0)
    places = np.repeat(np.arange(rows), 3), np.minimum(*rng.integers(0, columns, (2, 3 * rows)))
    X = sparse.csr_matrix((rng.random(3 * rows), places), (rows, columns))
    return X, X[:, :3] @ np.array([3.0, -2, 1]) + rng.normal(0, 0.2, rows)


def peak_of(work):
    """In bytes, of what Python and NumPy allocate."""
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    "model",
    [
        LGBMRegressor(n_estimators=10, verbose=-1),
        make_pipeline(MaxAbsScaler(), Ridge()),
        make_pipeline(TruncatedSVD(12, random_state=0), Ridge()),
    ],
    ids=["trees", "traceable steps", "mixing steps"],
)
def test_sparse_and_dense_input_give_one_report(model):
    X, y = sparse_case(500, 20)
    y[[3, 400]] = np.nan
    model.fit(X[:350], np.nan_to_num(y[:350]))
    forms = (X, X.toarray())
    same_results(*(reportgen.diagnose(model, one[350:], y[350:], one[:350], y[:350], effort="quick") for one in forms))


@pytest.mark.parametrize("model", [Ridge(), DecisionTreeRegressor(max_depth=4)], ids=["linear", "tree"])
def test_sparse_input_is_never_dense(model):
    X, y = sparse_case(8000, 500)
    bundle = Bundle(model.fit(X, y))

    def work():
        problem, _ = api.prepare(bundle, [Given.of(X, "X", target=y)], True, None, Settings())
        values = [read_values(variable, problem.rows.X) for variable in problem.variables]
        design = first_design(values, problem.rows, len(y), Workers())
        copy = train_copy(problem, problem.rows, 0, 1, without=list(problem.rows.X)[2:])
        donors = draw_donors(problem.rows.weight, 1, 0)
        assert len(design.bases) == 500
        assert permute(copy, problem.rows, [["x0"]], ["r2"], donors, Workers()).blocks[0].falls["r2"].value > 0

    reportgen.permutation_importance(model, X[:50], y[:50], {"first": [0]})  # compiles, which is not measured
    assert peak_of(work) < 8 * 8000 * 500 / 2


def test_a_wide_encoding_is_never_dense():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"shop": rng.integers(0, 3000, 4000).astype(str), "a": rng.normal(size=4000)})
    encoder = make_column_transformer((OneHotEncoder(), ["shop"]), remainder="passthrough")
    model = make_pipeline(encoder, DecisionTreeRegressor(max_depth=4)).fit(X, X.a)
    reportgen.permutation_importance(model, X[:50], X.a[:50])
    assert peak_of(lambda: reportgen.permutation_importance(model, X, X.a)) < 4000 * model[-1].n_features_in_


def test_rare_words_are_no_one_hot_block_but_a_category_among_them_is():
    rng = np.random.default_rng(0)
    flags = np.hstack([np.eye(30)[rng.integers(0, 30, 3000)], rng.random((3000, 300)) < 0.004])
    found = find_variables(from_memory(sparse.csr_matrix(flags), "X").frame, {}, {})
    assert [variable.columns for variable in found if len(variable.columns) > 1] == [tuple(f"x{i}" for i in range(30))]


def test_tables_are_joined_without_a_copy():
    rng = np.random.default_rng(0)
    X, y = pd.DataFrame(rng.normal(size=(30_000, 100))).add_prefix("x"), rng.normal(size=30_000)
    bundle, y[5] = Bundle(Ridge().fit(X, y)), np.nan
    tables = [Given.of(X[some], "X", target=y[some]) for some in (slice(20_000), slice(20_000, None))]
    assert peak_of(lambda: api.prepare(bundle, tables, False, None, Settings())) < 8 * X.size * 0.75


def test_a_stack_gives_the_rows_of_a_joined_frame():
    first = pd.DataFrame({"n": [1, 2, 3], "kind": pd.Categorical(list("aba")), "x": [0.1, 0.2, 0.3]})
    second = pd.DataFrame({"n": [4.5, np.nan], "kind": pd.Categorical(list("ab"), list("ba")), "x": [0.4, 0.5]})
    kept = np.array([0, 2, 3, 4])
    stack, joined = Stack.of([first, second]).only(kept), take_rows(pd.concat([first, second]), kept)
    for rows in map(np.array, ([0, 1], [2, 3], [3, 0, 2, 0], [0, 1, 2, 3])):
        pd.testing.assert_frame_equal(take_rows(stack, rows), take_rows(joined, rows))
    pd.testing.assert_series_equal(stack["n"], joined["n"])


LATE_CELLS = {"": True, "NA": True, "2.5": True, "-": False, "$3": False, "007": False, "1.234": False}


@pytest.mark.parametrize("cell", LATE_CELLS)
def test_numbers_are_cast_while_they_are_read_unless_a_late_cell_needs_its_text(tmp_path, cell):
    (tmp_path / "t.csv").write_text("a,b\n" + "12,0.5\n" * 300 + f"{cell},0.5\ntotal,x\n")
    text, cast = (
        Cells(read_table(tmp_path / "t.csv", ["a"], Reading(skip_footer=1), lambda key, wanted=wanted: wanted))
        for wanted in (False, True)
    )
    assert [dtype.kind == "f" for dtype in cast.table.frame.dtypes] == [LATE_CELLS[cell], True]
    pd.testing.assert_series_equal(cast.numbers("a"), text.numbers("a"), check_names=False)


@pytest.mark.filterwarnings("error::FutureWarning")
@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int64, np.float32])
@pytest.mark.parametrize("model", [BernoulliNB(), LogisticRegression(), DecisionTreeClassifier(random_state=0)])
def test_a_sparse_matrix_of_any_type_gives_the_dense_one_s_answer(model, dtype):
    X = (np.random.default_rng(0).random((400, 5)) < 0.3).astype(dtype)
    y = (X[:, 0] > 0) ^ (np.arange(400) % 5 == 0)
    model, tables = clone(model).fit(X[:200], y[:200]), (X[200:], sparse.csr_matrix(X[200:]))
    np.testing.assert_allclose(*(reportgen.permutation_importance(model, one, y[200:]) for one in tables), atol=1e-6)
    report = reportgen.diagnose(model, tables[1], y[200:], held_out=True, effort="quick", n_jobs=1)
    assert report.features[0].verdict == "matters" and report.noise_floor
