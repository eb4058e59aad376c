"""What Word and PowerPoint files share: the pages that they are made from, their pictures and their packaging."""

import base64
import io
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import lxml.html
from babel.core import Locale, get_global
from lxml import etree
from PIL import Image, ImageOps

from reportgen.errors import InputError, first_line
from reportgen.render import fonts, svg
from reportgen.render.formats import printable

if TYPE_CHECKING:
    from reportgen.render.templating import Writer

Element = Any  # of lxml, which has no annotations
SVG = re.compile(r"<svg\b.*?</svg>", re.DOTALL)
TEMPLATE_TYPES = {
    b"presentationml.template.main": b"presentationml.presentation.main",
    b"wordprocessingml.template.main": b"wordprocessingml.document.main",
}
# Parts of a template that name its authors, its paths or its sample content, by the last word of their relationship.
PRIVATE_PARTS = {
    *("core-properties", "extended-properties", "custom-properties", "thumbnail", "printerSettings", "customXml"),
    *("comments", "commentsExtended", "commentsExtensible", "commentsIds", "commentAuthors", "authors", "people"),
    *("changesInfo", "revisionInfo", "tags", "attachedTemplate", "stylesWithEffects"),
}
REFERENCES = etree.XPath("//*[@*[contains(namespace-uri(), 'relationships')] = $key]")
LONGEST_PROPERTY = 255
# The report's own look, where no template gives another. The accents are the cases' colours, then that of a warning.
FONT = "Calibri"
THEME = {
    "dk1": "1C2733",
    "lt1": "FFFFFF",
    "dk2": "566370",
    "lt2": "F4F6F8",
    "accent1": "1D4F8C",
    "accent2": "0B7268",
    "accent3": "9A5600",
    "accent4": "5D6975",
    "accent5": "A8231B",
    "accent6": "6F97C8",
    "hlink": "1D4F8C",
    "folHlink": "566370",
}


@dataclass(frozen=True)
class Span:
    """A stretch of text in one style. A line break is "\\n"."""

    text: str
    classes: frozenset[str] = frozenset()  # with the tags that hold it
    link: str | None = None


def page(writer: "Writer", template: str) -> Element:
    """The template's HTML as a tree, in which each chart is an `img` with its text alternative."""

    def as_image(chart: re.Match[str]) -> str:
        source = "data:image/svg+xml;base64," + base64.b64encode(chart[0].encode()).decode()
        alt = "".join(re.findall(r"<title>(.*?)</title>", chart[0], re.DOTALL)[:1]).replace('"', "&quot;")
        return f'<img class="chart" src="{source}" alt="{alt}">'

    writer.begin_charts(template, for_print=True)
    html = writer.render(template, "html", charts=writer.charts, for_print=True, data="")
    return lxml.html.document_fromstring(SVG.sub(as_image, html), lxml.html.HTMLParser(remove_comments=True))


def text_of(element: Element) -> str:
    return "".join(span.text for span in spans(element))


def spans(element: Element) -> list[Span]:
    """An element's text, with white space collapsed as a browser would."""
    found: list[Span] = []
    for span in _spans(element, Span("")):
        if not found or found[-1].text.endswith((" ", "\n")):
            span = replace(span, text=span.text.lstrip(" "))
        if span.text:
            found.append(span)
    while found and not found[-1].text.strip(" \n"):
        found.pop()
    return [*found[:-1], *(replace(last, text=last.text.rstrip(" ")) for last in found[-1:])]


def _spans(element: Element, style: Span) -> Iterator[Span]:
    def worded(text: str | None) -> Span:
        return replace(style, text=re.sub(r"[ \t\r\n]+", " ", text or ""))

    yield worded(element.text)
    for child in element:
        if child.tag == "br":
            yield Span("\n")
        yield from _spans(child, Span("", style.classes | {child.tag, *child.classes}, child.get("href", style.link)))
        yield worded(child.tail)


def picture(image: Element) -> tuple[io.BytesIO, int, float]:
    """An `img` as PNG, with no metadata, then its width in pixels, and that over its height."""
    kind, _, encoded = image.get("src", "").partition(";base64,")
    try:
        content = base64.b64decode(encoded)
        if kind.endswith("svg+xml"):
            content = svg.to_png(content.decode() if "chart" in image.classes else _self_contained(content))
        opened = Image.open(io.BytesIO(content))
        if "chart" in image.classes:
            return io.BytesIO(content), opened.width, opened.width / opened.height
        upright, buffer = ImageOps.exif_transpose(opened).convert("RGBA"), io.BytesIO()
        upright.save(buffer, "PNG", icc_profile=None)
    except (OSError, ValueError, SyntaxError) as error:
        if "chart" in image.classes:
            raise
        raise InputError("The logo, or a template's picture, cannot be read. Give a sound PNG, JPEG or SVG.") from error
    return buffer, upright.width, upright.width / upright.height


