"""Scoring outputs on a set of rows, and how far a score falls from one set of outputs to another."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import optimize, stats

from reportgen.arrays import Array
from reportgen.compiling import kernel
from reportgen.families.scale import scores_for_readers
from reportgen.models.model import Model
from reportgen.options import Score, score_name
from reportgen.problem.problem import Rows
from reportgen.reliance.metrics import Truth, negative_loss, terms_for
from reportgen.reliance.scorers import Replay, by_own_labels, positive_class
from reportgen.report.results import ScaleName
from reportgen.uncertainty import Estimate, with_error

JACKKNIFE_GROUPS = 10


def own_scores(
    model: Model, rows: Rows, outputs: Array, scores: Sequence[Score], scale: ScaleName | None
) -> dict[str, float]:
    """As scikit-learn's scorers give them for this model, whose `outputs` for the rows are already known."""
    found = Scorer(model, rows, outputs, scores).scores(scale)
    labelling, wanted = by_own_labels(model, rows, scores, outputs)
    return found | (Scorer(labelling, rows, labelling.predict(rows.X), wanted).scores(scale) if wanted else {})


@kernel()
def _influence(before: Array, after: Array, donors: Array, share: Array, influence: Array) -> tuple[float, float]:
    """A row moves a shuffled score twice: when it is scored, and when its values are lent to another row.

    Returns the score's fall, and the sum of the squared terms of the single pairs of a row and its donor.
    """
    repeats, n_rows = after.shape
    fall = squares = 0.0
    for repeat in range(repeats):
        for row in range(n_rows):
            fall += share[row] * (before[row] - after[repeat, row])
    fall /= repeats
    for repeat in range(repeats):
        for row in range(n_rows):
            term = share[row] * (before[row] - after[repeat, row] - fall) / repeats
            influence[row] += term
            if len(donors):
                influence[np.uint32(donors[repeat, row])] += term
                squares += term * term
    return fall, squares


