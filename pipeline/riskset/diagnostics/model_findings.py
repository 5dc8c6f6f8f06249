"""Findings about one fit: its limits, and signs that its estimates cannot be trusted."""

from collections.abc import Iterator, Sequence

import numpy as np

from riskset.diagnostics.calibration import (
    EXPECTED,
    FIRST_HAZARD_BIN,
    HAZARD_SHIFT,
    OBSERVED,
    ROWS,
    Calibration,
    misfit_findings,
)
from riskset.errors import counted, some
from riskset.findings import Finding
from riskset.fits.estimates import likelihood_kind
from riskset.fits.fitted import Fitted
from riskset.glm.refusals import IS_ONE
from riskset.glm.terms import Factor

LARGE_ESTIMATE, LARGE_ERROR, LARGE_INFLATION = 5, 2, 1e5
ONES_PER_PARAMETER, FIRTH_EXCESS = 10, 0.1
NEAR_ZERO, NEAR_ONE = 1e-8, 0.9


def model_findings(fitted: Fitted, calibration: Calibration | None) -> Iterator[Finding]:
    plan, ones = fitted.plan, fitted.flow.fitted_ones
    varies = ones and (plan.about != "treatment" or ones < fitted.flow.fitted_rows)
    found = [*_limits(fitted), *_precision(fitted)] if varies else []
    if plan.role == "numerator":
        # A numerator need not fit well, and the limits of its intervals are the model's own.
        own_limits = any(limit.term for limit in fitted.fit.survey.limits)
        found = [finding for finding in found if own_limits and finding.code in ("exact_limit", "emptied_terms")]
    elif not varies:
        found = [_nothing_to_fit(fitted)]
    elif calibration:
        found += [*_hazards(fitted, calibration), *misfit_findings(calibration, fitted.fit)]
    if dropped := fitted.flow.incomplete_rows:
        share = dropped / fitted.flow.at_risk.sum()
        found.append(
            Finding(
                "warning",
                "rows_dropped",
                f"{counted(dropped, 'row')} ({share:.1%}) with a missing value left the fit and have no hazard. "
                "If the missingness is informative, fill the value in and add an indicator under history.",
            )
        )
    return (finding._replace(model=fitted.plan.name) for finding in found)


def comparison_findings(models: Sequence[Fitted]) -> Iterator[Finding]:
    if len({likelihood_kind(model) for model in models if model.plan.role == "model"}) > 1:
        yield Finding(
            "info",
            "not_comparable",
            "Some models differ in their fitted rows, or mix exponential with a discrete link, so their AIC and BIC "
            "do not compare. Go by comparison.delta_aic, which compares only like with like.",
        )


def _nothing_to_fit(fitted: Fitted) -> Finding:
    if fitted.plan.about == "censoring":
        message = "Nobody is censored, so every hazard is 0 and every weight 1. Check followup.censored."
        return Finding("warning", "no_censoring", message)
    if fitted.plan.about == "outcome":
        return Finding(
            "warning", "no_outcome", "No weighted row has this event, so its risk is 0. Check followup.event."
        )
    who = "Everybody" if fitted.flow.fitted_ones else "Nobody"
    return Finding(
        "info", "treatment_certain", f"{who} is treated in the rows of {fitted.plan.name}, so it adds no factor."
    )


def cells_at_limits(fitted: Fitted, hazard: int) -> list[str]:
    terms, limits = fitted.fit.problem.terms, [own for own in fitted.fit.survey.limits if own.hazard == hazard]
    return [":".join(map(Factor.label, terms[limit.term], limit.levels)) or "any row" for limit in limits]


def _limits(fitted: Fitted) -> Iterator[Finding]:
    fit, about = fitted.fit, fitted.plan.about
    for hazard, who in enumerate(["Nobody", "Everybody"]):
        if cells := cells_at_limits(fitted, hazard):
            remedy = "end follow-up earlier with intervals.horizon" if hazard else "set penalty: firth"
            remedy = remedy if about == "censoring" else "use a smooth baseline"
            only_intervals = all(limit.term == 0 for limit in fit.survey.limits if limit.hazard == hazard)
            yield Finding(
                "info" if only_intervals and (not hazard or about == "treatment") else "warning",
                "exact_limit",
                f"{who} {IS_ONE[about]} in {some(cells, 10)}, so the {'chance' if about == 'treatment' else 'hazard'} "
                f"there is exactly {hazard} and the estimate infinite. For finite estimates, merge levels or "
                f"intervals, or {remedy}.",
            )
    finite = set(fitted.finite)
    if emptied := some([p.name for p in fit.parameters if p not in finite and p not in fit.infinite], 10):
        message = f"The limits left nothing to estimate {emptied} from. Merge levels or intervals to get it."
        if fit.problem.drops_aliases:
            message = f"In the rows of {fitted.plan.name}, {emptied} is constant or redundant, and is left out."
        yield Finding("info", "emptied_terms", message)


