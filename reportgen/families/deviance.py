"""A family as the reference learner fits it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from scipy import optimize

from reportgen.arrays import Array
from reportgen.families.links import Link


class Deviance(ABC):
    """A smooth loss in the linear predictor η, as a GLM or a booster needs it. No method applies weights."""

    link: ClassVar[Link]
    is_quadratic: ClassVar[bool] = False
    dispersion_is_one: ClassVar[bool] = False
    depends_on_noise: ClassVar[bool] = False  # so that it has to be `resized` after a fit

    @property
    def curvature_is_exact(self) -> bool:
        """True under a canonical link. Otherwise `curvature` is only what the second derivative is expected to be."""
        return True

    @property
    def curvature_follows_fit(self) -> bool:
        """Whether the rows' curvatures change against each other as η does."""
        return False

    @abstractmethod
    def deviance(self, y: Array, eta: Array) -> Array: ...

    def score(self, y: Array, eta: Array) -> Array:
        """Minus half the deviance's slope in η. Under a canonical link that is the residual."""
        return np.asarray(y - self.link.inverse(eta))

    @abstractmethod
    def curvature(self, y: Array, eta: Array) -> Array:
        """Half the deviance's second derivative in η."""

    def intercept(self, y: Array, weight: Array, offset: Array) -> float:
        """Where the total score, which falls as η rises, passes zero."""
        ends = self.link.forward(y.astype(float)) - offset
        return float(
            optimize.brentq(
                lambda shift: weight @ self.score(y, offset + shift), *self._bracket(ends), maxiter=500, disp=False
            )
        )

    def _bracket(self, ends: Array) -> tuple[float, float]:
        return ends.min() - 1, ends.max() + 1

    def events(self, y: Array) -> float | None:
        """The rows that keep a fit finite, where the others alone would drive η to infinity."""
        return None

    def on_rows(self, rows: Array) -> Self:
        return self

    def resized(self, residual: Array, spread: Array) -> Self:
        """For residuals whose typical size in each row is in proportion to `spread`."""
        return self


@dataclass(frozen=True)
class Standardised:
    """A target on a scale near 1, which single precision and fixed tolerances need."""

    deviance: Deviance
    y: Array
    offset: Array
    # The family's own η is location + stretch × this one's.
    location: float = 0.0
    stretch: float = 1.0
