"""How parameters meet rows, without a person-period matrix.

A row's linear predictor is  sum_j x[j, s] * effect[t, j]  +  sum_j x[j, s] * slope[j]  +  sum_m level[cell[s, m]]:

- *varying* columns have an effect in each interval. Column 0 is constant, so its effect is the baseline.
- *static* columns have one slope.
- *coded* terms are made of categories alone, or are rare flags. They are looked up, and never become columns.

The fit works on standardised parameters, in that order. `to_raw` gives them as the user wrote them.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from riskset.engine.totals import Array
from riskset.glm.cells import CellRecipe, Cells, cells_in
from riskset.glm.columns import Column, ColumnRecipe, Columns, columns_in
from riskset.glm.compiled import compiled, unsigned
from riskset.glm.terms import INTERVAL, NUMERIC, Parameter, Space, Term, has_interval_intercepts
from riskset.glm.values import Values

NEGLIGIBLE = 1e-10
NEVER = -300.0  # as a linear predictor


class Positions(NamedTuple):
    """Where a row's columns lie among the parameters."""

    varying: int
    shift: int  # from a static or coded place to its parameter
    parameter: Array  # [interval, slot]: the few parameters of time that are not zero there,
    column: Array  # the varying column that each multiplies,
    value: Array  # and its function of t


class Recipe(NamedTuple):
    """How a spell's variables become its columns, and its places after those."""

    columns: ColumnRecipe
    cells: CellRecipe
    places: Array  # of each cell; -1 for a reference


class Design:
    def __init__(
        self,
        terms: Sequence[Term],
        parameters: Sequence[Parameter],
        space: Space,
        live: Array,
        standardised: bool = True,
    ) -> None:
        """`live` marks the intervals that have rows to fit."""
        self.terms, self.live = terms, live
        timed = {(), *(parameter.of_spell for parameter in parameters if parameter.of_time)}
        varying: dict[Column, list[Parameter]] = {(): []}
        static, flags, coded = [], [], []
        for parameter in parameters:
            if parameter.of_spell in timed:
                varying.setdefault(parameter.of_spell, []).append(parameter)
            elif all(level != NUMERIC for _, level in parameter.of_spell):
                coded.append(parameter)
            elif [f.binary and f.variables[0] in space.flags for f in terms[parameter.term]] == [True]:
                flags.append(parameter)
            else:
                static.append(parameter)
        coded = flags + coded
        self.parameters = [*(p for block in varying.values() for p in block), *static, *coded]
        position = {parameter: k for k, parameter in enumerate(self.parameters)}
        self.as_written = np.array([position[parameter] for parameter in parameters], np.int64)
        self.varying, self.timed = len(varying), sum(map(len, varying.values()))
        self.blocks = [np.array([position[p] for p in block], np.int64) for block in varying.values()]
        self.bases = [time_basis(block, space) * live[:, None] for block in varying.values()]

        # A column may be centred only if the baseline can absorb what that takes away.
        absorbed = [self._in_baseline(basis) for basis in self.bases[1:]]
        absorbed += [self._in_baseline(live[:, None].astype(float))] * len(static)
        columns = [*varying, *(parameter.of_spell for parameter in static)]
        self.columns = Columns(columns, [False, *(found is not None for found in absorbed)], space, standardised)
        self._absorbed = absorbed
        self.positions = self._lay_out_time(space, standardised)
        self._lay_out_codes(coded, space)
        self.recipe = Recipe(self.columns.recipe, self.cells.recipe, self.places)
        self.bases = []  # large, and a design is sent to every worker in every pass

    def __len__(self) -> int:
        return len(self.parameters)

    @property
    def static(self) -> slice:
        return slice(self.timed, self.timed + len(self.columns) - self.varying)

    @property
    def intercepts(self) -> slice:
        """The parameters whose indicators, between them, cover every row once."""
        return slice(self.live.sum() if has_interval_intercepts(self.terms) else 1)

    def of_spells(self, values: Values) -> tuple[Array, Array]:
        """Their columns and their places."""
        size = values.numbers.shape[1]
        return columns_in(self.recipe.columns, values, 0, size), places_in(self.recipe, values, 0, size)

    def effects(self, beta: Array) -> Array:
        """effect[t, j] of the varying columns."""
        _, _, parameter, column, value = self.positions
        place = np.arange(len(self.live))[:, None] * self.varying + column
        sums = np.bincount(
            place.ravel(), (value * np.append(beta, 0)[parameter]).ravel(), len(self.live) * self.varying
        )
        effects = sums.astype(float).reshape(-1, self.varying)
        # An interval without an intercept had no row to fit. Rows that a numerator meets there keep their weight.
        effects[~self.live & (has_interval_intercepts(self.terms) or not len(self)), 0] = NEVER
        return effects

    def to_raw(self, standardised: Array) -> Array:
        """Rows of standardised parameters, turned into the parameters that the formula names."""
        raw = standardised.astype(float)
        owners = [*self.blocks, *(np.array([k]) for k in range(self.static.start, self.static.stop))]
        for j, own in enumerate(owners):
            if j < self.varying and (unmix := self._unmix[j]) is not None:
                raw[own] = unmix @ raw[own]
            raw[own] /= self.columns.spreads[j]
        centred = [j for j in range(1, len(owners)) if self.columns.centres[j]]
        if centred:
            shifts = np.hstack([self.columns.centres[j] * self._absorbed[j - 1] for j in centred])
            raw[self.blocks[0]] -= shifts @ raw[np.concatenate([owners[j] for j in centred])]
        return raw

    def _in_baseline(self, functions: Array) -> Array | None:
        """The baseline's coefficients that give these functions of t, if any do."""
        baseline = self.bases[0]
        if not baseline.size:
            return None
        if is_per_interval([self.parameters[k] for k in self.blocks[0]]) and baseline.sum() == self.live.sum():
            coefficients = baseline.T @ functions
        else:
            sizes = np.linalg.norm(baseline, axis=0).clip(1e-300)
            coefficients = np.linalg.lstsq(baseline / sizes, functions)[0] / sizes[:, None]
        exact = np.abs(baseline @ coefficients - functions).max(axis=0) <= NEGLIGIBLE * np.abs(functions).max(axis=0)
        return coefficients if exact.all() else None

    def _lay_out_time(self, space: Space, standardised: bool) -> Positions:
        self._unmix: list[Array | None] = []
        entries = []
        for j, (block, basis) in enumerate(zip(self.blocks, self.bases, strict=True)):
            unmix = None
            if standardised and len(block) and not is_per_interval([self.parameters[k] for k in block]):
                basis, unmix = _orthonormal(basis, self.live.sum())
                basis[~self.live] = time_basis([self.parameters[k] for k in block], space)[~self.live] @ unmix
            self._unmix.append(unmix)
            t, k = basis.nonzero()
            entries.append((t, block[k], np.full(len(t), j), basis[t, k]))
        t, parameter, column, value = (np.concatenate(part) for part in zip(*entries, strict=True))
        order = np.argsort(t, kind="stable")
        slot = np.empty(len(t), np.int64)
        slot[order] = np.arange(len(t)) - np.searchsorted(t[order], t[order])
        shape = (len(self.live), slot.max(initial=-1) + 1)
        arrays = np.zeros(shape, np.int64), np.zeros(shape, np.int64), np.zeros(shape)
        for array, own in zip(arrays, (parameter, column, value), strict=True):
            array[t, slot] = own
        return Positions(self.varying, self.timed - self.varying, *arrays)

    def _lay_out_codes(self, coded: Sequence[Parameter], space: Space) -> None:
        """For each cell of a coded term, its place after the columns; -1 for a reference."""
        by_term = defaultdict(list)
        for place, parameter in enumerate(coded, len(self.columns)):
            by_term[parameter.term].append((place, dict(parameter.of_spell)))
        self.cells = Cells([self.terms[number] for number in by_term], space)
        self.places = np.full(len(self.cells), -1, np.int32)
        self.width = len(self.columns) + len(coded)
        for number, (term, members) in enumerate(zip(self.cells.terms, by_term.values(), strict=True)):
            for place, levels in members:
                cell = [1 if factor.binary else levels[factor.variables[0]] for factor in term]
                self.places[self.cells.number(number, cell)] = place


