"""Each loss against scikit-learn's, and the reference learner's GLM against statsmodels."""

import numpy as np
import pytest
import statsmodels.api as sm
from pytest import approx
from scipy import special
from sklearn import metrics

from reportgen import InputError
from reportgen.families import AbsoluteError, Fractional, Huber, LogLoss, Quantile, SquaredError, Tweedie, family_named
from reportgen.families.plain_scores import lift
from reportgen.information.glm import fitted
from reportgen.information.outcomes import Outcome

rng = np.random.default_rng(0)
N = 4000
TERMS = np.vstack([np.ones(N), rng.normal(size=(3, N))]).astype(np.float32)
OFFSET, WEIGHT = rng.normal(scale=0.3, size=N), rng.uniform(0.5, 1.5, N)
WEIGHT /= WEIGHT.mean()
ETA = np.array([0.2, 0.6, -0.3, 0.0]) @ TERMS + OFFSET
TARGETS = {
    SquaredError(): 50 + 9 * ETA + 7 * rng.normal(size=N),
    LogLoss(): (rng.random(N) < special.expit(ETA)).astype(float),
    Fractional(): rng.binomial(6, special.expit(ETA)) / 6,
    Tweedie(1): rng.poisson(np.exp(ETA)).astype(float),
    Tweedie(1.5): 90 * rng.gamma(rng.poisson(np.exp(ETA / 2)), np.exp(ETA / 2)),
    Tweedie(2): 1e4 * np.exp(ETA) * rng.gamma(2, 0.5, N),
    Quantile(0.9): ETA + rng.normal(size=N),
    AbsoluteError(): ETA + rng.standard_t(2, N),
    Huber(1.0): ETA + rng.standard_t(2, N),
}


@pytest.mark.parametrize(
    ("family", "metric", "settings"),
    [
        (SquaredError(), metrics.mean_squared_error, {}),
        (Tweedie(1), metrics.mean_poisson_deviance, {}),
        (Tweedie(1.5), metrics.mean_tweedie_deviance, {"power": 1.5}),
        (Tweedie(2), metrics.mean_gamma_deviance, {}),
        (Quantile(0.9), metrics.mean_pinball_loss, {"alpha": 0.9}),
        (AbsoluteError(), metrics.mean_absolute_error, {}),
        (Huber(1.0), lambda y, p: special.huber(1.0, y - p).mean(), {}),
        (Fractional(), lambda y, p: (special.rel_entr(y, p) + special.rel_entr(1 - y, 1 - p)).mean(), {}),
    ],
)
def test_each_loss_is_the_published_one_and_no_constant_beats_its_own(family, metric, settings):
    y = TARGETS[family]
    guess, average = family.constant(y, WEIGHT, OFFSET), family.average(y, WEIGHT)
    assert family.loss(y, guess, average).mean() == approx(metric(y, guess[:, 0], **settings))
    losses = [WEIGHT @ family.loss(y, family.link.shifted(shift, guess), average) for shift in (-0.02, 0, 0.02)]
    assert np.argmin(losses) == 1


def fit(family):
    """The slopes on the family's scale, the part of a constant's loss that the second removes, and the dispersion."""
    target = family.standardised(TARGETS[family], OFFSET)
    glm = fitted(TERMS, Outcome(slice(None), target.y, target.offset, WEIGHT, np.arange(N), target.deviance), None)
    reduced = glm.without(np.array([2]))
    lost = (reduced.deviance - glm.full.deviance) / glm.outcome.deviance(np.full(N, glm.outcome.constant)).sum()
    return target.stretch * glm.full.beta[1:], lost, glm.dispersion(glm.full.pearson, len(TERMS))


@pytest.mark.parametrize(
    ("family", "theirs"),
    [
        (SquaredError(), sm.families.Gaussian()),
        (LogLoss(), sm.families.Binomial()),
        (Fractional(), sm.families.Binomial()),
        (Tweedie(1), sm.families.Poisson()),
        (Tweedie(1.5), sm.families.Tweedie(var_power=1.5)),
        (Tweedie(2), sm.families.Gamma(sm.families.links.Log())),
    ],
)
def test_the_glm_equals_statsmodels(family, theirs):
    full, reduced, constant = (
        sm.GLM(TARGETS[family], terms.T.astype(float), theirs, offset=OFFSET, freq_weights=WEIGHT).fit()
        for terms in (TERMS, TERMS[[0, 1, 3]], TERMS[:1])
    )
    slopes, lost, dispersion = fit(family)
    assert np.abs((slopes - full.params[1:]) / full.bse[1:]).max() < 0.15
    assert lost == approx((reduced.deviance - full.deviance) / constant.deviance, rel=0.005)
    if family == Tweedie(2):
        assert dispersion == approx(full.scale, rel=0.03)


@pytest.mark.parametrize(("family", "level"), [(Quantile(0.9), 0.9), (AbsoluteError(), 0.5)])
def test_the_rounded_quantile_fit_is_close_to_statsmodels_exact_one(family, level):
    y = (TARGETS[family] - OFFSET) * WEIGHT
    fits = [sm.QuantReg(y, (terms * WEIGHT).T).fit(level) for terms in (TERMS, TERMS[[0, 1, 3]], TERMS[:1])]
    full, losses = fits[0], [metrics.mean_pinball_loss(y, one.fittedvalues, alpha=level) for one in fits]
    slopes, lost, _ = fit(family)
    assert np.abs((slopes - full.params[1:]) / full.bse[1:]).max() < 1
    assert lost == approx((losses[1] - losses[0]) / losses[2], rel=0.08)


@pytest.mark.parametrize("family", [SquaredError(), Tweedie(1), Tweedie(1.5), Tweedie(2), Quantile(0.9)])
def test_folding_an_offset_away_changes_no_loss(family):
    y, bare = TARGETS[family], family.link.inverse(ETA - OFFSET)[:, None]
    folded, weight = family.without_offset(y, WEIGHT, OFFSET)
    with_offset = family.loss(y, family.link.shifted(OFFSET[:, None], bare), family.average(y, WEIGHT))
    assert weight @ family.loss(folded, bare, family.average(folded, weight)) == approx(WEIGHT @ with_offset)


def test_lift_compares_tenths_and_shares_ties():
    y, ones = np.arange(1.0, 101), np.ones(100)
    assert lift(y, y, ones, ones) == approx({"top_tenth": 95.5 / 50.5, "bottom_tenth": 5.5 / 50.5})
    assert lift(y, ones, ones, ones) == approx({"top_tenth": 1, "bottom_tenth": 1})


def test_the_words_of_the_loss_option():
    named = map(family_named, ["Poisson", "tweedie:1.5", "quantile=0.9", "quantile:0.5", "absolute-error", "huber:2"])
    assert list(named) == [Tweedie(1), Tweedie(1.5), Quantile(0.9), AbsoluteError(), AbsoluteError(), Huber(2)]
    for text, cause in {"quantile": "its level", "quantile:90": "between 0 and 1", "hinge": "poisson, gamma"}.items():
        with pytest.raises(InputError, match=cause):
            family_named(text)
