"""The information stage: shares, relatives and groups for every variable."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from types import MappingProxyType

import numpy as np

from reportgen.arrays import Array, renumbered
from reportgen.evidence import GroupInformation, Share, VariableInformation
from reportgen.families.deviance import Standardised
from reportgen.information import selection
from reportgen.information.additive import Additive
from reportgen.information.booster import Booster
from reportgen.information.divergence import find_divergences
from reportgen.information.grouping import correlations, declared_groups, find_groups
from reportgen.information.identifiers import find_identifiers, private_variables
from reportgen.information.interactions import with_crossings, with_products
from reportgen.information.interface import Information, Reference
from reportgen.information.leaks import find_leaks
from reportgen.information.learner import Learner, ShareTest
from reportgen.information.outcomes import outcomes
from reportgen.information.realism import impossible_rows
from reportgen.information.refinement import with_finer_terms
from reportgen.information.relatives import Associations
from reportgen.information.shapes import shape
from reportgen.information.shares import VariableShares, measure_shares, rows_needed
from reportgen.information.units import find_units
from reportgen.parallel import Workers
from reportgen.problem.problem import Problem, Rows
from reportgen.report.results import Shape
from reportgen.sampling import balanced_sample, stream
from reportgen.tables.variables import Values, read_values

FAMILY_WISE = 0.05
# The level of each test for any signal at all. `small_sample` has to pass it, and pure noise must not.
SKILL = 0.002
MOST_CELLS = 6_000_000


@dataclass(frozen=True)
class FittedReference:
    problem: Problem
    target: Standardised
    values: list[Values]
    learner: Learner
    shares: list[VariableShares]
    has_skill: bool

    def _positions(self, names: Collection[str]) -> frozenset[int]:
        return frozenset(self.problem.position_of[name] for name in names)

    def judged(self, test: ShareTest) -> Share:
        return Share(test.estimate, test.low, test.high, self.has_skill and test.p_value < self.learner.alpha)

    def share(self, name: str, gone: Collection[str]) -> Share:
        learnable = self.shares[self.problem.position_of[name]].learnable_only
        return self.judged(self.learner.share(self._positions([name]), self._positions(gone), learnable))

    def joint_share(self, names: Collection[str]) -> Share:
        in_use = self.learner.additive.design.adjusted | self.learner.used
        return self.judged(self.learner.share(self._positions(names) & in_use))

    def shape(self, name: str, among_relatives: bool) -> Shape | None:
        position = self.problem.position_of[name]
        without = frozenset([position, *(self.shares[position].relatives if among_relatives else ())])
        model, rows = self.learner.additive, self.learner.rows
        return shape(self.values[position], model, without, rows, self.target, self.problem)


def study(problem: Problem, workers: Workers) -> tuple[Information, Reference]:
    settings, family = problem.settings, problem.model.family
    declared = declared_groups(settings.groups, problem.variables)
    sample, rows = _sample(problem)
    target = family.standardised(rows.y, rows.offset)
    values = workers.map(lambda variable: read_values(variable, rows.X), problem.variables)
    size = family.effective_rows(rows.y)

    def first_model(rows: Rows) -> tuple[Associations, Additive]:
        design = selection.first_design(values, rows, size, workers)
        associations = Associations(design, rows)
        targets = outcomes(target, rows, family.n_classes, np.concatenate([terms[:1] for terms in design.bases]))
        return associations, selection.screened(design, targets, associations.relatives, size, workers)

    associations, model = first_model(rows)
    model = with_finer_terms(model, values, size, workers, categories_only=True)
    units, unit_of_row = find_units(problem, sample, values, model)
    if units.kind != "rows" and problem.entity is None:
        rows = replace(rows, units=renumbered(unit_of_row[sample]))
        associations, model = first_model(rows)
    model = with_products(with_finer_terms(model, values, size, workers), values, size)
    model = with_crossings(model, values, rows, settings.seed)

    leaks = find_leaks(values, rows, family, settings.seed)
    key = [i for i, v in enumerate(values) if v.name == units.column and i in model.design.levels]
    relatives = [[other for other in found if other not in key] for found in associations.relatives]
    # Half of the error rate for own effects, half for stand-ins.
    alpha = FAMILY_WISE / (2 * len(values))
    booster = Booster(values, rows, model, settings.seed)
    learner = Learner(model, booster, rows, relatives, settings.margin, alpha, workers)
    shares = measure_shares(values, learner, associations, list(leaks), workers)
    reference = FittedReference(problem, target, values, learner, shares, _has_skill(learner, shares))

    correlation = correlations(values, associations)
    covers = [[other for other in one.cover if not one.behind_leak or other not in leaks] for one in shares]
    groups, order = find_groups(correlation, covers, declared, settings.group_threshold)
    worth = workers.map(lambda group: learner.share(frozenset(group.members)), groups, label="Measuring groups")
    names = [variable.name for variable in problem.variables]
    identifiers = find_identifiers(values, len(problem.rows), units.entity_column)
    private = private_variables(values, identifiers, units.entity_column)

    def variable(v: int, found: VariableShares) -> VariableInformation:
        return VariableInformation(
            name=names[v],
            columns=problem.variables[v].columns,
            kind=problem.variables[v].kind,
            distinct=len(values[v].levels),
            own=reference.judged(found.own),
            stand_in=reference.judged(found.stand_in),
            relatives=MappingProxyType({names[other]: float(correlation[v, other]) for other in found.relatives}),
            cover=tuple(names[other] for other in found.cover),
            partners=tuple(names[other] for other in found.partners),
            rows_needed=rows_needed(found, learner, len(problem.rows)) if reference.has_skill else None,
            learnable_only=found.learnable_only,
            behind_leak=found.behind_leak,
            confounded_with_units=found.confounded_with_units,
            leak=leaks.get(v),
            identifier=identifiers.get(v),
            private=v in private,
            impossible_rows=impossible_rows([v], associations, settings.seed),
        )

    information = Information(
        variables=MappingProxyType({names[v]: variable(v, found) for v, found in enumerate(shares)}),
        groups=tuple(
            GroupInformation(
                members=tuple(names[v] for v in group.members),
                share=reference.judged(test),
                declared_as=group.name,
                sensitive_to_threshold=group.sensitive,
                impossible_rows=impossible_rows(group.members, associations, settings.seed),
            )
            for group, test in zip(groups, worth, strict=True)
        ),
        has_skill=reference.has_skill,
        explained_loss=learner.total * (target.loss_per_deviance / len(rows)),
        alpha=alpha,
        divergences=find_divergences(values, correlation, private, _order(problem, sample), problem.time),
        correlation=correlation,
        similarity_order=tuple(names[v] for v in order),
        units=units,
        unit_of_row=unit_of_row,
        n_rows=len(rows),
    )
    return information, reference


def _sample(problem: Problem) -> tuple[Array, Rows]:
    """The rows to study, fewer in a wide table, and their positions among all."""
    most = problem.settings.work.reference_rows
    most = int(np.clip(MOST_CELLS * most / 100_000 / len(problem.variables), most / 5, most))
    sample, weight = balanced_sample(problem.rows.strata, most, stream(problem.settings.seed, "reference rows"))
    rows = problem.rows.take(sample)
    return sample, replace(rows, weight=rows.weight * weight / np.mean(rows.weight * weight))


def _order(problem: Problem, sample: Array) -> Array:
    time = problem.rows.time
    return sample if time is None else np.argsort(np.argsort(time[sample]))


def _has_skill(learner: Learner, shares: list[VariableShares]) -> bool:
    strongest = min(test.p_value for one in shares for test in (one.own, one.stand_in))
    if strongest < learner.alpha / 4 or learner.boost_p_value < SKILL:
        return True
    # Many faint effects show only together. Screened variables were picked for looking good, so they cannot vouch.
    adjusted = learner.additive.design.adjusted
    return len(adjusted) == len(shares) and learner.additive.test(adjusted).p_value < SKILL
