"""Native PowerPoint charts, each with a workbook that holds its figures and their ranges."""

import io
import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from xml.sax.saxutils import escape

from pptx.chart.data import CategoryChartData, XyChartData
from pptx.dml.color import RGBColor
from pptx.enum.chart import XL_CHART_TYPE, XL_LEGEND_POSITION, XL_MARKER_STYLE, XL_TICK_LABEL_POSITION, XL_TICK_MARK
from pptx.enum.dml import MSO_LINE
from pptx.enum.dml import MSO_THEME_COLOR as Colour
from pptx.oxml import parse_xml
from pptx.oxml.ns import nsdecls
from pptx.util import Pt
from xlsxwriter import Workbook

from reportgen.render.formats import printable
from reportgen.render.shortening import shortened
from reportgen.render.slide_master import Box
from reportgen.report.results import Shape

# Colours of the theme, so that a company's template recolours the charts.
TONES = {
    "matters": Colour.ACCENT_1,
    "group": Colour.ACCENT_1,
    "absorbed": Colour.ACCENT_2,
    "small": Colour.ACCENT_3,
    "open": Colour.ACCENT_3,
    "serious": Colour.ACCENT_5,
}
GREY, RULE = "98A2AC", "C9D0D6"
NUMBER_FORMATS = {"percent": "0.0%", "count": "0", "score": "General"}
LABEL_GAP = 0.004  # of a chart's width
EXCEL_DAY_OF_1970, DAY = 25_569, 86_400
Cell = str | float | None


@dataclass(frozen=True)
class Bar:
    label: str
    tone: str
    value: float
    text: str
    low: float | None
    high: float | None


@dataclass(frozen=True)
class Panel:
    heading: str
    bars: list[Bar]
    unit: str
    least: float
    most: float


def add_bars(shapes: Any, box: Box, plot: Box, panel: Panel, size: float, range_headings: Sequence[str]) -> Any:
    """`plot` is where the bars go. The labels take any room to its left, and the heading that above it."""
    bars, data = panel.bars, CategoryChartData(NUMBER_FORMATS[panel.unit])  # type: ignore[no-untyped-call]
    data.categories = [bar.label for bar in bars]
    data.add_series(panel.heading, [bar.value for bar in bars])  # type: ignore[no-untyped-call]
    frame = shapes.add_chart(XL_CHART_TYPE.BAR_CLUSTERED, *box, data)
    chart = _plain(frame.chart, size)
    _heading(chart, [panel.heading], size, (plot.left - box.left) / box.width)
    _place_plot(chart, box, plot)
    values, labels = chart.value_axis, chart.category_axis
    values.minimum_scale, values.maximum_scale = panel.least, panel.most
    values.visible = values.has_major_gridlines = False
    _upright(labels, plot.left > box.left)
    chart.plots[0].gap_width, chart.plots[0].vary_by_categories = 55, False
    series = chart.series[0]
    series.invert_if_negative = False
    _paint(series.format.fill, bars[0].tone)
    for number, bar in enumerate(bars):
        if bar.tone != bars[0].tone:
            _paint(series.points[number].format.fill, bar.tone)
    for point in series._element.xpath("c:dPt"):
        point.insert(1, _xml("invertIfNegative", "", 'val="0"'))
    per_value = plot.width / box.width / (panel.most - panel.least)
    categories = series._element.xpath("c:cat")[0]
    categories.addprevious(_labels(bars, panel.unit, per_value, Pt(size) / box.width))
    columns: list[Sequence[Cell]] = [
        [None, *(bar.label for bar in bars)],
        [panel.heading, *(bar.value for bar in bars)],
    ]
    if any(bar.high is not None for bar in bars):
        below = [0.0 if bar.low is None else round(max(bar.value - bar.low, 0), 9) for bar in bars]
        above = [0.0 if bar.high is None else round(max(bar.high - bar.value, 0), 9) for bar in bars]
        categories.addprevious(_ranges(below, above))
        columns += [[range_headings[0], *below], [range_headings[1], *above]]
    _store(chart, columns, NUMBER_FORMATS[panel.unit])
    return frame


