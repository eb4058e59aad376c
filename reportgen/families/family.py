"""What every family offers."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from reportgen.arrays import Array
from reportgen.families.deviance import Standardised
from reportgen.families.links import IDENTITY, Link
from reportgen.report.results import LossName, Task

# Each row of the scarcer kind is worth about this many. Checked on `rare_and_skewed` and `claims` in benchmarks/.
ROWS_PER_EVENT = 3


@dataclass(frozen=True)
class Family(ABC):
    """A loss that predictions are judged by. Predictions end in (rows, outputs); only classes have several outputs.

    An offset is added to each row's prediction on the link's scale.
    """

    link: ClassVar[Link] = IDENTITY
    # One column that removes this much of a constant's loss is a suspected leak. Set by convention, not tuned.
    leak_threshold: ClassVar[float] = 0.95

    @property
    @abstractmethod
    def name(self) -> LossName: ...

    @property
    def parameter(self) -> float | None:
        return None

    @property
    def n_classes(self) -> int:
        return 0

    @property
    def task(self) -> Task:
        return "regression"

    @abstractmethod
    def loss(self, y: Array, predicted: Array, average: Array) -> Array:
        """Each row's loss. `average` is what `self.average` gives for these rows."""

    @abstractmethod
    def intercept(self, y: Array, weight: Array, offset: Array) -> float:
        """The best constant beside the offset, on the link's scale."""

    @abstractmethod
    def standardised(self, y: Array, offset: Array) -> Standardised:
        """The target as the reference learner fits it."""

    @abstractmethod
    def plain_scores(self, y: Array, predicted: Array, constant: Array, weight: Array) -> dict[str, float]:
        """Figures by which a reader can picture this loss. The templates explain each key."""

    def impossible(self, y: Array) -> tuple[Array, str]:
        """The rows on which the loss is undefined, and what it needs of the target."""
        return np.zeros(len(y), dtype=bool), ""

    def average(self, y: Array, weight: Array) -> Array:
        return np.array([np.average(y, weights=weight)])

    def constant(self, y: Array, weight: Array, offset: Array) -> Array:
        """The best predictions that ignore the features."""
        return self.link.inverse((offset + self.intercept(y, weight, offset))[:, None])

    def without_offset(self, y: Array, weight: Array, offset: Array) -> tuple[Array, Array] | None:
        """A target and weights that give every predictor the same loss with no offset, if there are any."""
        return y - offset, weight

    def from_means(self, y: Array, means: Array, weight: Array) -> Array:
        """Predictions, given estimates of each row's mean."""
        return means

    def occurred(self, y: Array) -> Array | None:
        """Whether there is any amount at all, where that is a question of its own."""
        return None

    def effective_rows(self, y: Array) -> float:
        """How many rows of a well-behaved target would tell as much."""
        return len(y)

    def familiar_scores(self, has_ranks: bool) -> list[str]:
        """The scikit-learn scorers that are always computed beside the loss."""
        return ["r2"]

    @property
    def has_familiar_score(self) -> bool:
        """Whether one of those measures what this loss does, so that sentences may quote it."""
        return False
