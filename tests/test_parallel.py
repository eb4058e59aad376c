import socket
import sys
import threading

import numpy as np
import pytest
import sklearn
from distributed import Client, LocalCluster
from distributed.diagnostics.plugin import SchedulerPlugin
from helpers import diagnose, encoded, mixed, refusal, regression
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures

import reportgen
from reportgen.cluster import connect
from reportgen.parallel import Workers

LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}
X, Y = mixed()
X["copy"] = X.Amount * 2


@pytest.fixture(scope="module")
def model():
    return encoded(RandomForestClassifier(20)).fit(X[:630], Y[:630])


def results(model, **options):
    return diagnose(model, X, Y, fit=False, **options).model_dump(exclude={"provenance"})


def test_the_number_of_workers_changes_no_number_and_the_seed_does(model):
    serial = results(model, n_jobs=1)
    assert results(model, n_jobs=2) == results(model, n_jobs=5) == serial != results(model, seed=1)


def test_worker_processes_give_the_same_numbers_on_a_large_frame(monkeypatch):
    table, y = regression(60_000)
    blended = make_pipeline(PolynomialFeatures(), Ridge()).fit(table, y)
    in_threads = reportgen.permutation_importance(blended, table, y, n_repeats=2, n_jobs=2)
    monkeypatch.setattr("reportgen.parallel.SECONDS_FOR_PROCESSES", 0)
    np.testing.assert_array_equal(
        reportgen.permutation_importance(blended, table, y, n_repeats=2, n_jobs=2), in_threads
    )


class Progress(SchedulerPlugin):
    def __init__(self):
        self.tasks, self.under_way = 0, threading.Event()

    def transition(self, key, start, finish, *arguments, **details):
        self.tasks += finish == "processing"
        if self.tasks >= 5:
            self.under_way.set()


def test_a_cluster_gives_the_local_numbers_even_if_a_worker_stops(model):
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **LOOPBACK) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        expected, progress = results(model), Progress()
        assert results(model, scheduler=cluster.scheduler_address) == expected
        cluster.scheduler.add_plugin(progress)
        stopped_at = []

        def stop_a_worker():
            progress.under_way.wait(60)
            stopped_at.append(progress.tasks)
            next(iter(cluster.workers.values())).process.process._process.kill()

        stopper = threading.Thread(target=stop_a_worker)
        stopper.start()
        assert results(model, scheduler=client.scheduler.address) == expected
        stopper.join()
        assert 5 <= stopped_at[0] < progress.tasks


def test_a_cluster_of_one_thread_does_every_refit(model, monkeypatch):
    expected = results(model)
    monkeypatch.setattr("reportgen.reliance.splits.refit", lambda *_, **__: pytest.fail("A refit stayed here."))
    with LocalCluster(n_workers=1, threads_per_worker=1, **LOOPBACK) as cluster:
        assert results(model, scheduler=cluster.scheduler_address) == expected
        assert len(expected["ladder"]["rungs"]) > 1
        with connect(cluster.scheduler_address) as connected:
            assert settings_seen_by(Workers(cluster=connected)) == {"pandas"}


def settings_seen_by(workers, **options):
    with sklearn.config_context(transform_output="pandas"):
        return set(workers.spread(lambda _: sklearn.get_config()["transform_output"], range(12), **options))


@pytest.mark.parametrize("seconds", [0, 100])
def test_scikit_learn_s_settings_reach_threads_and_processes(seconds):
    assert settings_seen_by(Workers(2), seconds=seconds) == {"pandas"}


def test_an_unreachable_scheduler(folder, monkeypatch):
    monkeypatch.setattr("reportgen.cluster.CONNECT_SECONDS", 1)
    table, y = regression(100)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        result = folder.run(folder.model(Ridge().fit(table, y)), folder.table(table, y), "--scheduler", address)
    assert f"No Dask scheduler answers at {address}" in refusal(result)


def test_a_task_that_exits_ends_the_run_and_does_not_hang_it():
    with pytest.raises(SystemExit):
        Workers(2).map(sys.exit, [1, 2])
