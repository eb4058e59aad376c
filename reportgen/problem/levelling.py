"""Losses that forgive a model the level of its predictions, which class weights or drift may have moved."""

import numpy as np

from reportgen.arrays import Array
from reportgen.families.links import normalised, to_probability
from reportgen.models.model import Model

ROUNDS = 20


def row_losses(model: Model, y: Array, outputs: Array, weight: Array, levelled: bool = True) -> Array:
    family = model.family
    outputs = to_probability(outputs) if model.needs_calibration else outputs
    average = family.average(y, weight)
    if levelled and outputs.shape[1] == 1:
        additive = family.link.forward(outputs)[:, 0]
        additive = np.clip(additive, -15, 15) if family.n_classes else additive
        outputs = family.constant(y, weight, additive)
    elif levelled:
        for _ in range(ROUNDS):
            scaled = (outputs + 1e-6) * average / np.average(outputs + 1e-6, axis=0, weights=weight)
            outputs = normalised(scaled / scaled.max())
    return family.loss(y, outputs, average)


def constant_losses(model: Model, y: Array, weight: Array, offset: Array) -> Array:
    """Each row's loss under the best prediction that is a level and nothing else."""
    family = model.family
    return family.loss(y, family.constant(y, weight, offset), family.average(y, weight))