@compiled
def places_in(recipe: Recipe, values: Values, begin: int, end: int) -> Array:
    """A line for each spell, in rising order and filled up with -1. Most flags are 0, and so take no room."""
    cells, places = cells_in(recipe.cells, values, begin, end), recipe.places
    found, used, most = np.full((end - begin, len(cells)), -1, np.int32), np.zeros(end - begin, np.uint32), 0
    for term in range(len(cells)):
        for s in range(unsigned(len(used))):
            place = places[np.uint32(cells[term, s])]
            found[s, used[s]] = place
            used[s] += np.uint32(place >= 0)
    for s in range(len(used)):
        most = max(most, np.int64(used[s]).item())
    if most == len(cells):
        return found
    kept = np.empty((len(found), most), np.int32)
    for s in range(len(kept)):
        for k in range(most):
            kept[s, k] = found[s, k]
    return kept


def is_per_interval(parameters: Sequence[Parameter]) -> bool:
    return any(variable == INTERVAL for parameter in parameters for variable, _ in parameter.of_time)


def time_basis(parameters: Sequence[Parameter], space: Space) -> Array:
    """Each parameter's function of t, as a column."""
    basis = np.ones((len(parameters), len(space.lengths)))
    for function, parameter in zip(basis, parameters, strict=True):
        for variable, level in parameter.of_time:
            function *= space.of_time[variable] if level == NUMERIC else space.of_time[variable] == level
    return basis.T


def _orthonormal(basis: Array, size: int) -> tuple[Array, Array]:
    """Gram-Schmidt, so that t and t**2 are as easy to fit as any columns. A redundant function becomes 0."""
    result, unmix = basis.copy(), np.eye(basis.shape[1])
    for k in range(basis.shape[1]):
        for _ in range(2):  # once more, for what rounding left
            overlap = result[:, :k].T @ result[:, k] / size
            result[:, k] -= result[:, :k] @ overlap
            unmix[:, k] -= unmix[:, :k] @ overlap
        left = np.linalg.norm(result[:, k])
        scale = np.sqrt(size) / left if left > NEGLIGIBLE * np.linalg.norm(basis[:, k]) else 0
        result[:, k] *= scale
        unmix[:, k] *= scale
    return result, unmix
