"""Sums over spells of each parameter's column times a line of numbers."""

import numpy as np

from riskset.engine.totals import Array
from riskset.glm.batch import Batch
from riskset.glm.columns import columns_in
from riskset.glm.compiled import compiled, unsigned
from riskset.glm.design import Design, Positions, Recipe, places_in
from riskset.glm.predictor import block_size
from riskset.glm.values import Values


def static_products(design: Design, x: Array, places: Array, lines: Array) -> Array:
    """0 for the parameters of time."""
    products = np.zeros((len(design), lines.shape[1]))
    add_static_products(design.positions, x, places, lines, products)
    return products


def row_products(batch: Batch, design: Design, weights: Array, lines: Array) -> Array:
    """Where each spell is one row, with its weight."""
    products = np.zeros((len(design), lines.shape[1]))
    by_interval = np.zeros((len(design.live), design.varying, lines.shape[1]))
    size, _ = block_size(len(design.columns) + lines.shape[1])
    _add_rows(design.recipe, design.positions, (batch.values, batch.first, weights, lines), size, by_interval, products)
    add_timed_products(design, by_interval, products)
    return products


def add_timed_products(design: Design, by_interval: Array, products: Array) -> None:
    """To the parameters of time, from sums by [interval, varying column, line]."""
    _, _, parameter, column, value = design.positions
    np.add.at(products, parameter, value[..., None] * by_interval[np.arange(len(value))[:, None], column])


@compiled
def add_static_products(positions: Positions, x: Array, places: Array, lines: Array, products: Array) -> None:
    varying, shift = positions.varying, positions.shift
    found = np.dot(x[varying:], lines)
    for j in range(len(found)):
        for k in range(lines.shape[1]):
            products[varying + shift + j, k] += found[j, k]
    for s in range(len(places)):
        for m in range(places.shape[1]):
            for k in range(lines.shape[1] if places[s, m] >= 0 else 0):
                products[places[s, m] + shift, k] += lines[s, k]


@compiled
def _add_rows(
    recipe: Recipe,
    positions: Positions,
    rows: tuple[Values, Array, Array, Array],
    size: int,
    by_interval: Array,
    products: Array,
) -> None:
    values, first, weights, lines = rows
    for begin in range(0, len(first), size):
        end = min(begin + size, len(first))
        x, weighted = columns_in(recipe.columns, values, begin, end), np.zeros((end - begin, lines.shape[1]))
        for s in range(unsigned(end - begin)):
            row = unsigned(begin) + s
            t, weight = unsigned(first[row]), weights[row]
            for j in range(positions.varying if weight != 0 else 0):
                own = x[j, s]
                for k in range(lines.shape[1]):
                    weighted[s, k] = weight * lines[row, k]
                    by_interval[t, j, k] += own * weighted[s, k]
        add_static_products(positions, x, places_in(recipe, values, begin, end), weighted, products)
