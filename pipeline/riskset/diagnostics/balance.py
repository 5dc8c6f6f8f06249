"""Do the uncensored, once weighted, look like the risk set that they stand for?"""

from typing import NamedTuple

import numpy as np

from riskset.engine.tables import Table, ratio, table
from riskset.engine.totals import Array
from riskset.glm.batch import Batch
from riskset.glm.by_interval import IntervalSums, add_by_interval
from riskset.glm.columns import Column, ColumnRecipe, Columns, columns_in
from riskset.glm.compiled import compiled, unsigned
from riskset.glm.predictor import Spells, block_end, block_size, starts_within
from riskset.glm.terms import NUMERIC
from riskset.risksets.cohort import Cohort
from riskset.weights.paths import Paths, Weighting


class Balance(NamedTuple):
    """By interval and covariate."""

    names: list[str]
    unweighted: Array
    weighted: Array
    growth: Array  # the weight of the uncensored over that of the risk set they stand for, by interval


def balance(cohort: Cohort, weighting: Weighting) -> Balance:
    models = sorted(cohort.plan.causes, key=lambda model: model.name)
    named: dict[Column, str] = {}
    for factor in map(cohort.factor, [*(f for model in models for f in model.covariates), *cohort.plan.balance]):
        levels = [NUMERIC] if factor.levels is None else range(len(factor.levels) == 2, len(factor.levels))
        for level in levels:
            name = factor.name if level == NUMERIC else factor.label(level)
            named.setdefault(((factor.variables[0], level),), name)
    columns = Columns([(), *named], [False] + [True] * len(named), cohort.space)
    sums = cohort.batches.total(_sums, weighting, columns, cohort.order.risk_set.last_t)
    at_risk, squares, censored, before, after = (own[:, 0] for own in sums)

    def mean(total: Array) -> Array:
        return ratio(total[:, 1:], total[:, :1].round(9))

    variance = mean(squares) - mean(at_risk) ** 2
    spread = np.sqrt(np.where(variance > 1e-12, variance, np.nan))
    unweighted, weighted = mean(at_risk - censored) - mean(at_risk), mean(after) - mean(before)
    growth = ratio(after[:, 0], before[:, 0] * weighting.usual)
    return Balance(list(named.values()), unweighted / spread, weighted / spread, growth)


def balance_table(found: Balance, t: Array) -> Table:
    interval, covariate = np.isfinite(found.unweighted).nonzero()
    return table(
        t=t[interval],
        variable=[found.names[k] for k in covariate],
        smd_unweighted=found.unweighted[interval, covariate],
        smd_weighted=found.weighted[interval, covariate],
    )


def _sums(batch: Batch, weighting: Weighting, columns: Columns, in_risk_set: str) -> tuple[Array, ...]:
    """Weighted sums of the columns, by interval. The weights are stabilised by time, for the sake of late entry."""
    before, through = Paths(batch, weighting).ends
    sums = [IntervalSums.empty(len(weighting.usual), 1, own * len(columns)) for own in (2, 1, 1, 1)]
    spells = Spells(batch.first, batch.start, batch.facts[in_risk_set], batch.values)
    _add(spells, columns.recipe, block_size(2 * len(columns)), batch.weight, batch.outcome, (before, through), (*sums,))
    return (*np.split(sums[0].total, 2, axis=2), *(own.total for own in sums[1:]))


@compiled
def _add(
    spells: Spells,
    recipe: ColumnRecipe,
    size: tuple[int, int],
    weight: Array,
    outcome: Array,
    path: tuple[Array, Array],
    sums: tuple[IntervalSums, ...],
) -> None:
    """Of those at risk, with the columns' squares; of the censored; and with the weights before and after the row."""
    (first, start, fitted, values), (before, through), begin = spells, path, np.int64(0)
    while begin < len(first):
        end = block_end(start, begin, len(first), size)
        x, own_start = columns_in(recipe, values, begin, end), starts_within(start, begin, end)
        weights, censored = np.zeros((4, own_start[-1])), np.zeros(end - begin, np.int32)
        for s in range(begin, end):
            at, w = unsigned(own_start[s - begin]), weight[s]
            for k in range(unsigned(fitted[s])):
                row = unsigned(start[s]) + k
                is_known = through[row] == through[row] and w > 0
                weights[0, at + k] = w if is_known else 0.0
                weights[2, at + k] = w * before[row] if is_known else 0.0
                weights[3, at + k] = w * through[row] if is_known else 0.0
            if outcome[s] > 0:
                last, censored[s - begin] = own_start[s - begin + 1] - 1, fitted[s]
                weights[1, last], weights[3, last] = weights[0, last], 0.0
        squared, nowhere = np.empty((2 * len(x), end - begin)), np.empty((end - begin, 0), np.int32)
        for j in range(len(x)):
            for s in range(end - begin):
                squared[j, s], squared[len(x) + j, s] = x[j, s], x[j, s] * x[j, s]
        for k in range(4):
            rows, own = censored if k == 1 else fitted[begin:end], x if k else squared
            add_by_interval(sums[k], first[begin:end], own_start, rows, weights[k], own, nowhere)
        begin = end
