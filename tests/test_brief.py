"""The features table, removals to price and accepted flags, from the user's words to the Brief."""

import numpy as np
import pandas as pd
import pytest
from helpers import check, cli, diagnose, refusal, regression, words
from sklearn.linear_model import Ridge

import reportgen
from reportgen import api
from reportgen.models.bundles import Bundle
from reportgen.options import Settings, acceptances, removals
from reportgen.problem.given import Given

X, Y = regression(400, "a b income")
X = X.join(pd.get_dummies(np.random.default_rng(1).choice(["gold", "iron", "tin"], len(X)), prefix="plan", dtype=int))
MODEL = Ridge().fit(X, Y)
DICTIONARY = """Name,Label,Description,Source,Cost,Keep,Owner
A,Annual spend,"Last year, in all",Northwind,"$1,200",,Kim
b,,,northwind ,,no,
fax,Fax number,,Northwind,$300,,
Income,,,Acme,$50.50,x,
plan_gold,Gold plan,,,$10,,
plan_tin,,,,$5,YES,
weather,,,Met Office,$900,,
"""


def prepared(**settings):
    return api.prepare(Bundle(MODEL), [Given.of(X.assign(spare=1), "X", target=Y)], True, None, Settings(**settings))[0]


@pytest.fixture
def listed(tmp_path):
    def write(text):
        (tmp_path / "features.csv").write_text(text, encoding="utf-8")
        return tmp_path / "features.csv"

    return write


@pytest.mark.parametrize("form", ["csv", "xlsx", "parquet", "frame", "indexed"])
def test_a_data_dictionary_in_any_form(listed, form):
    given = listed(DICTIONARY)
    frame = pd.read_csv(given)
    if form in ("xlsx", "parquet"):
        given = given.with_suffix(f".{form}")
        (frame.to_excel if form == "xlsx" else frame.to_parquet)(given, index=False)
    problem = prepared(features={"frame": frame, "indexed": frame.set_index("Name")}.get(form, given))
    brief = problem.brief
    assert brief.labels == {"a": "Annual spend", "plan_gold": "Gold plan"}
    assert brief.descriptions == {"a": "Last year, in all"}
    assert brief.groups == {"Northwind": ("a", "b"), "Acme": ("income",)}
    assert (brief.costs, brief.kept) == ({"a": 1200, "income": 50.5, "plan": 15}, {"income", "plan"})
    assert [brief.saving(gone) for gone in (["a"], ["a", "b"], ["plan", "income"])] == [0, 1500, 65.5]
    assert {note.code: note.columns for note in problem.notes[-3:]} == {
        "listed_not_taken": ["fax", "weather"],
        "sources_not_taken": ["Met Office"],
        "headings_ignored": ["Owner"],
    }


@pytest.mark.parametrize(
    ("text", "cost"),
    [
        ('name,cost\na,"$1,200"', 1200),
        ('name,cost\na,"1,200"', 1200),
        ("name,cost\na,1.200 €", 1200),
        ("name;cost\na;1.200,50 €", 1200.5),
        ("name;cost\na;£1,200", 1200),
        ("name,cost\na,$0.125\nb,n/a", 0.125),
    ],
)
def test_costs_as_people_write_them(listed, text, cost):
    assert prepared(features=listed(text)).brief.costs == {"a": cost}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("name,keep\na,\nincme,yes", "row 3.*Did you mean 'income'"),
        ("name,source\na,X\nincme,X", "row 3.*Did you mean 'income'"),
        ("name,keep\na,maybe", "'maybe' is not yes or no"),
        ("name,cost\na,5\nb,a lot", "row 3, column 'cost': 'a lot' is not a number"),
        ("name,cost\na,５", "not a number"),
        ("name,source,cost\na,X,5\nb,X,6\nTotal,X,11", "sum of its source's other rows"),
        ("name,cost\na,-5", "no cost"),
        ("name,cost\na,yes\nb,", "no cost"),
        ("name,cost\na,$5\nb,€5", "one currency"),
        ("name;cost\na;1,200", "--decimal"),
        ("name,cost\na,5\n,5", "name is missing"),
        ("name,cost\na,5\nA,6", "listed twice"),
        ("name,source\nplan_gold,X\nplan_tin,Y", "one source"),
        ("name,label\nzzz,Z", "names none of the model's features"),
        ("name,price\na,5", "needs one of the columns"),
        ("feature,label\na,A", "no name column"),
        ("a,A\nb,B", "no header line"),
    ],
)
def test_a_faulty_table_is_refused(listed, text, cause):
    with pytest.raises(reportgen.InputError, match=cause) as refused:
        prepared(features=listed(text))
    assert "--skip-footer" not in str(refused.value)


