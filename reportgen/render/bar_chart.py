"""One layout for every ranking: a labelled line for each feature, in one or two panels."""

import textwrap
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import altair as alt

from reportgen.render.fonts import ems, has_letters
from reportgen.render.formats import printable
from reportgen.render.shortening import fitted
from reportgen.render.svg import INK, MUTED

COLOURS = {
    "matters": "#1d4f8c",
    "group": "#1d4f8c",
    "absorbed": "#0b7268",
    "small": "#9a5600",
    "open": "#9a5600",
    "no_effect": "#5d6975",
}
SYMBOLS = {"matters": "circle", "group": "circle", "absorbed": "diamond", "no_effect": "square"}
WIDE, NARROW = 660, 330
LABEL_WIDTH, TAG_WIDTH, GAP = 176, 112, 24
WIDEST_LABELS = {1: 300, 2: 224}  # by the number of panels
WIDER_LABEL, NOTE_WIDTH, BAR_LABEL_WIDTH = 205, 140, 40
AXIS_SIZE, TAG_SIZE, LABEL_SIZE, TITLE_SIZE = 12, 12.5, 13, 15
BOLD = 1.06  # how much wider


@dataclass(frozen=True)
class Bar:
    value: float | None
    low: float | None = None
    high: float | None = None
    label: str = ""  # at its end


@dataclass(frozen=True)
class Line:
    label: str
    case: str
    bars: Sequence[Bar] = ()  # one a panel
    tag: str = ""
    indented: bool = False
    note: str = ""  # between the bar and the tag


@dataclass(frozen=True)
class Headings:
    title: str = ""
    notes: str = ""
    tags: str = ""


@dataclass(frozen=True)
class Panel:
    axis: str
    in_percent: bool
    title: str = ""
    noise: float | None = None
    noise_label: str = ""


def layer(rows: list[dict[str, Any]]) -> Any:
    # Fixed field names: users' text is only ever a value that is drawn.
    return alt.Chart({"values": rows})


def layered(layers: Sequence[Any], width: float, height: float) -> Any:
    """Altair's `layer` and `hconcat` would copy every piece several times, in search of parameters."""
    units = [alt.UnitSpec(data=one.data, mark=one.mark, encoding=one.encoding) for one in layers]
    return alt.LayerSpec(layer=units, width=width, height=height)


def text_column(rows: list[dict[str, Any]], at_edge: bool, **style: Any) -> Any:
    """Aligned texts that are known to fit. Measuring them would be most of Vega's work.

    It measures only those with letters that the typeface lacks, and the widest if that is where the chart ends.
    The others pass through as descriptions, which `svg.py` puts in place.
    """
    widest = max((row["text"] for row in rows), key=ems, default="") if at_edge else ""
    split = [
        row | {"passed": ""}
        if row["text"] == widest or not has_letters(row["text"])
        else row | {"text": "", "passed": row["text"].strip()}
        for row in rows
    ]
    mark = layer(split).mark_text(aria=True, **style)
    return mark.encode(text=alt.Text("text:N"), description=alt.Description("passed:N"))


