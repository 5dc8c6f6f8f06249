"""Factors frozen on the data: levels and knots are fixed once, and each factor becomes numeric variables in SQL."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from riskset.engine.database import Database
from riskset.engine.parts import Part, Parts
from riskset.engine.streams import numbers_of, stream
from riskset.engine.templates import render
from riskset.engine.totals import Array, Largest, added
from riskset.errors import ConfigError, DataError, ModelError, collecting, some, suggestion
from riskset.glm.quantiles import Counts, Histograms, quantiles
from riskset.glm.terms import INTERVAL
from riskset.plan.clock import is_number
from riskset.plan.formula import HARRELL_QUANTILES, Expression
from riskset.plan.plan import Plan
from riskset.plan.statuses import canonical

MOST_LEVELS = 5_000

Level = str | int | float


@dataclass(frozen=True)
class Frozen:
    expression: Expression
    is_text: bool  # whether its levels are told apart as text
    is_category: bool
    levels: tuple[Level, ...] | None = None
    knots: tuple[float, ...] | None = None

    @property
    def name(self) -> str:
        return self.expression.name

    @property
    def labels(self) -> tuple[str, ...] | None:
        return None if self.levels is None else tuple(map(label, self.levels))

    @property
    def names(self) -> tuple[str, ...]:
        """Of its variables."""
        if self.is_category:
            return (INTERVAL if self.expression.identity == '"t"' else f"C({self.name})",)
        return tuple(f"{self.name}[{k}]" for k in range(1, len(self.knots))) if self.knots else (self.name,)

    @property
    def variables(self) -> dict[str, str]:
        """Each variable's SQL."""
        sql = [render("3_statistics/variables:variable", factor=self, number=k) for k in range(len(self.names))]
        return dict(zip(self.names, sql, strict=True))

    def reference(self, wanted: str | None) -> int:
        labels = self.labels or ()
        if wanted is None:
            return 0
        matches = [k for k, own in enumerate(labels) if own == wanted]
        if not (matches := matches or [k for k, own in enumerate(labels) if canonical(own) == canonical(wanted)]):
            hint = suggestion(wanted, labels) or f" Its levels are {some(labels, 10)}."
            raise ConfigError(f"C({self.name}, ref='{wanted}'): nobody at risk has that level.{hint}")
        return matches[0]


def label(level: object) -> str:
    return str(int(level) if isinstance(level, float) and level.is_integer() and abs(level) < 1e16 else level)


def typed(db: Database, factors: Iterable[Expression], types: Mapping[str, str]) -> dict[Expression, Frozen]:
    """Which factors are categories, given the types of the spells' columns."""
    factors, by_name = list(factors), {name.lower(): kind for name, kind in types.items()}
    with collecting() as attempt:
        for factor in factors:
            for name in factor.numbers:
                with attempt():
                    _require_number(by_name.get(name.lower(), "INTEGER"), name, factor)
    relation = render("3_statistics/variables:no_spells", types=types)
    found = db.types("checks/expression:types", expressions=[factor.sql for factor in factors], relation=relation)
    frozen = {}
    for factor, kind in zip(factors, found.values(), strict=True):
        is_category = factor.kind == "category" or kind.startswith(("VARCHAR", "ENUM"))
        if not is_category:
            _require_number(kind, factor.name, factor)
        knots = factor.knots if isinstance(factor.knots, tuple) else None
        frozen[factor] = Frozen(factor, is_category and not is_number(kind), is_category, knots=knots)
    return frozen


def _require_number(kind: str, name: str, factor: Expression) -> None:
    if not is_number(kind) and kind not in ("BOOLEAN", '"NULL"'):
        raise ConfigError(
            f"{factor.name} needs a number, but '{name}' is {kind}. Convert it under history, or use C({name})."
        )


