"""One level of parallel work: joblib's threads or processes, or a Dask cluster."""

import logging
import os
import threading
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, TypeVar

import cloudpickle
import psutil
import sklearn
from joblib import Parallel, delayed, effective_n_jobs, parallel_config
from joblib.parallel import LokyBackend
from threadpoolctl import ThreadpoolController

from reportgen.cluster import Cluster
from reportgen.progress import with_progress

Item = TypeVar("Item")
Result = TypeVar("Result")


@cache
def _thread_pools() -> Any:
    return ThreadpoolController()


@contextmanager
def single_threaded() -> Iterator[None]:
    """A library's own thread pools would nest inside ours, and make sums depend on the number of cores."""
    with _thread_pools().limit(limits=1), parallel_config(backend="sequential"):
        yield


@dataclass(frozen=True)
class _Call:
    """Opaque to Dask, which would otherwise take the tuples and lists in an item for tasks of its own."""

    task: Callable[..., Any]
    item: Any
    settings: dict[str, Any]  # scikit-learn's, which belong to the thread that set them


def _calls(task: Callable[..., Any], items: Sequence[Any]) -> list[_Call]:
    settings = sklearn.get_config()
    return [_Call(task, item, settings) for item in items]


def _in_worker(call: _Call, *shared: Any) -> Any:
    # OpenMP's limit belongs to the calling thread, so each task sets its own.
    with (
        _thread_pools().select(user_api="openmp").limit(limits=1),
        parallel_config(backend="sequential"),
        sklearn.config_context(**call.settings),
    ):
        return call.task(*shared, call.item)


def _far_away(call: _Call, *shared: Any) -> Any:
    with single_threaded(), warnings.catch_warnings(action="ignore"):
        return _in_worker(call, *shared)


def _packed(shared: tuple[Any, ...]) -> bytes | None:
    """As bytes, which joblib sends as they are. It would turn large arrays into read-only temporary files."""
    try:
        return bytes(cloudpickle.dumps(shared))
    except Exception:  # a model may hold a lock, a connection or a native handle
        logging.getLogger(__name__).debug("The work stays in threads, because it cannot be sent.", exc_info=True)
        return None


def _unpacking(task: Callable[..., Result], packed: bytes, item: Any) -> Result:
    return task(*cloudpickle.loads(packed), item)


def _end_with(owner: int) -> None:
    def watch() -> None:
        while owner in (process.pid for process in psutil.Process().parents()):
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


class _Processes(LokyBackend):  # type: ignore[misc]
    """Workers that end with this process, however it ends. joblib's own would wait for work for minutes."""

    def configure(self, *arguments: Any, **options: Any) -> Any:
        return super().configure(*arguments, **options, initializer=_end_with, initargs=(os.getpid(),))


@dataclass(frozen=True)
class Workers:
    n_jobs: int = 1
    progress: bool = False
    cluster: Cluster | None = None

    @property
    def count(self) -> int:
        with parallel_config(backend="threading"):
            return int(effective_n_jobs(self.n_jobs))

    def map(self, task: Callable[..., Result], items: Sequence[Item], *shared: Any, label: str = "") -> list[Result]:
        """`task(*shared, item)` for each item, in order, in threads."""
        calls = _calls(task, items)
        if min(self.count, len(items)) <= 1:
            return self._gather((_in_worker(call, *shared) for call in calls), len(items), label)
        parallel = Parallel(min(self.count, len(items)), backend="threading", return_as="generator")
        return self._gather(parallel(delayed(_in_worker)(call, *shared) for call in calls), len(items), label)

    def spread(
        self, task: Callable[..., Result], items: Sequence[Item], *shared: Any, label: str = "", processes: bool = False
    ) -> list[Result]:
        """Like `map`, but on the cluster if there is one, or else in worker processes if the task needs them."""
        if self.cluster:
            submit, shipped = self.cluster.client.submit, list(map(self.cluster.ship, shared))
            futures = [submit(_far_away, call, *shipped, pure=False) for call in _calls(task, items)]
            return self._gather((future.result() for future in futures), len(items), label)
        if not (processes and self.count > 1 and (packed := _packed(shared))):
            return self.map(task, items, *shared, label=label)
        with parallel_config(_Processes()):
            parallel = Parallel(self.count, return_as="generator", batch_size=1)
            calls = (delayed(_far_away)(call, packed) for call in _calls(partial(_unpacking, task), items))
            return self._gather(parallel(calls), len(items), label)

    def _gather(self, results: Iterable[Result], total: int, label: str) -> list[Result]:
        return list(with_progress(results, total, label) if self.progress and label else results)
