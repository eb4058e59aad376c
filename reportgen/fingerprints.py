"""What lets `verify` tell later that a report was made from a model and its tables."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from reportgen.problem.given import Given
from reportgen.problem.matching import Matched
from reportgen.report.results import HashedColumn
from reportgen.tables.column_digest import Column
from reportgen.tables.content_hash import hashed_bytes, plain_values


@dataclass(frozen=True)
class Fingerprints:
    model: str | None
    model_from_file: bool
    data: str
    data_file: str | None
    training: str | None
    columns: list[str]
    data_columns: list[HashedColumn]
    training_columns: list[HashedColumn]


def table_hashes(tables: Sequence[Given], matched: Matched) -> dict[str, Any]:
    *training, (data, data_columns) = (_hashed(*pair) for pair in zip(tables, matched.columns, strict=True))
    return {
        "data": data,
        "data_file": tables[-1].cells.table.file_sha256,
        "training": training[0][0] if training else None,
        "columns": [*matched.columns[-1], tables[-1].roles["target"][1]],
        "data_columns": data_columns,
        "training_columns": training[0][1] if training else [],
    }


def _hashed(given: Given, features: list[str]) -> tuple[str, list[HashedColumn]]:
    """The table's `content_sha256` and each column's digest, from one reading of the columns."""
    whole, columns = hashlib.sha256(), []
    for role, (cells, name) in [*(("feature", (given.cells, name)) for name in features), *given.roles.items()]:
        plain = plain_values(cells, name)
        if role in ("feature", "target"):
            whole.update(hashed_bytes(plain))
        by_name = cells is given.cells and cells.table.named
        columns.append(HashedColumn(name=name, role=role, by_name=by_name, digest=Column.of_values(plain).digest()))
    return whole.hexdigest(), columns
