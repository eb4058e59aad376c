"""What every family offers."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from reportgen.arrays import Array
from reportgen.families.links import IDENTITY, Link
from reportgen.report.results import Task


@dataclass(frozen=True)
class Family(ABC):
    """A loss that predictions are judged by. Predictions end in (rows, outputs); only classes have several outputs."""

    name: ClassVar[str]
    link: ClassVar[Link] = IDENTITY
    # One column that removes this much of a constant's loss is a suspected leak. Set by convention, not tuned.
    leak_threshold: ClassVar[float] = 0.95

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
    def intercept(self, y: Array, weight: Array) -> float:
        """The best constant, on the link's scale."""

    @abstractmethod
    def standardised(self, y: Array) -> "Standardised":
        """The target as the reference learner fits it."""

    def average(self, y: Array, weight: Array) -> Array:
        return np.array([np.average(y, weights=weight)])

    def constant(self, y: Array, weight: Array) -> Array:
        """The best predictions that ignore the features."""
        return self.link.inverse(np.full((len(y), 1), self.intercept(y, weight)))

    def effective_rows(self, y: Array) -> float:
        """How many rows of a well-behaved target would tell as much."""
        return len(y)

    def familiar_scores(self, has_ranks: bool) -> list[str]:
        """The scikit-learn scorers that readers expect beside the loss."""
        return ["r2"]


class Deviance(ABC):
    """A smooth loss in the linear predictor η, as a GLM or a booster needs it. No method applies weights."""

    link: ClassVar[Link]
    is_quadratic: ClassVar[bool] = False
    dispersion_is_one: ClassVar[bool] = False

    @abstractmethod
    def deviance(self, y: Array, eta: Array) -> Array: ...

    def score(self, y: Array, eta: Array) -> Array:
        """Minus half the deviance's slope in η. Under a canonical link that is the residual."""
        return np.asarray(y - self.link.inverse(eta))

    @abstractmethod
    def curvature(self, y: Array, eta: Array) -> Array:
        """Half the deviance's expected second derivative in η."""

    @abstractmethod
    def intercept(self, y: Array, weight: Array) -> float: ...

    def events(self, y: Array) -> float | None:
        """The rows that keep a fit finite, where the others alone would drive η to infinity."""
        return None

    def on_rows(self, rows: Array) -> Self:
        return self


@dataclass(frozen=True)
class Standardised:
    """A target on a scale near 1, which single precision and fixed tolerances need."""

    deviance: Deviance
    y: Array
    loss_per_deviance: float
    # The family's own η is location + stretch × this one's.
    location: float = 0.0
    stretch: float = 1.0
