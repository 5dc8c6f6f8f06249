"""The tables of a model's estimates and joint tests, and the comparison of several models."""

from collections.abc import Iterator, Sequence
from math import log, nan
from typing import Any

import numpy as np

from riskset.engine.tables import Table, from_rows, ratio, table
from riskset.engine.totals import Array
from riskset.fits.fitted import Fitted
from riskset.fits.inference import critical_value, p_value
from riskset.glm.design import time_basis
from riskset.glm.identifiability import ALIASED, correlations, smallest_pivot
from riskset.glm.terms import Term, term_name


def coefficients_table(fitted: Fitted) -> Table:
    written = fitted.fit.parameters
    position = {parameter: k for k, parameter in enumerate(fitted.finite)}
    places = [position.get(parameter, -1) for parameter in written]

    def spread_out(values: np.ndarray) -> np.ndarray:
        return np.append(values, np.nan)[places]

    def errors(covariance: np.ndarray) -> np.ndarray:
        return spread_out(np.sqrt(covariance.diagonal().clip(0)))

    finite, error = spread_out(fitted.estimates), np.max([errors(own) for own in fitted.covariances_for_tests], axis=0)
    estimate = np.array([fitted.fit.infinite.get(p, value) for p, value in zip(written, finite, strict=True)])
    reach = critical_value(fitted.fit.degrees_of_freedom) * error
    statistic, low, high = ratio(finite, error), finite - reach, finite + reach
    with np.errstate(over="ignore"):
        return table(
            term=[parameter.name for parameter in written],
            role=["covariate" if parameter.of_spell else "baseline" for parameter in written],
            estimate=estimate,
            std_error=errors(fitted.covariance),
            std_error_model=errors(fitted.covariance_model),
            std_error_fixed_weights=errors(fitted.covariance_fixed_weights),
            statistic=statistic,
            p_value=p_value(statistic**2, 1, fitted.fit.degrees_of_freedom),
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
        "timing": fitted.timing,
        "ties": fitted.timing and ("event_first" if fitted.events_first else "censoring_first"),
        "n_people": fitted.flow.fitted_people,
        "n_clusters": found.units,
        "n_rows": fitted.flow.fitted_rows,
        "n_censored": fitted.flow.fitted_ones,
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
    seen = fitted.fit.survey
    return plan.cause, plan.settings.link == "exponential", *(f"{rows:.10g}" for rows in seen.ones + seen.zeros)


def comparison_table(models: Sequence[Fitted]) -> Table:
    rows = []
    for model in models:
        peers = [fit_row(other)["aic"] for other in models if likelihood_kind(other) == likelihood_kind(model)]
        own = fit_row(model)
        rows.append({"model": model.plan.name, **own, "delta_aic": own["aic"] - min(peers) if peers[1:] else None})
    return from_rows(rows)


def term_tests_table(fitted: Fitted) -> Table:
    """Joint Wald tests: does a term matter, and does its effect change over time?"""
    return from_rows(_tests(fitted))


def _tests(fitted: Fitted) -> Iterator[dict[str, object]]:
    terms = fitted.fit.problem.terms
    covariates = [tuple(factor for factor in term if not factor.of_time) for term in terms]
    for own in {frozenset(term): term for term in covariates if term}.values():
        containing = {number for number, other in enumerate(covariates) if set(own) <= set(other)}
        places = [k for k, parameter in enumerate(fitted.finite) if parameter.term in containing]
        if places:
            yield _test(fitted, own, "no_effect", places, np.eye(len(places)))
        exactly = {number for number in containing if set(own) == set(covariates[number])}
        places = [k for k in places if fitted.finite[k].term in exactly]
        if any(fitted.finite[k].of_time for k in places) and len(contrasts := _changes_over_time(fitted, places)):
            yield _test(fitted, own, "constant_over_time", places, contrasts)


def _changes_over_time(fitted: Fitted, places: list[int]) -> Array:
    """Contrasts that are all 0 exactly when each column's effect is the same in every interval."""
    contrasts = []
    for column in dict.fromkeys(fitted.finite[k].of_spell for k in places):
        own = [at for at, k in enumerate(places) if fitted.finite[k].of_spell == column]
        basis = time_basis([fitted.finite[places[at]] for at in own], fitted.fit.problem.space)
        basis = basis[basis.any(axis=1) & fitted.fit.predictor.design.live]
        sizes = np.linalg.norm(basis, axis=0)
        _, values, directions = np.linalg.svd((basis - basis.mean(axis=0)) / sizes, full_matrices=False)
        rows = np.zeros(((values > 1e-9).sum(), len(places)))
        rows[:, own] = directions[: len(rows)] * sizes
        contrasts.append(rows)
    return np.vstack(contrasts)


def _test(fitted: Fitted, term: Term, hypothesis: str, places: list[int], contrasts: Array) -> dict[str, object]:
    def wald(covariance: Array) -> float:
        scaled, roots = correlations(contrasts @ covariance[np.ix_(places, places)] @ contrasts.T)
        z = contrasts @ fitted.estimates[places] / roots
        return float(z @ np.linalg.solve(scaled, z)) if smallest_pivot(scaled) > ALIASED else nan

    statistic, df = np.min([wald(covariance) for covariance in fitted.covariances_for_tests]), len(contrasts)
    chance = float(p_value(statistic, df, fitted.fit.degrees_of_freedom))
    return {"term": term_name(term), "hypothesis": hypothesis, "statistic": statistic, "df": df, "p_value": chance}
