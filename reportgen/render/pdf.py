"""PDF/A-3 from the same templates, with the JSON attached."""

import contextlib
import io
import logging
import os
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from reportgen.errors import InputError
from reportgen.render.html import page
from reportgen.render.templating import Writer
from reportgen.report.document import Report
from reportgen.report.logo import archival


def load_weasyprint() -> Any:
    try:
        with contextlib.redirect_stdout(io.StringIO()):  # where it prints its own advice
            import weasyprint
    except (OSError, ImportError) as error:
        raise InputError(
            "PDF output needs the Pango library. Install it (Debian or Ubuntu: apt install libpango-1.0-0 "
            "libpangoft2-1.0-0 libharfbuzz-subset0; macOS: brew install pango), or write .html instead."
        ) from error
    logging.getLogger("fontTools").setLevel(logging.ERROR)
    return weasyprint


@contextlib.contextmanager
def _clock_stopped(moment: datetime) -> Iterator[None]:
    """Embedded fonts are stamped with the time of writing, unless this variable gives one."""
    was_set = "SOURCE_DATE_EPOCH" in os.environ
    earlier, os.environ["SOURCE_DATE_EPOCH"] = os.environ.get("SOURCE_DATE_EPOCH", ""), str(int(moment.timestamp()))
    try:
        yield
    finally:
        os.environ["SOURCE_DATE_EPOCH"] = earlier
        if not was_set:
            del os.environ["SOURCE_DATE_EPOCH"]


def pdf(writer: Writer, template: str, attach: bool = True) -> bytes:
    writer.begin_charts(template, for_print=True)
    weasyprint, document = load_weasyprint(), writer.document
    from weasyprint.urls import FatalURLFetchingError, URLFetcher

    created = datetime.fromisoformat((document.provenance if isinstance(document, Report) else document.new).created)
    fetcher = URLFetcher(allowed_protocols={"data"}, fail_on_errors=True)
    attached = {"name": "report.json", "created": created, "modified": created, "relationship": "Data"}

    def written(boxed: str) -> tuple[bytes, str]:
        """The file, and the letters that no installed font has."""
        html = page(writer, template, for_print=True, boxed=boxed)
        if isinstance(document, Report) and document.logo:
            html = html.replace(document.logo, archival(document.logo))
        attachments = [weasyprint.Attachment(string=document.model_dump_json(), **attached)] if attach else []
        options = {"pdf_variant": "pdf/a-3b", "attachments": attachments, "pdf_tags": True}
        pages = weasyprint.HTML(string=html, url_fetcher=fetcher).render(**options)
        content = bytes(pages.write_pdf(**options))
        return content, "".join(sorted({chr(code) for font in pages.fonts.values() for code in font.missing}))

    try:
        with _clock_stopped(created):
            content, missing = written("")
            # PDF/A forbids the glyph that stands for a missing letter, so each such letter gets a box of its own.
            return written(missing)[0] if missing else content
    except FatalURLFetchingError as error:
        raise InputError("A template or the logo refers to an outside file. Embed it as a data: URI.") from error
