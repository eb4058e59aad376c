"""What a model, however composed, was fitted to do."""

from typing import Any

from sklearn.pipeline import Pipeline

from reportgen.errors import InputError
from reportgen.families import Family
from reportgen.models.libraries import adapt
from reportgen.models.structure import peel, peel_target

OTHER_TASKS = {
    "ranking": "a ranker, whose scores only order the items within a query",
    "survival": "a survival model, whose outcomes are censored",
    "outliers": "an outlier detector, which has no target",
    "clustering": "a clustering or density model, which has no target",
    "several_targets": "a multi-label or multi-output model, which predicts several targets or figures at once",
}


def refuse_other_tasks(estimator: Any) -> None:
    final = adapt(peel_target(estimator).final)
    if task := final.other_task():
        raise InputError(
            f"{final.title} is {OTHER_TASKS[task]}. reportgen cannot judge that: give a classifier or a regressor "
            "of one target."
        )


def fitted_family(estimator: Any) -> Family | str | None:
    """A regressor's family; or its library's name for a loss that has none here; or None if it does not say."""
    final = peel(estimator)[1]
    if isinstance(final, Pipeline):  # a subclass, which `peel` leaves whole
        return fitted_family(final.steps[-1][1])
    if hasattr(final, "final_estimator_"):
        return fitted_family(final.final_estimator_)
    adapter = adapt(final)
    if inner := adapter.averaged_models():
        families = {fitted_family(member) for member in inner}
        return families.pop() if len(families) == 1 else None
    return adapter.family()
