"""Putting what the data says and what the model does on one scale, as Evidence."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from types import MappingProxyType

import numpy as np

from reportgen.decisions.ranking import lead
from reportgen.errors import Unavailable
from reportgen.evidence import (
    SHUFFLE_MULTIPLE,
    BesideCore,
    Block,
    Evidence,
    GroupEvidence,
    GroupInformation,
    Mismatch,
    Reliance,
    Separation,
    Share,
    Skill,
    VariableEvidence,
)
from reportgen.information import Information
from reportgen.margin import negligible_share
from reportgen.problem.problem import Problem
from reportgen.reliance.diagnostics import Diagnostics
from reportgen.reliance.held_out import Measured
from reportgen.uncertainty import Estimate

# One-sided 1% on a normal curve.
RANKING_STANDARD_ERRORS = 2.33
# Where the learner explains a smaller part than this of what the model does, its upper bounds mean nothing.
LEAST_READABLE = 1e-3


@dataclass(frozen=True)
class Measurements:
    """The stages' results in their own units, and how each becomes a share of all that is explained."""

    problem: Problem
    information: Information
    held_out: Measured
    training: Measured | None
    diagnostics: Diagnostics

    @property
    def loss(self) -> str:
        return self.problem.model.family.name

    @cached_property
    def explained(self) -> float:
        """The held-out loss that the features take away, by the better of the model and the reference learner."""
        return max(self.held_out.gain.value, max(self.information.explained, 1e-9) * self.held_out.constant_loss)

    @cached_property
    def texts(self) -> frozenset[str]:
        return frozenset(variable.name for variable in self.problem.variables if variable.kind == "text")

    def as_share(self, loss: Estimate) -> Share:
        return Share(loss.value, loss.low, loss.high, loss.p_value < self.information.alpha).times(1 / self.explained)

    def rescaled(self, share: Share, members: Block = ()) -> Share:
        """A share of what the learner explains, as one of everything: the learner cannot read free text."""
        if not self.texts:
            return share
        readable = self.information.explained * self.held_out.constant_loss / self.explained
        parts = [self._text_share(name) for name in members if name in self.texts]
        if not parts or len(parts) < len(members):
            parts.append(share.times(readable) if readable > LEAST_READABLE else replace(share.times(readable), high=1))
        estimate, low, high = np.clip(np.sum([(p.estimate, p.low, p.high) for p in parts], axis=0), 0, 1).tolist()
        confirmed = any(part.confirmed for part in parts)
        return replace(parts[-1], estimate=estimate, low=low, high=high, confirmed=confirmed)

    def _text_share(self, name: str) -> Share:
        """From the model's reliance. The upper bound, which clears a feature, is left as it is."""
        reliance = self.reliance((name,)).held_out
        return replace(reliance.times(1 / SHUFFLE_MULTIPLE), high=reliance.high)

    def reliance(self, block: Block) -> Reliance:
        seen = self.training.falls.get(block) if self.training else None
        return Reliance(
            self.as_share(self.held_out.falls[block][self.loss]), self.as_share(seen[self.loss]) if seen else None
        )


def naming_units(information: Information) -> list[str]:
    return [name for name, one in information.variables.items() if one.identifier or name == information.units.column]


def join(measured: Measurements, mismatches: Sequence[Mismatch]) -> Evidence:
    information, margin, floor = measured.information, measured.problem.settings.margin, measured.diagnostics.noise
    variables = {}
    for name, one in information.variables.items():
        own, stand_in = (measured.rescaled(share, (name,)) for share in (one.own, one.stand_in))
        rescaled = replace(one, own=own, stand_in=stand_in)
        variables[name] = VariableEvidence(**vars(rescaled), reliance=measured.reliance((name,)))
    remaining = measured.held_out.constant_loss - measured.explained
    negligible = negligible_share(margin, measured.explained, remaining)
    return Evidence(
        margin=margin,
        negligible=negligible,
        variables=MappingProxyType(variables),
        skill=_skill(measured),
        separation=_separation(measured),
        learner_has_skill=information.has_skill,
        noise_floor=0.0 if isinstance(floor, Unavailable) else floor.floor.held_out[measured.loss] / measured.explained,
        divergences=information.divergences,
        mismatches=tuple(mismatches),
        columns_by_position=any(note.code == "by_position" for note in measured.problem.notes),
        brief=measured.problem.brief,
    )


def with_core(evidence: Evidence, measured: Measurements, placed: Mapping[str, BesideCore]) -> Evidence:
    parts = {name: measured.rescaled(one.part, (name,)) for name, one in placed.items() if one.part}
    whole = sum(part.estimate for part in parts.values()) or 1.0
    variables = dict(evidence.variables)
    for name, one in placed.items():
        adds, alone = (measured.rescaled(share, (name,)) for share in (one.adds, one.alone))
        part = parts[name].times(1 / whole) if name in parts else None
        part = part and replace(part, high=min(part.high, 1.0))
        variables[name] = replace(variables[name], placed=replace(one, adds=adds, alone=alone, part=part))
    return replace(evidence, variables=MappingProxyType(variables))


def with_groups(evidence: Evidence, measured: Measurements, found: Sequence[GroupInformation]) -> Evidence:
    groups: dict[str, GroupEvidence] = {}
    for group in found:
        first = lead(evidence.variables[member] for member in group.members)
        name = group.declared_as or f"{first} group"
        while name in groups or (group.declared_as is None and name in evidence.variables):
            name += "*"
        rescaled = replace(group, share=measured.rescaled(group.share, group.members))
        groups[name] = GroupEvidence(**vars(rescaled), name=name, lead=first, reliance=measured.reliance(group.members))
    return replace(evidence, groups=tuple(groups.values()))


def _skill(measured: Measurements) -> Skill:
    held_out, training, whole = measured.held_out, measured.training, measured.diagnostics.whole
    constant, ranking = held_out.constant_loss, held_out.ranking_gain
    return Skill(
        held_out=held_out.gain.interval(constant),
        training=training.gain.interval(training.constant_loss) if training else None,
        refit=None if isinstance(whole, Unavailable) else 1 - whole.scores[measured.loss] / constant,
        reference=measured.information.explained,
        tempered=1 - held_out.tempered_loss / constant,
        orders_rows=bool(ranking.value > RANKING_STANDARD_ERRORS * ranking.variance**0.5),
        order_suffices=bool(measured.problem.class_names),
    )


def _separation(measured: Measurements) -> Separation:
    problem, units = measured.problem, measured.information.units
    trained, tested = np.split(problem.rows.units, [problem.n_training])
    shared = float(np.isin(tested, trained).mean()) if units.kind == "entities" else 0.0
    return Separation(unseen=problem.unseen, units=units, repeated_rows=problem.n_repeated, shared_entities=shared)
