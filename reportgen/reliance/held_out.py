"""Scores and permutation importance on rows that the model has not seen, and on those that it has."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from reportgen.arrays import Array
from reportgen.errors import InputError, Unavailable, first_line
from reportgen.models.model import Model
from reportgen.parallel import Workers
from reportgen.problem.building import CANNOT_CROSS_FIT
from reportgen.problem.problem import Problem, Rows
from reportgen.reliance.permutation import Permuted, draw_donors, permute
from reportgen.reliance.refits import check_resembles
from reportgen.reliance.scoring import Estimate, familiar_scores, pooled, smooth_loss
from reportgen.reliance.splits import Split, cross_fitting, scored_rows, thinned, train_copy

TRAINING_ROWS = 5_000
TRAINING_REPEATS = 5
# Cross-fitted copies stand in for the model itself, so they get more rows and trees than other refits.
COPY_ROWS, COPY_TREES = 5, 2
Falls = dict[str, Estimate]


@dataclass(frozen=True)
class Measured:
    n_rows: int
    scores: dict[str, float]
    constant_scores: dict[str, float]
    gain: Estimate  # in the smooth loss, over a constant prediction
    ranking_gain: Estimate  # the same in how it orders the rows, which poor calibration and outliers cannot spoil
    falls: list[Falls]
    by_class: list[Array] | None


def score_names(problem: Problem) -> list[str]:
    model, chosen = problem.model, problem.settings.scoring
    return list(dict.fromkeys([smooth_loss(model), *([chosen] if chosen else []), *familiar_scores(model)]))


def measure_reliance(
    problem: Problem, groups: Sequence[Sequence[str]], workers: Workers
) -> tuple[Measured, Measured | None]:
    """On unseen rows, for each variable and then each group; and on training rows, if there are any."""
    work, seed = problem.settings.work, problem.settings.seed
    blocks = [variable.columns for variable in problem.variables]
    if problem.unseen == "cross_fit":
        splits = [Split(thinned(problem, s.train, COPY_ROWS * work.refit_rows), s.test) for s in cross_fitting(problem)]
        models = workers.spread(_copy, splits, problem, label="Cross-fitting copies")
    else:
        splits, models = [Split(problem.training_positions, problem.data_positions)], [problem.model]

    def on(model: Model, rows: Rows, shuffled: Sequence[Sequence[str]], repeats: int, label: str) -> Permuted:
        donors = draw_donors(rows.weight, repeats, seed)
        by_class = problem.task == "multiclass"
        return permute(model, rows, shuffled, score_names(problem), donors, workers, by_class=by_class, label=label)

    folds = [
        on(
            model,
            scored_rows(problem, split.test, work.scored_rows // len(splits)),
            [*blocks, *groups],
            work.repeats,
            "Shuffling features",
        )
        for model, split in zip(models, splits, strict=True)
    ]
    if not len(splits[0].train):
        return _pooled(problem, folds), None
    seen = scored_rows(problem, splits[0].train, min(TRAINING_ROWS, work.scored_rows))
    return _pooled(problem, folds), _pooled(
        problem, [on(models[0], seen, blocks, TRAINING_REPEATS, "Shuffling training rows")]
    )


def _copy(problem: Problem, split: Split) -> Model:
    try:
        rows = problem.rows.take(split.train)
        copy = train_copy(problem, rows, problem.settings.seed, COPY_TREES * problem.settings.work.refit_trees)
        tried = scored_rows(problem, split.test, 2000)
        check_resembles(problem.model, tried, copy.predict(tried.X))
    except Exception as error:
        cause = error.__cause__ if isinstance(error, Unavailable) else error
        raise InputError(
            CANNOT_CROSS_FIT + (f" Retraining failed with {first_line(cause)}" if cause else "")
        ) from error
    return copy


def _pooled(problem: Problem, folds: list[Permuted]) -> Measured:
    scorers = [fold.scorer for fold in folds]
    shares = np.array([scorer.truth.weight.sum() for scorer in scorers])
    shares /= shares.sum()
    names = score_names(problem)

    def averaged(scores: list[dict[str, float]]) -> dict[str, float]:
        return {name: float(shares @ [one[name] for one in scores]) for name in names}

    def gain(name: str) -> Estimate:
        return pooled([scorer.gain_over_constant(name) for scorer in scorers], shares)

    by_block = list(zip(*(fold.blocks for fold in folds), strict=True))
    return Measured(
        n_rows=sum(len(scorer.baseline) for scorer in scorers),
        scores=averaged([scorer.scores() for scorer in scorers]),
        constant_scores=averaged([scorer.constant_scores() for scorer in scorers]),
        gain=gain(names[0]),
        ranking_gain=gain(familiar_scores(problem.model)[-1])
        if problem.class_names
        else pooled([scorer.rank_agreement() for scorer in scorers], shares),
        falls=[{name: pooled([part.falls[name] for part in parts], shares) for name in names} for parts in by_block],
        by_class=[shares @ np.array([part.by_class for part in parts]) for parts in by_block]
        if problem.task == "multiclass"
        else None,
    )
