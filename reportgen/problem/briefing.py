"""Matching what the user has said about the features to the model's variables."""

from collections.abc import Mapping, Sequence

from reportgen.brief import Brief
from reportgen.errors import InputError, listed
from reportgen.options import Settings
from reportgen.tables.table import name_key
from reportgen.tables.variables import Variable


def build_brief(settings: Settings, variables: list[Variable]) -> Brief:
    return Brief(labels=dict(settings.labels), groups=_declared_groups(settings.groups, variables))


def _declared_groups(groups: Mapping[str, Sequence[str]], variables: list[Variable]) -> dict[str, tuple[str, ...]]:
    exact = {name: position for position, v in enumerate(variables) for name in (v.name, *v.columns)}
    loose = {name_key(name): position for name, position in exact.items()}
    declared: dict[str, list[int]] = {}
    for group, names in groups.items():
        found = [exact.get(name, loose.get(name_key(name), -1)) for name in names]
        if -1 in found or not found:
            unknown = listed(name for name, position in zip(names, found, strict=True) if position < 0)
            raise InputError(f"Group {group!r} must list columns of the model; unknown: {unknown or 'it is empty'}.")
        if twice := set(found).intersection(v for members in declared.values() for v in members):
            raise InputError(f"{listed(variables[v].name for v in twice)} is in two groups. Keep it in one.")
        declared[group] = sorted(set(found))
    return {group: tuple(variables[v].name for v in members) for group, members in declared.items()}
