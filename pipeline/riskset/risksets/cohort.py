"""Risk sets made ready for fitting: factors frozen, spells in batches, and each model as arrays know it."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Any, NamedTuple

import numpy as np

from riskset.config.quoting import generated, identifier
from riskset.engine.database import Database
from riskset.engine.parts import SHARE_OF_MEMORY_FOR_BATCHES, Part, PartBatches, Parts
from riskset.engine.totals import Array, Largest, added
from riskset.errors import ConfigError, DataError, some
from riskset.glm.batch import Batch, Batches
from riskset.glm.fit import Problem
from riskset.glm.flow import Flow, flow
from riskset.glm.links import LINKS
from riskset.glm.profile import Profile, profiles
from riskset.glm.response import Response
from riskset.glm.reweighting import Reweighted
from riskset.glm.terms import INTERVAL, Factor, Scale, Space, most_parameters, term_name
from riskset.glm.values import NO_CODE
from riskset.plan.formula import Expression
from riskset.plan.models import INTERVALS, MOST_PARAMETERS, ModelPlan, separating
from riskset.plan.order import Order
from riskset.plan.plan import Plan
from riskset.risksets.arms import Setting, settings
from riskset.risksets.batching import FIXED_COLUMNS, Layout, make_batches
from riskset.risksets.building import Census, define_grid, spells_of
from riskset.risksets.factors import Frozen, over_time, position
from riskset.risksets.knots import Sample, SpellValues, with_knots
from riskset.risksets.risk_sets import RiskSets, Workspace

MANY_FLAGS, RARE = 16, 0.25  # from which only the flags that are 1 are worth working with
LIKE_AN_ID = 100, 0.9  # at least this many levels, and this many per person


class Accounts(NamedTuple):
    """What can be counted only once the order within an interval is settled."""

    excluded: dict[str, tuple[int, int]]  # rows and people, by reason
    ages: dict[tuple[str, int], tuple[float, float, Largest]]  # how many, their sum and the longest, by column and t


@dataclass(frozen=True)
class Cohort:
    risk_sets: RiskSets
    parts: Parts
    intervals: range
    factors: dict[Expression, Frozen]
    profiles: dict[str, Profile]
    flows: dict[Response, Flow]  # first that of the risk sets themselves, with censoring of any cause
    accounts: Accounts
    of_time: dict[str, Array]
    batches: Batches
    settings: list[Setting]  # of the outcome's variables, for each level that is compared

    @property
    def order(self) -> Order:
        return self.risk_sets.order

    @property
    def census(self) -> Census:
        return self.risk_sets.census

    @property
    def plan(self) -> Plan:
        return self.risk_sets.plan

    @property
    def flow(self) -> Flow:
        return next(iter(self.flows.values()))

    def flow_of(self, model: ModelPlan) -> Flow:
        if (response := self.response(model)).is_plain:
            response = replace(response, follows=None)
        if response not in self.flows:
            self.flows[response] = self.rows_of(model).total(flow, response, len(self.intervals))
        return self.flows[response]

    @cached_property
    def t(self) -> Array:
        return np.array(self.intervals)

    @cached_property
    def space(self) -> Space:
        index = {name: row for row, name in enumerate(self.profiles)}
        rare = frozenset(name for name, profile in self.profiles.items() if profile.binary and profile.mean <= RARE)
        flags = rare if len(rare) >= MANY_FLAGS else frozenset()
        scales = {name: Scale(0, 1, 1) if name in flags else profile.scale for name, profile in self.profiles.items()}
        return Space(index, scales, self.of_time, self.plan.grid.lengths(self.t), flags)

    def factor(self, expression: Expression) -> Factor:
        frozen = self.factors[expression]
        if frozen.is_category or len(frozen.names) > 1:
            binary = False
        elif expression.of_time:
            binary = set(self.of_time[frozen.names[0]]) == {0, 1}
        else:
            binary = bool(self.profiles[frozen.names[0]].binary)
        labels = frozen.labels if frozen.labels != () else ("",)
        reference = position(expression.reference, frozen.labels or (), f"The ref of C({expression.name})")
        return Factor(expression.name, frozen.names, expression.of_time, labels, reference, binary, expression.identity)

    def derived(self, function: Callable[[Batch], Any], size: float) -> Batches:
        """What a function makes of each batch: kept, if `size` bytes fit beside those, or else made in every pass."""
        part = self.parts.parts[0]
        if part.resident and size < part.budget.memory * SHARE_OF_MEMORY_FOR_BATCHES:
            return PartBatches(replace(self.parts, parts=[replace(part, batches=list(part.each(function)))]))
        return Reweighted(self.batches, function)

    def rows_of(self, model: ModelPlan) -> Batches:
        """Treatment is decided in a spell's first row, and each of its models has only some of those."""
        if model.about != "treatment":
            return self.batches
        response, size = self.response(model), 8 * self.census.counts["spells"] * (len(self.profiles) + FIXED_COLUMNS)
        if response.at_risk not in self._assigned:
            self._assigned[response.at_risk] = self.derived(response.first_rows, size)
        return self._assigned[response.at_risk]

    @cached_property
    def _assigned(self) -> dict[str, Batches]:
        return {}

    def response(self, model: ModelPlan) -> Response:
        if model.about == "outcome":
            return Response.of_event(model.cause)
        names = [name for factor in model.covariates for name in self.factors[factor].names]
        needs = tuple(self.space.index[name] for name in names if not self.profiles[name].complete)
        return Response(
            *self.order.response(model), needs, self.response(model.stabilises) if model.stabilises else None
        )

    def problem(self, model: ModelPlan) -> Problem:
        by_expression = {factor: self.factor(factor) for factor in model.factors}
        terms = [tuple(by_expression[factor] for factor in term) for term in model.terms]
        for factor in by_expression.values():
            if not factor.of_time and factor.level_count >= max(LIKE_AN_ID[0], LIKE_AN_ID[1] * self.flow.people):
                raise ConfigError(
                    f"{model.key}: {factor.name} has {factor.level_count:,} levels for {self.flow.people:,.0f} people. "
                    "Is it an id, or a number that was read as text? Remove it, or group its values."
                )
        if (count := sum(map(most_parameters, terms))) > MOST_PARAMETERS:
            largest = max(terms, key=most_parameters)
            remedy = "Is an id or a number used as a category? Remove it, or group its values."
            if any(factor.variables == (INTERVAL,) for factor in largest):
                remedy = "Is intervals.width in the unit of the times? Widen it, or use a baseline such as rcs(t, 5)."
            raise ConfigError(
                f"{model.key} has about {count:,} parameters, {most_parameters(largest):,} of them for "
                f"{term_name(largest)}, and the limit is {MOST_PARAMETERS:,}. {remedy}"
            )
        settings = model.settings
        group = by_expression[separating(settings.by_group)] if settings.by_group else None
        link, firth = LINKS[settings.link], settings.penalty == "firth"
        # One formula serves several models of treatment, and a lag that varies in one may be constant in another.
        is_shared = model.about == "treatment" and bool(self.plan.treatment and self.plan.treatment.changes)
        response, clustered = self.response(model), self.plan.cluster
        return Problem(
            terms, self.space, response, link, firth, clustered, group, is_shared, model.about, model.about != "outcome"
        )


