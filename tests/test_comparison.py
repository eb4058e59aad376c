"""Comparing two reports, and reading a report back from its PDF."""

import pytest
from helpers import STORED, cli, coin, diagnose, numbers, refusal
from pypdf import PdfWriter
from sklearn.linear_model import LogisticRegression

import reportgen
from reportgen.render.templating import Writer
from reportgen.report.results import Interval, Member

X, RNG = numbers(2500)
Y = coin(RNG, 2.5 * X.a + 2 * X.b - 3)


@pytest.fixture(scope="module")
def good():
    return diagnose(LogisticRegression(), X, Y)


@pytest.fixture(scope="module")
def poor():
    return diagnose(LogisticRegression(), X.drop(columns="b"), Y)


@pytest.fixture
def gate(tmp_path):
    def run(old, new, codes):
        old.save(tmp_path / "old.json")
        new.save(tmp_path / "new.json")
        return cli(
            "compare", tmp_path / "old.json", tmp_path / "new.json", "--fail-on", codes, "-o", tmp_path / "c.html"
        )

    return run


def told(changes):
    return Writer(changes).render("comparison.md.j2", "markdown")


def changed(report, part, **fields):
    return report.model_copy(update={part: getattr(report, part).model_copy(update=fields)})


def with_core(report, *members):
    core = [
        Member(name=name, part=Interval(estimate=part, low=part - 0.03, high=part + 0.03), substitutes=substitutes)
        for name, part, *substitutes in members
    ]
    return report.model_copy(update={"core": core})


def test_a_worse_model_is_told_first_and_fails_the_gate(good, poor, gate):
    result = gate(good, poor, "worse")
    metric = poor.scores.headline
    assert good.scores.held_out[metric] > poor.scores.held_out[metric]
    assert result.stdout.splitlines()[2].startswith("**The model got worse.** ") and " fell from " in result.stdout
    assert result.exit_code == 1 and result.stdout.endswith("Failed on: worse.\n")
    assert gate(poor, good, "worse").exit_code == 0 and reportgen.compare(poor, good).better


def test_a_fall_within_chance_is_not_worse(good):
    new = diagnose(LogisticRegression(C=0.1), X, Y)
    changes = reportgen.compare(good, new)
    assert new.scores.skill.estimate < good.scores.skill.estimate
    assert (changes.performance.outcome, changes.failures("worse")) == ("within_chance", [])


def test_the_change_has_the_interval_of_a_difference(good):
    old = changed(good, "scores", skill=Interval(estimate=0.5, low=0.47, high=0.53))
    new = changed(good, "scores", skill=Interval(estimate=0.44, low=0.4, high=0.48))
    assert reportgen.compare(old, new).performance.change == Interval(estimate=-0.06, low=-0.11, high=-0.01)


def test_reports_that_record_no_uncertainty(good, poor, stored, gate):
    old, new = (changed(report, "scores", skill=None) for report in (good, poor))
    changes = reportgen.compare(old, poor)
    assert changes.worse and changes.performance.old == pytest.approx(good.scores.skill.estimate, abs=1e-4)
    assert "The old report records no uncertainty" in told(changes)
    assert "scores worse, but chance cannot be ruled out" in told(reportgen.compare(old, new))
    assert "Cannot tell whether the model got worse" in refusal(gate(old, new, "worse"))
    assert gate(new, old, "worse").exit_code == gate(stored, stored, "worse").exit_code == 0


def test_other_targets_and_losses_are_not_ranked(good, poor, gate):
    other_loss = poor.study.loss.model_copy(update={"name": "cross_entropy"})
    for new, cause in [
        (changed(poor, "study", target="z"), "targets"),
        (changed(poor, "study", loss=other_loss), "losses"),
    ]:
        changes = reportgen.compare(good, new)
        assert not changes.worse and "cannot be ranked" in told(changes)
        assert f"different {cause}" in refusal(gate(good, new, "worse"))


