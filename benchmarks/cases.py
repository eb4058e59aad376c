"""Simulated tables in which every feature's true role is known, and some in which its true share is."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from scipy.special import expit, softmax
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

Rng = np.random.Generator


@dataclass
class Case:
    """Columns that are in none of the lists tell nothing about the target."""

    X: pd.DataFrame
    y: Any
    own: str = ""  # an effect that no other column replaces
    shared: str = ""  # causes that a copy repeats
    copies: str = ""
    either: str = ""  # not judged
    bystanders: str = ""  # no effect of their own; they may or may not tell about the causes
    needed: str = ""  # the drop list is harmful if it holds any of these
    most_dropped: int = 10**6  # or more columns than this
    shares: dict[str, float] = field(default_factory=dict)
    options: dict[str, Any] = field(default_factory=dict)
    final: Any = None  # the estimator, where the case is about its loss
    model: Any = None  # or the whole model

    def role(self, name: str) -> str:
        roles = ("own", "shared", "copies", "either", "bystanders")
        return next((role for role in roles if name in getattr(self, role).split()), "null")

    def plain_model(self) -> Any:
        """A linear model misses most of these effects, so the verdicts have to come from the data."""
        if self.model is not None:
            return self.model
        numbers = make_pipeline(SimpleImputer(), StandardScaler()), make_column_selector(dtype_include="number")
        words = OneHotEncoder(handle_unknown="ignore", max_categories=40)
        plain = Ridge() if np.asarray(self.y).dtype.kind == "f" else LogisticRegression(max_iter=300)
        return make_pipeline(
            make_column_transformer(numbers, remainder=words), plain if self.final is None else self.final
        )


def normal(rng: Rng, rows: int, names: str) -> pd.DataFrame:
    return pd.DataFrame(rng.normal(size=(rows, len(names.split()))), columns=names.split())


def noisy(rng: Rng, signal: Any, spread: float = 1.0) -> np.ndarray:
    return np.asarray(signal + spread * rng.normal(size=len(signal)))


def flips(rng: Rng, log_odds: Any) -> np.ndarray:
    return (rng.random(len(log_odds)) < expit(np.asarray(log_odds))).astype(int)


def words(prefix: str, codes: np.ndarray) -> list[str]:
    return [f"{prefix}{code}" for code in codes]


def linear(rng: Rng, rows: int = 2000) -> Case:
    weights = {"a": 1.0, "b": 0.6, "c": 0.3, "d": 0.16, "e": 0.1}
    X = normal(rng, rows, "a b c d e idle1 idle2")
    total = sum(weight**2 for weight in weights.values())
    shares = {name: weight**2 / total for name, weight in weights.items()}
    y = noisy(rng, X[list(weights)] @ list(weights.values()), 1.2)
    return Case(X, y, own="a b c d", either="e", shares=shares)


def logistic(rng: Rng, rows: int = 3000) -> Case:
    weights = np.array([1.4, 0.9, 0.5, 0.3])
    nodes, mass = np.polynomial.hermite_e.hermegauss(60)
    mass = mass / mass.sum()

    def loss(known: float, hidden: float) -> float:
        chance = expit(-0.8 + known * nodes[:, None] + hidden * nodes) @ mass
        return float(-mass @ (chance * np.log(chance + 1e-300) + (1 - chance) * np.log(1 - chance + 1e-300)))

    whole = float(np.linalg.norm(weights))
    lost = [loss(np.sqrt(whole**2 - weight**2), weight) - loss(whole, 0) for weight in weights]
    shares = dict(zip("abcd", np.array(lost) / (loss(0, whole) - loss(whole, 0)), strict=True))
    X = normal(rng, rows, "a b c d idle1 idle2")
    return Case(X, flips(rng, -0.8 + X[list("abcd")] @ weights), own="a b c d", shares=shares)


def correlated(rng: Rng) -> Case:
    X = normal(rng, 2500, "a b idle")
    X["a_like"] = noisy(rng, 0.8 * X.a, 0.6)
    X["idle_like"] = noisy(rng, 0.9 * X.idle, 0.44)
    y = noisy(rng, X.a + 0.7 * X.b, np.exp(0.4 * X.b))
    return Case(X, y, own="b", shared="a", copies="a_like", shares={"a": 0.36 / 1.49, "b": 0.49 / 1.49, "a_like": 0})


def panel(rng: Rng, declared: bool = True) -> Case:
    shop = rng.permutation(np.repeat(np.arange(120), 20))
    X = normal(rng, len(shop), "price offer idle").join(
        normal(rng, 120, "size trait1 trait2").iloc[shop].reset_index(drop=True)
    )
    y = noisy(rng, X.price + 0.3 * X.offer + 0.8 * X["size"] + 0.8 * rng.normal(size=120)[shop])
    shares = {"price": 1 / 1.73, "offer": 0.09 / 1.73, "size": 0.64 / 1.73}
    if declared:
        return Case(X, y, own="price offer size", shares=shares, options={"entity": shop})
    return Case(X.assign(shop=words("s", shop)), y, own="price offer size", either="shop", shares=shares)


def undeclared_panel(rng: Rng) -> Case:
    return panel(rng, declared=False)


def slow_drift(rng: Rng) -> Case:
    def drift() -> np.ndarray:
        return lfilter([np.sqrt(1 - 0.95**2)], [1, -0.95], rng.normal(size=3000))

    X = pd.DataFrame({name: drift() for name in ("load", "idle1", "idle2", "idle3")}).join(normal(rng, 3000, "shock"))
    return Case(X, noisy(rng, X.load + 0.5 * X.shock + 0.7 * drift(), 0.6), own="load shock")


def hidden_interactions(rng: Rng) -> Case:
    X = normal(rng, 5000, "main u v " + " ".join(f"idle{i}" for i in range(15)))
    X[["p", "q", "r", "s", "t"]] = rng.integers(0, 2, (5000, 5))
    signal = 1.5 * X.main + 0.3 * X.u * X.v + 0.6 * (X.p ^ X.q) + 0.7 * (X.r ^ X.s ^ X.t)
    return Case(X, noisy(rng, signal), own="main u v p q r s t")


def sharp_shapes(rng: Rng) -> Case:
    X = normal(rng, 6000, "main ripple spike gate inner idle1 idle2").assign(code=rng.integers(0, 24, 6000))
    signal = 1.5 * X.main + 0.4 * np.sin(9 * X.ripple) + 2.5 * (X.spike.sub(0.5).abs() < 0.02) + 0.5 * (X.code % 3 == 0)
    return Case(
        X, noisy(rng, signal + 1.5 * (X.gate > 1.2) * (X.inner.abs() < 0.5)), own="main ripple spike gate inner code"
    )


def derived_columns(rng: Rng) -> Case:
    X = normal(rng, 4000, "x z other idle").assign(
        price=rng.lognormal(0, 0.5, 4000), amount=rng.lognormal(0, 0.5, 4000)
    )
    X = X.assign(bill=X.price * X.amount, product=X.x * X.z, distance=X.other.abs(), band=words("b", X.other.round()))
    y = noisy(rng, X.bill + X["product"] + X.other**2 / 2)
    return Case(X, y, shared="x z price amount other", copies="bill product distance band")


def many_levels(rng: Rng) -> Case:
    store, zone = rng.integers(0, 90, 9000), rng.integers(0, 600, 9000)
    X = normal(rng, 9000, "main idle").assign(store=words("s", store), zone=words("z", zone), area=words("a", zone % 5))
    X = X.assign(clerk=words("c", rng.integers(0, 200, 9000)), ticket=words("t", rng.permutation(9000)))
    y = noisy(rng, 1.5 * X.main + 0.3 * rng.normal(size=90)[store] + np.array([0, 1, -1, 0.5, 0])[zone % 5])
    return Case(X, y, own="main store", shared="area", copies="zone")


def more_columns_than_rows(rng: Rng) -> Case:
    X = normal(rng, 150, " ".join(f"g{i}" for i in range(250)))
    X["twin"] = noisy(rng, X.g0, 0.1)
    return Case(X, noisy(rng, 2 * X.g0 + 1.5 * X.g1), own="g1", shared="g0", copies="twin")


def common_factor(rng: Rng) -> Case:
    X = normal(rng, 3000, " ".join(f"f{i}" for i in range(30))).add(0.45 * rng.normal(size=3000), axis=0)
    y = flips(rng, 0.45 * X.iloc[:, :10].sum(axis=1))
    return Case(X, y, own=" ".join(X.columns[:10]), bystanders=" ".join(X.columns[10:]))


def seven_classes(rng: Rng) -> Case:
    X = normal(rng, 5000, "a b c idle1 idle2")
    X["a_copy"] = noisy(rng, X.a, 0.15)
    odds = X[["a", "b"]].to_numpy() @ (1.2 * rng.normal(size=(2, 7))) + np.outer(X.c, np.eye(7)[3]) - np.arange(7) / 3
    y = (softmax(odds, axis=1).cumsum(axis=1) < rng.random((5000, 1))).sum(axis=1)
    return Case(X, y, own="b c", shared="a", copies="a_copy")


def rare_and_skewed(rng: Rng) -> Case:
    X = normal(rng, 12000, "a b idle").assign(flag=rng.random(12000) < 0.004, money=rng.lognormal(0, 2.5, 12000))
    X = X.assign(
        flag=X.flag.astype(int),
        branch=words("b", rng.zipf(1.6, 12000) % 35),
        sparse=X.idle.sample(frac=1, random_state=rng).to_numpy(),
    )
    X.loc[rng.random(12000) < 0.9, "sparse"] = np.nan
    return Case(X, flips(rng, -5 + 1.2 * X.a + 0.8 * X.b), own="a b")


def weighted(rng: Rng, spread: float = 1.0) -> Case:
    X, weight = normal(rng, 3000, "a b idle1 idle2"), rng.lognormal(0, spread, 3000)
    shares = {"a": 1 / 1.16, "b": 0.16 / 1.16}
    return Case(X, noisy(rng, X.a + 0.4 * X.b), own="a b", shares=shares, options={"weight": weight})


def almost_exact(rng: Rng) -> Case:
    X = normal(rng, 2000, "a b c idle1 idle2")
    return Case(X, noisy(rng, np.exp(X.a / 2) + np.abs(X.b) * np.tanh(X.c), 0.01), own="a b c")


def small_sample(rng: Rng) -> Case:
    X = normal(rng, 90, "a b c idle1 idle2 idle3")
    return Case(X, flips(rng, 2.2 * X.a + 0.4 * X.b + 0.4 * X.c), own="a b c")


def codes_and_cycles(rng: Rng) -> Case:
    X = normal(rng, 5000, "main idle").assign(outlet=rng.integers(0, 500, 5000), day=rng.integers(0, 2000, 5000))
    X = X.assign(stamp=rng.integers(1.6e9, 1.7e9, 5000), counter=rng.integers(0, 2000, 5000))
    cycles = 0.8 * (X.day % 7 == 2) + 0.5 * np.cos(2 * np.pi * X.stamp / 86_400)
    return Case(
        X, noisy(rng, 1.8 * X.main + 0.45 * rng.normal(size=500)[X.outlet] + cycles), own="main outlet day stamp"
    )


def crossed_categories(rng: Rng) -> Case:
    seller, buyer, other = rng.integers(0, 15, (3, 5000))
    table = rng.normal(size=(15, 15))
    table = table - table.mean(axis=0) - table.mean(axis=1, keepdims=True)
    X = normal(rng, 5000, "main idle").assign(
        seller=words("s", seller), buyer=words("b", buyer), other=words("o", other)
    )
    return Case(X, noisy(rng, 1.8 * X.main + 0.4 * table[seller, buyer]), own="main seller buyer")


def few_uneven_sites(rng: Rng) -> Case:
    site = rng.choice(20, 3000, p=(sizes := 1 / np.arange(3, 23)) / sizes.sum())
    X = normal(rng, 3000, "dose idle1 idle2").join(normal(rng, 20, "trait1 trait2").iloc[site].reset_index(drop=True))
    X["partly"] = noisy(rng, rng.normal(size=20)[site])
    return Case(X, noisy(rng, X.dose + 0.6 * rng.normal(size=20)[site]), own="dose", options={"entity": site})


def spread_thinly(rng: Rng) -> Case:
    hidden, names = rng.normal(size=3000), " ".join(f"item{i}" for i in range(50))
    X = normal(rng, 3000, names).add(0.5 * hidden, axis=0).join(normal(rng, 3000, "idle1 idle2 idle3"))
    return Case(X, noisy(rng, hidden, 0.4), shared=names)


def rare_but_decisive(rng: Rng) -> Case:
    X = normal(rng, 4000, "main idle").assign(
        alarm=(np.arange(4000) % 250 == 7) * 1, quiet=(rng.random(4000) < 0.004) * 1
    )
    return Case(X, flips(rng, -3.5 + X.main + 6 * X.alarm), own="main alarm")


def heavy_weights(rng: Rng) -> Case:
    return weighted(rng, spread=1.8)


def heavy_tails(rng: Rng) -> Case:
    X = normal(rng, 4000, "a b c idle1 idle2")
    noise = 0.4 * (rng.lognormal(0, 1.3, len(X)) - np.exp(1.3**2 / 2)) * np.exp(0.3 * X.a)
    shares = {"a": 1 / 1.29, "b": 0.25 / 1.29, "c": 0.04 / 1.29}
    return Case(X, (X.a + 0.5 * X.b + 0.2 * X.c + noise).to_numpy(), own="a b c", shares=shares)


def skewed_effects(rng: Rng) -> Case:
    """Most of each effect lies in a few rows."""
    X = np.exp(0.9 * normal(rng, 3000, "a b idle1 idle2"))
    return Case(X, noisy(rng, X.a + 0.5 * X.b, 2.0), own="a b", shares={"a": 0.8, "b": 0.2})


def multiplying(rng: Rng) -> Case:
    """Revenue under squared error: the effects multiply, and so does the noise."""
    X, squares = normal(rng, 6000, "a b c idle1 idle2"), np.array([0.5, 0.35, 0.2]) ** 2
    shares = (np.exp(squares.sum()) - np.exp(squares.sum() - squares)) / np.expm1(squares.sum())
    y = np.exp(X[list("abc")] @ np.sqrt(squares) + rng.normal(size=len(X))).to_numpy()
    return Case(X, y, own="a b c", shares=dict(zip("abc", shares, strict=True)))


def durations(rng: Rng) -> Case:
    """Seconds since 1970, a few hours apart; and a fee that is the last 1% of a total."""
    X = normal(rng, 4000, "a idle").assign(opened=rng.uniform(1.5e9, 1.7e9, 4000).round())
    hours, fee = rng.gamma(2, 2, 4000), rng.gamma(3, 1, 4000)
    X = X.assign(closed=(X.opened + 3600 * hours).round(), goods=rng.gamma(3, 200, 4000), tax=rng.gamma(3, 50, 4000))
    X["total"] = X.goods + X.tax + fee
    causes = "opened closed goods tax total"
    return Case(X, noisy(rng, X.a + 1.2 * (hours > 5) + 0.3 * fee), own=f"a {causes}", needed=causes)


def unknown_dates(rng: Rng) -> Case:
    """Five dates in a row, two of them 0 where unknown. Only the gap between those two counts."""
    gaps = rng.gamma(3, 1.5, (5000, 5)).round() + rng.integers(18_000, 20_000, (5000, 1)) * np.eye(5)[0]
    X = normal(rng, 5000, "a idle").join(pd.DataFrame(gaps.cumsum(axis=1)).add_prefix("d"))
    X = X.assign(d1=X.d1.mask(rng.random(5000) < 0.02, 0), d2=X.d2.mask(rng.random(5000) < 0.1, 0))
    return Case(X, noisy(rng, X.a + 0.4 * gaps[:, 2]), shared="a d1 d2", either="d0 d3 d4", needed="d1 d2")


def chain_of_dates(rng: Rng) -> Case:
    gaps = rng.gamma(3, 1.5, (5000, 6)) + rng.uniform(0, 2000, (5000, 1)) * np.eye(6)[0]
    X = normal(rng, 5000, "a idle").join(pd.DataFrame(gaps.cumsum(axis=1)).add_prefix("d"))
    return Case(X, noisy(rng, X.a + 0.4 * gaps[:, 3]), own="a d2 d3", bystanders="d0 d1 d4 d5")


def matching_codes(rng: Rng) -> Case:
    """Whether two numbered branches are the same, and whether a card's town is the usual one for its district."""
    home, district = rng.integers(0, 300, (2, 6000))
    branch = np.where(rng.random(6000) < 0.4, home, rng.integers(0, 300, 6000))
    town = np.where(rng.random(6000) < 0.85, district // 3, rng.integers(0, 100, 6000))
    X = normal(rng, 6000, "a idle").assign(
        home=home, branch=branch, district=words("d", district), town=words("t", town)
    )
    odds = X.a + 1.2 * (home == branch) + 1.5 * (town != district // 3) - 1.5
    return Case(X, flips(rng, odds), own="a home branch district town", needed="home branch district town")


def slopes_by_level(rng: Rng) -> Case:
    clinic = rng.integers(0, 200, 5000)
    X = normal(rng, 5000, "a dose idle").assign(
        clinic=clinic if rng.random() < 0.5 else words("c", clinic), ward=words("w", rng.integers(0, 200, 5000))
    )
    return Case(X, noisy(rng, 1.5 * X.a + 0.4 * rng.normal(size=200)[clinic] * X.dose), own="a dose clinic")


def rare_class(rng: Rng) -> Case:
    X = normal(rng, 8000, "a b idle")
    sign = rng.normal(size=8000)
    X["marker"] = X.b + sign
    odds = np.column_stack([3 * X.a, 3 * X.b, -3 * X.a, 2.2 * sign - 4.5])
    y = (softmax(odds, axis=1).cumsum(axis=1) < rng.random((8000, 1))).sum(axis=1)
    return Case(X, y, own="a b", shared="marker", needed="marker")


def many_faint(rng: Rng) -> Case:
    """Each of 150 columns holds 0.08% of the signal, so 25 of them hold 2%."""
    faint = " ".join(f"f{i}" for i in range(150))
    X = normal(rng, 3000, f"a {faint}")
    return Case(X, noisy(rng, X.a + 0.03 * X[faint.split()].sum(axis=1), 0.8), own="a", either=faint, most_dropped=25)


CASES: list[Callable[[Rng], Case]] = [
    linear,
    logistic,
    correlated,
    panel,
    undeclared_panel,
    slow_drift,
    hidden_interactions,
    sharp_shapes,
    derived_columns,
    many_levels,
    more_columns_than_rows,
    common_factor,
    seven_classes,
    rare_and_skewed,
    weighted,
    almost_exact,
    small_sample,
    codes_and_cycles,
    crossed_categories,
    few_uneven_sites,
    spread_thinly,
    rare_but_decisive,
    heavy_weights,
    heavy_tails,
    skewed_effects,
    multiplying,
    durations,
    unknown_dates,
    chain_of_dates,
    matching_codes,
    slopes_by_level,
    rare_class,
    many_faint,
]
