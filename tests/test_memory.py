"""What cannot fit in memory is refused before it is loaded."""

import gzip

import joblib
import numpy as np
import openpyxl
import pandas as pd
import pytest
from helpers import refusal, regression
from scipy import sparse
from sklearn.linear_model import Ridge

import reportgen
from reportgen import memory

X, Y = regression(60)
MB = 10**6
LAYOUTS = {
    "0::/jobs/one": ("jobs", "memory.max", "memory.current", "inactive_file"),
    "4:memory:/outside/sight": ("memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
}


@pytest.fixture
def container(tmp_path, monkeypatch, request):
    """The files that Linux shows in a container with 30 MB to spare, of which 20 now hold cached files."""
    line = getattr(request, "param", "0::/jobs/one")
    place, limit, use, cache = LAYOUTS[line]
    (tmp_path / place).mkdir()
    for name, text in {limit: 100 * MB, use: 90 * MB, "memory.stat": f"anon 1\n{cache} {20 * MB}"}.items():
        (tmp_path / place / name).write_text(f"{text}\n")
    (tmp_path / "cgroup").write_text(f"5:cpu:/\n{line}\n")
    monkeypatch.setattr(memory, "OWN_GROUPS", tmp_path / "cgroup")
    monkeypatch.setattr(memory, "GROUPS", tmp_path)


@pytest.mark.parametrize("container", LAYOUTS, indirect=True)
def test_a_container_s_limit_counts(container):
    assert memory.available() == 30 * MB


def zeros():
    return pd.DataFrame(np.zeros((1_500_000, 4)), columns=[*X, "y"])


def stray_cell(path):
    book = openpyxl.Workbook()
    book.active.append([*X, "y"])
    book.active["XFD1048576"] = "note"
    book.save(path)


SAVERS = {
    "plain.csv": lambda path: path.write_bytes(b"a,b,idle,y\n" + b"0,0,0,0\n" * 800_000),
    "packed.csv.gz": lambda path: path.write_bytes(gzip.compress(b"a,b,idle,y\n" + b"0,0,0,0\n" * 800_000)),
    "numbers.parquet": lambda path: zeros().to_parquet(path),
    "words.parquet": lambda path: zeros()[:50_000].assign(note="word " * 200).to_parquet(path),
    "numbers.feather": lambda path: zeros().to_feather(path),
    "stray.xlsx": stray_cell,
}


@pytest.mark.parametrize("name", SAVERS)
def test_a_table(folder, container, name):
    SAVERS[name](folder.path / name)
    message = refusal(folder.run(folder.model(Ridge().fit(X, Y)), folder.path / name))
    assert f"{name} needs more than the 30 MB of memory" in message


def test_a_packed_model(folder, container):
    joblib.dump({"model": Ridge().fit(X, Y), "notes": np.zeros(5 * MB)}, folder.path / "model.joblib", compress=1)
    assert "of memory" in refusal(folder.run(folder.path / "model.joblib", folder.table(X, Y)))


def test_a_sparse_matrix():
    rows = 40_000_000
    model = Ridge().fit(sparse.eye(50, 5000, format="csr"), np.arange(50))
    with pytest.raises(reportgen.InputError, match="made dense, needs more than"):
        reportgen.diagnose(model, sparse.coo_matrix((rows, 5000)), np.broadcast_to(0.0, rows))
