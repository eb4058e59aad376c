"""What lets `verify` tell later that a report was made from a model and its tables."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from reportgen.problem.given import Given
from reportgen.problem.matching import Matched
from reportgen.report.results import HashedColumn
from reportgen.tables.column_digest import Column
from reportgen.tables.content_hash import content_sha256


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
    sources = list(zip(tables, matched.columns, strict=True))
    hashes = [
        content_sha256([*((given.cells, name) for name in names), given.roles["target"]]) for given, names in sources
    ]
    return {
        "data": hashes[-1],
        "data_file": tables[-1].cells.table.file_sha256,
        "training": hashes[0] if len(tables) > 1 else None,
        "columns": [*sources[-1][1], tables[-1].roles["target"][1]],
        "data_columns": _hashed(*sources[-1]),
        "training_columns": _hashed(*sources[0]) if len(tables) > 1 else [],
    }


def _hashed(given: Given, features: list[str]) -> list[HashedColumn]:
    sources = [*(("feature", (given.cells, name)) for name in features), *given.roles.items()]
    return [
        HashedColumn(
            name=name,
            role=role,
            by_name=cells is given.cells and cells.table.named,
            digest=Column.of(cells, name).digest(),
        )
        for role, (cells, name) in sources
    ]
