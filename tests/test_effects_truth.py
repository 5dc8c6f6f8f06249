"""Comparisons on simulated cohorts whose truth is known exactly."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from benchmarks.markov import MONTHS, STRATEGIES, TRIAL_MONTHS, Markov
from reference.examples import dated, results_of, study
from reference.simulated import exponential_cohort


def assert_near(risks, truth, precision):
    """Within three and a half standard errors, which are small enough for that to mean something."""
    risks = risks[risks.reported].set_index("level")
    assert set(risks.index) == set(truth)
    for level, risk in truth.items():
        assert risks.std_error[level] < precision
        assert risks.risk[level] == approx(risk, abs=3.5 * risks.std_error[level]), level


@pytest.mark.parametrize("cohort", [Markov(), Markov(effect=0, ties="event_first")], ids=["effect", "no effect"])
def test_each_kind_of_strategy_has_its_true_risk(cohort):
    results = results_of(cohort.strategies(np.random.default_rng(1), 40_000))
    truth = {name: cohort.risk(rule) for name, (_, rule) in STRATEGIES.items()}

    assert_near(results.survival_by_group, truth, 0.02)
    assert_near(results.standardized, truth, 0.02)
    crude = results.survival_by_group.query(f"t == {MONTHS}").set_index("level").risk_unweighted
    assert crude["never"] < truth["never"] - 0.03
    if not cohort.effect:
        contrasts = results.survival_contrasts.query("reported")
        assert (contrasts.risk_difference.abs() < 3 * contrasts.difference_std_error).all()


@pytest.mark.parametrize("ties", ["censoring_first", "event_first"])
def test_trials_find_the_per_protocol_effect_despite_dropout_by_a_marker_that_treatment_lowers(ties):
    cohort = Markov(ties=ties)
    results = results_of(cohort.trials(np.random.default_rng(2), 60_000))

    assert results.standardized.t.max() == TRIAL_MONTHS
    assert_near(results.standardized, {"0": cohort.trial_risk(0), "1": cohort.trial_risk(1)}, 0.005)


@pytest.mark.parametrize("effect", [1, 0.4])
def test_dated_surgery_with_early_deaths_on_a_daily_grid(effect):
    """Whoever dies while waiting counts for both strategies, so surgery that does nothing shows no benefit."""
    rng, people, days, grace = np.random.default_rng(3), 20_000, 30, 10
    frail = rng.integers(0, 2, people)
    operating, dying = np.array([0.08, 0.04]), np.array([0.005, 0.04])
    surgery, death = rng.geometric(operating[frail]) - 1, rng.geometric(dying[frail])
    death = np.where(death > surgery, surgery + rng.geometric(effect * dying[frail]), death)
    cohort = pd.DataFrame({"id": range(people), "frail": frail, "exit": death.clip(max=days)})
    operations = pd.DataFrame({"id": range(people), "day": surgery})[surgery < cohort.exit]
    config = study(
        cohort.assign(status=np.where(death <= days, "died", "done")),
        {"censored": []},
        records={"operated": dated(operations, aggregate="any")},
        treatment={"column": "operated", "assigned": "every_interval", "formula": "frail", "baseline": "1"},
        strategies={"never": 0, "soon": f"CASE WHEN t >= {grace} THEN 1 END"},
    )

    waiting, operated = np.full(2, 0.5), np.zeros(2)
    for day in range(1, days + 1):
        moving = waiting * (1 if day >= grace else operating)
        waiting, operated = (waiting - moving) * (1 - dying), (operated + moving) * (1 - effect * dying)
    truth = {"never": 1 - ((1 - dying) ** days).mean(), "soon": 1 - operated.sum()}
    assert_near(results_of(config).survival_by_group, truth, 0.012)


def test_the_outcome_model_is_right_under_heavy_censoring_throughout_wide_intervals():
    """With an event's row given its whole interval's weight, this risk comes out 0.03 too high."""
    cohort = exponential_cohort(lambda c: 0.05 + 0.2 * c.arm, lambda c: 0.05 + 0.5 * c.arm, 100_000, end=3)
    results = results_of(study(cohort, model={"formula": "arm", "link": "exponential"}, outcome={}))

    assert_near(results.standardized, {None: 1 - np.exp(-3 * np.array([0.05, 0.25])).mean()}, 0.004)
