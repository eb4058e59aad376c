"""The signs, in how the saved model behaves, that it does not meet the table as it met its training rows."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from scipy import special

from reportgen.arrays import Array, evenly_spaced, take_rows
from reportgen.errors import Unavailable, available
from reportgen.evidence import Mismatch, Sign
from reportgen.models.model import Model
from reportgen.models.structure import training_rows
from reportgen.parallel import Workers
from reportgen.problem.problem import Problem, Rows
from reportgen.reliance.attribution import fairest, stranded_importance
from reportgen.reliance.diagnostics import Diagnostics
from reportgen.reliance.held_out import Measured
from reportgen.reliance.permutation import draw_donors, permute
from reportgen.reliance.refits import attempt, run_jobs
from reportgen.reliance.resemblance import STANDARD_ERRORS, WORSE, shortfall
from reportgen.reliance.splits import Split, cross_fitting, predictions, scored_rows, thinned, train_copy
from reportgen.tables.variables import hashable
from reportgen.uncertainty import Estimate, pooled

# All of these are checked on the sound and the mismatched tables of tests/test_mismatch.py.
# A model is built on a column that has this part of its own chart. A column varies if this part of it is unusual.
BUILT_ON, VARIES = 0.02, 0.05
# That part of the rows has to be so many, or a shuffle may miss them all.
FEWEST_MOVED = 10
# A column is to blame if the two models' responses to it differ by this part of the copy's whole response, and by
# this part of its response to that column and of the largest difference.
LARGE, RIVAL = 0.1, 0.25
# Neither drift nor chance excuses a model for losing this part of what its copy explains.
FAR_WORSE = 0.5
# A model that does not say how many rows it was trained on is allowed to have had this few.
FEWEST_ROWS = 200
# The chance, over all variables, that a shuffle seems to help by luck.
HARMFUL = 1e-3
# Further copies are trained only if the first is better by so many standard errors.
SUSPICIOUS = 1
FURTHER_COPIES, TRIED_ROWS = 8, 500
# Checked on `few_uneven_sites` of benchmarks/cases.py.
FEW_UNITS = 30


def find_mismatches(
    problem: Problem,
    held_out: Measured,
    training: Measured | None,
    diagnostics: Diagnostics,
    name_units: Collection[str],
    workers: Workers,
) -> list[Mismatch]:
    """`name_units` are the variables that tell rows or entities apart, whose new values are to be expected."""
    odd, loss = problem.oddities, problem.model.family.name
    variable_of = {column: variable.name for variable in problem.variables for column in variable.columns}
    excused = {*name_units, *(variable_of[column] for column in odd.moved_on)}

    def stored() -> list[Mismatch]:
        signs: dict[str, Sign] = {}
        for column, sign in odd.signs.items():
            name = variable_of[column]
            if sign == "unlike_training" and _describes_few_units(problem, column):
                continue
            is_of_use = problem.unseen != "cross_fit" and held_out.falls[name,][loss].z > STANDARD_ERRORS
            if not (column in odd.beyond_splits and is_of_use) and (
                sign in ("blank", "other_clock") or name not in name_units
            ):
                signs.setdefault(name, sign)
        return [Mismatch(*pair) for pair in signs.items()]

    def harmful() -> list[Mismatch]:
        """Of use on the training rows, and worse than a shuffled column on the others."""
        if not training or problem.n_training < FEWEST_ROWS or odd.is_later:
            return []
        least = BUILT_ON * training.gain.value
        falls = ((name, held_out.falls[name,][loss], training.falls[name,][loss]) for name in problem.position_of)
        return [
            Mismatch(name, "unlike_training")
            for name, unseen, seen in falls
            if replace(unseen, value=-unseen.value).p_value < HARMFUL / len(problem.variables)
            and min(-unseen.value, seen.value) > least > 0
            and name not in excused
        ]

    def inert() -> list[Mismatch]:
        names = _without_response(problem, held_out, training, diagnostics, excused, workers)
        return [Mismatch(name, "no_response") for name in names]

    def unlike() -> list[Mismatch]:
        return [Mismatch(name, "unlike_copy") for name in _unlike_copy(problem, diagnostics, excused, workers)]

    # The surest signs first: one misread column makes the model answer oddly to the others as well.
    found: dict[str | None, Mismatch] = {}
    for signs in (stored, inert, harmful, unlike):
        found = {one.feature: one for one in signs()} | found
        if not all(problem.brief.accepts("input_mismatch", name) for name in found):
            break
    return list(found.values())


def _describes_few_units(problem: Problem, column: str) -> bool:
    """A few new entities differ from the training ones by chance, however many rows each of them has."""
    rows = scored_rows(problem, problem.data_positions)
    is_few = rows.n_units < min(FEW_UNITS, len(rows) / 2)
    return bool(is_few and hashable(rows.X[column]).groupby(rows.units).nunique().max() <= 1)


def _without_response(
    problem: Problem,
    held_out: Measured,
    training: Measured | None,
    diagnostics: Diagnostics,
    excused: Collection[str],
    workers: Workers,
) -> list[str]:
    """The variables that the model was built on, although shuffling them changes no prediction."""
    # Later rows may all take branches that leave a column out, so only the training rows are a sure test of those.
    is_later = bool(problem.oddities.moved_on or problem.time) and not problem.n_training
    if is_later or not (charts := available(diagnostics.built_in)):
        return []
    chart = charts[fairest(charts)]
    rows = scored_rows(problem, problem.data_positions, 4 * TRIED_ROWS)
    variables, loss = problem.variables, problem.model.family.name
    if problem.unseen == "cross_fit":  # what was measured is the copies' response
        columns, donors = [one.columns for one in variables], draw_donors(rows.weight, 1, problem.settings.seed)
        falls = [block.falls[loss] for block in permute(problem.model, rows, columns, [loss], donors, workers).blocks]
    else:
        falls = [(training or held_out).falls[one.name,][loss] for one in variables]
    inert = [
        one.name
        for one, fall in zip(variables, falls, strict=True)
        if abs(fall.value) + fall.variance < 1e-12 * held_out.constant_loss
        and one.name not in excused
        and _varies(rows, one.columns)
    ]
    least = max(BUILT_ON, FEWEST_MOVED / problem.model.family.effective_rows(rows.y))
    blamed = [name for name in inert if chart[name] >= least]
    if inert and not blamed and problem.model.steps:
        # A step may have made a constant of the column, which then has no bar of its own.
        stranded = attempt(problem, lambda problem: stranded_importance(problem.model, rows.X))
        if not isinstance(stranded, Unavailable) and stranded[0] >= least:
            blamed = [name for name in inert if set(problem.columns([name])) <= stranded[1]]
    return blamed


def _varies(rows: Rows, columns: Collection[str]) -> bool:
    commonest = (hashable(rows.X[name]).value_counts(normalize=True, dropna=False).iloc[0] for name in columns)
    return any(share <= 1 - VARIES for share in commonest)


def _unlike_copy(
    problem: Problem, diagnostics: Diagnostics, excused: Collection[str], workers: Workers
) -> list[str | None]:
    """If the model is far worse than its own copies: the variables in which they differ, or None for no single one."""
    whole, model, work = available(diagnostics.whole), problem.model, problem.settings.work
    if whole is None:
        return []
    test = scored_rows(problem, diagnostics.split.test)
    lost, explained = shortfall(model, test, predictions(model, test), whole.outputs)
    # A copy that is no closer than a constant is no yardstick: its loss turns on a few confident mistakes.
    if explained <= 0 or lost.z < SUSPICIOUS or lost.value < WORSE * explained:
        return []

    def against_copies(wanted: Sequence[tuple[Split, int, int]]) -> list[tuple[Model, Estimate, float]]:
        jobs = [partial(_copy, split=split, n_rows=n_rows, number=number) for split, n_rows, number in wanted]
        return list(filter(None, map(available, run_jobs(problem, jobs, workers, "Comparing the model with copies"))))

    splits = [diagnostics.split] if problem.n_training else cross_fitting(problem)
    if not (copies := against_copies([(split, work.refit_rows, 0) for split in splits])):
        return []
    copy, explained = copies[0][0], abs(float(np.mean([one[2] for one in copies])))
    lost = pooled([one[1] for one in copies], np.full(len(copies), 1 / len(copies)))
    if lost.z < STANDARD_ERRORS or lost.value < (FAR_WORSE if problem.oddities.is_later else WORSE) * explained:
        return []
    # A weak model may only have had few rows or an unlucky seed, which some of these copies then share.
    n_rows = min(training_rows(model.estimator) or problem.n_training or FEWEST_ROWS, work.refit_rows)
    further = against_copies([(splits[n % len(splits)], n_rows, n + 1) for n in range(FURTHER_COPIES)])
    if any(one[1].value < WORSE * explained / 2 for one in further):
        return []
    rows = test.take(evenly_spaced(len(test), TRIED_ROWS))
    theirs, ours = (_responses(problem, one, rows) for one in (model, copy))
    differences = np.square(theirs - ours).sum(axis=(1, 2))
    sizes = np.square(ours).sum(axis=(1, 2))
    least = np.maximum(LARGE * sizes.sum(), RIVAL * np.maximum(sizes, differences.max()))
    blamed = [problem.variables[i].name for i in np.argsort(-differences) if differences[i] > least[i]]
    if any(name in excused for name in blamed):
        return []  # the copy has only learnt a period or some entities that are new to the model
    return [*blamed] or ([None] if lost.value > FAR_WORSE * explained else [])


def _copy(problem: Problem, split: Split, n_rows: int, number: int) -> tuple[Model, Estimate, float]:
    """With how far the original falls short of it, and what it explains."""
    rows = problem.rows.take(thinned(problem, split.train, n_rows, number, exactly=number > 0))
    copy = train_copy(problem, rows, problem.settings.seed + number, problem.settings.work.refit_trees)
    test = scored_rows(problem, split.test)
    return copy, *shortfall(problem.model, test, predictions(problem.model, test), predictions(copy, test))


def _responses(problem: Problem, model: Model, rows: Rows) -> Array:
    """How the predictions move when each variable is shuffled, as (variables, rows, outputs)."""
    donors = draw_donors(np.ones(len(rows)), 1, problem.settings.seed)[0]

    def additive(changed: dict[str, object]) -> Array:
        X = rows.X.assign(**changed)
        if not model.gives_probabilities:
            return model.predict(X)
        # Log odds, so that a model which is sure of every row still shows what it responds to.
        if model.final.linear():
            return model.final.raw(model.prepare(X))
        return np.asarray(special.logit(np.clip(model.predict(X), 1e-3, 1 - 1e-3)))

    shuffled = ({name: take_rows(rows.X[name], donors) for name in one.columns} for one in problem.variables)
    return np.asarray(np.array([additive(changed) for changed in shuffled]) - additive({}))
