"""The fast path for a model that pools or calibrates others: each member takes its own quickest path."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from reportgen.arrays import Array, dense, take_rows
from reportgen.models.adapter import predicts_its_own_way
from reportgen.models.model import Model
from reportgen.models.stand_ins import opened
from reportgen.parallel import Workers
from reportgen.reliance.lineage import trace
from reportgen.reliance.paths import BatchPath, fast_path
from reportgen.reliance.rounds import Path, Round
from reportgen.reliance.tree_path import MOST_OUTPUT_CELLS


@dataclass(frozen=True)
class Member:
    path: Path
    owners: Array | None = None  # for each column that the path shuffles, the wrapper's column that it comes from

    def rounds(self, blocks: Sequence[Array], donors: Array, workers: Workers) -> list[Round]:
        own = blocks if self.owners is None else [np.flatnonzero(np.isin(self.owners, block)) for block in blocks]
        return list(self.path.rounds(own, donors, workers))


@dataclass(frozen=True)
class ComposedPath:
    members: list[Member]
    shell: Model

    def rounds(self, blocks: Sequence[Array], donors: Array, workers: Workers) -> Iterator[Round]:
        cells = donors.size * len(self.members) * max(1, self.shell.family.n_classes - 1)
        most = max(1, MOST_OUTPUT_CELLS // cells)
        for start in range(0, len(blocks), most):
            by_member = [member.rounds(blocks[start : start + most], donors, workers) for member in self.members]
            firsts = [rounds[0] for rounds in by_member]
            yield Round(
                self.shell.finish(np.hstack([one.baseline for one in firsts])),
                partial(_pooled, self.shell, [one.finish for one in firsts]),
                list(zip(*([part for one in rounds for part in one.parts] for rounds in by_member), strict=True)),
                sum(one.seconds for rounds in by_member for one in rounds),
            )


def _pooled(
    shell: Model, finishers: list[Callable[[Any, slice], Array]], parts: tuple[Any, ...], repeats: slice
) -> Array:
    outputs = np.concatenate([finish(part, repeats) for finish, part in zip(finishers, parts, strict=True)], axis=-1)
    return shell.finish(outputs.reshape(-1, outputs.shape[-1])).reshape(*outputs.shape[:2], -1)


def shortcut(model: Model, prepared: Any) -> Path | None:
    """A path that goes around the model's own `predict`, or its members'. The caller has to verify it."""
    if path := fast_path(model, prepared):
        return path
    found = None if predicts_its_own_way(model.final.estimator) else opened(model, take_rows(prepared, np.arange(2)))
    if not found:
        return None
    members = [_member(one, prepared) for one in found.members]
    gains = any(not isinstance(member.path, BatchPath) or member.owners is not None for member in members)
    return ComposedPath(members, found.shell) if gains else None


def _member(model: Model, table: Any) -> Member:
    if not model.steps:
        return Member(shortcut(model, table) or BatchPath(model.finish, table))
    X = table if hasattr(table, "iloc") else pd.DataFrame(dense(table))
    prepared = model.prepare(X.copy())
    if (owners := trace(model, X, prepared)) is None:
        return Member(BatchPath(model.predict, X))
    return Member(shortcut(model, prepared) or BatchPath(model.finish, prepared), owners)