class Scorer:
    """Compares other outputs with `baseline`, on the same rows. All outputs include the rows' offsets.

    The model's loss is on the scale that it was fitted on. Other scores are on the target's own, as in scikit-learn.
    """

    def __init__(self, model: Model, rows: Rows, baseline: Array, scores: Sequence[Score]) -> None:
        self.family, self.scale, self.familiar = model.family, model.scale, model.familiar_scores
        self.units, self.n_units, self.offset = rows.units, rows.n_units, rows.offset
        self.baseline, self.share, self.y_given = baseline, rows.weight / rows.weight.sum(), rows.y_given
        self.truth = Truth(rows.y, rows.weight, model.family, positive=positive_class(model))
        if model.needs_calibration:
            self.truth = replace(self.truth, calibration=_calibration(self.truth, baseline))
        self.terms = {score_name(score): terms_for(score, self.truth) for score in scores}
        self.replays = {score_name(s): Replay.of(s, model, rows) for s in scores if not self.terms[score_name(s)]}
        self.before = {
            name: self._terms(name, self.truth, baseline[None])[0] for name in self.terms if self.terms[name]
        }
        self._jackknife = self.units * min(JACKKNIFE_GROUPS, self.n_units) // self.n_units
        self._replayed: dict[tuple[str, int], float] = {}

    def _in_own_units(self, outputs: Array) -> Array:
        if not self.scale.transformers:
            return outputs
        # A shuffled row may be predicted beyond where the transformation can be undone.
        values = self.scale.inverse(outputs)
        within = np.clip(outputs, self.truth.y.min(), self.truth.y.max())
        return (
            values if np.isfinite(values).all() else np.where(np.isfinite(values), values, self.scale.inverse(within))
        )

    def _scaled_for(self, name: str, truth: Truth, outputs: Array) -> tuple[Truth, Array]:
        if name == self.family.name or not self.scale.transformers:
            return truth, outputs
        return replace(truth, y=self.y_given), self._in_own_units(outputs)

    def _terms(self, name: str, truth: Truth, outputs: Array) -> Array:
        terms = self.terms[name]
        assert terms is not None
        return terms(*self._scaled_for(name, truth, outputs))

    @cached_property
    def _constant(self) -> tuple[Truth, Array]:
        truth = replace(self.truth, calibration=None)
        return truth, self.family.constant(truth.y, truth.weight, self.offset)

    def scores(self, scale: ScaleName | None) -> dict[str, float]:
        """Higher is better, except for the model's loss and the errors among the plain scores."""
        return self._all_scores(self.truth, self.baseline, scale)

    def constant_scores(self, scale: ScaleName | None) -> dict[str, float]:
        return self._all_scores(*self._constant, scale)

    def _all_scores(self, truth: Truth, outputs: Array, scale: ScaleName | None) -> dict[str, float]:
        scores = {name: self._score(name, truth, outputs) for name in self.terms}
        if not self.family.has_familiar_score or scale not in (None, "linear") or self.offset.any():
            constant_loss = self._score(self.family.name, *self._constant)
            scores["skill"] = 1 - scores[self.family.name] / constant_loss if constant_loss > 0 else 0.0
        predicted, constant = (self._in_own_units(values)[:, 0] for values in (outputs, self._constant[1]))
        return scores | scores_for_readers(self.family, scale, self.y_given, predicted, constant, truth.weight)

    def _score(self, name: str, truth: Truth, outputs: Array) -> float:
        if name in self.replays:
            return self._replay(name, truth, outputs, -1)
        return float(self._terms(name, truth, outputs[None])[0] @ self.share) * (-1 if name == self.family.name else 1)

    def gain_over_constant(self, name: str) -> Estimate:
        truth, outputs = self._constant
        return self._paired(self.before[name], self._terms(name, truth, outputs[None]), None)

    @cached_property
    def explained(self) -> dict[str, float]:
        return {name: self.gain_over_constant(name).value for name in self.before}

    def tempered_loss(self) -> float:
        """Of predictions half way to the constant, which undoes overconfidence but not a wrong level."""
        truth, constant = self._constant
        ends = map(self.family.link.forward, (self.truth.probabilities(self.baseline), constant))
        return self._score(self.family.name, truth, self.family.link.inverse(np.add(*ends) / 2))

    def ranking_gain(self) -> Estimate:
        """How much better than chance the rows are ordered; for values, the covariance of two sets of ranks."""
        if self.family.n_classes:
            return self.gain_over_constant(self.familiar[-1])
        predicted, actual = (stats.rankdata(values) / len(values) for values in (self.baseline[:, 0], self.truth.y))
        products = (predicted - predicted @ self.share) * (actual - actual @ self.share)
        return self._paired(products, np.zeros((1, len(products))), None)

    def falls(self, outputs: Array, donors: Array | None = None, names: Sequence[str] = ()) -> dict[str, Estimate]:
        """`outputs` is (repeats, rows, outputs); `donors` says whose values each row was given."""
        return {
            name: self._jackknifed(name, outputs)
            if name in self.replays
            else self._paired(self.before[name], self._terms(name, self.truth, outputs), donors)
            for name in names or self.terms
        }

    def row_losses(self, outputs: Array) -> tuple[Array, Array]:
        """How much more each row loses under these outputs than under the baseline; and under a constant."""
        before, (truth, constant) = self.before[self.family.name], self._constant
        lost, explained = before - negative_loss(self.truth, outputs), before - negative_loss(truth, constant)
        return self.share * lost, self.share * explained

    def falls_by_class(self, outputs: Array) -> Array:
        change = self.before[self.truth.family.name] - negative_loss(self.truth, outputs).mean(axis=0)
        return np.asarray(
            np.bincount(self.truth.y, self.share * change, self.truth.n_classes) / np.maximum(self.truth.rates, 1e-300)
        )

    def _paired(self, before: Array, after: Array, donors: Array | None) -> Estimate:
        donors, influence = np.empty((0, 0), np.intp) if donors is None else donors, np.zeros(len(before))
        fall, of_pairs = _influence(before, after, donors, self.share, influence)
        found = with_error(fall, influence, self.units)
        # Each pair's own noise has been counted at both of its ends (Cameron, Gelbach and Miller 2011).
        variance = max(found.variance - of_pairs, found.variance / 2)
        return replace(found, variance=variance, shuffle_variance=of_pairs)

    def _jackknifed(self, name: str, outputs: Array) -> Estimate:
        """Any other scorer: each group of units is left out in turn, of one repeat each."""

        def fall(repeat: int, left_out: int) -> float:
            if (name, left_out) not in self._replayed:
                self._replayed[name, left_out] = self._replay(name, self.truth, self.baseline, left_out)
            return self._replayed[name, left_out] - self._replay(name, self.truth, outputs[repeat], left_out)

        whole = [fall(repeat, -1) for repeat in range(len(outputs))]
        n_groups = int(self._jackknife.max()) + 1
        shifts = [fall(group % len(whole), group) - whole[group % len(whole)] for group in range(n_groups)]
        return Estimate(float(np.mean(whole)), float(np.sum(np.square(shifts))) * (n_groups - 1) / n_groups, n_groups)

    def _replay(self, name: str, truth: Truth, outputs: Array, left_out: int) -> float:
        return self.replays[name](*self._scaled_for(name, truth, outputs), np.flatnonzero(self._jackknife != left_out))


def _calibration(truth: Truth, outputs: Array) -> tuple[float, float]:
    """Decision values and labels get a slope (and, for two classes, an offset) that makes probabilities of them."""
    scale = float(outputs.std()) or 1.0

    def loss(point: Any) -> float:
        trial = replace(truth, calibration=(point[0] / scale, point[1]))
        return -float(np.average(negative_loss(trial, outputs), weights=truth.weight))

    slope, offset = optimize.minimize(loss, [1.0, 0.0], bounds=[(0.01, 20), (-20, 20)]).x
    return float(slope / scale), float(offset)
