import json
import os
import pickle
import signal
import subprocess
import sys

import pytest
from helpers import STORED, cli, diagnose, refusal, regression
from sklearn.linear_model import Ridge

import reportgen

X, Y = regression()


@pytest.fixture
def files(folder):
    return folder.model(Ridge().fit(X, Y)), folder.table(X, Y)


def test_the_demo_shows_all_three_cases_in_a_small_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = cli("demo")
    found = {feature.name: feature.verdict for feature in reportgen.load("report.html").features}
    assert (found["row_id"], found["discount"], found["income_copy"]) == ("no_effect", "below_noise", "absorbed")
    assert (tmp_path / "report.html").stat().st_size < 400_000
    assert "income_copy  absorbed" in result.stdout and "Wrote report.html" in result.stderr


def test_help_and_bad_options_import_nothing_heavy():
    script = """
import sys
from reportgen.cli import main
for arguments in (["--help"], ["run", "--help"], ["demo", "--margin", "3"], ["demo", "-o", "a.odt"], ["run"]):
    try:
        main(arguments)
    except SystemExit:
        pass
print("HEAVY", sorted({"numpy", "pandas", "sklearn", "altair", "jinja2", "pydantic"} & set(sys.modules)))
"""
    assert "HEAVY []" in subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["-o", "nowhere/report.html"], "Cannot write"),
        (["-o", "report.odt"], "Cannot tell a format"),
        (["-o", "deck.pptx"], "--slides deck.pptx"),
        (["-o", "data.csv"], "one of the inputs"),
        (["--slides", "deck.key"], ".pptx or .pdf"),
        (["--slides-template", "data.csv"], "Add --slides"),
        (["--docx-template", "data.csv"], "Add -o"),
        (["--train", "data.csv"], "not both"),
        (["--scoring", "fame"], "not a scikit-learn scorer"),
        (["--fail-on", "leak"], "target_leak"),
        (["--group", "a,b"], "NAME=column"),
        (["--entity", "who"], "no entity column 'who'"),
        (["--encoding", "morse"], "no encoding"),
        (["--margin", "5"], "0.01 means 1%"),
    ],
)
def test_bad_options_get_one_line_and_write_nothing(folder, files, monkeypatch, options, cause):
    monkeypatch.chdir(folder.path)
    before = {path: path.read_bytes() for path in folder.path.iterdir()}
    assert cause in refusal(folder.run(*files, *options))
    assert {path: path.read_bytes() for path in folder.path.iterdir()} == before


def test_a_gate_fails_but_still_writes_the_report(folder):
    leaky = X.assign(after=Y)
    files = folder.model(Ridge().fit(leaky, Y)), folder.table(leaky, Y)
    result = folder.run(*files, "--fail-on", "overfit,target_leak")
    assert result.exit_code == 1 and "WARNING (target_leak)" in result.stdout
    assert reportgen.load(folder.path / "out.json").checks[0].code == "target_leak"
    assert folder.run(*files, "--fail-on", "no_skill").exit_code == 0


def test_a_config_file_sets_options_and_the_command_line_wins(folder, files):
    (folder.path / "logo.svg").write_text('<svg xmlns="http://www.w3.org/2000/svg"/>')
    settings = (
        'title = "Q3"\nauthor = "Risk team"\nlogo = "logo.svg"\nseed = 4\nmargin = 0.02\nfail_on = ["no_skill"]\n'
    )
    (folder.path / "c.toml").write_text(settings + '[labels]\na = "Annual spend"\n[groups]\nboth = ["a", "b"]')
    report = folder.report(*files, "--config", folder.path / "c.toml", "--seed", 7, "-o", folder.path / "r.md")
    assert (report.title, report.author, report.margin, report.provenance.settings["seed"]) == (
        "Q3",
        "Risk team",
        0.02,
        7,
    )
    assert report.logo.startswith("data:image/svg") and report.groups[0].name == "both"
    assert "Annual spend" in (folder.path / "r.md").read_text()
    (folder.path / "c.toml").write_text("titel = 1")
    assert "'titel'" in refusal(folder.run(*files, "--config", folder.path / "c.toml"))


