"""Risk sets made ready for fitting: factors frozen, spells in batches, and each model as arrays know it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from riskset.config.quoting import identifier
from riskset.engine.database import Database
from riskset.engine.parts import PartBatches, Parts
from riskset.engine.totals import Array
from riskset.errors import ConfigError, DataError, some
from riskset.glm.fit import Problem
from riskset.glm.flow import Flow, flow
from riskset.glm.links import LINKS
from riskset.glm.profile import Profile, profiles
from riskset.glm.scope import Scope
from riskset.glm.terms import INTERVAL, Factor, Space, most_parameters, term_name
from riskset.plan.formula import Expression, column
from riskset.plan.models import INTERVALS, MOST_PARAMETERS, ModelPlan
from riskset.plan.plan import Plan
from riskset.risksets.batching import Layout, make_batches
from riskset.risksets.risk_sets import RiskSets, Workspace
from riskset.risksets.variables import Frozen, Sample, distinct_levels, freeze, with_knots, with_levels

MOST_GROUPS = 100
LIKE_AN_ID = 100, 0.9  # at least this many levels, and this many per person


@dataclass(frozen=True)
class Cohort:
    risk_sets: RiskSets
    parts: Parts
    intervals: range
    factors: dict[Expression, Frozen]
    groups: Frozen | None  # of the survival curve
    profiles: dict[str, Profile]
    flow: Flow  # of the risk sets themselves, whatever the model
    of_time: dict[str, Array]

    @property
    def plan(self) -> Plan:
        return self.risk_sets.plan

    @property
    def batches(self) -> PartBatches:
        return PartBatches(self.parts)

    @cached_property
    def t(self) -> Array:
        return np.array(self.intervals)

    @cached_property
    def space(self) -> Space:
        index = {name: row for row, name in enumerate(self.profiles)}
        scales = {name: profile.scale for name, profile in self.profiles.items()}
        return Space(index, scales, self.of_time, self.plan.grid.lengths(self.t))

    def factor(self, expression: Expression) -> Factor:
        frozen = self.factors[expression]
        if frozen.is_category or len(frozen.names) > 1:
            binary = False
        elif expression.of_time:
            binary = set(self.of_time[frozen.names[0]]) == {0, 1}
        else:
            binary = bool(self.profiles[frozen.names[0]].binary)
        labels = frozen.labels if frozen.labels != () else ("",)
        reference = frozen.reference(expression.reference)
        return Factor(expression.name, frozen.names, expression.of_time, labels, reference, binary, expression.identity)

    def scope(self, model: ModelPlan) -> Scope:
        required = [name for factor in model.required for name in self.factors[factor].names]
        required += [model.eligible] if model.eligible else []
        index = self.space.index
        incomplete = tuple(index[name] for name in required if not self.profiles[name].complete)
        return Scope(model.cause, model.left_out, model.by_rule, index.get(model.eligible or ""), incomplete)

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
        return Problem(terms, self.space, self.scope(model), LINKS[settings.link], settings.penalty == "firth")


def prepare(
    work: Workspace,
    risk_sets: RiskSets,
    frozen: Mapping[Expression, Frozen] | None = None,
    intervals: range | None = None,
) -> Cohort:
    """A stored model brings its own `frozen` factors and `intervals`, and needs every person apart."""
    plan, weights = risk_sets.plan, work.config.weights
    intervals = intervals or risk_sets.report.intervals
    with work.progress.step("aggregating"):
        factors = dict(frozen or {})
        rest = {key: factor for key, factor in risk_sets.factors.items() if key not in factors}
        factors |= freeze(risk_sets.parts, plan, rest, risk_sets.report.counts["censored"] > 0)
        variables = {
            name: sql for key, factor in factors.items() if not key.of_time for name, sql in factor.variables.items()
        }
        variables |= {
            model.eligible: f"{identifier(model.eligible)}::DOUBLE" for model in plan.models if model.eligible
        }
        groups = _groups(risk_sets.parts, plan.group) if plan.group else None
        keyed, keeps_ids = bool(weights and weights.bootstrap), frozen is not None
        spells = risk_sets.report.counts["spells"] // len(risk_sets.parts.parts)
        layout = Layout(
            plan, variables, spells, intervals.start, work.config.resources.batch_rows, groups, keyed, keeps_ids
        )
        parts = replace(risk_sets.parts, parts=list(risk_sets.parts.map(make_batches, layout)))
        batches = PartBatches(parts)
        events = tuple(range(-len(plan.statuses.events), 0)) if plan.event_first else ()
        counted = batches.total(flow, Scope(1, events, False, None, ()), len(intervals))
        if not counted.people:
            reasons = [f"{reason} ({rows:,})" for reason, (rows, _, _) in risk_sets.report.exclusions.items() if rows]
            raise DataError(
                f"Nobody is at risk at the start of any interval. Rows left out: {some(reasons)}. "
                "Check the origin, the times and intervals."
            )
        for key, factor in risk_sets.factors.items():
            if key.of_time and key not in factors:
                factors[key] = _frozen_in_time(work.db, factor, intervals, counted)
        of_time = time_variables(work.db, [f for key, f in factors.items() if key.of_time], intervals, counted.at_risk)
        found = dict(zip(variables, profiles(batches, len(variables)), strict=True))
    return Cohort(risk_sets, parts, intervals, factors, groups, found, counted, of_time)


def _groups(parts: Parts, name: str) -> Frozen:
    factor = Frozen(column("_group"), is_text=True, is_category=True)
    (levels,) = parts.total(distinct_levels, [factor], "observed")
    if len(levels) > MOST_GROUPS:
        raise ConfigError(f"weights.by: '{name}' has more than {MOST_GROUPS} values. Group them under history.")
    try:
        return replace(factor, levels=tuple(sorted(levels, key=float)))
    except ValueError:
        return with_levels(factor, levels)


def _over_time(db: Database, expressions: Iterable[str], intervals: range) -> list[list[object]]:
    rows = db.rows("3_statistics/variables:of_time", expressions=expressions, first=intervals.start, last=intervals[-1])
    return [[row[name] for row in rows] for name in rows[0]]


def _frozen_in_time(db: Database, factor: Frozen, intervals: range, counted: Flow) -> Frozen:
    if factor.expression == INTERVALS:
        return with_levels(factor, intervals)
    if not factor.is_category and not isinstance(factor.expression.knots, int):
        return factor
    (values,) = _over_time(db, [factor.expression.sql + "::VARCHAR" * factor.is_text], intervals)
    if factor.is_category:
        return with_levels(factor, {value for value in values if isinstance(value, str | float) and value == value})
    numbers = np.array(values, float)
    return with_knots(factor, Sample(numbers, counted.at_risk * np.isfinite(numbers)), counted.all_censored > 0)


def time_variables(db: Database, factors: Iterable[Frozen], intervals: range, at_risk: Array) -> dict[str, Array]:
    found: dict[str, Array] = {INTERVAL: np.arange(len(intervals), dtype=float)}
    variables = {
        name: sql for factor in factors if factor.names != (INTERVAL,) for name, sql in factor.variables.items()
    }
    for name, own in zip(variables, _over_time(db, variables.values(), intervals) if variables else (), strict=True):
        values = np.array(own, float)
        if (broken := ~np.isfinite(values) & (at_risk > 0)).any():
            raise DataError(f"{name} is not finite at t = {intervals[broken.argmax()]}. Shift it, as in log(t + 1).")
        found[name] = np.where(np.isfinite(values), values, 0)
    return found
