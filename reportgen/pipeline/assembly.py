"""Evidence and decisions, copied into a Report. Nothing is measured here, and no rule is written here."""

from collections.abc import Mapping

from reportgen.decisions import actions
from reportgen.decisions.removal import safe_to_drop
from reportgen.decisions.verdicts import Ruling, holds_information
from reportgen.documents import Report
from reportgen.errors import Unavailable, available
from reportgen.evidence import Evidence, GroupEvidence
from reportgen.logs import log_failure
from reportgen.pipeline import summary
from reportgen.pipeline.features import features
from reportgen.pipeline.follow_up import FollowUp
from reportgen.pipeline.joining import Measurements
from reportgen.report.results import Action, Check, Group, Provenance, Shap


def assemble(
    measured: Measurements,
    evidence: Evidence,
    rulings: Mapping[str, Ruling],
    checks: Mapping[str, Check],
    further: FollowUp,
    origin: Provenance,
    logo: str | None,
) -> Report:
    settings, diagnostics = measured.problem.settings, measured.diagnostics
    trials, whole = available(further.trials), available(diagnostics.whole)
    noise, shap = available(diagnostics.noise), available(diagnostics.shap)
    removal = safe_to_drop(evidence, further.candidates, trials, whole.scores) if whole and trials is not None else None
    dropped = set(removal.drop if removal else ())
    action_of = {
        name: actions.action(variable, rulings[name], dropped, evidence.margin)
        for name, variable in evidence.variables.items()
    }
    skipped = _skipped(measured, further)
    return Report(
        title=settings.title,
        author=settings.author,
        logo=logo,
        labels=dict(evidence.brief.labels),
        margin=settings.margin,
        negligible=evidence.negligible,
        study=summary.study(measured, evidence),
        advice=actions.advice(evidence, set(action_of.values())),
        trust=actions.trust(checks),
        features=features(measured, evidence, rulings, action_of, further.shapes),
        groups=[_group(group, measured, evidence, action_of, further) for group in evidence.groups],
        correlation=summary.correlation(measured.information),
        scores=summary.scores(measured),
        noise_floor=noise.floor if noise else None,
        larger_leaves=available(further.larger_leaves),
        shap=Shap(rows=shap.rows, trees=shap.trees) if shap else None,
        safe_to_drop=removal,
        checks=list(checks.values()),
        skipped={section: why.reason for section, why in skipped.items()},
        causes={section: why.cause for section, why in skipped.items() if why.cause},
        notes=summary.notes(measured),
        provenance=origin,
    )


def _skipped(measured: Measurements, further: FollowUp) -> dict[str, Unavailable]:
    diagnostics = measured.diagnostics
    results = {
        "noise_floor": diagnostics.noise,
        "built_in": diagnostics.built_in,
        "shap": diagnostics.shap,
        "group_refits": next((one for one in further.group_refits.values() if isinstance(one, Unavailable)), None),
        "safe_to_drop": further.trials,
        "training_rows": measured.training
        or Unavailable("no_real_rows" if measured.problem.n_training else "no_training_rows"),
        "larger_leaves": further.larger_leaves,
    }
    skipped = {section: result for section, result in results.items() if isinstance(result, Unavailable)}
    for failure in {why.message: why for why in skipped.values() if why.cause}.values():
        sections = [section for section, why in skipped.items() if why.message == failure.message]
        log_failure(f"Skipped {', '.join(sections)}", failure)
    return skipped


def _group(
    group: GroupEvidence, measured: Measurements, evidence: Evidence, action_of: Mapping[str, Action], further: FollowUp
) -> Group:
    metrics = {name: fall.interval() for name, fall in measured.held_out.falls[group.members].items()}
    shap = available(measured.diagnostics.shap)
    return Group(
        name=group.name,
        members=list(group.members),
        lead=group.lead,
        action=actions.group_action(action_of[member] for member in group.members),
        declared=group.declared_as is not None,
        sensitive_to_threshold=group.sensitive_to_threshold,
        holds_information=holds_information(group, evidence),
        share=group.share.interval if evidence.has_shares else None,
        importance=metrics[measured.problem.scoring],
        metrics=metrics,
        shap=shap.means[group.members] if shap else None,
        refits=available(further.group_refits.get(group.name)),
    )
