"""The links. Each row has `odds` = exp(linear predictor): odds under logit, a rate under the others.

Odds of exactly 0 or infinity mark a row at an exact limit; fitted odds never reach them.
"""

from math import expm1, log, log1p
from typing import NamedTuple

import numpy as np

from riskset.engine.totals import Array
from riskset.glm.compiled import compiled, inlined, unsigned
from riskset.glm.elementary import logarithm

LOGIT, CLOGLOG, EXPONENTIAL = range(3)
LINKS = {"logit": LOGIT, "cloglog": CLOGLOG, "exponential": EXPONENTIAL}
SHORT_RUN = 8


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
    return _logistic(odds, True)


def staying(link: int, odds: Array) -> Array:
    """1 - hazard, without the rounding of that subtraction."""
    return _logistic(odds, False) if link == LOGIT else np.exp(-odds)


@compiled
def _logistic(odds: Array, of_one: bool) -> Array:
    chances = np.empty(len(odds))
    for row in range(len(odds)):
        chances[row] = 1.0 if of_one and odds[row] == np.inf else (odds[row] if of_one else 1.0) / (1 + odds[row])
    return chances


def log_hazard_slope(link: int, odds: Array) -> Array:
    """The derivative of log(hazard) by the linear predictor; 0 at a limit."""
    with np.errstate(invalid="ignore", over="ignore"):
        return np.where((odds > 0) & (odds < np.inf), 1 / (1 + odds) if link == LOGIT else odds / np.expm1(odds), 0)


def log_staying_slope(link: int, staying: Array) -> Array:
    """The derivative of -log(staying) by the linear predictor; 0 where that is 0 or unknown, and so held fixed."""
    staying = staying if staying.min(initial=1) > 0 else np.where(staying > 0, staying, 1)
    return 1 - staying if link == LOGIT else -np.log(staying)


@inlined
def _logit_by_row(observed: Observed, odds: Array, score: Array, information: Array) -> float:
    """One long loop, for runs that are too short to vectorise or whose rows differ in weight."""
    (_, start, fitted, ones, weight, _, row_weights), total = observed, 0.0
    weights, responses = score, information  # until those are known
    if len(odds) == len(fitted):
        for s in range(len(fitted)):
            weights[s], responses[s] = weight[s] * (fitted[s] > 0), ones[s]
    else:
        for s in range(len(fitted)):
            w, begin, end = weight[s], unsigned(start[s]), unsigned(start[s] + fitted[s])
            for row in range(begin, end):
                weights[row] = w
            if ones[s] and fitted[s] > 0:
                responses[end - unsigned(1)] = 1
    for row in range(len(row_weights)):
        weights[row] *= row_weights[row]
    for row in range(len(odds)):
        w, is_one, stay = score[row], information[row] > 0, 1 / (1 + odds[row])
        hazard = odds[row] * stay if stay > 0 else 1.0
        total += w * logarithm(1.0 if w == 0 else hazard if is_one else stay)
        score[row], information[row] = w * (stay if is_one else -hazard), w * hazard * stay
    return total


@compiled
def likelihood(
    link: int, expected: bool, observed: Observed, lengths: Array, odds: Array, score: Array, information: Array
) -> float:
    """The log-likelihood, and each row's first and second derivative with respect to its linear predictor.

    The information is the observed one, which Newton's method needs, or else the `expected` one.
    """
    first, start, fitted, ones, weight, exposure, row_weights = observed
    if link == LOGIT and (len(row_weights) or len(odds) < SHORT_RUN * len(first)):
        return _logit_by_row(observed, odds, score, information)
    total = 0.0
    product, product_weight = 1.0, 1.0  # under logit, one log serves many rows
    for s in range(len(first)):
        w, is_one = weight[s], ones[s] and fitted[s] > 0
        begin, end = unsigned(start[s]), unsigned(start[s] + fitted[s] - is_one)  # of the rows that are 0
        if link == LOGIT:
            if w != product_weight or product > 1e100:
                total -= product_weight * log(product)
                product, product_weight = 1.0, w
            factor = 1.0
            for row in range(begin, end):
                stay = 1 / (1 + odds[row])
                score[row], information[row] = -w * (odds[row] * stay), w * (odds[row] * stay) * stay
                factor *= 1 + odds[row]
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
