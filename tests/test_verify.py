import json
import pickle
from functools import partial

import joblib
import numpy as np
import pandas as pd
import pytest
from helpers import STORED, Folder, cli, encoded, mixed, refusal, regression
from lightgbm import LGBMClassifier
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

import reportgen
from reportgen.demo import churn_table
from reportgen.options import Reading
from reportgen.pickle_digest import digest_of_object, digests_in_file
from reportgen.tables.cells import Cells
from reportgen.tables.column_digest import Column
from reportgen.tables.content_hash import content_sha256
from reportgen.tables.files import read_table
from reportgen.tables.table import from_memory

ROWS, RNG = 300, np.random.default_rng(0)
X, Y = regression(ROWS)
X = X.assign(
    single=RNG.normal(size=ROWS).astype("float32"),
    flag=RNG.random(ROWS) < 0.5,
    maybe=pd.array(RNG.choice([True, False, None], ROWS), "boolean"),
    day=pd.Timestamp("2020-01-01") + pd.to_timedelta(RNG.integers(900, size=ROWS), "D"),
    moment=pd.Timestamp("2020-01-01") + pd.to_timedelta(RNG.integers(10**13, size=ROWS), "us"),
    plan=pd.Categorical(RNG.choice(["gold", "01234", " plain"], ROWS)),
    long=RNG.integers(10**16, 10**17, ROWS),
    gappy=X.b.mask(X.a > 1) * 1e-9,
)
ROLES = {"weight": RNG.uniform(1, 2, ROWS), "entity": np.arange(ROWS) // 3, "time": np.arange(ROWS), "offset": X.b / 9}
TABLE = X.assign(**{f"my_{role}": values for role, values in ROLES.items()}, y=Y)


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = Folder(tmp_path_factory.mktemp("made"))
    model = make_pipeline(make_column_transformer(("passthrough", ["a", "b", "idle"])), Ridge()).fit(X, Y)
    TABLE.to_parquet(folder.path / "data.parquet")
    options = [word for role in ROLES for word in (f"--{role}", f"my_{role}")]
    folder.report(folder.model(model), folder.path / "data.parquet", *options, "-o", folder.path / "out.html")
    return folder.path


def verify(made, report="out.json", data="data.parquet"):
    return cli("verify", made / report, made / "model.joblib", made / data)


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("same.xlsx", lambda path: TABLE.to_excel(path, index=False)),
        ("15.xlsx", lambda path: TABLE.astype({"single": float}).to_excel(path, index=False, float_format="%.15g")),
        ("same.csv", lambda path: TABLE.to_csv(path, index=False)),
        ("15.csv", lambda path: TABLE.to_csv(path, sep=";", decimal=",", float_format="%.15g")),
        ("same.feather", lambda path: TABLE[TABLE.columns[::-1]].assign(extra=1).to_feather(path)),
    ],
)
def test_the_same_table_in_another_format(made, name, save):
    save(made / name)
    result = verify(made, data=name)
    assert result.exit_code == 0, result.output


@pytest.mark.parametrize("name", ["a", "single", "flag", "moment", "plan", "y", *(f"my_{role}" for role in ROLES)])
def test_two_swapped_cells_are_found_in_any_column(made, name):
    order, other = np.arange(ROWS), int((TABLE[name] != TABLE[name][0]).argmax())
    order[[0, other]] = other, 0
    TABLE.assign(**{name: TABLE[name].array.take(order)}).to_parquet(made / "other.parquet")
    result = verify(made, data="other.parquet")
    assert result.exit_code == 1 and f"Other values in: {name}" in result.stdout


def test_a_long_column_survives_15_digits_and_shows_a_change_in_the_eighth():
    def column(values):
        return Column.of(Cells(from_memory(pd.DataFrame({"c": values}), "X")), "c")

    values = RNG.lognormal(size=200_000)
    digest = column(values).digest()
    assert column([float(f"{value:.15g}") for value in values]).digest(digest) == digest
    values[7] *= 1 + 1e-8
    assert column(values).digest(digest) != digest


@pytest.mark.parametrize(
    "edit",
    [
        lambda data: data["features"][0].update(verdict="no_effect"),
        lambda data: data["scores"]["held_out"].update(r2=0.99),
        lambda data: data["provenance"].update(created="2020-01-01T00:00:00Z"),
        lambda data: data["provenance"].pop("seal"),
    ],
)
def test_edited_data_is_noticed_even_after_rendering(made, edit):
    data = json.loads((made / "out.json").read_text())
    edit(data)
    (made / "edited.json").write_text(json.dumps(data))
    assert "was edited" in cli("render", made / "edited.json", "-o", made / "laundered.json").stderr
    for name in ("edited.json", "laundered.json"):
        assert verify(made, name).exit_code == 1 and "Report: EDITED" in verify(made, name).stdout


