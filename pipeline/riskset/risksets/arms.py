"""The values that are compared, and what the outcome's variables would be under each."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from riskset.engine.database import Database
from riskset.engine.parts import Parts
from riskset.errors import DataError, some
from riskset.plan.comparison import STRATEGY, TreatmentPlan
from riskset.plan.plan import Plan
from riskset.risksets.factors import Frozen, Level, label, levels_of, over_time, position, typed

Setting = dict[str, str | float]  # for some variables: a constant, or the variable that stands in


def arms(db: Database, parts: Parts, treatment: TreatmentPlan, types: Mapping[str, str]) -> Frozen:
    """The treatment, with its two values, the untreated first."""
    (factor,) = typed(db, [treatment.factor], types).values()
    (levels,) = levels_of(parts, [factor])
    if len(levels) != 2:
        found = f"{'only the value' if len(levels) < 2 else 'the values'} {some([*map(label, sorted(levels))])}"
        remedy = "Choose two with followup.where, or group them under history."
        if len(levels) < 2:
            remedy = "If it starts later, set treatment.assigned: every_interval." * (not treatment.changes)
        raise DataError(
            f"treatment.column: '{treatment.settings.column}' has {found} in the risk sets, and needs two. "
            f"{remedy or 'Check the column and who is eligible.'}"
        )
    factor, wanted = factor.with_levels(levels), treatment.settings.treated
    assert factor.levels is not None
    is_first = wanted is not None and position(wanted, factor.labels or (), "treatment.treated") == 0
    return replace(factor, levels=factor.levels[::-1]) if is_first else factor


def strategy_levels(parts: Parts, plan: Plan, factor: Frozen) -> set[Level]:
    """A category's levels under every strategy, of which the spells hold only the first."""
    if not (plan.treatment and STRATEGY in plan.hidden and factor.reads(STRATEGY)):
        return set()
    return set().union(
        *levels_of(parts, [factor.given(STRATEGY, name, plan.types) for name in plan.treatment.strategies])
    )


def settings(
    db: Database, plan: Plan, factors: Iterable[Frozen], levels: Sequence[Level]
) -> tuple[list[Setting], dict[str, str]]:
    """For each level of the column that is compared, and the SQL of the variables that stand in."""
    found: list[Setting] = [{} for _ in levels]
    variables, constants = {}, {}
    for factor in (factor for factor in factors if factor.reads(plan.compared)):
        for number, level in enumerate(levels):
            for name, sql in factor.given(str(plan.compared), level, plan.types).variables.items():
                if factor.expression.columns[1:]:
                    found[number][name] = f"{name} under {number}"
                    variables[f"{name} under {number}"] = sql
                else:
                    constants[number, name] = sql
    if constants:
        (values,) = zip(*over_time(db, constants.values(), range(1)), strict=True)
        for (number, name), value in zip(constants, values, strict=True):
            found[number][name] = float("nan") if value is None else value
    return found, variables
