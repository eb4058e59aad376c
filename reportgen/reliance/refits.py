"""Refits of the user's model on one split, with all columns and without some."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from reportgen.arrays import Array
from reportgen.errors import Unavailable, calling
from reportgen.margin import harmed_class
from reportgen.parallel import Workers
from reportgen.problem.problem import Problem
from reportgen.reliance.resemblance import prove
from reportgen.reliance.scoring import Scorer, own_scores
from reportgen.reliance.splits import Split, predictions, scored_rows, thinned, train_copy
from reportgen.uncertainty import Estimate

Job = Callable[[Problem], Any]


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
        prove(problem, copy, train, test, outputs)
    with calling(copy.final.estimator, "predict", "refit_failed"):
        return Copy(outputs, own_scores(copy, test, outputs, problem.scorers, problem.loss.scale))


def attempt(problem: Problem, job: Job | Unavailable) -> Any:
    """A job's result, or why there is none: one diagnostic that fails must not take the report with it."""
    try:
        return job if isinstance(job, Unavailable) else job(problem)
    except Unavailable as why:
        return Unavailable(*why.args)  # without the frames, which would keep the copy alive


def run_jobs(problem: Problem, jobs: Sequence[Job | Unavailable], workers: Workers, label: str = "") -> list[Any]:
    return workers.spread(attempt, jobs, problem, label=label)
