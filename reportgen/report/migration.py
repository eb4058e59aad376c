"""Bringing a saved report up to the current format. Each step states what its release showed, and never changes."""

from collections.abc import Callable
from typing import Any

Data = dict[str, Any]


def _from_format_1(data: Data) -> Data:
    """Format 1 left actions, advice, trust and the quoted score to its templates."""
    flagged = {check["code"]: check for check in data["checks"] if check["status"] == "flagged"}
    dropped = set((data["safe_to_drop"] or {}).get("drop", ()))
    leaks = set(flagged.get("target_leak", {}).get("features", ()))

    def action(feature: Data) -> str:
        if feature["name"] in leaks:
            return "investigate"
        return "remove" if feature["name"] in dropped else "optional" if feature["verdict"] == "no_effect" else "keep"

    unmeasured = {"significant_alone": False, "direction": None, "needed_for_class": None}
    features = [feature | unmeasured | {"action": action(feature)} for feature in data["features"]]
    action_of = {feature["variable"]: feature["action"] for feature in features}
    by_caution = ["investigate", "keep", "optional", "remove"]
    groups = [
        group | {"action": min((action_of[member] for member in group["members"]), key=by_caution.index)}
        for group in data["groups"]
    ]
    applies = {
        "no_evidence": not data["study"]["has_shares"],
        "settle_leak": leaks,
        "remove": dropped,
        "retest": "optional" in action_of.values(),
        "keep_all": True,
    }
    serious = any(check["serious"] for check in flagged.values())
    scores = data["scores"]
    familiar = [name for name in scores["held_out"] if name != scores["loss"]]
    quoted = familiar[-1] if scores["constant"].get("accuracy", 0) > 0.8 else familiar[0]
    headline = quoted if scores["scoring"] == scores["loss"] else scores["scoring"]
    # Every regressor was judged by squared error, whatever it had been fitted for.
    source = "assumed" if data["study"]["task"] == "regression" else "model"
    loss = {"name": scores["loss"], "parameter": None, "source": source, "scale": None, "offset": None}
    return data | {
        "format": 2,
        "negligible": data["margin"],
        "advice": next(advice for advice, holds in applies.items() if holds),
        "trust": "not_as_it_stands" if serious else "with_cautions" if flagged else "sound",
        "features": features,
        "groups": groups,
        "study": data["study"] | {"loss": loss},
        "scores": scores | {"headline": headline, "shown": list(scores["held_out"])},
        "causes": {},
    }


# From each earlier format to the next.
STEPS: dict[int, Callable[[Data], Data]] = {1: _from_format_1}


def migrated(data: Data) -> Data:
    while data["format"] in STEPS:
        data = STEPS[data["format"]](data)
    return data
