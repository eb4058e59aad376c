"""A file as people save it gives the clean file's table, or a message that names the cause."""

import gzip

import numpy as np
import pandas as pd
import pytest
from helpers import refusal
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder

from reportgen import InputError
from reportgen.models.bundles import Bundle
from reportgen.options import Reading
from reportgen.problem.given import Given
from reportgen.problem.loss import Wish
from reportgen.problem.matching import match

rng = np.random.default_rng(0)
X = pd.DataFrame(
    {
        "price": rng.uniform(-3000, 9000, 40).round(2),
        "rate": pd.Series(rng.random(40).round(4)).mask(np.arange(40) % 7 == 0),
        "member": rng.random(40) < 0.5,
        "city": rng.choice(["Zürich", "NA", "007", "A, B"], 40),
        "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 300, 40), "D"),
    }
)
Y = pd.Series(rng.choice(["yes", "no"], 40), name="y")
TABLE = X.assign(y=Y)


def month(frame):
    return frame.day.dt.month.to_frame()


STEPS = (
    (SimpleImputer(), ["price", "rate", "member"]),
    (OneHotEncoder(), ["city"]),
    (FunctionTransformer(month), ["day"]),
)
MODEL = make_pipeline(make_column_transformer(*STEPS), LogisticRegression(max_iter=2000)).fit(X, Y)


def csv(table=TABLE, **options):
    return table.to_csv(index=False, **options)


def prices(spell):
    return TABLE.assign(price=TABLE.price.map(spell))


def read(tmp_path, content, name="data.csv", **reading):
    path = tmp_path / name
    if callable(content):
        content(path)
    else:
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return match(Bundle(MODEL), [Given.read(path, Bundle(MODEL), Reading(**reading), target="y")], Wish())


def assert_clean(matched):
    pd.testing.assert_frame_equal(matched.X.whole().set_axis(X.columns, axis=1), X, check_dtype=False)
    assert list(matched.y) == list(Y == "yes")


SAVED = {
    "clean": csv(),
    "semicolons and decimal commas": csv(sep=";", decimal=","),
    "tabs": csv(sep="\t"),
    "byte order mark and CRLF": "\ufeff" + csv(lineterminator="\r\n"),
    "CR": csv(lineterminator="\r"),
    "sep line": "sep=;\n" + csv(sep=";"),
    "title": "y\nExported, today\n\n" + csv(),
    "blank rows": csv().replace("\n", "\n\n,,,,,\n", 5),
    "trailing separators": csv().replace("\n", ",\n", 9),
    "index column": TABLE.to_csv(),
    "header case and padding": csv(TABLE.rename(columns=lambda name: f" {name.upper()} ")),
    "all quoted": csv(quoting=1),
    "thousands": csv(prices("{:,.2f}".format)),
    "thousands with points": csv(
        prices(lambda v: f"{v:,.2f}".translate(str.maketrans(",.", ".,"))), sep=";", decimal=","
    ),
    "thousands with spaces": csv(prices(lambda v: f"{v:,.2f}".replace(",", "\u00a0").replace("-", "−"))),
    "accounting": csv(prices(lambda v: f"${v:,.2f}" if v > 0 else f"(${-v:,.2f})")),
    "missing words": csv(na_rep="#N/A"),
    "spreadsheet errors": csv(na_rep="#DIV/0!"),
    "booleans": csv(TABLE.assign(member=TABLE.member.map({True: "Yes", False: "No"}), y=Y.str.upper())),
    "day first": csv(date_format="%d/%m/%Y"),
    "month first": csv(date_format="%m/%d/%y"),
    "month names": csv(date_format="%d %b %Y"),
    "padded cells": csv(sep=";").replace(";", " ; "),
}


@pytest.mark.parametrize("way", SAVED)
def test_ways_of_saving_a_csv_file(tmp_path, way):
    assert_clean(read(tmp_path, SAVED[way]))


def workbook(path, copies=1):
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"Notes": ["see the next sheet"]}).to_excel(book, sheet_name="Cover")
        for copy in range(copies):
            TABLE.to_excel(book, sheet_name=f"Data{copy}", startrow=2, startcol=1, index=False)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("data.tsv.gz", gzip.compress(csv(sep="\t").encode())),
        ("data.parquet", TABLE.to_parquet),
        ("data.feather", TABLE.to_feather),
        ("data.xlsx", workbook),
    ],
    ids=["gzip", "parquet", "feather", "xlsx"],
)
def test_other_formats(tmp_path, name, content):
    assert_clean(read(tmp_path, content, name))