def test_a_gain_through_a_leak_is_doubted_and_its_acceptance_is_no_clearing(good, gate):
    leaky = X.assign(after=Y + 0.05 * X.idle)
    new = diagnose(LogisticRegression(), leaky, Y)
    result = gate(good, new, "worse,target_leak")
    assert result.exit_code == 1 and "scores better, but that may not be real" in result.stdout
    assert gate(new, good, "target_leak").exit_code == 0
    changes = reportgen.compare(new, diagnose(LogisticRegression(), leaky, Y, accept="target_leak=Known *before*"))
    assert (changes.cleared_flags, changes.failures("target_leak")) == ([], [])
    assert r"Accepted: “Known \*before\*”." in told(changes)


def test_entries_exits_and_swaps_of_the_core(good):
    old = with_core(good, ("income", 0.5, "salary"), ("age", 0.3), ("plan", 0.2))
    new = with_core(good, ("age", 0.45), ("salary", 0.44), ("region", 0.11))
    changes = reportgen.compare(old, new)
    assert [(row.name, row.status, row.replaces, row.moved) for row in changes.relies_on] == [
        ("age", None, None, True),
        ("salary", None, "income", True),
        ("region", "entered", None, False),
        ("plan", "left", None, False),
    ]
    assert "now relies on age (45%), salary (44%) and region (11%). region has entered" in told(changes)
    assert reportgen.compare(old, with_core(good, ("salary", 0.5, "income"), ("age", 0.3), ("plan", 0.2))).unchanged


def test_without_a_core_nothing_enters_or_leaves(good, poor):
    old, new = with_core(good), with_core(poor)
    rows = reportgen.compare(old, new).relies_on
    assert [(row.name, row.status, row.new is None) for row in rows] == [("a", None, False), ("b", None, True)]
    changes = reportgen.compare(old, with_core(poor, ("a", 1.0)))
    assert (changes.measured_by, changes.relies_on[0].status) == ("new_parts", None)


@pytest.fixture(scope="module")
def archive(good, tmp_path_factory):
    folder = tmp_path_factory.mktemp("archive")
    good.save(folder / "report.pdf", slides=folder / "slides.pdf")
    reportgen.compare(good, good).save(folder / "comparison.pdf")
    whole = (folder / "report.pdf").read_bytes()
    (folder / "cut.pdf").write_bytes(whole[: len(whole) // 2])
    (folder / "text.pdf").write_text("Not a PDF")
    locked = PdfWriter(clone_from=folder / "report.pdf")
    locked.encrypt("secret")
    locked.write(folder / "locked.pdf")
    edited = PdfWriter(clone_from=folder / "report.pdf")
    next(edited.attachment_list).pdf_object["/EF"]["/F"].set_data(good.model_dump_json().replace("1", "2").encode())
    edited.write(folder / "edited.pdf")
    return folder


def test_a_report_is_read_from_its_pdf(good, archive, tmp_path):
    assert reportgen.load(archive / "report.pdf") == good
    assert cli("compare", STORED / "format-1.json", archive / "report.pdf", "-o", tmp_path / "c.md").exit_code == 0


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("slides", "no report attached"),
        ("comparison", "is a comparison"),
        ("cut", "damaged"),
        ("text", "no PDF"),
        ("locked", "encrypted"),
        ("edited", "checksum"),
    ],
)
def test_other_pdfs_get_one_line(archive, tmp_path, caplog, name, cause):
    result = cli("render", archive / f"{name}.pdf", "-o", tmp_path / "r.md")
    assert cause in refusal(result) and not caplog.records


def test_a_new_flag_on_copies_that_come_apart_is_told(stored, tmp_path):
    flag = {"status": "flagged", "features": ["income", "income_copy"]}
    checks = [one.model_copy(update=flag) if one.code == "segment_divergence" else one for one in stored.checks]
    reportgen.compare(stored, stored.model_copy(update={"checks": checks})).save(tmp_path / "changes.md")
    assert "differs in part of the data: income and income" in (tmp_path / "changes.md").read_text()
