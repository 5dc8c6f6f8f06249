"""A study's risk sets: its sources opened, its plan made, and its parts built."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from riskset.config.schema import Config
from riskset.engine.budget import keep_freed_memory, local_budget
from riskset.engine.database import Database
from riskset.engine.parts import Executor, LocalExecutor, Parts
from riskset.engine.progress import Progress
from riskset.engine.scratch import scratch_folder
from riskset.errors import ConfigError, DataError
from riskset.plan.formula import Expression
from riskset.plan.inputs import Input
from riskset.plan.models import INTERVALS
from riskset.plan.order import Order
from riskset.plan.plan import Plan
from riskset.plan.planning import make_plan
from riskset.risksets.arms import arms, strategy_levels
from riskset.risksets.building import Census, build
from riskset.risksets.factors import Frozen, Level, label, levels_of, typed
from riskset.risksets.problems import data_problems, require_few_enough_intervals, unmatched_tables
from riskset.risksets.questions import placeholder_question, questions, timing_question
from riskset.risksets.splitting import split

if TYPE_CHECKING:
    from distributed import Client

MOST_GROUPS = 100
FEW_CLUSTERS = 5_000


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
        keep_freed_memory(budget)
        executor: Executor = LocalExecutor(budget)
        if client is not None or config.resources.scheduler:
            from riskset.engine.cluster import cluster_executor

            executor = stack.enter_context(cluster_executor(config.resources, client, scratch))
        yield Workspace(config, stack.enter_context(Database(budget, scratch)), executor, progress or Progress())


@dataclass(frozen=True)
class RiskSets:
    order: Order
    parts: Parts
    census: Census
    factors: dict[Expression, Frozen]  # with their levels, but without default knots as yet
    groups: Frozen | None  # of weights.by, or the treatment's values with the untreated first
    problems: list[str]

    @property
    def plan(self) -> Plan:
        return self.order.plan

    @property
    def levels(self) -> tuple[Level, ...]:
        """Of the column that is compared."""
        treatment = self.plan.treatment
        return tuple(treatment.strategies if treatment else ()) or (self.groups and self.groups.levels) or ()

    @property
    def labels(self) -> list[str]:
        return list(map(label, self.levels))

    def checked(self) -> RiskSets:
        if self.problems:
            raise DataError(*self.problems)
        return self


def build_risk_sets(
    work: Workspace, inputs: list[Input], *, audit: bool = False, home: Callable[[], str | None] | None = None
) -> RiskSets:
    """`home` may offer a table in the results for the histories, which spares publishing their copy."""
    config, db = work.config, work.db
    with work.progress.step("reading sources"):
        for table in inputs:
            table.source.is_read_by_workers = not isinstance(work.executor, LocalExecutor)
        plan, asked = make_plan(db, config, inputs)
        if plan.cluster:
            clusters = db.row("checks/clusters", cluster=plan.followup.stated["cluster"])["clusters"]
            plan = replace(plan, spreads_clusters=clusters <= FEW_CLUSTERS)
        factors = typed(db, [INTERVALS, *plan.factors], plan.types)
        parts = split(db, plan, inputs, work.executor, config.resources.parts)
    with work.progress.step("building risk sets"):
        # A dropped column's bytes may stay in a file, and an origin is a person's date.
        may_move = parts.parts[0].resident and "origin" not in plan.built
        census = parts.total(build, plan, audit, home() if home and may_move else None)
        order = Order(plan, config.followup.ties, config.followup.timing, census.exits, {})
        problems = data_problems(db, config.followup, plan, inputs, census)
        asked += [*placeholder_question(plan, census), *([] if asked else unmatched_tables(inputs, census))]
        if problems or (asked and census.is_too_long(plan)):
            return RiskSets(order, parts, census, factors, None, problems + asked)
        require_few_enough_intervals(plan, census)
        if plan.trials and not census.counts["spells"]:
            raise DataError("trials.eligible holds in no row, so no trial starts. Check the condition.")
        categories = [factor for key, factor in factors.items() if factor.is_category and not key.of_time]
        for factor, levels in zip(categories, levels_of(parts, categories), strict=True):
            factors[factor.expression] = factor.with_levels(levels | strategy_levels(parts, plan, factor))
        groups = _groups(db, parts, plan, plan.group) if plan.group else None
        if plan.treatment and census.counts["spells"]:
            groups = arms(db, parts, plan.treatment, plan.types)
            order = replace(order, treated=groups.is_level(1))
        asked += questions(config, order, census, parts, factors | ({groups.expression: groups} if groups else {}))
        # Whether a mixture matters shows only once the models are fitted, but nobody should be asked twice.
        asked += [timing_question(order, model) for model in order.mixed] if asked or plan.trials else []
    return RiskSets(order, parts, census, factors, groups, asked)


def _groups(db: Database, parts: Parts, plan: Plan, group: Expression) -> Frozen:
    (factor,) = typed(db, [replace(group, kind="category")], plan.types).values()
    (levels,) = levels_of(parts, [factor], "observed")
    if len(levels) > MOST_GROUPS:
        raise ConfigError(f"weights.by: '{group.name}' has more than {MOST_GROUPS} values. Group them under history.")
    return factor.with_levels(levels)