WHOLE = TABLE.assign(price=np.arange(1001, 1041), rate=1)
UNCLEAR = {
    "encoding": (csv().encode("cp1252"), r"not utf-8 text.*--encoding", {"encoding": "cp1252"}),
    "stray word": (
        csv(na_rep="pending"),
        r"data.csv, row 2, column 'rate': 'pending'.*--missing",
        {"missing": ["pending"]},
    ),
    "labelled total": (csv() + "Total,,,,,\n", r"row 42, column 'price': 'Total'.*--skip-footer 1", {"skip_footer": 1}),
    "bare total": (
        csv() + f"{X.price.sum()},{X.rate.sum()},1,NA,,\n",
        r"row 42, column 'price'.*--skip-footer 1",
        {"skip_footer": 1},
    ),
    "note below": (csv() + "\nSource: ledger\n", r"row 43: 1 cell under 6.*--skip-footer", {"skip_footer": 1}),
}


@pytest.mark.parametrize("fault", UNCLEAR)
def test_what_is_unclear_stops_and_its_flag_settles_it(tmp_path, fault):
    content, message, settled = UNCLEAR[fault]
    with pytest.raises(InputError, match=message):
        read(tmp_path, content)
    assert_clean(read(tmp_path, content, **settled))


def test_an_ambiguous_decimal_mark(tmp_path):
    content = csv(WHOLE.assign(price=[f"1.{i:03d}" for i in range(1, 41)]), sep=";")
    with pytest.raises(InputError, match=r"row 2, column 'price': '1\.001'.*--decimal"):
        read(tmp_path, content)
    assert read(tmp_path, content, decimal=",").X.whole().price[0] == 1001
    assert read(tmp_path, content, decimal=".").X.whole().price[0] == 1.001
    assert read(tmp_path, content.replace(";1;", ";0,5;")).X.whole().price[0] == 1001  # another column shows the mark


def test_thousands_points_are_known_from_another_column_whatever_the_delimiter(tmp_path):
    matched = read(tmp_path, csv(WHOLE.assign(price="3.142", rate="0,5"), sep="\t"))
    assert matched.X.whole().price[0] == 3142
    assert {"kind": "decimal_comma"} in [note.facts for note in matched.notes]


def test_an_ambiguous_date(tmp_path):
    content = csv(TABLE.assign(day="01/02/2024"))
    with pytest.raises(InputError, match=r"row 2, column 'day': '01/02/2024'.*--date-order"):
        read(tmp_path, content)
    assert [read(tmp_path, content, date_order=order).X.whole().day[0].month for order in ("dmy", "mdy")] == [2, 1]


def test_two_sheets_that_both_fit(tmp_path):
    with pytest.raises(InputError, match="--sheet"):
        read(tmp_path, lambda path: workbook(path, 2), "data.xlsx")
    assert_clean(read(tmp_path, lambda path: workbook(path, 2), "data.xlsx", sheet="Data1"))


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("data.csv", "", "is empty"),
        ("data.csv", csv(TABLE[:0]), "no rows"),
        ("data.csv", csv(header=False), "no header line"),
        ("data.csv", csv()[:-20], "row 41"),
        ("data.csv", csv() + '1,2,True,"open', "quotation mark"),
        ("data.csv", csv(TABLE.drop(columns="y")), "no target column 'y'"),
        ("data.csv", csv(TABLE.assign(y=Y.mask(Y.index == 3, "maybe"))), "row 5, column 'y': 'maybe'"),
        ("data.csv", csv(TABLE.assign(city="Oslo")), "knows none"),
        ("data.csv", csv(TABLE.assign(city=X.city.mask(Y.index == 3, "Oslo"))), "never saw"),
        ("data.csv.gz", "plain", "Cannot read"),
        ("data.parquet", "plain", "Cannot read"),
        ("data.xlsx", "plain", "Cannot read"),
        ("data.docx", "plain", "not a supported table"),
    ],
    ids=lambda value: value[:14],
)
def test_a_broken_table_gets_one_clear_line(folder, name, content, cause):
    (folder.path / name).write_text(content, encoding="utf-8")
    assert cause in refusal(folder.run(folder.model(MODEL), folder.path / name))
