"""What the user's table of features says about the model's variables."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable

from reportgen.brief import Brief
from reportgen.errors import InputError, listed
from reportgen.problem.names import Names, nearest
from reportgen.report.results import Note
from reportgen.tables.feature_list import Entry, FeatureList
from reportgen.tables.table import name_key


def matched_entries(listing: FeatureList, names: Names) -> dict[str, Entry]:
    """The rows about what the model takes, by its own names."""
    entries: dict[str, Entry] = {}
    for entry in listing.entries:
        if (name := names.spelling(entry.name)) is not None and entries.setdefault(name, entry) is not entry:
            raise InputError(f"{entry.place}: {entry.name!r} is listed twice. Keep one row.")
    if not entries:
        raise InputError(
            f"{listing.source} names none of the model's features, which are {listed(names.variables, 12)}."
        )
    return entries


def labels(entries: dict[str, Entry]) -> dict[str, str]:
    return {name: entry.label for name, entry in entries.items() if entry.label}


def descriptions(entries: dict[str, Entry], names: Names) -> dict[str, str]:
    said: dict[str, list[str]] = defaultdict(list)
    for name, entry in entries.items():
        if entry.description:
            said[names.variable_of[name]].append(entry.description)
    return {variable: "; ".join(dict.fromkeys(texts)) for variable, texts in said.items()}


def brief_from(listing: FeatureList, names: Names, data_columns: Iterable[str]) -> tuple[Brief, list[Note]]:
    """A data dictionary lists more than one model takes. Such rows are noted, and count towards their source's cost."""
    entries = matched_entries(listing, names)
    others = [entry for entry in listing.entries if names.spelling(entry.name) is None]
    _refuse_misspellings(others, {names.variable_of[name] for name in entries}, names, data_columns)
    _refuse_subtotals(others, listing.entries)
    spellings = {name_key(entry.source): entry.source for entry in reversed(listing.entries) if entry.source}
    source_of: dict[str, str] = {}
    costs: dict[str, float] = defaultdict(float)
    for name, entry in entries.items():
        variable, source = names.variable_of[name], entry.source and spellings[name_key(entry.source)]
        if source and source_of.setdefault(variable, source) != source:
            raise InputError(
                f"{entry.place}: the columns of {variable!r} are one variable, but come from "
                f"{source_of[variable]!r} and {source!r}. Give them one source."
            )
        if entry.cost is not None:
            costs[variable] += entry.cost
    groups = {
        source: names.in_order(name for name, own in source_of.items() if own == source)
        for source in dict.fromkeys(source_of.values())
    }
    other_costs: dict[str, float] = defaultdict(float)
    for entry in others:
        if entry.source and entry.cost is not None and (supplier := spellings[name_key(entry.source)]) in groups:
            other_costs[supplier] += entry.cost
    brief = Brief(
        labels=labels(entries),
        descriptions=descriptions(entries, names),
        groups=groups,
        source_of=source_of,
        costs=dict(costs),
        other_costs=dict(other_costs),
        currency=listing.currency,
        kept=frozenset(names.variable_of[name] for name, entry in entries.items() if entry.keep),
    )
    remarks = {
        "listed_not_taken": list(dict.fromkeys(entry.name for entry in others)),
        "sources_not_taken": sorted(set(spellings.values()) - groups.keys()),
        "headings_ignored": listing.ignored,
    }
    return brief, [Note(code=code, columns=columns) for code, columns in remarks.items() if columns]


def _refuse_subtotals(others: list[Entry], entries: list[Entry]) -> None:
    """One would count its source's cost twice."""
    for entry in others:
        if entry.source and entry.cost and re.search(r"(?i)\b(sub-?)?total\b|\bsum\b", entry.name):
            whole = sum(one.cost or 0 for one in entries if name_key(one.source) == name_key(entry.source))
            if math.isclose(2 * entry.cost, whole):
                raise InputError(f"{entry.place}: {entry.name!r} is the sum of its source's other rows. Remove it.")


def _refuse_misspellings(others: list[Entry], described: set[str], names: Names, data_columns: Iterable[str]) -> None:
    """A lost label shows in the report. A lost `keep`, source or cost would change the advice unseen."""
    real = set(map(name_key, data_columns))
    undescribed = [name for name, variable in names.variable_of.items() if variable not in described]
    for entry in others:
        if name_key(entry.name) in real:
            continue
        if entry.keep:
            meant = nearest(entry.name, names.variable_of)
            raise InputError(
                f"{entry.place}: {entry.name!r} is to be kept, but neither the model nor the data has it. "
                + (f"Did you mean {meant!r}?" if meant else "Correct the name, or clear its keep.")
            )
        if (entry.source or entry.cost) and (meant := nearest(entry.name, undescribed)):
            raise InputError(
                f"{entry.place}: the model has no feature {entry.name!r}. Did you mean {meant!r}? "
                "If not, give that a row of its own."
            )
