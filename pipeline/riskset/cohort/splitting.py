"""Cutting a cohort by id (by cluster, where there is one) into parts that each fit in memory."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from math import ceil
from pathlib import Path
from typing import Any
from uuid import uuid4

from riskset.cohort.plan import Plan
from riskset.cohort.planning import Input
from riskset.config.source import Sourced
from riskset.execution.budget import Budget
from riskset.execution.parts import Executor, LocalExecutor, Part, Parts
from riskset.sources import Role, open_source
from riskset.warehouse.database import Database

SHARE_OF_MEMORY_PER_PART = 0.12
FIXED_COLUMNS, BYTES_PER_VALUE = 6, 8
TYPICAL_INTERVALS = 60


@dataclass(frozen=True)
class _Piece:
    """Rows of one input that one task splits. Without `spec`, they are loaded in the caller's database."""

    number: int
    table: str
    key: str
    spec: Sourced | None
    roles: dict[str, Role]
    types: dict[str, str]
    readings: Any  # how the whole source was typed, which some of its files alone might not show


def split(db: Database, plan: Plan, inputs: Sequence[Input], executor: Executor, wanted: int | None) -> Parts:
    count = wanted or _part_count(db, plan, inputs, executor)
    is_local = isinstance(executor, LocalExecutor)
    if count == 1 and is_local:
        return Parts(executor, [Part(db.scratch / "part", db.budget, resident=db)])

    def run(task: object, pieces: list[_Piece], *arguments: object) -> list[Path]:
        here = [_in_database(piece, task, db, *arguments) for piece in pieces if piece.spec is None]
        there = [piece for piece in pieces if piece.spec]
        return [*here, *executor.map(_in_database, there, task, (executor.budget, db.scratch), *arguments)]

    homes = run(_find_homes, _pieces(inputs[0], 0, 0 if is_local else 1), plan)[0] if plan.cluster else None
    parts = [Part(db.scratch / f"part-{number}", executor.budget) for number in range(count)]
    for number, table in enumerate(inputs):
        folders = run(_split, _pieces(table, number, 0 if is_local else executor.slots), plan, count, homes)
        for k, part in enumerate(parts):
            files = [file for folder in folders for file in sorted(folder.glob(f"_part={k}/*.parquet"))]
            part.sources[table.table] = files or [folders[0] / "empty.parquet"]
    return Parts(executor, parts)


def _part_count(db: Database, plan: Plan, inputs: Sequence[Input], executor: Executor) -> int:
    rows = [db.row("checks/expression:count", relation=table.table)["rows"] for table in inputs]
    spells = sum(rows) + sum(rows[1 + len(plan.measurements) :])  # a record both enters and leaves its window
    if plan.expands:
        spells = max(
            spells, rows[0] * (plan.grid.horizon or TYPICAL_INTERVALS) // (1 if plan.layout == "people" else 4)
        )
    size = spells * (len(plan.covariates.keys() | plan.shown) + FIXED_COLUMNS * (1 + plan.weighted)) * BYTES_PER_VALUE
    return int(
        min(ceil(size / (executor.budget.memory * SHARE_OF_MEMORY_PER_PART * executor.slots)), rows[0]) * executor.slots
    )


def _pieces(table: Input, number: int, workers: int) -> list[_Piece]:
    """Workers read Parquet themselves, each some of the files."""
    files = table.source.parquet_files
    groups = [files[k::workers] for k in range(min(workers, len(files)))]
    specs = [table.spec.model_copy(update={"source": group}) for group in groups]
    return [
        _Piece(number, table.table, table.key, spec, table.roles, table.types, table.source.readings)
        for spec in specs or [None]
    ]


def _in_database(piece: _Piece, task: Any, place: Database | tuple[Budget, Path], *arguments: object) -> Path:
    with nullcontext(place) if isinstance(place, Database) else Database(*place) as db:
        if piece.spec:
            open_source(db, piece.spec, piece.key).load(piece.table, piece.roles, piece.readings)
        target = db.scratch / uuid4().hex  # a retry starts afresh
        task(db, piece, target, *arguments)
        return target


def _find_homes(db: Database, piece: _Piece, target: Path, plan: Plan) -> None:
    db.run("parts:homes", plan=plan, file=target)


def _split(db: Database, piece: _Piece, target: Path, plan: Plan, count: int, homes: Path | None) -> None:
    table = plan.dated[piece.number - 1] if piece.number else plan
    db.run("parts:split", plan=plan, piece=piece, table=table, count=count, homes=homes, folder=target)
