"""One level of parallel work: threads, joblib's processes, or a Dask cluster."""

import logging
import os
import threading
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache, partial
from multiprocessing.pool import ThreadPool
from typing import Any, TypeVar

import cloudpickle
import psutil
import sklearn
from joblib import Parallel, delayed, effective_n_jobs, parallel_config
from joblib.parallel import LokyBackend
from threadpoolctl import ThreadpoolController

from reportgen.cluster import Cluster
from reportgen.progress import Step, counted

Item = TypeVar("Item")
Result = TypeVar("Result")
# Past this, starting worker processes pays: Python code in a model's `predict` keeps threads waiting.
SECONDS_FOR_PROCESSES = 4.0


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


def _in_thread(shared: tuple[Any, ...], call: _Call) -> Future[Any]:
    done: Future[Any] = Future()
    try:
        done.set_result(_in_worker(call, *shared))
    except BaseException as error:  # the pool would wait for ever on a model that calls `sys.exit`
        done.set_exception(error)
    return done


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
    cluster: Cluster | None = None

    @property
    def count(self) -> int:
        with parallel_config(backend="threading"):
            return int(effective_n_jobs(self.n_jobs))

    def map(self, task: Callable[..., Result], items: Sequence[Item], *shared: Any, label: str = "") -> list[Result]:
        """`task(*shared, item)` for each item, in order, in threads."""
        return replace(self, cluster=None).spread(task, items, *shared, label=label)

    def spread(
        self, task: Callable[..., Result], items: Sequence[Item], *shared: Any, label: str = "", seconds: float = 0.0
    ) -> list[Result]:
        """Like `map`, but on the cluster if there is one, or in processes for a slow model.

        `seconds` is about how long the model will be called for in all. It decides only where the work runs.
        """
        at_once = max(min(self.cluster.threads if self.cluster else self.count, len(items)), 1)
        results = self._results(task, items, shared, at_once, seconds)
        step = Step(label, len(items), at_once, seconds / max(len(items), 1))
        return counted(results, step, kind=getattr(task, "__code__", None)) if label else list(results)

    def _results(
        self, task: Callable[..., Result], items: Sequence[Item], shared: tuple[Any, ...], at_once: int, seconds: float
    ) -> Iterator[Result]:
        if self.cluster:
            submit, shipped = self.cluster.client.submit, list(map(self.cluster.ship, shared))
            futures = [submit(_far_away, call, *shipped, pure=False) for call in _calls(task, items)]
            yield from (future.result() for future in futures)
        elif at_once == 1:
            yield from (_in_worker(call, *shared) for call in _calls(task, items))
        elif seconds > SECONDS_FOR_PROCESSES and (packed := _packed(shared)):
            calls = (delayed(_far_away)(call, packed) for call in _calls(partial(_unpacking, task), items))
            with parallel_config(_Processes()):
                results = Parallel(self.count, return_as="generator", batch_size=1)(calls)
            yield from results
        else:
            # joblib would look for results only every 10 ms, and an executor's threads would outlast Ctrl-C.
            with ThreadPool(at_once) as pool:
                yield from (done.result() for done in pool.imap(partial(_in_thread, shared), _calls(task, items)))
