"""The variance of a row's linear predictor, and of a sum of them along a path."""

import numpy as np

from riskset.engine.totals import Array
from riskset.glm.compiled import compiled
from riskset.glm.design import Design, Positions
from riskset.glm.predictor import Block


def row_variances(block: Block, design: Design, covariance: Array) -> Array:
    """x' C x for each row."""
    return _row_variances(block, design.positions, covariance, _static_products(block, design, covariance))


def path_variances(
    block: Block, design: Design, covariance: Array, opens: Array, slopes: Array, own: Array, running: Array
) -> Array:
    """The variance of the sum of `slopes` times the linear predictor, over a person's rows so far.

    `own` is the rows' own variance. `running` carries C g, then the variance, from block to block.
    """
    products = _static_products(block, design, covariance)
    return _path_variances(block, design.positions, covariance, products, opens, slopes, own, running)


def _static_products(block: Block, design: Design, covariance: Array) -> Array:
    """C x for the part of x that is the same in all of a spell's rows."""
    products = block.x[design.varying :].T @ covariance[design.static]
    for places in block.places.T:
        products[places >= 0] += covariance[places[places >= 0] + design.positions.shift]
    return products


@compiled
def _row_variances(block: Block, positions: Positions, covariance: Array, products: Array) -> Array:
    _, _, first, start, fitted, x, places, odds = block
    (varying, shift, parameter, column, value), variances = positions, np.zeros(len(odds))
    for s in range(len(first)):
        static = 0.0
        for j in range(varying, len(x)):
            static += x[j, s] * products[s, j + shift]
        for m in range(places.shape[1]):
            if places[s, m] >= 0:
                static += products[s, places[s, m] + shift]
        for k in range(fitted[s]):
            t, variance = first[s] + k, static
            for a in range(value.shape[1]):
                partner = 2 * products[s, parameter[t, a]]
                for b in range(value.shape[1]):
                    partner += covariance[parameter[t, a], parameter[t, b]] * value[t, b] * x[column[t, b], s]
                variance += partner * value[t, a] * x[column[t, a], s]
            variances[start[s] + k] = variance
    return variances


@compiled
def _path_variances(
    block: Block,
    positions: Positions,
    covariance: Array,
    products: Array,
    opens: Array,
    slopes: Array,
    own: Array,
    running: Array,
) -> Array:
    _, _, first, start, fitted, x, places, odds = block
    (varying, shift, parameter, column, value), variances, size = positions, np.zeros(len(odds)), len(covariance)
    for s in range(len(first)):
        if opens[s]:
            running[:] = 0
        for k in range(start[s + 1] - start[s]):
            row, t = start[s] + k, first[s] + k
            if k < fitted[s] and slopes[row] != 0:
                shared = 0.0
                for j in range(varying, len(x)):
                    shared += x[j, s] * running[j + shift]
                for m in range(places.shape[1]):
                    if places[s, m] >= 0:
                        shared += running[places[s, m] + shift]
                for a in range(value.shape[1]):
                    shared += value[t, a] * x[column[t, a], s] * running[parameter[t, a]]
                running[size] += slopes[row] * (2 * shared + slopes[row] * own[row])
                for i in range(size):
                    running[i] += slopes[row] * products[s, i]
                for a in range(value.shape[1]):
                    weight, partner = slopes[row] * value[t, a] * x[column[t, a], s], covariance[parameter[t, a]]
                    for i in range(size):
                        running[i] += weight * partner[i]
            variances[row] = running[size]
    return variances
