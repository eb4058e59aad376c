"""Scores and permutation importance on rows that the model has not seen, and on those that it has."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from reportgen.arrays import Array
from reportgen.errors import InputError, Unavailable
from reportgen.evidence import Block
from reportgen.logs import log_failure
from reportgen.models.model import Model
from reportgen.parallel import Workers
from reportgen.problem.building import CANNOT_CROSS_FIT
from reportgen.problem.problem import Problem, Rows
from reportgen.reliance.permutation import SLOW_PATH, Permuted, draw_donors, permute
from reportgen.reliance.refits import run_jobs
from reportgen.reliance.resemblance import prove
from reportgen.reliance.splits import Split, cross_fitting, predictions, scored_rows, thinned, train_copy
from reportgen.reliance.stopping import Stopping
from reportgen.uncertainty import Estimate, pooled

UNLIKE_COPY = " A copy with its settings predicts otherwise, as if it had weights (--weight) or resampled rows."
TRAINING_ROWS = 3_000
TRAINING_REPEATS = 5
# Cross-fitted copies stand in for the model itself, so they get more rows and trees than other refits.
COPY_ROWS, COPY_TREES = 5, 2


@dataclass(frozen=True)
class Measured:
    n_rows: int
    scores: dict[str, float]
    constant_scores: dict[str, float]
    constant_loss: float
    tempered_loss: float
    gain: Estimate  # in the model's loss, over a constant prediction
    ranking_gain: Estimate  # the same in how it orders the rows, which poor calibration and outliers cannot spoil
    falls: Mapping[Block, dict[str, Estimate]]  # in each score
    by_class: Mapping[Block, Array]  # empty for fewer than three classes
    shortcut_failure: Unavailable | None


@dataclass(frozen=True)
class Subjects:
    """The model or its cross-fitted copies, each with rows that it has not seen."""

    folds: list[tuple[Model, Rows]]
    first: Split  # the first one's


def subjects(problem: Problem, workers: Workers) -> Subjects:
    work = problem.settings.work
    if problem.unseen == "cross_fit":
        splits = [Split(thinned(problem, s.train, COPY_ROWS * work.refit_rows), s.test) for s in cross_fitting(problem)]
        models = _cross_fitted(problem, splits, workers)
    else:
        splits, models = [Split(problem.training_positions, problem.data_positions)], [problem.model]
    tested = [scored_rows(problem, split.test, work.scored_rows // len(splits)) for split in splits]
    return Subjects(list(zip(models, tested, strict=True)), splits[0])


def measure_reliance(problem: Problem, scored: Subjects, workers: Workers) -> tuple[Measured, Measured | None]:
    """For each variable: on unseen rows, and on training rows if there are any."""
    work, split, singles = problem.settings.work, scored.first, [(name,) for name in problem.position_of]
    held_out = _shuffled(problem, scored.folds, singles, work.repeats, workers, "Shuffling features")
    if held_out.shortcut_failure:
        log_failure(SLOW_PATH, held_out.shortcut_failure)
    # At the held-out rows' class rates, so that the two sets of scores can be compared.
    real = split.train[problem.real_weight[split.train] > 0]
    if not len(real) or not problem.real_weight[split.test].all():
        return held_out, None
    reweighted = replace(problem, rows=replace(problem.rows, weight=problem.rows.weight * problem.real_weight))
    rows = scored_rows(reweighted, real, min(TRAINING_ROWS, work.scored_rows))
    # Only a wide gap from the held-out rows is ever reported, so the first repeats will do.
    seen, repeats = [(scored.folds[0][0], rows)], min(TRAINING_REPEATS, Stopping.of(problem, rows).first_repeats)
    return held_out, _shuffled(problem, seen, singles, repeats, workers, "Shuffling training rows")


def shuffled_together(
    held_out: Measured, problem: Problem, scored: Subjects, groups: Sequence[Block], workers: Workers
) -> Measured:
    """Under the same shuffles as the single variables."""
    if not groups:
        return held_out
    found = _shuffled(problem, scored.folds, groups, problem.settings.work.repeats, workers, "Shuffling groups")
    return replace(held_out, falls={**held_out.falls, **found.falls})


def _shuffled(
    problem: Problem,
    folds: list[tuple[Model, Rows]],
    blocks: Sequence[Block],
    repeats: int,
    workers: Workers,
    label: str,
) -> Measured:
    columns, by_class = [problem.columns(block) for block in blocks], len(problem.class_names) > 2
    runs = []
    for model, rows in folds:
        donors, stopping = draw_donors(rows.weight, repeats, problem.settings.seed), Stopping.of(problem, rows)
        runs.append(
            permute(
                model,
                rows,
                columns,
                problem.scorers,
                donors,
                workers,
                stopping=stopping,
                by_class=by_class,
                label=label,
            )
        )
    return _pooled(problem, list(blocks), runs)


def _cross_fitted(problem: Problem, splits: list[Split], workers: Workers) -> list[Model]:
    copies = run_jobs(problem, [partial(_copy, split=split) for split in splits], workers, "Cross-fitting copies")
    if failure := next((copy for copy in copies if isinstance(copy, Unavailable)), None):
        why = f" Retraining failed with {failure.message or failure.cause}" if failure.cause else ""
        error = InputError(CANNOT_CROSS_FIT + (UNLIKE_COPY if failure.reason == "copy_differs" else why))
        error.add_note(failure.trace)
        raise error
    return copies


def _copy(problem: Problem, split: Split) -> Model:
    rows, tried = problem.rows.take(split.train), scored_rows(problem, split.test, 2000)
    copy = train_copy(problem, rows, problem.settings.seed, COPY_TREES * problem.settings.work.refit_trees)
    prove(problem, copy, rows, tried, predictions(copy, tried))
    return copy


def _pooled(problem: Problem, blocks: list[Block], folds: list[Permuted]) -> Measured:
    scorers, loss = [fold.scorer for fold in folds], problem.model.family.name
    shares = np.array([scorer.truth.weight.sum() for scorer in scorers])
    shares /= shares.sum()

    def averaged(scores: list[dict[str, float]]) -> dict[str, float]:
        return {name: float(shares @ [one[name] for one in scores]) for name in scores[0]}

    by_block = dict(zip(blocks, zip(*(fold.blocks for fold in folds), strict=True), strict=True))
    constant_scores = averaged([scorer.constant_scores(problem.loss.scale) for scorer in scorers])
    return Measured(
        n_rows=sum(len(scorer.baseline) for scorer in scorers),
        scores=averaged([fold.scores(problem.loss.scale) for fold in folds]),
        constant_scores=constant_scores,
        constant_loss=max(constant_scores[loss], 1e-300),
        tempered_loss=float(shares @ [scorer.tempered_loss() for scorer in scorers]),
        gain=pooled([scorer.gain_over_constant(loss) for scorer in scorers], shares),
        ranking_gain=pooled([scorer.ranking_gain() for scorer in scorers], shares),
        falls={
            block: {name: pooled([part.falls[name] for part in parts], shares) for name in parts[0].falls}
            for block, parts in by_block.items()
        },
        by_class={
            block: shares @ np.array([part.by_class for part in parts])
            for block, parts in by_block.items()
            if parts[0].by_class is not None
        },
        shortcut_failure=next(filter(None, (fold.shortcut_failure for fold in folds)), None),
    )
