"""Cutting a cohort by id (by cluster, where there is one) into parts that each fit in memory."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil
from pathlib import Path
from typing import Any
from uuid import uuid4

from riskset.config.quoting import identifier
from riskset.config.source import Sourced
from riskset.engine.budget import Budget
from riskset.engine.database import Database
from riskset.engine.parts import Executor, LocalExecutor, Part, Parts
from riskset.plan.inputs import Input
from riskset.plan.plan import Plan
from riskset.sources import Readings, Role, open_source

SHARE_OF_MEMORY_PER_PART = 0.12
FIXED_COLUMNS, BYTES_PER_VALUE = 6, 8
TYPICAL_INTERVALS, TYPICAL_INTERVALS_A_SPAN = 60, 15


@dataclass(frozen=True)
class _Files:
    """Some of an input's Parquet files, which a worker reads for itself."""

    name: str
    key: str
    spec: Sourced
    roles: dict[str, Role]
    compared: list[tuple[str, str | float]]
    readings: Readings  # how the whole source was typed, which these files alone might not show


def split(db: Database, plan: Plan, inputs: Sequence[Input], executor: Executor, wanted: int | None) -> Parts:
    count = wanted or _part_count(db, plan, inputs, executor)
    is_local = isinstance(executor, LocalExecutor)
    if count == 1 and is_local:
        return Parts(executor, [Part(db.scratch / "part", db.budget, resident=db)])

    def write(script: str, table: Input, tasks: int, **values: Any) -> list[Path]:
        types = {name: f"{identifier(name)}::{kind}" for name, kind in table.types.items()}
        values, source = values | {"table": table.table, "types": types}, table.source
        if is_local or not (files := source.parquet_files):
            return [_write(db, script, values)]
        specs = [table.spec.model_copy(update={"source": files[k::tasks]}) for k in range(min(tasks, len(files)))]
        shares = [_Files(table.name, table.key, spec, table.roles, source.compared, source.readings) for spec in specs]
        return list(executor.map(_write_on_worker, shares, executor.budget, db.scratch, script, values))

    own = plan.followup.stated
    homes = (
        write("parts:homes", inputs[0], 1, id=own["id"], cluster=own["cluster"])[0]
        if plan.cluster and not plan.spreads_clusters
        else None
    )
    parts = [Part(db.scratch / f"part-{number}", executor.budget) for number in range(count)]
    for table, person in zip(inputs, [own["id"], *(dated.stated["person"] for dated in plan.dated)], strict=True):
        folders = write("parts:split", table, executor.slots, id=person, count=count, homes=homes)
        for number, part in enumerate(parts):
            files = [file for folder in folders for file in sorted(folder.glob(f"part={number}/*.parquet"))]
            part.sources[table.table] = files or [folders[0] / "empty.parquet"]
    return Parts(executor, parts)


def _part_count(db: Database, plan: Plan, inputs: Sequence[Input], executor: Executor) -> int:
    rows = [db.row("1_sources/count", relation=table.table)["n_rows"] for table in inputs if not table.entries]
    # A record both enters and leaves its window.
    moves = sum(2 * db.row("checks/dated:picked", table=table)["records"] for table in plan.records)
    spells = (sum(rows) + moves) * (1 + plan.cuts)
    if plan.expands:
        length = (plan.grid.horizon or TYPICAL_INTERVALS) if plan.layout == "people" else TYPICAL_INTERVALS_A_SPAN
        spells = max(spells, rows[0] * length)
    spells = min(spells, rows[0] * (1 if plan.one_interval_each else plan.grid.horizon or spells))
    columns = len({name for name in (*plan.followup.stated, *plan.types) if name.startswith("x_")}) + FIXED_COLUMNS * (
        1 + plan.weighted
    )
    room = executor.budget.memory * SHARE_OF_MEMORY_PER_PART * executor.slots
    values = max(spells * columns, sum(rows) * min(columns, 2 * FIXED_COLUMNS), moves * FIXED_COLUMNS)
    return int(min(ceil(values * BYTES_PER_VALUE / room), rows[0]) * executor.slots)


def _write(db: Database, script: str, values: dict[str, Any]) -> Path:
    target = db.scratch / uuid4().hex  # a retry starts afresh
    db.run(script, target=target, **values)
    return target


def _write_on_worker(files: _Files, budget: Budget, scratch: Path, script: str, values: dict[str, Any]) -> Path:
    with Database(budget, scratch) as db:
        table = Input(files.name, files.key, files.spec, open_source(db, files.spec, files.key), files.roles)
        table.source.compared = files.compared
        table.load(table.table, files.readings)
        return _write(db, script, values)
