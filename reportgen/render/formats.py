"""Numbers, dates, lists and users' text as the reader sees them."""

import math
import re
from collections.abc import Iterable
from datetime import date, datetime
from typing import Any, get_args

from babel import Locale, dates, lists, numbers

from reportgen.languages import SOURCE_LANGUAGE, checked_language
from reportgen.report.results import LossName

# What XML forbids, with line breaks and the marks that reorder text.
UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]+")
MARKDOWN_MARK = re.compile(r"[\\`*\[\]|#~!$@]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.|^[-+]")
SOURCE_LOCALE = "en_GB"  # the templates' spelling
MINUS = "−"
TOO_SMALL, TOO_LONG = 1e-5, 1e13  # to write out


def printable(text: object) -> str:
    return UNPRINTABLE.sub(" ", str(text))


def markdown_text(text: object) -> str:
    escaped = MARKDOWN_MARK.sub(r"\\\g<0>", printable(text))
    return escaped.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


class Formats:
    """How many digits to show is decided here; how a language writes them, by Babel."""

    def __init__(self, language: str) -> None:
        self._locale = Locale.parse(SOURCE_LOCALE if checked_language(language) == SOURCE_LANGUAGE else language)

    def _decimal(self, value: float, decimals: int, trailing_zeros: bool = True) -> str:
        if abs(value) >= TOO_LONG:
            return self._scientific(value, 3)
        pattern = "#,##0" + ("." + ("0" if trailing_zeros else "#") * decimals if decimals else "")
        return numbers.format_decimal(round(float(value), decimals) + 0.0, pattern, self._locale).replace("-", MINUS)

    def _scientific(self, value: float, digits: int) -> str:
        rounded = f"{value:.{digits - 1}e}"
        return numbers.format_scientific(rounded, f"0.{'0' * (digits - 1)}E0", self._locale).replace("-", MINUS)

    def _points(self, number: str) -> str:
        pattern = self._locale.percent_formats[None]
        return f"{pattern.prefix[0]}{number}{pattern.suffix[0]}"

    def percent(self, value: float, round_up: bool = False) -> str:
        """Rounding never shows a false 0 or 100."""
        points = round(100 * abs(value), 9)
        if round_up:
            points = max(math.ceil(points * 10 - 1e-9) / 10, 0.1) if points < 9.9 else math.ceil(points - 1e-9)
        if 0 < points < 0.05:
            return "<" + self._points(self._decimal(0.1, 1)) if value > 0 else self._points(self._decimal(0, 1))
        if 99.5 <= points < 100 and value > 0:
            return ">" + self._points(self.count(99))
        return self._points(self._decimal(math.copysign(points, value), 1 if 0 < points < 9.95 else 0))

    def at_most(self, value: float) -> str:
        return self.percent(abs(max(value, 0)), round_up=True)

    def small_percent(self, value: float) -> str:
        """To two digits, however small."""
        return self._points(self.plain(100 * value, 2))

    def round_percent(self, value: float) -> str:
        """For a setting, which is exact."""
        return self._points(self.plain(100 * value, 4))

    def figure(self, value: float, digits: int = 3, trailing_zeros: bool = True) -> str:
        if value == 0:
            return self.count(0)
        magnitude = math.floor(math.log10(abs(value)))
        if not TOO_SMALL <= abs(value) < TOO_LONG:
            return self._scientific(value, digits)
        decimals = digits - 1 - magnitude
        return self._decimal(round(value, decimals), max(decimals, 0), trailing_zeros)

    def plain(self, value: float, digits: int = 3) -> str:
        """For a parameter, which needs no trailing zeros."""
        return self.figure(value, digits, trailing_zeros=False)

    def fixed(self, value: float, decimals: int = 2) -> str:
        while decimals < 4 and abs(value) < 1 <= abs(round(value, decimals)):
            decimals += 1
        return self._decimal(value, decimals)

    def count(self, value: float) -> str:
        return self._decimal(value, 0)

    def amount(self, value: float, currency: str = "") -> str:
        """Of money, with the sign that the user gave it."""
        is_whole = value >= 1000 or value == round(value)
        number = self.count(value) if is_whole else self._decimal(value, 2) if value >= 0.1 else self.plain(value)
        pattern = self._locale.currency_formats["standard"]
        return f"{pattern.prefix[0]}{number}{pattern.suffix[0]}".replace("¤", currency) if currency else number

    def score(self, value: float, metric: str) -> str:
        if metric in ("skill", "coverage", "relative_error") or "accuracy" in metric:
            is_nearly_all = 0.9995 <= value < 1
            return ">" * is_nearly_all + self._points(self._decimal(99.9 if is_nearly_all else 100 * value, 1))
        if metric.endswith("_tenth"):
            return f"{self.figure(value, 2)}×"
        is_loss = metric in get_args(LossName) or "loss" in metric or "error" in metric
        return self.figure(value) if is_loss or metric.startswith(("neg_", "custom_")) else self.fixed(value, 3)

    def ordinal_form(self, value: float) -> str:
        """The Unicode category that picks the ending: "two" for the 22nd."""
        return self._locale.ordinal_form(value)

    def date(self, stamp: str) -> str:
        return dates.format_date(datetime.fromisoformat(stamp), "long", self._locale).replace(" ", "\N{NO-BREAK SPACE}")

    def time(self, stamp: str) -> str:
        return dates.format_time(datetime.fromisoformat(stamp), "short", locale=self._locale)

    def joined(self, parts: Iterable[str]) -> str:
        return lists.format_list(list(parts), locale=self._locale)

    def axis_numbers(self) -> dict[str, Any]:
        """A d3-format locale, for the ticks that Vega chooses."""
        return {
            "decimal": numbers.get_decimal_symbol(self._locale),
            "thousands": numbers.get_group_symbol(self._locale),
            "grouping": [3],
            "currency": ["", ""],
            "percent": self._points(""),
            "minus": MINUS,
        }

    def axis_months(self) -> str:
        """A d3-time-format pattern."""
        example = dates.format_skeleton("yM", date(2033, 11, 1), locale=self._locale)
        return example.replace("2033", "%Y").replace("11", "%m")

    def axis_unit(self, largest: float) -> tuple[float, str]:
        """What to divide large ticks by, and what to write after them: 1000 and "k"."""
        power = 1000 ** min(int(math.log10(largest)) // 3, 4)
        written = numbers.format_compact_decimal(power, locale=self._locale)
        unit = written.lstrip("0123456789")
        return power / int(written.removesuffix(unit)), unit
