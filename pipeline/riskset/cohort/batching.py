"""A part's spells, read through Arrow and cut into batches of whole units."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import pairwise
from math import ceil
from typing import TYPE_CHECKING

import numpy as np

from riskset.cohort.plan import Plan
from riskset.cohort.variables import Frozen
from riskset.execution.parts import Part
from riskset.model.batch import Array, Batch, Stretches
from riskset.warehouse.database import Database
from riskset.warehouse.streams import numbers_of

if TYPE_CHECKING:
    import pyarrow as pa

SHARE_OF_MEMORY_PER_READ = 0.13
VALUES_PER_BATCH = 1 << 21
BYTES_PER_ROW_IN_FLIGHT = 1_200
FIXED_COLUMNS, COLUMNS_AT_ONCE = 6, 4


@dataclass(frozen=True)
class Layout:
    """What the batches hold."""

    plan: Plan
    variables: Mapping[str, str]  # name: SQL
    spells: int  # in an average part
    first_t: int
    batch_rows: int
    groups: Frozen | None  # of the survival curve
    keyed: bool  # whether the bootstrap needs each unit's key
    keeps_ids: bool  # whether each person's number must lead back to their id


def make_batches(part: Part, layout: Layout) -> Part:
    with part.database() as db:
        db.run("2_risk_sets/01_grid", plan=layout.plan)
        size = layout.spells * (len(layout.variables) + FIXED_COLUMNS) * 8
        reads = max(ceil(size / (db.budget.memory * SHARE_OF_MEMORY_PER_READ)), 1)
        collapse = _collapsing_pays(db, layout)
        if _is_numbered(layout, 1 if collapse else reads):
            db.run("3_statistics/01_numbered", plan=layout.plan, keyed=layout.keyed)
            part.keep(db, ["numbered"] * layout.keeps_ids)
        return part.store(_batches(db, layout, collapse, 1 if collapse else reads), size * (not collapse))


def _is_numbered(layout: Layout, reads: int) -> bool:
    """Whether spells must be brought together by person. With one each, any order will do."""
    plan = layout.plan
    return not plan.one_spell_each or plan.weighted or layout.keeps_ids or bool(plan.cluster) or reads > 1


def _collapsing_pays(db: Database, layout: Layout) -> bool:
    return not _is_numbered(layout, 1) and db.row("3_statistics/02_cells:estimate", plan=layout.plan)["share"] < 0.5


def _batches(db: Database, layout: Layout, collapse: bool, reads: int) -> Iterator[Batch]:
    most_rows = min(layout.batch_rows, max(db.budget.memory // (db.budget.threads * BYTES_PER_ROW_IN_FLIGHT), 10_000))
    for read in range(reads):
        values = {"layout": layout, "read": read, "reads": reads}
        numbered = _is_numbered(layout, reads)
        spells = db.arrow("3_statistics/02_cells:cells", collapse=collapse, numbered=numbered, **values)
        stretches = db.arrow("3_statistics/02_cells:stretches", **values) if layout.plan.weighted else None
        yield from _cut(spells, stretches, len(layout.variables), most_rows, db.budget.threads)


def _cut(spells: pa.Table, stretches: pa.Table | None, width: int, most_rows: int, threads: int) -> Iterator[Batch]:
    own = {name: numbers_of(spells[name]) for name in spells.column_names[width:]}
    order = _time_order(own["person"], own["first"]) if "person" in own else None
    if order is not None:
        own = {name: column[order] for name, column in own.items()}
    person = own.pop("person") if "person" in own else np.arange(len(spells))
    unit = own.pop("unit", person)
    start = np.concatenate([[0], np.cumsum(own.pop("intervals"))])
    edges = _edges(unit, start, most_rows, VALUES_PER_BATCH // (width + FIXED_COLUMNS))
    pieces = [slice(*pair) for pair in pairwise(edges)]

    values = [np.empty((width, piece.stop - piece.start)) for piece in pieces]

    def fill(variable: int) -> None:
        column = numbers_of(spells.column(variable))
        for piece, into in zip(pieces, values, strict=True):
            into[variable] = column[piece] if order is None else column.take(order[piece])

    with ThreadPoolExecutor(min(threads, COLUMNS_AT_ONCE)) as pool:
        list(pool.map(fill, range(width)))

    observed = _cut_stretches(stretches, person[edges[1:-1]]) if stretches is not None else [None] * len(pieces)
    for piece, matrix, own_stretches in zip(pieces, values, observed, strict=True):
        columns = {name: column[piece] for name, column in own.items()}
        count = columns.pop("count", np.ones(piece.stop - piece.start))
        yield Batch(
            person=person[piece],
            unit=unit[piece],
            start=start[piece.start : piece.stop + 1] - start[piece.start],
            values=matrix,
            count=count,
            weight=columns.pop("weight", count),
            stretches=own_stretches,
            **columns,
        )


def _time_order(person: Array, first: Array) -> Array | None:
    """None if the spells are in order already."""
    key = person << 32 | first
    return None if (key[1:] > key[:-1]).all() else np.argsort(key, kind="stable")


def _edges(unit: Array, start: Array, most_rows: int, most_spells: int) -> list[int]:
    edges = [0]
    while edges[-1] < len(unit):
        end = min(int(start.searchsorted(start[edges[-1]] + most_rows)), edges[-1] + max(most_spells, 1), len(unit))
        edges.append(int(unit.searchsorted(unit[end - 1], side="right")))
    return edges if len(unit) else [0, 0]


def _cut_stretches(table: pa.Table, first_people: Array) -> Sequence[Stretches]:
    whole = Stretches(*(numbers_of(table[name]) for name in Stretches._fields))
    cuts = whole.person.searchsorted(first_people)
    return [Stretches(*piece) for piece in zip(*(np.split(column, cuts) for column in whole), strict=True)]
