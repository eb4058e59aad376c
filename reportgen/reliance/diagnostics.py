"""The model's own importances, SHAP, the probe refits and a plain copy: all that needs no verdict, as one batch."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from reportgen.errors import Unavailable
from reportgen.parallel import Workers
from reportgen.problem.problem import Problem
from reportgen.reliance.attribution import BuiltIn, ShapSummary, built_in_importance, shap_summary
from reportgen.reliance.noise import Noise, summarise_probes
from reportgen.reliance.probes import probe_refit
from reportgen.reliance.refits import Copy, Job, attempt, refit_job, run_jobs
from reportgen.reliance.splits import Split, refit_split, scored_rows

TRACED_ROWS = 3_000


@dataclass(frozen=True)
class Diagnostics:
    split: Split  # that all refits share
    built_in: BuiltIn | Unavailable
    shap: ShapSummary | Unavailable
    noise: Noise | Unavailable
    whole: Copy | Unavailable  # retrained with every column


def diagnose_model(problem: Problem, workers: Workers) -> Diagnostics:
    split = refit_split(problem)
    # The longest first, so that no core is left waiting for one at the end.
    jobs: list[Job] = [_shap]
    jobs += [partial(probe_refit, split=split, number=n) for n in range(problem.settings.work.probe_refits)]
    shap, *probes, whole = run_jobs(problem, [*jobs, refit_job(split, ())], workers, "Refitting the model")
    failure = next((one for one in (whole, *probes) if isinstance(one, Unavailable)), None)
    return Diagnostics(split, attempt(problem, _built_in), shap, failure or summarise_probes(probes), whole)


def _columns(problem: Problem) -> dict[str, tuple[str, ...]]:
    return {variable.name: variable.columns for variable in problem.variables}


def _built_in(problem: Problem) -> BuiltIn:
    rows = scored_rows(problem, problem.training_positions if problem.n_training else problem.data_positions)
    return built_in_importance(problem.model, rows.X, _columns(problem))


def _shap(problem: Problem) -> ShapSummary:
    rng = np.random.default_rng(problem.settings.seed)
    rows = np.sort(rng.permutation(problem.data_positions)[:TRACED_ROWS])
    return shap_summary(problem.model, problem.rows.take(rows).X, _columns(problem), problem.settings.work.shap_rows)
