"""The information stage: shares, relatives and groups for every variable."""

from dataclasses import dataclass, replace

import numpy as np

from reportgen.arrays import Array
from reportgen.information import selection
from reportgen.information.additive import Additive, Design
from reportgen.information.booster import Booster
from reportgen.information.dependence import Units
from reportgen.information.grouping import Grouping, correlations, declared_groups, find_groups
from reportgen.information.interactions import with_crossings, with_products
from reportgen.information.leaks import Leak, find_leaks
from reportgen.information.learner import Learner, Loss
from reportgen.information.outcomes import outcomes
from reportgen.information.refinement import with_finer_terms
from reportgen.information.relatives import Kinship
from reportgen.information.shapes import shape
from reportgen.information.standing import VariableInformation, study_variables
from reportgen.information.units import find_units
from reportgen.parallel import Workers
from reportgen.problem.problem import Problem, Rows
from reportgen.report.results import Shape
from reportgen.sampling import balanced_sample, stream
from reportgen.tables.variables import Values, read_values

FAMILY_WISE = 0.05
SKILL = 0.002
MOST_CELLS = 6_000_000


@dataclass(frozen=True)
class Information:
    units: Units
    unit_of_row: Array
    sample: Array  # the positions of the rows that were studied
    rows: Rows
    values: list[Values]
    variables: list[VariableInformation]
    alpha: float  # a p-value under this is confirmed
    has_skill: bool
    leaks: dict[int, Leak]
    correlation: Array
    order: list[int]
    groups: list[tuple[Grouping, Loss]]
    kinship: Kinship
    learner: Learner
    loss_scale: float  # from the learner's deviance to the mean loss of a row

    @property
    def explained_loss(self) -> float:
        return self.learner.total * self.loss_scale

    @property
    def entity_column(self) -> str | None:
        return self.units.column if self.units.kind == "entities" else None

    @property
    def measured(self) -> frozenset[int]:
        """The variables that the reference learner makes use of."""
        return self.learner.additive.design.core | self.learner.used

    def rows_needed(self, position: int, margin: float) -> int | None:
        """The rows at which an effect of the margin's size would usually be confirmed, and none ruled out."""
        found = self.variables[position]
        needs = [
            loss.statistic.detectable(self.alpha) / (max(margin, loss.low) * self.learner.total)
            for loss in (found.own, found.stand_in)
            if loss.high >= margin
        ]
        rows = max([1.5, *needs]) * len(self.unit_of_row)
        return int(float(f"{rows:.2g}")) if needs else None

    def shape(self, position: int, among_relatives: bool, class_names: list[str]) -> Shape | None:
        without = frozenset([position, *(self.variables[position].relatives if among_relatives else ())])
        return shape(self.values[position], self.learner.additive, without, self.rows, class_names)


def study_information(problem: Problem, workers: Workers) -> Information:
    settings = problem.settings
    declared = declared_groups(settings.groups, problem.variables)
    most = settings.work.reference_rows
    most = int(np.clip(MOST_CELLS * most / 100_000 / len(problem.variables), most / 5, most))
    sample, weight = balanced_sample(problem.rows.strata, most, stream(settings.seed, "reference rows"))
    rows = problem.rows.take(sample)
    rows = replace(rows, weight=rows.weight * weight / np.mean(rows.weight * weight))
    values = workers.map(lambda variable: read_values(variable, rows.X), problem.variables)

    kinship, model = _first_model(values, rows, workers)
    model = with_finer_terms(model, values, rows, workers, categories_only=True)
    units, unit_of_row = find_units(problem, sample, values, model)
    if units.kind != "rows" and problem.entity is None:
        rows = replace(rows, units=np.unique(unit_of_row[sample], return_inverse=True)[1])
        kinship, model = _first_model(values, rows, workers)
    model = with_products(with_finer_terms(model, values, rows, workers), values, rows)
    model = with_crossings(model, values, rows, settings.seed)

    leaks = find_leaks(values, rows, settings.seed)
    key = [i for i, v in enumerate(values) if v.name == units.column and i in model.design.levels]
    relatives = [[other for other in found if other not in key] for found in kinship.relatives]
    booster = Booster(values, rows, model, settings.seed)
    learner = Learner(model, booster, rows, relatives, settings.margin, workers)
    # Half of the error rate for own effects, half for stand-ins.
    alpha = FAMILY_WISE / (2 * len(values))
    found = study_variables(values, learner, kinship, list(leaks), alpha, workers)
    strongest = min(loss.p_value for one in found for loss in (one.own, one.stand_in))
    has_skill = strongest < alpha / 4 or learner.boost_p_value < SKILL
    # Many faint effects show only together. Screened variables were picked for looking good, so they cannot vouch.
    if not has_skill and len(model.design.core) == len(values):
        has_skill = model.test(model.design.core).p_value < SKILL
    correlation = correlations(values, kinship)
    covers = [[other for other in one.cover if not one.behind_leak or other not in leaks] for one in found]
    groups, order = find_groups(correlation, covers, declared, settings.group_threshold)
    worth = workers.map(lambda group: learner.loss(frozenset(group.members)), groups, label="Measuring groups")
    return Information(
        units=units,
        unit_of_row=unit_of_row,
        sample=sample,
        rows=rows,
        values=values,
        variables=found,
        alpha=alpha,
        has_skill=has_skill,
        leaks=leaks,
        correlation=correlation,
        order=order,
        groups=list(zip(groups, worth, strict=True)),
        kinship=kinship,
        learner=learner,
        loss_scale=(float(rows.y.var()) if problem.task == "regression" else 0.5) / len(rows),
    )


def _first_model(values: list[Values], rows: Rows, workers: Workers) -> tuple[Kinship, Additive]:
    design: Design = selection.first_design(values, rows, workers)
    lines = np.concatenate([terms[:1] for terms in design.bases])
    kinship = Kinship(design, rows)
    targets = outcomes(rows.y, rows.weight, rows.units, lines)
    return kinship, selection.screened(design, targets, kinship.relatives, selection.term_budget(rows), workers)
