"""Limits for all that a study estimates: from one pass for the influences, or from the bootstrap."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from riskset.config.analysis import Weights
from riskset.engine.progress import Note
from riskset.engine.totals import Array
from riskset.estimands.influence import Estimand, Model, Study, influences
from riskset.estimands.outcome import Outcome
from riskset.estimands.uncertainty import Limits, Normal, Percentiles
from riskset.findings import Finding
from riskset.fits.bootstrap import replicates
from riskset.fits.fitted import Fitted
from riskset.glm.predictor import Predictor
from riskset.glm.reweighting import Draw
from riskset.risksets.cohort import Cohort
from riskset.weights.paths import Weighting

MANY_FAILURES = 0.05
ALL_BUT = 1 - 1e-12


class Estimate(NamedTuple):
    values: Array  # [curve, output, event]
    has_limits: Array
    reference: int
    estimand: Callable[[], Estimand]
    resampled: Callable[[Weighting, Draw], Array]
    truncated: Array | None = None  # a curve's risks with truncated weights


class Limited(NamedTuple):
    limits: list[Limits]
    outcome_models: list[Fitted]  # with errors that allow for the weights
    findings: list[Finding]


def is_uncertain(risks: Array) -> Array:
    return (risks > 0) & (risks < ALL_BUT)


@dataclass(frozen=True)
class Limiter:
    cohort: Cohort
    settings: Weights
    fitted: Mapping[str, Fitted]
    note: Note

    def __call__(self, weighting: Weighting, estimates: Sequence[Estimate], outcome: Outcome | None = None) -> Limited:
        cohort, is_resampled = self.cohort, bool(self.settings.bootstrap or not self.cohort.plan.statuses.events)
        names = weighting.names(stabilised=bool(outcome and outcome.rows.stabilised))
        limits, findings = self._by_bootstrap(weighting, names, estimates) if is_resampled else ([], [])
        if is_resampled and not outcome:
            return Limited(limits, [], findings)
        own = [self.fitted[name] for name in [*names, *(outcome.models if outcome else ())]]
        models = {one.plan.name: Model(one.fit.predictor, one.fit.covariance_model, one.plan.about) for one in own}
        estimands = [] if is_resampled else [(one.estimand(), one.reference) for one in estimates]
        found = influences(cohort.batches, Study(weighting, models, outcome, estimands))
        freedom = found.units - 1 if cohort.plan.cluster else np.inf
        for (values, has_limits, reference, *_), moments in zip(estimates, found.variances, strict=False):
            variance, shared = (np.where(has_limits, one.reshape(values.shape), np.nan) for one in moments)
            limits.append(Normal(values, reference, variance, shared, freedom))
        outcome_models = []
        for name, (full, fixed) in found.covariances.items():
            fit = replace(self.fitted[name].fit, units=found.units, covariance=full, covariance_fixed_weights=fixed)
            outcome_models.append(replace(self.fitted[name], fit=fit))
        return Limited(limits, outcome_models, findings)

    def _by_bootstrap(
        self, weighting: Weighting, names: Sequence[str], estimates: Sequence[Estimate]
    ) -> tuple[list[Limits], list[Finding]]:
        def resampled(predictors: Mapping[str, Predictor], draw: Draw) -> list[Array]:
            return [own.resampled(weighting.refitted(predictors), draw) for own in estimates]

        wanted, models = self.settings.bootstrap * bool(estimates), [self.fitted[name] for name in names]
        found = list(replicates(self.cohort, models, resampled, wanted, self.settings.seed, self.note))
        failed, limits = wanted - len(found), list[Limits]()
        # The samples that can be fitted are no fair share of them all.
        found = [] if failed > MANY_FAILURES * wanted else found
        for number, (values, has_limits, reference, *_) in enumerate(estimates):
            samples = np.reshape([own[number] for own in found], (len(found), *values.shape))
            limits.append(Percentiles(values, reference, np.where(has_limits, samples, np.nan)))
        return limits, list(_bootstrap_findings(failed, wanted))


def _bootstrap_findings(failed: int, samples: int) -> Iterator[Finding]:
    if failed:
        is_many = failed > MANY_FAILURES * samples
        yield Finding(
            "warning" if is_many else "info",
            "bootstrap_failures",
            f"A model could not be fitted in {failed} of {samples} bootstrap samples, "
            f"{'so there are no limits' if is_many else 'which the limits leave out'}. "
            "Simplify it, or set penalty: firth.",
        )
