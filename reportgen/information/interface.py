"""What the information stage gives, whatever its method."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from reportgen.arrays import Array
from reportgen.evidence import BesideCore, Divergence, GroupInformation, Preferences, Share, Units, VariableInformation
from reportgen.parallel import Workers
from reportgen.report.results import Shape


@dataclass(frozen=True)
class Information:
    """Shares are fractions of `explained`."""

    variables: Mapping[str, VariableInformation]
    has_skill: bool
    explained: float  # as a fraction of a constant's loss
    alpha: float  # a p-value under this is confirmed
    divergences: tuple[Divergence, ...]
    correlation: Array  # between the variables, in their order
    similarity_order: tuple[str, ...]  # in which similar variables are neighbours
    units: Units
    unit_of_row: Array
    n_rows: int  # that were studied


class Reference(Protocol):
    """The fitted learner, for the questions that come up later."""

    def removal_order(self, preferences: Preferences, rows: Array) -> list[str]:
        """All the variables, first to go first, as these rows alone order them."""

    def shortest_rungs(self, order: Sequence[str], needed: Collection[str]) -> tuple[int, int]:
        """How many must stay, from the end of the order: for each single loss to be negligible, and for their sum."""

    def substitutes(self, core: Sequence[str]) -> dict[str, list[str]]:
        """For each member, the variables outside the core that could each take its place."""

    def beside_core(self, core: Sequence[str], workers: Workers) -> dict[str, BesideCore]:
        """For every variable."""

    def groups(self, placed: Mapping[str, BesideCore], workers: Workers) -> tuple[GroupInformation, ...]:
        """`placed` is empty where there is no core."""

    def joint_share(self, names: Collection[str], chosen_from: Collection[str], quick: bool) -> Share:
        """What is lost without all these variables at once, allowing for the luck of picking them from the others.

        A `quick` answer does without the second learner, and so may be too low.
        """

    def shape(self, name: str, ignoring: Collection[str]) -> Shape | None:
        """Its effect with all other variables held equal, except these and its near copies."""
