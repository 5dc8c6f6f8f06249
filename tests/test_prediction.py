"""Hazards and products along given histories, from given coefficients or a stored model."""

from math import log

import numpy as np
import pytest
from pytest import approx
from scipy.special import expit

import riskset
from reference.examples import FIVE_PEOPLE, column, run, study, table, tally
from reference.simulated import informative_cohort
from riskset.errors import ConfigError, DataError

GIVEN = {"formula": "x", "coefficients": {"t[1]": 0, "t[2]": -log(3), "x": log(3)}}
MODEL = {"formula": "rcs(x, 4) + site + arm:t", "baseline": "t"}


def predict(model, paths, **options):
    paths = table(paths) if isinstance(paths, str) else paths
    return riskset.predict(model, paths, **options).sort_values(["id", "t"], ignore_index=True)


@pytest.fixture(scope="module")
def stored():
    return run(informative_cohort(), model={"formula": "x + site"})


def test_given_coefficients():
    predicted = predict(GIVEN, "id t x; high 2 1; high 1 1; low 1 0; low 2 0")
    assert predicted.hazard.tolist() == approx([0.75, 0.50, 0.50, 0.25])
    assert predicted.path_uncensored.tolist() == approx([0.25, 0.125, 0.50, 0.375])
    assert predicted[["hazard_low", "path_uncensored_high"]].isna().all(axis=None)


def test_hazards_of_a_tenth_and_a_fifth_leave_72_percent():
    model = {"formula": "1", "coefficients": {"t[1]": log(1 / 9), "t[2]": log(1 / 4)}}
    assert predict(model, "id t; a 1; a 2").path_uncensored.tolist() == approx([0.9, 0.72])


def test_given_coefficients_with_a_category_a_smooth_baseline_and_another_link():
    coefficients = {"intercept": -2, "t": 0.5, "site[B]": 1}
    model = {"formula": "site", "baseline": "t", "link": "cloglog", "coefficients": coefficients}
    predicted = predict(model, "id t site; a 1 A; a 2 B")
    assert predicted.hazard.tolist() == approx(1 - np.exp(-np.exp([-1.5, 0])))


def test_hazard_pathwise_product_and_marginal_probability_differ():
    """Half start with x = 1. Among those who stay, x = 1 persists, and x = 0 turns to 1 half the time."""
    paths = "id t x p; 00 1 0 0.25; 00 2 0 0.25; 01 1 0 0.25; 01 2 1 0.25; 11 1 1 0.5; 11 2 1 0.5"
    second = predict(GIVEN, paths, probability="p").query("t == 2")
    assert second.hazard.tolist() == approx([1 / 4, 1 / 2, 1 / 2])
    assert second.path_uncensored.tolist() == approx([3 / 8, 1 / 4, 1 / 8])
    assert second.marginal_uncensored.tolist() == approx([7 / 32] * 3)

    # The same process, enumerated for 32 people.
    people = tally(
        """first second exit status n; 0 0 1 lost 8; 1 1 1 lost 12
        0 0 2 lost 1; 0 0 2 done 3; 0 1 2 lost 2; 0 1 2 done 2; 1 1 2 lost 2; 1 1 2 done 2"""
    )
    results = run(people, history={"x": "CASE WHEN t = 1 THEN first ELSE second END"}, model={"formula": "x"})
    assert column(results, "marginal_uncensored", "intervals") == approx([12 / 32, 7 / 32])


@pytest.mark.parametrize("link", ["logit", "cloglog", "exponential"])
def test_a_new_cohort_is_scored_with_frozen_levels_and_knots(link):
    cohort, sections = informative_cohort(), {"model": MODEL | {"link": link}, "intervals": {"width": 0.5}}
    results = run(cohort, **sections)
    chosen = cohort[(cohort.site == "C") & (cohort.x > 0)]
    predicted = predict(results, study(chosen, **sections))
    fitted = results.pandas("hazards").query("id in @chosen.id").sort_values(["id", "t"])
    for name in ("t", "hazard", "path_uncensored"):
        assert predicted[name].tolist() == approx(fitted[name].tolist())


