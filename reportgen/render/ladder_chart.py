"""How much a model explains against how many features it keeps."""

from collections.abc import Mapping
from typing import Any

import altair as alt

from reportgen.render.bar_chart import COLOURS, LABEL_SIZE, NARROW, WIDE, layer, layered, title_layers
from reportgen.render.fonts import ems
from reportgen.render.svg import INK
from reportgen.report.results import Ladder

AXIS_WIDTH, HEIGHT, PADDING = 62, 170, 10


def ladder_chart(ladder: Ladder, marks: Mapping[int, str], title: str, axes: tuple[str, str], narrow: bool) -> Any:
    """`marks` names some of the rungs, by their size. Short rungs differ most, so they get more of the width."""
    rows: list[dict[str, Any]] = [
        {"kept": rung.kept, "y": _retained(lost.estimate), "low": _retained(lost.high), "high": _retained(lost.low)}
        for rung in ladder.rungs
        for lost in [rung.price.lost]
    ]
    bottom, top = min(row["low"] for row in rows), max(row["high"] for row in rows)
    total, width = len(ladder.order), (NARROW if narrow else WIDE) - AXIS_WIDTH - 10
    x = alt.X(
        "kept:Q",
        scale=alt.Scale(type="sqrt", domain=[1, total], nice=False, zero=False, padding=PADDING),
        axis=alt.Axis(title=axes[0], values=[row["kept"] for row in rows], format="d", grid=False),
    )

    def y(field: str) -> Any:
        scale = alt.Scale(domain=[bottom, top], nice=False, zero=False, padding=8)
        return alt.Y(f"{field}:Q", scale=scale, axis=alt.Axis(title=axes[1], format="~%", tickCount=5))

    blue, green = COLOURS["matters"], COLOURS["absorbed"]
    layers = [
        layer(rows).mark_rule(color=INK, strokeWidth=1.2).encode(x, y("low"), y2=alt.Y2("high:Q")),
        layer(rows).mark_line(color=blue, strokeWidth=2).encode(x, y("y")),
        layer(rows).mark_circle(color=blue, size=40, opacity=1).encode(x, y("y")),
    ]
    for level, (kept, text) in enumerate(sorted(marks.items())):
        mark = layer([{"kept": kept, "text": text}])
        along = (kept**0.5 - 1) / (total**0.5 - 1)
        on_left, needed = PADDING + along * (width - 2 * PADDING), 5 + LABEL_SIZE * ems(text)
        # The first label goes left of its line and the second right, where there is room.
        is_right = on_left >= needed and (not level or width - on_left < needed)
        height = HEIGHT - 8 - 17 * level
        label = mark.mark_text(align="right" if is_right else "left", dx=-5 if is_right else 5, color=green)
        layers.append(mark.mark_rule(color=green, strokeDash=[4, 3]).encode(x))
        layers.append(label.encode(x, y=alt.YValue(height), text=alt.Text("text:N")))
    return layered(layers + title_layers(title, -AXIS_WIDTH + 8, -10, narrow), width=width, height=HEIGHT)


def _retained(lost: float) -> float:
    """A model that is worse than a blind guess explains nothing."""
    return max(1 - lost, 0.0)
