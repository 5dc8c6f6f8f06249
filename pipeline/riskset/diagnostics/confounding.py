"""Do the treated and the untreated look alike, before and after weighting, and do their chances of it overlap?"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from riskset.engine.tables import Table, ratio, table
from riskset.engine.totals import Array
from riskset.errors import some
from riskset.findings import Finding
from riskset.glm.batch import Batch
from riskset.glm.compiled import compiled, unsigned
from riskset.glm.predictor import Predictor
from riskset.glm.values import Values, numbers_in
from riskset.risksets.cohort import Cohort
from riskset.weights.treatment import Assignment, Treatment

IMBALANCE = 0.1
COUNTED, PLAIN, WEIGHTED = range(3)
BIN_WIDTH, BINS = 0.2, 100  # of the chance's log odds, about 0


Weights = tuple[Array, Array, Array]  # by spell, of each kind


class _Covariates(NamedTuple):
    """A number has one place, and a category one for each level."""

    variable: Array
    offset: Array
    is_category: Array
    centre: Array


class _Sums(NamedTuple):
    baseline: Array  # [arm, place, kind of weight, moment]
    by_interval: Array  # the same, by model and interval first
    sizes: Array  # [model, interval, arm]: the sum of the weights, and of their squares
    histogram: Array  # [model, arm, bin]: rows, and their weight


class Confounding:
    def __init__(self, cohort: Cohort, treatment: Treatment) -> None:
        assert cohort.plan.treatment is not None
        self.cohort, self.models, self.changes = cohort, list(treatment.models), cohort.plan.treatment.changes
        factors = [cohort.factor(expression) for expression in cohort.plan.treatment.described]
        sizes = [len(factor.levels or "1") for factor in factors]
        self.names = [
            f.name if f.levels is None else f.label(k)
            for f, size in zip(factors, sizes, strict=True)
            for k in range(size)
        ]
        self.owner = np.repeat(np.arange(len(factors)), sizes)
        self.is_share = np.array([factor.level_count > 0 for factor in factors], bool)[self.owner]
        self.covariates = _Covariates(
            np.array([cohort.space.index[factor.variables[0]] for factor in factors], np.int64),
            np.cumsum([0, *sizes]),
            np.array([factor.levels is not None for factor in factors], bool),
            np.array([0.0 if f.level_count else cohort.profiles[f.variables[0]].mean for f in factors]),
        )
        self.sums = cohort.batches.total(_sums, treatment, self.covariates, len(cohort.t), self.changes)

    def _moments(self, sums: Array) -> tuple[Array, Array, Array]:
        """The size, mean and variance, by [..., arm, place, kind of weight]."""
        weight, total, squares = np.moveaxis(sums, -1, 0)
        if len(self.names):
            weight = np.add.reduceat(weight, self.covariates.offset[:-1], axis=-2)[..., self.owner, :]
        mean, size = ratio(total, weight), weight[..., [COUNTED]]
        variance = (ratio(squares, weight) - mean**2).clip(0) * np.where(
            self.is_share[:, None], 1, ratio(size, size - 1)
        )
        return size, mean + self.covariates.centre[self.owner, None], variance

    def _differences(self, sums: Array) -> Array:
        """By [..., place, kind of weight], in the arms' pooled standard deviation before weighting."""
        _, mean, variance = self._moments(sums)
        pooled = variance[..., [PLAIN]].mean(axis=-3)
        rounding = 1e-12 * ((mean[..., [PLAIN]] - self.covariates.centre[self.owner, None]) ** 2).sum(axis=-3)
        return np.diff(mean, axis=-3)[..., 0, :, :] / np.sqrt(np.where(pooled > rounding, pooled, np.nan))

    def tables(self) -> dict[str, Table]:
        return {"table_one": self._table_one(), "treatment_balance": self._by_interval(), "propensity": self._overlap()}

    def _table_one(self) -> Table:
        size, mean, variance = self._moments(self.sums.baseline)
        differences, unweighted = self._differences(self.sums.baseline), np.nan if self.cohort.plan.trials else 0
        columns: Table = {"variable": self.names, "is_share": self.is_share}
        for number, arm in enumerate(["untreated", "treated"]):
            columns |= {
                f"{arm}_n": np.where(self.is_share, self.sums.baseline[number, :, COUNTED, 1], size[number, :, 0]),
                f"{arm}_mean": mean[number, :, PLAIN],
                f"{arm}_sd": np.where(self.is_share, np.nan, np.sqrt(variance[number, :, PLAIN])),
                f"{arm}_weighted_mean": mean[number, :, WEIGHTED] + unweighted,
            }
        return columns | {
            "smd_unweighted": differences[:, PLAIN],
            "smd_weighted": differences[:, WEIGHTED] + unweighted,
        }

    def _by_interval(self) -> Table:
        differences = self._differences(self.sums.by_interval)
        model, interval, place = np.isfinite(differences[..., PLAIN]).nonzero()
        return table(
            model=[self.models[k] for k in model],
            t=self.cohort.t[interval],
            variable=[self.names[k] for k in place],
            smd_unweighted=differences[model, interval, place, PLAIN],
            smd_weighted=differences[model, interval, place, WEIGHTED],
        )

    def _overlap(self) -> Table:
        edges = 1 / (1 + np.exp(-BIN_WIDTH * (np.arange(BINS + 1) - BINS / 2)))
        edges[0], edges[-1] = 0, 1
        rows, weight = np.moveaxis(self.sums.histogram, -1, 0)
        model, arm, place = chosen = rows.nonzero()
        groups = self.cohort.risk_sets.groups
        assert groups is not None and groups.labels is not None
        keys = {"model": [self.models[k] for k in model], "level": [groups.labels[k] for k in arm], "treated": arm}
        return table(**keys, low=edges[place], high=edges[place + 1], rows=rows[chosen], weight=weight[chosen])

    def findings(self) -> Iterator[Finding]:
        sums, sizes = self.sums.by_interval, self.sums.sizes
        if not self.changes:
            sums, sizes = self.sums.baseline[None, None], sizes.sum(axis=1, keepdims=True)
        # Chance alone moves a difference by about this much.
        chance = np.sqrt(ratio(sizes[..., 1], sizes[..., 0] ** 2).sum(axis=-1))[..., None]
        left = np.abs(self._differences(sums)[..., WEIGHTED]) > np.maximum(
            IMBALANCE, (4 if self.changes else 2) * chance
        )
        if names := some([self.names[k] for k in left.any(axis=(0, 1)).nonzero()[0]]):
            yield Finding(
                "warning",
                "treatment_imbalance",
                f"After weighting, the treated still differ from the untreated in {names}. See "
                f"{'treatment_balance' if self.changes else 'table_one'}; add the term, a spline or an interaction to "
                "treatment.formula.",
            )


