"""The deck as PowerPoint: the elements of slides.html as placeholders, native charts, tables and notes."""

import copy
from pathlib import Path
from typing import Any

from pptx.enum.dml import MSO_THEME_COLOR as Colour
from pptx.enum.shapes import PP_PLACEHOLDER as Kind
from pptx.enum.text import MSO_ANCHOR, MSO_AUTO_SIZE, PP_ALIGN
from pptx.opc.constants import RELATIONSHIP_TYPE
from pptx.oxml import parse_xml
from pptx.oxml.ns import nsdecls
from pptx.util import Pt

from reportgen.render import office, slide_charts, text_room
from reportgen.render.office import Element, text_of
from reportgen.render.shortening import shortened
from reportgen.render.slide_master import Box, inherited, open_master
from reportgen.render.templating import Writer
from reportgen.render.view import case

POINT = 12_700
USUAL_HEIGHT = 6_858_000  # of a slide; sizes of type are given for this one
LARGEST_BODY, LARGEST_CHART_TEXT, LEAST_COMMON_TITLE = 20, 18, 26
TABLE_FILL = 0.85  # a table does not shrink its text, so it needs slack for a wide font
NO_TABLE_STYLE = "{2D5ABB26-0587-4C30-8999-92F81FD0307C}"
STATUS_COLOURS = {"serious": Colour.ACCENT_5, "flagged": Colour.ACCENT_3, "accepted": Colour.ACCENT_1}


def deck(writer: Writer, template: Path | None) -> bytes:
    builder, page = _Deck(writer, template), office.page(writer, "slides.html")
    title_size = builder.common_title_size(page.findall(".//h2"))
    for section in page.iter("section"):
        builder.add_slide(section, title_size)
    builder.list_notes_master()
    return office.finished(builder.presentation, writer)


