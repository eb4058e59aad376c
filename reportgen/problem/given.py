"""A table together with its target, entity, time, weight and offset."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from reportgen.errors import InputError
from reportgen.models.bundles import Bundle
from reportgen.options import Reading
from reportgen.problem import columns, target
from reportgen.tables.cells import Cells
from reportgen.tables.files import read_table
from reportgen.tables.table import Table, from_memory


@dataclass(frozen=True)
class Given:
    """One table, and where its target and its other roles are: in it, or in a one-column table of their own."""

    cells: Cells
    roles: dict[str, target.Source]

    @classmethod
    def of(cls, X: Any, source: str, **roles: Any) -> "Given":
        """Each role is the name of a column, or its values."""
        cells = X if isinstance(X, Cells) else Cells(from_memory(X, source))
        found = {role: _role(cells, role, value) for role, value in roles.items() if value is not None}
        return cls(cells, found)

    @classmethod
    def read(cls, path: Path, bundle: Bundle, reading: Reading, **roles: str | None) -> "Given":
        reserved = [name for name in roles.values() if name]
        wanted = [*(columns.signature(bundle).names or ()), *reserved]
        table = read_table(path, wanted, reading, columns.number_test(bundle, reserved))
        return cls.of(Cells(table), path.name, **roles)

    @property
    def reserved(self) -> list[str]:
        return [name for cells, name in self.roles.values() if cells is self.cells]


def _role(cells: Cells, role: str, value: Any) -> target.Source:
    if isinstance(value, str):
        return cells, cells.table.require(value, role)
    value = value.to_pandas() if hasattr(value, "to_pandas") else value
    if not isinstance(value, pd.Series | pd.DataFrame):
        value = pd.Series(value) if np.ndim(value) < 2 else pd.DataFrame(value)
    frame = pd.DataFrame(value).reset_index(drop=True)
    if frame.shape != (len(cells.table.frame), 1):
        raise InputError(
            f"The {role} must be one value for each of the {len(cells.table.frame)} rows of {cells.table.source}, "
            f"but it has shape {np.shape(value)}."
        )
    name = frame.columns[0] if isinstance(frame.columns[0], str) and frame.columns[0] else role
    return Cells(Table(f"the {role} of {cells.table.source}", frame.set_axis([name], axis=1))), name
