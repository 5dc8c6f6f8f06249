"""The corrected curve, against Kaplan-Meier, Aalen-Johansen and simulated truth."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from statsmodels.duration.survfunc import CumIncidenceRight, SurvfuncRight

from reference.agreement import assert_same_results
from reference.examples import codes, column, run, tally
from reference.simulated import exponential_cohort, informative_cohort


def at_interval_ends(times, risks, ends=range(1, 6)):
    return approx([risks[np.searchsorted(times, end, side="right") - 1] for end in ends])


@pytest.mark.parametrize("ties", ["censoring_first", "event_first"])
@pytest.mark.parametrize("late", [0, 1], ids=["from zero", "late entry"])
def test_with_a_time_only_model_the_curve_is_kaplan_meier(ties, late):
    cohort = informative_cohort().assign(
        exit=lambda c: np.ceil(c.exit * 10) / 10, entry=lambda c: late * (c.id % 4) * 0.73
    )
    cohort = cohort[cohort.entry < cohort.exit]
    expected = SurvfuncRight(cohort.exit, cohort.status == "died", entry=cohort.entry.to_numpy())
    results = run(cohort, {"ties": ties}, weights={})
    for name in ("risk", "risk_unweighted"):
        assert column(results, name, "survival") == at_interval_ends(expected.surv_times, 1 - expected.surv_prob)


def test_with_a_time_only_model_competing_events_give_aalen_johansen():
    cohort = informative_cohort()
    cohort.loc[(cohort.status == "died") & (cohort.site == "A"), "status"] = "relapsed"
    expected = CumIncidenceRight(cohort.exit, cohort.status.map({"died": 1, "relapsed": 2, "lost": 0, "done": 0}))
    results = run(cohort, {"event": ["died", "relapsed"]}, weights={})
    for event, risks in zip(["died", "relapsed"], expected.cinc, strict=True):
        assert column(results, "risk", "survival", event=event) == at_interval_ends(expected.times, risks)


@pytest.mark.parametrize(("ties", "risk"), [("censoring_first", 0.4 / 3 + 0.6 / 2), ("event_first", 2 / 10)])
def test_on_whole_intervals_the_tie_rule_says_who_could_have_had_the_event(ties, risk):
    cohort = tally("x period status n; 0 1 lost 1; 0 1 died 1; 0 1 done 2; 1 1 lost 4; 1 1 died 1; 1 1 done 1")
    results = run(cohort, {"ties": ties}, model={"formula": "x"}, weights={})
    assert column(results, "risk", "survival") == approx([risk])
    assert ("coarse_grid" in codes(results)) == (ties == "censoring_first")


def test_exact_times_avoid_the_bias_of_counting_whole_intervals():
    cohort = exponential_cohort(lambda c: 0.3, lambda c: 0.3, people=100_000, end=2)
    truth = 1 - np.exp(-0.6)
    exact = run(cohort, weights={})
    whole = run(cohort.assign(exit=np.ceil(cohort.exit)), {"ties": "censoring_first"}, weights={})
    assert column(exact, "risk", "survival")[1] == approx(truth, abs=0.005)
    assert column(whole, "risk", "survival")[1] == approx(truth + 0.046, abs=0.005)
    assert "coarse_grid" in codes(whole)


def bootstrapped(cohort, followup=(), replicates=20, seed=1, **sections):
    weights = {"by": "arm", "bootstrap": replicates, "seed": seed}
    return run(cohort, followup, model={"formula": "x"}, weights=weights, **sections)


def test_contrasts_compare_each_group_with_the_first():
    results = bootstrapped(informative_cohort())
    first, second = (np.array(column(results, "risk", "survival_by_group", level=level)) for level in "01")
    contrasts = results.pandas("survival_contrasts").sort_values("t")
    assert contrasts.risk_difference.tolist() == approx(second - first)
    assert contrasts.risk_ratio.tolist() == approx(second / first)
    assert contrasts.eval("difference_low < risk_difference < difference_high").all()
    assert contrasts.eval("0 < ratio_low < risk_ratio < ratio_high").all()


def test_the_bootstrap_depends_on_its_seed_alone():
    cohort = informative_cohort()
    results = bootstrapped(cohort, replicates=5)
    assert_same_results(results, bootstrapped(cohort[::-1], replicates=5, resources={"parts": 3, "batch_rows": 50}))
    reseeded = bootstrapped(cohort, replicates=5, seed=2)
    assert column(reseeded, "risk", "survival") == approx(column(results, "risk", "survival"))
    assert column(reseeded, "std_error", "survival") != approx(column(results, "std_error", "survival"), rel=0.01)


def test_the_bootstrap_refits_the_censoring_model():
    """Refitted, the variance is that of a mean over strata; with the weights held fixed it is four times as large."""
    cohort = tally("x arm period status n; 0 0 1 done 400; 0 0 1 lost 4; 1 0 1 died 20; 1 0 1 lost 380")
    (curve,) = bootstrapped(cohort, {"ties": "censoring_first"}, replicates=100).rows("survival")
    assert curve["risk"] == approx(400 / 804)
    assert curve["std_error"] == approx((0.25 / 804) ** 0.5, rel=0.25)
    assert curve["conf_high"] - curve["conf_low"] == approx(3.92 * curve["std_error"], rel=0.2)


def test_the_bootstrap_draws_whole_clusters():
    cohort = informative_cohort().assign(person=lambda c: c.id)
    clones = pd.concat([cohort, cohort.assign(id=cohort.id + 1000)])
    single, cloned = (bootstrapped(people, {"cluster": "person"}, replicates=5) for people in (cohort, clones))
    assert column(cloned, "std_error", "survival") == approx(column(single, "std_error", "survival"))


def test_those_last_seen_at_time_zero_were_at_risk_of_an_event_then():
    cohort = "id exit status x; a 0 lost 1; b 0 died 1; c 1 done 0; d 1 done 0"
    results = run(cohort, {"censored_exit": "last_seen"}, model={"formula": "x"}, weights={})
    assert column(results, "risk", "survival") == approx([1 / 4])
