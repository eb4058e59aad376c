"""Columns that name or number a row instead of describing it."""

import re

import numpy as np
import pandas as pd

from reportgen.arrays import evenly_spaced
from reportgen.checks.context import Context, outcome
from reportgen.report.results import Check
from reportgen.tables.variables import Values

ID_NAME = re.compile(r"(?i:(^|[\W_])(id|uuid|guid|key|hash)$|^id[\W_])|[a-z]I[dD]$")
POSTCODE_NAME = re.compile(r"(?i)zip|post.?code|postal|\bplz\b")
POSTCODE = r"\d{5}(-\d{4})?|[A-Z]{1,2}\d[A-Z\d]? ?\d[A-Z]{2}|[A-Z]\d[A-Z] ?\d[A-Z]\d|\d{4} ?[A-Z]{2}"
HASH = r"(?i)[0-9a-f-]{16,}"
FEWEST_LEVELS = 20


def identifier_kind(values: Values, n_rows: int, is_entity: bool) -> str | None:
    """`values` may be a sample of the `n_rows` rows."""
    distinct, present = len(values.levels), int((values.codes >= 0).sum())
    if distinct < FEWEST_LEVELS or len(values.variable.columns) > 1 or values.variable.kind == "text":
        return None
    nearly_unique = distinct > 0.9 * present
    if values.variable.kind == "date":
        return "timestamp" if distinct > 0.5 * present else None
    whole = values.ordered and bool(
        np.all(values.levels == np.round(values.levels)) and np.isfinite(values.levels).all()
    )
    if values.ordered and not whole:
        return None
    if POSTCODE_NAME.search(values.name):
        return "postcode"
    if whole:
        kind = _number_kind(values, n_rows, nearly_unique)
    else:
        words = pd.Series(values.levels[evenly_spaced(distinct, 500)]).astype(str)
        patterns = {"hash": HASH, "postcode": POSTCODE}
        kind = next((kind for kind, pattern in patterns.items() if words.str.fullmatch(pattern).mean() > 0.9), None)
    if kind is None and (is_entity or ID_NAME.search(values.name) or (distinct > 0.5 * present and not whole)):
        return "id"
    return kind


def _number_kind(values: Values, n_rows: int, nearly_unique: bool) -> str | None:
    levels = values.levels
    span = levels[-1] - levels[0] + 1
    if nearly_unique and values.ticks_per_second:
        return "timestamp"
    if values.counts.max() > 1 and not nearly_unique:
        return None
    # Measured whole numbers packed this densely would repeat.
    if values.counts.max() == 1 and len(levels) ** 2 / span > 20:
        return "row_number" if span <= 3 * n_rows else "id"
    evenness = np.abs((levels - levels[0]) / span - np.linspace(0, 1, len(levels))).max() * np.sqrt(len(levels))
    return "id" if levels[-1] >= 1e7 and evenness < 1.8 else None


def find_identifiers(values: list[Values], n_rows: int, entity_column: str | None) -> dict[int, str]:
    kinds = {i: identifier_kind(one, n_rows, one.name == entity_column) for i, one in enumerate(values)}
    return {position: kind for position, kind in kinds.items() if kind}


def private_variables(values: list[Values], n_rows: int, entity_column: str | None) -> set[int]:
    """Those whose values no report shows: identifiers, also where they have too few values to be flagged."""
    named = {i for i, one in enumerate(values) if one.name == entity_column or ID_NAME.search(one.name)}
    return named.union(find_identifiers(values, n_rows, entity_column))


def check(context: Context) -> Check:
    found = find_identifiers(context.values, len(context.problem.rows), context.entity_column)
    findings = [
        {
            "feature": context.variables[position].name,
            "kind": kind,
            "relied_on": context.variables[position].reliance.low > context.problem.settings.margin,
        }
        for position, kind in found.items()
    ]
    relied_on = any(finding["relied_on"] for finding in findings)
    return outcome("identifier", bool(found), relied_on, features=context.columns(list(found)), findings=findings)
