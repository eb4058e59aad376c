"""Peak memory of whole processes: python benchmarks/memory.py [sparse] [csv] [parquet] [--fraction 0.2]"""

import argparse
import os
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import joblib
import numpy as np
import pyarrow as pa
from lightgbm import LGBMClassifier
from pyarrow import csv, parquet
from report_speed import REPORTGEN, timed
from scipy import sparse
from scipy.special import expit
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from workloads import table

SPARSE_MODELS = {
    "logistic regression": LogisticRegression(),
    "LightGBM": LGBMClassifier(verbose=-1),
    "forest": RandomForestClassifier(random_state=0),
}
SPARSE_GOAL = 1.5
SHAPES = {"csv": (1_000_000, 100), "parquet": (10_000_000, 30)}
MOST_FITTED_ROWS = 200_000
DIAGNOSE = "import joblib, reportgen; reportgen.diagnose(*joblib.load('sparse.joblib')).save('report.html')"


def save_sparse(model, rows: int, columns: int) -> None:
    """Ten cells a row, as of words in short texts: a few columns are common, and twenty of those are causes."""
    rng = np.random.default_rng(0)
    chance = 1 / (20 + np.arange(columns))
    places = np.repeat(np.arange(rows), 10), rng.choice(columns, 10 * rows, p=chance / chance.sum())
    X = sparse.csr_matrix((rng.random(10 * rows), places), (rows, columns))
    y = (rng.random(rows) < expit(X[:, :20] @ np.tile([5.0, -5.0], 10))).astype(int)
    cut = int(0.7 * rows)
    joblib.dump((model.fit(X[:cut], y[:cut]), X[cut:], y[cut:], X[:cut], y[:cut]), "sparse.joblib")


def save_files(suffix: str, rows: int, columns: int) -> None:
    X, y = table(rows, columns)
    cut = int(0.7 * rows)
    fitted = min(cut, MOST_FITTED_ROWS)
    joblib.dump(LGBMClassifier(verbose=-1).fit(X[:fitted], y[:fitted]), "model.joblib")
    whole = pa.Table.from_pandas(X.assign(y=y))
    write = csv.write_csv if suffix == "csv" else parquet.write_table
    write(whole[:cut], f"train.{suffix}")
    write(whole[cut:], f"test.{suffix}")


def apart(save: Callable[..., None], *arguments: object) -> None:
    """In a process of its own, because a child's peak memory starts from its parent's."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        pool.submit(save, *arguments).result()


def measure(name: str, goal: float, *command: object) -> None:
    seconds, memory = timed(*command)
    print(f"{name}: {seconds:.0f} s, peak {memory:.2f} GB (goal {goal:.1f})", flush=True)


def from_sparse(fraction: float) -> None:
    rows, columns = int(20_000 * fraction), 5_000
    for name, model in SPARSE_MODELS.items():
        apart(save_sparse, model, rows, columns)
        measure(f"Sparse {rows:,} x {columns:,}, {name}", SPARSE_GOAL, sys.executable, "-c", DIAGNOSE)


def from_files(suffix: str, fraction: float) -> None:
    rows, columns = int(SHAPES[suffix][0] * fraction), SHAPES[suffix][1]
    apart(save_files, suffix, rows, columns)
    run = ["run", "model.joblib", f"test.{suffix}", "--target", "y", "--train", f"train.{suffix}"]
    measure(f"{rows:,} x {columns} from {suffix}", 2 * 8 * rows * columns / 1e9 + 1, *REPORTGEN, *run)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["sparse", *SHAPES])
    parser.add_argument("--fraction", type=float, default=1.0, help="of the rows")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        timed(*REPORTGEN, "demo")  # compiles the kernels, which happens once after installing
        for part in options.parts:
            from_sparse(options.fraction) if part == "sparse" else from_files(part, options.fraction)


if __name__ == "__main__":
    main()
