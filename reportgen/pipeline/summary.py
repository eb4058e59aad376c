"""The report's account of the study as a whole: rows, scores, correlations and sampling."""

from collections.abc import Sequence

import numpy as np

from reportgen.decisions.scores import disagree, headline, worth_showing
from reportgen.errors import available
from reportgen.evidence import Evidence, GroupEvidence
from reportgen.information import Information
from reportgen.pipeline.joining import Measurements
from reportgen.reliance.held_out import COPY_ROWS, COPY_TREES
from reportgen.reliance.splits import thinned
from reportgen.report.results import Correlation, Note, Scores, Study

MOST_CORRELATED = 100
MOST_UNGROUPED = 20


def study(measured: Measurements, evidence: Evidence) -> Study:
    problem, information = measured.problem, measured.information
    return Study(
        model=problem.model.final.title,
        target=problem.target,
        task=problem.model.family.task,
        loss=problem.loss,
        classes=problem.class_names,
        positive_class=problem.class_names[problem.positive] if len(problem.class_names) == 2 else None,
        unseen=problem.unseen,
        data_rows=len(problem.data_positions),
        training_rows=problem.n_training,
        reference_rows=information.n_rows,
        scored_rows=measured.held_out.n_rows,
        units=information.units.kind,
        unit_count=problem.rows.n_units,
        unit_column=information.units.column,
        units_declared=information.units.declared,
        has_shares=evidence.has_shares,
    )


def scores(measured: Measurements) -> Scores:
    problem, held_out = measured.problem, measured.held_out
    chosen = problem.scoring if problem.settings.scoring else None
    shown = worth_showing(held_out.scores, problem.scoring)
    return Scores(
        loss=measured.loss,
        scoring=problem.scoring,
        headline=headline(chosen, problem.model.familiar_scores, held_out.constant_scores),
        shown=shown,
        constant_loss=held_out.constant_loss,
        skill=held_out.gain.interval(held_out.constant_loss),
        held_out=held_out.scores,
        training=measured.training.scores if measured.training else {},
        constant=held_out.constant_scores,
        disagreements=[name for name in problem.position_of if disagree(held_out.falls[name,], shown)],
    )


def correlation(information: Information, found: Sequence[GroupEvidence]) -> Correlation | None:
    """Group by group, and then the other variables if there are few."""
    place = {name: i for i, name in enumerate(information.similarity_order)}
    groups = sorted(found, key=lambda group: -group.share.estimate)
    shown = [name for group in groups for name in sorted(group.members, key=lambda name: place[name])][:MOST_CORRELATED]
    if len(shown) < 2:
        return None
    if len(place) <= MOST_UNGROUPED:
        shown += [name for name in place if name not in shown]
    positions = list(map(list(information.variables).index, shown))
    percent = np.rint(100 * information.correlation[np.ix_(positions, positions)]).astype(int).tolist()
    return Correlation(names=shown, percent=percent)


def notes(measured: Measurements) -> list[Note]:
    problem, work, train = measured.problem, measured.problem.settings.work, measured.diagnostics.split.train
    trees = problem.model.final.forest_size()
    counts = {"reference_sampled": (measured.information.n_rows, int(np.count_nonzero(problem.real_weight)))}
    if problem.time is None or problem.unseen != "cross_fit":
        counts["scored_sampled"] = (measured.held_out.n_rows, len(problem.data_positions))
    if problem.unseen == "cross_fit":
        counts["copies_sampled"] = (len(thinned(problem, train, COPY_ROWS * work.refit_rows)), len(train))
        counts["copies_trees"] = (COPY_TREES * work.refit_trees, trees)
    if available(measured.diagnostics.whole):
        counts["refit_sampled"] = (len(thinned(problem, train, work.refit_rows)), len(train))
        counts["refit_trees"] = (work.refit_trees, trees)
    sampled = [
        Note(code=code, facts={"used": used, "of": of}) for code, (used, of) in counts.items() if used < 0.99 * of
    ]
    failure = measured.held_out.shortcut_failure
    return [
        *problem.notes,
        *sampled,
        *([Note(code="shortcut_failed", facts={"cause": failure.cause})] if failure else []),
    ]
