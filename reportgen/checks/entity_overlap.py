"""The same entities are among the training and the held-out rows."""

from dataclasses import dataclass

from reportgen.checks.outcome import outcome, skipped
from reportgen.evidence import Evidence
from reportgen.report.results import Check

# A key that was only noticed may collide by accident in this fraction of rows. Set by convention, not tuned.
NOTABLE = 0.02


@dataclass(frozen=True)
class Facts:
    has_entities: bool
    shared: float


def check(evidence: Evidence) -> Check:
    separation = evidence.separation
    if separation.unseen != "train":
        return skipped("entity_overlap", "no_split" if separation.unseen == "cross_fit" else "no_training_rows")
    units, shared = separation.units, separation.shared_entities
    flagged = shared > (0 if units.declared else NOTABLE)
    named = [name for name in evidence.columns(evidence.variables) if flagged and name == units.entity_column]
    facts = Facts(units.kind == "entities", shared)
    return outcome("entity_overlap", flagged, serious=shared > NOTABLE, features=named, facts=facts)
