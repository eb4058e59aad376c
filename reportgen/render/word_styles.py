"""The empty document that a Word file is built on. A template's styles win; those that it lacks are added."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import docx
from docx.enum.style import WD_STYLE_TYPE
from docx.opc.constants import CONTENT_TYPE, RELATIONSHIP_TYPE
from docx.opc.packuri import PackURI
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls, qn
from docx.parts.numbering import NumberingPart
from docx.shared import Mm, Pt

from reportgen.render import office

W = nsdecls("w")
TABLE_TEXT_SIZE = 9
THEME_NAMES = {"dk2": "text2"}


def _colour(name: str) -> str:
    """Word takes it from the theme, so a company's template recolours the report."""
    return f'<w:color {W} w:val="{office.THEME[name]}" w:themeColor="{THEME_NAMES.get(name, name)}"/>'


def _spacing(before: int, after: int) -> str:
    return f'<w:spacing w:before="{20 * before}" w:after="{20 * after}"/>'


def _flush(before: int, after: int, alignment: str) -> str:
    """Free of the line spacing and indents that running text may have."""
    spacing = f'<w:spacing w:before="{20 * before}" w:after="{20 * after}" w:line="240" w:lineRule="auto"/>'
    return f'{spacing}<w:ind w:left="0" w:firstLine="0"/><w:jc w:val="{alignment}"/>'


def _heading(level: int, size: int, before: int) -> tuple[str, str]:
    layout = f'<w:keepNext/><w:keepLines/>{_spacing(before, 4)}<w:outlineLvl w:val="{level - 1}"/>'
    return layout, f'<w:b/>{_colour("accent1") if level == 1 else ""}<w:sz w:val="{2 * size}"/>'


def _boxed(name: str) -> str:
    rule = f'<w:left w:val="single" w:sz="24" w:space="8" w:color="{office.THEME[name]}" w:themeColor="{name}"/>'
    return f'<w:keepLines/><w:pBdr>{rule}</w:pBdr><w:ind w:left="220"/>'


# Each paragraph style's layout and type.
PARAGRAPHS = {
    "Title": (f"<w:keepNext/>{_spacing(0, 4)}", f'<w:b/>{_colour("accent1")}<w:sz w:val="46"/>'),
    "Subtitle": (_spacing(0, 6), _colour("dk2")),
    "heading 1": _heading(1, 16, 20),
    "heading 2": _heading(2, 12, 12),
    "heading 3": _heading(3, 11, 8),
    "TOC Heading": (f"<w:keepNext/>{_spacing(18, 4)}", f'<w:b/>{_colour("accent1")}<w:sz w:val="32"/>'),
    "toc 1": (_spacing(0, 2), ""),
    "caption": (_spacing(4, 8), f'{_colour("dk2")}<w:sz w:val="18"/>'),
    "footer": (_spacing(0, 0), f'{_colour("dk2")}<w:sz w:val="17"/>'),
    "List Bullet": (_spacing(0, 3), ""),
    "Report Figure": ("<w:keepNext/>" + _flush(6, 0, "center"), ""),
    "Report Table Text": (_flush(2, 1, "left"), f'<w:sz w:val="{2 * TABLE_TEXT_SIZE}"/>'),
    "Report Callout": (_boxed("accent1"), ""),
    "Report Warning": (_boxed("accent5"), ""),
}
TABLE = f"""<w:style {W} w:type="table" w:customStyle="1" w:styleId="ReportTable"><w:name w:val="Report Table"/>
<w:tblPr><w:tblBorders><w:bottom w:val="single" w:sz="4" w:color="C9D0D6"/>
<w:insideH w:val="single" w:sz="4" w:color="C9D0D6"/></w:tblBorders>
<w:tblCellMar><w:left w:w="70" w:type="dxa"/><w:right w:w="70" w:type="dxa"/></w:tblCellMar></w:tblPr>
<w:tblStylePr w:type="firstRow"><w:rPr><w:b/></w:rPr>
<w:tcPr><w:tcBorders><w:bottom w:val="single" w:sz="8" w:color="auto"/></w:tcBorders></w:tcPr>
</w:tblStylePr></w:style>"""
# Settings that would name people or places, lock the file, or fill it from elsewhere.
UNWANTED_SETTINGS = "w:docVars | w:mailMerge | w:documentProtection | w:writeProtection | w:savePreviewPicture"


@dataclass(frozen=True)
class Blank:
    document: Any
    styles: dict[str, str]  # each style's id, by its name in PARAGRAPHS
    table_style: str
    width: float  # of the text, in points
    height: float
    numbers_headings: bool


def open_blank(template: Path | None) -> Blank:
    if template is None:
        return _blank(_own())
    with office.reading_template(template, "Word", (".docx", ".dotx")) as file:
        return _blank(docx.Document(file))