def test_rendering_with_other_words_keeps_the_seal(made):
    (made / "features.csv").write_text("name,label,description\na,Area,In square metres\n")
    words = [
        "--title",
        "T",
        "--author",
        "A",
        "--purpose",
        "P",
        "--model-version",
        2,
        "--features",
        made / "features.csv",
    ]
    assert cli("render", made / "out.html", *words, "-o", made / "again.json").exit_code == 0
    (made / "sorted.json").write_text(json.dumps(json.loads((made / "again.json").read_text()), sort_keys=True))
    assert verify(made, "again.json").exit_code == verify(made, "sorted.json").exit_code == 0


def test_an_edited_page_is_noticed(made):
    page = (made / "out.html").read_bytes()
    reworded = page.replace(b"no effect", b"a big effect", 1)
    for content, code in [(page.replace(b"\n", b"\r\n"), 0), (reworded, 1), (reworded.rpartition(b"<!--")[0], 1)]:
        (made / "copy.html").write_bytes(content)
        assert verify(made, "copy.html").exit_code == code


def test_an_edit_that_breaks_the_report_is_not_our_bug(made):
    data = json.loads((made / "out.json").read_text())
    data["checks"][0] |= {"code": "invented", "status": "flagged"}
    (made / "broken.json").write_text(json.dumps(data))
    assert "has been edited" in refusal(cli("render", made / "broken.json", "-o", made / "broken.md"))


def test_a_report_from_python_with_arrays_and_a_model_that_was_loaded(folder):
    table, weight = X[["a", "b"]], ROLES["weight"]
    model = folder.model(Ridge().fit(table, Y))
    report = reportgen.diagnose(joblib.load(model), table, Y.to_numpy(), weight=weight, held_out=True, effort="quick")
    report.save(folder.path / "r.json")
    data = folder.table(table.assign(w=weight), Y)
    assert cli("verify", folder.path / "r.json", model, data).exit_code == 0
    assert "Not found: weight" in cli("verify", folder.path / "r.json", model, folder.table(table, Y, "b.csv")).stdout
    (folder.path / "other.pkl").write_bytes(pickle.dumps(Ridge(9).fit(table, Y)))
    result = cli("verify", folder.path / "r.json", folder.path / "other.pkl", data)
    assert result.exit_code == 1 and "Model: CANNOT TELL" in result.stdout


@pytest.mark.parametrize(
    "final",
    [RandomForestClassifier(3), KNeighborsClassifier(), GridSearchCV(SVC(), {"C": [1]}), LGBMClassifier(verbose=-1)],
)
def test_a_pickle_is_known_by_its_content_without_being_loaded(tmp_path, final):
    (table, y), path = mixed(200), tmp_path / "saved"
    model = encoded(final).fit(table, y)
    other = digest_of_object(clone(model).fit(table, y.mask(y.index < 9, 1 - y)))
    for save in (partial(joblib.dump, compress=3), lambda model, path: path.write_bytes(pickle.dumps(model, 4))):
        save(model, path)
        loaded = joblib.load(path)
        loaded.predict(table)
        assert digests_in_file(path) == {digest_of_object(loaded)} != {other}
    path.write_bytes(pickle.dumps({"model": model, "trap": Trap()}))
    assert digest_of_object(loaded) in digests_in_file(path)


class Trap:
    def __reduce__(self):
        return pytest.fail, ("the file was unpickled",)


def test_a_report_of_format_1(folder):
    table = churn_table()
    train = table.sample(frac=0.7, random_state=0)
    train.to_parquet(folder.path / "train.parquet")
    table.drop(index=train.index).to_csv(folder.path / "test.csv", index=False)
    files = STORED / "format-1.json", folder.model(Ridge()), folder.path / "test.csv"
    lines = cli("verify", *files, "--train", folder.path / "train.parquet").stdout.splitlines()
    assert lines[0].startswith("Report: not checked") and lines[2:4] == ["Data: matches", "Training data: matches"]
    assert "Data: DOES NOT MATCH" in cli("verify", *files[:2], folder.path / "train.parquet").stdout


def test_the_hash_of_format_1_has_not_changed(tmp_path):
    (tmp_path / "t.csv").write_text(
        'n,money,flag,day,zoned,word\n1,"$1,200.50",True,31/01/2024,2024-01-01T09:00+09:00, a\n'
        ",-,false,01/02/2024,2024-06-01T00:00Z,NA\n2.5,(3.00),TRUE,,2024-06-01T00:00Z,007\n"
    )
    cells = Cells(read_table(tmp_path / "t.csv", ["n"], Reading()))
    assert (
        content_sha256((cells, name) for name in cells.table.frame)
        == "bb6699214325c851c5179b3e789eed08ee15eff76e3ff448de19400441321788"
    )
