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

    def of(self, variable: int) -> Array:
        """As numbers."""
        return numbers_in(self, int(variable), 0, self.numbers.shape[1])

    def between(self, begin: int, end: int) -> "Values":
        numbers, codes = (np.ascontiguousarray(own[:, begin:end]) for own in (self.numbers, self.codes))
        return Values(numbers, codes, self.rows)

    def at(self, spells: Array, variables: Array | None = None, as_numbers: Array | bool = False) -> "Values":
        """Of all the variables or of these, of which some may be wanted `as_numbers`."""
        variables = np.arange(len(self.rows)) if variables is None else variables
        is_number = (self.rows[variables] >= 0) | as_numbers
        rows = np.where(is_number, np.cumsum(is_number) - 1, -np.cumsum(~is_number, dtype=np.int64))
        numbers, codes = np.empty((is_number.sum(), len(spells))), np.empty(((~is_number).sum(), len(spells)), np.uint8)
        _take(self, variables, spells, found := Values(numbers, codes, rows))
        return found


@compiled
def _take(values: Values, variables: Array, spells: Array, into: Values) -> None:
    for number, variable in enumerate(variables):
        row = into.rows[number]
        if row < 0:
            codes = values.codes[~values.rows[variable]]
            for k in range(len(spells)):
                into.codes[~row, k] = codes[unsigned(spells[k])]
        else:
            numbers = numbers_in(values, variable, 0, values.numbers.shape[1])
            for k in range(len(spells)):
                into.numbers[row, k] = numbers[unsigned(spells[k])]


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
