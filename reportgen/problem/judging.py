"""Where a column or a table has several readings, the model is the judge."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations

import numpy as np
import pandas as pd

from reportgen.arrays import Array, evenly_spaced, take_rows
from reportgen.errors import is_our_bug
from reportgen.models.adapter import Expected
from reportgen.models.model import Model
from reportgen.problem.joining import Draft
from reportgen.problem.levelling import row_losses
from reportgen.tables.levels import loosely
from reportgen.tables.readings import Matter, Ways
from reportgen.tables.variables import as_numbers
from reportgen.uncertainty import total_of

JUDGED_ROWS = 3_000
# A reading is better if its loss is lower by so many standard errors, or if the model knows this many times as
# many of its values. Both are checked on the tables of tests/test_readings.py.
CLEAR, MORE_FAMILIAR = 3, 2
# The least part of the loss that counts. A level has to be far off, because class weights and drift move it too.
LEAST_GAIN, LEAST_GAIN_IN_LEVEL = 1e-4, 0.2
NEVER_SEEN = "\x01never seen"

log = logging.getLogger(__name__)


def make_acceptable(draft: Draft, rows: Array, accepts: Callable[[pd.DataFrame], bool]) -> bool:
    """Changes as few columns as it takes for the model to predict at all. Returns whether that worked."""
    offers: dict[tuple[Matter, str], dict[str, pd.Series]] = {}
    for name, readings in draft.readings.items():
        for way, values in _read(readings.if_refused | readings.others):
            offers.setdefault(way, {})[name] = values
    sample = take_rows(draft.X, rows)

    def works(changes: dict[str, tuple[Matter, str]]) -> bool:
        return accepts(sample.assign(**{name: take_rows(offers[way][name], rows) for name, way in changes.items()}))

    alone = ({name: way} for way, columns in offers.items() for name in columns if len(columns) > 1)
    together = (
        {name: way for way in ways for name in offers[way]} for size in (1, 2) for ways in combinations(offers, size)
    )
    changes = next((changes for attempts in (together, alone) for changes in attempts if works(changes)), None)
    if changes is None:
        return False
    for name in list(changes):
        fewer = {other: way for other, way in changes.items() if other != name}
        changes = fewer if works(fewer) else changes
    draft.X = draft.X.assign(**{name: offers[way][name] for name, way in changes.items()})
    draft.chosen |= changes
    return True


def _read(ways: Ways) -> Iterator[tuple[tuple[Matter, str], pd.Series]]:
    for way, read in ways.items():
        try:
            values = read()
        except ValueError:
            continue  # the cells rule this reading out
        if values is not None:
            yield way, values


@dataclass(frozen=True)
class Attempt:
    """A model's outputs for the judged rows, read in one way."""

    model: Model
    X: pd.DataFrame
    y: Array

    @cached_property
    def outputs(self) -> Array | None:
        try:
            outputs = self.model.predict(self.X.copy())
        except Exception as error:
            if is_our_bug(error):
                raise
            log.debug("The model refused a reading.", exc_info=True)
            return None
        return outputs if np.isfinite(outputs).all() else None

    def with_column(self, name: str, values: pd.Series | str) -> "Attempt":
        return Attempt(self.model, self.X.assign(**{name: values}), self.y)

    def gain_over(self, other: "Attempt", levelled: bool, least: float = 0.0) -> float:
        """In standard errors; nothing if it is under this `least` part of the loss."""
        if self.outputs is None or other.outputs is None:
            return -np.inf if self.outputs is None else np.inf
        ours, theirs = (
            row_losses(self.model, self.y, outputs, np.ones(len(self.y)), levelled)
            for outputs in (self.outputs, other.outputs)
        )
        gain = total_of(theirs - ours, np.arange(len(self.y)))
        return gain.z if abs(gain.value) > least * ours.sum() else 0.0

    def familiarity(self, name: str, want: Expected) -> float:
        """How far a column's range is the one that the model knows; or the part of its levels that it knows."""
        if want.span and self.X[name].dtype.kind in "fiu" and self.X[name].notna().any():
            ends = np.array([want.span, np.nanquantile(as_numbers(self.X[name]), [0.01, 0.99])])
            shared = ends[:, 1].min() - ends[:, 0].max()
            return float(max(shared, 0) / (np.ptp(ends) or 1) if np.ptp(want.span) else shared >= 0)
        unknown = self.with_column(name, NEVER_SEEN).outputs if want.kind == "category" else None
        return 0.0 if unknown is None else float(np.any(unknown != self.outputs, axis=1).mean())


