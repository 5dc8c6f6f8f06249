"""A model fitted to a cohort, with its rows counted and its hazards summed up."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from riskset.analysis.calibration import Calibration, calibrate
from riskset.analysis.tables import Table, ratio, table
from riskset.engine.progress import Note
from riskset.engine.totals import Array
from riskset.errors import ModelError
from riskset.glm.fit import Fit, fit
from riskset.glm.flow import Flow, flow
from riskset.glm.terms import Parameter
from riskset.plan.models import ModelPlan
from riskset.risksets.cohort import Cohort


@dataclass(frozen=True)
class Fitted:
    plan: ModelPlan
    fit: Fit
    flow: Flow
    calibration: Calibration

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
        return self._raw(self.fit.covariance)

    @cached_property
    def covariance_model(self) -> Array:
        return self._raw(self.fit.covariance_model)

    @property
    def covariance_for_tests(self) -> Array:
        return self.fit.for_tests(self.covariance, self.covariance_model)

    def _raw(self, covariance: Array) -> Array:
        design = self.fit.predictor.design
        return design.to_raw(design.to_raw(covariance).T)[np.ix_(design.as_written, design.as_written)]


def fit_model(cohort: Cohort, model: ModelPlan, note: Note) -> Fitted:
    problem = cohort.problem(model)
    counted = cohort.batches.total(flow, problem.scope, len(cohort.intervals))
    if counted.incomplete_rows and not counted.fitted_rows:
        raise ModelError(f"{model.key}: every row lacks a value, so none is left to fit. Check the formula's columns.")
    try:
        found = fit(cohort.batches, problem, note)
    except ModelError as error:
        raise ModelError(*(f"{model.key}: {one}" for one in error.problems)) from None
    note("diagnostics")
    return Fitted(model, found, counted, calibrate(cohort, model, found))


def flow_table(cohort: Cohort, counted: Flow) -> Table:
    grid, used = cohort.plan.grid, counted.at_risk > 0
    counts = {
        name: getattr(counted, name)[used].astype(int)
        for name in ("at_risk", "entries", "censored", "events", "other_exits")
    }
    t = cohort.t[used]
    observed = ratio(counted.censored, counted.at_risk)[used]
    return table(t=t, interval_start=grid.ends(t - 1), interval_end=grid.ends(t), **counts, observed_hazard=observed)


def intervals_table(cohort: Cohort, fitted: Fitted) -> Table:
    used, hazards = fitted.flow.at_risk > 0, fitted.calibration.hazards
    return flow_table(cohort, fitted.flow) | {
        "fitted_hazard": hazards.mean[used],
        # Those at risk in an interval have the histories that the uncensored have come to by then.
        "marginal_uncensored": np.cumprod(1 - hazards.weighted_mean[used]),
    }
