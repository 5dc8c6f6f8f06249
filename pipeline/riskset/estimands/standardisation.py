"""The tables of standardised risks, and why a study may have none."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from riskset.engine.tables import Table
from riskset.engine.totals import Array, Largest
from riskset.errors import some
from riskset.estimands.curve import from_on
from riskset.estimands.frame import Frame, risk_columns
from riskset.estimands.limits import Estimate, is_uncertain
from riskset.estimands.outcome import Outcome
from riskset.estimands.standardised import Standardised
from riskset.estimands.uncertainty import Limits
from riskset.findings import Finding
from riskset.fits.bootstrap import refitted
from riskset.fits.fitted import Fitted
from riskset.glm.batch import Batch
from riskset.glm.reweighting import Draw, Reweighted
from riskset.risksets.cohort import Cohort
from riskset.weights.outcome_rows import OutcomeRows, expansions
from riskset.weights.paths import Paths, Weighting


class Standardisation:
    def __init__(
        self, cohort: Cohort, fitted: Mapping[str, Fitted], outcome: Outcome, t: Array, reference: str | bool | None
    ) -> None:
        """`t` is the outcome's intervals."""
        self.cohort, self.fitted, self.outcome = cohort, fitted, outcome
        used = fitted[next(iter(outcome.models))].flow.at_risk.nonzero()[0]
        first = 0 if cohort.plan.trials else int(cohort.flow.at_risk.nonzero()[0][0])
        self.intervals = range(first, int(used[-1]) + 1)
        self.frame = Frame.of(cohort, reference, t[self.intervals], len(self.intervals) - 1, has_everyone=False)

    def estimate(self, first_unknown: Array) -> Estimate:
        cohort, outcome = self.cohort, self.outcome
        found = Standardised(outcome, self.intervals).estimated(cohort.batches)
        risks = found.risks
        risks[from_on(first_unknown - self.intervals.start, len(self.intervals))] = np.nan

        def resampled(weighting: Weighting, draw: Draw) -> Array:
            rows = replace(outcome.rows, weighting=weighting)
            batches = Reweighted(expansions(cohort, rows), rows.weighted)
            own = Outcome(rows, {name: refitted(self.fitted[name], batches, draw) for name in outcome.models})
            return Standardised(own, self.intervals).estimated(Reweighted(cohort.batches, draw)).risks

        return Estimate(risks, is_uncertain(risks), self.frame.reference, lambda: found, resampled)

    def tables(self, risks: Limits) -> dict[str, Table]:
        every = np.ones(risks.values.shape[:2], bool)
        return {
            "standardized": self.frame.rows(every, risk_columns(risks)),
            "standardized_contrasts": self.frame.contrasts(every, risks),
        }


def obstacles(cohort: Cohort, changing: list[str]) -> Iterator[Finding]:
    """`changing` are the outcome formula's factors that change within a person."""
    plan = cohort.plan
    factors = [cohort.factors[factor] for factor in plan.about("outcome")[0].covariates]
    compared = [factor.name for factor in factors if factor.reads(plan.compared)]
    derived = [factor.name for factor in factors if any(map(factor.reads, plan.made_of_compared))]
    if plan.treatment and set(compared) & set(changing) and not plan.treatment.strategies:
        why = "a model of current treatment says nothing of how long it is taken. Give strategies or trials"
    elif changing:
        why = f"{some(changing)} of outcome.formula changes within a person. Use baseline values"
    elif derived:
        why = f"history makes {some(derived)} of {plan.compared}, so it cannot be set too. Write it in outcome.formula"
    elif plan.compared and not compared:
        why = f"outcome.formula lacks {plan.compared}. Add it"
    else:
        return
    yield Finding("info", "not_standardized", f"There are no standardised risks: {why}.")


def first_unknown_in_trials(batch: Batch, rows: OutcomeRows, intervals: int) -> Largest:
    """Negated, by arm: where somebody's censoring hazard is unknown or 1, and where they deviate with certainty."""
    paths, runs, first = Paths(batch, rows.weighting), rows.runs(batch), np.full((2, 2), intervals)
    unknown = np.append((~np.isfinite(paths.factors(rows.stabilised)[0])).nonzero()[0], len(batch))
    reached = unknown[unknown.searchsorted(runs.spell)]
    first[0] = (reached - runs.spell)[reached <= runs.last].min(initial=intervals)
    deviates, own = batch.facts["deviates"][runs.spell] > 0, paths.assignment
    after = runs.last[deviates] + 1
    is_certain = own.chances.observed[after] == 1
    np.minimum.at(first[1], runs.level[deviates][is_certain], (after - runs.spell[deviates])[is_certain])
    return Largest(-first)
