"""Numbers and users' text as the reader sees them."""

import math
import re
from typing import get_args

from reportgen.report.results import LossName

# What XML forbids, with line breaks and the marks that reorder text.
UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]+")
MARKDOWN_MARK = re.compile(r"[\\`*\[\]|#~!$@]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.|^[-+]")


def printable(text: object) -> str:
    return UNPRINTABLE.sub(" ", str(text))


def markdown_text(text: object) -> str:
    escaped = MARKDOWN_MARK.sub(r"\\\g<0>", printable(text))
    return escaped.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def percent(value: float, round_up: bool = False) -> str:
    """Rounding never shows a false 0 or 100."""
    points = round(100 * abs(value), 9)
    if round_up:
        points = max(math.ceil(points * 10 - 1e-9) / 10, 0.1) if points < 9.9 else math.ceil(points - 1e-9)
    if 0 < points < 0.05:
        return "<0.1%" if value > 0 else "0.0%"
    if 99.5 <= points < 100 and value > 0:
        return ">99%"
    digits = 1 if 0 < points < 9.95 else 0
    return f"{'−' if value < 0 < points else ''}{points:,.{digits}f}%"


def at_most(value: float) -> str:
    return percent(max(value, 0), round_up=True)


def small_percent(value: float) -> str:
    """To two digits, however small."""
    return f"{plain(float(f'{100 * value:.2g}'))}%"


def round_percent(value: float) -> str:
    """For a setting, which is exact."""
    return f"{100 * value:.4g}%"


def figure(value: float, digits: int = 3) -> str:
    if value == 0:
        return "0"
    magnitude = math.floor(math.log10(abs(value)))
    if not -6 < magnitude < 13:
        return f"{value:.{digits - 1}e}".replace("-", "−")
    decimals = digits - 1 - magnitude
    return f"{round(value, decimals):,.{max(decimals, 0)}f}".replace("-", "−")


def plain(value: float) -> str:
    """For a parameter, which needs no trailing zeros."""
    text = figure(value)
    return text.rstrip("0").rstrip(".") if "." in text and "e" not in text else text


def fixed(value: float, decimals: int = 2) -> str:
    while decimals < 4 and abs(value) < 1 <= abs(round(value, decimals)):
        decimals += 1
    return f"{round(value, decimals) + 0.0:,.{decimals}f}".replace("-", "−")


def count(value: float) -> str:
    return f"{value:,.0f}"


def amount(value: float) -> str:
    """Of money, in whatever currency the user gave it."""
    return count(value) if value >= 1000 or value == round(value) else f"{value:,.2f}" if value >= 0.1 else plain(value)


def score(value: float, metric: str) -> str:
    if metric in ("skill", "coverage", "relative_error"):
        return ">99.9%" if 0.9995 <= value < 1 else f"{round(100 * value, 1) + 0.0:,.1f}%".replace("-", "−")
    if metric.endswith("_tenth"):
        return f"{figure(value, 2)}×"
    if "accuracy" in metric:
        return ">99.9%" if 0.9995 <= value < 1 else f"{100 * value:.1f}%"
    unbounded = (
        metric in get_args(LossName) or "loss" in metric or "error" in metric or metric.startswith(("neg_", "custom_"))
    )
    return figure(value) if unbounded else fixed(value, 3)
