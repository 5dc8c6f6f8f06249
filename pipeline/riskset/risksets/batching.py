"""A part's spells, read through Arrow and cut into batches of whole units."""

from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import accumulate, pairwise
from math import ceil

import numpy as np
import pyarrow as pa

from riskset.engine.database import Database
from riskset.engine.parts import Part
from riskset.engine.streams import columns_of
from riskset.engine.totals import Array
from riskset.glm.batch import Batch, Stretches
from riskset.glm.compiled import compiled, unsigned
from riskset.plan.order import Order
from riskset.risksets.factors import Frozen

SHARE_OF_MEMORY_PER_READ = 0.13
VALUES_PER_BATCH, CHUNK_ROWS = 1 << 21, 1 << 17
BYTES_PER_ROW_IN_FLIGHT = 1_200
ENOUGH_BATCHES, FEWEST_ROWS = 16, 100_000  # so that a middling cohort uses every thread
FIXED_COLUMNS = 6
LENGTH = "(last_t - first_t + 1)::INTEGER"


@dataclass(frozen=True)
class Layout:
    """What the batches hold."""

    order: Order
    variables: Mapping[str, str]  # name: SQL
    spells: int  # in an average part
    first_t: int
    batch_rows: int
    groups: Frozen | None  # of the survival curve
    keyed: bool  # whether each unit needs a key to draw its weight from
    keeps_ids: bool  # whether each person's number must lead back to their id

    @property
    def facts(self) -> dict[str, str]:
        """The SQL of all that a response asks of a spell, by the name that the response has for it."""
        responses = [self.order.risk_set, *map(self.order.response, self.order.plan.models)]
        facts = {own.last_t: f"({own.last_t} - first_t + 1)::INTEGER" for own in responses} | {"last_t": LENGTH}
        conditions = [condition for own in responses for condition in (own.ones, own.eligible) if condition]
        facts |= {condition: f"coalesce(({condition})::TINYINT, -1)::TINYINT" for condition in conditions}
        return facts | self._of_comparison

    @property
    def _of_comparison(self) -> dict[str, str]:
        order, plan = self.order, self.order.plan
        facts = {"share": "share::DOUBLE"} if plan.ends_early else {}
        if plan.treatment:
            facts |= {"treated": f"{order.is_treated}::TINYINT", "is_first": f"({order.is_first})::TINYINT"}
        if plan.trials:
            lengths = "coalesce(trial_end - first_t + 1, 0)::INTEGER"
            return facts | {"trial_length": lengths, "deviates": "coalesce(deviates, FALSE)::TINYINT"}
        chances = plan.treatment.chances if plan.treatment else ()
        return facts | {f"chance_{k}": f"coalesce({sql}::DOUBLE, 'NaN'::DOUBLE)" for k, sql in enumerate(chances)}


def make_batches(db: Database, part: Part, layout: Layout) -> Part:
    plan, size = layout.order.plan, layout.spells * (len(layout.variables) + FIXED_COLUMNS) * 8
    fields = {"first": f"(first_t - {layout.first_t})::INTEGER", "outcome": "outcome"}
    # With one spell each, those who are alike in all that matters can be counted, unless something refers to them.
    is_anonymous = plan.one_spell_each and not (layout.keyed or layout.keeps_ids)
    if is_anonymous and (db.row("3_batches/01_distinct_share")["share"] or 1) < 0.5:
        db.run("3_batches/01_counted", plan=plan)
        relation, size, fields["count"] = "counted", size // 2, "people::DOUBLE"
        fields |= {"person": "person"} if plan.weighted else {}
    elif is_anonymous and not plan.weighted:
        relation = "spells"
    else:
        db.run("3_batches/01_numbered", plan=plan, keyed=layout.keyed)
        part.keep(db, ["numbered"] * layout.keeps_ids)
        relation = "spells JOIN numbered USING (id)"
        fields |= {name: name for name in ("person", *["unit"] * plan.cluster, *["key"] * layout.keyed)}
    fields |= {"weight": f"sampling_weight * {fields.get('count', 1)}"} if plan.sampling_weight else {}
    fields |= {name: name for name in ("exposure", "length") if name in plan.built}
    reads = 1 if "count" in fields else max(ceil(size / (db.budget.memory * SHARE_OF_MEMORY_PER_READ)), 1)
    whole = "id" if plan.spreads_clusters else plan.unit
    shares = [f"hash({whole}::VARCHAR) % {reads} = {read}" for read in range(reads)] if reads > 1 else ["TRUE"]
    return part.store((batch for share in shares for batch in _read(db, layout, relation, fields, share)), size)


