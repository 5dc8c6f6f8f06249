"""Censoring weights, their causes, and the tables that say whether they worked."""

import numpy as np
import pytest
from pytest import approx

from reference.examples import codes, column, run, tally
from reference.simulated import informative_cohort, logistic_cohort

TIED = "id exit status; a 1 lost; b 1 died; c 2 lost; d 2 died; e 2 done"
TWO_GROUPS = "x exit status n; 0 1 lost 1; 0 1 done 4; 1 1 lost 3; 1 1 done 1"


def test_under_censoring_first_an_event_is_weighted_through_its_interval():
    results = run(TIED, weights={})
    assert column(results, "weight", "weights") == approx([0, 5 / 4, 5 / 4, 0, 5 / 4, 15 / 8, 5 / 4, 15 / 8])
    assert column(results, "outcome", "weights") == [0, 1, 0, 0, 0, 1, 0, 0]
    assert column(results, "event", "weights", id="d") == [None, "died"]


def test_under_event_first_an_events_weight_stops_an_interval_earlier():
    results = run(TIED, {"ties": "event_first"}, weights={})
    assert column(results, "weight", "weights") == approx([0, 1, 4 / 3, 0, 4 / 3, 4 / 3, 4 / 3, 8 / 3])
    assert column(results, "outcome", "weights") == [0, 1, 0, 0, 0, 1, 0, 0]


@pytest.fixture(scope="module")
def two_groups():
    return run(tally(TWO_GROUPS), model={"formula": "x"}, weights={"truncate": {"bounds": [1, 2]}})


def test_stabilised_and_truncated_weights_stand_beside_the_raw_ones(two_groups):
    def by_person(low, high):
        return approx([0, low, low, low, low, 0, 0, 0, high])

    assert column(two_groups, "weight", "weights") == by_person(5 / 4, 4)
    assert column(two_groups, "stabilized", "weights") == by_person(5 / 4 * 5 / 9, 4 * 5 / 9)
    assert column(two_groups, "weight_truncated", "weights") == by_person(5 / 4, 2)
    assert column(two_groups, "stabilized_truncated", "weights") == by_person(1, 2)


def test_the_summary_describes_the_uncensored(two_groups):
    (summary,) = [row for row in two_groups.rows("weight_summary") if row["kind"] == "weight"]
    weights = [1.25] * 4 + [4]
    expected = {"n": 5, "mean": 1.8, "sd": np.std(weights, ddof=1), "p99": 3.89, "max": 4, "effective_n": 81 / 22.25}
    assert {name: summary[name] for name in expected} == approx(expected)


def test_a_saturated_model_balances_exactly(two_groups):
    (balance,) = two_groups.rows("balance")
    assert balance["smd_unweighted"] == approx((1 / 5 - 4 / 9) / (4 / 9 * 5 / 9) ** 0.5)
    assert balance["smd_weighted"] == approx(0, abs=1e-8)


def test_balance_in_later_intervals_weights_the_risk_set_too():
    cohort = informative_cohort()
    results = run(cohort, model={"formula": "x"}, weights={"balance": ["arm"]})
    rows = results.pandas("weights").merge(cohort[["id", "x", "arm"]]).sort_values(["id", "t"])
    rows = rows.assign(before=rows.groupby("id").weight.shift(fill_value=1)).query("t == 3")
    for name in ("x", "arm"):
        target = np.average(rows[name], weights=rows.before)
        spread = rows[name].std(ddof=0)
        expected = (np.average(rows[name], weights=rows.weight) - target) / spread
        assert column(results, "smd_weighted", "balance", variable=name, t=3) == approx([expected])


def test_truncation_at_percentiles_of_the_uncensored_rows():
    results = run(informative_cohort(), model={"formula": "x"}, weights={"truncate": {"percentiles": [5, 90]}})
    rows = results.pandas("weights").query("censored == 0")
    for limits in results.rows("truncation"):
        assert [limits["lower"], limits["upper"]] == approx(np.percentile(rows[limits["kind"]], [5, 90]))
        assert rows[f"{limits['kind']}_truncated"].max() == limits["upper"]


def test_no_weight_is_infinite_where_everybody_is_censored():
    results = run(tally(TWO_GROUPS + "; 2 1 lost 2; 0 0.5 died 1"), model={"formula": "C(x)"}, weights={})
    assert np.isfinite(results.pandas("weights")[["weight", "stabilized", "weight_truncated"]]).all(axis=None)
    assert "positivity" in codes(results)


def test_causes_are_conditional_in_their_order_and_their_weights_multiply():
    results = run(
        tally("x exit status n; 0 1 lost 1; 0 1 moved 1; 0 1 done 3; 1 1 lost 1; 1 1 moved 2; 1 1 done 2"),
        {"censored": ["lost", "moved"]},
        causes={"dropout": {"censored": ["lost"]}, "moving": {"censored": ["moved"], "formula": "x"}},
        weights={},
    )
    assert column(results, "hazard", "model_hazards", model="dropout") == approx([2 / 10] * 10)
    assert column(results, "hazard", "model_hazards", model="moving") == approx([1 / 4] * 4 + [2 / 4] * 4)
    assert column(results, "censored", "risk_set") == [1, 1, 0, 0, 0, 1, 1, 1, 0, 0]
    assert column(results, "weight", "weights", censored=0) == approx([5 / 3] * 3 + [5 / 2] * 2)
    assert column(results, "stabilized", "weights", censored=0) == approx([5 / 6] * 3 + [5 / 4] * 2)


def test_a_numerator_that_undoes_the_correction_is_reported():
    cohort, model = informative_cohort(), {"formula": "x + drift"}
    sections = {"history": {"drift": "x * x * t"}, "model": model}
    suspect = {"numerator_varies", "numerator_equals_model"}
    assert suspect & codes(run(cohort, **sections, weights={"numerator": "arm + x:t"})) == set()
    assert suspect & codes(run(cohort, **sections, weights={"numerator": "drift"})) == {"numerator_varies"}
    assert "numerator_equals_model" in codes(
        run(cohort, model={"formula": "x + arm"}, weights={"numerator": "arm + x"})
    )


def test_near_certain_censoring_is_a_positivity_problem():
    cohort = logistic_cohort(lambda c, t: -1 + 3 * c.x)
    assert {"positivity", "mean_weight"} <= codes(run(cohort, model={"formula": "x"}, weights={}))


def test_a_covariate_that_the_model_omits_is_left_unbalanced():
    cohort = logistic_cohort(lambda c, t: -1.5 + 1.5 * c.x)
    assert "imbalance" in codes(run(cohort, model={"formula": "arm"}, weights={"balance": ["x"]}))