def test_limits_follow_from_the_covariance(stored):
    predicted = predict(stored, "id t x site; a 1 0.5 B; a 2 0.5 B")
    terms, design = ["t[1]", "t[2]", "x", "site[B]"], np.array([[1, 0, 0.5, 1], [0, 1, 0.5, 1]])
    eta = design @ stored.pandas("coefficients").set_index("term").estimate[terms]
    covariance = stored.pandas("covariance").pivot(index="term", columns="other_term", values="covariance")
    covariance = covariance.loc[terms, terms].to_numpy()
    margin = 1.959964 * np.sqrt(np.diag(design @ covariance @ design.T))
    assert predicted.hazard_low.tolist() == approx(expit(eta - margin))
    assert predicted.hazard_high.tolist() == approx(expit(eta + margin))

    draws = np.random.default_rng(0).multivariate_normal(eta, design @ covariance @ design.T, 20_000)
    low, high = np.percentile(expit(-draws).cumprod(axis=1), [2.5, 97.5], axis=0)
    assert predicted.path_uncensored_low.tolist() == approx(low, abs=0.01)
    assert predicted.path_uncensored_high.tolist() == approx(high, abs=0.01)


def test_a_history_outside_the_risk_set_of_its_interval_is_flagged():
    cohort = "id exit status x; a 1 lost 9; b 1 lost 1; c 2 lost 2; d 2 done 1; e 2 done 3"
    predicted = predict(run(cohort, model={"formula": "x"}), "id t x; a 1 5; a 2 5; b 1 10; b 2 3")
    assert predicted.outside_support.tolist() == [False, True, True, False]


def test_a_limit_is_predicted_as_it_was_fitted():
    cohort = tally("g exit status n; a 2 done 3; b 2 lost 1; b 2 done 1")
    predicted = predict(run(cohort, model={"formula": "g"}), "id t g; p 1 a; p 2 a; q 1 b; q 2 b")
    assert predicted.hazard.tolist() == approx([0, 0, 0, 0.5])


@pytest.mark.parametrize(
    ("rows", "mentioned"),
    [
        ("p17 1 0 Z", "Z"),
        ("p17 99 0 A", "99"),
        ("p17 1 0 A; p17 3 0 A", "p17"),
        ("p17 1 0 A; p17 1 1 A", "p17"),
        ("p17 1 NA A; p18 1 0 A", "p17"),
        ("p17 1.5 0 A", "p17"),
    ],
    ids=["unseen level", "unknown interval", "gap", "duplicate", "missing value", "fractional interval"],
)
def test_a_path_that_the_model_cannot_follow_is_an_error(stored, rows, mentioned):
    with pytest.raises(DataError, match=mentioned):
        predict(stored, f"id t x site; {rows}")


@pytest.mark.parametrize("coefficients", [{"t[1]": 0}, {"t[1]": 0, "dose": 1, "dosage": 1}], ids=["absent", "extra"])
def test_given_coefficients_must_match_the_formula(coefficients):
    with pytest.raises(ConfigError, match="dos"):
        predict({"formula": "dose", "coefficients": coefficients}, "id t dose; a 1 1")


def test_the_log_likelihood_at_given_coefficients():
    cohort = table(FIVE_PEOPLE).assign(x=[1, 0, 0, 1, 0])
    likelihood = 0.75 * (0.5 * 0.25) * 0.375 * 0.125 * 0.375
    assert riskset.log_likelihood(GIVEN, study(cohort)) == approx(log(likelihood))


@pytest.mark.parametrize("link", ["logit", "exponential"])
def test_the_log_likelihood_of_a_stored_model_is_that_of_its_fit(link):
    config = study(informative_cohort(), model=MODEL | {"link": link})
    results = riskset.run(config)
    assert riskset.log_likelihood(results, config) == approx(results.rows("fit")[0]["log_likelihood"])
