"""The validated problem that every stage works on."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from reportgen.arrays import Array, renumbered, take_rows
from reportgen.brief import Brief
from reportgen.evidence import Sign
from reportgen.models.model import Model
from reportgen.options import Score, Settings, score_name
from reportgen.report.results import Loss, Note, Unseen
from reportgen.sampling import balanced_sample
from reportgen.tables.levels import affirmative
from reportgen.tables.stack import Stack
from reportgen.tables.variables import Variable


@dataclass(frozen=True)
class Rows:
    X: pd.DataFrame  # or a SparseTable; or, until `take` or `whole`, a Stack
    y: Array  # class positions as integers, or values as floats on the scale that the model was fitted on
    y_given: Array  # on the target's own scale
    offset: Array
    weight: Array
    units: Array  # numbered from 0; only different units are independent
    time: Array | None = None

    def __len__(self) -> int:
        return len(self.y)

    @property
    def strata(self) -> Array:
        return self.y if self.y.dtype.kind == "i" else np.zeros(len(self), dtype=np.intp)

    @cached_property
    def n_units(self) -> int:
        return int(self.units.max()) + 1

    def take(self, rows: Array) -> "Rows":
        return self._with(take_rows(self.X, rows), rows)

    def only(self, rows: Array) -> "Rows":
        """For leaving a few rows out of a large table, which is not copied."""
        return self._with(self.X.only(rows), rows) if isinstance(self.X, Stack) else self.take(rows)

    def whole(self) -> "Rows":
        """In one table, as a model needs them."""
        return replace(self, X=self.X.whole()) if isinstance(self.X, Stack) else self

    def _with(self, X: pd.DataFrame, rows: Array) -> "Rows":
        time = None if self.time is None else self.time[rows]
        return Rows(
            X,
            self.y[rows],
            self.y_given[rows],
            self.offset[rows],
            self.weight[rows],
            renumbered(self.units[rows]),
            time,
        )

    def sample(self, among: Array, most: int, rng: np.random.Generator) -> "Rows":
        """At most so many of the rows at `among`, weighted to stand for them all."""
        chosen, weight = balanced_sample(self.strata[among], most, rng)
        sample = self.take(among[chosen])
        return replace(sample, weight=sample.weight * weight)


@dataclass(frozen=True)
class Oddities:
    """Columns whose values are not those that the model met in training."""

    signs: dict[str, Sign]
    # Of those, the ones that only count if the model gains nothing from the column: splits may crowd at one step.
    beyond_splits: frozenset[str]
    # DATA is simply later, or of other entities, in these columns.
    moved_on: frozenset[str]
    is_later: bool  # so that effects may have drifted


@dataclass(frozen=True, eq=False)
class Problem:
    model: Model
    rows: Rows  # training rows first, then the rows of DATA
    n_training: int
    unseen: Unseen
    variables: list[Variable]
    target: str
    loss: Loss
    class_names: list[str]
    weight_scale: float | None  # weights average 1 here; times this, they are the user's again
    entity: str | None  # the name of what makes the units, if the user gave one
    time: str | None
    settings: Settings
    brief: Brief
    notes: list[Note]
    unused: Stack  # columns that the model does not take; they may still reveal entities or time
    real_weight: Array  # a factor on each row's weight that undoes any resampling of the training rows
    oddities: Oddities
    n_repeated: int = 0  # held-out rows that were set aside because training has them too

    @property
    def scorer(self) -> Score:
        """The score that the charts show."""
        return self.settings.scoring or self.model.family.name

    @property
    def positive(self) -> int:
        """Of two classes, the one that directions and shapes are about."""
        return affirmative(self.class_names)

    @property
    def scoring(self) -> str:
        return score_name(self.scorer)

    @property
    def scorers(self) -> list[Score]:
        return list(
            {score_name(s): s for s in (self.model.family.name, self.scorer, *self.model.familiar_scores)}.values()
        )

    @property
    def training_positions(self) -> Array:
        return np.arange(self.n_training)

    @property
    def data_positions(self) -> Array:
        return np.arange(self.n_training, len(self.rows))

    @cached_property
    def position_of(self) -> dict[str, int]:
        return {variable.name: position for position, variable in enumerate(self.variables)}

    def columns(self, names: Iterable[str]) -> list[str]:
        return [column for name in names for column in self.variables[self.position_of[name]].columns]
