"""Whole processes, timed from outside: python benchmarks/report_speed.py [by_hand] [growth] [waits]"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import joblib
from lightgbm import LGBMClassifier
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from workloads import table

from reportgen.demo import churn_table

REPORTGEN = [sys.executable, "-m", "reportgen"]


def timed(*command: object) -> tuple[float, float]:
    """Seconds, and peak memory in GB."""
    started = time.perf_counter()
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"Failed: {command}")
    return time.perf_counter() - started, usage.ru_maxrss * 1024 / 1e9


def save(model, X, y, suffix: str = "csv") -> list[str]:
    """Train on 70% of the rows, and return the arguments of `reportgen run`."""
    cut, rows = int(0.7 * len(X)), X.assign(y=y)
    joblib.dump(model.fit(X[:cut], y[:cut]), "model.joblib")
    for name, part in {"train": rows[:cut], "test": rows[cut:]}.items():
        getattr(part, f"to_{suffix}".replace("xlsx", "excel"))(
            f"{name}.{suffix}", **{} if suffix == "feather" else {"index": False}
        )
    return ["run", "model.joblib", f"test.{suffix}", "--target", "y", "--train", f"train.{suffix}"]


def churn() -> list[str]:
    rows = churn_table(5000, seed=1)
    return save(
        RandomForestClassifier(300, random_state=0), rows.drop(columns="churn"), (rows.churn == "yes").astype(int)
    )


def by_hand(script: Path) -> None:
    boosted = HistGradientBoostingClassifier(max_iter=200, early_stopping=False)
    for name, prepare in {
        "5,000 x 8, forest": churn,
        "50,000 x 61, boosting": lambda: save(boosted, *table(50_000, 61)),
    }.items():
        ours = timed(*REPORTGEN, *prepare())[0]
        theirs = timed(sys.executable, script, "model.joblib", "train.csv", "test.csv", "y")[0]
        print(f"{name}: by hand {theirs:.1f} s, reportgen {ours:.1f} s, {theirs / ours:.1f}x", flush=True)


def growth() -> None:
    sizes = [(10_000, 30), (100_000, 30), (10_000, 300)]
    seconds = [timed(*REPORTGEN, *save(LGBMClassifier(verbose=-1), *table(*size), "parquet"))[0] for size in sizes]
    for (rows, columns), taken in zip(sizes, seconds, strict=True):
        print(f"{rows:,} x {columns}: {taken:.1f} s, {taken / seconds[0]:.1f}x the first", flush=True)


def waits() -> None:
    for suffix in ("parquet", "feather", "csv", "xlsx"):
        run = save(LGBMClassifier(verbose=-1), *table(20_000, 30), suffix)
        print(f"run, 20,000 x 30 from {suffix}: {timed(*REPORTGEN, *run, '-o', 'saved.json')[0]:.1f} s", flush=True)
    commands = [
        "--help",
        "demo",
        "render saved.json -o again.html",
        "render saved.json -o again.pdf",
        "render saved.json --slides deck.pdf",
        "render saved.json --charts charts",
        "compare saved.json again.html",
        "verify saved.json model.joblib test.xlsx",
    ]
    for command in commands:
        print(f"{command}: {timed(*REPORTGEN, *command.split())[0]:.2f} s", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["by_hand", "growth", "waits"])
    parser.add_argument("--yardstick", type=Path, default=Path(__file__).with_name("by_hand.py"))
    options = parser.parse_args()
    yardstick = options.yardstick.resolve()
    parts = {"by_hand": lambda: by_hand(yardstick), "growth": growth, "waits": waits}
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        timed(*REPORTGEN, "demo")  # compiles the kernels, which happens once after installing
        for part in options.parts:
            parts[part]()


if __name__ == "__main__":
    main()