def test_a_kept_column_that_only_the_data_has_is_no_typo(listed):
    assert prepared(features=listed("name,keep\na,1\nspare,1")).brief.kept == {"a"}


def test_sources_beside_groups_and_labels(listed):
    path = listed(DICTIONARY)
    brief = prepared(features=path, groups={"plans": ["plan_tin"]}, labels={"a": "Spend"}).brief
    assert (brief.groups["plans"], brief.labels["a"]) == (("plan",), "Spend")
    with pytest.raises(reportgen.InputError, match="'a' is in two groups, 'Northwind' and 'mine'"):
        prepared(features=path, groups={"mine": ["a"]})


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("B, a", [("a", "b")]),
        (["b", "plan_tin"], [("b", "plan")]),
        ([["a"], ["northwind", "income"]], [("a",), ("a", "b", "income")]),
        (["a,b", "income", "Northwind"], [("a", "b"), ("income",)]),
    ],
)
def test_removals(given, expected):
    assert list(prepared(without=removals(given), groups={"Northwind": ["a", "b"]}).brief.without) == expected


def test_a_reason_may_hold_any_mark():
    reason = "Set at sign-up: see ticket=4, page 2"
    for given in ({"target_leak:Plan_Tin": reason}, [f"target_leak:Plan_Tin={reason}"]):
        (one,) = prepared(accept=acceptances(given)).brief.accepted
        assert (one.code, one.feature, one.reason) == ("target_leak", "plan", reason)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--without", "a,incme"], "Did you mean 'income'"),
        (["--without", "a,b,income,plan"], "no feature left"),
        (["--without", ","], "names no feature"),
        (["--accept", "target_leak"], "CODE=REASON"),
        (["--accept", "leak=fine"], "'leak' is no check"),
        (["--accept", "overfit:a=fine"], "not about one column"),
        (["--accept", "identifier:zzz=fine"], "no feature 'zzz'"),
        (["--features", "features.csv", "-o", "features.csv"], "one of the inputs"),
    ],
)
def test_bad_options_stop_before_the_analysis(folder, listed, monkeypatch, options, cause):
    monkeypatch.chdir(listed(DICTIONARY).parent)
    result = folder.run(folder.model(MODEL), folder.table(X, Y), *options)
    assert cause in refusal(result) and "Analysing" not in result.stderr


@pytest.mark.parametrize(
    "accept",
    [
        'accept = ["target_leak:after=Known, by <b>10:00</b>"]',
        '[accept]\n"target_leak:after" = "Known, by <b>10:00</b>"',
    ],
)
def test_an_accepted_leak_passes_the_gate_and_shows_its_reason(folder, listed, accept):
    leaky = X.assign(after=Y)
    files = folder.model(Ridge().fit(leaky, Y)), folder.table(leaky, Y)
    listed(DICTIONARY)
    config = folder.path / "c.toml"
    config.write_text(f'features = "features.csv"\nwithout = [["a"], ["Acme"]]\nfail_on = "target_leak"\n{accept}')
    report = folder.report(*files, "--config", config, "-o", folder.path / "r.html")
    assert (check(report, "target_leak").status, report.labels["a"]) == ("accepted", "Annual spend")
    assert {group.name for group in report.groups if group.declared} == {"Northwind", "Acme"}
    text = words(report)
    assert "all but gives the answer. Reviewed and accepted: “Known, by <b>10:00</b>”." in text
    assert "will fail in use" not in text and "<b>10" not in (folder.path / "r.html").read_text()


def test_an_acceptance_that_matches_no_flag_is_told(caplog):
    report = diagnose(Ridge(), X, Y, accept={"identifier:a": "Reviewed"})
    assert "'identifier:a' was marked as accepted, but no such flag" in caplog.text
    assert "“identifier:a” was marked as accepted, but no such flag" in words(report)


def test_render_relabels(tmp_path, listed):
    diagnose(Ridge(), X, Y).save(tmp_path / "old.json")
    cli("render", tmp_path / "old.json", "--features", listed(DICTIONARY), "-o", tmp_path / "new.json")
    report = reportgen.load(tmp_path / "new.json")
    assert report.labels == {"a": "Annual spend", "plan_gold": "Gold plan"}
    assert [(f.name, f.description) for f in report.features if f.description] == [("a", "Last year, in all")]


def test_a_noted_check_still_fails_its_gate(folder):
    copied = X.assign(copy=X.a + 0.01 * X.income)
    files = folder.model(Ridge().fit(copied, Y)), folder.table(copied, Y)
    result = folder.run(*files, "--fail-on", "unrealistic_shuffle")
    assert result.exit_code == 1 and "Caution" not in result.stdout
