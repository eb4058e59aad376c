"""Trees grown from scratch: a second learner, whose blind spots are not the additive model's."""

from collections.abc import Collection
from functools import cached_property

import numpy as np

from reportgen.arrays import Array
from reportgen.information.additive import Additive
from reportgen.information.booster import FROM_SCRATCH, Boosted, Booster
from reportgen.information.significance import Statistic
from reportgen.uncertainty import Estimate, total_of


class SecondOpinion:
    """All figures are in deviance, from trees that did not see the row."""

    def __init__(self, additive: Additive, booster: Booster, units: Array) -> None:
        self.additive, self.booster, self.units = additive, booster, units
        self.trees = self._grown(booster.readable)

    def _grown(self, columns: frozenset[int]) -> Boosted:
        starts = [np.full(len(outcome.y), outcome.constant) for outcome in self.additive.outcomes]
        return self.booster.run(starts, columns, FROM_SCRATCH)

    @cached_property
    def explained(self) -> Estimate:
        return total_of(self.trees.gain, self.units)

    @cached_property
    def misfit(self) -> Statistic:
        """What the trees' predictions would add to the additive model, as one more term."""
        total = Statistic()
        for number, glm in enumerate(self.additive.glms):
            eta = self.trees.eta(number)[glm.outcome.rows]
            if eta.std() > 0:
                total += glm.score_test(glm.full, ((eta - eta.mean()) / eta.std()).astype(np.float32)[None])
        return total

    def reliance(self, variable: int) -> Estimate:
        return total_of(self.booster.shuffled_loss(self.trees, variable), self.units)

    def lost_without(self, variables: Collection[int]) -> Array:
        """For each row, when the trees are grown again without them (leave one covariate out; Lei and others 2018)."""
        return self.trees.gain - self._grown(self.booster.readable.difference(variables)).gain
