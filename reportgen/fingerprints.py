"""What lets `verify` tell later that a report was made from a model and its tables."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from reportgen.problem.given import Given
from reportgen.problem.matching import Matched
from reportgen.tables.content_hash import content_sha256


@dataclass(frozen=True)
class Fingerprints:
    model: str | None
    model_from_file: bool
    data: str
    data_file: str | None
    training: str | None
    columns: list[str]


def table_hashes(tables: Sequence[Given], matched: Matched) -> dict[str, Any]:
    hashes = [
        content_sha256([*((given.cells, name) for name in names), given.roles["target"]])
        for given, names in zip(tables, matched.columns, strict=True)
    ]
    return {
        "data": hashes[-1],
        "data_file": tables[-1].cells.table.file_sha256,
        "training": hashes[0] if len(tables) > 1 else None,
        "columns": [*matched.X.columns, tables[-1].roles["target"][1]],
    }
