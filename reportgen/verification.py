"""Whether a saved report was made from a model and its tables."""

from pathlib import Path

import click

from reportgen.options import Reading


def verify(report_path: Path, model_path: Path, data_path: Path, train_path: Path | None, reading: Reading) -> bool:
    """The model is only hashed, never loaded."""
    from reportgen.documents import load
    from reportgen.hashes import file_sha256
    from reportgen.render.templating import Writer

    report = load(report_path)
    recorded = report.provenance
    same_file = file_sha256(data_path) == recorded.data_file_sha256
    results = {
        "model": file_sha256(model_path) == recorded.model_sha256,
        "data": same_file or _table_hash(data_path, recorded.hashed_columns, reading) == recorded.data_sha256,
    }
    if train_path:
        found = _table_hash(train_path, recorded.hashed_columns, reading)
        results["training"] = found is not None and found == recorded.training_sha256
    click.echo(Writer(report).render("verification.j2", "text", results=results), nl=False)
    return all(results.values())


def _table_hash(path: Path, columns: list[str], reading: Reading) -> str | None:
    from reportgen.tables.cells import Cells
    from reportgen.tables.content_hash import content_sha256
    from reportgen.tables.files import read_table
    from reportgen.tables.text_rows import NoHeader

    try:
        cells = Cells(read_table(path, columns, reading))
    except NoHeader:
        return None
    found = [name for name in map(cells.table.find, columns) if name is not None]
    return content_sha256((cells, name) for name in found) if len(found) == len(columns) else None
