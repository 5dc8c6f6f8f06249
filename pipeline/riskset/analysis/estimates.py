"""The tables of a model's estimates, and the comparison of several models."""

from collections.abc import Sequence
from math import erfc, log, sqrt
from typing import Any

import numpy as np

from riskset.analysis.fitted import Fitted
from riskset.analysis.tables import Z_95, Table, from_rows, ratio, table


def coefficients_table(fitted: Fitted) -> Table:
    written = fitted.fit.parameters
    position = {parameter: k for k, parameter in enumerate(fitted.finite)}
    places = [position.get(parameter, -1) for parameter in written]

    def spread_out(values: np.ndarray) -> np.ndarray:
        return np.append(values, np.nan)[places]

    def errors(covariance: np.ndarray) -> np.ndarray:
        return spread_out(np.sqrt(covariance.diagonal().clip(0)))

    finite, error = spread_out(fitted.estimates), errors(fitted.covariance_for_tests)
    estimate = np.array([fitted.fit.infinite.get(p, value) for p, value in zip(written, finite, strict=True)])
    statistic, low, high = ratio(finite, error), finite - Z_95 * error, finite + Z_95 * error
    with np.errstate(over="ignore"):
        return table(
            term=[parameter.name for parameter in written],
            role=["covariate" if parameter.of_spell else "baseline" for parameter in written],
            estimate=estimate,
            std_error=errors(fitted.covariance),
            std_error_model=errors(fitted.covariance_model),
            statistic=statistic,
            p_value=[erfc(abs(z) / sqrt(2)) for z in statistic],
            conf_low=low,
            conf_high=high,
            odds_ratio=np.exp(estimate),
            odds_ratio_low=np.exp(low),
            odds_ratio_high=np.exp(high),
        )


def fit_row(fitted: Fitted) -> dict[str, Any]:
    settings, found, size = fitted.plan.settings, fitted.fit, len(fitted.finite)
    return {
        "role": fitted.plan.role,
        **settings.model_dump(include={"formula", "baseline", "link", "penalty", "by_interval"}),
        "n_people": fitted.flow.fitted_people,
        "n_clusters": found.units,
        "n_rows": fitted.flow.fitted_rows,
        "n_censored": fitted.flow.fitted_censored,
        "n_parameters": size,
        "log_likelihood": found.point.log_likelihood,
        "aic": 2 * size - 2 * found.point.log_likelihood,
        "bic": size * log(fitted.flow.fitted_rows or 1) - 2 * found.point.log_likelihood,
        "iterations": len(found.iterations),
        "converged": True,
        "condition_number": found.inflation.max(initial=1),
    }


def iterations_table(fitted: Fitted) -> Table:
    return from_rows({"iteration": k, **step._asdict()} for k, step in enumerate(fitted.fit.iterations, 1))


def likelihood_kind(fitted: Fitted) -> tuple[object, ...]:
    """Likelihoods compare only if they are of the same rows, and both probabilities or both densities."""
    plan = fitted.plan
    return plan.cause, plan.settings.link == "exponential", *fitted.calibration.fitted_rows.tolist()


def comparison_table(models: Sequence[Fitted]) -> Table:
    rows = []
    for model in models:
        peers = [fit_row(other)["aic"] for other in models if likelihood_kind(other) == likelihood_kind(model)]
        own = fit_row(model)
        rows.append({"model": model.plan.name, **own, "delta_aic": own["aic"] - min(peers) if peers[1:] else None})
    return from_rows(rows)
