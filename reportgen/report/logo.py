"""A logo as a data URI, so that it travels inside the report."""

import base64
import io
import re
from pathlib import Path
from xml.etree import ElementTree

from reportgen.errors import InputError

SUFFIXES = (".png", ".jpg", ".jpeg", ".svg")
MOST_BYTES = 500_000
SVG = "{http://www.w3.org/2000/svg}"
OUTSIDE_STYLE = re.compile(r"""@import|url\(\s*+["']?+(?!#|data:)""")


def logo_uri(logo: Path | str | None) -> str | None:
    if logo is None:
        return None
    path = Path(logo)
    if path.suffix.lower() not in SUFFIXES or not path.is_file() or not 0 < path.stat().st_size <= MOST_BYTES:
        raise InputError(f"The logo {path} must be a PNG, JPEG or SVG file of at most {MOST_BYTES // 1000} KB.")
    kind = _checked_drawing(path) if path.suffix.lower() == ".svg" else _checked_picture(path)
    return _uri(kind, path.read_bytes())


def archival(uri: str) -> str:
    """The same picture as PDF/A allows it: with no CMYK, and no picture inside a drawing that asks to be smoothed."""
    kind, _, encoded = uri.removeprefix("data:image/").partition(";base64,")
    try:
        if kind in ("jpeg", "jpg"):
            return _uri("jpeg", _in_rgb(base64.b64decode(encoded)))
        return _uri(kind, _with_archival_pictures(base64.b64decode(encoded))) if kind == "svg+xml" else uri
    except (OSError, SyntaxError, ValueError) as error:
        raise InputError("The report's logo is damaged. Give another with --logo.") from error


def _in_rgb(jpeg: bytes) -> bytes:
    from PIL import Image

    with Image.open(io.BytesIO(jpeg)) as picture:
        if picture.mode != "CMYK":
            return jpeg
        converted = io.BytesIO()
        picture.convert("RGB").save(converted, "JPEG", quality=95, exif=picture.getexif())
    return converted.getvalue()


def _with_archival_pictures(svg: bytes) -> bytes:
    drawing = ElementTree.fromstring(svg)
    for picture in drawing.iter(f"{SVG}image"):
        picture.attrib |= {name: archival(value) for name, value in picture.items() if name.endswith("href")}
        picture.set("image-rendering", "crisp-edges")
    return bytes(ElementTree.tostring(drawing))


def _uri(kind: str, content: bytes) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def _checked_picture(path: Path) -> str:
    """Its kind, by its content."""
    from PIL import Image, ImageFile

    # Importing WeasyPrint makes Pillow accept a file that is cut short.
    was_lenient, ImageFile.LOAD_TRUNCATED_IMAGES = ImageFile.LOAD_TRUNCATED_IMAGES, False
    try:
        with Image.open(path, formats=["PNG", "JPEG"]) as picture:
            picture.load()
            return "png" if picture.format == "PNG" else "jpeg"
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise InputError(f"The logo {path} is damaged, or is no PNG or JPEG picture. Export it again.") from error
    finally:
        ImageFile.LOAD_TRUNCATED_IMAGES = was_lenient


def _checked_drawing(path: Path) -> str:
    damaged = InputError(f"The logo {path} is damaged, or is no SVG drawing. Export it again.")
    try:
        drawing = ElementTree.parse(path).getroot()
    except (OSError, ElementTree.ParseError, LookupError, ValueError) as error:
        raise damaged from error
    if drawing.tag != f"{SVG}svg":
        raise damaged
    if any(map(_refers_outside, drawing.iter())):
        raise InputError(f"The logo {path} refers to an outside file. Export it with its pictures and fonts embedded.")
    return "svg+xml"


def _refers_outside(element: ElementTree.Element) -> bool:
    is_link = element.tag == f"{SVG}a"
    sources = [value for name, value in element.items() if name.endswith("href") and not is_link]
    styles = [*element.attrib.values(), (element.text or "") if element.tag == f"{SVG}style" else ""]
    return any(not source.startswith(("#", "data:")) for source in sources) or any(map(OUTSIDE_STYLE.search, styles))
