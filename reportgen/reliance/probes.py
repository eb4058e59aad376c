"""A refit on resampled rows with columns of random numbers added: what pure noise scores in this model."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from reportgen.arrays import Array
from reportgen.errors import Unavailable, calling
from reportgen.models.model import Model
from reportgen.models.structure import members
from reportgen.options import Score
from reportgen.parallel import Workers
from reportgen.problem.problem import Problem, Rows
from reportgen.reliance.attribution import built_in_importance
from reportgen.reliance.permutation import Permuted, draw_donors, permute
from reportgen.reliance.splits import Split, scored_rows, thinned, train_copy
from reportgen.reliance.stopping import Stopping
from reportgen.sampling import stream

# How many values each probe takes; 0 is a different one in every row. No column of the user's can have these names.
PROBES = {f"\0probe {i}": levels for i, levels in enumerate((0, 0, 2, 6))}
HAS_FEW_VALUES = np.array(list(PROBES.values())) > 0
KEPT_UNITS = 0.8
REPEATS = 4
RANKING_ROWS = 2_000
TRAINING_ROWS = 2_000

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Probed:
    importances: Mapping[str, float]  # each variable's, by the report's main score
    noise: dict[str, float]  # the best probe's, by each score
    built_in: dict[str, Array]  # each probe's, on the scale of the model's own chart, whose bars add up to 1
    scores: dict[str, float]
    training_scores: dict[str, float]
    training_noise: float  # the most that a probe seems to be worth on training rows, in the model's loss
    leaf_size: float


def _with_probes(rows: Rows, rng: np.random.Generator) -> Rows:
    draws = {
        name: rng.integers(0, n, len(rows)) / (n - 1) if n else rng.random(len(rows)) for name, n in PROBES.items()
    }
    return replace(rows, X=rows.X.assign(**draws))


def probe_refit(problem: Problem, split: Split, number: int, changes: dict[str, float] | None = None) -> Probed:
    """`changes` sets the leaf size; such a refit only measures noise, and ranks nothing."""
    work, seed, loss = problem.settings.work, problem.settings.seed, problem.model.family.name
    rng = stream(seed, "probes", number)
    kept = (rng.random(problem.rows.n_units) < KEPT_UNITS)[problem.rows.units[split.train]]
    kept[np.unique(problem.rows.strata[split.train], return_index=True)[1]] = True
    train = _with_probes(problem.rows.take(thinned(problem, split.train[kept], work.refit_rows, number)), rng)
    test = _with_probes(scored_rows(problem, split.test), rng)
    model = train_copy(problem, train, seed + number, work.refit_trees, n_probes=len(PROBES), changes=changes)
    probes = {name: (name,) for name in PROBES}
    variables = {variable.name: variable.columns for variable in problem.variables}

    def shuffled(rows: Rows, blocks: Mapping[str, Sequence[str]], scores: Sequence[Score], seed: int) -> Permuted:
        stopping = Stopping.of(problem, rows)
        # The noise floor needs the main chart's rows, and its precision. For the rest, the first repeats will do.
        donors = draw_donors(rows.weight, REPEATS if rows is test else min(REPEATS, stopping.first_repeats), seed)
        with calling(model.final.estimator, "predict", "refit_failed"):
            return permute(model, rows, list(blocks.values()), scores, donors, Workers(), stopping=stopping)

    held = shuffled(test, probes, problem.scorers, seed + number)
    # Every refit is ranked on the same rows and shuffles, so that only the retraining differs.
    some = test.sample(np.arange(len(test)), RANKING_ROWS, stream(seed, "ranking rows"))
    ranked = [] if changes else shuffled(some, variables, [problem.scorer], seed).blocks
    seen = train.sample(np.arange(len(train)), TRAINING_ROWS, rng)
    trained = shuffled(seen, probes, problem.scorers, seed)
    # Members of a stack that pick their columns by name never see the probes.
    if members(model.final.estimator) and not any(block.falls[loss].value for block in trained.blocks):
        raise Unavailable("probes_blocked")
    return Probed(
        importances={name: block.falls[problem.scoring].value for name, block in zip(variables, ranked, strict=False)},
        noise={name: max(block.falls[name].value for block in held.blocks) for name in held.blocks[0].falls},
        built_in=_built_in_of_probes(model, seen, variables),
        scores=held.scores(problem.loss.scale),
        training_scores=trained.scores(problem.loss.scale),
        training_noise=max(block.falls[loss].value for block in trained.blocks),
        leaf_size=(model.final.leaf_setting() or ("", 0))[1],
    )


def _built_in_of_probes(model: Model, rows: Rows, variables: Mapping[str, Sequence[str]]) -> dict[str, Array]:
    try:
        kinds = built_in_importance(model, rows.X, {**variables, **{name: (name,) for name in PROBES}})
    except Unavailable as why:
        log.debug("The probes have no built-in importance: %s %s", why.reason, why.trace)
        return {}
    return {
        kind: np.array([bars[name] for name in PROBES]) / (np.sum([bars[name] for name in variables]) or 1)
        for kind, bars in kinds.items()
    }
