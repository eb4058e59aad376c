"""The same entities are among the training and the held-out rows."""

import numpy as np

from reportgen.checks.context import Context, outcome, skipped
from reportgen.report.results import Check

NOTABLE = 0.02


def check(context: Context) -> Check:
    problem = context.problem
    if problem.unseen != "train":
        return skipped("entity_overlap", "no_split" if problem.unseen == "cross_fit" else "no_training_rows")
    if not context.has_entities:
        return outcome("entity_overlap", False, facts={"has_entities": False})
    units = problem.rows.units
    shared = float(np.isin(units[problem.n_training :], units[: problem.n_training]).mean())
    features = [name for name in problem.rows.X if name == context.entity_column]
    flagged = shared > (0 if problem.entity else NOTABLE)
    facts = {"has_entities": True, "shared": shared}
    return outcome("entity_overlap", flagged, shared > NOTABLE, features=features if flagged else [], facts=facts)
