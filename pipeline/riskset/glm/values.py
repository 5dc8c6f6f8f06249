"""The variables of a batch's spells."""

from typing import NamedTuple

import numpy as np

from riskset.engine.totals import Array
from riskset.glm.compiled import compiled, unsigned

NO_CODE = 255  # a missing value


class Values(NamedTuple):
    """A category is its level's number. A variable that only has small whole numbers takes a byte for each."""

    numbers: Array  # [row, spell]; NaN is missing
    codes: Array  # [row, spell]
    rows: Array  # by variable: its row of numbers, or else the complement of its row of codes

    @classmethod
    def of_numbers(cls, numbers: Array) -> "Values":
        return cls(numbers, np.empty((0, numbers.shape[1]), np.uint8), np.arange(len(numbers)))

    def of(self, variable: int) -> Array:
        """As numbers."""
        return numbers_in(self, int(variable), 0, self.numbers.shape[1])

    def at(self, spells: Array | slice) -> "Values":
        if isinstance(spells, slice):
            return Values(
                np.ascontiguousarray(self.numbers[:, spells]), np.ascontiguousarray(self.codes[:, spells]), self.rows
            )
        return Values(self.numbers.take(spells, axis=1), self.codes.take(spells, axis=1), self.rows)


@compiled
def take_numbers(values: Values, variable: int, spells: Array, into: Array) -> None:
    numbers = numbers_in(values, variable, 0, values.numbers.shape[1])
    for k in range(len(spells)):
        into[k] = numbers[unsigned(spells[k])]


@compiled
def numbers_in(values: Values, variable: int, begin: int, end: int) -> Array:
    """Of these spells. They are not to be changed."""
    row = values.rows[variable]
    if row >= 0:
        return values.numbers[row, begin:end]
    codes, numbers = values.codes[~row, begin:end], np.empty(end - begin)
    for s in range(unsigned(end - begin)):
        numbers[s] = np.nan if codes[s] == NO_CODE else np.int32(codes[s])
    return numbers
