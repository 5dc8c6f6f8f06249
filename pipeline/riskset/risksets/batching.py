"""A part's spells, read through Arrow and cut into batches of whole units."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import ceil

import numpy as np

from riskset.engine.database import Database
from riskset.engine.parts import Part
from riskset.engine.streams import columns_of, numbers_of, stream
from riskset.engine.totals import Array
from riskset.glm.batch import Batch, Stretches
from riskset.glm.compiled import compiled
from riskset.plan.plan import Plan
from riskset.risksets.variables import Frozen

SHARE_OF_MEMORY_PER_READ = 0.13
VALUES_PER_BATCH = 1 << 21
BYTES_PER_ROW_IN_FLIGHT = 1_200
ENOUGH_BATCHES, FEWEST_ROWS = 16, 100_000  # so that a middling cohort uses every thread
FIXED_COLUMNS = 6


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
    plan, size = layout.plan, layout.spells * (len(layout.variables) + FIXED_COLUMNS) * 8
    # With one spell each, people need bringing together only if something refers to them.
    numbered = not plan.one_spell_each or plan.weighted or layout.keeps_ids or bool(plan.cluster)
    with part.database() as db:
        db.run("2_risk_sets/01_grid", plan=plan)
        collapse = not numbered and (db.row("3_statistics/02_cells:estimate", plan=plan)["share"] or 1) < 0.5
        if collapse:
            db.run("3_statistics/02_cells:collapse", plan=plan)
            size //= 2
        if numbered:
            db.run("3_statistics/01_numbered", plan=plan, keyed=layout.keyed)
            part.keep(db, ["numbered"] * layout.keeps_ids)
        reads = 1 if collapse else max(ceil(size / (db.budget.memory * SHARE_OF_MEMORY_PER_READ)), 1)
        return part.store(
            (one for read in range(reads) for one in _read(db, layout, collapse, numbered, read, reads)), size
        )


def _read(db: Database, layout: Layout, collapse: bool, numbered: bool, read: int, reads: int) -> Iterator[Batch]:
    """The narrow fields say where each cell belongs. Its variables are then streamed straight to that place."""
    share, width = {"layout": layout, "read": read, "reads": reads}, len(layout.variables)
    fields = columns_of(db.arrow("3_statistics/02_cells:fields", collapse=collapse, numbered=numbered, **share))
    places = _put_in_time_order(fields) if numbered else np.arange(len(fields["first"]))
    person = fields.pop("person") if numbered else np.arange(len(places))
    unit = fields.pop("unit", person)
    start = np.zeros(len(places) + 1, np.int64)
    np.cumsum(fields.pop("intervals"), out=start[1:])
    fitting = db.budget.memory // (db.budget.threads * BYTES_PER_ROW_IN_FLIGHT)
    most_rows = min(layout.batch_rows, max(min(fitting, start[-1] // ENOUGH_BATCHES + 1), FEWEST_ROWS))
    edges = np.array(_edges(unit, start, most_rows, VALUES_PER_BATCH // (width + FIXED_COLUMNS)))

    values, done = np.empty(width * len(places)), 0
    for chunk in stream(db, "3_statistics/02_cells:values", collapse=collapse, **share) if width else ():
        own, done = places[done : done + len(chunk)], done + len(chunk)
        for variable, column in enumerate(chunk.columns):
            _scatter(numbers_of(column), own, edges, variable, width, values)

    observed: Sequence[Stretches | None] = [None] * (len(edges) - 1)
    if layout.plan.weighted:
        observed = _cut_stretches(columns_of(db.arrow("3_statistics/02_cells:stretches", **share)), person[edges[1:-1]])
    ones = np.ones(np.diff(edges).max())
    for (begin, end), stretches in zip(pairwise(edges), observed, strict=True):
        columns = {name: column[begin:end] for name, column in fields.items()}
        count = columns.pop("count", ones[: end - begin])
        yield Batch(
            person=person[begin:end],
            unit=unit[begin:end],
            start=start[begin : end + 1] - start[begin],
            values=values[width * begin : width * end].reshape(width, end - begin),
            count=count,
            weight=columns.pop("weight", count),
            stretches=stretches,
            **columns,
        )


def _put_in_time_order(fields: dict[str, Array]) -> Array:
    """Sorts the fields by person and time. Returns, for each cell as it is stored, its place among them."""
    stored = fields.pop("stored")
    if (order := _sorting(fields["person"] << 32 | fields["first"])) is not None:
        fields.update({name: column[order] for name, column in fields.items()})
        stored = stored[order]
    places = _sorting(stored)
    return np.arange(len(stored)) if places is None else places


def _sorting(keys: Array) -> Array | None:
    """None if they are in order already."""
    return None if (keys[1:] > keys[:-1]).all() else np.argsort(keys, kind="stable")


@compiled
def _scatter(column: Array, places: Array, edges: Array, variable: int, width: int, values: Array) -> None:
    """`values` holds one batch after another, and in each batch one variable after another."""
    begin = end = offset = 0
    for i in range(len(column)):
        if not begin <= places[i] < end:
            low, high = 0, len(edges) - 1
            while high - low > 1:
                middle = (low + high) // 2
                low, high = (middle, high) if edges[middle] <= places[i] else (low, middle)
            begin, end = edges[low], edges[high]
            offset = width * begin + variable * (end - begin) - begin
        values[offset + places[i]] = column[i]


def _edges(unit: Array, start: Array, most_rows: int, most_spells: int) -> list[int]:
    edges = [0]
    while edges[-1] < len(unit):
        end = min(int(start.searchsorted(start[edges[-1]] + most_rows)), edges[-1] + max(most_spells, 1), len(unit))
        edges.append(int(unit.searchsorted(unit[end - 1], side="right")))
    return edges if len(unit) else [0, 0]


def _cut_stretches(columns: dict[str, Array], first_people: Array) -> Sequence[Stretches]:
    whole = Stretches(**columns)
    cuts = whole.person.searchsorted(first_people)
    return [Stretches(*piece) for piece in zip(*(np.split(column, cuts) for column in whole), strict=True)]
