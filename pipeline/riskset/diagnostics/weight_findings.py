"""Findings about the weights: is the numerator sound, does positivity hold, did weighting work?"""

from collections.abc import Iterator, Sequence

import numpy as np

from riskset.diagnostics.balance import Balance
from riskset.engine.tables import Table, to_rows
from riskset.engine.totals import Array
from riskset.errors import some
from riskset.findings import Finding
from riskset.fits.fitted import Fitted
from riskset.glm.batch import Batch
from riskset.plan.formula import Expression
from riskset.risksets.cohort import Cohort

HEAVY_WEIGHT, LEAST_EFFECTIVE_SHARE, MEAN_TOLERANCE, IMBALANCE = 20, 0.25, 0.1, 0.1


def weight_findings(cohort: Cohort, models: Sequence[Fitted], summary: Table, balance: Balance) -> Iterator[Finding]:
    by_name = {model.plan.name: model for model in models}
    for numerator in models:
        if (cause := numerator.plan.stabilises) and cause.about == "censoring":
            yield from (one._replace(model=cause.name) for one in _of_cause(cohort, by_name[cause.name], numerator))
    yield from uneven_weights(summary, "Some histories are almost always censored", "weight")
    # Chance alone moves a mean by about the root of the number censored, over the number left.
    flow = cohort.flow
    chance = np.sqrt(flow.ones + 1) / np.maximum(flow.at_risk - flow.ones, 1)
    # Events lower the plain mean under a true model too, when they take the heavily weighted first.
    mean = np.cumprod(np.where(balance.growth > 0, balance.growth, 1))
    if (off := np.abs(mean - 1) > np.maximum(MEAN_TOLERANCE, 3 * np.sqrt(np.cumsum(chance**2)))).any():
        worst_t = np.argmax(np.abs(mean - 1) * off)
        yield Finding(
            "warning",
            "mean_weight",
            f"By t = {cohort.t[worst_t]}, the weighted uncensored stand for {mean[worst_t]:.2f} times as many people "
            "as they should. Unlike the mean in weight_summary, this figure allows for events and other exits. The "
            "model may be misspecified, or positivity may fail. See calibration.",
        )
    if not cohort.plan.statuses.events:
        message = "survival is empty, as followup.event lists no status. List the outcome there to get its curve."
        yield Finding("info", "no_events", message)
    left = (np.abs(balance.weighted) > np.maximum(IMBALANCE, 4 * chance)[:, None]).any(axis=0)
    if left.any():
        yield Finding(
            "warning",
            "imbalance",
            f"After weighting, the uncensored still differ from their risk set in "
            f"{some([balance.names[k] for k in left.nonzero()[0]])}. See balance; add the term, a spline or x:t.",
        )


def uneven_weights(summary: Table, cause: str, kind: str | None = None) -> Iterator[Finding]:
    if uneven := [
        row
        for row in to_rows(summary)
        if kind in (None, row["kind"])
        and (row["max"] > HEAVY_WEIGHT * row["mean"] or row["effective_n"] < LEAST_EFFECTIVE_SHARE * row["n"])
    ]:
        worst = max(uneven, key=lambda row: row["max"] / row["mean"])
        where = f" under {worst['level']}" if worst["level"] is not None else ""
        yield Finding(
            "warning",
            "positivity",
            f"A few people carry much of the weight{where}: at t = {worst['t']} the largest is {worst['max']:,.1f}, "
            f"against a mean of {worst['mean']:,.2f}, and {worst['n']:,.0f} rows count as {worst['effective_n']:,.0f}. "
            f"{cause}. Compare the result with truncated weights, or set an earlier horizon.",
        )


def _of_cause(cohort: Cohort, model: Fitted, numerator: Fitted) -> Iterator[Finding]:
    if varying := changing_within_people(cohort, numerator.plan.covariates):
        yield Finding(
            "warning",
            "numerator_varies",
            f"The numerator's {some(varying)} varies within a person, so the stabilised weights leave the selection by "
            "it in place. Use baseline values, unless the outcome model adjusts for it.",
        )
    if model.plan.covariates and set(map(frozenset, model.plan.terms)) == set(map(frozenset, numerator.plan.terms)):
        message = "The numerator equals the model, so every stabilised weight is 1. Take terms out of the numerator."
        yield Finding("warning", "numerator_equals_model", message)
    if any(limit.hazard for limit in model.fit.survey.limits):
        yield Finding(
            "warning",
            "positivity",
            "Everybody is censored in some interval or level, so nobody is left to stand for them, and the corrected "
            "risk is NULL from there on. Set an earlier horizon, or merge levels.",
        )
    if model.flow.incomplete_rows or numerator.flow.incomplete_rows:
        yield Finding(
            "warning",
            "missing_weights",
            "Weights are NULL from a person's first row with a missing value on, and the corrected risk from "
            "the first such row of anybody. Fill the values in under history.",
        )


def changing_within_people(cohort: Cohort, covariates: Sequence[Expression]) -> list[str]:
    variables = [cohort.space.index[cohort.factors[factor].names[0]] for factor in covariates]
    changes = cohort.batches.total(_changes_within_people, variables) if variables else ()
    return [factor.name for factor, count in zip(covariates, changes, strict=True) if count]


def _changes_within_people(batch: Batch, variables: list[int]) -> Array:
    goes_on = ~batch.opens[1:]
    return np.array([(goes_on & (np.abs(np.diff(batch.values.of(own))) > 0)).sum() for own in variables])
