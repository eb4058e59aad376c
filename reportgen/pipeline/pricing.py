"""What a removal costs. Each set of variables is refitted without once, whoever asks."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import Any

from reportgen.errors import Unavailable
from reportgen.evidence import Refitted, RemovalTrial, Share
from reportgen.information import Reference
from reportgen.parallel import Workers
from reportgen.pipeline.joining import Measurements
from reportgen.reliance.refits import Copy, Job, RefitScorer, refit_job, run_jobs

Dropped = frozenset[str]


class Pricing:
    def __init__(self, measured: Measurements, reference: Reference, pool: Collection[str], workers: Workers) -> None:
        """`pool` holds the variables from which the weak-looking ones are picked."""
        self._measured, self._reference, self._pool, self._workers = measured, reference, pool, workers
        self._whole = measured.diagnostics.whole
        self._copies: dict[Dropped, Copy | Unavailable] = {frozenset(): self._whole}
        self._information: dict[tuple[Dropped, bool], Share] = {}

    @property
    def can_refit(self) -> bool:
        return not isinstance(self._whole, Unavailable)

    def prepare(self, removals: Iterable[Collection[str]], *others: Job | Unavailable) -> list[Any]:
        """One batch, the longest jobs first so that no core is left waiting at the end. Gives the others' results."""
        wanted = dict.fromkeys(map(frozenset, removals)) if self.can_refit else {}
        sets = sorted((dropped for dropped in wanted if dropped not in self._copies), key=len)
        jobs = [*others, *(refit_job(self._measured.diagnostics.split, dropped) for dropped in sets)]
        results = run_jobs(self._measured.problem, jobs, self._workers, "Trying removals") if jobs else []
        self._copies.update(zip(sets, results[len(others) :], strict=True))
        return results[: len(others)]

    def copy(self, dropped: Collection[str]) -> Copy | Unavailable:
        self.prepare([dropped])
        return self._copies.get(frozenset(dropped), self._whole)

    def refitted(self, dropped: Collection[str], against: Collection[str] = ()) -> Refitted | Unavailable:
        fuller, copy = self.copy(against), self.copy(dropped)
        if isinstance(fuller, Unavailable):
            return fuller
        if isinstance(copy, Unavailable):
            return copy
        scorer = RefitScorer(self._measured.problem, self._measured.diagnostics.split, fuller)
        lost = self._measured.as_share(scorer.extra_loss(copy))
        return Refitted(copy.scores, replace(lost, harmed_class=scorer.harmed_class(copy)))

    def information(self, dropped: Collection[str], quick: bool = False) -> Share:
        """What the reference learner loses."""
        if not dropped:
            return Share(0.0, 0.0, 0.0)
        key = frozenset(dropped), quick
        if key not in self._information:
            lost = self._reference.joint_share(dropped, self._pool, quick)
            self._information[key] = self._measured.rescaled(lost, tuple(sorted(dropped)))
        return self._information[key]

    def trial(self, dropped: Collection[str], to_be_shown: bool = False) -> RemovalTrial:
        """The reference learner is asked only if the removal may be shown to be safe, or cannot be refitted."""
        refit = self.refitted(dropped)
        if isinstance(refit, Unavailable):
            return RemovalTrial(tuple(dropped), None, self.information(dropped))
        return RemovalTrial(tuple(dropped), refit, self.information(dropped) if to_be_shown else None)
