"""What the checks get to see, as plain data."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from reportgen.arrays import Array
from reportgen.problem.problem import Problem
from reportgen.report.results import Check, Interval
from reportgen.tables.variables import Values


@dataclass(frozen=True)
class Subject:
    """A variable or a group. Shares and reliance are fractions of what the features explain."""

    name: str
    members: list[int]
    share: Interval | None  # None unless confirmed
    reliance: Interval
    relatives: list[int]  # those outside it


@dataclass(frozen=True)
class Context:
    problem: Problem
    values: list[Values]  # on the sample of rows that the reference learner studied
    positions: Array  # of that sample among all rows
    variables: list[Subject]
    groups: list[Subject]
    correlation: Array
    leaks: dict[int, tuple[float, bool]]  # the fraction that each explains alone, and whether by being missing
    entity_column: str | None
    has_entities: bool
    data_has_signal: bool
    # Fractions of a constant prediction's loss.
    held_out_gain: Interval
    training_gain: Interval | None
    refit_gain: float | None
    reference_gain: float
    ranks_better_than_chance: bool
    # A curve of a variable on some rows, and the same curve as these others predict it.
    predicted_by: Callable[[int, Sequence[int]], tuple[Array, Array] | None]

    def columns(self, positions: Sequence[int]) -> list[str]:
        return [name for position in dict.fromkeys(positions) for name in self.problem.variables[position].columns]


def outcome(code: str, flagged: bool, serious: bool = False, **details: Any) -> Check:
    return Check(code=code, status="flagged" if flagged else "passed", serious=flagged and serious, **details)


def skipped(code: str, reason: str) -> Check:
    return Check(code=code, status="skipped", reason=reason)
