import runpy
from pathlib import Path

import pytest

import reportgen

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.mark.parametrize(
    ("script", "feature", "verdict"),
    [
        ("churn", "income_copy", "absorbed"),
        ("ten_copies", "copy_3", "absorbed"),
        ("diabetes_pipeline", "bmi", "matters"),
    ],
)
def test_each_example_runs(tmp_path, monkeypatch, script, feature, verdict):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(EXAMPLES / f"{script}.py")
    (written,) = tmp_path.glob("*.html")
    assert reportgen.load(written).to_frame().verdict[feature] == verdict


def test_the_sample_report_opens():
    assert reportgen.load(EXAMPLES / "sample-report.html").study.target == "Sale_Price"
