"""Refits of the user's model on one split, with all columns and without some."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

import numpy as np

from reportgen.arrays import Array
from reportgen.errors import InputError, Unavailable
from reportgen.models.model import Model
from reportgen.problem.problem import Problem, Rows
from reportgen.reliance.scoring import Estimate
from reportgen.reliance.splits import Split, scored_rows, thinned, train_copy


@dataclass(frozen=True)
class Refitted:
    scores: dict[str, float]
    lost: Estimate  # in the smooth loss, against a refit with more columns


def outputs_without(problem: Problem, split: Split, variables: Collection[int]) -> Array:
    """What a copy trained without these variables predicts for the split's test rows."""
    work = problem.settings.work
    train, test = problem.rows.take(thinned(problem, split.train, work.refit_rows)), scored_rows(problem, split.test)
    columns = [name for position in sorted(variables) for name in problem.variables[position].columns]
    outputs = train_copy(problem, train, problem.settings.seed, work.refit_trees, without=columns).predict(test.X)
    if not np.isfinite(outputs).all():
        raise Unavailable("refit_failed")
    if not variables:
        check_resembles(problem.model, test, outputs)
    return outputs


def check_resembles(model: Model, rows: Rows, outputs: Array) -> None:
    """A native booster file loses its class weights; a copy without them predicts other rates and is no copy."""
    if model.final.remembers_settings or model.classes is None:
        return
    ours, theirs = (np.average(table, axis=0, weights=rows.weight) for table in (outputs, model.predict(rows.X)))
    if np.any(
        np.abs(ours - theirs) > 0.1 * np.minimum(theirs, 1 - theirs) + 0.5 / np.sqrt(len(rows)) * np.sqrt(theirs)
    ):
        raise Unavailable("settings_not_saved")


def attempt(problem: Problem, job: tuple[Callable[..., Any], tuple[Any, ...]]) -> Any:
    """A job's result, or why there is none: one diagnostic that fails must not take the report with it."""
    task, arguments = job
    try:
        return task(problem, *arguments)
    except Unavailable as reason:
        return Unavailable(reason.reason)
    except InputError:
        raise
    except Exception:
        return Unavailable("refit_failed")