def bar_chart(
    lines: Sequence[Line],
    panels: Sequence[Panel],
    narrow: bool,
    headings: Headings,
    names: Collection[str],
    shared_scale: bool = False,
) -> Any:
    """On a narrow screen each label sits above its bar, and there is no room for notes. `names`: all features."""
    step = 36 if narrow else 24 if headings.tags and len(lines) <= 10 else 20
    longest = max((int(ems(line.label) * LABEL_SIZE) + 20 for line in lines), default=0)
    labels, notes = min(max(longest, LABEL_WIDTH), WIDEST_LABELS[len(panels)]), 0
    if headings.notes:
        labels, notes = WIDER_LABEL, NOTE_WIDTH * (not narrow)
    room = NARROW if narrow else WIDE - labels - notes - TAG_WIDTH
    width = (room - GAP * (len(panels) - 1)) // len(panels)
    y = alt.Y("y:Q", scale=None)
    drawn = []
    for number, panel in enumerate(panels):
        domain = _domain(lines, panels, range(len(panels)) if shared_scale else [number], width)
        layers = _panel_layers(lines, number, panel, domain, width, step, narrow)
        if number == 0:
            layers += _labels(lines, y, step, narrow, labels, names)
        if number == len(panels) - 1:
            layers += _tags(lines, y, width + notes, step, narrow)
        if number == len(panels) - 1 and not narrow:
            layers += _notes(lines, y, width, step, headings) if notes else []
            layers.append(_caption(headings.tags, width + notes + 11, -2, color=MUTED, fontSize=12))
        if panel.title:
            layers.append(_caption(panel.title, 0, -19 if any(one.noise for one in panels) else -4, fontWeight=600))
        if number == 0:
            layers += title_layers(headings.title, 0 if narrow else -labels, -8 if narrow else -24, narrow)
        drawn.append(layered([one for one in layers if one.data["values"]], width, step * len(lines) + 2))
    return alt.TopLevelHConcatSpec(hconcat=drawn, spacing=GAP, bounds="flush")


def title_layers(title: str, x: int, y: int, narrow: bool) -> list[Any]:
    wrapped = _wrapped(printable(title), NARROW if narrow else WIDE, BOLD * TITLE_SIZE)
    return [
        _caption(text, x, y - 19 * up, fontWeight=600, fontSize=TITLE_SIZE) for up, text in enumerate(reversed(wrapped))
    ]


def _wrapped(text: str, width: int, size: float) -> list[str]:
    return textwrap.wrap(text, int(len(text) * width / (ems(text) * size))) if text.strip() else []


def _notes(lines: Sequence[Line], y: Any, width: int, step: int, headings: Headings) -> list[Any]:
    rows = [
        {"y": step * (i + 1) - 10, "text": fitted(printable(one.note), (NOTE_WIDTH - 2) / TAG_SIZE)}
        for i, one in enumerate(lines)
    ]
    text = text_column(rows, at_edge=False, align="left", fontSize=TAG_SIZE, limit=NOTE_WIDTH)
    return [
        text.encode(y, x=alt.XValue(width + 8)),
        _caption(
            fitted(printable(headings.notes), (NOTE_WIDTH - 2) / AXIS_SIZE),
            width + 8,
            -2,
            color=MUTED,
            fontSize=12,
            limit=NOTE_WIDTH,
        ),
    ]


def _caption(text: str, x: int, y: int, **style: Any) -> Any:
    mark = layer([{"text": text}] if text else []).mark_text(align="left", baseline="bottom", **style)
    return mark.encode(x=alt.XValue(x), y=alt.YValue(y), text=alt.Text("text:N"))


def _domain(lines: Sequence[Line], panels: Sequence[Panel], numbers: Sequence[int], width: int) -> list[float]:
    bars = [line.bars[number] for line in lines if line.bars for number in numbers]
    values = [0.0, *(v for bar in bars for v in (bar.value, bar.low, bar.high) if v is not None)]
    values += [panels[number].noise or 0.0 for number in numbers]
    reach = max(values) - min(values) or 0.01
    return [
        min(values) - 0.015 * reach,
        min(values) + reach * (width / (width - BAR_LABEL_WIDTH) if any(bar.label for bar in bars) else 1.03),
    ]


