"""Other links, Firth's penalty, regressions by interval, named alternatives and sampling weights."""

from math import exp, log

import numpy as np
import pytest
from pytest import approx
from scipy.stats import chi2

from reference.examples import codes, column, estimates, refused, run, study, tally
from reference.risk_sets import people_of, person_periods
from reference.simulated import informative_cohort, logistic_cohort
from reference.weights import fit_causes
from riskset.errors import ModelError


@pytest.fixture(scope="module")
def cohort():
    return logistic_cohort(lambda c, t: -1.5 + 0.3 * c.x * t + 0.5 * (c.site == "B"), people=400, intervals=3)


def test_cloglog_estimates_the_log_of_the_cumulative_hazard():
    results = run(tally("exit status n; 1 lost 3; 1 done 9"), model={"link": "cloglog"})
    assert estimates(results) == approx({"t[1]": log(-log(0.75))})


def test_the_exponential_rate_is_censorings_over_time_observed():
    results = run(
        "id entry exit status; a 0 0.5 lost; b 0 1 died; c 0 3 done; c 4 5 lost; d 0 9 lost; late 1 4 lost",
        model={"link": "exponential"},
        intervals={"breaks": [0, 2, 6]},
    )
    first, second = 1 / (0.5 + 1 + 2 + 2), 2 / (2 + 4 + 2)
    assert estimates(results) == approx({"t[1]": log(first), "t[2]": log(second)})
    assert column(results, "hazard", "hazards", id="d") == approx([1 - exp(-2 * first), 1 - exp(-4 * second)])
    assert results.rows("fit")[0]["log_likelihood"] == approx(log(first) + 2 * log(second) - 3)


def test_firth_adds_a_half_to_each_cell_and_tests_with_the_models_error():
    cohort = tally("x exit status n; 0 1 lost 2; 0 1 done 2; 1 1 done 4")
    results = run(cohort, model={"formula": "x", "penalty": "firth"})
    assert column(results, "hazard", "hazards") == approx([0.5] * 4 + [0.1] * 4)
    assert estimates(results, "statistic")["x"] == approx(log(1 / 9) / (1 / (4 * 0.25) + 1 / (4 * 0.09)) ** 0.5)
    assert results.rows("fit")[0]["log_likelihood"] == approx(4 * log(0.5) + 4 * log(0.9))


def test_firth_says_when_it_inflates_the_hazards(cohort):
    sparse = run(tally("exit status n; 1 lost 1; 9 lost 1; 20 done 30"), model={"penalty": "firth"})
    assert "firth_inflation" in codes(sparse)
    assert "firth_inflation" not in codes(run(cohort, model={"penalty": "firth"}))


def reference_fit(config):
    people = people_of(config)
    return fit_causes(config, people, person_periods(people))[0].model


@pytest.mark.parametrize("penalty", ["none", "firth"])
def test_by_interval_equals_fitting_each_risk_set_alone(cohort, penalty):
    model = {"formula": "x + site", "penalty": penalty}
    together = estimates(run(cohort, model=model | {"by_interval": True}))
    for t in (1, 2, 3):
        at_risk = cohort[cohort.exit >= t]
        alone = study(at_risk.assign(status=at_risk.status.where(at_risk.exit == t, "done"), exit=1), model=model)
        expected = reference_fit(alone).coefficients.estimate
        terms = [f"t[{t}]", *(f"{term}:t[{t}]" for term in expected.index[1:])]
        assert [together[term] for term in terms] == approx(expected.tolist(), rel=1e-6)


def test_an_interval_too_thin_for_its_own_regression_is_named(cohort):
    thin = cohort.copy()
    thin.loc[[0, 1], ["exit", "status"]] = [[4, "lost"], [4, "done"]]
    refused(ModelError, study(thin, model={"formula": "x", "by_interval": True}), "4")


def test_named_models_inherit_and_are_compared(cohort):
    shared, formulas = {"baseline": "t", "link": "cloglog"}, {"small": "x", "large": "x + site + x:t"}
    results = run(cohort, model=shared, models={name: {"formula": formula} for name, formula in formulas.items()})
    compared = {row["model"]: row for row in results.rows("comparison")}
    for name, formula in formulas.items():
        config = study(cohort, model=shared | {"formula": formula})
        rows = person_periods(people_of(config))
        fit = reference_fit(config)
        assert compared[name]["aic"] == approx(2 * fit.n_parameters - 2 * fit.log_likelihood)
        assert compared[name]["bic"] == approx(log(len(rows)) * fit.n_parameters - 2 * fit.log_likelihood)
    assert compared["large"]["delta_aic"] == 0
    assert compared["small"]["delta_aic"] == approx(compared["small"]["aic"] - compared["large"]["aic"])
    assert set(estimates(results)) == {"intercept", "t", "x"}


def test_likelihoods_of_different_kinds_are_not_compared(cohort):
    results = run(cohort, models={"discrete": {"link": "logit"}, "continuous": {"link": "exponential"}})
    assert column(results, "delta_aic", "comparison") == [None, None]
    assert "not_comparable" in codes(results)


def test_joint_wald_tests_use_the_sandwich(cohort):
    model = {"formula": "site + x + x:C(t)"}
    config = study(cohort, model=model)
    fit = reference_fit(config)
    tests = {(row["term"], row["hypothesis"]): row for row in run(cohort, model=model).rows("term_tests")}
    for key, terms in {
        ("site", "no_effect"): ["site[B]", "site[C]"],
        ("x", "no_effect"): ["x", "x:t[2]", "x:t[3]"],
        ("x", "constant_over_time"): ["x:t[2]", "x:t[3]"],
    }.items():
        estimate = fit.coefficients.estimate[terms]
        statistic = estimate @ np.linalg.solve(fit.covariance.loc[terms, terms], estimate)
        expected = (statistic, len(terms), chi2.sf(statistic, len(terms)))
        assert (tests[key]["statistic"], tests[key]["df"], tests[key]["p_value"]) == approx(expected, rel=1e-5)


def test_constancy_over_time_is_the_same_test_however_the_terms_are_coded(cohort):
    models = {"contrasts": {"formula": "x + x:C(t)"}, "slopes": {"formula": "x:C(t)"}}
    statistics = column(run(cohort, models=models), "statistic", "model_term_tests", hypothesis="constant_over_time")
    assert statistics == approx([statistics[0]] * 2)


def test_a_whole_sampling_weight_is_like_copies_in_one_cluster():
    cohort, sections = informative_cohort().assign(n=lambda c: 1 + c.id % 3), {"model": {"formula": "x"}, "weights": {}}
    copies = cohort.loc[cohort.index.repeat(cohort.n)].rename(columns={"id": "person"})
    weighted = run(cohort, {"sampling_weight": "n"}, **sections)
    copied = run(copies.assign(id=range(len(copies))), {"cluster": "person"}, **sections)
    for name in ("estimate", "std_error"):
        assert estimates(weighted, name) == approx(estimates(copied, name))
    for name in ("risk", "risk_unweighted"):
        assert column(weighted, name, "survival") == approx(column(copied, name, "survival"))
