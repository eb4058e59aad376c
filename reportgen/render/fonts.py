"""The report's typeface, cut down to the letters in use."""

import base64
import io
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import font_source_sans_pro

FAMILY = "Source Sans Pro"
DIRECTORY = Path(font_source_sans_pro.font_directory)
FILES = {400: "SourceSansPro-Regular.ttf", 600: "SourceSansPro-Semibold.ttf"}
# What style sheets may add to the text: page numbers, list marks and capitals.
ALWAYS = "".join(map(chr, range(32, 127))) + "•·…−–"


def ems(text: str) -> float:
    """How wide the text is set, in font sizes. A letter that the typeface lacks is taken to be square."""
    widths = _widths()
    return sum(widths.get(letter, 1.0) for letter in text)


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
def _widths() -> dict[str, float]:
    from fontTools import ttLib

    font = ttLib.TTFont(DIRECTORY / FILES[400], lazy=True)
    metrics, em = font["hmtx"], font["head"].unitsPerEm
    return {chr(code): metrics[glyph][0] / em for code, glyph in font.getBestCmap().items()}


def font_faces(text: str, boxed: str = "") -> str:
    """The letters in `boxed` are added to the typeface, drawn as its box for a missing letter."""
    return _faces("".join(sorted(set(text + text.upper() + ALWAYS))), boxed)


@lru_cache(8)
def _faces(letters: str, boxed: str) -> str:
    from fontTools import subset, ttLib

    rules = []
    for weight, name in FILES.items():
        font = ttLib.TTFont(DIRECTORY / name, recalcTimestamp=False, recalcBBoxes=False, lazy=True)
        cutter = subset.Subsetter(subset.Options(hinting=False, layout_features=["kern"], notdef_outline=True))
        cutter.options.drop_tables += ["BASE", "GSUB"]
        cutter.populate(text=letters)
        cutter.subset(font)
        if boxed:
            _add_boxes(font, boxed)
        font.flavor, buffer = "woff", io.BytesIO()
        font.save(buffer)
        source = f"url(data:font/woff;base64,{base64.b64encode(buffer.getvalue()).decode()})"
        rules.append(f'@font-face{{font-family:"{FAMILY}";font-weight:{weight};src:{source}}}')
    return "\n".join(rules)


def _add_boxes(font: Any, letters: str) -> None:
    """A glyph for each, so that the text can still be searched and copied."""
    from fontTools.fontBuilder import FontBuilder

    boxes = {ord(letter): f"box{ord(letter)}" for letter in letters}
    outlines, metrics, known = font["glyf"], font["hmtx"], font.getBestCmap()
    for name in boxes.values():
        outlines[name], metrics[name] = outlines[".notdef"], metrics[".notdef"]
    font.setGlyphOrder(outlines.glyphOrder)
    FontBuilder(font=font).setupCharacterMap(known | boxes)
