"""A refit on resampled rows with columns of random numbers added: what pure noise scores in this model."""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from reportgen.arrays import Array
from reportgen.errors import Unavailable
from reportgen.models.structure import members
from reportgen.parallel import Workers
from reportgen.problem.problem import Problem, Rows
from reportgen.reliance.attribution import built_in_importance
from reportgen.reliance.permutation import draw_donors, permute
from reportgen.reliance.scoring import smooth_loss
from reportgen.reliance.splits import Split, scored_rows, thinned, train_copy
from reportgen.sampling import stream

# How many values each probe takes; 0 is a different one in every row.
PROBE_LEVELS = (0, 0, 2, 6)
HAS_FEW_VALUES = np.array(PROBE_LEVELS) > 0
KEPT_UNITS = 0.8
REPEATS = 4
RANKING_ROWS = 4_000
TRAINING_ROWS = 2_000


@dataclass(frozen=True)
class Probed:
    held_out: Array  # each variable's importance, by the report's main score
    noise: dict[str, float]  # the best probe's, by each score
    built_in: dict[str, Array]  # of the variables and then the probes
    scores: dict[str, float]
    training_scores: dict[str, float]
    training_noise: float  # the most that a probe seems to be worth on training rows, in the smooth loss


def _with_probes(rows: Rows, rng: np.random.Generator) -> Rows:
    draws = [rng.integers(0, n, len(rows)) / (n - 1) if n else rng.random(len(rows)) for n in PROBE_LEVELS]
    probes = {f"\0probe {i}": draw for i, draw in enumerate(draws)}
    return replace(rows, X=rows.X.assign(**probes))


def probe_refit(
    problem: Problem, split: Split, scores: list[str], number: int, changes: dict[str, float] | None = None
) -> Probed:
    work, seed = problem.settings.work, problem.settings.seed
    rng = stream(seed, "probes", number)
    kept = (rng.random(problem.rows.n_units) < KEPT_UNITS)[problem.rows.units[split.train]]
    kept[np.unique(problem.rows.strata[split.train], return_index=True)[1]] = True
    train = _with_probes(problem.rows.take(thinned(problem, split.train[kept], work.refit_rows, number)), rng)
    test = _with_probes(scored_rows(problem, split.test), rng)
    n_probes = len(PROBE_LEVELS)
    model = train_copy(problem, train, seed + number, work.refit_trees, n_probes=n_probes, changes=changes)
    probes = [(name,) for name in train.X.columns[-n_probes:]]
    blocks = [*(variable.columns for variable in problem.variables), *probes]
    held = permute(model, test, probes, scores, draw_donors(test.weight, REPEATS, seed + number), Workers())
    # The noise floor has to come from the rows that the main chart uses; for ranks, fewer will do.
    some = test.sample(np.arange(len(test)), RANKING_ROWS, rng)
    ranked = (
        []
        if changes
        else permute(
            model,
            some,
            blocks[:-n_probes],
            [problem.settings.scoring or scores[0]],
            draw_donors(some.weight, REPEATS, seed),
            Workers(),
        ).blocks
    )
    seen = train.sample(np.arange(len(train)), TRAINING_ROWS, rng)
    trained = permute(model, seen, probes, scores, draw_donors(seen.weight, REPEATS, seed), Workers())
    loss = smooth_loss(model)
    # Members of a stack that pick their columns by name never see the probes.
    if members(model.final.estimator) and not any(block.falls[loss].value for block in trained.blocks):
        raise Unavailable("probes_blocked")
    built_in = {}
    with suppress(Unavailable):
        built_in = built_in_importance(model, seen.X, blocks)
    return Probed(
        held_out=np.array([block.falls[problem.settings.scoring or loss].value for block in ranked]),
        noise={name: max(block.falls[name].value for block in held.blocks) for name in scores},
        built_in=built_in,
        scores=held.scorer.scores(),
        training_scores=trained.scorer.scores(),
        training_noise=max(block.falls[loss].value for block in trained.blocks),
    )
