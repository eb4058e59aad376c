"""Trees grown from scratch: a second learner, whose blind spots are not the additive model's."""

import numpy as np

from reportgen.information.additive import Additive, Variables
from reportgen.information.booster import FROM_SCRATCH, Boosted, Booster
from reportgen.information.significance import Statistic


class SecondOpinion:
    def __init__(self, additive: Additive, booster: Booster) -> None:
        self.additive, self.booster = additive, booster
        self.trees = self._grown(booster.readable)
        self._remembered: dict[Variables, Boosted] = {}

    def _grown(self, columns: Variables) -> Boosted:
        starts = [np.full(len(outcome.y), outcome.constant) for outcome in self.additive.outcomes]
        return self.booster.run(starts, columns, FROM_SCRATCH)

    def without(self, variables: Variables) -> Boosted:
        """Leave one covariate out (Lei and others 2018), or several."""
        return self._grown(self.booster.readable - variables) if variables & self.trees.columns else self.trees

    def remembered(self, without: Variables) -> Boosted:
        """The same, for a set that will be asked about again. Keeping every set's trees would take too much memory."""
        if without not in self._remembered:
            self._remembered[without] = self.without(without)
        return self._remembered[without]

    def misfit(self, trees: Boosted, without: Variables) -> Statistic:
        """What the trees' predictions would add, as one more term, to the additive model without these variables."""
        total = Statistic()
        for number, (glm, fit) in enumerate(zip(self.additive.glms, self.additive.fits(without), strict=True)):
            eta = trees.eta(number)[glm.outcome.rows]
            if eta.std() > 0:
                total += glm.score_test(fit, ((eta - eta.mean()) / eta.std()).astype(np.float32)[None])
        return total
