"""Finding the variable that the user means by a name."""

from collections.abc import Iterable, Mapping, Sequence
from difflib import get_close_matches

from reportgen.errors import InputError, listed
from reportgen.tables.table import name_key

# How alike a name and its misspelling are, by difflib's ratio. Set by convention, not tuned.
MISSPELT = 0.8


class Names:
    """A column of a one-hot block stands for its variable."""

    def __init__(self, columns: Mapping[str, Sequence[str]]) -> None:
        self.variables = list(columns)
        self.variable_of = {name: variable for variable, own in columns.items() for name in (variable, *own)}
        self._by_key: dict[str, list[str]] = {}
        for name in self.variable_of:
            self._by_key.setdefault(name_key(name), []).append(name)

    def spelling(self, wanted: str) -> str | None:
        """The model's own name for this column or variable."""
        alike = [wanted] if wanted in self.variable_of else self._by_key.get(name_key(wanted), [])
        if len(alike) > 1:
            raise InputError(f"{wanted!r} could be any of the features {listed(alike)}. Spell it as the model does.")
        return alike[0] if alike else None

    def find(self, wanted: str) -> str | None:
        name = self.spelling(wanted)
        return None if name is None else self.variable_of[name]

    def require(self, wanted: str, purpose: str, others: Iterable[str] = ()) -> str:
        found = self.find(wanted)
        if found is None:
            meant = nearest(wanted, [*self.variable_of, *others])
            fix = f"Did you mean {meant!r}?" if meant else f"Its features are {listed(self.variables, 12)}."
            raise InputError(f"{purpose}: the model has no feature {wanted!r}. {fix}")
        return found

    def in_order(self, variables: Iterable[str]) -> tuple[str, ...]:
        return tuple(filter(set(variables).__contains__, self.variables))


def nearest(wanted: str, names: Iterable[str]) -> str | None:
    by_key = {name_key(name): name for name in names}
    return next((by_key[key] for key in get_close_matches(name_key(wanted), by_key, 1, MISSPELT)), None)