def freeze(
    parts: Parts, plan: Plan, factors: Mapping[Expression, Frozen], any_censored: bool
) -> dict[Expression, Frozen]:
    """The factors that the spells carry, with their levels and knots."""
    own = {key: factor for key, factor in factors.items() if not key.of_time}
    categories = [factor for factor in own.values() if factor.is_category]
    if categories:
        for factor, levels in zip(categories, parts.total(distinct_levels, categories), strict=True):
            own[factor.expression] = with_levels(factor, levels)
    for key, factor in own.items():
        if isinstance(key.knots, int):
            own[key] = with_knots(factor, _Values(parts, plan, key), any_censored)
    return own


def distinct_levels(part: Part, factors: list[Frozen], relation: str = "spells") -> tuple[set[Level], ...]:
    with part.database() as db:
        found = db.row("3_statistics/variables:levels", factors=factors, relation=relation, most=MOST_LEVELS + 1)
    return tuple(set(levels or ()) for levels in found.values())


def require_known_levels(parts: Parts, factors: list[Frozen]) -> None:
    problems = [
        f"{factor.name} has levels that the model has not seen: {some(sorted(map(label, unseen)))}. Recode them as one "
        f"of {some(factor.labels or (), 10)}."
        for factor, levels in zip(factors, parts.total(distinct_levels, factors) if factors else (), strict=True)
        if (unseen := levels - set(factor.levels or ()))
    ]
    if problems:
        raise DataError(*problems)


def with_levels(factor: Frozen, levels: Iterable[Level]) -> Frozen:
    ordered = tuple(sorted(levels))
    if len(ordered) > MOST_LEVELS and not factor.expression.of_time:
        raise ConfigError(
            f"{factor.name} has more than {MOST_LEVELS:,} levels, which is the limit. Is it an id, a date or a number "
            "that was read as text? Remove it, or group its values under history."
        )
    return replace(factor, levels=ordered)


class Sample:
    """Values in memory, each with the number of risk-set rows that have it."""

    def __init__(self, values: Array, rows: Array) -> None:
        self.values, self.rows = values[rows > 0], rows[rows > 0].astype(np.int64)

    def extent(self) -> tuple[float, Largest, Largest]:
        return self.rows.sum(), Largest(-self.values.min(initial=np.inf)), Largest(self.values.max(initial=-np.inf))

    def count(self, histograms: Histograms) -> Counts:
        return histograms.tally((np.zeros(len(self.values), np.int32), self.values, self.rows))


@dataclass
class _Values:
    """The same, for an expression over all the parts' spells."""

    parts: Parts
    plan: Plan
    expression: Expression

    def extent(self) -> tuple[float, Largest, Largest]:
        return self.parts.total(_of_samples, self.plan, self.expression, Sample.extent)

    def count(self, histograms: Histograms) -> Counts:
        return self.parts.total(_of_samples, self.plan, self.expression, Sample.count, histograms)


def _of_samples(part: Part, plan: Plan, expression: Expression, method: Any, *arguments: object) -> Any:
    total = method(Sample(np.empty(0), np.empty(0)), *arguments)
    with part.database() as db:
        for chunk in stream(db, "3_statistics/variables:sample", plan=plan, expression=expression):
            total = added(total, method(Sample(numbers_of(chunk["value"]), numbers_of(chunk["rows"])), *arguments))
    return total


def with_knots(factor: Frozen, sample: Sample | _Values, any_censored: bool) -> Frozen:
    assert isinstance(factor.expression.knots, int)
    size, negated_lowest, highest = sample.extent()
    probabilities = [HARRELL_QUANTILES[factor.expression.knots]]
    (knots,) = quantiles(
        sample.count, probabilities, np.array([size]), -np.array([negated_lowest.value]), np.array([highest.value])
    )
    if not (np.diff(knots) > 0).all() and not any_censored:
        knots = np.arange(len(knots), dtype=float)  # nothing will be fitted, so any will do
    elif not (np.diff(knots) > 0).all():
        raise ModelError(
            f"{factor.name} is not identifiable: there are too few distinct values, so its knots coincide "
            f"({some([f'{knot:g}' for knot in knots], 7)}). Use fewer knots, or list them."
        )
    return replace(factor, knots=tuple(knots.tolist()))
