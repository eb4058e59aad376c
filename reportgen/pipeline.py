"""The order of the stages."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar

from reportgen.assembly import dropping, noise, summary
from reportgen.assembly.features import Extras, features
from reportgen.assembly.findings import Findings
from reportgen.assembly.trust import check_context
from reportgen.checks import identifier, overfit, run_checks, segment_divergence
from reportgen.cluster import connect
from reportgen.errors import Unavailable
from reportgen.information.study import study_information
from reportgen.parallel import Workers, single_threaded
from reportgen.problem.problem import Problem
from reportgen.reliance.attribution import ShapSummary, built_in_importance
from reportgen.reliance.held_out import measure_reliance
from reportgen.reliance.retraining import Retrained, retrain
from reportgen.reliance.splits import scored_rows
from reportgen.report.document import Report
from reportgen.report.logo import logo_uri
from reportgen.report.results import Group, GroupRefits, Shap

Result = TypeVar("Result")


class Skips(dict[str, str]):
    """Runs the diagnostics that may be unavailable, and keeps the reason for each that was."""

    def attempt(self, section: str, diagnostic: Callable[..., Result], *arguments: Any) -> Result | None:
        try:
            return diagnostic(*arguments)
        except Unavailable as unavailable:
            self[section] = unavailable.reason
            return None


def analyse(problem: Problem, fingerprints: summary.Fingerprints) -> Report:
    settings = problem.settings
    created, logo = summary.creation_time(), logo_uri(settings.logo)
    with connect(settings.scheduler) as cluster, single_threaded():
        workers = Workers(settings.n_jobs, settings.progress, cluster)
        information = study_information(problem, workers)
        problem = replace(problem, rows=replace(problem.rows, units=information.unit_of_row))
        blocks = [variable.columns for variable in problem.variables]
        groups = [tuple(name for v in group.members for name in blocks[v]) for group, _ in information.groups]
        findings = Findings(problem, information, *measure_reliance(problem, groups, workers))
        parts = _diagnostics(findings, blocks + groups, workers)
    return Report(
        title=settings.title,
        author=settings.author,
        logo=logo,
        labels=dict(settings.labels),
        margin=settings.margin,
        study=summary.study(findings),
        correlation=summary.correlation(findings),
        scores=summary.scores(findings),
        provenance=summary.provenance(problem, fingerprints, created),
        **parts,
    )


def _diagnostics(findings: Findings, blocks: list[tuple[str, ...]], workers: Workers) -> dict[str, Any]:
    problem, information, skips = findings.problem, findings.information, Skips()
    n_variables = len(problem.variables)
    # The noise floor parts only two verdicts that are both kept, so what to drop is known before any refit.
    context = check_context(findings, None)
    unsafe = segment_divergence.check(context).features
    provisional = findings.decisions()
    candidates = dropping.drop_candidates(findings, provisional, unsafe)
    trials = dropping.group_trials(findings, provisional)
    memorises = overfit.check(context).status == "flagged" or any(map(findings.is_memorised, range(n_variables)))
    dropped = [frozenset(candidates), *(variables for trial in trials.values() for variables in vars(trial).values())]
    retrained = retrain(problem, blocks, dropped, memorises, workers)

    runs = skips.attempt("noise_floor", noise.probe_runs, retrained)
    floor = noise.noise_floor(runs) if runs else None
    decisions = findings.decisions(floor.held_out[findings.loss] if floor else 0.0)
    spread_over = scored_rows(problem, problem.training_positions if problem.n_training else problem.data_positions).X
    built_in = skips.attempt("built_in", built_in_importance, problem.model, spread_over, blocks[:n_variables])
    shap = skips.attempt("shap", _shap, retrained)
    extras = Extras(built_in or {}, floor, noise.retraining_spread(runs) if runs else None, shap)
    refits = {
        g: skips.attempt("group_refits", dropping.group_refits, findings, retrained, trial)
        for g, trial in trials.items()
    }
    whole = skips.attempt("safe_to_drop", retrained.without, frozenset())
    if findings.training is None:
        skips["training_rows"] = "no_training_rows"
    leaves = skips.attempt("larger_leaves", noise.larger_leaves, findings, retrained)
    private = identifier.private_variables(information.values, len(problem.rows), information.entity_column)
    return {
        "features": features(findings, decisions, extras, private),
        "groups": [_group(findings, g, shap, refits.get(g)) for g in range(len(information.groups))],
        "noise_floor": floor,
        "larger_leaves": leaves,
        "shap": Shap(rows=shap.rows, trees=shap.trees) if shap else None,
        "safe_to_drop": skips.attempt("safe_to_drop", dropping.safe_to_drop, findings, retrained, candidates),
        "checks": run_checks(check_context(findings, whole.scores[findings.loss] if whole else None)),
        "notes": problem.notes + summary.sampling_notes(findings, retrained.split, whole is not None),
        "skipped": skips,
    }


def _shap(retrained: Retrained) -> ShapSummary:
    if isinstance(retrained.shap, Unavailable):
        raise retrained.shap
    return retrained.shap


def _group(findings: Findings, number: int, shap: ShapSummary | None, refits: GroupRefits | None) -> Group:
    grouping, worth = findings.information.groups[number]
    block = len(findings.problem.variables) + number
    metrics = {name: fall.interval() for name, fall in findings.held_out.falls[block].items()}
    return Group(
        name=findings.group_names[number],
        members=[findings.problem.variables[v].name for v in grouping.members],
        lead=findings.problem.variables[findings.best_member(grouping.members)].name,
        declared=grouping.name is not None,
        sensitive_to_threshold=grouping.sensitive,
        holds_information=findings.holds_information(number),
        share=worth.interval if findings.information.has_skill else None,
        importance=metrics[findings.scoring],
        metrics=metrics,
        shap=shap.means[block] if shap else None,
        refits=refits,
    )
