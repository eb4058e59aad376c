"""From a model's additive scale to its predictions, and back."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

from reportgen.arrays import Array

InverseLink = Callable[[Array], Array]
TINY = 1e-300


@dataclass(frozen=True)
class Link:
    forward: Callable[[Array], Array]
    inverse: InverseLink
    largest_step: float = np.inf  # past this, a Newton step overshoots


def identity(raw: Array) -> Array:
    return raw


def logistic(raw: Array) -> Array:
    return np.asarray(1 / (1 + np.exp(-np.maximum(raw, -700), dtype=float)))


def to_probability(raw: Array) -> Array:
    """`raw` ends in one output for two classes, or in one a class."""
    return np.asarray(special.softmax(raw, axis=-1)) if raw.shape[-1] > 1 else logistic(raw)


def _logit(chance: Array) -> Array:
    return np.asarray(special.logit(np.clip(chance, TINY, 1 - 1e-16)))


IDENTITY = Link(identity, identity)
LOGIT = Link(_logit, logistic)
