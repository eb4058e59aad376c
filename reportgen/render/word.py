"""The report as Word: the elements of its HTML as styled paragraphs, tables and pictures, then the decision record."""

import copy
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from docx.enum.text import WD_ALIGN_PARAGRAPH, WD_TAB_ALIGNMENT
from docx.oxml import OxmlElement, parse_xml
from docx.oxml.ns import nsdecls, qn
from docx.shared import Pt, RGBColor

from reportgen.render import office, text_room
from reportgen.render.bar_chart import WIDE
from reportgen.render.fonts import ems
from reportgen.render.office import Element, Span, text_of
from reportgen.render.shortening import fitted
from reportgen.render.templating import Writer
from reportgen.render.word_styles import TABLE_TEXT_SIZE, open_blank

INLINE = {"a", "abbr", "b", "br", "code", "em", "i", "small", "span", "strong", "sub", "sup", "time"}
HEADINGS = {"h1": "Title", "h2": "heading 1", "h3": "heading 2", "h4": "heading 3"}
# What the classes of the HTML mean in Word.
STYLES = {"alert": "Report Warning", "callout": "Report Callout", "byline": "Subtitle", "eyebrow": "Subtitle"}
BOLD = {"strong", "b", "advice", "status"}
COLOURS = {
    **dict.fromkeys(("matters", "accepted"), "accent1"),
    **dict.fromkeys(("absorbed", "passed"), "accent2"),
    **dict.fromkeys(("small", "open", "flagged"), "accent3"),
    **dict.fromkeys(("quiet", "code", "no_effect", "noted", "skipped"), "dk2"),
    "serious": "accent5",
}
CONTENTS = (
    f'<w:sdt {nsdecls("w")}><w:sdtPr><w:docPartObj><w:docPartGallery w:val="Table of Contents"/><w:docPartUnique/>'
    "</w:docPartObj></w:sdtPr><w:sdtContent/></w:sdt>"
)
SMALL_CHARTS_A_ROW, NAMES_A_ROW = 3, 3
FOOTER_SIZE = 8.5
PIXELS_A_POINT = 3 * WIDE / 480  # of a chart, at which its type is about 9.5 points


def document(writer: Writer, template: Path | None) -> bytes:
    report = office.page(writer, "report.html").body
    report.extend(office.page(writer, "decision_record.html").body)
    # Unlike the HTML and the PDF, this file holds no data that the command could rebuild it from.
    for promise in report.find_class("about-data"):
        promise.drop_tree()
    builder = _Document(writer, template, report)
    builder.add_blocks(report)
    builder.add_footer()
    builder.set_language()
    return office.finished(builder.document, writer)


