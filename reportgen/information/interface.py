"""What the information stage gives, whatever its method."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from reportgen.arrays import Array
from reportgen.evidence import Divergence, GroupInformation, Share, Units, VariableInformation
from reportgen.report.results import Shape


@dataclass(frozen=True)
class Information:
    """Shares are fractions of `explained`."""

    variables: Mapping[str, VariableInformation]
    groups: tuple[GroupInformation, ...]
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
    """The fitted learner, for the questions that only the verdicts raise."""

    def share(self, name: str, gone: Collection[str]) -> Share:
        """What is lost without this variable, once the others named are gone."""

    def joint_share(self, names: Collection[str], chosen_from: Collection[str]) -> Share:
        """What is lost without all these variables at once, allowing for the luck of picking them from the others."""

    def weakest_first(self, names: Sequence[str], rows: Array) -> list[str]:
        """In the order of the effects that these rows alone show."""

    def shape(self, name: str, among_relatives: bool) -> Shape | None:
        """Its effect with the other variables held equal, or only those that are not its relatives."""
