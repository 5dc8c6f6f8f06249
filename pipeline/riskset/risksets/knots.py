"""A spline's default knots: exact quantiles of the risk-set rows."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from riskset.engine.parts import Part, Parts
from riskset.engine.streams import numbers_of, stream
from riskset.engine.totals import Array, Largest, added
from riskset.errors import ModelError, some
from riskset.glm.quantiles import Counts, Histograms, Runs, quantiles
from riskset.plan.formula import HARRELL_QUANTILES, Expression
from riskset.plan.order import Order
from riskset.risksets.building import spells_of
from riskset.risksets.factors import Frozen


class Sample:
    """Values in memory, each with the number of risk-set rows that have it."""

    def __init__(self, values: Array, rows: Array) -> None:
        self.values, self.rows = values[rows > 0], rows[rows > 0].astype(np.int64)

    def extent(self) -> tuple[float, Largest, Largest]:
        return self.rows.sum(), Largest(-self.values.min(initial=np.inf)), Largest(self.values.max(initial=-np.inf))

    def count(self, histograms: Histograms) -> Counts:
        return histograms.tally(Runs.of_single_values(self.values, self.rows, np.zeros(len(self.values))))


@dataclass
class SpellValues:
    """The same, for an expression over all the parts' spells."""

    parts: Parts
    order: Order
    expression: Expression

    def extent(self) -> tuple[float, Largest, Largest]:
        return self.parts.total(_of_samples, self.order, self.expression, Sample.extent)

    def count(self, histograms: Histograms) -> Counts:
        return self.parts.total(_of_samples, self.order, self.expression, Sample.count, histograms)


def _of_samples(part: Part, order: Order, expression: Expression, method: Any, *arguments: object) -> Any:
    total = method(Sample(np.empty(0), np.empty(0)), *arguments)
    given = {"value": expression.sql, "last_t": order.risk_set.last_t}
    with spells_of(part, order) as db, stream(db, "3_batches/sample", **given) as (_, chunks):
        for chunk in chunks:
            total = added(total, method(Sample(numbers_of(chunk["value"]), numbers_of(chunk["rows"])), *arguments))
    return total


def with_knots(factor: Frozen, sample: Sample | SpellValues, is_fitted: bool) -> Frozen:
    assert isinstance(factor.expression.knots, int)
    size, negated_lowest, highest = sample.extent()
    probabilities = [HARRELL_QUANTILES[factor.expression.knots]]
    (knots,) = quantiles(
        sample.count, probabilities, np.array([size]), -np.array([negated_lowest.value]), np.array([highest.value])
    )
    if not (np.diff(knots) > 0).all() and not is_fitted:
        knots = np.arange(len(knots), dtype=float)  # nothing will be fitted, so any will do
    elif not (np.diff(knots) > 0).all():
        raise ModelError(
            f"{factor.name} is not identifiable: there are too few distinct values, so its knots coincide "
            f"({some([f'{knot:g}' for knot in knots], 7)}). Use fewer knots, or list them."
        )
    return replace(factor, knots=tuple(knots.tolist()))
