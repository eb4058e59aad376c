"""A company's PowerPoint and Word templates, with the traps that real ones have."""

import io
import zipfile

import docx
import pptx
from docx.enum.section import WD_SECTION
from docx.shared import Inches, Pt, RGBColor
from pptx.opc.constants import RELATIONSHIP_TYPE
from pptx.oxml import parse_xml

SAMPLE, AUTHOR, FONT, ACCENT = "SAMPLE-CONTENT", "template-author", "Cambria", "7A1F5C"


def slides_template(path):
    """4:3, with renamed layouts in reverse order, a footer, and a sample slide that a section lists."""
    deck = pptx.Presentation()
    master = deck.slide_master
    theme = master.part.part_related_by(RELATIONSHIP_TYPE.THEME)
    theme._blob = theme.blob.replace(b"4F81BD", ACCENT.encode()).replace(b'"Calibri"', f'"{FONT}"'.encode())
    master.background.fill.solid()
    master.background.fill.fore_color.rgb = pptx.dml.color.RGBColor(0xFB, 0xF6, 0xEC)
    sample = deck.slides.add_slide(deck.slide_layouts[1])
    sample.shapes.title.text = sample.notes_slide.notes_text_frame.text = SAMPLE
    for number, layout in enumerate(deck.slide_layouts):
        layout.name = f"Макет {number}"
        layout.element.attrib.pop("type")
        list(layout.placeholders)[-2].text = "Northwind · internal"
    listed = master.element.sldLayoutIdLst
    listed[:] = reversed(listed)
    deck.element.append(
        parse_xml(
            '<extLst xmlns="http://schemas.openxmlformats.org/presentationml/2006/main">'
            '<ext uri="{521415D9-36F7-43E2-AB2F-B90AF26B5E84}">'
            '<sectionLst xmlns="http://schemas.microsoft.com/office/powerpoint/2010/main">'
            f'<section name="{SAMPLE}"><sldIdLst><sldId id="256"/></sldIdLst></section></sectionLst></ext></extLst>'
        )
    )
    return _saved(deck, path, b"presentation.main")


def word_template(path):
    """Letter size, with translated style ids, few styles, and a header that only its first section defines."""
    document = docx.Document()
    for style in list(document.styles):
        if style.name not in ("Normal", "Heading 1", "Header", "Normal Table", "Light List Accent 2"):
            style.delete()
    for link in document.styles.element.xpath(".//w:link"):
        link.getparent().remove(link)
    heading = document.styles["Heading 1"]
    heading.style_id, heading.font.size, heading.font.color.rgb = "berschrift1", Pt(19), RGBColor.from_string(ACCENT)
    document.styles["Normal"].font.name = FONT
    page = document.sections[0]
    page.header.paragraphs[0].text = "Northwind · model risk"
    page.left_margin = page.right_margin = Inches(1)
    document.add_paragraph(SAMPLE)
    document.add_table(1, 1, "Light List Accent 2")
    document.part.relate_to(f"file:///home/{AUTHOR}/a.dotx", f"{RELATIONSHIP_TYPE.IMAGE[:-5]}attachedTemplate", True)
    document.part.drop_rel(document.part.relate_to(document.part.numbering_part, RELATIONSHIP_TYPE.NUMBERING))
    document.add_section(WD_SECTION.NEW_PAGE)
    return _saved(document, path, b"document.main")


def _saved(file, path, main_type):
    file.core_properties.author = file.core_properties.comments = AUTHOR
    file.save(buffer := io.BytesIO())
    with zipfile.ZipFile(buffer) as source, zipfile.ZipFile(path, "w") as target:
        for name in source.namelist():
            is_retyped = name == "[Content_Types].xml" and path.suffix in (".potx", ".dotx")
            content = source.read(name)
            target.writestr(name, content.replace(main_type, b"template.main") if is_retyped else content)
    return path
