"""Assembling the Problem: its rows, which of them the model has seen, and its variables."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from reportgen.arrays import Array
from reportgen.errors import InputError, Unavailable
from reportgen.families.scale import parameter_for_readers
from reportgen.options import MIN_HELD_OUT_ROWS, MIN_ROWS, Settings
from reportgen.problem.briefing import build_brief
from reportgen.problem.given import Given
from reportgen.problem.matching import Matched
from reportgen.problem.oddities import find_oddities
from reportgen.problem.problem import Problem, Rows
from reportgen.problem.repeats import repeated_rows
from reportgen.problem.resampling import real_weights
from reportgen.problem.rows import build_rows
from reportgen.problem.target_scale import require_same_scale
from reportgen.report.results import Loss, Note, Unseen
from reportgen.tables.stack import Stack
from reportgen.tables.variables import find_variables

MOST_UNUSED_COLUMNS = 30
# With under this part of a class left beside the repeats, DATA is no held-out set. Checked in tests/test_checks.py.
LEAST_LEFT = 0.2
CANNOT_CROSS_FIT = (
    "DATA may be what this model was trained on, and the model cannot be retrained to find out. "
    "Give its training rows with --train, or use --held-out if it has not seen DATA "
    "(in Python: X_train and y_train, or held_out=True)."
)


def build_problem(matched: Matched, tables: Sequence[Given], held_out: bool, settings: Settings) -> Problem:
    data, built = tables[-1], build_rows(matched, tables)
    model, rows, kept, n_training = built.model, built.rows, built.kept, built.n_training
    no_target = int(np.isnan(matched.y).sum())
    counts = {"no_target": no_target, "no_weight": len(matched.y) - no_target - len(kept)}
    left_out = [Note(code=code, facts={"rows": count}) for code, count in counts.items() if count]
    unseen: Unseen = "train" if len(tables) > 1 else "held_out" if held_out else "cross_fit"
    _check_enough(rows, n_training, unseen, data.cells.table.source)
    require_same_scale(model, rows, n_training, data.roles["target"][1])
    repeated = repeated_rows(rows, n_training, matched.kinds) if n_training else np.zeros(len(rows), dtype=bool)
    if repeated.any():
        held = rows.strata[n_training:]
        left = np.bincount(held, ~repeated[n_training:])
        if left.sum() < MIN_HELD_OUT_ROWS or ((left < LEAST_LEFT * np.bincount(held)) & (np.bincount(held) >= 5)).any():
            unseen, n_training = "cross_fit", 0
        rows, kept = rows.only(np.flatnonzero(~repeated)), kept[~repeated]
    if unseen == "cross_fit":
        try:
            model.final.fresh(settings.seed, None)
        except Unavailable as error:
            raise InputError(
                ("Training has nearly all the rows of DATA. " if repeated.any() else "") + CANNOT_CROSS_FIT
            ) from error
    real_weight, resampled = real_weights(rows, n_training)
    variables = find_variables(rows.X, matched.kinds, matched.dummies)
    blocks = [
        Note(code="one_hot", columns=list(v.columns), facts={"name": v.name}) for v in variables if len(v.columns) > 1
    ]
    brief, remarks = build_brief(settings, variables, data.cells.table)
    return Problem(
        model=model,
        rows=replace(rows, weight=rows.weight / rows.weight.mean()),
        n_training=n_training,
        unseen=unseen,
        variables=variables,
        target=data.roles["target"][1],
        loss=Loss(
            name=model.family.name,
            parameter=parameter_for_readers(model.family, model.scale, rows.y_given),
            source=matched.loss_source,
            scale=model.scale.name(rows.y_given),
            offset=data.roles["offset"][1] if "offset" in data.roles else None,
        ),
        class_names=matched.class_names,
        weight_scale=float(rows.weight.mean()) if "weight" in data.roles else None,
        entity=data.roles["entity"][1] if "entity" in data.roles else None,
        time=data.roles["time"][1] if "time" in data.roles else None,
        settings=settings,
        brief=brief,
        notes=[*matched.notes, *built.notes, *left_out, *resampled, *blocks, *remarks],
        unused=_unused(matched, tables, kept),
        real_weight=real_weight,
        oddities=find_oddities(matched, data.roles),
        n_repeated=int(repeated.sum()),
    )


def _check_enough(rows: Rows, n_training: int, unseen: Unseen, source: str) -> None:
    if len(rows) < MIN_ROWS:
        raise InputError(f"Only {len(rows)} rows have a target; at least {MIN_ROWS} are needed.")
    if len(rows) - n_training < MIN_HELD_OUT_ROWS:
        raise InputError(
            f"{source} has {len(rows) - n_training} rows with a target; at least {MIN_HELD_OUT_ROWS} are needed."
        )
    if unseen == "train" and n_training < MIN_HELD_OUT_ROWS:
        raise InputError(f"The training table has {n_training} rows with a target. Give them all, or use --held-out.")
    if np.ptp(rows.y[n_training:]) == 0:
        raise InputError(f"The target has the same value in every row of {source}, so there is nothing to explain.")
    if rows.n_units < 6:
        raise InputError(f"The rows come from only {rows.n_units} entities; at least 6 are needed. Check --entity.")


def _unused(matched: Matched, tables: Sequence[Given], kept: Array) -> Stack:
    taken = {*matched.columns[-1], *tables[-1].reserved}
    frames = [table.cells.table.frame for table in tables]
    names = [name for name in frames[-1] if name not in taken and all(list(frame).count(name) == 1 for frame in frames)]
    if not names:
        return Stack([pd.DataFrame()])
    return Stack.of([frame[names[:MOST_UNUSED_COLUMNS]] for frame in frames]).only(kept)
