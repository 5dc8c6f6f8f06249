"""The links. Each row has `odds` = exp(linear predictor): odds under logit, a rate under the others.

Odds of exactly 0 or infinity mark a row at an exact limit; fitted odds never reach them.
"""

from math import expm1, log, log1p
from typing import NamedTuple

import numpy as np

from riskset.engine.totals import Array
from riskset.glm.compiled import compiled, inlined, unsigned

LOGIT, CLOGLOG, EXPONENTIAL = range(3)
LINKS = {"logit": LOGIT, "cloglog": CLOGLOG, "exponential": EXPONENTIAL}
SMALL_ODDS = 0.1


class Observed(NamedTuple):
    """Runs of rows, of which only the last can be a 1 or be observed in part."""

    first: Array
    start: Array
    fitted: Array
    ones: Array
    weight: Array
    exposure: Array
    row_weights: Array  # which multiply their run's, unless there are none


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


def log_hazard_slope(link: int, odds: Array) -> Array:
    """The derivative of log(hazard) by the linear predictor; 0 at a limit."""
    with np.errstate(invalid="ignore", over="ignore"):
        return np.where((odds > 0) & (odds < np.inf), 1 / (1 + odds) if link == LOGIT else odds / np.expm1(odds), 0)


def log_staying_slope(link: int, staying: Array) -> Array:
    """The derivative of -log(staying) by the linear predictor; 0 where that is 0 or unknown, and so held fixed."""
    staying = staying if staying.min(initial=1) > 0 else np.where(staying > 0, staying, 1)
    return 1 - staying if link == LOGIT else -np.log(staying)


@inlined
def _logit_zero(weight: float, odds: Array, score: Array, information: Array, row: int) -> float:
    stay = 1 / (1 + odds[row])
    score[row], information[row] = -weight * (odds[row] * stay), weight * (odds[row] * stay) * stay
    return 1 + odds[row]


@inlined
def _small_log1p(odds: float) -> float:
    """To rounding, or 0 above SMALL_ODDS. This is the series of 2 artanh(z), which unlike log1p is vectorised."""
    z = odds / (2 + odds) if odds <= SMALL_ODDS else 0.0
    return z * (2 + z * z * (2 / 3 + z * z * (2 / 5 + z * z * (2 / 7 + z * z * (2 / 9 + z * z * (2 / 11))))))


@compiled
def likelihood(
    link: int, expected: bool, observed: Observed, lengths: Array, odds: Array, score: Array, information: Array
) -> float:
    """The log-likelihood, and each row's first and second derivative with respect to its linear predictor.

    The information is the observed one, which Newton's method needs, or else the `expected` one.
    """
    first, start, fitted, ones, weight, exposure, row_weights = observed
    total = 0.0
    product, product_weight = 1.0, 1.0  # under logit, one log serves many rows
    for s in range(len(first)):
        w, is_one = weight[s], ones[s] and fitted[s] > 0
        begin, end = unsigned(start[s]), unsigned(start[s] + fitted[s] - is_one)  # of the rows that are 0
        if link == LOGIT and len(row_weights):
            for row in range(begin, end):
                total -= w * row_weights[row] * _small_log1p(odds[row])
                _logit_zero(w * row_weights[row], odds, score, information, row)
            for row in range(begin, end):
                if odds[row] > SMALL_ODDS:
                    total -= w * row_weights[row] * log1p(odds[row])
        elif link == LOGIT:
            if w != product_weight or product > 1e100:
                total -= product_weight * log(product)
                product, product_weight = 1.0, w
            factor = 1.0
            if end == begin + unsigned(1):  # A vectorised loop takes longer to start than one row does.
                factor = _logit_zero(w, odds, score, information, begin)
            else:
                for row in range(begin, end):
                    factor *= _logit_zero(w, odds, score, information, row)
            if factor < 1e100:
                product *= factor
            else:
                for row in range(begin, end):
                    total -= w * log1p(odds[row])
        else:
            for k in range(fitted[s] - is_one):
                own = odds[start[s] + k]
                rate = own * (1.0 if link == CLOGLOG else lengths[first[s] + k] if k < fitted[s] - 1 else exposure[s])
                share = own / expm1(own) if link == CLOGLOG and expected and own > 0 else 1.0
                rate *= w * row_weights[start[s] + k] if len(row_weights) else w
                score[start[s] + k], information[start[s] + k] = -rate, rate * share
                total -= rate
        if not is_one:
            continue
        w *= row_weights[end] if len(row_weights) else 1
        o, slope, curvature = odds[end], 0.0, 0.0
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
        score[end], information[end] = w * slope, w * curvature
    return total - product_weight * log(product)
