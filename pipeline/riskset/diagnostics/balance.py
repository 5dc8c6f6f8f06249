"""Do the uncensored, once weighted, look like the risk set that they stand for?"""

from typing import NamedTuple

import numpy as np

from riskset.engine.tables import Table, ratio, table
from riskset.engine.totals import Array
from riskset.glm.batch import Batch
from riskset.glm.by_interval import IntervalSums
from riskset.glm.columns import Column, Columns
from riskset.glm.predictor import block_edges
from riskset.glm.terms import NUMERIC
from riskset.risksets.cohort import Cohort
from riskset.weights.paths import Paths, Weighting, censored_rows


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
    before, through, _, _ = Paths(batch, weighting).path
    at_risk = batch.by_row(batch.weight) * ~np.isnan(through)
    censored, ends = np.zeros_like(at_risk), censored_rows(batch)
    censored[ends], through[ends] = at_risk[ends], 0
    before, after = (np.where(at_risk > 0, own, 0) * at_risk for own in (before, through))

    lengths = batch.facts[in_risk_set]
    sums = [IntervalSums(len(weighting.usual), 1, len(columns)) for _ in range(5)]
    for spells in block_edges(batch, len(columns)):
        x, start = columns.of_spells(batch.values, spells), batch.start[spells.start : spells.stop + 1]
        nowhere = np.empty((x.shape[1], 0), np.int32)
        for total, weights, own in zip(
            sums, (at_risk, at_risk, censored, before, after), (x, x * x, x, x, x), strict=True
        ):
            fitted = lengths[spells] * (batch.outcome[spells] > 0) if weights is censored else lengths[spells]
            total.add(batch.first[spells], start, fitted, weights, own, nowhere)
    return tuple(own.total for own in sums)
