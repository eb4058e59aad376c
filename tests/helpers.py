"""Small real tables and shortcuts that several test files share."""

import html
import re
from dataclasses import dataclass
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
from click.testing import CliRunner
from scipy.special import expit
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import reportgen
from reportgen.cli import main
from reportgen.render.templating import Writer

STORED = Path(__file__).with_name("stored")


def numbers(rows=1200, names="a b idle", seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(rng.normal(size=(rows, len(names.split()))), columns=names.split()), rng


def regression(rows=1200, names="a b idle", seed=0):
    X, rng = numbers(rows, names, seed)
    return X, (2 * X.a + X.b + rng.normal(size=rows)).rename("y")


def coin(rng, log_odds):
    return pd.Series((rng.random(len(log_odds)) < expit(np.asarray(log_odds))).astype(int), name="y")


def mixed(rows=900, seed=0):
    """Numbers with gaps, and categories whose levels a careless reader would mangle."""
    X, rng = numbers(rows, "Amount gappy", seed)
    X["plan"] = rng.choice(["NA", "None", "gold", "01234"], rows)
    X["tier"] = rng.choice([1, 5, 20], rows)
    y = coin(rng, 2 * X.Amount + 2 * (X.plan == "NA") - 2 * (X.plan == "01234") + 1.5 * (X.tier == 5) - 0.5)
    return X.assign(gappy=X.gappy.mask(rng.random(rows) < 0.1)), y


def with_categories(X):
    # Not in sorted order, so that only the model's own coding gives the right predictions.
    plans = pd.CategoricalDtype(["gold", "None", "01234", "NA"])
    return X.astype({"plan": plans, "tier": pd.CategoricalDtype([20, 1, 5])})


def encoded(final, **options):
    scaled = make_pipeline(SimpleImputer(), StandardScaler()), make_column_selector(dtype_include="number")
    return make_pipeline(
        make_column_transformer(scaled, remainder=OneHotEncoder(handle_unknown="ignore"), **options), final
    )


def diagnose(model, X, y, fit=True, **options):
    """Trained on the first 70% of the rows and held out on the rest."""
    cut = int(0.7 * len(y))
    if fit:
        model.fit(X[:cut], y[:cut])
    for role in {"entity", "time", "weight", "offset"} & options.keys():
        options[role], options[f"{role}_train"] = options[role][cut:], options[role][:cut]
    return reportgen.diagnose(model, X[cut:], y[cut:], X[:cut], y[:cut], **{"effort": "quick", "n_jobs": 1} | options)


def features(report):
    return {feature.name: feature for feature in report.features}


def verdicts(report):
    return {feature.name: feature.verdict for feature in report.features}


def same_results(one, other):
    np.testing.assert_allclose(one.to_frame().importance, other.to_frame().importance, rtol=1e-4, atol=1e-9)
    assert list(verdicts(one).values()) == list(verdicts(other).values())


def check(report, code):
    return next(check for check in report.checks if check.code == code)


def flags(report):
    return {check.code for check in report.checks if check.status == "flagged"}


def notes(report):
    return {note.code: note for note in report.notes}


def words(report, template="report.html"):
    """The report's running text, as its reader meets it."""
    writer = Writer(report)
    charts = writer.charts
    charts.svg = lambda *_: ""
    page = writer.render(template, "html", charts=charts, for_print=True, data="").partition("<body")[2]
    return " ".join(
        html.unescape(re.sub(r"</?(span|em|a)\b[^>]*>", "", re.sub(r"</?(?!span|em>|a\b)\w[^>]*>", " ", page))).split()
    )


def cli(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def refusal(result):
    """The one line of an exit with code 2."""
    errors = [line for line in result.stderr.splitlines() if line.startswith("Error: ")]
    assert result.exit_code == 2, result.output
    assert len(errors) == 1 and result.stderr.endswith(errors[0] + "\n")
    return errors[0]


@dataclass
class Folder:
    """Runs the command line on files in one folder."""

    path: Path

    def model(self, model, name="model.joblib"):
        joblib.dump(model, self.path / name)
        return self.path / name

    def table(self, X, y, name="data.csv", **options):
        X.assign(y=np.asarray(y)).to_csv(self.path / name, index=False, **options)
        return self.path / name

    def run(self, model, data, *options, held_out=True):
        fixed = ["--target", "y", "--effort", "quick", "--jobs", 1, "-o", self.path / "out.json"]
        return cli("run", model, data, *fixed, *(["--held-out"] if held_out else []), *options)

    def report(self, *arguments, **options):
        result = self.run(*arguments, **options)
        assert result.exit_code == 0, result.output
        return reportgen.load(self.path / "out.json")
