"""The manual's code runs and prints what it says, and the reference matches the signatures."""

import inspect
import re
from pathlib import Path

import pytest
from mlflow_store import local_store
from threadpoolctl import threadpool_limits

import reportgen
from reportgen.documents import Comparison

DOCS = Path(__file__).parents[1] / "docs"


@pytest.fixture
def run_page(tmp_path, monkeypatch, capsys):
    def run(name):
        code = "\n".join(re.findall(r"```python\n(.*?)```", (DOCS / name).read_text(), re.DOTALL))
        with threadpool_limits(1):
            exec(code, names := {})
        promised = re.findall(r"^print\(.*\)  # (.*)", code, re.MULTILINE)
        assert promised and capsys.readouterr().out.splitlines() == promised
        return names

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    return run


def test_the_tutorial_reaches_its_decision(run_page, tmp_path):
    report = run_page("tutorial.md")["report"]
    features, (proportions, clarity) = report.to_frame(), report.removals
    assert report.trust == "sound" and features.absorbed_by["z"] == "carat"
    assert list(features.part[["carat", "x", "y", "clarity"]]) == pytest.approx([0.3, 0.3, 0.3, 0.03], rel=0.2)
    assert proportions.price.shown_by and clarity.price.lost.low > report.negligible
    assert {path.suffix for path in tmp_path.iterdir()} == {".html", ".docx", ".pptx"}


def test_the_references_examples_run(run_page, tmp_path, monkeypatch):
    local_store(monkeypatch, tmp_path)
    assert run_page("api.md")["changes"].unchanged


def test_the_reference_has_every_parameter_with_its_default():
    public = {name: getattr(reportgen, name) for name in reportgen.__all__}
    for owner in (reportgen.Report, Comparison):
        ours = [base for base in owner.__mro__ if base.__module__.startswith("reportgen")]
        names = [name for base in ours for name in vars(base) if not name.startswith(("_", "model_"))]
        public |= {f"{owner.__name__}.{name}": getattr(owner, name) for name in names}
    page = (DOCS / "api.md").read_text()
    sections = dict(re.findall(r"^#+ `(.*?)`\n(.*?)(?=^#|\Z)", page, re.MULTILINE | re.DOTALL))
    assert set(reportgen.__all__) <= sections.keys() <= public.keys()
    for name, function in filter(lambda item: inspect.isfunction(item[1]), public.items()):
        parameters = [one for one in inspect.signature(function).parameters.values() if one.name != "self"]
        wanted = [(one.name, "" if one.default is one.empty else repr(one.default)) for one in parameters]
        assert re.findall(r"^\| `(\w+)` \| (?:`(.*?)` )?\| \S", sections.get(name, ""), re.MULTILINE) == wanted, name
        assert name.rpartition(".")[2] in page
