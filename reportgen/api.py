"""The Python interface."""

import logging
import sys
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from reportgen.documents import Report
from reportgen.errors import InputError, listed
from reportgen.families import family_named
from reportgen.fingerprints import Fingerprints, table_hashes
from reportgen.hashes import model_sha256
from reportgen.languages import checked_language, translations
from reportgen.logs import log_failure
from reportgen.models.bundles import Bundle
from reportgen.options import MIN_HELD_OUT_ROWS, Score, Settings, acceptances, removals, score_name
from reportgen.parallel import Workers, single_threaded
from reportgen.problem.building import build_problem
from reportgen.problem.given import Given
from reportgen.problem.loss import Wish
from reportgen.problem.matching import Matched, match, usable
from reportgen.problem.problem import Problem
from reportgen.problem.rows import build_rows
from reportgen.progress import showing
from reportgen.reliance.permutation import SLOW_PATH, draw_donors, permute
from reportgen.reliance.scorers import check_scoring, prove_replay
from reportgen.tables.table import Table

log = logging.getLogger(__name__)


def diagnose(
    model: Any,
    X: Any,
    y: Any,
    X_train: Any = None,
    y_train: Any = None,
    held_out: bool = False,
    entity: Any = None,
    entity_train: Any = None,
    seed: int = 0,
    *,
    time: Any = None,
    time_train: Any = None,
    weight: Any = None,
    weight_train: Any = None,
    offset: Any = None,
    offset_train: Any = None,
    loss: str | None = None,
    classes: Sequence[Any] | None = None,
    margin: float = 0.01,
    scoring: Score | None = None,
    groups: Mapping[str, Sequence[str]] | None = None,
    group_threshold: float = 0.5,
    effort: str = "standard",
    n_jobs: int = -1,
    scheduler: str | None = None,
    progress: bool | None = None,
    title: str | None = None,
    author: str | None = None,
    logo: str | Path | None = None,
    labels: Mapping[str, str] | None = None,
    features: str | Path | pd.DataFrame | None = None,
    without: str | Sequence[str | Sequence[str]] | None = None,
    accept: Mapping[str, str] | Sequence[str] | str | None = None,
    language: str = "en",
    model_version: str | None = None,
    purpose: str | None = None,
) -> Report:
    """Run every diagnostic on a fitted model and give each feature its verdict.

    With `X_train` and `y_train`, X is the held-out set; `held_out=True` vouches for it without them. With neither,
    X may be what the model was trained on, and reliance is measured on cross-fitted copies.
    `y`, `entity`, `time`, `weight` and `offset` each take one value a row, or the name of a column of X.
    `docs/api.md` explains the other options. Bad input raises `reportgen.InputError`.
    """
    if progress is None:
        progress = sys.stderr.isatty() or "ipykernel" in sys.modules
    settings = Settings(
        seed,
        margin,
        scoring,
        group_threshold,
        groups or {},
        effort,
        n_jobs,
        scheduler,
        progress,
        title,
        author,
        logo,
        labels or {},
        loss,
        features,
        removals(() if without is None else without),
        acceptances(accept or {}),
        checked_language(language),
        None if model_version is None else str(model_version),
        purpose,
    )
    bundle = usable(model)
    if y is None:
        raise InputError("Give the target, y.")
    roles = {
        "target": (y, y_train),
        "entity": (entity, entity_train),
        "time": (time, time_train),
        "weight": (weight, weight_train),
        "offset": (offset, offset_train),
    }
    tables = [Given.of(X, "X", **{role: own for role, (own, _) in roles.items()})]
    if X_train is not None:
        # A column name serves both tables.
        inherited = {
            role: own if train is None and isinstance(own, str) else train for role, (own, train) in roles.items()
        }
        if inherited["target"] is None:
            raise InputError("X_train needs its target, y_train.")
        tables.insert(0, Given.of(X_train, "X_train", **inherited))
    elif any(train is not None for _, train in roles.values()):
        raise InputError("y_train and the other values for training rows need X_train.")
    return run(*prepare(bundle, tables, held_out, classes, settings), model_sha256(model), from_file=False)


