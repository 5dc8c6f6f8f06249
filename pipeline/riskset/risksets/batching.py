"""A part's spells, read through Arrow and cut into batches of whole units."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from math import ceil
from typing import Any, NamedTuple

import numpy as np

from riskset.engine.database import Database
from riskset.engine.parts import Part
from riskset.engine.streams import columns_of, stream
from riskset.engine.totals import Array
from riskset.glm.batch import Batch, Stretches
from riskset.glm.values import NO_CODE
from riskset.plan.order import Order
from riskset.risksets.assembly import Assembly, People, put_in_time_order
from riskset.risksets.factors import Frozen

SHARE_OF_MEMORY_PER_READ = 0.13
BYTES_PER_BATCH = 1 << 24
BYTES_PER_ROW_IN_FLIGHT = 1_200
ENOUGH_BATCHES, FEWEST_ROWS = 16, 100_000  # so that a middling cohort uses every thread
FIXED_COLUMNS = 6
LENGTH = "(last_t - first_t + 1)::INTEGER"


@dataclass(frozen=True)
class Layout:
    """What the batches hold."""

    order: Order
    variables: Mapping[str, str]  # name: SQL
    wholes: Mapping[str, str]  # those that are integers, as such
    bytes: Sequence[str]  # those of them that are known to fit in a byte
    spells: int  # in an average part
    first_t: int
    batch_rows: int
    groups: Frozen | None  # of the survival curve
    keyed: bool  # whether each unit needs a key to draw its weight from
    keeps_ids: bool  # whether each person's number must lead back to their id

    @property
    def facts(self) -> dict[str, str]:
        """The SQL of all that a response asks of a spell, by the name that the response has for it."""
        fitted = [model for model in self.order.plan.models if model.about != "outcome"]
        responses = [self.order.risk_set, *map(self.order.response, fitted)]
        facts = {own.last_t: f"({own.last_t} - first_t + 1)::INTEGER" for own in responses} | {"last_t": LENGTH}
        conditions = [condition for own in responses for condition in (own.ones, own.eligible) if condition]
        facts |= {condition: f"coalesce(({condition})::TINYINT, -1)::TINYINT" for condition in conditions}
        return facts | self._of_comparison

    @property
    def load(self) -> str:
        """A spell's rows, with the outcome's that are made of them: in every trial, or under each strategy."""
        plan = self.order.plan
        times = max(len(plan.treatment.strategies) if plan.treatment and plan.outcome else 1, 1)
        return f"({LENGTH} * {times} + {self.facts.get('trial_length', 0)})::BIGINT"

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


class _Reading(NamedTuple):
    """Where the people and their spells are, and the SQL of what is read of each."""

    people: str
    of_people: dict[str, str]
    spells: str
    of_spells: dict[str, str]
    codes: Sequence[str]  # the variables that take a byte


def make_batches(db: Database, part: Part, layout: Layout) -> Part:
    plan, reading = layout.order.plan, _reading(db, part, layout)
    is_counted, size = reading.spells == "counted", layout.spells * _bytes_a_spell(layout, reading)
    reads = 1 if is_counted else max(ceil(size / (db.budget.memory * SHARE_OF_MEMORY_PER_READ)), 1)
    whole = "unit_id" if plan.cluster and not plan.spreads_clusters else "id"
    shares = [f"hash({whole}::VARCHAR) % {reads} = {read}" for read in range(reads)] if reads > 1 else ["TRUE"]
    return part.store(
        (batch for share in shares for batch in _read(db, layout, reading, share)), size // (1 + is_counted)
    )


def _reading(db: Database, part: Part, layout: Layout) -> _Reading:
    plan = layout.order.plan
    of_spells = {"person": "person", "first": f"(first_t - {layout.first_t})::INTEGER", "outcome": "outcome"}
    # With one spell each, those who are alike in all that matters can be counted, unless something refers to them.
    is_anonymous = plan.one_spell_each and not (layout.keyed or layout.keeps_ids)
    if is_anonymous and (db.row("3_batches/01_distinct_share")["share"] or 1) < 0.5:
        db.run("3_batches/01_counted", plan=plan)
        people = spells = "counted"
        of_people = {"person": "person", "spells": "1::BIGINT", "load": layout.load, "begin": "-1"}
        of_spells["count"] = "people::DOUBLE"
    else:
        db.run("3_batches/01_numbered", plan=plan, keyed=layout.keyed, load=layout.load)
        part.keep(db, ["numbered"] * layout.keeps_ids)
        people, spells = "numbered", "spells JOIN numbered USING (id)"
        of_people = {
            own: own for own in ("person", "spells", "load", *["unit"] * plan.cluster, *["key"] * layout.keyed)
        }
        of_people["begin"] = f"coalesce(unbroken_from - {layout.first_t}, -1)"
    of_spells |= {"weight": f"sampling_weight * {of_spells.get('count', 1)}"} if plan.sampling_weight else {}
    of_spells |= {name: name for name in ("exposure", "length") if name in plan.built}
    return _Reading(people, of_people, spells, of_spells, _codes(db, layout, spells.split()[0]))


def _codes(db: Database, layout: Layout, relation: str) -> list[str]:
    asked = {f"fits_{k}": name for k, name in enumerate(layout.wholes) if name not in layout.bytes}
    wholes = {column: layout.wholes[name] for column, name in asked.items()}
    fits = db.row("3_batches/01_ranges", wholes=wholes, relation=relation) if asked else {}
    return [*layout.bytes, *(name for column, name in asked.items() if fits[column])]


def _bytes_a_spell(layout: Layout, reading: _Reading) -> int:
    return 8 * (len(layout.variables) + FIXED_COLUMNS) - 7 * len(reading.codes)


def _read(db: Database, layout: Layout, reading: _Reading, share: str) -> list[Batch]:
    plan, people = layout.order.plan, _people(db, reading, share)
    spells, whole = people.pop("spells"), people["unit" if plan.cluster and not plan.spreads_clusters else "person"]
    edges = _edges(db, layout, whole, spells, people.pop("load"), BYTES_PER_BATCH // _bytes_a_spell(layout, reading))
    facts = {f"fact_{k}": name for k, name in enumerate(layout.facts)}
    numbers, codes, rows = _variables(layout, reading.codes)
    fields = reading.of_spells | {column: layout.facts[name] for column, name in facts.items()} | numbers | codes
    assembly = Assembly(People(people["person"], spells, people.pop("begin")), edges, list(numbers), list(codes))
    with stream(db, "3_batches/02_read", fields=fields, relation=reading.spells, share=share) as (schema, chunks):
        assembly.fill(schema, chunks, db.budget.threads)
    observed: Sequence[Stretches | None] = [None] * (len(edges) - 1)
    if plan.has_curve:
        observed = _stretches(db, layout, reading, share).split(whole[edges[1:-1]], plan.spreads_clusters)
    ones = np.ones(np.diff(assembly.edges).max())

    def batch(number: int) -> Batch:
        (narrow, values), who = assembly.batch_at(number, rows), slice(*edges[number : number + 2])
        own: dict[str, Any] = {name: column[who].repeat(spells[who]) for name, column in people.items()} | narrow
        put_in_time_order(own["person"], own["first"], [*narrow.values(), *values.numbers, *values.codes])
        known = {name: own.pop(column) for column, name in facts.items()}
        count = own.get("count", ones[: len(own["first"])])
        start = np.zeros(len(count) + 1, np.int64)
        np.cumsum(known["last_t"], out=start[1:])
        own = {"unit": own["person"], "count": count, "weight": count, "stretches": observed[number]} | own
        return Batch(**own, start=start, values=values, facts=known, is_spread=plan.spreads_clusters)

    with ThreadPoolExecutor(db.budget.threads) as pool:
        return list(pool.map(batch, range(len(observed))))


def _people(db: Database, reading: _Reading, share: str) -> dict[str, Array]:
    """Those who have a spell, in order."""
    people = columns_of(db.arrow("3_batches/02_read", fields=reading.of_people, relation=reading.people, share=share))
    order = np.argsort(people["person"], kind="stable")
    order = order[people["spells"][order] > 0]
    return {name: column[order] for name, column in people.items()}


def _variables(layout: Layout, small: Sequence[str]) -> tuple[dict[str, str], dict[str, str], Array]:
    """The SQL of the numbers and of the codes, and each variable's row among them."""
    numbers: dict[str, str] = {}
    codes: dict[str, str] = {}
    rows = []
    for name, sql in layout.variables.items():
        rows.append(~len(codes) if name in small else len(numbers))
        if name in small:
            codes[f"code_{len(codes)}"] = f"coalesce({layout.wholes[name]}::UTINYINT, {NO_CODE})"
        else:
            numbers[f"number_{len(numbers)}"] = f"coalesce({sql}, 'NaN'::DOUBLE)"
    return numbers, codes, np.array(rows, np.int64)


