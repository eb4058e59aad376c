"""One self-contained HTML file."""

import re

from markupsafe import Markup, escape

from reportgen.render.fonts import font_faces
from reportgen.render.sandbox import WRITTEN_MARK
from reportgen.render.templating import Writer
from reportgen.report.document import Report
from reportgen.report.seal import sealed_page

FONTS = "/* fonts */"


def page(writer: Writer, template: str, for_print: bool = False, boxed: str = "") -> str:
    writer.begin_charts(template, for_print)
    context: dict[str, object] = {"for_print": for_print}
    if isinstance(writer.document, Report):
        # No "<" may stand inside the element that holds the JSON.
        data = "" if for_print else writer.document.model_dump_json().replace("<", "\\u003c")
        context |= {"charts": writer.charts, "data": Markup(data)}
    html = re.sub(r"\s*\n\s*", "\n", writer.render(template, "html", **context)).strip()
    html = f"{html.replace(FONTS, font_faces(html, boxed), 1)}\n{WRITTEN_MARK}\n"
    return sealed_page(html) if context.get("data") else html


def notebook_frame(report: Report) -> str:
    """In a frame of its own, so that its styles stay out of the notebook."""
    writer = Writer(report)
    title, html = escape(writer.macros("summary.j2").title()), escape(page(writer, "report.html"))
    # Inside srcdoc a bare fragment would resolve against the notebook's address.
    html = html.replace(Markup("href=&#34;#"), Markup("href=&#34;about:srcdoc#"))
    return f'<iframe title="{title}" sandbox style="width:100%;height:820px;border:0" srcdoc="{html}"></iframe>'
