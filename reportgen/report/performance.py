"""Whether one report's model is better or worse than another's."""

from math import hypot, sqrt
from typing import Literal

from reportgen.report.document import Report
from reportgen.report.results import Frozen, Interval, Number

Outcome = Literal["better", "worse", "within_chance", "no_interval", "other_target", "other_loss"]
Age = Literal["old", "new"]


class Performance(Frozen):
    """Judged by skill: the fraction of a constant's loss that the model removes on unseen rows."""

    outcome: Outcome
    old: Number
    new: Number
    change: Interval | None
    assumed_for: Age | None  # the report that records no uncertainty, and was given the other's
    metric: str | None  # the familiar score that both have
    metric_disagrees: bool


def performance(old: Report, new: Report) -> Performance:
    then, now = _skill(old), _skill(new)
    outcome: Outcome = "no_interval"
    change = None
    if _target(old) != _target(new):
        outcome = "other_target"
    elif _loss(old) != _loss(new):
        outcome = "other_loss"
    elif old.scores.skill or new.scores.skill:
        change = _difference(_skill_interval(old, new), _skill_interval(new, old))
        outcome = "worse" if change.high < 0 else "better" if change.low > 0 else "within_chance"
    before, after = old.scores.held_out, new.scores.held_out
    familiar = [name for name in (new.scores.headline, *new.scores.shown) if name != new.scores.loss]
    metric = next((name for name in familiar if name in before), None)
    if outcome == "other_target" or (outcome == "other_loss" and metric == "skill"):
        metric = None
    return Performance(
        outcome=outcome,
        old=then,
        new=now,
        change=change,
        assumed_for=None if not change else "old" if not old.scores.skill else None if new.scores.skill else "new",
        metric=metric,
        metric_disagrees=metric is not None and (after[metric] - before[metric]) * (now - then) < 0,
    )


def _target(report: Report) -> tuple[str, str, set[str]]:
    return report.study.target, report.study.task, set(report.study.classes)


def _loss(report: Report) -> tuple[object, ...]:
    """What sets the scale of skill. Huber's threshold is fitted anew with each model, and rescaling changes nothing."""
    loss = report.study.loss
    return loss.name, None if loss.name == "huber" else loss.parameter, loss.scale or "linear", loss.offset is None


def _skill(report: Report) -> float:
    scores = report.scores
    return scores.skill.estimate if scores.skill else 1 - scores.held_out[scores.loss] / scores.constant_loss


def _skill_interval(report: Report, other: Report) -> Interval:
    """An earlier version's report has none, so it gets the other's, scaled to its own number of rows."""
    if report.scores.skill:
        return report.scores.skill
    assert other.scores.skill
    width = (other.scores.skill.high - other.scores.skill.low) / 2
    width *= sqrt(other.study.scored_rows / report.study.scored_rows)
    return Interval(estimate=_skill(report), low=_skill(report) - width, high=_skill(report) + width)


def _difference(old: Interval, new: Interval) -> Interval:
    """Each end from the two half-widths that bear on it. As independent: cautious, where the rows are the same."""
    change = new.estimate - old.estimate
    return Interval(
        estimate=change,
        low=change - hypot(new.estimate - new.low, old.high - old.estimate),
        high=change + hypot(new.high - new.estimate, old.estimate - old.low),
    )