def _self_contained(drawing: bytes) -> str:
    """The converter would open any file or address that a drawing refers to, and omit text whose font it lacks."""
    root = etree.fromstring(drawing, etree.XMLParser(resolve_entities=False))
    root.set("font-family", root.get("font-family", "sans-serif"))
    for element in root.iter(etree.Element):
        for name, value in element.items():
            if name.endswith("href") and not value.startswith(("#", "data:image/png", "data:image/jpeg")):
                del element.attrib[name]
            elif name == "font-family":
                element.set(name, f"{value}, {fonts.FAMILY}")
            elif name == "style":
                element.set(name, re.sub("font-family:[^;]+", rf"\g<0>, {fonts.FAMILY}", value))
    return str(etree.tostring(root, encoding="unicode"))


@contextmanager
def reading_template(path: Path, program: str, suffixes: tuple[str, str]) -> Iterator[io.BytesIO]:
    """The template as an ordinary document. Whatever goes wrong while it is taken apart is told in one line."""
    advice = f"Save it again from {program} as {' or '.join(suffixes)}, with no password."
    if path.suffix.lower() not in suffixes:
        raise InputError(f"{path.name} is not a {program} template. {advice}")
    try:
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    try:
        parts = _parts(content)
        for name in parts:
            if name.endswith((".xml", ".rels")) and parts[name]:
                etree.fromstring(parts[name], etree.XMLParser(resolve_entities=False))
        for template_type, document_type in TEMPLATE_TYPES.items():
            parts["[Content_Types].xml"] = parts["[Content_Types].xml"].replace(template_type, document_type)
        if b"macroEnabled.main" in parts["[Content_Types].xml"]:
            raise InputError(f"{path.name} holds macros. {advice}")
        yield io.BytesIO(_zipped(parts))
    except InputError:
        raise
    except Exception as error:  # a broken file surfaces as nearly any type
        cause = re.sub(r" ?'?<_io[^>]*>'?", "", first_line(error))
        raise InputError(f"{path.name} is damaged or is not a {program} file ({cause}). {advice}") from error


def unlink(package: Any, kinds: set[str]) -> None:
    """Leave out the parts of these kinds, and the elements that refer to them."""
    # Neither library has a public way to drop one of the package's own parts.
    owners = [(getattr(package, "_rels", None) or package.rels, None)]
    owners += [(part.rels, getattr(part, "_element", None)) for part in package.iter_parts()]
    for relations, root in owners:
        for key, relation in list(relations.items()):
            if relation.reltype.rpartition("/")[2] in kinds:
                relations.pop(key)
                references: list[Element] = [] if root is None else REFERENCES(root, key=key)
                for reference in references:
                    reference.getparent().remove(reference)


def restyle_theme(theme: Any) -> None:
    """Give a theme part the report's own colours and font."""
    root = etree.fromstring(theme.blob)
    for name, colour in THEME.items():
        slot = root.find(f".//{{*}}clrScheme/{{*}}{name}")
        slot[:] = [slot.makeelement(f"{{{root.nsmap['a']}}}srgbClr", val=colour)]
    for font in root.iterfind(".//{*}fontScheme/*/{*}latin"):
        font.set("typeface", FONT)
    theme._blob = serialised(root)


def serialised(root: Element) -> bytes:
    return bytes(etree.tostring(root, xml_declaration=True, encoding="UTF-8", standalone=True))


def language_tag(language: str) -> str:
    """Office checks spelling only for a language with its country. The report's English is British."""
    if language == "en":
        return "en-GB"
    likely = Locale.parse(get_global("likely_subtags").get(language, language))
    return "-".join(filter(None, [likely.language, likely.territory]))


def finished(file: Any, writer: "Writer") -> bytes:
    """A document or presentation with the report's own properties, and no trace of when or where it was written."""
    report, properties = writer.view.report, file.core_properties
    texts = {
        "title": writer.macros("summary.j2").title(),
        "author": report.author,
        "subject": report.purpose,
        "version": report.model_version,
        "language": report.language,
        "last_modified_by": "reportgen",
    }
    for name, text in texts.items():
        setattr(properties, name, printable(text or "").strip()[:LONGEST_PROPERTY])
    properties.created = properties.modified = datetime.fromisoformat(report.provenance.created)
    file.save(buffer := io.BytesIO())
    return _zipped(_parts(buffer.getvalue()))


def _parts(content: bytes) -> dict[str, bytes]:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def _zipped(parts: dict[str, bytes]) -> bytes:
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, content in parts.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()
