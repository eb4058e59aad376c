"""Handing the evidence to the checks."""

from reportgen.assembly.findings import Findings
from reportgen.checks.context import Context, Subject
from reportgen.report.results import Interval

RANKING_STANDARD_ERRORS = 2.33


def check_context(findings: Findings, refit_loss: float | None) -> Context:
    """`refit_loss` is the smooth loss, on unseen rows, of a copy that was trained here."""
    information, problem, constant = findings.information, findings.problem, findings.constant_loss
    n_variables = len(problem.variables)

    def subject(name: str, block: int, members: list[int], confirmed: bool, share: Interval) -> Subject:
        relatives = dict.fromkeys(other for member in members for other in information.kinship.relatives[member])
        outside = [other for other in relatives if other not in members]
        reliance = findings.reliance(block).interval(findings.explained)
        return Subject(name, members, share if confirmed else None, reliance, outside)

    ranking = findings.held_out.ranking_gain
    training = findings.training
    return Context(
        problem=problem,
        values=information.values,
        positions=information.sample,
        variables=[
            subject(variable.name, v, [v], findings.is_confirmed(found.own), found.own.interval)
            for v, (variable, found) in enumerate(zip(problem.variables, information.variables, strict=True))
        ],
        groups=[
            subject(name, n_variables + g, group.members, findings.is_confirmed(worth), worth.interval)
            for g, (name, (group, worth)) in enumerate(zip(findings.group_names, information.groups, strict=True))
        ],
        correlation=information.correlation,
        leaks={v: (leak.explained, leak.through_missingness) for v, leak in information.leaks.items()},
        entity_column=information.entity_column,
        has_entities=information.units.kind == "entities",
        data_has_signal=findings.has_shares,
        held_out_gain=findings.held_out.gain.interval(constant),
        training_gain=training.gain.interval(max(training.constant_scores[findings.loss], 1e-300))
        if training
        else None,
        refit_gain=None if refit_loss is None else 1 - refit_loss / constant,
        reference_gain=information.explained_loss / constant,
        ranks_better_than_chance=bool(ranking.value > RANKING_STANDARD_ERRORS * ranking.variance**0.5),
        predicted_by=information.kinship.predicted_by,
    )
