"""The templates, set up for each kind of text that they write."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from types import CodeType
from typing import TYPE_CHECKING, Any, Literal, get_args

import jinja2
from jinja2.bccache import Bucket
from markupsafe import Markup

from reportgen.errors import InputError
from reportgen.render import formats
from reportgen.render.view import View, adds, case
from reportgen.report.comparison import Comparison
from reportgen.report.document import Report
from reportgen.report.results import Loss, Note

if TYPE_CHECKING:
    from reportgen.render.charts import Charts

Medium = Literal["html", "markdown", "text"]
NUMBER_FILTERS = (
    "percent",
    "at_most",
    "round_percent",
    "small_percent",
    "figure",
    "plain",
    "fixed",
    "count",
    "amount",
    "score",
)


class _Compiled(jinja2.BytecodeCache):
    """Compiling takes far longer than rendering, so a process does it once for each version of a template."""

    def __init__(self) -> None:
        self._code: dict[tuple[str, str], CodeType | None] = {}

    def load_bytecode(self, bucket: Bucket) -> None:
        bucket.code = self._code.get((bucket.key, bucket.checksum))

    def dump_bytecode(self, bucket: Bucket) -> None:
        self._code[bucket.key, bucket.checksum] = bucket.code


COMPILED = {medium: _Compiled() for medium in get_args(Medium)}


def _environment(medium: Medium, labels: Mapping[str, str], overrides: Path | None) -> jinja2.Environment:
    loaders: list[jinja2.BaseLoader] = [jinja2.FileSystemLoader(overrides)] if overrides else []
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader([*loaders, jinja2.PackageLoader("reportgen.templates", ".")]),
        autoescape=medium == "html",
        undefined=jinja2.StrictUndefined,
        line_statement_prefix="%%",
        keep_trailing_newline=True,
        bytecode_cache=COMPILED[medium],
        extensions=["jinja2.ext.i18n"],
    )
    environment.policies["ext.i18n.trimmed"] = True
    environment.install_null_translations(newstyle=True)  # type: ignore[attr-defined]
    # Users' text reaches a template only through `text`, `label` or `name`.
    text = formats.markdown_text if medium == "markdown" else formats.printable

    def label(name: str) -> str:
        return text(labels.get(name, name))

    def name(value: str) -> str:
        return Markup('<span class="name">{}</span>').format(label(value)) if medium == "html" else label(value)

    def line(value: str) -> str:
        """Templates wrap their sentences freely; this puts each back on one line."""
        return type(value)(" ".join(str(value).split()))

    environment.filters |= {"text": text, "label": label, "name": name, "line": line, "case": case, "adds": adds}
    environment.filters |= {name: getattr(formats, name) for name in NUMBER_FILTERS}
    return environment


def input_notes(notes: list[Note], loss: Loss, rows: int, features: int) -> str:
    """What was matched, converted or left out, for the terminal before the long work starts."""
    return (
        _environment("text", {}, None)
        .get_template("starting.j2")
        .render(notes=notes, loss=loss, rows=rows, features=features)
    )


class Writer:
    """Renders one report or comparison. The same sentences serve HTML, Markdown and plain text."""

    def __init__(self, document: Report | Comparison, overrides: Path | None = None) -> None:
        self.document, self.overrides = document, overrides
        self._environments: dict[Medium, jinja2.Environment] = {}

    @cached_property
    def view(self) -> View:
        assert isinstance(self.document, Report)
        return View(self.document)

    @cached_property
    def charts(self) -> "Charts":
        from reportgen.render.charts import Charts

        return Charts(self.view, self.macros("chart_words.j2"))

    def macros(self, name: str) -> Any:
        with self._blaming_overrides(name):
            return self._template(name, "text").module

    def render(self, name: str, medium: Medium, **context: Any) -> str:
        with self._blaming_overrides(name):
            return self._template(name, medium).render(context)

    def _template(self, name: str, medium: Medium) -> jinja2.Template:
        if medium not in self._environments:
            environment = self._environments[medium] = _environment(medium, self.document.labels, self.overrides)
            if isinstance(self.document, Report):
                environment.globals |= {"report": self.document, "view": self.view}
            else:
                environment.globals["comparison"] = self.document
        return self._environments[medium].get_template(name)

    @contextmanager
    def _blaming_overrides(self, name: str) -> Iterator[None]:
        try:
            yield
        except jinja2.TemplateError as error:
            if self.overrides is None:
                raise
            where = f"{error.name}, line {error.lineno}" if isinstance(error, jinja2.TemplateSyntaxError) else name
            raise InputError(f"A template in {self.overrides} fails ({where}: {error.message}). Correct it.") from error