class _Deck:
    def __init__(self, writer: Writer, template: Path | None) -> None:
        self.writer, self.master = writer, open_master(template)
        self.presentation, self.words = self.master.presentation, writer.macros("office_words.j2")
        self.has_own_look = template is None
        self.language = office.language_tag(writer.document.language)
        self.scale = min(self.presentation.slide_height, self.presentation.slide_width * 0.75) / USUAL_HEIGHT

    def common_title_size(self, titles: list[Element]) -> float:
        """One size for all titles, unless a very long one would make the others small."""
        source = self.master.content.title
        return max(
            min((_fitting_size(source, source, [one]) for one in titles), default=0), LEAST_COMMON_TITLE * self.scale
        )

    def add_slide(self, section: Element, title_size: float) -> None:
        is_cover = "cover" in section.classes
        layout = self.master.cover if is_cover else self.master.content
        slide = self.presentation.slides.add_slide(layout.source)
        title, body = (slide.placeholders[one.placeholder_format.idx] for one in (layout.title, layout.bodies[0]))
        paragraphs = [p for part in section.find_class("body") for p in part.iter("p", "li")]
        for picture in section.find_class("picture")[:1]:
            picture_box, text_box = self._divided(layout.room, section, paragraphs)
            body.left, body.top, body.width, body.height = text_box
            self._add_picture(slide.shapes, picture_box, picture)
            _take_ink(slide, layout.bodies[0])
        self._fill(title, layout.title, section.xpath(".//h1 | .//h2")[:1], None if is_cover else title_size)
        largest = LARGEST_BODY * self.scale if section.find_class("picture") else None
        self._fill(body, layout.bodies[0], paragraphs, largest)
        for unused in [shape for shape in slide.placeholders if not shape.has_text_frame or not shape.text_frame.text]:
            unused.element.getparent().remove(unused.element)
        for logo in section.find_class("logo"):
            self._add_logo(slide.shapes, logo)
        if not is_cover:
            _add_footers(slide)
        self._write(slide.notes_slide.notes_text_frame or _add_notes_body(slide), section.xpath(".//aside//p"))

    def list_notes_master(self) -> None:
        """python-pptx adds the master of the notes without listing it."""
        root = self.presentation.element
        if not root.xpath("p:notesMasterIdLst"):
            key = self.presentation.part.relate_to(self.presentation.notes_master.part, RELATIONSHIP_TYPE.NOTES_MASTER)
            listed = f'<p:notesMasterIdLst {nsdecls("p", "r")}><p:notesMasterId r:id="{key}"/></p:notesMasterIdLst>'
            root.xpath("p:sldMasterIdLst")[0].addnext(parse_xml(listed))

    def _divided(self, room: Box, section: Element, paragraphs: list[Element]) -> tuple[Box, Box]:
        """The room for the picture, and for the sentences beside or under it."""
        is_tall = bool(section.find_class("checks"))
        has_long_name = any(len(word) > 30 for paragraph in paragraphs for word in text_of(paragraph).split())
        is_beside = room.width > room.height if is_tall else room.width > 1.9 * room.height and not has_long_name
        if is_beside and "wide" not in section.classes:
            return room.part(width=0.65), room.part(left=0.67, width=0.33)
        needed = text_room.height(list(map(text_of, paragraphs)), room.width / POINT - 40, 18 * self.scale) + 14
        below = min(needed * POINT / room.height, 0.36)
        return room.part(height=0.98 - below), room.part(top=1 - below, height=below)

    def _fill(self, shape: Any, source: Any, paragraphs: list[Element], largest: float | None = None) -> None:
        """The text keeps the layout's size wherever it fits."""
        size = _fitting_size(shape, source, paragraphs, largest)
        self._write(shape.text_frame, paragraphs, size if size != _own_size(source) else None)
        shape.text_frame.word_wrap, shape.text_frame.auto_size = True, MSO_AUTO_SIZE.TEXT_TO_FIT_SHAPE

    def _write(self, frame: Any, paragraphs: list[Element], size: float | None = None) -> None:
        for number, element in enumerate(paragraphs):
            paragraph = frame.add_paragraph() if number else frame.paragraphs[0]
            for span in office.spans(element):
                if span.text == "\n":
                    paragraph.add_line_break()
                    continue
                run = paragraph.add_run()
                run.text, run.font.size = span.text, size and Pt(size)
                run.font._element.set("lang", self.language)
                colour = next((STATUS_COLOURS[name] for name in STATUS_COLOURS if name in span.classes), None)
                is_name = "name" in span.classes and element.tag == "p"
                run.font.bold = bool(colour or is_name or "strong" in span.classes or element.tag == "th") or None
                if colour and self.has_own_look:  # a company's third colour may be green
                    run.font.color.theme_color = colour

    def _add_picture(self, shapes: Any, box: Box, picture: Element) -> None:
        for table in picture.iter("table"):
            (self._add_bars if "bars" in table.classes else self._add_table)(shapes, box, table)
        figures = picture.xpath(".//figure[@data-shape]")
        for number, figure in enumerate(figures):
            feature, share = self.writer.charts.shapes[figure.get("data-shape")], 1 / max(len(figures), 1.5)
            assert feature.shape
            place, size = box.part(left=number * share, width=0.97 * share), round(13 * self.scale)
            size = size if place.width / POINT > 19 * size else round(10 * self.scale)
            name, *rest = text_of(figure.find("figcaption")).split("\n")
            heading = [shortened(name, int(place.width / POINT / size / 0.72), self.writer.view.shown_names), *rest]
            missing = str(self.writer.charts.words.missing)
            is_date = feature.kind == "date"
            frame = slide_charts.add_shape(shapes, place, feature.shape, heading, case(feature), is_date, missing, size)
            _describe(frame, figure.find(".//img").get("alt"))

    def _add_bars(self, shapes: Any, box: Box, table: Element) -> None:
        rows, headings = table.xpath("tbody/tr"), list(map(text_of, table.xpath("thead//th")))
        names, width = [row[0].get("data-label") for row in rows], box.width / POINT
        size = min(LARGEST_CHART_TEXT * self.scale, box.height / POINT / (len(rows) + 2) / 1.35)
        longest = max(len(label) * (text_room.letter_width(label) + 0.04) for label in names)
        widest = 0.5 if len(headings) == 1 else 0.4
        size = int(max(min(size, (widest * width - 14) / longest), min(size, 12 * self.scale)))
        for_labels = min((longest * size + 14) / width, widest)
        labels = [_cut(name, widest * width - 13, size, self.writer.view.shown_names) for name in names]
        share = (1 - for_labels) / len(headings)
        for_heading = share * width * (0.75 if headings[1:] else 1)  # a narrow chart wraps its heading early
        above = 1.25 * size * max(text_room.line_count(one, for_heading, size) for one in headings) + 16
        box = box._replace(height=min(box.height, int((above + 105 * self.scale * len(rows)) * POINT)))
        top = above * POINT / box.height
        scale = table.get("data-unit"), float(table.get("data-least")), float(table.get("data-most"))
        range_headings = str(self.words.low_heading()), str(self.words.high_heading())
        for number, heading in enumerate(headings):
            bars = [_bar(label, row, row[1 + number]) for label, row in zip(labels, rows, strict=True)]
            plot = box.part(for_labels + number * share, top, 0.98 * share, 0.99 - top)
            whole = (
                box.part(left=for_labels + number * share, width=share)
                if number
                else box.part(width=for_labels + share)
            )
            panel = slide_charts.Panel(heading, bars, *scale)
            frame = slide_charts.add_bars(shapes, whole, plot, panel, size, range_headings)
            _describe(
                frame, f"{heading}. " + "; ".join(f"{name}: {bar.text}" for name, bar in zip(names, bars, strict=True))
            )

    def _add_table(self, shapes: Any, box: Box, source: Element) -> None:
        rows = [list(row) for row in source.iter("tr")]
        texts, padding = [list(map(text_of, row)) for row in rows], 15
        for size in range(round(17 * self.scale), 5, -1):
            widths = text_room.column_widths(texts, box.width / POINT, size, padding)
            heights = [
                8
                + max(text_room.height([text], width - padding, size) for text, width in zip(row, widths, strict=True))
                for row in texts
            ]
            if sum(heights) <= TABLE_FILL * box.height / POINT:
                break
        frame = shapes.add_table(len(rows), len(widths), *box)
        table, air = frame.table, min((box.height / POINT - sum(heights)) / len(rows), size)
        table.horz_banding, frame.element.xpath(".//a:tableStyleId")[0].text = False, NO_TABLE_STYLE
        for column, width in zip(table.columns, widths, strict=True):
            column.width = Pt(width)
        for row, elements, height in zip(table.rows, rows, heights, strict=True):
            row.height = Pt(height + air)
            for cell, element in zip(row.cells, elements, strict=True):
                self._write(cell.text_frame, [element], size)
                for run in cell.text_frame.paragraphs[0].runs:
                    if run.font.color.type is None:
                        run.font.color.theme_color = Colour.TEXT_1
                cell.vertical_anchor = MSO_ANCHOR.MIDDLE
                cell.text_frame.paragraphs[0].alignment = PP_ALIGN.RIGHT if "n" in element.classes else PP_ALIGN.LEFT
                _underline(cell, element.tag == "th")
        _describe(frame, "; ".join(texts[0]))

    def _add_logo(self, shapes: Any, logo: Element) -> None:
        image, _, aspect = office.picture(logo)
        slide = Box(0, 0, self.presentation.slide_width, self.presentation.slide_height)
        height = min(0.12 * slide.height, 0.22 * slide.width / aspect)
        width = height * aspect
        corners = [
            Box(int(0.94 * slide.width - width), int(top), int(width), int(height))
            for top in (0.07 * slide.height, 0.95 * slide.height - height)
        ]
        taken = [
            Box.of(shapes.title),
            *(Box.of(one) for one in self.master.cover.source.shapes if not one.is_placeholder),
        ]
        shape = shapes.add_picture(image, *min(corners, key=lambda corner: sum(map(corner.overlap, taken))))
        # A dark logo must show on a dark cover.
        fill = parse_xml(f'<a:solidFill {nsdecls("a")}><a:schemeClr val="bg1"/></a:solidFill>')
        shape.element.spPr.append(fill)
        shape.line.width, shape.line.color.theme_color = Pt(6), Colour.BACKGROUND_1
        _describe(shape, logo.get("alt", ""))


