"""The report's typeface, cut down to the letters in use."""

import base64
import io
from functools import cache
from pathlib import Path
from typing import Any

import font_source_sans_pro
import uharfbuzz as harfbuzz

FAMILY = "Source Sans Pro"
DIRECTORY = Path(font_source_sans_pro.font_directory)
FILES = {400: "SourceSansPro-Regular.ttf", 600: "SourceSansPro-Semibold.ttf"}
# What style sheets may add to the text: page numbers, list marks and capitals.
ALWAYS = "".join(map(chr, range(32, 127))) + "•·…−–"


def ems(text: str) -> float:
    """How wide the text is set, in font sizes. A letter that the typeface lacks is taken to be square."""
    widths = _widths()
    return sum(widths.get(letter, 1.0) for letter in text)


def has_letters(text: str) -> bool:
    return all(letter in _widths() for letter in text)


def line_count(text: str, width: float) -> int:
    """How many lines the text fills in a column that is so many font sizes wide."""
    lines, used = 0, width
    for word in filter(None, text.split(" ")):
        if used + ems(f" {word}") <= width:
            used += ems(f" {word}")
        else:
            whole_lines, used = divmod(ems(word), width)
            lines += 1 + int(whole_lines)
    return lines


@cache
def _face(weight: int) -> Any:
    return harfbuzz.Face((DIRECTORY / FILES[weight]).read_bytes())


@cache
def _widths() -> dict[str, float]:
    face = _face(400)
    font = harfbuzz.Font(face)
    return {chr(code): font.get_glyph_h_advance(font.get_nominal_glyph(code)) / face.upem for code in face.unicodes}


def font_faces(text: str, boxed: str = "") -> str:
    """The letters in `boxed` are added to the typeface, drawn as its box for a missing letter."""
    from fontTools.ttLib import TTFont

    letters = "".join(set(text))
    rules = []
    for weight in FILES:
        cut = io.BytesIO(_subset(weight, letters + letters.upper() + ALWAYS))
        font = TTFont(cut, recalcTimestamp=False, recalcBBoxes=False)
        if boxed:
            _add_boxes(font, boxed)
        font.flavor, buffer = "woff", io.BytesIO()
        font.save(buffer)
        source = f"url(data:font/woff;base64,{base64.b64encode(buffer.getvalue()).decode()})"
        rules.append(f'@font-face{{font-family:"{FAMILY}";font-weight:{weight};src:{source}}}')
    return "\n".join(rules)


def _subset(weight: int, letters: str) -> bytes:
    """With kerning, and without hints or ligatures."""
    wanted = harfbuzz.SubsetInput()
    wanted.unicode_set.update(set(map(ord, letters)))
    wanted.flags = harfbuzz.SubsetFlags.NO_HINTING | harfbuzz.SubsetFlags.NOTDEF_OUTLINE
    wanted.layout_feature_tag_set.clear()
    wanted.layout_feature_tag_set.add(int.from_bytes(b"kern"))
    wanted.drop_table_tag_set.update({int.from_bytes(b"BASE"), int.from_bytes(b"GSUB")})
    return bytes(harfbuzz.subset(_face(weight), wanted).blob.data)


def _add_boxes(font: Any, letters: str) -> None:
    """A glyph for each, so that the text can still be searched and copied."""
    from fontTools.fontBuilder import FontBuilder

    boxes = {ord(letter): f"box{ord(letter)}" for letter in letters}
    outlines, metrics, known = font["glyf"], font["hmtx"], font.getBestCmap()
    for name in boxes.values():
        outlines[name], metrics[name] = outlines[".notdef"], metrics[".notdef"]
    font.setGlyphOrder(outlines.glyphOrder)
    FontBuilder(font=font).setupCharacterMap(known | boxes)
