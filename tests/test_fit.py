"""The pooled fit, against hand arithmetic and against statsmodels on expanded rows."""

from math import exp, log, sqrt

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

import riskset
from reference.agreement import assert_agrees
from reference.examples import FIVE_PEOPLE, column, estimates, examples, run, study, tally
from reference.risk_sets import people_of, person_periods
from reference.simulated import informative_cohort

TWO_BY_TWO = "x exit status n; 0 1 lost 2; 0 1 done 6; 1 1 lost 5; 1 1 done 3"


def test_five_people():
    results = run(FIVE_PEOPLE)
    (fit,) = results.rows("fit")
    assert column(results, "fitted_hazard", "intervals") == approx([0.20, 0.25])
    assert column(results, "path_uncensored", "hazards", id="c") == approx([0.80, 0.60])
    assert (fit["n_people"], fit["n_rows"], fit["n_censored"], fit["converged"]) == (5, 9, 2, True)
    assert exp(fit["log_likelihood"]) == approx(0.00864)
    assert (fit["aic"], fit["bic"]) == approx((4 - 2 * log(0.00864), 2 * log(9) - 2 * log(0.00864)))
    assert estimates(results) == approx({"t[1]": log(1 / 4), "t[2]": log(1 / 3)})
    assert estimates(results, "std_error_model") == approx({"t[1]": sqrt(1 + 1 / 4), "t[2]": sqrt(1 + 1 / 3)})
    assert estimates(results, "std_error")["t[1]"] == approx(sqrt(1.25 * 5 / 4))


def test_three_of_twelve_is_a_hazard_of_a_quarter():
    assert column(run(tally("exit status n; 1 lost 3; 1 done 9")), "hazard", "hazards") == approx([0.25] * 12)


def test_a_two_by_two_table_gives_its_odds_ratio_and_woolfs_error():
    (x,) = [row for row in run(tally(TWO_BY_TWO), model={"formula": "x"}).rows("coefficients") if row["term"] == "x"]
    woolf = sqrt(1 / 2 + 1 / 6 + 1 / 5 + 1 / 3)
    assert (x["odds_ratio"], x["std_error_model"], x["std_error"]) == approx((5, woolf, woolf * sqrt(16 / 15)))
    assert x["statistic"] == approx(log(5) / x["std_error"])
    assert x["odds_ratio_high"] == approx(5 * exp(1.959964 * x["std_error"]))


def test_a_tiny_p_value_is_not_rounded_to_zero():
    cohort = tally("x exit status n; 0 1 lost 100; 0 1 done 400; 1 1 lost 400; 1 1 done 100")
    assert 1e-70 < estimates(run(cohort, model={"formula": "x"}), "p_value")["x"] < 1e-65


@pytest.mark.parametrize("link", ["logit", "cloglog", "exponential"])
@examples(2)
@given(seed=st.integers(1, 2**32))
def test_each_link_matches_statsmodels(link, seed):
    config = study(informative_cohort(seed=seed), model={"formula": "x + site + arm + x:t", "link": link})
    rows, results = person_periods(people_of(config)), riskset.run(config)
    links = {"logit": sm.families.links.Logit(), "cloglog": sm.families.links.CLogLog()}
    family = sm.families.Binomial(links[link]) if link in links else sm.families.Poisson()
    offset = np.zeros(len(rows)) if link in links else np.log(rows.exposure)
    rows = rows.assign(offset=offset)[rows.groupby("t").censored.transform("any")]
    model = smf.glm("censored ~ 0 + C(t) + x + site + arm + x:t", rows, family=family, offset=rows.offset)
    expected = model.fit(tol=1e-12, tol_criterion="params")
    terms = expected.params.index.str.replace("C(t)", "t").str.replace("[T.", "[")
    got = results.pandas("coefficients").set_index("term").loc[terms]
    assert got.estimate.tolist() == approx(expected.params.tolist(), rel=1e-6)
    assert got.std_error_model.tolist() == approx(expected.bse.tolist(), rel=1e-6)
    assert results.rows("fit")[0]["log_likelihood"] == approx(expected.llf - rows.offset @ rows.censored)

    scores = model.score_obs(expected.params)
    by_person = (
        np.array([scores[rows.id == who].sum(axis=0) for who in rows.id.unique()]) @ expected.cov_params().values
    )
    sandwich = np.sqrt((by_person**2).sum(axis=0) * len(by_person) / (len(by_person) - 1))
    assert got.std_error.tolist() == approx(sandwich, rel=1e-6)


