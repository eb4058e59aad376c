"""Whether a saved report is as it was written, and was made from a model and its tables."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import click

from reportgen.options import Reading

if TYPE_CHECKING:
    from reportgen.report.document import Report
    from reportgen.report.results import HashedColumn, Provenance
    from reportgen.tables.cells import Cells

Outcome = Literal["matches", "differs", "cannot_tell", "edited", "page_edited", "unsealed", "not_given", "not_used"]
PASSING: tuple[Outcome, ...] = ("matches", "unsealed", "not_given")


@dataclass(frozen=True)
class Finding:
    outcome: Outcome
    changed: Sequence["HashedColumn"] = ()
    absent: Sequence["HashedColumn"] = ()


def verify(report_path: Path, model_path: Path, data_path: Path, train_path: Path | None, reading: Reading) -> bool:
    """The model is only hashed, never loaded."""
    from reportgen.hashes import file_sha256
    from reportgen.render.templating import Writer
    from reportgen.report import storage

    report = storage.read(report_path)
    recorded = report.provenance
    findings = {"report": _report(report, report_path), "model": _model(recorded, model_path)}
    if file_sha256(data_path) == recorded.data_file_sha256:
        findings["data"] = Finding("matches")
    else:
        findings["data"] = _table(data_path, reading, recorded.data_columns, recorded, recorded.data_sha256)
    if train_path and recorded.training_sha256:
        findings["training"] = _table(
            train_path, reading, recorded.training_columns, recorded, recorded.training_sha256
        )
    elif train_path or recorded.training_sha256:
        findings["training"] = Finding("not_used" if train_path else "not_given")
    is_pdf = report_path.suffix.lower() == ".pdf"
    click.echo(Writer(report).render("verification.j2", "text", findings=findings, is_pdf=is_pdf), nl=False)
    return all(finding.outcome in PASSING for finding in findings.values())


def _report(report: "Report", path: Path) -> Finding:
    from reportgen.report import seal

    if (state := seal.state(report)) != "intact":
        return Finding(state)
    is_page = path.suffix.lower() in (".html", ".htm")
    return Finding("page_edited" if is_page and not seal.page_is_intact(path.read_bytes()) else "matches")


def _model(recorded: "Provenance", path: Path) -> Finding:
    from reportgen.hashes import file_sha256
    from reportgen.pickle_digest import digests_in_file

    is_same_file = file_sha256(path) == recorded.model_sha256
    if is_same_file or (recorded.model_digest and recorded.model_digest in digests_in_file(path)):
        return Finding("matches")
    return Finding("differs" if recorded.model_from_file else "cannot_tell")


def _table(
    path: Path, reading: Reading, columns: list["HashedColumn"], recorded: "Provenance", exact_hash: str
) -> Finding:
    from reportgen.tables.cells import Cells
    from reportgen.tables.content_hash import content_sha256
    from reportgen.tables.files import read_table
    from reportgen.tables.text_rows import NoHeader

    try:
        cells = Cells(read_table(path, [column.name for column in columns] or recorded.hashed_columns, reading))
    except NoHeader:
        return Finding("differs", absent=columns)
    if columns:
        return _by_column(cells, columns)
    # Format 1 has one hash of the features and the target.
    found = [name for name in map(cells.table.find, recorded.hashed_columns) if name is not None]
    is_same = len(found) == len(recorded.hashed_columns) and content_sha256((cells, n) for n in found) == exact_hash
    return Finding("matches" if is_same else "differs")


def _by_column(cells: "Cells", columns: list["HashedColumn"]) -> Finding:
    from reportgen.tables.column_digest import Column

    @cache
    def digest(name: str, grid: str) -> str:
        return Column.of(cells, name).digest(like=grid)

    names = list(cells.table.frame.columns)
    changed: list[HashedColumn] = []
    absent: list[HashedColumn] = []
    for column in columns:
        named = cells.table.find(column.name)
        others = [] if column.by_name else [name for name in names if names.count(name) == 1]
        grid = column.digest.rpartition(".")[0]
        if not any(digest(name, grid) == column.digest for name in filter(None, [named, *others])):
            (changed if named else absent).append(column)
    return Finding("differs" if changed or absent else "matches", changed, absent)
