"""The information stage: shares and relatives for every variable."""

from dataclasses import replace
from types import MappingProxyType

import numpy as np

from reportgen.arrays import Array, renumbered, stacked
from reportgen.evidence import VariableInformation
from reportgen.information import selection
from reportgen.information.additive import Additive, Design
from reportgen.information.agreement import Agreement
from reportgen.information.booster import Booster
from reportgen.information.divergence import find_divergences
from reportgen.information.grouping import correlations, similarity_order
from reportgen.information.identifiers import find_identifiers
from reportgen.information.interactions import with_interactions
from reportgen.information.interface import Information, Reference
from reportgen.information.leaks import find_leaks
from reportgen.information.learner import Learner
from reportgen.information.outcomes import outcomes
from reportgen.information.privacy import private_variables
from reportgen.information.realism import impossible_rows
from reportgen.information.reference import FittedReference
from reportgen.information.refinement import with_finer_terms
from reportgen.information.relatives import Associations
from reportgen.information.shares import VariableShares, measure_shares, rows_needed
from reportgen.information.significance import FAMILY_WISE
from reportgen.information.units import find_units
from reportgen.parallel import Workers
from reportgen.problem.problem import Problem, Rows
from reportgen.sampling import balanced_sample, stream
from reportgen.tables.variables import read_values

# The level of each test for any signal at all. `small_sample` has to pass it, and pure noise must not.
SKILL = 0.002
MOST_CELLS = 6_000_000


def study(problem: Problem, workers: Workers) -> tuple[Information, Reference]:
    settings, family = problem.settings, problem.model.family
    sample, rows = _sample(problem)
    target = family.standardised(rows.y, rows.offset)
    values = workers.map(lambda variable: read_values(variable, rows.X), problem.variables)
    size = family.effective_rows(rows.y)

    def first_model(rows: Rows) -> tuple[Associations, Additive]:
        design = selection.first_design(values, rows, size, workers)
        associations = Associations(design, rows)
        targets = outcomes(target, rows, family.n_classes, _lines(design, len(rows), family.n_classes))
        return associations, selection.screened(design, targets, associations.relatives, size, workers)

    associations, model = first_model(rows)
    model = with_finer_terms(model, values, size, workers, categories_only=True)
    units, unit_of_row = find_units(problem, sample, rows, values, model)
    if units.kind != "rows" and problem.entity is None:
        rows = replace(rows, units=renumbered(unit_of_row[sample]))
        associations, model = first_model(rows)
    # Half of the error rate for own effects, half for stand-ins.
    alpha = FAMILY_WISE / (2 * len(values))
    model = with_finer_terms(model, values, size, workers)
    model, interactions = with_interactions(model, values, rows, size, associations, alpha, settings.seed, workers)

    correlation = correlations(values, associations)
    leaks = find_leaks(values, rows, family, settings.seed)
    key = [i for i, v in enumerate(values) if v.name == units.column and i in model.design.levels]
    relatives = [[other for other in found if other not in key] for found in associations.relatives]
    booster = Booster(values, rows, model.outcomes, model.design.levels, settings.seed)
    learner = Learner(model, booster, rows, family, relatives, settings.margin, alpha, workers)
    agreement = Agreement(learner, associations.predictability, interactions)
    suspects = [v for v in leaks if not problem.brief.accepts("target_leak", values[v].name)]
    shares = measure_shares(values, learner, associations, agreement, suspects, workers)
    has_skill = _has_skill(learner, shares)
    reference = FittedReference(
        problem, sample, target, values, learner, agreement, shares, associations, correlation, has_skill
    )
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
            partners=tuple(names[other] for other in found.partners),
            rows_needed=rows_needed(found, learner, int(np.count_nonzero(problem.real_weight)))
            if reference.has_skill
            else None,
            learnable_only=found.learnable_only,
            behind_leak=found.behind_leak,
            confounded_with_units=found.confounded_with_units,
            doubt=found.doubt,
            direction=reference.direction(v) if found.own.p_value >= alpha else None,
            highest_level=reference.highest_level(v)
            if found.own.p_value >= alpha and found.own.estimate and v not in private
            else None,
            leak=leaks.get(v),
            identifier=identifiers.get(v),
            private=v in private,
            impossible_rows=impossible_rows([v], associations, settings.seed),
        )

    variables = workers.map(lambda v: variable(v, shares[v]), range(len(shares)))
    information = Information(
        variables=MappingProxyType(dict(zip(names, variables, strict=True))),
        has_skill=reference.has_skill,
        explained=learner.total / (learner.total + learner.remaining),
        alpha=alpha,
        divergences=find_divergences(values, correlation, private, _order(problem, sample), problem.time),
        correlation=correlation,
        similarity_order=tuple(names[v] for v in similarity_order(reference.tree)),
        units=units,
        unit_of_row=unit_of_row,
        n_rows=len(rows),
    )
    return information, reference


def _sample(problem: Problem) -> tuple[Array, Rows]:
    """The rows to study, fewer in a wide table, and their positions among all."""
    most = problem.settings.work.reference_rows
    most = int(np.clip(MOST_CELLS * most / 100_000 / len(problem.variables), most / 5, most))
    real = np.flatnonzero(problem.real_weight)
    chosen, weight = balanced_sample(problem.rows.strata[real], most, stream(problem.settings.seed, "reference rows"))
    sample = real[chosen]
    rows = problem.rows.take(sample)
    return sample, replace(rows, weight=rows.weight * weight / np.mean(rows.weight * weight))


def _lines(design: Design, n_rows: int, n_classes: int) -> Array:
    """Each variable's leading term, which only serves to arrange several classes."""
    return stacked((terms[0] for terms in design.bases if len(terms)) if n_classes > 2 else (), n_rows, np.float32)


def _order(problem: Problem, sample: Array) -> Array:
    time = problem.rows.time
    return sample if time is None else np.argsort(np.argsort(time[sample]))


def _has_skill(learner: Learner, shares: list[VariableShares]) -> bool:
    strongest = min(test.p_value for one in shares for test in (one.own, one.stand_in))
    by_trees = (learner.cross_fitted(gain).p_value for gain in (learner.boosted, learner.second_opinion.trees.gain))
    if strongest < learner.alpha / 4 or min(by_trees) < SKILL:
        return True
    # Many faint effects show only together. Screened variables were picked for looking good, so they cannot vouch.
    adjusted = learner.additive.design.adjusted
    return len(adjusted) == len(shares) and learner.additive.test(adjusted).p_value < SKILL
