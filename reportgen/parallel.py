"""One level of parallel work, through joblib: threads, processes or a Dask cluster."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar

import cloudpickle
from joblib import Parallel, delayed, effective_n_jobs, parallel_config
from threadpoolctl import ThreadpoolController
from tqdm import tqdm

from reportgen.errors import InputError, first_line

Item = TypeVar("Item")
Result = TypeVar("Result")
CONNECT_SECONDS = 8


@cache
def _thread_pools() -> Any:
    return ThreadpoolController()


def single_threaded() -> Any:
    """Native thread pools would nest inside ours, and make sums depend on the number of cores."""
    return _thread_pools().limit(limits=1)


def _in_worker(task: Callable[..., Result], *arguments: Any) -> Result:
    # OpenMP's limit belongs to the calling thread, so each task sets its own.
    with _thread_pools().select(user_api="openmp").limit(limits=1), parallel_config(backend="sequential"):
        return task(*arguments)


def can_be_sent(work: object) -> bool:
    try:
        cloudpickle.dumps(work)
    except Exception:  # a model may hold a lock, a connection or a native handle
        return False
    return True


@dataclass(frozen=True)
class Workers:
    n_jobs: int = 1
    progress: bool = False
    on_cluster: bool = False

    @property
    def count(self) -> int:
        with parallel_config(backend="threading"):
            return int(effective_n_jobs(self.n_jobs))

    def map(
        self,
        task: Callable[..., Result],
        items: Sequence[Item],
        *shared: Any,
        label: str = "",
        backend: str | None = "threading",
    ) -> list[Result]:
        """`task(*shared, item)` for each item, in order."""
        n_jobs = -1 if backend is None else max(1, min(self.count, len(items)))
        parallel = Parallel(n_jobs, backend=backend, return_as="generator", batch_size=1, max_nbytes=None)
        results = parallel(delayed(_in_worker)(task, *shared, item) for item in items)
        hidden = not (self.progress and label)
        return list(tqdm(results, label, len(items), leave=False, delay=0.5, disable=hidden))

    def spread(self, task: Callable[..., Result], items: Sequence[Item], *shared: Any, label: str) -> list[Result]:
        """Like `map`, but on the cluster if there is one."""
        return self.map(task, items, *shared, label=label, backend=None if self.on_cluster else "threading")


@contextmanager
def connect(address: str | None) -> Iterator[Any]:
    """A Dask client for the scheduler, or None without an address."""
    if address is None:
        yield None
        return
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError("--scheduler needs Dask: pip install 'dask[distributed]'.") from error
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    try:
        client = Client(address, timeout=CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address} ({first_line(error)}). Check the address, or drop --scheduler."
        ) from error
    with client:
        try:
            client.wait_for_workers(1, timeout=CONNECT_SECONDS)
        except TimeoutError as error:
            raise InputError(f"The Dask scheduler at {address} has no workers. Start one first.") from error
        yield client


@contextmanager
def shipped(client: Any, shared: object) -> Iterator[None]:
    """Copy `shared` to every worker once; tasks that take it then refer to that copy."""
    with ExitStack() as stack:
        if client is not None:
            stack.enter_context(parallel_config(backend="dask", client=client, scatter=[shared]))
        yield
