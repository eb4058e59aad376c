"""The whole report."""

from typing import TYPE_CHECKING, Any, Literal, Self

from pydantic import Field, model_validator

from reportgen.report import results
from reportgen.report.results import Frozen

if TYPE_CHECKING:
    import pandas as pd

FORMAT = 2
LOGO_URI = r"^data:image/(png|jpeg|svg\+xml);base64,[A-Za-z0-9+/=]+$"


class Report(Frozen):
    """A finished analysis: plain data that needs neither the model nor its rows."""

    format: Literal[2] = 2
    title: str | None
    author: str | None
    model_version: str | None = None
    purpose: str | None = None
    language: str = "en"
    logo: str | None = Field(pattern=LOGO_URI)
    labels: dict[str, str]
    currency: str | None = None  # the sign that the costs were given with
    margin: results.Number
    negligible: results.Number
    study: results.Study
    advice: results.Advice
    trust: results.Trust
    features: list[results.Feature] = Field(min_length=1)
    core: list[results.Member] = Field(default_factory=list)
    ladder: results.Ladder | None = None
    removals: list[results.Removal] = Field(default_factory=list)
    groups: list[results.Group]
    correlation: results.Correlation | None
    scores: results.Scores
    noise_floor: results.NoiseFloor | None
    larger_leaves: results.LargerLeaves | None
    shap: results.Shap | None
    safe_to_drop: results.SafeToDrop | None
    checks: list[results.Check]
    skipped: dict[str, str]
    causes: dict[str, str]
    notes: list[results.Note]
    provenance: results.Provenance

    @model_validator(mode="after")
    def _parts_fit_together(self) -> Self:
        variables, columns = {f.variable for f in self.features}, {f.name for f in self.features}
        named = [name for group in self.groups for name in group.members] + (
            self.correlation.names if self.correlation else []
        )
        named += [name for member in self.core for name in (member.name, *member.substitutes)]
        named += [name for removal in self.removals for name in removal.without]
        if self.ladder and (
            set(self.ladder.order) != variables or self.ladder.core_size not in {r.kept for r in self.ladder.rungs}
        ):
            raise ValueError("the ladder does not fit the features")
        if not variables.issuperset(named) or not all(columns.issuperset(f.absorbed_by) for f in self.features):
            raise ValueError("a feature that it refers to is missing")
        if (
            "no_skill" not in {check.code for check in self.checks}
            or not {self.scores.scoring, self.scores.headline, *self.scores.shown} <= self.scores.held_out.keys()
        ):
            raise ValueError("a check or a score is missing")
        if any((feature.share is None) == self.study.has_shares for feature in self.features):
            raise ValueError("a share is missing")
        return self

    def to_dict(self) -> dict[str, Any]:
        return self.model_dump(mode="json")

    def table_rows(self) -> list[dict[str, Any]]:
        """One flat record for each feature."""
        parts = {member.name: member.part for member in self.core}
        return [
            {"feature": feature.name, "verdict": feature.verdict, "confirmed": feature.confirmed}
            | _flat("share", feature.share)
            | _flat("stand_in_share", feature.stand_in_share)
            | _flat("importance", feature.importance)
            | {
                "absorbed_by": "; ".join(feature.absorbed_by),
                "group": feature.group,
                "rows_needed": feature.rows_needed,
                "safe_to_drop": feature.action == "remove",
                "shap": feature.shap,
            }
            | {f"built_in_{kind}": value for kind, value in feature.built_in.items()}
            | {"action": feature.action}
            | _flat("part", parts.get(feature.variable))
            | _flat("beside_core", feature.beside_core)
            for feature in self.features
        ]

    def to_frame(self) -> "pd.DataFrame":
        """The feature table, indexed by feature."""
        import pandas as pd

        return pd.DataFrame(self.table_rows()).set_index("feature")

    def __repr__(self) -> str:
        return f"<Report on {self.study.target!r}: {len(self.features)} features>"

    __str__ = __repr__


def _flat(name: str, interval: results.Interval | None) -> dict[str, float | None]:
    values = (interval.estimate, interval.low, interval.high) if interval else (None, None, None)
    return dict(zip((name, f"{name}_low", f"{name}_high"), values, strict=True))
