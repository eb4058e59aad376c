"""What the probe refits say: the noise floor, how ranks vary with retraining, and the effect of larger leaves."""

import numpy as np

from reportgen.assembly.findings import Findings
from reportgen.errors import Unavailable
from reportgen.reliance.probes import HAS_FEW_VALUES, PROBE_LEVELS, Probed
from reportgen.reliance.retraining import Retrained
from reportgen.report.results import Fit, LargerLeaves, NoiseFloor, Retraining

N_PROBES = len(PROBE_LEVELS)


def probe_runs(retrained: Retrained) -> list[Probed]:
    if isinstance(retrained.probes, Unavailable):
        raise retrained.probes
    return retrained.probes


def noise_floor(runs: list[Probed]) -> NoiseFloor:
    # On the scale of the model's own chart, whose bars add up to 1 without the probes.
    built_in = {
        kind: np.array([run.built_in[kind][-N_PROBES:] / (run.built_in[kind][:-N_PROBES].sum() or 1) for run in runs])
        for kind in runs[0].built_in
        if all(kind in run.built_in for run in runs)
    }
    return NoiseFloor(
        refits=len(runs),
        probes=N_PROBES,
        held_out={name: max(0, *(run.noise[name] for run in runs)) for name in runs[0].noise},
        built_in={kind: probes.max() for kind, probes in built_in.items()},
        built_in_few_values={kind: probes[:, HAS_FEW_VALUES].max() for kind, probes in built_in.items()},
    )


def retraining_spread(runs: list[Probed]) -> list[Retraining]:
    importances = np.array([run.held_out for run in runs])
    ranks = 1 + np.argsort(np.argsort(-importances, axis=1, kind="stable"), axis=1)
    return [
        Retraining(low=values.min(), high=values.max(), best_rank=int(places.min()), worst_rank=int(places.max()))
        for values, places in zip(importances.T, ranks.T, strict=True)
    ]


def larger_leaves(findings: Findings, retrained: Retrained) -> LargerLeaves:
    if isinstance(retrained.larger_leaves, Unavailable):
        raise retrained.larger_leaves
    small, large, after = retrained.larger_leaves

    def fit(size: float, run: Probed) -> Fit:
        noise = run.training_noise / findings.constant_loss
        return Fit(leaf_size=size, training=run.training_scores, held_out=run.scores, noise=noise)

    return LargerLeaves(before=fit(small, probe_runs(retrained)[0]), after=fit(large, after))