def _sums(batch: Batch, treatment: Treatment, covariates: _Covariates, intervals: int, changes: bool) -> _Sums:
    own, models, places = Assignment(batch, treatment), len(treatment.models), covariates.offset[-1]
    weights = batch.count, batch.weight, batch.weight * own.factors()
    model, arm = _models(batch, list(treatment.models.values())), own.is_treated.view(np.int8)
    baseline, by_interval = np.zeros((2, places, 3, 3)), np.zeros((models, intervals * changes, 2, places, 3, 3))
    at_baseline = batch.facts["trial_length" if "trial_length" in batch.facts else "is_first"] > 0
    _add_moments(np.where(at_baseline, arm, np.int32(-1)), weights, batch.values, covariates, baseline)
    group = np.where(model >= 0, (model * intervals + batch.first) * 2 + arm, np.int32(-1))
    if by_interval.size:
        _add_moments(group, weights, batch.values, covariates, by_interval.reshape(-1, places, 3, 3))
    sizes, histogram = np.zeros((models, intervals, 2, 2)), np.zeros((models, 2, BINS, 2))
    with np.errstate(divide="ignore", over="ignore"):
        log_odds = np.log(own.chances.treated / own.chances.untreated)
    _add_sizes(model, batch.first, arm, weights, log_odds, sizes, histogram)
    return _Sums(baseline, by_interval, sizes, histogram)


def _models(batch: Batch, predictors: Sequence[Predictor]) -> Array:
    """Which of them applies to each spell, or -1."""
    numbers = np.full(len(batch), -1, np.int32)
    for number, predictor in enumerate(predictors):
        numbers[batch.facts[predictor.response.at_risk] > 0] = number
    return numbers


@compiled
def _add_sizes(
    model: Array, first: Array, arm: Array, weights: Weights, log_odds: Array, sizes: Array, histogram: Array
) -> None:
    count, _, weight = weights
    for s in range(len(model)):
        if model[s] >= 0:
            place = (
                int(min(max(log_odds[s] / BIN_WIDTH + BINS / 2, 0), BINS - 1))
                if log_odds[s] == log_odds[s]
                else BINS // 2
            )
            sizes[model[s], first[s], arm[s], 0] += weight[s]
            sizes[model[s], first[s], arm[s], 1] += weight[s] * weight[s] / count[s]
            histogram[model[s], arm[s], place, 0] += count[s]
            histogram[model[s], arm[s], place, 1] += weight[s]


@compiled
def _add_moments(groups: Array, weights: Weights, values: Values, covariates: _Covariates, sums: Array) -> None:
    (count, plain, weighted), flat, places = weights, sums.reshape(-1), sums.shape[1]
    for k, variable in enumerate(covariates.variable):
        numbers, is_category = numbers_in(values, variable, 0, len(groups)), covariates.is_category[k]
        offset, centre = covariates.offset[k], covariates.centre[k]
        for s, group in enumerate(groups):
            if group >= 0 and abs(numbers[s]) < np.inf:
                place, x = (offset + int(numbers[s]), 1.0) if is_category else (offset, numbers[s] - centre)
                at = unsigned(9 * (group * places + place))
                for weight in count[s], plain[s], weighted[s]:
                    flat[at] += weight
                    flat[at + unsigned(1)] += weight * x
                    flat[at + unsigned(2)] += weight * x * x
                    at += unsigned(3)
