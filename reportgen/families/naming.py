"""A family from the words of `--loss`."""

import math
from collections.abc import Callable

from reportgen.errors import InputError
from reportgen.families.binomial import LogLoss
from reportgen.families.family import Family
from reportgen.families.means import SquaredError, Tweedie
from reportgen.families.robust import AbsoluteError, Huber, quantile
from reportgen.options import LOSSES

PLAIN: dict[str, Family] = {
    "squared_error": SquaredError(),
    "absolute_error": AbsoluteError(),
    "log_loss": LogLoss(),
    "poisson": Tweedie(1),
    "gamma": Tweedie(2),
}
# Each with the test of its number, and an explanation of it.
WITH_A_NUMBER: dict[str, tuple[Callable[[float], Family], Callable[[float], bool], str]] = {
    "tweedie": (Tweedie, lambda power: 1 <= power <= 3, "its variance power, from 1 to 3, as in tweedie:1.5"),
    "quantile": (quantile, lambda level: 0 < level < 1, "its level, between 0 and 1, as in quantile:0.9"),
    "huber": (Huber, lambda delta: 0 < delta < math.inf, "its threshold in the target's units, as in huber:1.35"),
}


def family_named(text: object) -> Family:
    name, _, number = str(text).strip().lower().replace("=", ":").partition(":")
    name = name.strip().replace("-", "_")
    if name in PLAIN and not number:
        return PLAIN[name]
    if name not in WITH_A_NUMBER:
        raise InputError(f"{str(text)!r} is no loss that reportgen knows. The losses are {LOSSES}.")
    make, is_valid, meaning = WITH_A_NUMBER[name]
    try:
        parameter = float(number)
    except ValueError:
        parameter = math.nan
    if not is_valid(parameter):
        raise InputError(f"The loss {name} needs {meaning}.")
    return make(parameter)
