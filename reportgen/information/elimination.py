"""The order of removal: backward elimination on the additive fit, in which the trees have a say."""

import heapq
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from reportgen.arrays import Array
from reportgen.evidence import SHUFFLE_MULTIPLE
from reportgen.information.additive import Additive
from reportgen.information.booster import ON_RESIDUALS
from reportgen.information.learner import Learner
from reportgen.information.quadratic import Sweep
from reportgen.information.shares import VariableShares, share_beside
from reportgen.information.significance import FAMILY_WISE

# Akaike's (1974) charge for each degree of freedom.
CHARGE = 2
# A difference of under this many degrees of freedom is taken for a tie. Checked on `derived_columns`.
TIE = 10
MOST_PICKED = 40
# Every worth is measured again once this part of the variables has gone.
STALE = 0.1
# A smaller part of the rows than this would order the variables much worse than all of them do.
FEWEST_CHOSEN = 0.25


@dataclass(frozen=True)
class Wishes:
    barred: Sequence[int]  # these go first
    spare: Sequence[Collection[int]]  # then each of these tiers, for as long as it adds nothing
    needed: Collection[int]  # these outlast all that are worth less than the margin
    pinned: Collection[int]  # these go last


class Elimination:
    def __init__(self, model: Additive, by_chance: Array, by_trees: Array) -> None:
        """For each variable: the deviance that chance gives one of its degrees of freedom, and what trees add."""
        self.model, self.by_chance = model, by_chance
        self.fixed = by_trees + [self._outside(v) for v in range(len(by_chance))]
        self.sweep = Sweep(model, removing=True)

    def _outside(self, variable: int) -> float:
        """What could be learnt from those of its terms and levels that the fit does not hold."""
        model, worth = self.model, 0.0
        if variable in model.design.levels:
            test = model.level_test(model.design.levels[variable], model.fits())
            worth += test.gain * abs(test.gain) / max(abs(test.gain) + test.null_mean, 1e-300)
        if variable not in model.design.adjusted:
            for glm in model.glms:
                terms, (score, curvature) = model.design.bases[variable][:, glm.outcome.rows], glm.full_residuals
                explained = np.sum((terms @ score.astype(np.float32)) ** 2) / curvature.sum()
                worth += explained - CHARGE * len(terms) * self.by_chance[variable]
        return worth

    def worth(self, variable: int) -> float:
        """What it adds to the predictions of the variables that are left."""
        block = self.sweep.terms_of([variable])
        charge = CHARGE * self.sweep.degrees(block) * self.by_chance[variable]
        return float(self.sweep.change(block) - charge + self.fixed[variable])

    def remove(self, variable: int) -> None:
        self.sweep.move(self.sweep.terms_of([variable]))

    def picked_first(self, among: Collection[int], given: Collection[int]) -> set[int]:
        """By forward selection. Backwards, a total ties with its parts. Here it wins, as does the first copy."""
        model, picked = self.model, set[int]()
        sweep, waiting = Sweep(model, removing=False), sorted(model.design.adjusted.intersection(among) - set(given))
        own = {v: model.positions([v])[: len(model.design.bases[v])] for v in model.design.adjusted}
        for variable in own.keys() & given:
            sweep.move(own[variable])
        while waiting and len(picked) < MOST_PICKED:
            charges = self.by_chance[waiting] * [CHARGE * len(own[v]) * len(model.glms) for v in waiting]
            gains, tie = [sweep.change(own[v]) for v in waiting] - charges, TIE * self.by_chance[waiting]
            is_clear = gains > tie
            if not is_clear.any():
                break
            best = waiting.pop(int(np.argmax(is_clear & (gains >= gains[is_clear].max() - tie))))
            sweep.move(own[best])
            picked.add(best)
        return picked

    def weakest(self, among: Collection[int], worth: Callable[[int], float]) -> Iterator[int]:
        """One by one, each after the caller has removed the last. Worths mostly rise as others go (Minoux 1978)."""
        left = set(among)
        while left:
            # In a tie, the later column goes first.
            queue = [(worth(v), -v) for v in left]
            heapq.heapify(queue)
            enough = len(left) * (1 - STALE)
            while len(left) > enough:
                variable = -heapq.heappop(queue)[1]
                now = (worth(variable), -variable)
                if queue and now > queue[0]:
                    heapq.heappush(queue, now)
                else:
                    left.remove(variable)
                    yield variable

    def order(self, wishes: Wishes, margin: float) -> list[int]:
        """First to go first. The margin is a deviance."""
        everyone, pinned = set(range(len(self.by_chance))), set(wishes.pinned)
        favoured = self.picked_first(everyone - set(wishes.barred), pinned)

        def worth(variable: int) -> float:
            found = self.worth(variable) + (variable in favoured) * TIE * self.by_chance[variable]
            return float(max(found, margin) if variable in wishes.needed else found)

        order = list(wishes.barred)
        for variable in order:
            self.remove(variable)
        for tier in wishes.spare:
            # Not by worth, which would take many terms first, and so make the loss hard to bound.
            waiting = set(tier).difference(favoured, wishes.needed, order)
            for variable in self.weakest(
                waiting, lambda v: self.sweep.change(self.sweep.terms_of([v])) + self.fixed[v]
            ):
                if worth(variable) <= TIE * self.by_chance[variable]:
                    self.remove(variable)
                    order.append(variable)
        for tier in (everyone - pinned, pinned):
            for variable in self.weakest(tier.difference(order), worth):
                self.remove(variable)
                order.append(variable)
        return order


