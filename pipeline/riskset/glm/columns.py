"""Dense, standardised columns, made block by block from a batch's variables."""

from collections.abc import Sequence
from math import hypot, prod
from typing import NamedTuple

import numpy as np

from riskset.engine.totals import Array
from riskset.glm.compiled import compiled
from riskset.glm.terms import NUMERIC, Indicator, Space
from riskset.glm.values import Values, numbers_in

Column = tuple[Indicator, ...]


class ColumnRecipe(NamedTuple):
    """Column j is the product of the factors from ends[j] to ends[j + 1], each a variable and a level."""

    ends: Array
    factors: Array
    centres: Array
    spreads: Array


class Columns:
    def __init__(
        self, columns: Sequence[Column], centred: Sequence[bool], space: Space, standardised: bool = True
    ) -> None:
        self.columns = list(columns)
        self.centres, self.spreads = np.zeros(len(columns)), np.ones(len(columns))
        self.reach = 1.0  # about the largest standardised value
        for j, column in enumerate(columns if standardised else ()):
            scales = [space.scales[variable] for variable, level in column if level == NUMERIC]
            if centred[j] and len(column) == len(scales) == 1:
                self.centres[j], self.spreads[j] = scales[0].centre, scales[0].spread or 1
            else:
                self.spreads[j] = prod(hypot(scale.centre, scale.spread) or 1 for scale in scales)
            self.reach = max(self.reach, prod(scale.reach for scale in scales) / self.spreads[j])
        factors = [(space.index[variable], level) for column in columns for variable, level in column]
        ends = np.cumsum([0, *map(len, columns)])
        self.recipe = ColumnRecipe(ends, np.array(factors, np.int64).reshape(-1, 2), self.centres, self.spreads)

    def __len__(self) -> int:
        return len(self.columns)


@compiled
def columns_in(recipe: ColumnRecipe, values: Values, begin: int, end: int) -> Array:
    """By [column, spell], so that loops over spells are vectorised. What is missing becomes 0, to spoil no sum."""
    ends, factors, centres, spreads = recipe
    x = np.empty((len(centres), end - begin))
    for j in range(len(x)):
        into, centre = x[j], centres[j]
        if ends[j] == ends[j + 1]:
            into[:] = 1
        for k in range(ends[j], ends[j + 1]):
            variable, level = numbers_in(values, factors[k, 0], begin, end), factors[k, 1]
            is_first, scale = k == ends[j], 1 / spreads[j]
            for s in range(len(into)):
                factor = variable[s] - centre if level == NUMERIC else variable[s] == level
                into[s] = (scale if is_first else into[s]) * factor if abs(variable[s]) < np.inf else 0
    return x
