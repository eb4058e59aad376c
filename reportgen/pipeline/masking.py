"""Names that hold an identifier's value, such as the one-hot column `email_ann@example.org`, give way to numbers."""

import re
from collections import Counter
from collections.abc import Mapping
from itertools import takewhile
from typing import Any

from reportgen.documents import Report
from reportgen.evidence import Evidence
from reportgen.information import is_unmistakable


def masked(report: Report, evidence: Evidence) -> Report:
    names = _stand_ins(report, evidence)
    if not names:
        return report
    data = report.model_dump()
    for column in (*data["provenance"]["data_columns"], *data["provenance"]["training_columns"]):
        column["by_name"] &= column["name"] not in names
    return Report.model_validate(_renamed(data, names))


def _stand_ins(report: Report, evidence: Evidence) -> dict[str, str]:
    names: dict[str, str] = {}
    used = Counter[str]()

    def number(name: str, stem: str) -> None:
        if name not in names:
            used[stem] += 1
            names[name] = f"{stem} #{used[stem]}"

    for name, variable in evidence.variables.items():
        if variable.private and len(variable.columns) > 1:
            stem = _stem(name)
            if stem != name.removesuffix("_*"):
                number(name, f"{stem} set")
            for column in variable.columns:
                number(column, stem)
    # A flag may be named after a value without being one of a block, and the notes list columns that were left out.
    measured = {f.name for f in report.features if f.distinct > 2}
    for column in [*(f.name for f in report.features), *(name for note in report.notes for name in note.columns)]:
        if column not in measured and is_unmistakable(column):
            number(column, "column")
    for label in filter(is_unmistakable, report.study.classes):
        number(label, "class")
    leads = [group for group in report.groups if group.lead in names and not group.declared]
    return names | {group.name: group.name.replace(group.lead, names[group.lead]) for group in leads}


def _stem(variable: str) -> str:
    """What the columns' names share may run into the values, as in `ip_10.0.0`, or be two whole names."""
    words = [] if " … " in variable else re.split(r"(?=[_=:.\[])", variable.removesuffix("_*"))
    return "".join(takewhile(lambda word: not re.search(r"\d\d|@|/|^.?(https?|www)$", word), words)) or "column"


def _renamed(data: Any, names: Mapping[str, str]) -> Any:
    if isinstance(data, dict):
        return {names.get(key, key): _renamed(value, names) for key, value in data.items()}
    if isinstance(data, list):
        return [_renamed(value, names) for value in data]
    return names.get(data, data) if isinstance(data, str) else data
