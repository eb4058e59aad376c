"""What the user has said about the features and the flags, by the names of the model's variables."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from reportgen.report.results import Acceptance


@dataclass(frozen=True, kw_only=True)
class Brief:
    labels: Mapping[str, str] = field(default_factory=dict)
    descriptions: Mapping[str, str] = field(default_factory=dict)
    groups: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # all that are declared, sources too
    source_of: Mapping[str, str] = field(default_factory=dict)
    costs: Mapping[str, float] = field(default_factory=dict)
    other_costs: Mapping[str, float] = field(default_factory=dict)  # by source, of columns that the model lacks
    currency: str | None = None
    kept: frozenset[str] = frozenset()
    without: tuple[tuple[str, ...], ...] = ()  # the removals to price
    accepted: tuple[Acceptance, ...] = ()

    @property
    def has_costs(self) -> bool:
        return bool(self.costs or self.other_costs)

    def accepts(self, code: str, variable: str | None) -> bool:
        return any(one.code == code and one.feature in (None, variable) for one in self.accepted)

    def saving(self, gone: Collection[str]) -> float:
        """A source is paid for until all its columns go."""
        gone = set(gone)
        paid = {source for name, source in self.source_of.items() if name not in gone}
        own = sum(cost for name, cost in self.costs.items() if name in gone and self.source_of.get(name) not in paid)
        return float(own + sum(cost for source, cost in self.other_costs.items() if source not in paid))