def _stretches(db: Database, layout: Layout, reading: _Reading, share: str) -> Stretches:
    plan = layout.order.plan
    (group,) = layout.groups.variables.values() if layout.groups and plan.group else ["NULL"]
    given = {"group": group, "first_t": layout.first_t, "share": share, "is_counted": reading.spells == "counted"}
    return Stretches(**columns_of(db.arrow("3_batches/03_stretches", plan=plan, **given)))


def _edges(db: Database, layout: Layout, unit: Array, spells: Array, load: Array, most_spells: int) -> Array:
    """The people at whom batches begin, and then their number."""
    fitting = db.budget.memory // (db.budget.threads * BYTES_PER_ROW_IN_FLIGHT)
    most_rows = min(layout.batch_rows, max(min(fitting, load.sum() // ENOUGH_BATCHES + 1), FEWEST_ROWS))
    limits = [(np.append(0, np.cumsum(own)), most) for own, most in ((load, most_rows), (spells, max(most_spells, 1)))]
    edges = [0]
    while edges[-1] < len(unit):
        end = min(len(unit), *(before.searchsorted(before[edges[-1]] + most) for before, most in limits))
        edges.append(int(unit.searchsorted(unit[end - 1], side="right")))
    return np.array(edges if len(unit) else [0, 0])