def test_a_template_can_be_replaced_and_a_broken_one_harms_no_earlier_report(tmp_path):
    arguments = (
        "render",
        STORED / "format-1.json",
        "--templates",
        tmp_path,
        "-o",
        tmp_path / "a.json",
        "-o",
        tmp_path / "a.html",
    )
    (tmp_path / "section_method.html").write_text("<p>Unsere Methode</p>")
    cli(*arguments)
    earlier = {path: path.read_bytes() for path in tmp_path.glob("a.*")}
    assert b"Unsere Methode" in earlier[tmp_path / "a.html"]
    (tmp_path / "section_method.html").write_text("{% if %}")
    assert "section_method.html, line 1" in refusal(cli(*arguments, "--title", "Other"))
    assert {path: path.read_bytes() for path in tmp_path.iterdir() if "section" not in path.name} == earlier


@pytest.mark.skipif(os.name != "posix", reason="sends a POSIX signal")
def test_an_interrupted_run_leaves_the_earlier_report(tmp_path):
    (tmp_path / "report.html").write_text("earlier")
    with subprocess.Popen(
        [sys.executable, "-m", "reportgen", "demo"], cwd=tmp_path, stderr=subprocess.PIPE, text=True
    ) as process:
        assert process.stderr.readline().startswith("Analysing")
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.stderr.read() and process.wait() == 130
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_without_pango_html_works_and_pdf_says_what_to_install(tmp_path):
    script = """
import sys, cffi
def missing(self, name, *flags):
    raise OSError(f"cannot load library {name!r}")
cffi.FFI.dlopen = missing
from reportgen.cli import main
main(sys.argv[1:])
"""
    command = [sys.executable, "-c", script, "render", STORED / "format-1.json", "-o"]
    html, pdf = (
        subprocess.run([*command, tmp_path / name], capture_output=True, text=True) for name in ("a.html", "a.pdf")
    )
    assert (html.returncode, pdf.returncode, pdf.stdout) == (0, 2, "")
    assert "apt install libpango" in pdf.stderr


def test_a_whole_run_repeats_byte_for_byte(folder, files, monkeypatch):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1700000000")
    for name in ("one", "two"):
        folder.run(*files, "-o", folder.path / f"{name}.html", "-o", folder.path / f"{name}.eml")
    cli("render", folder.path / "one.html", "-o", folder.path / "again.html")
    cli("render", folder.path / "out.json", "-o", folder.path / "again.eml")
    for suffix in ("html", "eml"):
        assert len({(folder.path / f"{name}.{suffix}").read_bytes() for name in ("one", "two", "again")}) == 1
    assert "14 November 2023" in " ".join((folder.path / "one.html").read_text().split())


class Trap:
    def __reduce__(self):
        return pytest.fail, ("the model was unpickled",)


def test_verify(folder, files):
    model, data = files
    folder.report(model, data)
    report = folder.path / "out.json"
    assert cli("verify", report, model, data).exit_code == 0
    assert (
        cli(
            "verify", report, model, folder.table(X[["b", "idle", "a"]], Y, "saved.csv", sep=";", decimal=",")
        ).exit_code
        == 0
    )
    changed = cli("verify", report, model, folder.table(X.assign(b=X.b.mask(X.index == 9, 0)), Y, "other.csv"))
    assert changed.exit_code == 1 and "Data: DOES NOT MATCH" in changed.stdout
    (folder.path / "trap.pkl").write_bytes(pickle.dumps(Trap()))
    assert "Model: DOES NOT MATCH" in cli("verify", report, folder.path / "trap.pkl", data).stdout


def test_verify_a_report_made_in_python(folder):
    model = Ridge().fit(X, Y)
    reportgen.diagnose(model, X, Y).save(folder.path / "r.json")
    assert cli("verify", folder.path / "r.json", folder.model(model), folder.table(X, Y)).exit_code == 0


def test_compare(tmp_path):
    diagnose(Ridge(), X, Y).save(tmp_path / "old.json")
    diagnose(Ridge(), X.drop(columns="idle").assign(row=X.index), Y - X.b).save(tmp_path / "new.json")
    outputs = [argument for suffix in ("json", "html", "pdf") for argument in ("-o", tmp_path / f"changes.{suffix}")]
    result = cli("compare", tmp_path / "old.json", tmp_path / "new.json", *outputs)
    changes = json.loads((tmp_path / "changes.json").read_text())
    named = {part: [change["name"] for change in changes[part]] for part in ("verdicts", "shares", "added", "removed")}
    assert named == {"verdicts": ["b"], "shares": ["a", "b"], "added": ["row"], "removed": ["idle"]}
    assert [flag["code"] for flag in changes["new_flags"]] == ["identifier"]
    assert "b: was matters; now no effect." in result.stdout
    assert reportgen.compare(diagnose(Ridge(), X, Y), diagnose(Ridge(), X, Y, seed=1)).unchanged
