"""Columns that name or number a row instead of describing it."""

import re

import numpy as np
import pandas as pd

from reportgen.arrays import evenly_spaced
from reportgen.evidence import IdentifierKind
from reportgen.tables.variables import Values

# These are matched to whole words, as `name_words` writes a name.
ID_NAME = re.compile(r"\b(id|uuid|guid|key|hash)$|^id\b")
POSTCODE_NAME = re.compile(
    r"\b(bill(ing)?|ship(ping)?|mail(ing)?|cust(omer)?|home|work)?(zip(cd)?|postal|plz|post code)\b"
    r"|(zip|post|postal)codes?\b"
)
WORD_BREAK = re.compile(r"[\W_]+|(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|(?<=[^\W\d_])(?=\d)|(?<=\d)(?=[^\W\d_])")
# With one of these words, a column is a figure about a postcode or a zip file.
MEASURE_NAME = re.compile(
    r"\b(count|size|bytes|[kmg]b|mean|avg|median|total|sum|income|population|pop|density|distance|dist|price|cost|fee"
    r"|days|rate|files?)\b"
)
POSTCODE = r"\d{5}(-\d{4})?|[A-Z]{1,2}\d[A-Z\d]? ?\d[A-Z]{2}|[A-Z]\d[A-Z] ?\d[A-Z]\d|\d{4} ?[A-Z]{2}"
HASH = r"(?i)[0-9a-f-]{16,}"
FEWEST_LEVELS = 20
# All are checked on the identifiers, ages and salaries of tests/test_checks.py.
NEARLY_ALL, MOST = 0.9, 0.5  # of the values
PAIRS_BY_CHANCE = 20  # about twice the ties that measured whole numbers would show
ROW_NUMBER_SPAN = 3  # times the rows
LONG_NUMBER, EVENLY_SPREAD = 1e7, 1.8  # the second is Kolmogorov's statistic


def identifier_kind(values: Values, n_rows: int, is_entity: bool) -> IdentifierKind | None:
    """`values` may be a sample of the `n_rows` rows."""
    distinct, present = len(values.levels), int((values.codes >= 0).sum())
    if distinct < FEWEST_LEVELS or len(values.variable.columns) > 1 or values.variable.kind == "text":
        return None
    nearly_unique = distinct > NEARLY_ALL * present
    if values.variable.kind == "date":
        return "timestamp" if distinct > MOST * present else None
    whole = values.is_whole
    if values.ordered and not whole:
        return None
    name = name_words(values.name)
    if POSTCODE_NAME.search(name) and not MEASURE_NAME.search(name):
        return "postcode"
    if whole:
        kind = _number_kind(values, n_rows, nearly_unique)
    else:
        words = pd.Series(values.levels[evenly_spaced(distinct, 500)]).astype(str)
        patterns: dict[IdentifierKind, str] = {"hash": HASH, "postcode": POSTCODE}
        kind = next(
            (kind for kind, pattern in patterns.items() if words.str.fullmatch(pattern).mean() > NEARLY_ALL), None
        )
    if kind is None and (is_entity or ID_NAME.search(name) or (distinct > MOST * present and not whole)):
        return "id"
    return kind


def name_words(name: str) -> str:
    """`billingZIP_5` is "billing zip 5"."""
    return " ".join(WORD_BREAK.sub(" ", name).lower().split())


def _number_kind(values: Values, n_rows: int, nearly_unique: bool) -> IdentifierKind | None:
    levels = values.levels
    span = levels[-1] - levels[0] + 1
    if nearly_unique and values.ticks_per_second:
        return "timestamp"
    if values.counts.max() > 1 and not nearly_unique:
        return None
    # Measured whole numbers packed this densely would repeat.
    if values.counts.max() == 1 and len(levels) ** 2 / span > PAIRS_BY_CHANCE:
        return "row_number" if span <= ROW_NUMBER_SPAN * n_rows else "id"
    evenness = np.abs((levels - levels[0]) / span - np.linspace(0, 1, len(levels))).max() * np.sqrt(len(levels))
    return "id" if levels[-1] >= LONG_NUMBER and evenness < EVENLY_SPREAD else None


def find_identifiers(values: list[Values], n_rows: int, entity_column: str | None) -> dict[int, IdentifierKind]:
    kinds = {i: identifier_kind(one, n_rows, one.name == entity_column) for i, one in enumerate(values)}
    return {position: kind for position, kind in kinds.items() if kind}