def prepare(
    work: Workspace,
    risk_sets: RiskSets,
    frozen: Mapping[Expression, Frozen] | None = None,
    intervals: range | None = None,
) -> Cohort:
    """A stored model brings its own `frozen` factors and `intervals`, and needs every person apart."""
    plan, census, weights = risk_sets.plan, risk_sets.census, work.config.weights
    intervals, order, parts = intervals or census.intervals, risk_sets.order, risk_sets.parts
    is_fitted = bool(census.counts["censored"] or plan.treatment or plan.outcome)
    with work.progress.step("aggregating"):
        factors = {key: factor for key, factor in risk_sets.factors.items() if not key.of_time} | dict(frozen or {})
        for key, factor in factors.items():
            if isinstance(key.knots, int) and not factor.knots:
                factors[key] = with_knots(factor, SpellValues(parts, order, key), is_fitted)
        variables = {
            name: sql for key, factor in factors.items() if not key.of_time for name, sql in factor.variables.items()
        }
        of_outcome = {key: factors[key] for model in plan.about("outcome") for key in model.covariates}
        under_levels, standing_in = settings(work.db, plan, of_outcome.values(), risk_sets.levels)
        variables |= standing_in
        keyed, spells = plan.cluster or bool(weights and weights.bootstrap), census.counts["spells"] // len(parts.parts)
        batch_rows, keeps_ids = work.config.resources.batch_rows, frozen is not None
        wholes = {name: sql for own in factors.values() for name, sql in own.whole_numbers.items() if name in variables}
        small = [own.names[0] for own in factors.values() if own.names[0] in wholes and _fits_a_byte(plan, own)]
        layout = Layout(
            order,
            variables,
            wholes,
            list(dict.fromkeys(small)),
            spells,
            intervals.start,
            batch_rows,
            risk_sets.groups,
            keyed,
            keeps_ids,
        )
        prepared = list(parts.executor.map(_prepare_part, list(zip(parts.parts, census.clocks, strict=True)), layout))
        parts, accounts = (
            replace(parts, parts=[part for part, _ in prepared]),
            reduce(added, (own for _, own in prepared)),
        )
        batches = PartBatches(parts)
        counted = batches.total(flow, Response(*order.risk_set), len(intervals))
        if not counted.people:
            reasons = [f"{reason} ({rows:,})" for reason, (rows, _) in accounts.excluded.items() if rows]
            raise DataError(
                f"Nobody is at risk at the start of any interval. Rows left out: {some(reasons)}. "
                "Check the origin, the times and intervals."
            )
        # A trial has a clock of its own.
        timed = [
            INTERVALS,
            *(key for own in plan.models if not (plan.trials and own.about == "outcome") for key in own.factors),
        ]
        for key in (key for key in timed if key not in factors):
            factors[key] = frozen_in_time(work.db, risk_sets.factors[key], intervals, counted.at_risk, is_fitted)
        of_time = time_variables(work.db, [f for key, f in factors.items() if key.of_time], intervals, counted.at_risk)
        found = dict(zip(variables, profiles(batches, len(variables)), strict=True))
    flows = {Response(*order.risk_set): counted}
    return Cohort(risk_sets, parts, intervals, factors, found, flows, accounts, of_time, batches, under_levels)


