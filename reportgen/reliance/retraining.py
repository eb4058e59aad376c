"""Every diagnostic that needs a refit, and SHAP, run as one batch of parallel jobs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from reportgen.arrays import Array
from reportgen.errors import Unavailable
from reportgen.parallel import Workers
from reportgen.problem.problem import Problem
from reportgen.reliance.attribution import Blocks, ShapSummary, shap_summary
from reportgen.reliance.held_out import score_names
from reportgen.reliance.probes import Probed, probe_refit
from reportgen.reliance.refits import Refitted, attempt, outputs_without
from reportgen.reliance.scoring import Scorer, smooth_loss
from reportgen.reliance.splits import Split, refit_split, scored_rows

Dropped = frozenset[int]
Job = tuple[Callable[..., Any], tuple[Any, ...]]
TRACED_ROWS = 3_000


@dataclass
class Retrained:
    problem: Problem
    split: Split
    workers: Workers
    shap: ShapSummary | Unavailable
    probes: list[Probed] | Unavailable
    larger_leaves: tuple[float, float, Probed] | Unavailable  # the leaf size before and after, and the refit
    outputs: dict[Dropped, Array | Unavailable] = field(default_factory=dict)

    def without(self, dropped: Dropped, against: Dropped = frozenset()) -> Refitted:
        """Raises Unavailable if this refit, or the one that it is set against, cannot be made."""
        if dropped not in self.outputs:
            job = (outputs_without, (self.split, dropped))
            self.outputs[dropped] = self.workers.spread(attempt, [job], self.problem)[0]
        whole, reduced = self.outputs[against], self.outputs[dropped]
        if isinstance(whole, Unavailable):
            raise whole
        if isinstance(reduced, Unavailable):
            raise reduced
        model, rows = self.problem.model, scored_rows(self.problem, self.split.test)
        scorer = Scorer(model, rows, whole, score_names(self.problem))
        return Refitted(scorer.scores(reduced), scorer.falls(reduced[None])[smooth_loss(model)])


def _shap(problem: Problem, blocks: Blocks) -> ShapSummary:
    rng = np.random.default_rng(problem.settings.seed)
    rows = np.sort(rng.permutation(problem.data_positions)[:TRACED_ROWS])
    return shap_summary(problem.model, problem.rows.take(rows).X, blocks, problem.settings.work.shap_rows)


def retrain(
    problem: Problem, blocks: Blocks, dropped: Sequence[Dropped], memorises: bool, workers: Workers
) -> Retrained:
    split, names, work = refit_split(problem), score_names(problem), problem.settings.work
    sets = list(dict.fromkeys([frozenset[int](), *dropped]))
    jobs: dict[Any, Job] = {"shap": (_shap, (blocks,))}
    jobs |= {number: (probe_refit, (split, names, number)) for number in range(work.probe_refits)}
    setting = problem.model.final.leaf_setting()
    if setting and memorises:
        larger = int(max(3 * setting[1], np.clip(min(len(split.train), work.refit_rows) / 100, 5, 200)))
        jobs["leaves"] = (probe_refit, (split, names, 0, {setting[0]: larger}))
    # The longest first, so that no core is left waiting for one at the end.
    jobs |= {variables: (outputs_without, (split, variables)) for variables in sorted(sets, key=len)}
    done = dict(
        zip(jobs, workers.spread(attempt, list(jobs.values()), problem, label="Refitting the model"), strict=True)
    )
    probes = [done[number] for number in range(work.probe_refits)]
    failure = next((one for one in (done[sets[0]], *probes) if isinstance(one, Unavailable)), None)
    leaves = done.get("leaves", Unavailable("no_memorising" if setting else "no_leaves"))
    if setting and not isinstance(leaves, Unavailable):
        leaves = failure or (setting[1], larger, leaves)
    outputs = {variables: done[variables] for variables in sets}
    return Retrained(problem, split, workers, done["shap"], failure or probes, leaves, outputs)
