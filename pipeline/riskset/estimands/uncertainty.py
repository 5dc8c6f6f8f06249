"""Standard errors and 95% limits of estimates by curve, and of their contrasts with a reference curve."""

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from riskset.engine.tables import ratio
from riskset.engine.totals import Array
from riskset.fits.inference import critical_value

Scale = Literal["risk", "plain"]


class Spread(NamedTuple):
    std_error: Array
    low: Array
    high: Array


@dataclass(frozen=True)
class Normal:
    """From influences. A variance is NaN where there are to be no limits."""

    values: Array
    reference: int
    variance: Array
    with_reference: Array
    degrees_of_freedom: float

    def of(self, outputs: slice) -> "Normal":
        values, variance, shared = (own[:, outputs] for own in (self.values, self.variance, self.with_reference))
        return replace(self, values=values, variance=variance, with_reference=shared)

    def own(self, scale: Scale) -> Spread:
        error = np.sqrt(self.variance)
        if scale == "plain":
            return self._about(self.values, error)
        with np.errstate(all="ignore"):
            hazard = -np.log1p(-self.values)
            _, low, high = self._about(np.log(hazard), error / ((1 - self.values) * hazard))
            return Spread(error, -np.expm1(-np.exp(low)), -np.expm1(-np.exp(high)))

    def difference(self) -> Spread:
        variance = self.variance + self.variance[self.reference] - 2 * self.with_reference
        return self._about(self.values - self.values[self.reference], np.sqrt(variance.clip(0)))

    def ratio(self) -> Spread:
        own, other = self.values, self.values[self.reference]
        with np.errstate(all="ignore"):
            variance = self.variance / own**2 + self.variance[self.reference] / other**2
            variance -= 2 * self.with_reference / (own * other)
            error, low, high = self._about(np.log(own / other), np.sqrt(variance.clip(0)))
            return Spread(error * own / other, np.exp(low), np.exp(high))

    def _about(self, values: Array, error: Array) -> Spread:
        reach = critical_value(self.degrees_of_freedom) * error
        return Spread(error, values - reach, values + reach)


@dataclass(frozen=True)
class Percentiles:
    """From bootstrap replicates, which are NaN where there are to be no limits."""

    values: Array
    reference: int
    samples: Array

    def of(self, outputs: slice) -> "Percentiles":
        return replace(self, values=self.values[:, outputs], samples=self.samples[:, :, outputs])

    def own(self, scale: Scale) -> Spread:
        return _spread(self.samples)

    def difference(self) -> Spread:
        return _spread(self.samples - self.samples[:, [self.reference]])

    def ratio(self) -> Spread:
        return _spread(ratio(self.samples, self.samples[:, [self.reference]]))


Limits = Normal | Percentiles


def _spread(samples: Array) -> Spread:
    if len(samples) < 2:
        return Spread(*np.full((3, *samples.shape[1:]), np.nan))
    # The (B + 1)p-th value: with few replicates, the default rule would give limits that are too narrow.
    return Spread(samples.std(axis=0, ddof=1), *np.quantile(samples, [0.025, 0.975], axis=0, method="weibull"))
