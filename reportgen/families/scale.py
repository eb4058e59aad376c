"""The scale on which a model with a transformed target was fitted."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from reportgen.arrays import Array
from reportgen.families import plain_scores
from reportgen.families.family import Family
from reportgen.families.robust import Quantile
from reportgen.report.results import ScaleName

CURVES: dict[ScaleName, Any] = {"linear": np.positive, "log": np.log, "log1p": np.log1p, "root": np.sqrt}
PROBES = 9


@dataclass(frozen=True)
class Scale:
    """Fitted transformers of the target, outermost first. With none, the scale is the target's own."""

    transformers: tuple[Any, ...] = ()

    def forward(self, y: Array) -> Array:
        return self._through([transformer.transform for transformer in self.transformers], y)

    def inverse(self, values: Array) -> Array:
        return self._through([transformer.inverse_transform for transformer in reversed(self.transformers)], values)

    @staticmethod
    def _through(functions: list[Any], values: Array) -> Array:
        shape = values.shape
        with np.errstate(all="ignore"):
            for function in functions:
                values = np.asarray(function(values.reshape(-1, 1).copy()), dtype=float)
        return values.reshape(shape)

    def name(self, y: Array) -> ScaleName | None:
        """The familiar curve that it follows over these values of the target, up to a change of units."""
        if not self.transformers:
            return None
        probes = np.linspace(y.min(), y.max(), PROBES)
        image = self.forward(probes)
        with np.errstate(all="ignore"):
            fits = {name: np.nan_to_num(np.corrcoef(curve(probes), image)[0, 1]) for name, curve in CURVES.items()}
        # Far from zero, log and log1p are the same curve.
        return next((name for name, fit in fits.items() if fit > 1 - 1e-8), "other")


def parameter_for_readers(family: Family, scale: Scale, y: Array) -> float | None:
    """A falling transformation turns a high quantile into a low one of the target itself."""
    lowest, highest = scale.forward(np.array([y.min(), y.max()]))
    return 1 - family.level if isinstance(family, Quantile) and highest < lowest else family.parameter


def scores_for_readers(
    family: Family, scale: ScaleName | None, y: Array, predicted: Array, constant: Array, weight: Array
) -> dict[str, float]:
    """The family's plain scores. All values are in the target's own units, where a bent scale leaves only medians."""
    if scale in (None, "linear") or isinstance(family, Quantile):
        return family.plain_scores(y, predicted, constant, weight)
    return (plain_scores.relative_error if scale == "log" else plain_scores.median_error)(y, predicted, weight)