def add_shape(
    shapes: Any, box: Box, shape: Shape, heading: Sequence[str], tone: str, is_date: bool, missing: str, size: float
) -> Any:
    """How the outcome varies across one feature: a line, or a bar for each category."""
    curve = [
        (EXCEL_DAY_OF_1970 + b.position / DAY if is_date else b.position, b.outcome)
        for b in shape.bins
        if b.position is not None
    ]
    is_large = max(abs(b.outcome) for b in shape.bins) >= 1000
    rate = "0%" if curve or max(b.outcome for b in shape.bins) >= 0.1 else "0.0%"
    number_format = rate if shape.of_class is not None else "#,##0" if is_large else "General"
    if curve:
        gaps = [[(curve[0][0], b.outcome), (curve[-1][0], b.outcome)] for b in shape.bins if b.position is None]
        frame = _add_lines(shapes, box, [(heading[-1], curve), *((missing, gap) for gap in gaps)], tone, size)
        _scale(frame.chart.category_axis, [x for x, _ in curve], "yyyy-mm" if is_date else "General", 3)
        _scale(frame.chart.value_axis, [b.outcome for b in shape.bins], number_format, 4)
        _paint(frame.chart.value_axis.major_gridlines.format.line.fill, "rule")
    else:
        levels = [printable(b.label or missing) for b in shape.bins]
        labels = [shortened(level, 18, levels) for level in levels]
        frame = _add_levels(
            shapes, box, heading[-1], labels, [float(f"{b.outcome:.3g}") for b in shape.bins], tone, size
        )
        figures = frame.chart.series[0].data_labels
        figures.show_value, figures.number_format = True, number_format
    _heading(frame.chart, heading, size + 1, 0)
    return frame


def _scale(axis: Any, values: Sequence[float], number_format: str, steps: int) -> None:
    """A few round ticks about the values. Left alone, an axis starts at zero and crowds its labels."""
    rough = (max(values) - min(values) or abs(values[0]) or 1) / steps
    power = 10 ** math.floor(math.log10(rough))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
    step = max(step, 1) if all(value == round(value) for value in values) else step
    least = math.floor(min(values) / step)
    axis.minimum_scale = float(f"{step * least:.12g}")
    axis.maximum_scale = float(f"{step * max(math.ceil(max(values) / step), least + 1):.12g}")
    axis.major_unit, axis.major_tick_mark, axis.tick_label_position = (
        step,
        XL_TICK_MARK.NONE,
        XL_TICK_LABEL_POSITION.LOW,
    )
    axis.tick_labels.number_format = "0.0%" if number_format == "0%" and step < 0.01 else number_format
    axis.format.line.fill.background()


def _add_lines(
    shapes: Any, box: Box, lines: list[tuple[str, list[tuple[float, float]]]], tone: str, size: float
) -> Any:
    data: Any = XyChartData()  # type: ignore[no-untyped-call]
    rows: list[tuple[Cell, Cell]] = []
    for name, points in lines:
        series = data.add_series(name)
        for point in points:
            series.add_data_point(*point)
        rows += [(None, name), *points, (None, None)]
    frame = shapes.add_chart(XL_CHART_TYPE.XY_SCATTER_LINES, *box, data)
    chart = _plain(frame.chart, size)
    for number, series in enumerate(chart.series):
        series.format.line.width, series.smooth = Pt(2.5), False
        series.marker.style, series.marker.size = XL_MARKER_STYLE.NONE if number else XL_MARKER_STYLE.CIRCLE, 7
        for fill in (series.format.line.fill, series.marker.format.fill, series.marker.format.line.fill):
            _paint(fill, "no_effect" if number else tone)
        if number:
            series.format.line.dash_style = MSO_LINE.DASH
            chart.has_legend = True
            chart.legend.position, chart.legend.include_in_layout = XL_LEGEND_POSITION.BOTTOM, False
    chart.category_axis.has_major_gridlines = False
    _store(chart, list(zip(*rows, strict=True)), "General")
    return frame