def _read(db: Database, layout: Layout, relation: str, fields: dict[str, str], share: str) -> Iterator[Batch]:
    """One result has each spell's variables beside the narrow columns that say where they belong."""
    facts, width = {f"fact_{k}": name for k, name in enumerate(layout.facts)}, len(layout.variables)
    narrow = fields | {column: layout.facts[name] for column, name in facts.items()}
    wide = {f"value_{k}": f"coalesce({sql}, 'NaN'::DOUBLE)" for k, sql in enumerate(layout.variables.values())}
    table = db.arrow("3_batches/02_spells", fields=narrow | wide, relation=relation, share=share)
    columns, chunks = columns_of(table.select(list(narrow))), table.to_batches(CHUNK_ROWS)
    del table
    places = _put_in_time_order(columns)
    known = {name: columns.pop(column) for column, name in facts.items()}
    person = columns.pop("person", places)
    unit = columns.pop("unit", person)
    start = np.zeros(len(places) + 1, np.int64)
    np.cumsum(known["last_t"], out=start[1:])
    fitting = db.budget.memory // (db.budget.threads * BYTES_PER_ROW_IN_FLIGHT)
    # The outcome's rows are made of a batch's: in every trial, or under each strategy.
    plan = layout.order.plan
    load = start * max(len(plan.treatment.strategies) if plan.treatment and plan.outcome else 1, 1)
    load[1:] += np.cumsum(known["trial_length"]) if plan.trials else 0
    most_rows = min(layout.batch_rows, max(min(fitting, load[-1] // ENOUGH_BATCHES + 1), FEWEST_ROWS))
    whole = person if plan.spreads_clusters else unit
    edges = np.array(_edges(whole, load, most_rows, VALUES_PER_BATCH // (width + FIXED_COLUMNS)))
    values = _variables(chunks, list(wide), places, edges, db.budget.threads)
    observed: Sequence[Stretches | None] = [None] * (len(edges) - 1)
    if plan.has_curve:
        (group,) = layout.groups.variables.values() if layout.groups and plan.group else ["NULL"]
        table = db.arrow(
            "3_batches/03_stretches",
            plan=plan,
            group=group,
            first_t=layout.first_t,
            share=share,
            is_counted="count" in fields,
        )
        observed = Stretches(**columns_of(table)).split(whole[edges[1:-1]], plan.spreads_clusters)
    ones = np.ones(np.diff(edges).max())
    for (begin, end), stretches in zip(pairwise(edges), observed, strict=True):
        own_columns = {name: column[begin:end] for name, column in columns.items()}
        count = own_columns.pop("count", ones[: end - begin])
        yield Batch(
            person=person[begin:end],
            unit=unit[begin:end],
            start=start[begin : end + 1] - start[begin],
            values=values[width * begin : width * end].reshape(width, end - begin),
            facts={name: fact[begin:end] for name, fact in known.items()},
            count=count,
            weight=own_columns.pop("weight", count),
            stretches=stretches,
            is_spread=plan.spreads_clusters,
            **own_columns,
        )


def _put_in_time_order(columns: dict[str, Array]) -> Array:
    """Sorts the columns by person and time. Returns each spell's place among them."""
    places = np.arange(len(columns["first"]))
    keys = columns["person"] << 32 | columns["first"] if "person" in columns else places
    if not (keys[1:] > keys[:-1]).all():
        order = np.argsort(keys, kind="stable")
        columns.update({name: column[order] for name, column in columns.items()})
        places[order] = places.copy()
    return places


def _variables(chunks: list[pa.RecordBatch], names: list[str], places: Array, edges: Array, threads: int) -> Array:
    """One batch after another, and in each batch one variable after another."""
    values, begins = np.empty(len(names) * len(places)), list(accumulate(map(len, chunks), initial=0))

    def place(number: int) -> None:
        chunk, chunks[number] = chunks[number], None  # which frees it as soon as it is in place
        own = places[begins[number] : begins[number + 1]]
        batch = edges.searchsorted(own, side="right") - 1
        sizes = np.diff(edges)[batch]
        targets = own + (len(names) - 1) * edges[batch]
        for variable, name in enumerate(names if len(chunk) else ()):
            _scatter(np.from_dlpack(chunk[name]), targets, sizes, variable, values)

    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(place, range(len(chunks))))
    return values


@compiled
def _scatter(column: Array, targets: Array, sizes: Array, variable: int, values: Array) -> None:
    for i in range(len(column)):
        values[unsigned(targets[i] + variable * sizes[i])] = column[i]


def _edges(unit: Array, start: Array, most_rows: int, most_spells: int) -> list[int]:
    edges = [0]
    while edges[-1] < len(unit):
        end = min(int(start.searchsorted(start[edges[-1]] + most_rows)), edges[-1] + max(most_spells, 1), len(unit))
        edges.append(int(unit.searchsorted(unit[end - 1], side="right")))
    return edges if len(unit) else [0, 0]
