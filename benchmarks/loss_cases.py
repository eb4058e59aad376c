"""Simulated tables for models that were fitted for other losses than squared error and log loss."""

from collections.abc import Callable

import numpy as np
from cases import Case, Rng, noisy, normal, words
from lightgbm import LGBMRegressor
from scipy.special import expit
from sklearn.compose import TransformedTargetRegressor
from sklearn.linear_model import GammaRegressor, HuberRegressor, PoissonRegressor, Ridge, TweedieRegressor

WEIGHTS = {"a": 0.6, "b": 0.4, "c": 0.2}


def booster(objective: str, **settings: float) -> LGBMRegressor:
    return LGBMRegressor(objective=objective, n_estimators=60, num_leaves=8, n_jobs=1, verbose=-1, **settings)


def table(rng: Rng, rows: int, more: str = "") -> tuple:
    X = normal(rng, rows, f"a b c idle1 idle2 {more}").assign(kind=words("k", rng.zipf(1.7, rows) % 12))
    return X, (X[list(WEIGHTS)] @ list(WEIGHTS.values())).to_numpy()


def tweedie_shares(power: float) -> dict[str, float]:
    """Under a log link with normal columns, the expected deviance follows from the lognormal's moments."""

    def deviance(known: float, hidden: float) -> float:
        k = 2 - power
        if power in (1, 2):
            return hidden * np.exp(k * (known + hidden) / 2)
        return np.exp(k * k * known / 2) * (np.exp(k * k * hidden / 2) - np.exp(k * hidden / 2)) / (k * (1 - power))

    total = sum(weight**2 for weight in WEIGHTS.values())
    return {name: deviance(total - w**2, w**2) / deviance(0, total) for name, w in WEIGHTS.items()}


def pinball_shares(noise: float) -> dict[str, float]:
    """With normal noise, the least pinball loss at any level is in proportion to the spread that is left."""
    whole = np.hypot(noise, np.linalg.norm(list(WEIGHTS.values()))) - noise
    return {name: (np.hypot(noise, weight) - noise) / whole for name, weight in WEIGHTS.items()}


def counts_with_offset(rng: Rng) -> Case:
    X, signal = table(rng, 6000, "size")
    # The exposure follows an idle column, which a fit without the offset would credit.
    offset = X.pop("size").to_numpy() / 2
    X["like_offset"] = noisy(rng, offset, 0.3)
    y = rng.poisson(np.exp(offset + signal - 1)).astype(float)
    return Case(
        X, y, own="a b c", shares=tweedie_shares(1), options={"offset": offset}, final=PoissonRegressor(alpha=0)
    )


def rates_by_exposure(rng: Rng) -> Case:
    """The same kind of counts as rates, weighted by exposures that span a thousandfold."""
    X, signal = table(rng, 3000)
    exposure = rng.lognormal(0, 1.5, len(X))
    y = rng.poisson(exposure * np.exp(signal - 1)) / exposure
    return Case(
        X, y, own="a b c", shares=tweedie_shares(1), options={"weight": exposure}, final=PoissonRegressor(alpha=0)
    )


def claims(rng: Rng) -> Case:
    """A Poisson number of gamma amounts: Tweedie with a power of 1.5, and zero in four rows of five."""
    X, signal = table(rng, 15_000)
    y = 500 * rng.gamma(rng.poisson(0.2 * np.exp(signal / 2)), np.exp(signal / 2))
    return Case(X, y, own="a b c", shares=tweedie_shares(1.5), final=TweedieRegressor(power=1.5, alpha=0))


def amounts(rng: Rng) -> Case:
    X, signal = table(rng, 3000)
    y = 1e4 * np.exp(signal) * rng.gamma(1.5, 1 / 1.5, len(X))
    return Case(X, y, own="a b c", shares=tweedie_shares(2), final=GammaRegressor(alpha=0))


def heavy_amounts(rng: Rng) -> Case:
    X, signal = table(rng, 6000)
    y = np.exp(signal) * rng.lognormal(0, 1.5, len(X))
    return Case(X, y, own="a b c", shares=tweedie_shares(2), final=GammaRegressor(alpha=0))


def upper_quantile(rng: Rng) -> Case:
    X, signal = table(rng, 4000)
    y = noisy(rng, signal, 0.7)
    return Case(X, y, own="a b c", shares=pinball_shares(0.7), final=booster("quantile", alpha=0.9))


def quantile_of_spread(rng: Rng) -> Case:
    X, signal = table(rng, 4000, "spread")
    return Case(
        X, noisy(rng, signal, np.exp(0.6 * X.spread) / 2), own="a b c spread", final=booster("quantile", alpha=0.1)
    )


def median_of_skewed(rng: Rng) -> Case:
    """`spread` and `rough` change the noise, and so the mean, but not the median."""
    X, signal = table(rng, 4000, "spread")
    X["rough"] = (rng.random(len(X)) < 0.1) * 1
    noise = (rng.lognormal(0, 0.8, len(X)) - 1) * np.exp(0.5 * X.spread) * (1 + 5 * X.rough) / 2
    return Case(X, signal + noise.to_numpy(), own="a b c", final=booster("l1"))


def outliers(rng: Rng) -> Case:
    X, signal = table(rng, 3000)
    y = noisy(rng, signal, 0.7) + 1000 * rng.standard_cauchy(len(X)) * (rng.random(len(X)) < 0.01)
    return Case(X, y, own="a b c", final=HuberRegressor())


def fractions(rng: Rng) -> Case:
    X, signal = table(rng, 2500)
    return Case(X, rng.binomial(8, expit(signal - 1)) / 8, own="a b c", final=booster("cross_entropy"))


def log_scale(rng: Rng) -> Case:
    X, signal = table(rng, 2500)
    shares = {name: weight**2 / sum(w**2 for w in WEIGHTS.values()) for name, weight in WEIGHTS.items()}
    final = TransformedTargetRegressor(Ridge(), func=np.log, inverse_func=np.exp)
    return Case(X, np.exp(4 * noisy(rng, signal, 0.7)), own="a b c", shares=shares, final=final)


LOSS_CASES: list[Callable[[Rng], Case]] = [
    counts_with_offset,
    rates_by_exposure,
    claims,
    amounts,
    heavy_amounts,
    upper_quantile,
    quantile_of_spread,
    median_of_skewed,
    outliers,
    fractions,
    log_scale,
]
