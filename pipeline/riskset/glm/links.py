"""The links. Each row has `odds` = exp(linear predictor): odds under logit, a rate under the others.

Odds of exactly 0 or infinity mark a row at an exact limit; fitted odds never reach them.
"""

from math import expm1, log
from typing import NamedTuple

import numpy as np

from riskset.engine.totals import Array
from riskset.glm.compiled import compiled, inlined, subroutine, unsigned
from riskset.glm.elementary import logarithm

LOGIT, CLOGLOG, EXPONENTIAL = range(3)
LINKS = {"logit": LOGIT, "cloglog": CLOGLOG, "exponential": EXPONENTIAL}
SHORT_RUN, LONGEST_PRODUCT, SMALLEST_PRODUCT = 8, 256, 1e-250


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
        slopes = _logistic(odds, False) if link == LOGIT else odds / np.expm1(odds)
    slopes[~((odds > 0) & (odds < np.inf))] = 0
    return slopes


def log_staying_slope(link: int, staying: Array) -> Array:
    """The derivative of -log(staying) by the linear predictor; 0 where that is 0 or unknown, and so held fixed."""
    staying = staying if staying.min(initial=1) > 0 else np.where(staying > 0, staying, 1)
    return 1 - staying if link == LOGIT else -np.log(staying)


@subroutine
def likelihood(
    link: int, expected: bool, observed: Observed, lengths: Array, odds: Array, score: Array, information: Array
) -> float:
    """The log-likelihood, and each row's first and second derivative with respect to its linear predictor.

    The information is the observed one, which Newton's method needs, or else the `expected` one.
    """
    weights = np.empty(len(odds))
    _weigh_rows(observed, weights)
    if link == LOGIT:
        return _logit(observed, weights, odds, score, information)
    return _rates(link, expected, observed, lengths, weights, odds, score, information)


@inlined
def _are_equal(weight: Array) -> bool:
    others = 0
    for s in range(len(weight)):
        others += weight[s] != weight[0]
    return others == 0


@subroutine
def _weigh_rows(observed: Observed, weights: Array) -> None:
    """0 for a row that is not fitted. The end of a short loop is hard to foresee, so those are avoided."""
    _, start, fitted, _, weight, _, row_weights = observed
    if len(weights) == len(fitted):
        for s in range(len(fitted)):
            weights[s] = weight[s] * (fitted[s] > 0)
    else:
        weights[:], are_equal = weight[0], _are_equal(weight)
        for s in range(len(fitted)):
            begin, end = unsigned(start[s]), unsigned(start[s] + fitted[s])
            for row in range(end if are_equal else begin, end):
                weights[row] = weight[s]
            for row in range(end, unsigned(start[s + 1])):
                weights[row] = 0
    for row in range(len(row_weights)):
        weights[row] *= row_weights[row]


@subroutine
def _logit(observed: Observed, weights: Array, odds: Array, score: Array, information: Array) -> float:
    """Every row is first taken for a 0, in one long loop."""
    (_, start, fitted, ones, weight, _, row_weights), chances, total = observed, np.empty(len(odds)), 0.0
    for row in range(len(odds)):
        w, stay = weights[row], 1 / (1 + odds[row])
        hazard = odds[row] * stay if stay > 0 else 1.0
        chances[row], score[row], information[row] = stay if w != 0 else 1.0, -w * hazard, w * hazard * stay
    for s in range(len(fitted)):
        last = start[s] + fitted[s] - 1
        if ones[s] and fitted[s] > 0 and weights[last] != 0:
            stay = chances[last]
            chances[last], score[last] = odds[last] * stay if stay > 0 else 1.0, weights[last] * stay
    if not len(row_weights) and _are_equal(weight):
        return float(weight[0] * _log_of_product(chances, 0, len(odds)))
    if not len(row_weights) and len(odds) >= SHORT_RUN * len(fitted):
        for s in range(len(fitted)):
            total += weight[s] * _log_of_product(chances, start[s], start[s + 1])
        return total
    for row in range(len(odds)):
        total += weights[row] * logarithm(chances[row])
    return total


@inlined
def _log_of_product(chances: Array, begin: int, end: int) -> float:
    """One log serves many rows."""
    total = 0.0
    for start in range(begin, end, LONGEST_PRODUCT):
        low, high, product = unsigned(start), unsigned(min(start + LONGEST_PRODUCT, end)), 1.0
        for row in range(low, high):
            product *= chances[row]
        if product > SMALLEST_PRODUCT:
            total += log(product)
        else:
            for row in range(low, high):
                total += logarithm(chances[row])
    return total


@subroutine
def _rates(
    link: int,
    expected: bool,
    observed: Observed,
    lengths: Array,
    weights: Array,
    odds: Array,
    score: Array,
    information: Array,
) -> float:
    (first, start, fitted, ones, _, exposure, _), total = observed, 0.0
    score[:], information[:] = 0, 0
    for s in range(len(first)):
        is_one = ones[s] and fitted[s] > 0
        for k in range(fitted[s] - is_one):
            row = start[s] + k
            time = 1.0 if link == CLOGLOG else lengths[first[s] + k] if k < fitted[s] - 1 else exposure[s]
            rate = weights[row] * odds[row] * time
            share = odds[row] / expm1(odds[row]) if link == CLOGLOG and expected and odds[row] > 0 else 1.0
            score[row], information[row] = -rate, rate * share
            total -= rate
        if not is_one:
            continue
        row = start[s] + fitted[s] - 1
        w, o, slope, curvature = weights[row], odds[row], 0.0, 0.0
        if o == np.inf or o == 0:
            total += min(log(o), 0.0)
        elif link == EXPONENTIAL:
            curvature = o * exposure[s]
            slope = 1 - curvature
            total += w * (log(o) - curvature)
        else:
            slope = o / expm1(o)
            curvature = o * slope if expected else slope * max(o + slope - 1, 0.0)
            total += w * log(-expm1(-o))
        score[row], information[row] = w * slope, w * curvature
    return total
