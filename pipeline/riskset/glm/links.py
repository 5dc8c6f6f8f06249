"""The links. Each row has `odds` = exp(linear predictor): odds under logit, a rate under the others.

Odds of exactly 0 or infinity mark a row at an exact limit; fitted odds never reach them.
"""

from math import expm1, log, log1p
from typing import NamedTuple

import numpy as np

from riskset.engine.totals import Array
from riskset.glm.compiled import compiled

LOGIT, CLOGLOG, EXPONENTIAL = range(3)
LINKS = {"logit": LOGIT, "cloglog": CLOGLOG, "exponential": EXPONENTIAL}


class Observed(NamedTuple):
    """Runs of rows with one weight, of which only the last can be a 1 or be observed in part."""

    first: Array
    start: Array
    fitted: Array
    ones: Array
    weight: Array
    exposure: Array


def linear_predictor(link: int, hazard: Array, lengths: Array) -> Array:
    if link == LOGIT:
        return np.log(hazard / (1 - hazard))
    return np.log(-np.log1p(-hazard) / (lengths if link == EXPONENTIAL else 1))


def hazard(link: int, odds: Array) -> Array:
    """Under `exponential`, odds must be the rate times the interval's length."""
    if link != LOGIT:
        return -np.expm1(-odds)
    with np.errstate(divide="ignore", over="ignore"):
        result = 1 / odds
    result += 1
    return np.reciprocal(result, out=result)


def staying(link: int, odds: Array) -> Array:
    """1 - hazard, without the rounding of that subtraction."""
    result = 1 + odds if link == LOGIT else -odds
    return np.reciprocal(result, out=result) if link == LOGIT else np.exp(result, out=result)


@compiled
def likelihood(
    link: int, expected: bool, observed: Observed, lengths: Array, odds: Array
) -> tuple[float, Array, Array]:
    """The log-likelihood, and each row's first and second derivative with respect to its linear predictor.

    The information is the observed one, which Newton's method needs, or else the `expected` one.
    """
    first, start, fitted, ones, weight, exposure = observed
    total, score, information = 0.0, np.zeros(len(odds)), np.zeros(len(odds))
    product, product_weight = 1.0, 1.0  # under logit, one log serves many rows
    for s in range(len(first)):
        own = slice(start[s], start[s] + fitted[s])
        w, spell, slopes, curvatures = weight[s], odds[own], score[own], information[own]
        survived = len(spell) - (ones[s] and len(spell) > 0)
        if link == LOGIT:
            if w != product_weight or product > 1e100:
                total -= product_weight * log(product)
                product, product_weight = 1.0, w
            factor = 1.0
            for k in range(survived):
                stay = 1 / (1 + spell[k])
                slopes[k], curvatures[k] = -w * (spell[k] * stay), w * (spell[k] * stay) * stay
                factor *= 1 + spell[k]
            if factor < 1e100:
                product *= factor
            else:
                for k in range(survived):
                    total -= w * log1p(spell[k])
        else:
            widths = lengths[first[s] :]
            for k in range(survived):
                rate = spell[k] * (1.0 if link == CLOGLOG else widths[k] if k < len(spell) - 1 else exposure[s])
                slopes[k], curvatures[k] = -w * rate, w * rate
                total -= w * rate
            if link == CLOGLOG and expected:
                for k in range(survived):
                    curvatures[k] *= spell[k] / expm1(spell[k]) if spell[k] > 0 else 0
        if survived == len(spell):
            continue

        o, slope, curvature = spell[survived], 0.0, 0.0
        if o == np.inf or o == 0:
            total += min(log(o), 0.0)
        elif link == LOGIT:
            slope = 1 / (1 + o)
            curvature = (o * slope) * slope
            total += w * log(o * slope)
        elif link == EXPONENTIAL:
            curvature = o * exposure[s]
            slope = 1 - curvature
            total += w * (log(o) - curvature)
        else:
            slope = o / expm1(o)
            curvature = o * slope if expected else slope * max(o + slope - 1, 0.0)
            total += w * log(-expm1(-o))
        slopes[survived], curvatures[survived] = w * slope, w * curvature
    return total - product_weight * log(product), score, information
