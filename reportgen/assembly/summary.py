"""The report's account of the study as a whole: rows, scores, correlations, sampling and provenance."""

import os
import platform
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib import metadata

import numpy as np

from reportgen.assembly.findings import Findings
from reportgen.errors import InputError
from reportgen.problem.problem import Problem
from reportgen.reliance.held_out import COPY_ROWS, COPY_TREES
from reportgen.reliance.splits import Split, thinned
from reportgen.report.results import Correlation, Fact, Note, Provenance, Scores, Study

MOST_CORRELATED = 100
MOST_UNGROUPED = 20
LIBRARIES = ("feature-reportgen", "scikit-learn", "numpy", "pandas", "scipy", "numba", "shap")


@dataclass(frozen=True)
class Fingerprints:
    model: str | None
    model_from_file: bool
    data: str
    data_file: str | None
    training: str | None
    columns: list[str]


def study(findings: Findings) -> Study:
    problem, information = findings.problem, findings.information
    final = problem.model.explainable.final
    return Study(
        model=final.title,
        target=problem.target,
        task=problem.task,
        classes=problem.class_names,
        positive_class=problem.class_names[1] if problem.task == "binary" else None,
        unseen=problem.unseen,
        data_rows=len(problem.data_positions),
        training_rows=problem.n_training,
        reference_rows=len(information.rows),
        scored_rows=findings.held_out.n_rows,
        units=information.units.kind,
        unit_count=problem.rows.n_units,
        unit_column=information.units.column,
        units_declared=information.units.declared,
        has_shares=findings.has_shares,
    )


def scores(findings: Findings) -> Scores:
    """A disagreement is a feature that clearly counts in the smooth loss but not in another score, or the reverse."""
    held_out, disagreements = findings.held_out, []
    for variable, falls in zip(findings.problem.variables, held_out.falls, strict=False):
        clear = [fall.value > 2 * fall.reach for fall in falls.values()]
        if any(clear) and any(fall.low <= 0 for fall in falls.values()):
            disagreements.append(variable.name)
    return Scores(
        loss=findings.loss,
        scoring=findings.scoring,
        constant_loss=findings.constant_loss,
        held_out=held_out.scores,
        training=findings.training.scores if findings.training else {},
        constant=held_out.constant_scores,
        disagreements=disagreements,
    )


def correlation(findings: Findings) -> Correlation | None:
    """Group by group, and then the other variables if there are few."""
    information = findings.information
    place = {variable: i for i, variable in enumerate(information.order)}
    groups = sorted(information.groups, key=lambda pair: -pair[1].estimate)
    shown = [v for group, _ in groups for v in sorted(group.members, key=lambda v: place[v])][:MOST_CORRELATED]
    if len(shown) < 2:
        return None
    if len(place) <= MOST_UNGROUPED:
        shown += [variable for variable in place if variable not in shown]
    percent = np.rint(100 * information.correlation[np.ix_(shown, shown)]).astype(int).tolist()
    return Correlation(names=[findings.problem.variables[v].name for v in shown], percent=percent)


def sampling_notes(findings: Findings, split: Split, refitted: bool) -> list[Note]:
    problem, work = findings.problem, findings.problem.settings.work
    counts = {"reference_sampled": (len(findings.information.rows), len(problem.rows))}
    if problem.time is None or problem.unseen != "cross_fit":
        counts["scored_sampled"] = (findings.held_out.n_rows, len(problem.data_positions))
    if problem.unseen == "cross_fit":
        counts["copies_sampled"] = (len(thinned(problem, split.train, COPY_ROWS * work.refit_rows)), len(split.train))
        counts["copies_trees"] = (COPY_TREES * work.refit_trees, problem.model.explainable.final.forest_size())
    if refitted:
        counts["refit_sampled"] = (len(thinned(problem, split.train, work.refit_rows)), len(split.train))
        counts["refit_trees"] = (work.refit_trees, problem.model.explainable.final.forest_size())
    return [Note(code=code, facts={"used": used, "of": of}) for code, (used, of) in counts.items() if used < 0.99 * of]


def provenance(problem: Problem, fingerprints: Fingerprints, created: str) -> Provenance:
    settings = problem.settings
    recorded: dict[str, Fact] = {
        "seed": settings.seed,
        "margin": settings.margin,
        "effort": settings.effort,
        "repeats": settings.work.repeats,
        "scoring": settings.scoring,
        "group_threshold": settings.group_threshold,
        "entity": problem.entity,
        "time": problem.time,
        "weighted": problem.weight_scale is not None,
    }
    versions = {"python": platform.python_version()} | {name: metadata.version(name) for name in LIBRARIES}
    return Provenance(
        created=created,
        model_sha256=fingerprints.model,
        model_from_file=fingerprints.model_from_file,
        data_sha256=fingerprints.data,
        data_file_sha256=fingerprints.data_file,
        training_sha256=fingerprints.training,
        hashed_columns=fingerprints.columns,
        settings=recorded,
        versions=versions | problem.model.explainable.final.versions(),
    )


def creation_time() -> str:
    epoch = os.environ.get("SOURCE_DATE_EPOCH")
    try:
        moment = datetime.fromtimestamp(int(epoch), UTC) if epoch else datetime.now(UTC)
    except (ValueError, OverflowError, OSError) as error:
        raise InputError(f"SOURCE_DATE_EPOCH must be a whole number of seconds, not {epoch!r}.") from error
    return moment.strftime("%Y-%m-%dT%H:%M:%SZ")
