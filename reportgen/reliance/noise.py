"""What the probe refits say: the noise floor, how ranks vary with retraining, and the effect of larger leaves."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np

from reportgen.errors import Unavailable
from reportgen.problem.problem import Problem
from reportgen.reliance.probes import HAS_FEW_VALUES, PROBES, Probed, probe_refit
from reportgen.reliance.refits import Job
from reportgen.reliance.splits import Split
from reportgen.report.results import Fit, LargerLeaves, NoiseFloor, Retraining

# A larger leaf is this many times the model's, and at least this part of the rows, within these limits.
# Checked on the churn recipe of tests/test_published_figures.py.
LEAF_GROWTH, LEAF_PART, LEAF_LIMITS = 3, 0.01, (5, 200)


@dataclass(frozen=True)
class Noise:
    floor: NoiseFloor
    retraining: Mapping[str, Retraining]
    first_run: Probed


def summarise_probes(runs: list[Probed]) -> Noise:
    built_in = {
        kind: np.array([run.built_in[kind] for run in runs])
        for kind in runs[0].built_in
        if all(kind in run.built_in for run in runs)
    }
    floor = NoiseFloor(
        refits=len(runs),
        probes=len(PROBES),
        held_out={name: max(0, *(run.noise[name] for run in runs)) for name in runs[0].noise},
        built_in={kind: probes.max() for kind, probes in built_in.items()},
        built_in_few_values={kind: probes[:, HAS_FEW_VALUES].max() for kind, probes in built_in.items()},
    )
    importances = np.array([list(run.importances.values()) for run in runs])
    ranks = 1 + np.argsort(np.argsort(-importances, axis=1, kind="stable"), axis=1)
    retraining = {
        name: Retraining(low=values.min(), high=values.max(), best_rank=int(places.min()), worst_rank=int(places.max()))
        for name, values, places in zip(runs[0].importances, importances.T, ranks.T, strict=True)
    }
    return Noise(floor, retraining, runs[0])


def larger_leaves_job(problem: Problem, split: Split, noise: Noise | Unavailable, memorises: bool) -> Job | Unavailable:
    """The first probe refit again, with larger leaves."""
    setting = problem.model.final.leaf_setting()
    if not setting or not memorises:
        return Unavailable("no_memorising" if setting else "no_leaves")
    if isinstance(noise, Unavailable):
        return noise
    n_rows = min(len(split.train), problem.settings.work.refit_rows)
    larger = int(max(LEAF_GROWTH * setting[1], np.clip(n_rows * LEAF_PART, *LEAF_LIMITS)))
    return partial(probe_refit, split=split, number=0, changes={setting[0]: larger})


def larger_leaves(
    noise: Noise | Unavailable, after: Probed | Unavailable, constant_loss: float
) -> LargerLeaves | Unavailable:
    if isinstance(after, Unavailable):
        return after
    assert isinstance(noise, Noise)

    def fit(run: Probed) -> Fit:
        worth = run.training_noise / constant_loss
        return Fit(leaf_size=run.leaf_size, training=run.training_scores, held_out=run.scores, noise=worth)

    return LargerLeaves(before=fit(noise.first_run), after=fit(after))
