"""A study's risk sets: its sources opened, its plan made, and its parts built."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

from riskset.config.schema import Config
from riskset.engine.budget import local_budget
from riskset.engine.database import Database
from riskset.engine.parts import Executor, LocalExecutor, Parts
from riskset.engine.progress import Progress
from riskset.engine.scratch import scratch_folder
from riskset.errors import DataError
from riskset.plan.formula import Expression
from riskset.plan.inputs import Input
from riskset.plan.models import INTERVALS
from riskset.plan.plan import Plan
from riskset.plan.planning import make_plan
from riskset.risksets.building import Report, build, spell_types
from riskset.risksets.problems import data_problems
from riskset.risksets.splitting import split
from riskset.risksets.variables import Frozen, typed

if TYPE_CHECKING:
    from distributed import Client


@dataclass(frozen=True)
class Workspace:
    config: Config
    db: Database
    executor: Executor
    progress: Progress


@contextmanager
def workspace(config: Config, progress: Progress | None = None, client: Client | None = None) -> Iterator[Workspace]:
    with ExitStack() as stack:
        scratch, budget = stack.enter_context(scratch_folder(config.resources)), local_budget(config.resources)
        executor: Executor = LocalExecutor(budget)
        if client is not None or config.resources.scheduler:
            from riskset.engine.cluster import cluster_executor

            executor = stack.enter_context(cluster_executor(config.resources, client, scratch))
        yield Workspace(config, stack.enter_context(Database(budget, scratch)), executor, progress or Progress())


@dataclass(frozen=True)
class RiskSets:
    plan: Plan
    parts: Parts
    report: Report
    factors: dict[Expression, Frozen]  # typed, but without levels and knots as yet
    problems: list[str]

    def checked(self) -> RiskSets:
        if self.problems:
            raise DataError(*self.problems)
        return self


def build_risk_sets(work: Workspace, inputs: list[Input], *, audit: bool = False) -> RiskSets:
    config, db = work.config, work.db
    with work.progress.step("reading sources"):
        for table in inputs:
            table.source.is_read_by_workers = not isinstance(work.executor, LocalExecutor)
        plan = make_plan(db, config, inputs)
        factors = typed(db, dict.fromkeys([INTERVALS, *plan.factors]), spell_types(db, plan))
        parts = split(db, plan, inputs, work.executor, config.resources.parts)
    with work.progress.step("building risk sets"):
        report = parts.total(build, plan, audit)
        problems = data_problems(db, config.followup, plan, inputs, report)
    return RiskSets(plan, parts, report, factors, problems)