def prepare(
    bundle: Bundle, tables: list[Given], held_out: bool, classes: Sequence[Any] | None, settings: Settings
) -> tuple[Problem, dict[str, Any]]:
    """The validated problem, and the fingerprints of its tables."""
    if settings.scoring is not None:
        check_scoring(settings.scoring)
    with (
        warnings.catch_warnings(),
        showing(translations(settings.language), label="Matching the table to the model", is_wanted=settings.progress),
    ):
        warnings.simplefilter("ignore")
        matched = match(bundle, tables, _wish(settings.loss), classes)
        problem = build_problem(matched, tables, held_out, settings)
        prove_replay(problem.scorer, problem.model, problem.rows)
        return problem, table_hashes(tables, matched)


def _wish(loss: str | None, is_needed: bool = True) -> Wish:
    return Wish(None if loss is None else family_named(loss), is_needed)


def run(problem: Problem, data_hashes: dict[str, Any], model_hash: str | None, from_file: bool) -> Report:
    # Imported here so that `permutation_importance` does not wait for the other stages.
    from reportgen.checks.acceptance import UNMATCHED
    from reportgen.pipeline.stages import analyse

    # Refits warn about blanked columns and convergence, over which the user has no say. They are recorded as well as
    # ignored, since scikit-learn's threads reset the filters.
    with warnings.catch_warnings(record=True):
        warnings.simplefilter("ignore")
        report = analyse(problem, Fingerprints(model_hash, from_file, **data_hashes))
    for check in report.checks:
        if isinstance(unmatched := check.facts.get(UNMATCHED), list):
            log.warning("%s was marked as accepted, but no such flag was raised.", listed(unmatched))
    return report


def permutation_importance(
    model: Any,
    X: Any,
    y: Any,
    groups: Mapping[str, Sequence[Any]] | None = None,
    scoring: Score | None = None,
    n_repeats: int = 10,
    seed: int = 0,
    n_jobs: int | None = -1,
    *,
    entity: Any = None,
    weight: Any = None,
    offset: Any = None,
    loss: str | None = None,
) -> pd.DataFrame:
    """How far the score falls when each feature, or each of `groups`, is shuffled.

    `low` and `high` are a 95% interval over the sampling of rows, or of entities. Give rows that the model has not
    seen. `scoring` takes scikit-learn's scorers, by name or as objects; by default
    it is the rise in the model's own loss.
    """
    settings = Settings(seed=seed, n_jobs=1 if n_jobs is None else n_jobs)
    if n_repeats < 1:
        raise InputError(f"n_repeats must be 1 or more, not {n_repeats}.")
    if scoring is not None:
        check_scoring(scoring)
    bundle, wish = usable(model), _wish(loss, is_needed=scoring is None)
    tables = [Given.of(X, "X", target=y, entity=entity, weight=weight, offset=offset)]
    with single_threaded():
        matched = match(bundle, tables, wish, try_model=False)
        built = build_rows(matched, tables)
        rows = built.rows.whole()
        if len(rows) < MIN_HELD_OUT_ROWS:
            raise InputError(f"X has {len(rows)} rows with a target; at least {MIN_HELD_OUT_ROWS} are needed.")
        blocks = _blocks(matched, groups)
        score = scoring or built.model.family.name
        prove_replay(score, built.model, rows)
        donors = draw_donors(rows.weight, n_repeats, seed)
        try:
            found = permute(built.model, rows, list(blocks.values()), [score], donors, Workers(settings.n_jobs))
        except Exception:
            match(bundle, tables, wish)  # names the cause, if it lies in the input
            raise
    if found.shortcut_failure:
        log_failure(SLOW_PATH, found.shortcut_failure)
    falls = [block.falls[score_name(score)] for block in found.blocks]
    table = [(fall.value, fall.low, fall.interval().high) for fall in falls]
    return pd.DataFrame(table, pd.Index(list(blocks), name="feature"), ["importance", "low", "high"])


def _blocks(matched: Matched, groups: Mapping[str, Sequence[Any]] | None) -> dict[str, list[str]]:
    names, table = list(matched.X.columns), Table("X", matched.X)
    if not groups:
        return {name: [name] for name in names}

    def column(wanted: Any) -> str:
        found = table.find(wanted)
        return found or (
            names[wanted]
            if isinstance(wanted, int | np.integer) and wanted < len(names)
            else table.require(wanted, "feature")
        )

    if empty := [name for name, members in groups.items() if not len(members)]:
        raise InputError(f"These groups have no columns: {listed(empty)}.")
    return {
        name: [column(one) for one in ([members] if isinstance(members, str) else members)]
        for name, members in groups.items()
    }
