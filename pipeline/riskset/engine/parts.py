"""A cohort in parts. Every stage maps a function over the parts and adds up what it returns."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import reduce
from pathlib import Path
from typing import Any, Protocol, TypeVar
from uuid import uuid4

from riskset.engine.blas import one_blas_thread
from riskset.engine.budget import Budget
from riskset.engine.database import Database
from riskset.engine.spill import SpilledBatch, spill
from riskset.engine.templates import render
from riskset.engine.totals import added

SHARE_OF_MEMORY_FOR_BATCHES = 0.2

T = TypeVar("T")


@dataclass
class Part:
    """Some whole people. Their tables are in `resident`, or else Parquet files in `folder` that any worker can read."""

    folder: Path
    budget: Budget
    resident: Database | None = None
    sources: dict[str, list[Path]] = field(default_factory=dict)
    batches: Sequence[Any] = ()  # Each is any object that holds arrays, or its SpilledBatch.

    @contextmanager
    def database(self, of_sources: bool = False) -> Iterator[Database]:
        """With the tables that were kept, or else the sources that they are made of."""
        if self.resident:
            yield self.resident
            return
        self.folder.mkdir(exist_ok=True)
        kept = {file.stem: [file] for file in self.folder.glob("*.parquet")}
        with Database(self.budget, self.folder) as db:
            db.run("parts:open", tables=self.sources if of_sources else kept)
            yield db

    def keep(self, db: Database, tables: Iterable[str]) -> None:
        """For later stages. A file appears whole, so that a task can be retried."""
        for table in tables if not self.resident else ():
            draft = self.folder / f"{uuid4().hex}.draft"
            db.run("parts:keep", table=table, file=draft)
            draft.replace(self.file(table))

    def file(self, table: str) -> Path:
        return self.folder / f"{table}.parquet"

    def store(self, batches: Iterable[object], size: int) -> "Part":
        """The part with its batches: in memory if it is resident and `size` bytes fit, or else on disk."""
        if self.resident and size < self.budget.memory * SHARE_OF_MEMORY_FOR_BATCHES:
            return replace(self, batches=list(batches))
        self.folder.mkdir(exist_ok=True)
        return replace(self, batches=[spill(batch, self.folder / f"{uuid4().hex}.batch") for batch in batches])

    def each(self, function: Callable[..., T], *arguments: Any) -> Iterator[T]:
        """function(batch, *arguments) for each batch in order, on all of the part's threads."""

        def task(batch: object) -> T:
            return function(batch.load() if isinstance(batch, SpilledBatch) else batch, *arguments)

        with one_blas_thread():
            if len(self.batches) == 1 or self.budget.threads == 1:
                yield from map(task, self.batches)
                return
            with ThreadPoolExecutor(self.budget.threads) as pool:
                running: deque[Future[T]] = deque()
                for batch in self.batches:
                    running.append(pool.submit(task, batch))
                    if len(running) > self.budget.threads + 1:
                        yield running.popleft().result()
                while running:
                    yield running.popleft().result()

    def total(self, function: Callable[..., T], *arguments: Any) -> T:
        return reduce(added, self.each(function, *arguments))


class Executor(Protocol):
    budget: Budget  # of one task
    slots: int  # how many tasks run at once

    def map(self, function: Callable[..., T], items: Sequence[Any], *arguments: Any) -> Iterator[T]:
        """function(item, *arguments) for each item, in order."""
        ...


@dataclass
class LocalExecutor:
    """One task after another, each on all the threads."""

    budget: Budget
    slots: int = 1

    def map(self, function: Callable[..., T], items: Sequence[Any], *arguments: Any) -> Iterator[T]:
        return (function(item, *arguments) for item in items)


@dataclass
class Parts:
    executor: Executor
    parts: list[Part]

    def map(self, function: Callable[..., T], *arguments: Any) -> Iterator[T]:
        return self.executor.map(function, self.parts, *arguments)

    def total(self, function: Callable[..., T], *arguments: Any) -> T:
        return reduce(added, self.map(function, *arguments))

    def select(self, table: str) -> str:
        """SQL for one of the kept tables, whole."""
        files = [] if self.parts[0].resident else [part.file(table) for part in self.parts]
        return render("parts:select", table=table, files=files)


@dataclass
class PartBatches:
    """The batches of all the parts, as a fit asks for them."""

    parts: Parts

    def total(self, function: Callable[..., T], *arguments: Any) -> T:
        return self.parts.total(Part.total, function, *arguments)
