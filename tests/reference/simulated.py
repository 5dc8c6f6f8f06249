"""Larger simulated cohorts, whose truth is known."""

import numpy as np
import pandas as pd
from scipy.special import expit


def covariates(people, rng):
    return pd.DataFrame(
        {
            "id": np.arange(people),
            "x": rng.normal(size=people),
            "arm": rng.integers(2, size=people),
            "site": rng.choice(["A", "B", "C"], people),
        }
    )


def logistic_cohort(log_odds, people=4000, intervals=8, seed=0):
    """People who are lost in interval t with the odds that log_odds(cohort, t) gives."""
    rng = np.random.default_rng(seed)
    cohort = covariates(people, rng).assign(exit=intervals, status="done")
    for t in range(1, intervals + 1):
        lost = (cohort.status == "done") & (rng.random(people) < expit(log_odds(cohort, t)))
        cohort.loc[lost, ["exit", "status"]] = [t, "lost"]
    return cohort


def exponential_cohort(death_rate, dropout_rate, people=300, end=5, seed=0):
    """People with exact exit times. Each rate is a function of the cohort."""
    rng = np.random.default_rng(seed)
    cohort = covariates(people, rng)
    death, dropout = (rng.exponential(size=people) / np.asarray(rate(cohort)) for rate in (death_rate, dropout_rate))
    times = np.array([death, dropout, np.full(people, end)])
    return cohort.assign(exit=times.min(axis=0), status=np.array(["died", "lost", "done"])[times.argmin(axis=0)])


def informative_cohort(people=300, seed=0):
    """Both death and dropout rise with x."""
    return exponential_cohort(
        lambda c: 0.15 * np.exp(0.6 * c.x - 0.5 * c.arm), lambda c: 0.15 * np.exp(0.7 * c.x), people, seed=seed
    )
