"""Matching the target to the model: what kind of prediction it makes, and which label is which class."""

import shlex
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

from reportgen.arrays import Array
from reportgen.errors import InputError, listed
from reportgen.models.adapter import Adapter
from reportgen.models.losses import OTHER_TASKS
from reportgen.models.model import Model, Response
from reportgen.options import MAX_CLASSES
from reportgen.report.results import Note
from reportgen.tables.cells import BOOLEANS, Cells
from reportgen.tables.levels import NEW_LEVEL, level_positions

Source = tuple[Cells, str]


def known_response(final: Adapter) -> tuple[Response, Array | None] | None:
    classes = final.classes()
    if classes is None:
        return ("value", None) if final.is_regressor() else None
    if classes.ndim != 1 or isinstance(classes[0], np.ndarray):
        raise InputError(f"{final.title} is {OTHER_TASKS['several_targets']}. Give a model of one target.")
    classes = np.sort(classes)  # as scikit-learn's scorers take them to be
    if final.offers("predict_proba"):
        return "probability", classes
    one_against_one = getattr(final.estimator, "decision_function_shape", "") == "ovo" and len(classes) > 2
    return ("decision" if final.offers("decision_function") and not one_against_one else "label"), classes


def infer_response(final: Adapter, prepared: Any, sources: Sequence[Source]) -> tuple[Response, Array | None]:
    """For a model that does not say what it predicts: judged from its output and the target's values."""
    labels = _sorted_labels(sources)
    if final.offers("predict_proba"):
        return "probability", np.arange(max(2, np.atleast_2d(final.call("predict_proba", prepared).T).shape[0]))
    output = final.call("predict", prepared)
    if output.dtype.kind not in "fiub":
        return "label", np.array(sorted({*map(str, labels), *map(str, output.ravel())}))
    if output.ndim == 2 and output.shape[1] == len(labels) > 1:
        return ("score" if output.min() >= 0 and output.max() <= 1 else "decision"), np.arange(len(labels))
    numeric = all(not isinstance(label, str) for label in labels)
    if numeric and len(labels) <= 20 and np.isin(output, labels).all():
        return "label", np.array(labels)
    if not numeric and output.dtype.kind != "f":
        return "label", np.arange(len(labels))
    if len(labels) == 2:
        return "score" if output.min() >= 0 and output.max() <= 1 else "decision", np.arange(2)
    return "value", None


def _sorted_labels(sources: Sequence[Source]) -> list[Any]:
    labels: set[Any] = set()
    for cells, name in sources:
        column = cells.table.frame[name]
        if cells.table.is_text:
            column = cells.numbers(name) if cells.content(name) in ("number", "boolean") else cells.text(name)
        labels.update(column.dropna().unique().tolist())
    return sorted(labels, key=lambda label: (isinstance(label, str), label))


def labels_if_used(labels: list[Any] | None, sources: Sequence[Source]) -> list[Any] | None:
    """A saved label encoder's labels, unless the table holds their codes or it encoded some other column."""
    used = labels and all((level_positions(cells, name, labels) != NEW_LEVEL).all() for cells, name in sources)
    return labels if used else None


def holds_fractions(sources: Sequence[Source]) -> bool:
    numbers = [_values(cells, name) for cells, name in sources if cells.content(name) == "number"]
    return any(((values > 0) & (values < 1)).any() for values in numbers)


def read_target(
    model: Model, sources: Sequence[Source], class_order: Sequence[Any] | None, notes: list[Note]
) -> tuple[Array, list[str]]:
    """Each row's value or class position, NaN where it has none, and the names of the classes."""
    if model.classes is None:
        return np.concatenate([_values(*source) for source in sources]), []
    classes = model.classes.tolist()
    if len(classes) > MAX_CLASSES:
        raise InputError(f"The model has {len(classes)} classes; at most {MAX_CLASSES} are supported.")
    if len(classes) < 2:
        raise InputError("The model knows only one class, so there is nothing to explain.")
    if class_order and len(class_order) != len(classes):
        raise InputError(f"--classes lists {len(class_order)} labels, but the model has {len(classes)} classes.")
    labels = list(class_order or classes)
    positions = [level_positions(cells, name, labels) for cells, name in sources]
    numbered = classes == list(range(len(classes)))
    if numbered and not class_order and len(given := _sorted_labels(sources)) == len(classes) and given != classes:
        # The model saw only numbers. Sorted order is what label encoders give; `check_label_order` tests it.
        truths = [BOOLEANS.get(str(label).casefold()) for label in given]
        labels = given[::-1] if truths == [True, False] else given
        positions = [level_positions(cells, name, labels) for cells, name in sources]
        notes.append(Note(code="labels_numbered"))
    for (cells, name), found in zip(sources, positions, strict=True):
        if (found == NEW_LEVEL).any():
            row = int((found == NEW_LEVEL).argmax())
            raise InputError(
                f"{cells.table.place(row, name)}: {str(cells.table.frame[name].iloc[row])!r} is not one of the model's "
                f"classes ({listed(labels)}). Check the target, or give the labels in that order with --classes."
            )
    codes = np.concatenate(positions)
    return np.where(codes < 0, np.nan, codes), [_label_text(label) for label in labels]


def _label_text(label: Any) -> str:
    return str(int(label)) if isinstance(label, float) and label.is_integer() else str(label)


def _values(cells: Cells, name: str) -> Array:
    values = np.asarray(cells.numbers(name).to_numpy(dtype=float, na_value=np.nan))
    if np.isinf(values).any():
        raise InputError(f"{cells.table.place(int(np.isinf(values).argmax()), name)}: the target is infinite.")
    return values


def check_label_order(outputs: Array, y: Array, names: list[str]) -> None:
    """Stop where the model's predictions clearly fit another numbering of the labels."""
    scores = np.hstack([-outputs, outputs]) if outputs.shape[1] == 1 else outputs
    scores = (scores - scores.mean(axis=0)) / (scores.std(axis=0) + 1e-12)
    agreement = np.array([scores[y == k].sum(axis=0) for k in range(len(names))]) / np.sqrt(len(y))
    labels, classes = linear_sum_assignment(agreement, maximize=True)
    if agreement[labels, classes].sum() - np.trace(agreement) > 4:
        order = ",".join(pd.Series(names).iloc[np.argsort(classes)])
        raise InputError(
            f"The model knows its classes only as numbers, and its predictions do not fit the labels in the order "
            f"{listed(names)}. Give their order in training with --classes; the data suggests "
            f"--classes {shlex.quote(order)}"
        )