def removal_order(learner: Learner, shares: list[VariableShares], chosen: Array, wishes: Wishes) -> list[int]:
    """By the `chosen` rows alone."""
    full, rows = learner.additive, np.arange(len(chosen))
    if chosen.mean() < FEWEST_CHOSEN or any(len(np.unique(o.y[chosen[o.rows]])) < 2 for o in full.outcomes):
        chosen = np.ones_like(chosen)
    model = Additive(full.design, [outcome.part(chosen[outcome.rows], rows[outcome.rows]) for outcome in full.outcomes])
    tests = [one.own.statistic for one in shares]
    by_chance = np.array([max(learner.overall.dispersion, t.null_mean / max(t.n_terms, 1), 1e-12) for t in tests])
    by_trees = np.zeros(len(shares))
    if learner.used:
        trees = learner.booster.run([fit.eta for fit in full.fits()], learner.used, ON_RESIDUALS)
        for variable in learner.used:
            by_trees[variable] = max(learner.booster.shuffled_loss(trees, variable)[chosen].sum(), 0) / SHUFFLE_MULTIPLE
    return Elimination(model, by_chance, by_trees).order(wishes, learner.margin * learner.total * chosen.mean())


def shortest_rungs(
    learner: Learner, shares: list[VariableShares], order: Sequence[int], needed: Collection[int]
) -> tuple[int, int]:
    """How few variables can be left before one goes that is itself worth the margin; and before all that go are.

    Their cost is counted in two ways. One adds up the confirmed steps, which idle variables' luck cannot hide. The
    other is Mallows's Cp over all steps, which sees many faint effects together.
    """
    confirmed = predictive = 0.0
    shortest = len(order)
    for n_gone, variable in enumerate(order[:-1]):
        step = share_beside(learner, shares[variable], variable, frozenset(order[:n_gone]))
        certain = step.estimate * (step.p_value < FAMILY_WISE / len(order))
        if variable in needed or step.harmed_class is not None or certain >= learner.margin:
            return len(order) - n_gone, shortest
        confirmed += certain
        predictive += (step.statistic.value - CHARGE * step.statistic.null_mean) / learner.total
        if max(confirmed, predictive) < learner.margin:
            shortest = len(order) - n_gone - 1
    return 1, shortest
