"""How often verdicts, intervals, row estimates and checks are right: python benchmarks/calibration.py [--seeds N]"""

import argparse
from collections.abc import Callable, Iterable

import numpy as np
import pandas as pd
from cases import CASES as PLAIN_CASES
from cases import Case, Rng, flips, noisy, normal, words
from joblib import Parallel, delayed
from loss_cases import LOSS_CASES
from real_cases import REAL_CASES
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestRegressor
from sklearn.linear_model import LinearRegression

import reportgen

CASES = PLAIN_CASES + LOSS_CASES + REAL_CASES
GOALS = {
    "dismissed": (0, 0.005),
    "null called real": (0, 0.01),
    "copy credited": (0, 0.02),
    "run confirms an idle column": (0, 0.08),
    "an idle column matters": (0, 0.03),
    "harmful list": (0, 0.02),
    "false serious flag": (0, 0.02),
    "share covered": (0.92, 0.985),
    "importance covered": (0.92, 0.99),
    "settled at rows_needed": (0.65, 1),
    "false alarm": (0, 0.05),
}


def diagnose(case: Case, model: object = None) -> reportgen.Report:
    """On a 70:30 split, by entity where the case has them."""
    units = np.asarray(case.options.get("entity", case.X.get("shop", np.arange(len(case.X)))))
    held = np.isin(units, pd.unique(units)[int(0.7 * len(set(units))) :])
    options = {
        key: part
        for name, values in case.options.items()
        for key, part in ((name, values[held]), (f"{name}_train", values[~held]))
    }
    model = case.plain_model() if model is None else model
    if "offset" in case.options:  # as scikit-learn's users fit counts: a rate, weighted by the exposure
        exposure = np.exp(options["offset_train"])
        model.fit(case.X[~held], case.y[~held] / exposure, **{f"{model.steps[-1][0]}__sample_weight": exposure})
    else:
        model.fit(case.X[~held], case.y[~held])
    return reportgen.diagnose(
        model, case.X[held], case.y[held], case.X[~held], case.y[~held], n_jobs=1, effort="quick", **options
    )


def verdict_marks(make: Callable[[Rng], Case], seed: int) -> list[dict]:
    case = make(np.random.default_rng(seed))
    return marks_of(case, diagnose(case), make.__name__, seed)


def marks_of(case: Case, report: reportgen.Report, kind: str, seed: int) -> list[dict]:
    marks = []
    for feature in report.features:
        role, mark = case.role(feature.name), {"case": kind, "feature": feature.name, "seed": seed}
        has_own = feature.is_real and feature.verdict != "absorbed"
        if role == "null":
            mark |= {
                "null called real": has_own or feature.verdict == "absorbed",
                "null settled": feature.verdict == "no_effect",
            }
        elif role == "bystanders":
            mark["bystander settled"] = feature.open_reason is None
        elif role != "either":
            mark |= {"dismissed": feature.verdict == "no_effect", "found": has_own or feature.verdict == "absorbed"}
        if role == "copies":
            # A product that the outcome is made of may matter in the core, but has no effect beside its factors.
            mark["copy credited"] = has_own and feature.confirmed
        if feature.name in case.shares and feature.share:
            mark["share covered"] = feature.share.low <= case.shares[feature.name] <= feature.share.high
        marks.append(mark)
    idle = [f for f in report.features if case.role(f.name) in ("null", "bystanders")]
    dropped = [f.name for f in report.features if f.action == "remove"]
    harmful = [name for name in dropped if name in case.needed.split() or case.role(name) == "own"]
    serious = [check.code for check in report.checks if check.serious]
    faults = {
        "run confirms an idle column": [f.name for f in idle if f.confirmed],
        "an idle column matters": [f.name for f in idle if f.verdict == "matters"],
        "harmful list": harmful or dropped[case.most_dropped :],
        "false serious flag": serious,
    }
    run = {"case": kind, "seed": seed}
    return marks + [run | {"feature": ",".join(names), fault: bool(names)} for fault, names in faults.items()]


