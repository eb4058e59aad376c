"""Both kinds of evidence side by side, and the verdicts that follow from them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from reportgen.information.learner import Loss
from reportgen.information.study import Information
from reportgen.problem.problem import Problem
from reportgen.reliance.held_out import Measured
from reportgen.reliance.scoring import Estimate, smooth_loss
from reportgen.report.results import Interval, OpenReason
from reportgen.verdicts import Decision, Effect, Evidence, decide


@dataclass(frozen=True)
class Findings:
    problem: Problem
    information: Information
    held_out: Measured  # the variables, then the groups
    training: Measured | None

    @property
    def loss(self) -> str:
        return smooth_loss(self.problem.model)

    @property
    def scoring(self) -> str:
        return self.problem.settings.scoring or self.loss

    @property
    def margin(self) -> float:
        return self.problem.settings.margin

    @cached_property
    def constant_loss(self) -> float:
        return max(self.held_out.constant_scores[self.loss], 1e-300)

    @cached_property
    def explained(self) -> float:
        """The loss that the features take away, by the better of the model and the reference learner."""
        return max(self.held_out.gain.value, self.information.explained_loss, 1e-9 * self.constant_loss)

    def reliance(self, block: int) -> Estimate:
        return self.held_out.falls[block][self.loss]

    def is_confirmed(self, loss: Loss) -> bool:
        return self.information.has_skill and loss.p_value < self.information.alpha

    def is_unreadable(self, position: int) -> bool:
        return self.problem.variables[position].kind == "text"

    def _relied_on(self, position: int) -> bool:
        reliance = self.reliance(position)
        return bool(
            reliance.value > -special.stdtrit(reliance.n_units - 1, self.information.alpha) * reliance.variance**0.5
        )

    @cached_property
    def has_shares(self) -> bool:
        positions = range(len(self.problem.variables))
        return self.information.has_skill or any(self.is_unreadable(v) and self._relied_on(v) for v in positions)

    def shares(self, position: int) -> tuple[Interval, Interval]:
        """Own and stand-in. Text has only the model's word, and shuffling costs about twice what dropping does."""
        if self.is_unreadable(position):
            half = self.reliance(position).interval(2 * self.explained)
            estimate, low, high = np.clip([half.estimate, half.low, half.high], 0, 1)
            return (Interval(estimate=estimate, low=low, high=high),) * 2
        found = self.information.variables[position]
        return self._of_all(found.own), self._of_all(found.stand_in)

    @cached_property
    def _read_part(self) -> float:
        """How much of all that is explained the reference learner can read."""
        has_text = any(variable.kind == "text" for variable in self.problem.variables)
        return min(self.information.explained_loss / self.explained, 1.0) if has_text else 1.0

    def _of_all(self, loss: Loss) -> Interval:
        part = self._read_part
        return Interval(estimate=loss.estimate * part, low=loss.low * part, high=loss.high * part if part > 1e-3 else 1)

    def _doubt(self, position: int) -> OpenReason | None:
        if not self.has_shares:
            return "no_skill"
        if self.is_unreadable(position):
            # A model that ignores the text has not looked for an effect in it.
            return None if self.reliance(position).variance > 0 else "unreadable"
        if not self.information.has_skill:
            return "few_rows"
        found = self.information.variables[position]
        if found.behind_leak and found.stand_in.high >= self.margin:
            return "behind_leak"
        return "names_units" if found.hidden_by_units else None

    def is_memorised(self, position: int) -> bool:
        """Whether the variable clearly counts on training rows, and not on unseen ones."""
        if self.training is None:
            return False
        seen, unseen = self.training.falls[position][self.loss], self.reliance(position)
        return (
            seen.low > max(self.margin * self.explained, unseen.high)
            and unseen.low <= 0
            and seen.value > 4 * unseen.value
        )

    def clears_noise(self, position: int, noise_floor: float) -> bool:
        return self.reliance(position).low > max(noise_floor, 0)

    def decisions(self, noise_floor: float = 0.0) -> list[Decision]:
        decisions = []
        for position, found in enumerate(self.information.variables):
            if self.is_unreadable(position):
                half = self.reliance(position)
                own = stand_in = Effect(
                    half.value / 2 / self.explained, half.high / self.explained, self._relied_on(position)
                )
            else:
                own, stand_in = (
                    Effect(loss.estimate * self._read_part, loss.high * self._read_part, self.is_confirmed(loss))
                    for loss in (found.own, found.stand_in)
                )
            reliance_low = self.reliance(position).low / self.explained
            evidence = Evidence(
                own, stand_in, reliance_low, self.clears_noise(position, noise_floor), self._doubt(position)
            )
            decisions.append(decide(evidence, self.margin))
        return decisions

    @cached_property
    def group_names(self) -> list[str]:
        names: list[str] = []
        for group, _ in self.information.groups:
            name = group.name or f"{self.problem.variables[self.best_member(group.members)].name} group"
            while name in names or (group.name is None and name in self.problem.columns_of):
                name += "*"
            names.append(name)
        return names

    def best_member(self, members: list[int]) -> int:
        return min(members, key=self.by_usefulness.index)

    @cached_property
    def by_usefulness(self) -> list[int]:
        """Most useful first. Between variables that are worth the same to within the margin, the first column wins."""
        found = self.information.variables
        own = np.array([one.own.low * self.is_confirmed(one.own) for one in found])
        used = np.array([self.reliance(position).variance > 0 for position in range(len(found))])
        worth = own + np.array([one.stand_in.estimate for one in found]) * used
        order = []
        for _ in found:
            order.append(int(np.argmax(worth >= worth.max() - self.margin * (worth.max() > self.margin))))
            worth[order[-1]] = -np.inf
        return order

    def holds_information(self, group: int) -> bool:
        grouping, worth = self.information.groups[group]
        members = (self.information.variables[member].stand_in for member in grouping.members)
        return self.is_confirmed(worth) or (worth.estimate > self.margin and any(map(self.is_confirmed, members)))
