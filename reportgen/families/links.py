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

    def shifted(self, offset: Array, predictions: Array) -> Array:
        return self.inverse(self.forward(predictions) + offset)


def identity(raw: Array) -> Array:
    return raw


def logistic(raw: Array) -> Array:
    return np.asarray(1 / (1 + np.exp(-np.maximum(raw, -700), dtype=float)))


def to_probability(raw: Array) -> Array:
    """`raw` ends in one output for two classes, or in one a class."""
    return np.asarray(special.softmax(raw, axis=-1)) if raw.shape[-1] > 1 else logistic(raw)


def normalised(chances: Array) -> Array:
    """One-against-all probabilities need not add up to 1. Anything that is no probability is left to be refused."""
    totals = chances.sum(axis=-1, keepdims=True)
    if np.abs(totals - 1).max(initial=0) < 1e-5 or chances.min() < 0 or chances.max() > 1:
        return chances
    return np.asarray((chances + TINY) / (totals + TINY * chances.shape[-1]))


def one_against_all(raw: Array, slope: float = 1.0) -> Array:
    chances = logistic(slope * raw)
    return normalised(chances) if raw.shape[-1] > 1 else chances


def _log(mean: Array) -> Array:
    return np.asarray(np.log(np.maximum(mean, TINY)))


def _exp(raw: Array) -> Array:
    return np.asarray(np.exp(np.minimum(raw, 600)))


def _logit(chance: Array) -> Array:
    return np.asarray(special.logit(np.clip(chance, TINY, 1 - 1e-16)))


IDENTITY = Link(identity, identity)
LOG = Link(_log, _exp, largest_step=1.0)
LOGIT = Link(_logit, logistic)
