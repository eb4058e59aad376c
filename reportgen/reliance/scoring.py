"""Scoring outputs on a set of rows, and how far a score falls from one set of outputs to another."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numba import njit
from scipy import optimize, stats
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import get_scorer, get_scorer_names

from reportgen.arrays import Array
from reportgen.errors import InputError, first_line
from reportgen.models.model import Model
from reportgen.problem.problem import Rows
from reportgen.reliance.metrics import Truth, negative_loss, terms_for
from reportgen.uncertainty import Estimate, unit_variance

JACKKNIFE_GROUPS = 10


def check_scoring(name: str) -> None:
    if name not in get_scorer_names():
        raise InputError(f"{name!r} is not a scikit-learn scorer. sklearn.metrics.get_scorer_names() lists them.")


def as_scored(model: Model, name: str) -> Model:
    """A scorer of labels gets them from `predict` itself, unless they are known to follow from the probabilities."""
    if model.classes is None or name == model.family.name or model.final.labels_follow_outputs():
        return model
    wants_labels = model.final.offers("predict") and get_scorer(name)._response_method == "predict"
    return replace(model, response="label") if wants_labels and model.response != "score" else model


@njit(nogil=True, cache=True)
def _influence(before: Array, after: Array, donors: Array, share: Array) -> tuple[float, Array]:
    """A row moves a shuffled score twice: when it is scored, and when its values are lent to another row."""
    repeats, n_rows = after.shape
    influence, lent, fall = np.zeros(n_rows), np.zeros(n_rows), 0.0
    for repeat in range(repeats):
        for row in range(n_rows):
            change = share[row] * (before[row] - after[repeat, row])
            fall += change
            influence[row] += change
            if len(donors):
                donor = np.uint32(donors[repeat, row])
                influence[donor] += change
                lent[donor] += share[row]
    fall /= repeats
    for row in range(n_rows):
        influence[row] = (influence[row] - fall * lent[row]) / repeats - fall * share[row]
    return fall, influence


class Scorer:
    """Compares other outputs with `baseline`, on the same rows."""

    def __init__(self, model: Model, rows: Rows, baseline: Array, names: Sequence[str]) -> None:
        self.classes, self.units, self.n_units = model.classes, rows.units, rows.n_units
        self.familiar = model.familiar_scores
        self.baseline, self.share = baseline, rows.weight / rows.weight.sum()
        self.truth = Truth(rows.y, rows.weight, model.family, model.cutoff)
        if model.classes is not None and not model.gives_probabilities:
            self.truth = replace(self.truth, calibration=_calibration(self.truth, baseline))
        self.terms = {name: terms_for(name, self.truth) for name in names}
        self.before = {name: terms(self.truth, baseline[None])[0] for name, terms in self.terms.items() if terms}
        self._jackknife = self.units * min(JACKKNIFE_GROUPS, self.n_units) // self.n_units
        self._replayed: dict[tuple[str, int], float] = {}

    def scores(self, outputs: Array | None = None) -> dict[str, float]:
        """Higher is better, except for the model's own loss, which is given as a loss."""
        outputs = self.baseline if outputs is None else outputs
        return {name: self._score(name, self.truth, outputs) for name in self.terms}

    def _constant(self) -> tuple[Truth, Array]:
        truth = replace(self.truth, calibration=None, cutoff=0.5)
        return truth, truth.constant

    def constant_scores(self) -> dict[str, float]:
        return {name: self._score(name, *self._constant()) for name in self.terms}

    def gain_over_constant(self, name: str) -> Estimate:
        truth, outputs = self._constant()
        terms = self.terms[name]
        assert terms is not None
        return self._paired(self.before[name], terms(truth, outputs[None]), None)

    def ranking_gain(self) -> Estimate:
        """How much better than chance the rows are ordered; for values, the covariance of two sets of ranks."""
        if self.classes is not None:
            return self.gain_over_constant(self.familiar[-1])
        predicted, actual = (stats.rankdata(values) / len(values) for values in (self.baseline[:, 0], self.truth.y))
        products = (predicted - predicted @ self.share) * (actual - actual @ self.share)
        return self._paired(products, np.zeros((1, len(products))), None)

    def _score(self, name: str, truth: Truth, outputs: Array) -> float:
        terms = self.terms[name]
        if terms is None:
            return self._replay(name, truth, outputs, slice(None))
        return float(terms(truth, outputs[None])[0] @ self.share) * (-1 if name == truth.family.name else 1)

    def falls(self, outputs: Array, donors: Array | None = None) -> dict[str, Estimate]:
        """`outputs` is (repeats, rows, outputs); `donors` says whose values each row was given."""
        return {
            name: self._paired(self.before[name], terms(self.truth, outputs), donors)
            if terms
            else self._jackknifed(name, outputs)
            for name, terms in self.terms.items()
        }

    def falls_by_class(self, outputs: Array) -> Array:
        change = self.before[self.truth.family.name] - negative_loss(self.truth, outputs).mean(axis=0)
        return np.asarray(
            np.bincount(self.truth.y, self.share * change, self.truth.n_classes) / np.maximum(self.truth.rates, 1e-300)
        )

    def _paired(self, before: Array, after: Array, donors: Array | None) -> Estimate:
        fall, influence = _influence(before, after, np.empty((0, 0), np.intp) if donors is None else donors, self.share)
        return Estimate(float(fall), unit_variance(influence, self.units), self.n_units)

    def _jackknifed(self, name: str, outputs: Array) -> Estimate:
        """Any other scorer: each group of units is left out in turn, of one repeat each."""

        def fall(repeat: int, left_out: int) -> float:
            rows = self._jackknife != left_out
            if (name, left_out) not in self._replayed:
                self._replayed[name, left_out] = self._replay(name, self.truth, self.baseline, rows)
            return self._replayed[name, left_out] - self._replay(name, self.truth, outputs[repeat], rows)

        whole = [fall(repeat, -1) for repeat in range(len(outputs))]
        n_groups = int(self._jackknife.max()) + 1
        shifts = [fall(group % len(whole), group) - whole[group % len(whole)] for group in range(n_groups)]
        return Estimate(float(np.mean(whole)), float(np.sum(np.square(shifts))) * (n_groups - 1) / n_groups, n_groups)

    def _replay(self, name: str, truth: Truth, outputs: Array, rows: Array | slice) -> float:
        stand_in = _ReplayedValues() if self.classes is None else _ReplayedClasses(truth)
        weights = {"sample_weight": truth.weight[rows]} if np.ptp(truth.weight) else {}
        try:
            score = float(get_scorer(name)(stand_in, outputs[rows], truth.y[rows], **weights))
        except (ValueError, TypeError, AttributeError) as error:
            raise InputError(
                f"The scorer {name!r} does not suit this model and target ({first_line(error)})."
            ) from error
        if not np.isfinite(score):
            raise InputError(f"The scorer {name!r} is undefined on these rows. Choose another.")
        return score


class _ReplayedValues(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Hands finished predictions to a scikit-learn scorer, which insists on a model."""

    def predict(self, outputs: Array) -> Array:
        return outputs[:, 0]


class _ReplayedClasses(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    def __init__(self, truth: Truth) -> None:
        self.truth, self.classes_ = truth, np.arange(truth.n_classes)

    def predict(self, outputs: Array) -> Array:
        return self.truth.labels(outputs).astype(int)

    def predict_proba(self, outputs: Array) -> Array:
        chances = self.truth.probabilities(outputs)
        return np.hstack([1 - chances, chances]) if chances.shape[1] == 1 else chances


def _calibration(truth: Truth, outputs: Array) -> tuple[float, float]:
    """Decision values and labels get a slope (and, for two classes, an offset) that makes probabilities of them."""
    scale = float(outputs.std()) or 1.0

    def loss(point: Any) -> float:
        trial = replace(truth, calibration=(point[0] / scale, point[1]))
        return -float(np.average(negative_loss(trial, outputs), weights=truth.weight))

    slope, offset = optimize.minimize(loss, [1.0, 0.0], bounds=[(0.01, 20), (-20, 20)]).x
    return float(slope / scale), float(offset)