def importance_marks(seed: int, kind: str = "plain") -> list[dict]:
    """Shuffling a column of variance 1 adds twice its coefficient times the true one to the squared error."""
    rng, truth = np.random.default_rng(seed), np.array([1.0, 0.4, 0.1, 0])
    train, test = normal(rng, 100, "a b c d"), normal(rng, 400 if kind == "plain" else 1500, "a b c d")
    model = LinearRegression().fit(train, noisy(rng, train @ truth))
    if kind == "heavy tails":
        test = (np.exp(test) - np.exp(0.5)) / np.sqrt(np.e**2 - np.e)
    weight = rng.lognormal(0, 1.8, len(test)) if kind == "heavy weights" else None
    found = reportgen.permutation_importance(model, test, noisy(rng, test @ truth), seed=seed, n_jobs=1, weight=weight)
    covered = (found.low <= 2 * model.coef_ * truth) & (found.high >= 2 * model.coef_ * truth)
    return [{"case": f"importance, {kind}", "importance covered": hit} for hit in covered]


def rows_needed_marks(seed: int) -> list[dict]:
    """Features left open on a small table, looked at again on a fresh one of the size that the report asked for."""
    rng = np.random.default_rng(seed)

    def table(rows: int) -> Case:
        X = normal(rng, rows, "driver one two three idle1 idle2")
        return Case(X, noisy(rng, X.driver + 0.1 * X.one + 0.14 * X.two + 0.18 * X.three, 1.5))

    asked = {feature.name: feature.rows_needed for feature in diagnose(table(500)).features if feature.rows_needed}
    if not asked:
        return []
    rows = int(np.median(list(asked.values())))
    return [
        {"case": "rows needed", rate: feature.open_reason is None}
        for rate, size in (("settled at rows_needed", rows), ("settled at a third", rows // 3))
        for feature in diagnose(table(size)).features
        if feature.name in asked
    ]


def alarm_marks(seed: int) -> list[dict]:
    """A sound model on clean data should raise no flag at all."""
    rng = np.random.default_rng(seed)
    rows = int(rng.integers(800, 4000))
    X = normal(rng, rows, "a b c idle").assign(
        years=rng.integers(18, 80, rows), pay=rng.lognormal(10.5, 0.5, rows).round()
    )
    X["b_like"] = noisy(rng, 0.5 * X.b, 0.85)
    signal = X.a + 0.7 * X.b + 0.4 * X.c
    case, model = [
        (Case(X.assign(kind=words("k", rng.integers(0, 5, rows))), flips(rng, signal)), None),
        (Case(X, flips(rng, signal)), HistGradientBoostingClassifier(max_depth=3, max_iter=40)),
        (Case(X, noisy(rng, signal)), RandomForestRegressor(30, min_samples_leaf=10, random_state=0)),
    ][seed % 3]
    flagged = [check.code for check in diagnose(case, model).checks if check.status == "flagged"]
    return [{"case": "clean", "feature": ",".join(flagged), "seed": seed, "false alarm": bool(flagged)}]


def rates(marks: Iterable[list[dict]]) -> pd.DataFrame:
    table = pd.DataFrame([mark for some in marks for mark in some]).drop(columns=["feature", "seed"], errors="ignore")
    return table.set_index("case").astype(float).groupby("case", sort=False).mean()


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=30)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--only", nargs="+", choices=[make.__name__ for make in CASES])
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    jobs = [
        delayed(verdict_marks)(make, seed)
        for make in CASES
        if make.__name__ in (options.only or [make.__name__])
        for seed in seeds
    ]
    if not options.only:
        more, many = (range(times * seeds.start, times * seeds.stop) for times in (4, 40))
        jobs += [delayed(alarm_marks)(seed) for seed in more]
        jobs += [
            delayed(importance_marks)(seed, kind) for kind in ("plain", "heavy tails", "heavy weights") for seed in many
        ]
        jobs += [delayed(rows_needed_marks)(seed) for seed in seeds]
    marks = Parallel(-1)(jobs)
    for mark in (mark for some in marks for mark in some):
        for fault in (rate for rate, (low, _) in GOALS.items() if not low):
            if mark.get(fault):
                print(f"{mark['case']}, seed {mark['seed']}: {fault}: {mark['feature']}")
    by_case = rates(marks)
    print(by_case.round(3).to_string(na_rep=""), by_case.mean().round(4).to_string(), sep="\n\n")
    missed = [
        rate for rate, (low, high) in GOALS.items() if rate in by_case and not low <= by_case[rate].mean() <= high
    ]
    print("missed: " + ", ".join(missed) if missed else "every goal met")
    return not missed


if __name__ == "__main__":
    raise SystemExit(not main())
