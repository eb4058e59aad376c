"""The report's typeface, cut down to the letters in use."""

import base64
import io
from functools import lru_cache
from pathlib import Path

import font_source_sans_pro

FAMILY = "Source Sans Pro"
DIRECTORY = Path(font_source_sans_pro.font_directory)
FILES = {400: "SourceSansPro-Regular.ttf", 600: "SourceSansPro-Semibold.ttf"}
# What style sheets may add to the text: page numbers, list marks and capitals.
ALWAYS = "".join(map(chr, range(32, 127))) + "•·…−–"


def font_faces(text: str) -> str:
    return _faces("".join(sorted(set(text + text.upper() + ALWAYS))))


@lru_cache(8)
def _faces(letters: str) -> str:
    from fontTools import subset, ttLib

    rules = []
    for weight, name in FILES.items():
        font = ttLib.TTFont(DIRECTORY / name, recalcTimestamp=False, recalcBBoxes=False, lazy=True)
        cutter = subset.Subsetter(subset.Options(hinting=False, layout_features=["kern"], notdef_outline=True))
        cutter.options.drop_tables += ["BASE", "GSUB"]
        cutter.populate(text=letters)
        cutter.subset(font)
        font.flavor, buffer = "woff", io.BytesIO()
        font.save(buffer)
        source = f"url(data:font/woff;base64,{base64.b64encode(buffer.getvalue()).decode()})"
        rules.append(f'@font-face{{font-family:"{FAMILY}";font-weight:{weight};src:{source}}}')
    return "\n".join(rules)
