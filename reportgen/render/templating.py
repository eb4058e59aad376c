"""The templates, set up for each kind of text that they write."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sized
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, get_args

import jinja2
from jinja2.runtime import Context
from markupsafe import Markup, escape

from reportgen.errors import InputError, first_line
from reportgen.languages import SOURCE_LANGUAGE, translations
from reportgen.render.compiled import Compiled
from reportgen.render.fonts import ems, line_count
from reportgen.render.formats import Formats, markdown_text, printable
from reportgen.render.sandbox import Overrides, Sandbox
from reportgen.render.shortening import fitted
from reportgen.render.view import View, adds, case
from reportgen.report.comparison import Comparison
from reportgen.report.document import Report
from reportgen.report.results import Loss, Note

if TYPE_CHECKING:
    from reportgen.render.charts import Charts

Medium = Literal["html", "markdown", "text"]
FORMAT_FILTERS = (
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
    "ordinal_form",
    "date",
    "time",
)
COMPILED = {medium: Compiled(medium) for medium in get_args(Medium)}


def environment_for(
    medium: Medium, language: str, labels: Mapping[str, str], overrides: Path | None = None
) -> jinja2.Environment:
    loaders: list[jinja2.BaseLoader] = [Overrides(overrides)] if overrides else []
    environment = Sandbox(
        loader=jinja2.ChoiceLoader([*loaders, jinja2.PackageLoader("reportgen.templates", ".")]),
        autoescape=medium == "html",
        undefined=jinja2.StrictUndefined,
        line_statement_prefix="%%",
        keep_trailing_newline=True,
        auto_reload=False,
        bytecode_cache=COMPILED[medium],
        extensions=["jinja2.ext.i18n", "jinja2.ext.do"],
    )
    formats = Formats(language)
    _translate(environment, language, formats)
    # Users' text reaches a template only through `text`, `label` or `name`.
    text = markdown_text if medium == "markdown" else printable

    def label(name: str) -> str:
        return text(labels.get(name, name))

    def name(value: str) -> str:
        return Markup('<span class="name">{}</span>').format(label(value)) if medium == "html" else label(value)

    def joined(parts: Iterable[str]) -> str:
        return Markup(formats.joined(map(escape, parts))) if medium == "html" else formats.joined(parts)

    filters: dict[str, Callable[..., Any]] = {"text": text, "label": label, "name": name, "joined": joined}
    filters |= {"case": case, "adds": adds, "ems": ems, "line_count": line_count, "fitted": fitted}
    filters |= {"line": _line, "upper_first": _upper_first} | {name: getattr(formats, name) for name in FORMAT_FILTERS}
    environment.filters |= {name: _when_rendering(function) for name, function in filters.items()}
    return environment


def _when_rendering(function: Callable[..., Any]) -> Callable[..., Any]:
    """Jinja applies a plain filter to a constant while it compiles, and the result would outlast this report."""
    return jinja2.pass_context(lambda _context, /, *values, **options: function(*values, **options))


def _translate(environment: jinja2.Environment, language: str, formats: Formats) -> None:
    environment.policies["ext.i18n.trimmed"] = True
    environment.install_gettext_translations(translations(language), newstyle=True)  # type: ignore[attr-defined]
    plural: Any = environment.globals["ngettext"]

    @jinja2.pass_context
    def ngettext(context: Context, one: str, many: str, items: int | Sized, /, **values: Any) -> str:
        """Takes a list as well as a number, and writes `num` as the language does."""
        number = len(items) if isinstance(items, Sized) else items
        return plural(context, one, many, number, num=formats.count(number), **values)  # type: ignore[no-any-return]

    environment.globals |= {"ngettext": ngettext, "language": language.replace("_", "-")}


def _line(value: str) -> str:
    """Templates wrap their sentences freely; this puts each back on one line, and leaves no-break spaces alone."""
    return type(value)(re.sub(r"\s+", " ", str(value), flags=re.ASCII).strip(" "))


def _upper_first(value: str) -> str:
    """Jinja's `capitalize` would lower the rest, names included."""
    return value[:1].upper() + value[1:]


def input_notes(notes: list[Note], loss: Loss, rows: int, features: int, language: str | None) -> str:
    """What was matched, converted or left out, for the terminal before the long work starts."""
    template = environment_for("text", language or SOURCE_LANGUAGE, {}).get_template("starting.j2")
    return template.render(notes=notes, loss=loss, rows=rows, features=features)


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

    def begin_charts(self, template: str, for_print: bool) -> None:
        """Only the report shows them all."""
        if template == "report.html":
            self.charts.begin_all(narrow_too=not for_print)

    def macros(self, name: str) -> Any:
        with self._blaming_overrides(name):
            return self._template(name, "text").module

    def render(self, name: str, medium: Medium, **context: Any) -> str:
        with self._blaming_overrides(name):
            return self._template(name, medium).render(context)

    def _template(self, name: str, medium: Medium) -> jinja2.Template:
        if medium not in self._environments:
            environment = environment_for(medium, self.document.language, self.document.labels, self.overrides)
            self._environments[medium] = environment
            if isinstance(self.document, Report):
                environment.globals |= {"report": self.document, "view": self.view}
            else:
                environment.globals["comparison"] = self.document
        return self._environments[medium].get_template(name)

    @contextmanager
    def _blaming_overrides(self, name: str) -> Iterator[None]:
        try:
            yield
        except (jinja2.TemplateError, ArithmeticError, LookupError, TypeError, ValueError) as error:
            if self.overrides is None or isinstance(error, InputError):
                raise
            where = f"{error.name}, line {error.lineno}" if isinstance(error, jinja2.TemplateSyntaxError) else name
            cause = error.message if isinstance(error, jinja2.TemplateError) else first_line(error)
            raise InputError(f"A template in {self.overrides} fails ({where}: {cause}). Correct it.") from error
