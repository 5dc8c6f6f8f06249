"""Spells that arrive in any order, each put straight into its place in a batch."""

from collections import deque
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from riskset.engine.totals import Array
from riskset.glm.compiled import compiled, unsigned
from riskset.glm.values import Values


class People(NamedTuple):
    """In order."""

    person: Array
    spells: Array
    begin: Array  # their first interval, if each from there on is a spell; or else -1


class Assembly:
    """`numbers` and `codes` name the variables' columns. `edges` are the people at whom batches begin."""

    def __init__(self, people: People, edges: Array, numbers: list[str], codes: list[str]) -> None:
        self.people, before = people, np.append(0, np.cumsum(people.spells))
        self.next_place, self.edges = before[:-1], before[edges]
        self.batch = np.repeat(np.arange(len(edges) - 1, dtype=np.int32), np.diff(edges))
        # Each holds one batch after another, and in each batch one variable after another.
        self.wide = [(own, np.empty(len(own) * before[-1], kind)) for own, kind in ((numbers, "f8"), (codes, "u1"))]
        self.narrow: dict[str, Array] = {}

    def fill(self, schema: pa.Schema, chunks: Iterable[pa.RecordBatch], threads: int) -> None:
        taken = {"person", *(name for names, _ in self.wide for name in names)}
        kinds = {field.name: str(field.type) for field in schema if field.name not in taken}
        self.narrow = {name: np.empty(self.edges[-1], kind) for name, kind in kinds.items()}
        with ThreadPoolExecutor(threads) as pool:
            running: deque[Future[None]] = deque()
            for chunk in filter(len, chunks):
                who, first = np.from_dlpack(chunk["person"]), np.from_dlpack(chunk["first"])
                places = _allot(who, first, self.people, self.next_place, self.batch)
                running.append(pool.submit(self._put, chunk, *places))
                if len(running) > threads:
                    running.popleft().result()
            for task in running:
                task.result()

    def _put(self, chunk: pa.RecordBatch, places: Array, batch: Array) -> None:
        for name, column in self.narrow.items():
            column.put(places, np.from_dlpack(chunk[name]), mode="clip")
        for names, into in self.wide:
            for row, name in enumerate(names):
                _scatter(np.from_dlpack(chunk[name]), places, batch, self.edges, row, len(names), into)

    def batch_at(self, number: int, rows: Array) -> tuple[dict[str, Array], Values]:
        begin, end = self.edges[number : number + 2]
        numbers, codes = (
            own[len(names) * begin : len(names) * end].reshape(len(names), end - begin) for names, own in self.wide
        )
        return {name: own[begin:end] for name, own in self.narrow.items()}, Values(numbers, codes, rows)


def put_in_time_order(person: Array, first: Array, columns: Iterable[Array]) -> None:
    """Of each person's spells, which lie together. Most often few are out of place."""
    if ((first[1:] < first[:-1]) & (person[1:] == person[:-1])).any():
        order = np.argsort(person << 32 | first, kind="stable")
        moved = (order != np.arange(len(order))).nonzero()[0]
        order = order.take(moved)
        for column in columns:
            column.put(moved, column.take(order), mode="clip")


@compiled
def _allot(arriving: Array, first: Array, people: People, next_place: Array, batch: Array) -> tuple[Array, Array]:
    """Each spell's place, which is known from its time or else is its person's next; and its batch."""
    person, _, begin = people
    places, batches, at = np.empty(len(arriving), np.int64), np.empty(len(arriving), np.int32), 0
    for i, who in enumerate(arriving):
        if person[at] != who:
            at, high = 0, min(who - person[0], len(person) - 1)
            while person[high] != who:  # Some numbers are not among these people.
                middle = (at + high) // 2
                at, high = (middle + 1, high) if person[middle] < who else (at, middle)
            at = high
        places[i], batches[i] = next_place[at] + (first[i] - begin[at]) * (begin[at] >= 0), batch[at]
        next_place[at] += begin[at] < 0
    return places, batches


@compiled
def _scatter(column: Array, places: Array, batch: Array, edges: Array, row: int, rows: int, into: Array) -> None:
    shifts = np.empty(len(edges) - 1, np.int64)
    for k in range(len(shifts)):
        shifts[k] = (rows - 1) * edges[k] + row * (edges[k + 1] - edges[k])
    for i in range(len(column)):
        into[unsigned(places[i] + shifts[unsigned(batch[i])])] = column[i]
