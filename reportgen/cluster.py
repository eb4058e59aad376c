"""A Dask cluster, as somewhere to send work."""

import logging
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import cloudpickle

from reportgen.errors import InputError, first_line

CONNECT_SECONDS = 8


class Cluster:
    def __init__(self, client: Any) -> None:
        self.client = client
        self._shipped: dict[int, tuple[object, Any]] = {}

    @property
    def threads(self) -> int:
        return max(1, sum(self.client.nthreads().values()))

    def ship(self, shared: object) -> Any:
        """Send an object once, and get what stands for it in tasks.

        It goes as a task and is not scattered: scattered data is lost with its worker, while a task is run again.
        """
        if id(shared) not in self._shipped:
            future = self.client.submit(cloudpickle.loads, cloudpickle.dumps(shared), key=f"reportgen-{uuid.uuid4()}")
            self._shipped[id(shared)] = shared, future
        return self._shipped[id(shared)][1]


@contextmanager
def connect(address: str | None) -> Iterator[Cluster | None]:
    if address is None:
        yield None
        return
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError("--scheduler needs Dask: pip install 'dask[distributed]'.") from error
    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address} ({first_line(error)}). Check the address, or drop --scheduler."
        ) from error
    with client:
        try:
            client.wait_for_workers(1, timeout=CONNECT_SECONDS)
            client.submit(cloudpickle.loads, cloudpickle.dumps(Cluster), pure=False).result()
        except TimeoutError as error:
            raise InputError(f"The Dask scheduler at {address} has no workers. Start one first.") from error
        except ImportError as error:
            raise InputError(f"The workers at {address} lack reportgen. Install it there too.") from error
        yield Cluster(client)