def _add_levels(
    shapes: Any, box: Box, name: str, labels: list[str], values: list[float], tone: str, size: float
) -> Any:
    data: Any = CategoryChartData()  # type: ignore[no-untyped-call]
    data.categories = labels
    data.add_series(name, values)
    frame = shapes.add_chart(XL_CHART_TYPE.BAR_CLUSTERED, *box, data)
    chart = _plain(frame.chart, size)
    _upright(chart.category_axis, True)
    chart.value_axis.visible = chart.value_axis.has_major_gridlines = False
    least, most = min(0, *values), max(0, *values)
    chart.value_axis.minimum_scale, chart.value_axis.maximum_scale = 1.6 * least, 1.6 * most or 1
    chart.plots[0].gap_width, chart.plots[0].vary_by_categories = 55, False
    chart.series[0].invert_if_negative = False
    _paint(chart.series[0].format.fill, tone)
    _store(chart, [[None, *labels], [name, *values]], "General")
    return frame


def _plain(chart: Any, size: float) -> Any:
    for axis_id in chart._chartSpace.xpath(
        ".//c:axId | .//c:crossAx"
    ):  # the library's are negative, against the schema
        axis_id.set("val", axis_id.get("val").lstrip("-"))
    chart.has_legend = False
    chart.font.size, chart.font.color.theme_color = Pt(size), Colour.TEXT_1
    return chart


def _upright(axis: Any, is_labelled: bool) -> None:
    axis.reverse_order, axis.major_tick_mark = True, XL_TICK_MARK.NONE
    axis.tick_label_position = XL_TICK_LABEL_POSITION.LOW if is_labelled else XL_TICK_LABEL_POSITION.NONE
    _paint(axis.format.line.fill, "no_effect")


def _paint(fill: Any, tone: str) -> None:
    """What has no colour of its own is grey, whatever the theme's accents are."""
    fill.solid()
    if tone in TONES:
        fill.fore_color.theme_color = TONES[tone]
    else:
        fill.fore_color.rgb = RGBColor.from_string(RULE if tone == "rule" else GREY)  # type: ignore[no-untyped-call]


def _heading(chart: Any, lines: Sequence[str], size: float, left: float) -> None:
    text = chart.chart_title.text_frame
    text.text = "\n".join(lines)
    for number, paragraph in enumerate(text.paragraphs):
        for run in paragraph.runs:
            run.font.size, run.font.bold, run.font.color.theme_color = Pt(size), not number, Colour.TEXT_1
    if left or len(lines) == 1:
        _lay_out(
            chart.chart_title._element,
            f'<c:xMode val="edge"/><c:yMode val="edge"/><c:x val="{left:.4f}"/><c:y val="0"/>',
        )


def _place_plot(chart: Any, box: Box, plot: Box) -> None:
    area = chart._chartSpace.chart.plotArea
    if not area.xpath("c:layout"):
        area.insert(0, _xml("layout", ""))
    _lay_out(
        area,
        '<c:layoutTarget val="inner"/><c:xMode val="edge"/><c:yMode val="edge"/>'
        f'<c:x val="{(plot.left - box.left) / box.width:.4f}"/><c:y val="{(plot.top - box.top) / box.height:.4f}"/>'
        f'<c:w val="{plot.width / box.width:.4f}"/><c:h val="{plot.height / box.height:.4f}"/>',
    )


def _lay_out(element: Any, settings: str) -> None:
    element.xpath("c:layout")[0][:] = [_xml("manualLayout", settings)]


