"""From an Altair chart to compact, self-contained SVG."""

import re
from collections.abc import Callable
from functools import cache
from html import escape
from typing import Any

from reportgen.render import fonts, vega
from reportgen.render.formats import Formats, printable

INK, MUTED = "#1c2733", "#566370"
CONFIG = {
    "font": fonts.FAMILY,
    "aria": False,
    "view": {"stroke": None},
    "text": {"fontSize": 13, "color": INK},
    "axis": {
        "labelFontSize": 12,
        "labelColor": MUTED,
        "titleFontSize": 12,
        "titleFontWeight": 400,
        "titleColor": MUTED,
        "titlePadding": 6,
        "gridColor": "#e9edf0",
        "domain": False,
        "ticks": False,
        "labelPadding": 5,
        "labelOverlap": True,
        "labelSeparation": 4,
    },
}
UNUSED = re.compile(
    r' (?:class|role|aria-[a-z]+|pointer-events|stroke-miterlimit|xmlns:xlink|version)="[^"<>]*"| opacity="1"'
    r'| transform="translate\(0,0\)"'
)
EMPTY = re.compile(r'<path (?:d="M0,0h[\d.]+v[\d.]+h-[\d.]+Z"|d="" display="none")/>|<g/>')
# What `bar_chart.text_column` passed through unmeasured.
PASSED = re.compile(r'<text aria-label="([^"]+)"([^<>]*?)(?:/>|></text>)')


def begin(chart: Any, description: str, formats: Formats) -> Callable[[], str]:
    """Call the result for the SVG."""
    config = CONFIG | {"locale": {"number": formats.axis_numbers()}}
    drawn = vega.begin(chart.to_dict(validate=False) | {"config": config, "padding": 2})
    return cache(lambda: _finished(drawn(), description))


def _finished(svg: str, description: str) -> str:
    def tidy(tag: re.Match[str]) -> str:
        return re.sub(r"(\d\.\d\d)\d+(?![\de])", r"\1", UNUSED.sub("", tag[0]))

    svg = PASSED.sub(r"<text\2>\1</text>", svg)
    # Only tags are touched, never the text between them.
    svg = EMPTY.sub("", re.sub(r"<[^<>]+>", tidy, svg))
    svg = svg.replace(f' font-family="{fonts.FAMILY}"', f' font-family="{fonts.FAMILY}, sans-serif"')
    return svg.replace(">", f' role="img"><title>{escape(printable(description))}</title>', 1)


def standalone(svg: str, letters: str) -> bytes:
    return svg.replace("</title>", f"</title><style>{fonts.font_faces(letters)}</style>", 1).encode()


def to_png(svg: str) -> bytes:
    return bytes(vega.converter().svg_to_png(svg, scale=3))
