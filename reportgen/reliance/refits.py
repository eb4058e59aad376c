"""Refits of the user's model on one split, with all columns and without some."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from reportgen.arrays import Array
from reportgen.errors import Unavailable, calling
from reportgen.margin import harmed_class
from reportgen.models.model import Model
from reportgen.parallel import Workers
from reportgen.problem.problem import Problem, Rows
from reportgen.reliance.scoring import Scorer
from reportgen.reliance.splits import Split, scored_rows, thinned, train_copy
from reportgen.uncertainty import Estimate

Job = Callable[[Problem], Any]
# How far a copy's mean probability may be from the model's: this part of the rate, plus so many standard errors.
# Checked on the class weights of tests/test_model_files.py.
RATE_TOLERANCE, RATE_ERRORS = 0.1, 0.5


@dataclass(frozen=True)
class Copy:
    """How a retrained copy does on the split's test rows."""

    outputs: Array
    scores: dict[str, float]


class RefitScorer:
    """Sets copies against one with more columns."""

    def __init__(self, problem: Problem, split: Split, fuller: Copy) -> None:
        self.problem, self.loss = problem, problem.model.family.name
        self.scorer = Scorer(problem.model, scored_rows(problem, split.test), fuller.outputs, [self.loss])

    def extra_loss(self, reduced: Copy) -> Estimate:
        return self.scorer.falls(reduced.outputs[None])[self.loss]

    def harmed_class(self, reduced: Copy) -> str | None:
        if len(self.problem.class_names) < 3:
            return None
        lost, explained = self.scorer.row_losses(reduced.outputs)
        found = harmed_class(lost, explained, self.scorer.truth.y, self.problem.settings.margin)
        return None if found is None else self.problem.class_names[found]


def refit_job(split: Split, without: Collection[str]) -> Job:
    return partial(_copy_without, split=split, without=without)


def _copy_without(problem: Problem, split: Split, without: Collection[str]) -> Copy:
    work = problem.settings.work
    train, test = problem.rows.take(thinned(problem, split.train, work.refit_rows)), scored_rows(problem, split.test)
    columns = problem.columns(sorted(without, key=problem.position_of.__getitem__))
    copy = train_copy(problem, train, problem.settings.seed, work.refit_trees, without=columns)
    outputs = predictions(copy, test)
    if not without:
        check_resembles(problem.model, test, outputs)
    return Copy(outputs, Scorer(problem.model, test, outputs, problem.scorers).scores(problem.loss.scale))


def predictions(copy: Model, rows: Rows) -> Array:
    with calling(copy.final.estimator, "predict", "refit_failed"):
        outputs = copy.offset_adder(rows.offset)(copy.predict(rows.X))
    if not np.isfinite(outputs).all():
        raise Unavailable("refit_failed", f"NaN or infinity from {copy.final.title}.predict")
    return outputs


def check_resembles(model: Model, rows: Rows, outputs: Array) -> None:
    """A native booster file loses its class weights; a copy without them predicts other rates and is no copy."""
    if model.final.remembers_settings or model.classes is None:
        return
    ours, theirs = (np.average(table, axis=0, weights=rows.weight) for table in (outputs, predictions(model, rows)))
    allowed = RATE_TOLERANCE * np.minimum(theirs, 1 - theirs) + RATE_ERRORS * np.sqrt(theirs / len(rows))
    if np.any(np.abs(ours - theirs) > allowed):
        raise Unavailable("settings_not_saved")


def attempt(problem: Problem, job: Job | Unavailable) -> Any:
    """A job's result, or why there is none: one diagnostic that fails must not take the report with it."""
    try:
        return job if isinstance(job, Unavailable) else job(problem)
    except Unavailable as why:
        return Unavailable(*why.args)  # without the frames, which would keep the copy alive


def run_jobs(problem: Problem, jobs: Sequence[Job | Unavailable], workers: Workers, label: str = "") -> list[Any]:
    return workers.spread(attempt, jobs, problem, label=label)