def _fits_a_byte(plan: Plan, factor: Frozen) -> bool:
    """Whether that is known without a look at its values."""
    return len(factor.levels or ()) <= NO_CODE if factor.is_category else factor.value in map(identifier, plan.packed)


def _prepare_part(own: tuple[Part, dict[str, str]], layout: Layout) -> tuple[Part, Accounts]:
    (part, clocks), order, accounts = own, layout.order, Accounts({}, {})
    last_t, grid = order.risk_set.last_t, order.plan.grid
    with spells_of(part, order) as db:
        for row in db.rows("checks/exclusions", last_t=last_t):
            accounts.excluded[row["reason"]] = row["rows"], row["people"]
        if clocks:
            define_grid(db, order.plan)
            since_first = f"{grid.start_of('t')} - {grid.start_of('first_t')}"
            for row in db.rows(
                "checks/measurement_ages", last_t=last_t, calendar=grid.calendar, since_first=since_first
            ):
                for name in (name for name, clock in clocks.items() if generated(clock, "at") == row["name"]):
                    accounts.ages[name, row["t"]] = row["n"], row["total"], Largest(row["longest"])
        return make_batches(db, part, layout), accounts


def frozen_in_time(db: Database, factor: Frozen, intervals: range, at_risk: Array, is_fitted: bool) -> Frozen:
    if factor.expression == INTERVALS:
        return factor.with_levels(intervals)
    if not factor.is_category and not isinstance(factor.expression.knots, int):
        return factor
    (values,) = over_time(db, [factor.value], intervals)
    if factor.is_category:
        return factor.with_levels({value for value in values if isinstance(value, str | float) and value == value})
    numbers = np.array(values, float)
    return with_knots(factor, Sample(numbers, at_risk * np.isfinite(numbers)), is_fitted)


def time_variables(db: Database, factors: Iterable[Frozen], intervals: range, at_risk: Array) -> dict[str, Array]:
    found: dict[str, Array] = {INTERVAL: np.arange(len(intervals), dtype=float)}
    variables = {
        name: sql for factor in factors if factor.names != (INTERVAL,) for name, sql in factor.variables.items()
    }
    for name, own in zip(variables, over_time(db, variables.values(), intervals) if variables else (), strict=True):
        values = np.array(own, float)
        if (broken := ~np.isfinite(values) & (at_risk > 0)).any():
            raise DataError(f"{name} is not finite at t = {intervals[broken.argmax()]}. Shift it, as in log(t + 1).")
        found[name] = np.where(np.isfinite(values), values, 0)
    return found
