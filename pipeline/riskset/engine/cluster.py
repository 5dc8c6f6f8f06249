"""Tasks on a Dask cluster. Scheduling and retries are Dask's."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from riskset import __version__
from riskset.config.schema import Resources
from riskset.engine.budget import Budget, local_budget
from riskset.engine.extras import require
from riskset.errors import ConfigError, RisksetError

if TYPE_CHECKING:
    from distributed import Client, Future

CONNECT_SECONDS, WORKER_SECONDS, RETRIES = 10, 60, 2
SHARE_OF_WORKER_MEMORY = 0.6  # Dask pauses a worker at 0.8

T = TypeVar("T")


@contextmanager
def cluster_executor(resources: Resources, client: Client | None, scratch: Path) -> Iterator[ClusterExecutor]:
    if client is not None:
        yield ClusterExecutor(client, resources, scratch)
        return
    distributed = require("distributed", "dask")
    try:
        with ThreadPoolExecutor(1) as apart:  # a notebook has an event loop running already
            apart.submit(asyncio.run, _greet(distributed, resources.scheduler)).result()
        own = distributed.Client(resources.scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        reason = str(error).partition("\n")[0] or f"silent for {CONNECT_SECONDS} s"
        raise RisksetError(
            f"The Dask scheduler at {resources.scheduler} did not answer ({reason}). Start it, "
            "or remove resources.scheduler to run locally."
        ) from None
    with own:
        yield ClusterExecutor(own, resources, scratch)


async def _greet(distributed: Any, address: str | None) -> None:
    """A client's own timeout does not cover an address that accepts the connection and then says nothing."""
    async with distributed.rpc(address) as scheduler:
        await asyncio.wait_for(scheduler.identity(), CONNECT_SECONDS)


class ClusterExecutor:
    def __init__(self, client: Client, resources: Resources, scratch: Path) -> None:
        self.client = client
        workers = self._workers()
        for address, (version, sees_scratch) in client.run(_inspect, scratch, workers=list(workers)).items():
            if version != __version__:
                raise RisksetError(f"The worker at {address} has riskset {version}. Install {__version__} on all.")
            if not sees_scratch:
                raise ConfigError(
                    f"The worker at {address} cannot see {scratch.parent}. Set resources.temp_directory to storage "
                    "that all workers share, and run them as the same user."
                )
        self.homes = [address for address, worker in sorted(workers.items()) for _ in range(worker["nthreads"])]
        self.slots = len(self.homes)
        unlimited = local_budget(resources).memory
        usable = [
            (own["memory_limit"] * SHARE_OF_WORKER_MEMORY or unlimited, own["nthreads"]) for own in workers.values()
        ]
        per_task = min(min(memory, resources.memory_limit or memory) / threads for memory, threads in usable)
        self.budget = Budget(int(per_task), threads=1)

    def map(self, function: Callable[..., T], items: Sequence[Any], *arguments: Any) -> Iterator[T]:
        # An item prefers the same worker every time, where its files are in the page cache.
        futures = [
            self.client.submit(
                _Call(function, item, arguments),
                workers=[self.homes[number % self.slots]],
                allow_other_workers=True,
                retries=RETRIES,
                pure=False,
            )
            for number, item in enumerate(items)
        ][::-1]
        while futures:
            result = self._result(futures.pop())
            if isinstance(result, RisksetError):
                raise result
            yield result

    def _result(self, future: Future) -> Any:
        distributed = require("distributed", "dask")
        try:
            while True:
                with suppress(TimeoutError):
                    return future.result(timeout=WORKER_SECONDS)
                self._workers()
        except distributed.KilledWorker:
            raise RisksetError(
                "A task kept killing its workers. Give them more memory, or raise resources.parts."
            ) from None
        except (distributed.CancelledError, OSError) as error:
            raise RisksetError(
                f"The cluster failed: {str(error).splitlines()[0]} Check the scheduler, and run again."
            ) from None

    def _workers(self) -> dict[str, Any]:
        try:
            self.client.wait_for_workers(1, timeout=WORKER_SECONDS)
        except TimeoutError:
            raise RisksetError(f"The Dask scheduler has had no worker for {WORKER_SECONDS} s. Start one.") from None
        return dict(self.client.scheduler_info(n_workers=-1)["workers"])


class _Call:
    """Hides the arguments from Dask, which would search them for keys. Our own errors are not worth a retry."""

    def __init__(self, function: Callable[..., Any], item: Any, arguments: tuple[Any, ...]) -> None:
        self.function, self.item, self.arguments, self.__name__ = function, item, arguments, function.__name__

    def __call__(self) -> Any:
        try:
            return self.function(self.item, *self.arguments)
        except RisksetError as error:
            return error


def _inspect(scratch: Path) -> tuple[str, bool]:
    return __version__, scratch.is_dir()