@pytest.mark.parametrize("penalty", ["none", "firth"])
def test_the_unit_of_a_covariate_changes_only_its_coefficient(penalty):
    cohort, model = informative_cohort(), {"formula": "x + site", "penalty": penalty}
    plain = run(cohort, model=model)
    for scale, shift in (1e-9, 0), (1e9, 0), (1, 1e6):
        scaled = run(cohort.assign(x=cohort.x * scale + shift), model=model)
        for name in ("estimate", "std_error"):
            assert estimates(scaled, name)["x"] * scale == approx(estimates(plain, name)["x"], rel=1e-7), scale
        assert column(scaled, "hazard", "hazards") == approx(column(plain, "hazard", "hazards"), rel=1e-7), scale


def test_the_unit_of_time_changes_only_the_exponential_models_intercepts():
    cohort, model = informative_cohort(), {"formula": "x", "link": "exponential"}
    years = run(cohort, model=model)
    seconds = run(cohort.assign(exit=cohort.exit * 3e7), model=model, intervals={"width": 3e7})
    assert estimates(seconds) == approx({k: v - log(3e7) * (k != "x") for k, v in estimates(years).items()})
    assert column(seconds, "hazard", "hazards") == approx(column(years, "hazard", "hazards"))


@pytest.mark.parametrize(
    ("formula", "terms"),
    [
        ("C(site, ref='B')", "site[A] site[C]"),
        ("x*t", "x x:t"),
        ("x:C(t)", "x:t[1] x:t[2]"),
        ("x + x:C(t)", "x x:t[2]"),
        ("site:x", "site[A]:x site[B]:x site[C]:x"),
        ("x*arm - arm", "x x:arm"),
        ("(x + arm + site)**2", "x arm site[B] site[C] x:arm x:site[B] x:site[C] arm:site[B] arm:site[C]"),
    ],
)
def test_terms_are_named_as_written(formula, terms):
    results = run(informative_cohort(), model={"formula": formula}, intervals={"breaks": [0, 2, 5]})
    assert set(estimates(results)) == {"t[1]", "t[2]", *terms.split()}


def test_the_reference_level_is_the_least_number_or_code_point():
    cohort = informative_cohort()
    cohort = cohort.assign(grade=cohort.arm.map({0: 10, 1: 9}), site=cohort.site.map({"A": "a", "B": "Z", "C": "é"}))
    results = run(cohort, model={"formula": "C(grade) + site", "baseline": "1"})
    assert set(estimates(results)) == {"intercept", "grade[10]", "site[a]", "site[é]"}


@pytest.mark.parametrize("knots", ["3", "4", "5", "[-1, 0, 0.5, 2]"])
def test_splines_match_harrells_basis(knots):
    model = {"formula": f"rcs(x, {knots}) + arm", "baseline": "rcs(t, 3)"}
    assert assert_agrees(study(informative_cohort(), model=model, resources={"parts": 2})) == "agrees"


def test_a_dropped_row_stays_at_risk_and_ends_the_product():
    results = run(
        """id period status x; a 1 done 0; a 2 done NA; a 3 done 0; b 1 lost 0; c 1 done 1; c 2 lost 1
        d 1 done 0; d 2 lost NA""",
        model={"formula": "x", "baseline": "1", "missing": "drop"},
        weights={},
    )
    assert column(results, "at_risk", "intervals") == [4, 3, 1]
    assert column(results, "fitted_hazard", "intervals") == approx([(3 / 4 + 1 / 2) / 4, 1 / 2, 1 / 4])
    assert column(results, "hazard", "hazards", id="a") == approx([1 / 4, None, 1 / 4])
    assert column(results, "path_uncensored", "hazards", id="a") == approx([3 / 4, None, None])
    assert column(results, "stabilized", "weights", id="a") == approx([(2 / 3) / (3 / 4), None, None])
    assert {(row["n_rows"], row["n_censored"]) for row in results.rows("model_fit")} == {(6, 2)}


def test_a_large_category_has_statsmodels_clustered_errors():
    rng, levels = np.random.default_rng(5), 320
    people = pd.DataFrame({"id": range(6 * levels), "x": rng.normal(size=6 * levels), "exit": 1})
    people["clinic"] = [f"c{k:03}" for k in people.id // 6]
    people["lost"] = np.where(people.id % 6 < 2, people.id % 2, rng.random(len(people)) < 0.4)
    people["status"] = np.where(people.lost, "lost", "done")
    expected = smf.logit("lost ~ x + clinic", people).fit(disp=False, cov_type="HC0")
    errors = estimates(run(people, model={"formula": "x + clinic"}), "std_error")

    correction = sqrt(len(people) / (len(people) - 1))
    assert [errors["x"], errors["clinic[c200]"]] == approx(expected.bse[["x", "clinic[T.c200]"]] * correction)
