"""Permutation importance of blocks of columns. A single feature is a block of one."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from reportgen.arrays import Array
from reportgen.errors import Unavailable
from reportgen.models.model import Model
from reportgen.options import Score
from reportgen.parallel import Workers
from reportgen.problem.fit_check import by_name, check_outputs, explained_failure, predicted
from reportgen.problem.problem import Rows
from reportgen.reliance.composed import shortcut
from reportgen.reliance.lineage import gathered, trace
from reportgen.reliance.paths import BatchPath
from reportgen.reliance.rounds import Path
from reportgen.reliance.scorers import by_own_labels, wants_labels
from reportgen.reliance.scoring import Scorer
from reportgen.reliance.stopping import Stopping
from reportgen.report.results import ScaleName
from reportgen.sampling import stream
from reportgen.uncertainty import Estimate

CHECKED_ROWS = 600
USUAL_REPEATS = 2
# A slow model's blocks are dealt out in more tasks than there are cores, to even out the work and to show progress.
SECONDS_A_TASK, MOST_TASKS_A_CORE = 1.0, 16
SLOW_PATH = "Shuffling took the slow way"

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Shuffled:
    falls: dict[str, Estimate]
    by_class: Array | None
    checked_rows: Array
    checked_outputs: Array  # of the first repeat


@dataclass(frozen=True)
class Permuted:
    scorer: Scorer
    blocks: list[Shuffled]
    path: str
    shortcut_failure: Unavailable | None = None
    label_scorer: Scorer | None = None  # where the model's labels are not its likeliest classes

    def scores(self, scale: ScaleName | None) -> dict[str, float]:
        return self.scorer.scores(scale) | (self.label_scorer.scores(scale) if self.label_scorer else {})


def draw_donors(weight: Array, repeats: int, seed: int) -> Array:
    """For each repeat, the row that lends its values to each row. Heavier rows lend more often."""
    rng = stream(seed, "shuffles")
    lenders = np.arange(len(weight))
    if np.ptp(weight):
        lenders = np.searchsorted(np.cumsum(weight), (lenders + 0.5) * weight.mean()).clip(max=len(weight) - 1)
    return np.array([rng.permutation(lenders) for _ in range(repeats)])


def permute(
    model: Model,
    rows: Rows,
    blocks: Sequence[Sequence[str]],
    scores: Sequence[Score],
    donors: Array,
    workers: Workers,
    *,
    stopping: Stopping | None = None,
    by_class: bool = False,
    label: str = "",
    use_shortcuts: bool = True,
) -> Permuted:
    """Without `stopping`, every repeat in `donors` is made."""

    def shuffled(subject: Model, wanted: Sequence[Score], by_class: bool) -> Permuted:
        return _permute(subject, rows, blocks, wanted, donors, stopping, workers, by_class, label, use_shortcuts)

    if all(wants_labels(model, score) for score in scores):
        return shuffled(by_own_labels(model, rows, scores)[0], scores, by_class)
    found = shuffled(model, scores, by_class)
    labelling, of_labels = by_own_labels(model, rows, scores, found.scorer.baseline)
    if not of_labels:
        return found
    labelled = shuffled(labelling, of_labels, False)
    merged = [replace(one, falls=one.falls | own.falls) for one, own in zip(found.blocks, labelled.blocks, strict=True)]
    return replace(found, blocks=merged, label_scorer=labelled.scorer)


def _permute(
    model: Model,
    rows: Rows,
    blocks: Sequence[Sequence[str]],
    scores: Sequence[Score],
    donors: Array,
    stopping: Stopping | None,
    workers: Workers,
    by_class: bool,
    label: str,
    use_shortcuts: bool,
) -> Permuted:
    position = {name: i for i, name in enumerate(rows.X.columns)}
    inputs = [np.array([position[name] for name in block]) for block in blocks]
    add_offset = model.offset_adder(rows.offset)

    def along(path: Path, columns: list[Array]) -> Permuted:
        scorer, found = None, list[Shuffled]()
        for work in path.rounds(columns, donors, workers):
            check_outputs(model, work.baseline, len(rows))
            scorer = scorer or Scorer(model, rows, add_offset(work.baseline), scores)
            parts = list(enumerate(work.parts, len(found)))
            shared = work.finish, add_offset, scorer, donors, stopping, by_class, max(4, CHECKED_ROWS // len(columns))
            repeats = min(len(donors), max(stopping.first_repeats, USUAL_REPEATS)) if stopping else len(donors)
            seconds = work.seconds * repeats
            # A shortcut is quicker here than its trip to a cluster would be.
            helpers = workers if seconds else replace(workers, cluster=None)
            cores = helpers.cluster.threads if helpers.cluster else workers.count
            n_tasks = min(len(parts), int(np.clip(seconds / SECONDS_A_TASK, cores, cores * MOST_TASKS_A_CORE)))
            tasks = [parts[first::n_tasks] for first in range(n_tasks)]
            done = helpers.spread(_score_blocks, tasks, *shared, label=label, seconds=seconds)
            found += [done[i % n_tasks][i // n_tasks] for i in range(len(parts))]
        assert scorer is not None
        return Permuted(scorer, found, type(path).__name__)

    failure = None
    with explained_failure(model, rows.X, by_name, []):
        prepared = model.prepare(rows.X.copy() if model.steps else rows.X) if use_shortcuts else None
    if use_shortcuts and (owners := trace(model, rows.X, prepared)) is not None:
        prepared_columns = [np.flatnonzero(np.isin(owners, columns)) for columns in inputs]
        for make in (shortcut, _after_preparation):
            # A shortcut reads a library's insides. The general path gives the same answer, or names what is wrong.
            try:
                if path := make(model, prepared):
                    found = along(path, prepared_columns)
                    if _agrees_with_model(model, rows, inputs, donors[0], found):
                        return replace(found, shortcut_failure=failure)
                    failure = Unavailable("shortcut", f"{found.path} did not predict as {model.final.title} does")
            except Exception as error:
                failure = Unavailable.because("shortcut", error, f"the shortcut for {model.final.title}")
            if failure:
                log.debug("%s %s", failure.cause, failure.trace)
    return replace(along(BatchPath(partial(predicted, model), rows.X), inputs), shortcut_failure=failure)


def _after_preparation(model: Model, prepared: Any) -> Path | None:
    return BatchPath(model.finish, prepared) if model.steps else None


def _score_blocks(
    finish: Callable[[Any, slice], Array],
    add_offset: Callable[[Array], Array],
    scorer: Scorer,
    donors: Array,
    stopping: Stopping | None,
    by_class: bool,
    n_checked: int,
    task: list[tuple[int, Array]],
) -> list[Shuffled]:
    results = []
    for number, part in task:

        def outputs_of(repeats: slice, part: Any = part) -> Array:
            return add_offset(finish(part, repeats))

        outputs = stopping.shuffled(outputs_of, scorer, donors) if stopping else outputs_of(slice(None))
        # Rows that differ from block to block, and the one that moved most.
        moved_most = np.abs(outputs[0, :, 0] - scorer.baseline[:, 0]).argmax()
        checked = np.append((number * n_checked + np.arange(n_checked)) * 7919 % outputs.shape[1], moved_most)
        per_class = scorer.falls_by_class(outputs) if by_class else None
        results.append(Shuffled(scorer.falls(outputs, donors), per_class, checked, outputs[0, checked]))
    return results


def _agrees_with_model(model: Model, rows: Rows, inputs: list[Array], donor: Array, found: Permuted) -> bool:
    checked = np.concatenate([block.checked_rows for block in found.blocks])
    plain = checked[:100]
    tried = np.append(checked, plain)
    sources, start = np.tile(tried, (rows.X.shape[1], 1)), 0
    for columns, block in zip(inputs, found.blocks, strict=True):
        sources[columns, start : start + len(block.checked_rows)] = donor[block.checked_rows]
        start += len(block.checked_rows)
    expected = model.offset_adder(rows.offset[tried])(model.predict(gathered(rows.X, sources)))
    ours = np.concatenate([*(block.checked_outputs for block in found.blocks), found.scorer.baseline[plain]])
    # Some libraries add up their trees in single precision.
    tolerance = 1e-4 * expected.std() + 1e-5 * np.abs(expected).max()
    return expected.shape == ours.shape and bool(np.abs(expected - ours).max() <= tolerance)
