"""The links. Each row has `odds` = exp(linear predictor): odds under logit, a rate under the others.

Odds of exactly 0 or infinity mark a row at an exact limit; fitted odds never reach them.
"""

from math import exp, expm1, log

import numpy as np

from riskset.model.batch import Array
from riskset.model.compiled import compiled

LOGIT, CLOGLOG, EXPONENTIAL = range(3)
LINKS = {"logit": LOGIT, "cloglog": CLOGLOG, "exponential": EXPONENTIAL}


def linear_predictor(link: int, hazard: Array, lengths: Array) -> Array:
    if link == LOGIT:
        return np.log(hazard / (1 - hazard))
    return np.log(-np.log1p(-hazard) / (lengths if link == EXPONENTIAL else 1))


def cumulative_hazard(link: int, odds: Array) -> Array:
    """-log(1 - hazard). Under `exponential`, odds must be the rate times the interval's length."""
    return np.log1p(odds) if link == LOGIT else odds


def hazard(link: int, odds: Array) -> Array:
    with np.errstate(divide="ignore"):
        return 1 / (1 + 1 / odds) if link == LOGIT else -np.expm1(-odds)


def staying(link: int, odds: Array) -> Array:
    """1 - hazard, without the rounding of that subtraction."""
    return 1 / (1 + odds) if link == LOGIT else np.exp(-odds)


@compiled
def likelihood(
    link: int,
    expected: bool,
    first: Array,
    start: Array,
    fitted: Array,
    censored: Array,
    weight: Array,
    exposure: Array,
    lengths: Array,
    odds: Array,
    score: Array,
    information: Array,
) -> float:
    """The log-likelihood, and each row's first and second derivative with respect to its linear predictor.

    The information is the observed one, which Newton's method needs, or else the `expected` one.
    """
    total = 0.0
    product, product_weight = 1.0, 1.0  # under logit, one log serves many rows
    for s in range(len(first)):
        w, last = weight[s], start[s] + fitted[s] - 1
        if w != product_weight:
            total += product_weight * log(product)
            product, product_weight = 1.0, w
        for row in range(start[s], last + 1):
            o, y = odds[row], row == last and censored[s]
            if not 0 < o < np.inf:
                slope = curvature = 0.0
                if y != (o > 0):
                    total = -np.inf
            elif link == LOGIT:
                stay = 1 / (1 + o)
                slope, curvature = stay if y else -o * stay, o * stay * stay
                product *= o * stay if y else stay
                if product < 1e-7:
                    total += w * log(product)
                    product = 1.0
            elif link == EXPONENTIAL:
                curvature = o * (exposure[s] if row == last else lengths[first[s] + row - start[s]])
                slope = y - curvature
                total += w * (log(o) - curvature if y else -curvature)
            else:
                slope, curvature = -o, o
                if y or expected:
                    chance = -expm1(-o)
                    ratio = o * exp(-o) / chance
                    slope = ratio if y else -o
                    curvature = o * ratio if expected else ratio * max(o + ratio - 1, 0.0)
                    total += w * (log(chance) if y else -o)
                else:
                    total -= w * o
            score[row], information[row] = w * slope, w * curvature
    return total + product_weight * log(product)
