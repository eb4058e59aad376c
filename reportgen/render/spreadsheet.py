"""The feature table as CSV."""

import csv
import io

from reportgen.render.formats import printable
from reportgen.report.document import Report


def feature_table(report: Report) -> bytes:
    about = {"model_version": report.model_version, "purpose": report.purpose}
    rows = [row | {name: value for name, value in about.items() if value} for row in report.table_rows()]
    buffer = io.StringIO()
    writer = csv.DictWriter(buffer, list(rows[0]))
    writer.writeheader()
    writer.writerows({name: _inert(cell) for name, cell in row.items()} for row in rows)
    # Excel takes a file for UTF-8 only if it starts with the mark.
    return buffer.getvalue().encode("ascii" if buffer.getvalue().isascii() else "utf-8-sig")


def _inert(cell: object) -> object:
    """A spreadsheet would run text that starts like a formula, also after a semicolon that it splits on."""
    if not isinstance(cell, str):
        return cell
    parts = printable(cell).split(";")
    return ";".join(f"'{part}" if part.lstrip().startswith(("=", "+", "-", "@")) else part for part in parts)
