"""The shape of one effect, and the picture of the correlations."""

import json
from collections.abc import Sequence
from itertools import groupby
from typing import Any

import altair as alt

from reportgen.render.bar_chart import layer, layered, text_column
from reportgen.render.formats import Formats, printable
from reportgen.render.shortening import shortened
from reportgen.render.svg import MUTED
from reportgen.report.results import Correlation, Shape

# From each strength on, in percent: the colours for columns that rise together, and for opposite ones.
SHADES = {90: ("#1d4f8c", "#8a4b00"), 60: ("#6f97c8", "#d08f3e"), 30: ("#cbdaec", "#f0d9ba")}
MOST_NAMED = 32


def shape_chart(shape: Shape, colour: str, is_rate: bool, is_date: bool, missing: str, formats: Formats) -> Any:
    outcome: dict[str, Any] = {
        "scale": alt.Scale(zero=False, nice=False, padding=8),
        "axis": alt.Axis(title=None, tickCount=3, **({"format": "~%"} if is_rate else _ticks(shape, formats))),
    }
    curve = [{"x": b.position * (1000 if is_date else 1), "y": b.outcome} for b in shape.bins if b.position is not None]
    if not curve:
        levels = [printable(b.label or missing) for b in shape.bins]
        rows = [
            {
                "place": 112 * (i + 0.5) / len(shape.bins),
                "y": b.outcome,
                "text": shortened(levels[i], 14, levels),
            }
            for i, b in enumerate(shape.bins)
        ]
        place = alt.Y("place:Q", scale=None)
        guides = layer(rows).mark_rule(color="#e9edf0").encode(place)
        dots = layer(rows).mark_circle(size=60, opacity=1, color=colour).encode(alt.X("y:Q", **outcome), place)
        names = (
            layer(rows)
            .mark_text(align="right", fontSize=12, limit=96)
            .encode(place, x=alt.XValue(-8), text=alt.Text("text:N"))
        )
        return layered([guides, dots, names], width=115, height=112)
    numbers = ",~f" if max(abs(point["x"]) for point in curve) >= 10_000 else "~f"  # a year has no separator
    axis = alt.Axis(title=None, tickCount=3, grid=False, format=formats.axis_months() if is_date else numbers)
    x = (
        alt.X("x:T", scale=alt.Scale(type="utc"), axis=axis)
        if is_date
        else alt.X("x:Q", scale=alt.Scale(zero=False, nice=False, padding=6), axis=axis)
    )
    y = alt.Y("y:Q", **outcome)
    gaps = [{"y": b.outcome, "text": missing} for b in shape.bins if b.position is None]
    width = 120 if gaps else 165
    layers = [
        layer(curve).mark_line(color=colour, strokeWidth=2).encode(x, y),
        layer(curve).mark_circle(color=colour, size=28, opacity=1).encode(x, y),
    ]
    if gaps:
        layers.append(layer(gaps).mark_point(color=colour, size=40, opacity=1).encode(y, x=alt.XValue(width + 32)))
        layers.append(
            layer(gaps)
            .mark_text(fontSize=12, color=MUTED)
            .encode(x=alt.XValue(width + 32), y=alt.YValue(123), text=alt.Text("text:N"))
        )
    return layered(layers, width=width, height=112)


def _ticks(shape: Shape, formats: Formats) -> dict[str, Any]:
    largest = max(abs(b.outcome) for b in shape.bins)
    if largest <= 10_000:
        return {"format": ",~f"}
    divisor, unit = formats.axis_unit(largest)
    return {"labelExpr": f"format(datum.value / {divisor}, ',~f') + (datum.value ? {json.dumps(unit)} : '')"}


def correlation_chart(correlation: Correlation, names: Sequence[str], groups: Sequence[tuple[str, int, int]]) -> Any:
    """`groups` gives each group's name, first position and size. With many columns, only the groups are named."""
    size = len(names)
    cell = min(20.0, 440 / size)
    runs = []
    for i, row in enumerate(correlation.percent):
        start = 0
        for colour, run in groupby(map(_shade, row if size <= MOST_NAMED else row[: i + 1])):
            length = len(list(run))
            if colour:
                runs.append(
                    {
                        "x": start * cell,
                        "x2": (start + length) * cell,
                        "y": i * cell,
                        "y2": (i + 1) * cell,
                        "colour": colour,
                    }
                )
            start += length
    frames = [{"x": a * cell, "x2": (a + n) * cell, "y": a * cell, "y2": (a + n) * cell} for _, a, n in groups]
    if size <= MOST_NAMED:
        named = [(name, (i + 0.5) * cell) for i, name in enumerate(names)]
    else:
        named = []
        for name, first, count in groups:
            if not named or (first + count / 2) * cell - named[-1][1] >= 12:
                named.append((name, (first + count / 2) * cell))
    labels = [
        {"y": at, "text": shortened(printable(name), 30, [printable(one) for one in names])} for name, at in named
    ]
    x, y = alt.X("x:Q", scale=None), alt.Y("y:Q", scale=None)
    layers = [
        layer([{}]).mark_rect(color="#f4f6f8"),
        layer(runs).mark_rect().encode(x, y, alt.Color("colour:N", scale=None), x2=alt.X2("x2:Q"), y2=alt.Y2("y2:Q")),
        layer(frames)
        .mark_rect(filled=False, stroke=MUTED, strokeWidth=1)
        .encode(x, y, x2=alt.X2("x2:Q"), y2=alt.Y2("y2:Q")),
        text_column(labels, at_edge=True, align="right", fontSize=12).encode(y, x=alt.XValue(-6)),
    ]
    if size <= MOST_NAMED:
        across = [{"x": label["y"], "text": label["text"]} for label in labels]
        layers.append(
            text_column(across, at_edge=True, align="right", angle=305, fontSize=12).encode(
                x, y=alt.YValue(size * cell + 7)
            )
        )
    return layered(layers, width=size * cell, height=size * cell)


def _shade(percent: int) -> str | None:
    return next((pair[percent < 0] for least, pair in SHADES.items() if abs(percent) >= least), None)