def _precision(fitted: Fitted) -> Iterator[Finding]:
    fit, about = fitted.fit, fitted.plan.about
    design, or_firth = fit.predictor.design, ", or set penalty: firth" * (about != "outcome" and not fit.problem.firth)

    def covariates(flagged: np.ndarray) -> str:
        return some([design.parameters[k].name for k in flagged.nonzero()[0] if design.parameters[k].of_spell])

    if names := covariates(np.abs(fit.predictor.beta) > LARGE_ESTIMATE):
        message = f"{names}: the estimate exceeds {LARGE_ESTIMATE} on a standardised scale. Look for near-separation "
        yield Finding("warning", "large_estimate", message + f"or outliers{or_firth}.")
    if names := covariates(fit.for_tests(fit.covariance, fit.covariance_model)[-1].diagonal() > LARGE_ERROR**2):
        message = f"{names}: the standard error exceeds {LARGE_ERROR} on a standardised scale. Merge sparse levels "
        yield Finding("warning", "large_error", message + "or remove overlapping terms.")
    if names := some([design.parameters[k].name for k in (fit.inflation > LARGE_INFLATION).nonzero()[0]]):
        message = f"The information matrix is nearly singular in {names}. Centre these terms, or remove one."
        yield Finding("warning", "near_singular", message)

    if fit.single_cluster.size:
        alone = some(
            [own.name for own, error in zip(fitted.finite, fitted.covariance.diagonal(), strict=True) if error != error]
        )
        message = f"{alone}: the estimate rests on a single cluster, so it has no clustered standard error or test."
        yield Finding("info", "single_cluster", message)
    size, ones = sum(bool(parameter.of_spell) for parameter in design.parameters), fitted.flow.fitted_ones
    rarer = min(ones, fitted.flow.fitted_rows - ones) if about == "treatment" else ones
    if rarer < ONES_PER_PARAMETER * size:
        what = {
            "censoring": ["censoring"],
            "outcome": ["event"],
            "treatment": ["row in the rarer arm", "rows in the rarer arm"],
        }
        message = (
            f"There are {counted(rarer, *what[about])} for {counted(size, 'covariate parameter')}, so estimates and "
            f"errors are rough. Consider fewer terms{or_firth}."
        )
        is_censoring = about == "censoring"
        yield Finding("info", "few_censorings", message) if is_censoring else Finding("info", "few_cases", message)


def _hazards(fitted: Fitted, calibration: Calibration) -> Iterator[Finding]:
    if fitted.plan.about != "censoring":
        return
    fit, tallies = fitted.fit, calibration.counted
    observed, expected = tallies.by_interval[:, [OBSERVED, EXPECTED]].sum(axis=0)
    if fit.problem.firth and expected > (1 + FIRTH_EXCESS) * observed:
        yield Finding(
            "warning",
            "firth_inflation",
            f"Firth's penalty pulls hazards upward: it fits {expected:,.1f} censorings where {observed:,.0f} were "
            "observed, which inflates weights. Use fewer parameters, such as a smooth baseline.",
        )
    hazards = ((np.arange(len(tallies.by_hazard)) + FIRST_HAZARD_BIN) << HAZARD_SHIFT).view(float)
    low, high = (tallies.by_hazard[rows, ROWS].sum() for rows in (hazards < NEAR_ZERO, hazards >= NEAR_ONE))
    extremes = {f"above {NEAR_ONE}": high, f"below {NEAR_ZERO:g}": low}
    if where := " and ".join(f"{side} in {counted(rows, 'row')}" for side, rows in extremes.items() if rows):
        yield Finding(
            "warning" if high else "info",
            "extreme_hazards",
            f"The fitted hazard is {where}. Look for outliers; if some rows cannot be censored, say so with eligible.",
        )
