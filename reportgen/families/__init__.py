"""All that differs between the losses that a model may have been fitted for."""

from reportgen.families.binomial import LogLoss
from reportgen.families.family import Family
from reportgen.families.means import SquaredError

__all__ = ["Family", "LogLoss", "SquaredError"]