def _blank(document: Any) -> Blank:
    table_style = _table_style(document)
    _empty(document)
    office.unlink(document.part.package, office.PRIVATE_PARTS)
    for setting in document.settings.element.xpath(UNWANTED_SETTINGS):
        setting.getparent().remove(setting)
    styles = {name: _paragraph_style(document, name) for name in PARAGRAPHS}
    page = document.sections[0]
    page.page_width, page.page_height = page.page_width or Mm(210), page.page_height or Mm(297)
    for side in ("left_margin", "right_margin", "top_margin", "bottom_margin"):
        setattr(page, side, Mm(20) if getattr(page, side) is None else getattr(page, side))
    columns = int((page._sectPr.xpath("w:cols/@w:num") or [1])[0])
    width = (page.page_width - page.left_margin - page.right_margin - (page.gutter or 0)) / Pt(1)
    height = (page.page_height - abs(page.top_margin) - abs(page.bottom_margin)) / Pt(1)
    numbered = document.styles.element.get_by_id(styles["heading 1"]).xpath(".//w:numId[@w:val != '0']")
    return Blank(document, styles, table_style, (width - 36 * (columns - 1)) / columns, height, bool(numbered))


def _table_style(document: Any) -> str:
    """The one that the template names for new tables, or that its own sample table has."""
    styles = document.styles.element
    named = document.settings.element.xpath("w:defaultTableStyle/@w:val")
    named += [*document.element.body.xpath(".//w:tblStyle/@w:val"), "ReportTable"]
    if styles.get_by_id("ReportTable") is None:
        styles.append(parse_xml(TABLE))
    return next(str(name) for name in named if styles.get_by_id(name) is not None)


def _empty(document: Any) -> None:
    """Only the last section stays, with the headers and footers that it took over from earlier ones."""
    body = document.element.body
    last = body.get_or_add_sectPr()
    for reference in reversed(body.xpath(".//w:headerReference | .//w:footerReference")):
        if not any(one.tag == reference.tag and one.get(qn("w:type")) == reference.get(qn("w:type")) for one in last):
            last.insert(0, reference)
    used = set(last.xpath(".//@r:id"))
    unused = set(body.xpath(".//@r:*")) - used
    body[:] = [last]
    for key in unused:
        document.part.rels.pop(key, None)
    for relation in document.part.rels.values():
        if relation.reltype in (RELATIONSHIP_TYPE.FOOTNOTES, RELATIONSHIP_TYPE.ENDNOTES):
            notes = parse_xml(relation.target_part.blob)
            notes[:] = [note for note in notes if note.get(qn("w:type"), "normal") != "normal"]
            relation.target_part._blob = office.serialised(notes)
            relation.target_part.rels.clear()


def _paragraph_style(document: Any, name: str) -> str:
    """Word stores its own styles under English names in every language; only their ids differ."""
    styles = document.styles.element
    for style in styles.style_lst:
        if style.type == WD_STYLE_TYPE.PARAGRAPH and (style.name_val or "").lower() == name.lower():
            return str(style.styleId)
    key, (layout, letters) = name.title().replace(" ", ""), PARAGRAPHS[name]
    while styles.get_by_id(key) is not None:
        key += "1"
    normal = styles.default_for(WD_STYLE_TYPE.PARAGRAPH)
    base = "" if normal is None else f'<w:basedOn w:val="{normal.styleId}"/>'
    if name == "List Bullet":
        layout = f'<w:numPr><w:numId w:val="{_bullets(document)}"/></w:numPr>{layout}'
    styles.append(
        parse_xml(
            f'<w:style {W} w:type="paragraph" w:customStyle="{int(name.startswith("Report"))}" w:styleId="{key}">'
            f'<w:name w:val="{name}"/>{base}<w:qFormat/><w:pPr>{layout}</w:pPr><w:rPr>{letters}</w:rPr></w:style>'
        )
    )
    return key


def _bullets(document: Any) -> int:
    if not any(relation.reltype == RELATIONSHIP_TYPE.NUMBERING for relation in document.part.rels.values()):
        empty = parse_xml(f"<w:numbering {W}/>")
        part = NumberingPart(PackURI("/word/numbering.xml"), CONTENT_TYPE.WML_NUMBERING, empty, document.part.package)
        document.part.relate_to(part, RELATIONSHIP_TYPE.NUMBERING)
    lists = document.part.numbering_part.element
    key = 1 + max(map(int, lists.xpath("w:abstractNum/@w:abstractNumId")), default=0)
    bullets = parse_xml(
        f'<w:abstractNum {W} w:abstractNumId="{key}"><w:lvl w:ilvl="0"><w:start w:val="1"/><w:numFmt w:val="bullet"/>'
        '<w:lvlText w:val="•"/><w:pPr><w:ind w:left="280" w:hanging="280"/></w:pPr></w:lvl></w:abstractNum>'
    )
    lists.insert(len(lists.xpath("w:numPicBullet | w:abstractNum")), bullets)
    return int(lists.add_num(key).numId)


def _own() -> Any:
    """The library's starter on A4, with none of its styles but the basic ones."""
    document: Any = docx.Document()
    for style in document.styles.element.xpath("w:style[not(@w:default)]"):
        style.getparent().remove(style)
    document.part.numbering_part.element[:] = []
    office.restyle_theme(document.part.part_related_by(RELATIONSHIP_TYPE.THEME))
    normal = document.styles["Normal"]
    normal.font.size, normal.paragraph_format.space_after, normal.paragraph_format.line_spacing = Pt(10.5), Pt(6), 1.05
    page = document.sections[0]
    page.page_width, page.page_height = Mm(210), Mm(297)
    page.left_margin = page.right_margin = page.bottom_margin = Mm(20)
    page.top_margin, page.footer_distance = Mm(18), Mm(10)
    document.settings.element.xpath(".//*[@w:name='compatibilityMode']")[0].set(qn("w:val"), "15")
    return document