def _preference(new: Attempt, old: Attempt, name: str, want: Expected) -> int:
    """1 if the new reading is clearly the model's, -1 if the old one is, and otherwise 0."""
    if abs(gain := new.gain_over(old, True, LEAST_GAIN)) > CLEAR:
        return int(np.sign(gain))
    if np.array_equal(new.outputs, old.outputs) and not want.span:  # type: ignore[arg-type]
        return 0
    ours, theirs = new.familiarity(name, want), old.familiarity(name, want)
    if max(ours, theirs) > MORE_FAMILIAR * min(ours, theirs) + 0.05:
        return int(np.sign(ours - theirs))
    gain = new.gain_over(old, False, LEAST_GAIN_IN_LEVEL)
    return int(np.sign(gain)) if abs(gain) > CLEAR else 0


def scorable(model: Model, y: Array) -> Array:
    """The target on the model's scale, and NaN where it cannot be. Such rows are refused, by name, elsewhere."""
    y = y.copy()
    try:
        y[~np.isnan(y)] = model.scale.forward(y[~np.isnan(y)])
    except ValueError:
        return np.full(len(y), np.nan)
    y[model.family.impossible(y)[0]] = np.nan
    return y


def spell_as_in(training: Draft, data: Draft, known: dict[str, Expected]) -> None:
    """Where the model does not store its levels, the training table shows how they are spelt."""
    for name in data.readings if data.cells.table.is_text else ():
        ours, theirs = data.X[name], training.X[name]
        if known[name].levels or any(pd.api.types.infer_dtype(one) != "string" for one in (ours, theirs)):
            continue
        levels = pd.Series(theirs.dropna().unique(), dtype=object)
        by_key = pd.Series(levels.to_numpy(), levels.map(loosely)).groupby(level=0).agg(["first", "size"])
        single = by_key["first"][by_key["size"] == 1].to_dict()
        new = set(ours.dropna().unique()).difference(levels)
        if respelt := {value: single[loosely(value)] for value in new if loosely(value) in single}:
            data.X = data.X.assign(**{name: ours.map(respelt).fillna(ours).astype(ours.dtype)})
            data.chosen[name] = "spelling", "as in training"


def attempt_on(model: Model, X: pd.DataFrame, y: Array) -> tuple[Attempt, Array]:
    """`y` is as `scorable` gives it."""
    usable = np.flatnonzero(np.isfinite(y))
    rows = usable[evenly_spaced(len(usable), JUDGED_ROWS)]
    return Attempt(model, take_rows(X, rows), y[rows].astype(np.intp) if model.family.n_classes else y[rows]), rows


def choose_readings(draft: Draft, model: Model, y: Array, known: dict[str, Expected], earlier: Draft | None) -> None:
    """Column by column. A reading that won in an `earlier` table needs no proof in this one."""
    best, rows = attempt_on(model, draft.X, y)
    undecided = {}
    # Twice, if anything changed: one badly misread column can hide what another is worth.
    for _ in range(2):
        before = dict(draft.chosen)
        for name, readings in draft.readings.items():
            favoured = earlier.chosen.get(name) if earlier else None
            ways = readings.others | (readings.if_refused if name in draft.chosen else {})
            preferences = []
            for way, values in _read(ways):
                if values.equals(draft.X[name]):
                    continue
                new = best.with_column(name, take_rows(values, rows))
                preferences.append(preference := _preference(new, best, name, known[name]))
                is_open = readings.is_guess or way in readings.if_refused
                if preference > 0 or (
                    not preference and (way == favoured or (is_open and new.gain_over(best, False) > 0))
                ):
                    best, draft.X, draft.chosen[name] = new, draft.X.assign(**{name: values}), way
            undecided[name] = not any(preferences) and not (earlier and name in earlier.chosen)
        if draft.chosen == before:
            break
    for name, readings in draft.readings.items():
        if readings.doubt and undecided[name]:
            raise readings.doubt
        if readings.doubt or readings.is_guess:
            draft.chosen.setdefault(name, (next(iter(readings.others))[0], "usual"))


def as_trained(model: Model, X: pd.DataFrame, y: Array) -> Model:
    """XGBoost takes a sparse matrix's zeros for missing values, and does not store which form it was trained on."""
    given, _ = attempt_on(model, X, y)
    other = replace(model, takes="table" if model.takes == "sparse" else "sparse")
    return other if replace(given, model=other).gain_over(given, True, LEAST_GAIN) > CLEAR else model