def _labels(bars: Sequence[Bar], unit: str, per_value: float, per_em: float) -> Any:
    """Each figure, moved clear of its range. It follows its cell wherever a number format gives the report's text."""
    shown = '<c:dLblPos val="outEnd"/><c:showLegendKey val="0"/><c:showVal val="1"/><c:showCatName val="0"/>'
    shown += '<c:showSerName val="0"/><c:showPercent val="0"/><c:showBubbleSize val="0"/>'
    labels = ""
    for number, bar in enumerate(bars):
        live = {f"{bar.value:.0%}": "0%", f"{bar.value:.1%}": "0.0%", f"{bar.value:.0f}": "0"}.get(bar.text)
        shift = (max(bar.value, bar.high or 0, 0) - bar.value) * per_value + LABEL_GAP
        if bar.value < 0:  # it would stand on the left, among the names
            shift += (0.6 * len(bar.text) + 0.5) * per_em
        labels += f'<c:dLbl><c:idx val="{number}"/>'
        labels += f'<c:layout><c:manualLayout><c:x val="{shift:.4f}"/><c:y val="0"/></c:manualLayout></c:layout>'
        if live:
            labels += f'<c:numFmt formatCode="{live}" sourceLinked="0"/>'
        else:
            text = f"<a:p><a:r><a:t>{escape(bar.text)}</a:t></a:r></a:p>"
            labels += f'<c:tx><c:rich><a:bodyPr wrap="none"/>{text}</c:rich></c:tx>'
        labels += f"{shown}</c:dLbl>"
    no_leaders = (
        '<c:extLst><c:ext uri="{CE6537A1-D6FC-4f65-9D91-7224C49458BB}" '
        'xmlns:c15="http://schemas.microsoft.com/office/drawing/2012/chart">'
        '<c15:showLeaderLines val="0"/></c:ext></c:extLst>'
    )
    return _xml("dLbls", f'{labels}<c:numFmt formatCode="{NUMBER_FORMATS[unit]}" sourceLinked="0"/>{shown}{no_leaders}')


def _ranges(below: Sequence[float], above: Sequence[float]) -> Any:
    """python-pptx has no error bars. These read columns C and D of the workbook."""

    def column(letter: str, values: Sequence[float]) -> str:
        points = "".join(f'<c:pt idx="{i}"><c:v>{value}</c:v></c:pt>' for i, value in enumerate(values))
        return (
            f"<c:numRef><c:f>Sheet1!${letter}$2:${letter}${len(values) + 1}</c:f><c:numCache>"
            f'<c:formatCode>General</c:formatCode><c:ptCount val="{len(values)}"/>{points}</c:numCache></c:numRef>'
        )

    return _xml(
        "errBars",
        '<c:errBarType val="both"/><c:errValType val="cust"/><c:noEndCap val="1"/>'
        f"<c:plus>{column('D', above)}</c:plus><c:minus>{column('C', below)}</c:minus>"
        '<c:spPr><a:ln w="19050"><a:solidFill><a:schemeClr val="tx1"/></a:solidFill></a:ln></c:spPr>',
    )


def _xml(tag: str, content: str, attributes: str = "") -> Any:
    return parse_xml(f"<c:{tag} {nsdecls('c', 'a')} {attributes}>{content}</c:{tag}>")


def _store(chart: Any, columns: Sequence[Sequence[Cell]], number_format: str) -> None:
    """The library's own workbook would run a name that starts with "=", and would hold the time of writing."""
    with Workbook(buffer := io.BytesIO(), {"in_memory": True}) as workbook:
        workbook.set_properties({"created": datetime(1980, 1, 1)})
        sheet, numbers = workbook.add_worksheet(), workbook.add_format({"num_format": number_format})
        sheet.set_column(0, len(columns), 24)
        for column, cells in enumerate(columns):
            for row, cell in enumerate(cells):
                if isinstance(cell, str):
                    sheet.write_string(row, column, cell)
                elif cell is not None:
                    sheet.write_number(row, column, cell, numbers)
    chart.part.chart_workbook.update_from_xlsx_blob(buffer.getvalue())
