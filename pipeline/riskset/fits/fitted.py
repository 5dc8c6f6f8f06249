"""A model fitted to a cohort, with its rows counted and its estimates as the formula names them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from riskset.config.study import Timing
from riskset.engine.progress import Note
from riskset.engine.totals import Array
from riskset.errors import ModelError
from riskset.glm.clusters import rests_on
from riskset.glm.fit import Fit, fit
from riskset.glm.flow import Flow
from riskset.glm.terms import Parameter
from riskset.plan.models import ModelPlan
from riskset.risksets.cohort import Cohort


@dataclass(frozen=True)
class Fitted:
    plan: ModelPlan
    fit: Fit
    flow: Flow
    timing: Timing | None  # of a model of censoring
    events_first: bool | None

    @cached_property
    def finite(self) -> list[Parameter]:
        """The fitted parameters, in the order of the formula."""
        design = self.fit.predictor.design
        return [design.parameters[k] for k in design.as_written]

    @cached_property
    def estimates(self) -> Array:
        design = self.fit.predictor.design
        return design.to_raw(self.fit.predictor.beta[:, None])[design.as_written, 0]

    @cached_property
    def covariance(self) -> Array:
        """The sandwich. It is NaN for an estimate that rests on a single cluster."""
        return self._sandwich(self.fit.covariance)

    @property
    def covariance_fixed_weights(self) -> Array:
        own = self.fit.covariance_fixed_weights
        return np.full(self.covariance.shape, np.nan) if own is None else self._sandwich(own)

    @cached_property
    def covariance_model(self) -> Array:
        return self._raw(self.fit.covariance_model)

    @property
    def covariances_for_tests(self) -> list[Array]:
        return self.fit.for_tests(self.covariance, self.covariance_model)

    def _sandwich(self, standardised: Array) -> Array:
        design, covariance = self.fit.predictor.design, self._raw(standardised)
        alone = rests_on(design.to_raw(self.fit.single_cluster)[design.as_written], self.covariance_model)
        covariance[alone] = covariance[:, alone] = np.nan
        return covariance

    def _raw(self, covariance: Array) -> Array:
        design = self.fit.predictor.design
        return design.to_raw(design.to_raw(covariance).T)[np.ix_(design.as_written, design.as_written)]


def fit_model(cohort: Cohort, model: ModelPlan, note: Note) -> Fitted:
    problem, batches, counted = cohort.problem(model), cohort.rows_of(model), cohort.flow_of(model)
    if model.about == "treatment" and counted.fitted_ones == counted.fitted_rows:
        problem = replace(problem, firth=False)  # Where nobody ever stops, there is nothing to estimate.
    if counted.incomplete_rows and not counted.fitted_rows:
        raise ModelError(f"{model.key}: every row lacks a value, so none is left to fit. Check the formula's columns.")
    try:
        found = fit(batches, problem, note)
    except ModelError as error:
        where = model.key if model.about == "censoring" or model.name == model.key else f"{model.key} ({model.name})"
        raise ModelError(*(f"{where}: {one}" for one in error.problems)) from None
    if model.about != "censoring":
        return Fitted(model, found, counted, None, None)
    return Fitted(model, found, counted, cohort.order.timing(model), cohort.order.events_first(model))
