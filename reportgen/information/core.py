"""Every variable beside a given core: what it adds, what it tells alone, and who carries that."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np

from reportgen.arrays import Array
from reportgen.evidence import Share
from reportgen.information.additive import NONE, Additive, Variables
from reportgen.information.agreement import Agreement
from reportgen.information.elimination import TIE
from reportgen.information.learner import Learner, ShareTest
from reportgen.information.parts import CoreFit
from reportgen.information.relatives import TWIN
from reportgen.information.shares import VariableShares, as_share, share_beside
from reportgen.parallel import Workers
from reportgen.sampling import fold_numbers, stream
from reportgen.uncertainty import Estimate

# A substitute recovers this part of what the member adds. Only columns that are this close (R²) can, and are tried.
RECOVERED, CLOSE = 0.9, 0.5
MOST_TRIED, MOST_TRIED_BY_TREES = 30, 3
# Carriers are named until they pass this part of what a variable tells, if each has that part of the largest path.
CARRIED, WORTH_NAMING, MOST_CARRIERS = 0.8, 0.2, 4
JACKKNIFE_FOLDS = 20


@dataclass(frozen=True)
class Placed:
    adds: ShareTest
    alone: ShareTest
    carriers: list[int]
    is_substitute: bool
    part: Share | None
    substitutes: list[int]
    judged_without: list[int]


@dataclass(frozen=True)
class Core:
    agreement: Agreement
    shares: list[VariableShares]
    r2: Array  # between the variables
    members: list[int]

    @property
    def learner(self) -> Learner:
        return self.agreement.learner

    @cached_property
    def outside(self) -> Variables:
        return frozenset(range(len(self.shares))).difference(self.members)

    @cached_property
    def fit(self) -> CoreFit:
        return CoreFit(self.learner.additive, self.members)

    def place(self, seed: int, workers: Workers) -> list[Placed]:
        """For every variable. A weak member is carried only by stronger ones, and so never in a circle."""
        everyone = range(len(self.shares))
        alone = workers.map(self.alone, everyone, label="Measuring the core")
        adds = dict(zip(self.members, workers.map(self._beside, self.members, self.outside), strict=True))
        parts = dict(zip(self.members, self.parts(adds, seed), strict=True))
        substitutes = dict(zip(self.members, workers.map(self.substitutes, self.members), strict=True))
        replaces = {other: v for v, others in substitutes.items() for other in others}
        weak = [v for v in self.members if not self.stands_out(adds[v]) and v not in replaces.values()]

        def find_carriers(v: int) -> list[int]:
            if v in replaces or (v in parts and v not in weak):
                return [replaces[v]] if v in replaces else []
            among = [
                m for m in self.members if v not in parts or m not in weak or parts[m].estimate > parts[v].estimate
            ]
            return self.carriers(v, among, alone[v].p_value < self.learner.alpha)

        carriers = workers.map(find_carriers, everyone)
        # Copies that a model likes to have would cancel each other out, so the last is judged without the others.
        set_aside: dict[int, list[int]] = {}
        for v in (v for v in weak if not carriers[v]):
            carried = {other for other in weak if carriers[other][:1] == [v]}
            if carried and (again := self._beside(self.outside | carried, v)).estimate > parts[v].estimate / 2:
                adds[v], fewer = again, replace(self, members=[m for m in self.members if m not in carried])
                substitutes[v] = [other for other in fewer.substitutes(v) if other not in replaces]
                set_aside[v] = sorted(carried)
                replaces |= dict.fromkeys(substitutes[v], v)
                carriers = [[v] if other in substitutes[v] else found for other, found in enumerate(carriers)]

        def placed(v: int) -> Placed:
            share = adds[v] if v in adds else self.added_by(v, alone[v].p_value < self.learner.alpha)
            own_substitutes = [other for other in substitutes.get(v, ()) if replaces[other] == v]
            return Placed(
                share, alone[v], carriers[v], v in replaces, parts.get(v), own_substitutes, set_aside.get(v, [])
            )

        return workers.map(placed, everyone)

    def _beside(self, gone: Variables, member: int) -> ShareTest:
        found = self.shares[member]
        if gone.isdisjoint(found.relatives):
            return found.own
        test = self.learner.share(frozenset([member]), gone, found.learnable_only)
        is_settled = found.own.p_value < self.learner.alpha
        return test if is_settled else self.agreement.to_confirm(member, test, gone)[0]

    def stands_out(self, test: ShareTest) -> bool:
        is_large = test.estimate > self.learner.margin or test.harmed_class is not None
        return is_large and test.p_value < self.learner.alpha

    def added_by(self, outsider: int, tells_alone: bool) -> ShareTest:
        """One that tells nothing, with or without its relatives, is not put to a further test."""
        found = self.shares[outsider]
        if not tells_alone and found.stand_in.p_value >= self.learner.alpha:
            return found.own
        return share_beside(self.learner, found, outsider, self.outside - {outsider})

    def substitutes(self, member: int) -> list[int]:
        """Those that recover nearly all that it adds, and leave a loss that is negligible or no more than a tie."""
        learner, model, outside = self.learner, self.learner.additive, self.outside
        close = [v for v in self.shares[member].relatives if v in outside and self.r2[member, v] > CLOSE]
        if not close or (worth := model.measure(frozenset([member]), outside)).p_value >= learner.alpha:
            return []
        allowed = min((1 - RECOVERED) * worth.gain, max(learner.margin * learner.total, TIE * worth.dispersion))

        def by_trees(gone: Variables) -> Estimate:
            return learner.lost_by_trees(
                learner.second_opinion.without(gone), learner.second_opinion.remembered(outside)
            )

        without_any = cache(lambda: by_trees(outside | {member}))

        def can_replace(other: int) -> bool:
            swapped = outside - {other} | {member}
            if worth.gain - model.measure(frozenset([other]), swapped).gain < allowed:
                return True
            # The fit may suit the member's form, or hold its interactions, and not a near copy's. Trees favour neither.
            is_twin = other in close[:MOST_TRIED_BY_TREES] and self.r2[member, other] > TWIN
            if not is_twin or self.stands_out(self.shares[member].own) or without_any().low <= learner.margin:
                return False
            lost = by_trees(swapped)
            return lost.low < learner.margin and lost.value < (1 - RECOVERED) * without_any().value

        return list(filter(can_replace, close[:MOST_TRIED]))

    @cached_property
    def _constant(self) -> Additive:
        model = self.learner.additive
        return Additive(replace(model.design, adjusted=NONE, products=[]), model.outcomes)

    def alone(self, variable: int) -> ShareTest:
        """The score test is quick, but sizes only a small effect well."""
        tested, model = frozenset([variable]), self._constant
        test = model.test(tested)
        if test.p_value >= self.learner.alpha:
            return as_share(test, test.p_value, self.learner.total)
        fitted = Additive(replace(model.design, adjusted=tested), model.outcomes)
        return as_share(fitted.measure(tested), test.p_value, self.learner.total)

    def carriers(self, variable: int, among: Sequence[int], tells_alone: bool) -> list[int]:
        """Chief first, which is a close relative if it has one there.

        What tells only in combination has no path to follow, and is put down to its relatives.
        """
        relatives = [other for other in self.shares[variable].relatives if other in among]
        if not tells_alone:
            return relatives[:MOST_CARRIERS] if self.shares[variable].stand_in.p_value < self.learner.alpha else []
        paths = np.maximum(self.fit.paths(variable), 0) * (np.array(self.members) != variable)
        paths *= np.isin(self.members, among) & (paths >= WORTH_NAMING * paths.max())
        parts = paths / max(paths.sum(), 1e-300)
        ranked = np.argsort(-parts, kind="stable")
        is_wanted = np.cumsum(parts[ranked]) - parts[ranked] < CARRIED
        closest = [other for other in relatives[:1] if self.r2[variable, other] > CLOSE]
        found = (self.members[place] for place in ranked[is_wanted] if parts[place])
        return list(dict.fromkeys([*closest, *found]))[:MOST_CARRIERS]

    def parts(self, beside: dict[int, ShareTest], seed: int) -> list[Share]:
        """Shapley shares of the additive terms, plus what a member adds through many levels or the trees.

        The intervals are from a delete-a-group jackknife over whole units.
        """
        rows, rng = self.learner.rows, stream(seed, "parts")
        folds = fold_numbers(rows.units, rows.strata, min(JACKKNIFE_FOLDS, rows.n_units), rng)
        gains, replicates = self.fit.shapley(folds, rng)
        further, variances = np.array([self._beyond_terms(v, beside[v]) for v in self.members]).T
        n_folds = len(replicates) - 1
        replicates[1:] *= n_folds / (n_folds - 1)
        amounts = np.maximum(gains, 0) + further + 1e-12
        shifted = amounts + replicates[1:] - replicates[0]
        spread = (n_folds - 1) * np.var(shifted / shifted.sum(axis=1, keepdims=True), axis=0)
        parts = amounts / amounts.sum()
        spread += (variances * (1 - parts) ** 2 + (variances.sum() - variances) * parts**2) / amounts.sum() ** 2
        found = (Estimate(part, variance, n_folds) for part, variance in zip(parts, spread, strict=True))
        return [Share(one.value, max(one.low, 0), min(one.high, 1)) for one in found]

    def _beyond_terms(self, member: int, beside: ShareTest) -> tuple[float, float]:
        """A deviance and its variance."""
        learner, model = self.learner, self.learner.additive
        only_trees = self.shares[member].own.p_value < learner.alpha <= model.p_value(frozenset([member]))
        if member in model.design.adjusted - {*model.design.levels, *learner.used} and not only_trees:
            return 0.0, 0.0
        whole = beside.estimate * learner.total
        further = max(whole - model.deviance(self.outside | {member}) + model.deviance(self.outside), 0)
        return further, ((beside.high - beside.low) / 4 * learner.total * further / max(whole, 1e-300)) ** 2