class _Document:
    def __init__(self, writer: Writer, template: Path | None, source: Element) -> None:
        self.writer, self.source, self.blank = writer, source, open_blank(template)
        self.document, self.words = self.blank.document, writer.macros("office_words.j2")
        self.counts: Counter[str] = Counter()
        self.starts_page = False

    def add_blocks(self, parent: Element, style: str | None = None) -> None:
        """Any element that is not known here gives its text, so that no wording is lost."""
        loose = parent.makeelement("p")
        loose.text = parent.text
        for child in parent:
            if child.tag in INLINE:
                loose.append(copy.deepcopy(child))
                continue
            self._add_text(loose, style)
            self._add_block(child, next((STYLES[name] for name in child.classes if name in STYLES), style))
            loose = parent.makeelement("p")
            loose.text = child.tail
        self._add_text(loose, style)

    def _add_block(self, element: Element, style: str | None) -> None:
        self.starts_page |= "new-page" in element.classes
        if element.tag in HEADINGS or "question" in element.classes:
            self._add_heading(element)
        elif element.tag == "p":
            self._add_text(element, style)
        elif element.tag == "nav":
            self._add_contents(element)
        elif element.tag == "table":
            self._add_table(element)
        elif element.tag == "figure":
            self._add_figure(element)
        elif element.tag == "img":
            self._add_picture(self._paragraph("Report Figure"), element, self.blank.width)
        elif "shapes" in element.classes:
            self._add_grid(element.findall("figure"), SMALL_CHARTS_A_ROW + ("four" in element.classes), is_ruled=False)
        elif "roll" in element.classes or "tally" in element.classes:
            self._add_grid(list(element), NAMES_A_ROW if "roll" in element.classes else len(element), is_ruled=True)
        elif element.tag not in ("script", "style"):
            self.add_blocks(element, "List Bullet" if element.tag in ("ul", "ol") else style)

    def _paragraph(self, style: str | None, paragraph: Any = None) -> Any:
        paragraph = paragraph or self.document.add_paragraph()
        paragraph._p.style = self.blank.styles.get(style or "")
        if self.starts_page:
            paragraph.paragraph_format.page_break_before, self.starts_page = True, False
        return paragraph

    def _add_text(self, element: Element, style: str | None) -> None:
        if spans := office.spans(element):
            paragraph = self._paragraph(style)
            self._write(paragraph, spans, set(element.classes), bold_names=True)
            paragraph.paragraph_format.keep_with_next = "lead" in element.classes or None

    def _write(
        self, paragraph: Any, spans: Iterable[Span], classes: Iterable[str] = (), bold_names: bool = False
    ) -> None:
        for span in spans:
            run, marks = paragraph.add_run(span.text), span.classes | set(classes)
            run.bold = bool(marks & BOLD or (bold_names and "name" in marks and "plain" not in marks)) or None
            run.italic = bool(marks & {"em", "i"}) or None
            if tone := next((COLOURS[name] for name in COLOURS if name in marks), None):
                run.font.color.rgb = RGBColor.from_string(office.THEME[tone])  # as in the charts
            if span.link and span.link.startswith("#"):
                link = OxmlElement("w:hyperlink", {qn("w:anchor"): _bookmark(span.link[1:])})
                run._r.addprevious(link)
                link.append(run._r)

    def _add_heading(self, element: Element) -> None:
        paragraph = self._paragraph(HEADINGS.get(element.tag, "heading 2"))
        paragraph.add_run(self._numbered(element))
        if element.tag == "h2" and (key := element.getparent().get("id")):
            self.counts["bookmarks"] += 1
            number = {qn("w:id"): str(1000 + self.counts["bookmarks"])}
            paragraph.runs[0]._r.addprevious(OxmlElement("w:bookmarkStart", number | {qn("w:name"): _bookmark(key)}))
            paragraph._p.append(OxmlElement("w:bookmarkEnd", number))

    def _numbered(self, heading: Element) -> str:
        """A section's heading has a number, unless the template's style gives it one."""
        words = _unnumbered(heading)
        if heading.tag != "h2" or self.blank.numbers_headings:
            return words
        return f"{self.source.findall('.//h2').index(heading) + 1}\u2002{words}"

    def _add_contents(self, nav: Element) -> None:
        """A field of links. Updating it adds the page numbers, which only the reader's program can work out."""
        title, box = self._paragraph("TOC Heading"), parse_xml(CONTENTS)
        title.add_run(nav.get("aria-label", ""))
        title._p.addprevious(box)
        box[-1].append(title._p)
        headings = self.source.xpath(".//section[@id]/h2")
        for heading in headings:
            paragraph = self._paragraph("toc 1")
            box[-1].append(paragraph._p)
            paragraph.paragraph_format.keep_with_next = heading is not headings[-1]
            if heading is headings[0]:
                _start_field(paragraph, r'TOC \o "1-1" \h')
            self._write(paragraph, [Span(self._numbered(heading), link="#" + heading.getparent().get("id"))])
            if heading is headings[-1]:
                _field_mark(paragraph, "end")

    def _add_caption(self, label: str, spans: list[Span]) -> Any:
        self.counts[label] += 1
        paragraph = self._paragraph("caption")
        paragraph.add_run(f"{label}\xa0")
        _add_field(paragraph, rf"SEQ {label} \* ARABIC", str(self.counts[label]))
        self._write(paragraph, [Span(". "), *spans])
        return paragraph

    def _add_figure(self, figure: Element) -> None:
        for image in figure.iter("img"):
            self._add_picture(self._paragraph("Report Figure"), image, self.blank.width)
        for caption in figure.iter("figcaption"):
            self._add_caption(str(self.words.figure_label()), office.spans(caption))

    def _add_picture(self, paragraph: Any, image: Element, room: float) -> None:
        content, pixels, aspect = office.picture(image)
        if "logo" in image.classes:
            width, paragraph.alignment = min(110, 40 * aspect), WD_ALIGN_PARAGRAPH.RIGHT
        else:
            width = min(room, pixels / PIXELS_A_POINT, 0.75 * self.blank.height * aspect)
        picture = paragraph.add_run().add_picture(content, Pt(width), Pt(width / aspect))
        picture._inline.docPr.set("descr", image.get("alt", ""))

    def _new_table(self, rows: int, widths: list[float], style: str | None, has_heading: bool) -> Any:
        table = self.document.add_table(rows, len(widths))
        table.autofit, table._tbl.tblPr.style = False, style
        table._tbl.tblPr.find(qn("w:tblW")).attrib.update({qn("w:type"): "dxa", qn("w:w"): str(int(20 * sum(widths)))})
        look = table._tbl.tblPr.find(qn("w:tblLook"))
        look.attrib.update({qn("w:firstRow"): str(int(has_heading)), qn("w:firstColumn"): "0"})
        look.set(qn("w:val"), "0420" if has_heading else "0400")
        for column, width in zip(table.columns, widths, strict=True):
            column.width = Pt(width)
        for number, row in enumerate(table.rows):
            row._tr.get_or_add_trPr().append(OxmlElement("w:cantSplit"))
            if has_heading and not number:
                row._tr.trPr.append(OxmlElement("w:tblHeader"))
            for cell, width in zip(row.cells, widths, strict=True):
                cell.width = Pt(width)
                self._paragraph("Report Table Text", cell.paragraphs[0])
        # Word has no space after a table, and joins two tables that touch.
        gap = self._paragraph("Report Table Text").paragraph_format
        gap.line_spacing = Pt(5)
        return table

    def _add_table(self, source: Element) -> None:
        rows = [row.xpath("th | td") for row in source.iter("tr")]
        count, is_form = max(map(len, rows)), "form" in source.classes
        texts = [[*map(text_of, row), *[""] * (count - len(row))] for row in rows]
        widths = text_room.column_widths(texts, self.blank.width, TABLE_TEXT_SIZE, 11)
        if about := source.get("aria-label"):
            caption = self._add_caption(str(self.words.table_label()), [Span(about)]).paragraph_format
            caption.keep_with_next, caption.space_after = True, Pt(2)
        widths = [self.blank.width / count] * count if is_form else widths
        table = self._new_table(len(rows), widths, self.blank.table_style, source.find("thead") is not None)
        description = OxmlElement("w:tblCaption", {qn("w:val"): about or texts[0][0]})
        table._tbl.tblPr.append(description)
        is_whole = "whole" in source.classes or "facts" in source.classes
        for number, (row, elements) in enumerate(zip(table.rows, rows, strict=True)):
            is_held = number < len(rows) - 1 and (is_whole or number in (0, len(rows) - 2))
            row.height = Pt(34) if is_form and number else None
            for cell, element in zip(row.cells, elements, strict=False):
                paragraph = cell.paragraphs[0]
                classes = {*element.classes, "strong" if element.get("scope") == "row" else ""}
                self._write(paragraph, office.spans(element), classes)
                paragraph.alignment = WD_ALIGN_PARAGRAPH.RIGHT if "n" in element.classes else None
                paragraph.paragraph_format.keep_with_next = is_held or None

    def _add_grid(self, items: list[Element], across: int, is_ruled: bool) -> None:
        """Small charts or short entries, side by side."""
        width, style = self.blank.width / across, "ReportTable" if is_ruled else None
        table = self._new_table(-(-len(items) // across), [width] * across, style, has_heading=False)
        for cell, item in zip((cell for row in table.rows for cell in row.cells), items, strict=False):
            caption = item.find("figcaption")
            spans = office.spans(item if caption is None else caption)
            toned = [
                replace(one, classes=one.classes | set(item.classes)) if "badge" in one.classes else one
                for one in spans
            ]
            self._write(cell.paragraphs[0], toned)
            for image in item.iter("img"):
                self._add_picture(self._paragraph("Report Table Text", cell.add_paragraph()), image, width - 12)

    def add_footer(self) -> None:
        """Unless the template has a footer, or numbers its pages in the header."""
        page = self.document.sections[0]
        header = "" if page.header.is_linked_to_previous else page.header.part.element.xml
        if not page.footer.is_linked_to_previous or "PAGE" in header:
            return
        paragraph = self._paragraph("footer", page.footer.paragraphs[0])
        paragraph.paragraph_format.tab_stops.add_tab_stop(Pt(self.blank.width), WD_TAB_ALIGNMENT.RIGHT)
        # Cut to one line, so that the page's number cannot run into the model's version.
        room = (self.blank.width - 30) / FOOTER_SIZE / text_room.WIDEST_FACE
        version = fitted(str(self.words.version()), room / 2)
        title = fitted(str(self.writer.macros("summary.j2").title()), room - ems(f" · {version}"))
        paragraph.add_run(" · ".join(filter(None, [title, version])) + "\t")
        _add_field(paragraph, "PAGE", "1")
        for run in paragraph.runs:
            run.font.size = Pt(FOOTER_SIZE)

    def set_language(self) -> None:
        """For spelling, hyphenation and screen readers."""
        styles, language = self.document.styles.element, self.writer.document.language
        for basic in styles.xpath("w:style[@w:default and @w:type='paragraph'][not(w:rPr/w:lang)]"):
            basic.get_or_add_rPr().insert_element_before(
                OxmlElement("w:lang"), "w:eastAsianLayout", "w:specVanish", "w:oMath"
            )
        for setting in styles.xpath(".//w:lang"):
            if setting.get(qn("w:val"), "").partition("-")[0] != language:
                setting.set(qn("w:val"), office.language_tag(language))


def _unnumbered(heading: Element) -> str:
    return "".join(span.text for span in office.spans(heading) if "number" not in span.classes).strip()


def _bookmark(key: str) -> str:
    return "section_" + key.replace("-", "_")


def _add_field(paragraph: Any, instruction: str, shown: str) -> None:
    _start_field(paragraph, instruction)
    paragraph.add_run(shown)
    _field_mark(paragraph, "end")


def _start_field(paragraph: Any, instruction: str) -> None:
    _field_mark(paragraph, "begin")
    code = OxmlElement("w:instrText", {qn("xml:space"): "preserve"})
    code.text = f" {instruction} "
    paragraph.add_run()._r.append(code)
    _field_mark(paragraph, "separate")


def _field_mark(paragraph: Any, kind: str) -> None:
    paragraph.add_run()._r.append(OxmlElement("w:fldChar", {qn("w:fldCharType"): kind}))
