"""Matching what the user has said about the features to the model's variables."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from reportgen.brief import Brief
from reportgen.errors import InputError, listed
from reportgen.options import Settings
from reportgen.problem.listing import brief_from
from reportgen.problem.names import Names
from reportgen.report.results import Acceptance, Note
from reportgen.tables.feature_list import read_feature_list
from reportgen.tables.table import Table, name_key
from reportgen.tables.variables import Variable

Groups = Mapping[str, tuple[str, ...]]


def build_brief(settings: Settings, variables: list[Variable], data: Table) -> tuple[Brief, list[Note]]:
    names = Names({variable.name: variable.columns for variable in variables})
    brief, notes = Brief(), list[Note]()
    if settings.features is not None:
        brief, notes = brief_from(read_feature_list(settings.features, data.reading), names, data.frame.columns)
    groups = _declared_groups(settings.groups, brief.groups, names)
    accepted = (
        Acceptance(code=code, feature=column and names.require(column, f"Cannot accept {code}"), reason=reason)
        for (code, column), reason in settings.accept.items()
    )
    return replace(
        brief,
        labels={**brief.labels, **settings.labels},
        groups=groups,
        without=tuple(dict.fromkeys(_removal(texts, groups, names) for texts in settings.without)),
        accepted=tuple(dict.fromkeys(accepted)),
    ), notes


def _declared_groups(groups: Mapping[str, Sequence[str]], sources: Groups, names: Names) -> Groups:
    declared = dict(sources)
    for group, members in groups.items():
        if (unknown := [name for name in members if names.find(name) is None]) or not len(members):
            raise InputError(
                f"Group {group!r} must list columns of the model; unknown: {listed(unknown) or 'it is empty'}."
            )
        found = names.in_order(filter(None, map(names.find, members)))
        if sources.get(group, found) != found:
            raise InputError(f"{group!r} is both a source and a group, with different columns. Declare it once.")
        for other, taken in declared.items():
            if other != group and (twice := [name for name in found if name in taken]):
                raise InputError(f"{listed(twice)} is in two groups, {other!r} and {group!r}. Keep it in one.")
        declared[group] = found
    return declared


def _removal(texts: Sequence[str], groups: Groups, names: Names) -> tuple[str, ...]:
    by_key = {name_key(group): members for group, members in groups.items()}

    def meant(text: str) -> tuple[str, ...]:
        variable, members = names.find(text), groups.get(text) or by_key.get(name_key(text))
        if variable and members and members != (variable,) and (text in groups) == (text in names.variable_of):
            raise InputError(f"Cannot price a removal: {text!r} is both a feature and a group. Rename the group.")
        if members and (text in groups or not variable):
            return members
        if variable is None and "," in text:  # a name may hold commas too
            return tuple(name for part in text.split(",") if part.strip() for name in meant(part.strip()))
        return (names.require(text, "Cannot price a removal", groups),)

    gone = names.in_order(name for text in texts for name in meant(text))
    if not gone:
        raise InputError("Cannot price a removal that names no feature. Name one, or a group.")
    if len(gone) == len(names.variables):
        raise InputError(f"Without {listed(texts)} the model has no feature left. Leave at least one.")
    return gone