def _own_size(source: Any) -> float:
    return int(inherited(source, "a:defRPr/@sz") or 1800) / 100


def _fitting_size(shape: Any, source: Any, paragraphs: list[Element], largest: float | None = None) -> float:
    width = (shape.width - int(inherited(source, "@marL") or 0)) / POINT - 15
    if inherited(source, "a:defRPr/@cap") == "all":
        width /= 1.3
    start = _own_size(source) if largest is None else min(_own_size(source), round(largest))
    return text_room.fitting_size(list(map(text_of, paragraphs)), width, shape.height / POINT - 7, start)


def _bar(label: str, row: Element, cell: Element) -> slide_charts.Bar:
    low, high = (None if cell.get(end) is None else float(cell.get(end)) for end in ("data-low", "data-high"))
    return slide_charts.Bar(label, row.get("class", ""), float(cell.get("data-value")), text_of(cell), low, high)


def _cut(label: str, width: float, size: float, among: list[str]) -> str:
    return shortened(label, int(width / size / (text_room.letter_width(label) + 0.04)), among)


def _describe(shape: Any, text: str) -> None:
    shape.element.xpath(".//p:cNvPr")[0].set("descr", text)


def _underline(cell: Any, is_heading: bool) -> None:
    colour = '<a:schemeClr val="tx1"/>' if is_heading else f'<a:srgbClr val="{slide_charts.RULE}"/>'
    line = f'<a:lnB {nsdecls("a")} w="9525"><a:solidFill>{colour}</a:solidFill></a:lnB>'
    cell._tc.get_or_add_tcPr().append(parse_xml(line))


def _take_ink(slide: Any, body: Any) -> None:
    """Charts and tables write in the colour of the layout's text, which may be white on a dark ground."""
    ink = inherited(body, "a:defRPr/a:solidFill/*")
    charts = [shape.chart._chartSpace for shape in slide.shapes if shape.has_chart]
    for root in [] if ink is None else [slide.element, *charts]:
        for colour in root.xpath(".//a:schemeClr[@val='tx1']"):
            colour.getparent().replace(colour, copy.deepcopy(ink))


def _add_footers(slide: Any) -> None:
    """A slide shows its layout's number and footer only if it has placeholders of its own for them."""
    for source in slide.slide_layout.placeholders:
        if source.placeholder_format.type in (Kind.SLIDE_NUMBER, Kind.FOOTER) and source.text_frame.text:
            slide.shapes.clone_placeholder(source)
            body = slide.shapes[-1].text_frame._txBody
            body.clear_content()
            body.extend(map(copy.deepcopy, source.element.xpath("p:txBody/a:p")))
            for link in body.xpath(".//*[@r:id]"):  # its address is kept by the layout alone
                link.getparent().remove(link)


def _add_notes_body(slide: Any) -> Any:
    """For a template whose notes have no place for text."""
    shapes = slide.notes_slide.shapes
    shapes._spTree.add_placeholder(shapes._next_shape_id, "Notes", Kind.BODY, "horz", "full", 1)
    return slide.notes_slide.notes_text_frame
