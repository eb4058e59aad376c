"""How often to shuffle. The data decides, so every path, core count and cluster gives the same numbers."""

import math
from collections.abc import Callable, Collection
from dataclasses import dataclass

import numpy as np

from reportgen.arrays import Array
from reportgen.problem.problem import Problem, Rows
from reportgen.reliance.scoring import Scorer
from reportgen.uncertainty import Estimate

# Shuffle noise is small once its bound is this part of the whole variance. The noise itself is about half its bound,
# so endless shuffles would narrow the interval by a fifth. Checked by benchmarks/shuffle_coverage.py.
SMALL_NOISE = 0.7
# It no longer matters once its standard error is this part of the margin, or this part of the importance itself.
OF_MARGIN, OF_IMPORTANCE = 0.25, 0.02


@dataclass(frozen=True)
class Stopping:
    first_repeats: int
    margin: float
    scores: Collection[str]  # those that have a say, of the ones that are being measured

    @classmethod
    def of(cls, problem: Problem, rows: Rows) -> "Stopping":
        settings = problem.settings
        first = math.ceil(settings.work.least_shuffled_rows / len(rows))
        return cls(first, settings.margin, {problem.scoring, problem.model.family.name})

    def shuffled(self, outputs_of: Callable[[slice], Array], scorer: Scorer, donors: Array) -> Array:
        """The outputs for as many of the repeats in `donors` as are needed."""
        names = [name for name in scorer.before if name in self.scores] or list(scorer.before)
        outputs = outputs_of(slice(self.first_repeats if names else None))
        while (done := len(outputs)) < len(donors):
            falls = scorer.falls(outputs, donors, names)
            excess = max(self._excess(fall, scorer.explained[name]) for name, fall in falls.items())
            if excess <= 1:
                break
            outputs = np.concatenate([outputs, outputs_of(slice(done, math.ceil(done * min(excess, 2))))])
        return outputs

    def _excess(self, fall: Estimate, explained: float) -> float:
        """How many times too large the shuffle noise is."""
        harmless = max(OF_MARGIN * self.margin * explained, OF_IMPORTANCE * abs(fall.value))
        return fall.shuffle_variance / max(SMALL_NOISE * fall.variance, harmless**2, 1e-300)
