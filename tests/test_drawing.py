"""What makes pages quick must leave them as they are."""

import signal
import subprocess
import sys
import time
from contextlib import suppress

import altair as alt
import jinja2
import psutil
import pytest

from reportgen.render import bar_chart, compiled, templating, vega
from reportgen.render.templating import Writer, environment_for


def children():
    return [child for child in psutil.Process().children() if vega.__name__ in child.cmdline()]


def test_texts_that_vega_does_not_measure_are_drawn_like_those_that_it_does(stored, monkeypatch):
    awkward = ['a "b" <c> & \\1', " padded ", "漢字" * 20, "W" * 60]
    report = stored.model_copy(update={"labels": dict(zip((f.name for f in stored.features), awkward, strict=False))})

    def drawn():
        return [Writer(report).charts.svg("built_in", narrow).replace("&quot;", '"') for narrow in (False, True)]

    def measured(rows, at_edge, **style):
        return bar_chart.layer(rows).mark_text(**style).encode(text=alt.Text("text:N"))

    quick = drawn()
    monkeypatch.setattr(bar_chart, "text_column", measured)
    assert quick == drawn() and '>a "b" &lt;c&gt; &amp; \\1</text>' in quick[0]


def test_a_second_process_draws_the_same_chart_and_its_loss_costs_none(stored, monkeypatch):
    expected = Writer(stored).charts.svg("overview")
    with vega.in_second_process():
        with monkeypatch.context() as patch:
            patch.delattr(vega, "converter")
            assert Writer(stored).charts.svg("overview") == expected
        (child,) = children()
        child.kill()
        assert Writer(stored).charts.svg("overview") == expected


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_the_second_process_ends_with_the_command(tmp_path, ending):
    with subprocess.Popen([sys.executable, "-m", "reportgen", "demo", "--jobs", "2"], cwd=tmp_path) as command:
        while not (started := psutil.Process(command.pid).children()) or started[0].num_threads() == 1:
            assert command.poll() is None
            time.sleep(0.05)
        command.send_signal(ending)
    with suppress(psutil.NoSuchProcess):
        while started[0].status() != psutil.STATUS_ZOMBIE:
            assert ending == signal.SIGKILL  # then it ends by itself, as soon as Vega has started
            time.sleep(0.05)


@pytest.mark.parametrize(
    ("options", "expected"), [("", True), ("--jobs 1", False), ("-o r.json", False), ("-o r.md --charts c", True)]
)
def test_a_second_process_needs_a_second_core_and_a_chart(tmp_path, options, expected):
    script = (
        "import os, psutil; from reportgen import cli, commands; os.cpu_count = lambda: 2;"
        "commands.demo = lambda _: exit(10 + len(psutil.Process().children())); cli.main()"
    )
    done = subprocess.run([sys.executable, "-c", script, "demo", *options.split()], cwd=tmp_path)
    assert done.returncode == 10 + expected


@pytest.fixture
def fresh(tmp_path, monkeypatch):
    """Renders a template as a new process would."""

    def render(name, overrides=None):
        monkeypatch.setitem(templating.COMPILED, "text", compiled.Compiled("text", tmp_path / "kept"))
        return environment_for("text", "en", {}, overrides).get_template(name).render()

    return render


def test_a_compiled_template_is_used_again_unless_it_is_damaged_or_stale(fresh, tmp_path, monkeypatch):
    sources, compile_source = [], jinja2.Environment.compile
    monkeypatch.setattr(jinja2.Environment, "compile", lambda *given: sources.append(1) or compile_source(*given))
    expected = fresh("progress.j2")
    assert fresh("progress.j2") == expected and len(sources) == 1
    (kept,) = (tmp_path / "kept").iterdir()
    whole = kept.read_bytes()
    for count, damaged in enumerate([b"", whole[:-9], whole.replace(b"Shuffling", b"Scuffling")], 2):
        kept.write_bytes(damaged)
        assert fresh("progress.j2") == expected and len(sources) == count
    monkeypatch.setattr(compiled, "SETUP", b"another version")
    assert fresh("progress.j2") == expected and len(sources) == 5


def test_a_users_template_is_not_kept_and_ours_need_no_place_to_be(fresh, tmp_path):
    (tmp_path / "email.j2").write_text("Private")
    assert fresh("email.j2", tmp_path) == "Private" and not (tmp_path / "kept").exists()
    (tmp_path / "kept").write_text("Not a folder")
    assert fresh("progress.j2").isspace()


def test_compiled_code_holds_no_reports_language_or_labels(tmp_path):
    (tmp_path / "own.j2").write_text('{{ 0.5 | fixed }} {{ "a" | label }}')
    pages = [
        environment_for("text", language, labels, tmp_path).get_template("own.j2").render()
        for language, labels in (("en", {"a": "Age"}), ("ru", {}))
    ]
    assert pages == ["0.50 Age", "0,50 a"]
