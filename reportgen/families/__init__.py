"""All that differs between the losses that a model may have been fitted for."""

from reportgen.families.binomial import Fractional, LogLoss
from reportgen.families.family import Family
from reportgen.families.means import SquaredError, Tweedie, tweedie
from reportgen.families.naming import family_named
from reportgen.families.robust import AbsoluteError, Huber, Quantile, quantile

__all__ = [
    "AbsoluteError",
    "Family",
    "Fractional",
    "Huber",
    "LogLoss",
    "Quantile",
    "SquaredError",
    "Tweedie",
    "family_named",
    "quantile",
    "tweedie",
]