def _panel_layers(
    lines: Sequence[Line], number: int, panel: Panel, domain: list[float], width: int, step: int, narrow: bool
) -> list[Any]:
    rows: list[dict[str, Any]] = [
        {"y": step * (i + 1) - 10, "colour": COLOURS[line.case], "faint": 0.55 if line.indented else 0.9, "zero": 0}
        | vars(line.bars[number])
        for i, line in enumerate(lines)
        if line.bars
    ]
    title = _wrapped(panel.axis, width, AXIS_SIZE)
    axis = alt.Axis(
        title=title, format="~%" if panel.in_percent else ",~f", tickCount=max(2, width // 70), grid=not narrow
    )

    def x(field: str) -> Any:
        return alt.X(f"{field}:Q", scale=alt.Scale(domain=domain, nice=False, zero=False), axis=axis)

    y, colour = alt.Y("y:Q", scale=None), alt.Color("colour:N", scale=None)
    sized, ranged = [r for r in rows if r["value"] is not None], [r for r in rows if r["low"] is not None]
    layers = [
        layer(sized)
        .mark_rule(strokeWidth=11)
        .encode(x("zero"), y, colour, alt.Opacity("faint:Q", scale=None), x2=alt.X2("value:Q"))
    ]
    if sized:
        layers.append(layer(ranged).mark_rule(strokeWidth=1.4, color=INK).encode(x("low"), y, x2=alt.X2("high:Q")))
    else:
        layers.append(
            layer(ranged).mark_rule(strokeWidth=8, strokeCap="round").encode(x("low"), y, colour, x2=alt.X2("high:Q"))
        )
    ends = [r | {"end": max(r["high"] or 0, r["value"] or 0)} for r in rows if r["label"]]
    layers.append(layer(ends).mark_text(align="left", dx=5, fontSize=12).encode(x("end"), y, text=alt.Text("label:N")))
    layers.append(layer([{"zero": 0}]).mark_rule(color=MUTED, opacity=0.35 if narrow else 0.8).encode(x("zero")))
    if panel.noise:
        noise = layer([{"at": panel.noise, "text": panel.noise_label}])
        on_left = panel.noise < sum(domain) / 2
        layers.append(noise.mark_rule(color="#b3261e", strokeDash=[4, 3], opacity=0.6 if narrow else 1).encode(x("at")))
        text = noise.mark_text(color="#b3261e", fontSize=12, align="left" if on_left else "right", baseline="bottom")
        layers.append(text.encode(x("at"), y=alt.YValue(-2), text=alt.Text("text:N")))
    return layers


def _labels(lines: Sequence[Line], y: Any, step: int, narrow: bool, width: int, names: Collection[str]) -> list[Any]:
    among = {*names, *(printable(line.label) for line in lines)}
    if narrow:  # a label shares its line with a tag
        width = min(width, NARROW - 34 - int(TAG_SIZE * max((ems(line.tag) for line in lines), default=0)))
    layers = []
    for bold, size in ((False, LABEL_SIZE), (True, BOLD * LABEL_SIZE)):
        rows = [
            {
                "y": step * (i + 1) - (25 if narrow else 10),
                "x": (6 if narrow else -width) + 12 * line.indented,
                "text": fitted(printable(line.label), (width - 6 - 12 * line.indented) / size, among),
                "colour": INK if line.bars else MUTED,
            }
            for i, line in enumerate(lines)
            if (line.case == "group") == bold
        ]
        text = text_column(rows, at_edge=False, align="left", fontWeight=600 if bold else 400, limit=width - 2)
        layers.append(text.encode(alt.X("x:Q", scale=None), y, alt.Color("colour:N", scale=None)))
    return layers


def _tags(lines: Sequence[Line], y: Any, width: int, step: int, narrow: bool) -> list[Any]:
    rows = [
        {
            "y": step * (i + 1) - (25 if narrow else 10),
            "text": line.tag,
            "colour": COLOURS[line.case],
            "fill": "white" if line.case in ("open", "no_effect") else COLOURS[line.case],
            "symbol": SYMBOLS.get(line.case, "triangle-up"),
        }
        for i, line in enumerate(lines)
        if line.tag
    ]
    symbol_x, text_x = (width - 4, width - 14) if narrow else (width + 16, width + 26)
    marks = alt.Shape("symbol:N", scale=None), alt.Fill("fill:N", scale=None), alt.Stroke("colour:N", scale=None)
    text = text_column(rows, at_edge=not narrow, align="right" if narrow else "left", fontSize=TAG_SIZE)
    return [
        layer(rows).mark_point(size=55, opacity=1, strokeWidth=1.4).encode(y, *marks, x=alt.XValue(symbol_x)),
        text.encode(y, alt.Color("colour:N", scale=None), x=alt.XValue(text_x)),
    ]
