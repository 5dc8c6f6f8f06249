"""What stands beside the curve: limits, numbers at risk, restricted means, truncation and sensitivity."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from pytest import approx
from scipy import stats
from statsmodels.duration.survfunc import SurvfuncRight

from reference.agreement import assert_same_results
from reference.examples import codes, column, refused, run, study, tally
from reference.simulated import exponential_cohort, informative_cohort
from riskset.errors import ConfigError

BY_HAND = """id exit status arm
a 0.5 died 0; b 1.5 died 0; c 1.2 lost 0; d 3 done 0
e 2.5 died 1; f 0.7 lost 1; g 3 done 1; h 3 done 1""".replace("\n", ";")


@pytest.fixture(scope="module")
def by_hand():
    return run(BY_HAND, weights={"by": "arm", "times": [1, 3], "reference": 1})


def test_without_censoring_the_error_is_binomial_and_the_limits_are_on_the_log_log_scale():
    (row,) = run(tally("exit status n; 0.5 died 30; 1 done 70"), weights={}).rows("survival")
    error = (0.3 * 0.7 / 99) ** 0.5
    reach = np.exp(stats.norm.ppf(0.975) * error / (0.7 * -np.log(0.7)))
    assert (row["std_error"], row["conf_low"], row["conf_high"]) == approx(
        (error, 1 - 0.7 ** (1 / reach), 1 - 0.7**reach)
    )


def test_with_a_time_only_model_the_error_is_greenwoods():
    cohort = informative_cohort()
    expected = SurvfuncRight(cohort.exit, cohort.status == "died")
    errors = expected.surv_prob_se[np.searchsorted(expected.surv_times, range(1, 6), side="right") - 1]
    assert column(run(cohort, weights={}), "std_error", "survival") == approx(errors * (300 / 299) ** 0.5)


def test_the_error_allows_for_the_weights_being_estimated():
    """It is that of a mean over strata. With the weights held fixed it would be twice as large."""
    cohort = tally("x period status n; 0 1 done 400; 0 1 lost 4; 1 1 died 20; 1 1 lost 380")
    (row,) = run(cohort, {"ties": "censoring_first"}, model={"formula": "x"}, weights={}).rows("survival")
    assert row["std_error"] == approx((400 * 404 / 804**2 / 803) ** 0.5)


def test_few_clusters_give_limits_by_t_and_a_group_of_one_cluster_none():
    cohort = informative_cohort().assign(centre=lambda c: c.id % 6, side=lambda c: np.where(c.id % 6, c.id % 2, 2))
    results = run(cohort, {"cluster": "centre"}, model={"formula": "x"}, weights={"by": "side"})
    one, alone = (results.survival_contrasts.query(f"t == 5 and level == '{side}'").iloc[0] for side in (1, 2))
    assert one.difference_high - one.risk_difference == approx(stats.t.ppf(0.975, 5) * one.difference_std_error)
    assert pd.isna(alone.difference_high)


def test_parts_batches_and_the_order_of_rows_change_no_limit():
    cohort = informative_cohort().assign(entry=lambda c: c.exit * (c.id % 3) / 3, family=lambda c: c.id // 7)
    sections = {"model": {"formula": "x + site"}, "weights": {"by": "arm"}}
    one, other = (
        run(rows, {"cluster": "family"}, **sections, resources=resources)
        for rows, resources in [(cohort, {}), (cohort[::-1], {"parts": 3, "batch_rows": 20})]
    )
    assert one.survival.std_error.notna().all()
    assert_same_results(one, other)
    for name in ("restricted_mean", "sensitivity", "tipping_points"):
        pd.testing.assert_frame_equal(one.pandas(name), other.pandas(name))


def test_numbers_at_risk_and_events_by_group(by_hand):
    assert column(by_hand, "at_risk", "survival") == [8, 6, 4]
    assert column(by_hand, "at_risk", "survival_by_group", level="0") == [4, 3, 1]
    assert column(by_hand, "events", "survival_by_group", level="1") == [0, 0, 1]


def test_people_and_their_clones_are_counted_apart():
    people = informative_cohort().assign(person=lambda c: c.id)
    clones = pd.concat([people.assign(copy=0), people.assign(copy=1, id=people.id + 1000)])
    single, cloned = run(people, weights={}), run(clones, {"cluster": "person"}, weights={"by": "copy"})
    assert cloned.cohort[["people", "clusters"]].to_numpy().tolist() == [[600, 300]]
    for ids, clusters in ("at_risk", "clusters_at_risk"), ("events", "cluster_events"):
        assert (
            cloned.survival[clusters].tolist() == single.survival[ids].tolist() == (cloned.survival[ids] / 2).tolist()
        )
    # The copies are the same people, so their difference has no variance.
    assert cloned.survival_contrasts.difference_std_error.tolist() == approx([0] * 5, abs=1e-7)


def test_the_restricted_mean_is_the_area_under_the_steps(by_hand):
    means = by_hand.restricted_mean.fillna({"level": "all"}).set_index(["level", "t"])
    assert means.loc["0"]["mean"].to_dict() == approx({1: 0.5 + 0.5 * 3 / 4, 3: 0.5 + 3 / 4 + 1.5 * 3 / 8})
    assert means.loc["1"]["mean"].to_dict() == approx({1: 1, 3: 2.5 + 0.5 * 2 / 3})
    assert means.loc["0", 3][["reference", "difference"]].tolist() == ["1", approx(1.8125 - 17 / 6)]
    assert means.loc["0", 3].difference_low < means.loc["0", 3].difference < means.loc["0", 3].difference_high


def test_the_reference_group_and_the_times_to_report(by_hand):
    contrasts = by_hand.survival_contrasts.set_index("t")
    assert contrasts.loc[3, ["level", "reference", "risk_difference"]].tolist() == ["0", "1", approx(5 / 8 - 1 / 3)]
    assert contrasts.reported.tolist() == [True, False, True]
    assert contrasts.difference_low.isna().tolist() == [True, True, False]  # the reference has no event before


def test_every_table_by_time_says_when_its_interval_ends():
    cohort = informative_cohort().assign(origin=pd.Timestamp("2020-01-31"))
    cohort["exit"] = cohort.origin + pd.to_timedelta((cohort.exit * 70).round(), "D")
    labs = {"source": cohort[["id", "origin", "x"]].rename(columns={"x": "lab"}), "id": "id", "time": "origin"}
    sections = {"intervals": {"width": "1 quarter"}, "measurements": [labs], "model": {"formula": "lab"}}
    results = run(cohort, {"censored_exit": "when_lost"}, **sections, weights={"by": "arm", "times": "6 months"})
    by_time = {name: table for name in results.tables if "t" in (table := results.pandas(name)) and "id" not in table}
    del by_time["sufficient_statistics"]  # which is by history
    assert len(by_time) > 12
    for name, table in by_time.items():
        assert table.interval_end.tolist() == (3 * table.t).tolist(), name
    assert set(results.restricted_mean.t) == {2}


@pytest.mark.parametrize(
    ("weights", "mention"),
    [
        ({"times": [2.5]}, "ends at 2"),
        ({"by": "arm", "reference": "7"}, "weights.reference"),
        ({"reference": "0"}, "by"),
    ],
)
def test_a_time_or_reference_that_does_not_exist_is_refused(weights, mention):
    refused(ConfigError, study(BY_HAND, weights=weights), mention)


def test_a_time_that_nobody_reaches_is_named():
    results = run(BY_HAND, weights={"times": [2, 9]})
    assert "times_not_reached" in codes(results)
    assert results.restricted_mean.t.tolist() == [2]


@pytest.mark.parametrize("ties", ["censoring_first", "event_first"])
def test_on_whole_intervals_the_truncated_risk_is_that_of_the_truncated_weights(ties):
    cohort = informative_cohort(600).assign(exit=lambda c: np.ceil(c.exit))
    results = run(cohort, {"ties": ties}, model={"formula": "x"}, weights={"truncate": {"bounds": [0.9, 1.2]}})
    rows = results.weights.sort_values(["id", "t"])
    # Where events come first, they meet the weight that everybody had an interval earlier.
    size = (
        rows.groupby("id").stabilized_truncated.shift(fill_value=1)
        if ties == "event_first"
        else rows.stabilized_truncated
    )
    hazards = (size * rows.outcome).groupby(rows.t).sum() / size.groupby(rows.t).sum()
    assert results.survival.risk_truncated.tolist() == approx((1 - (1 - hazards).cumprod()).tolist())
    assert results.survival.risk_truncated.iloc[-1] != approx(results.survival.risk.iloc[-1], abs=0.005)


def test_on_exact_times_truncation_leads_from_the_weighted_curve_to_the_unweighted():
    wide, narrow = (
        run(informative_cohort(), model={"formula": "x"}, weights={"truncate": {"bounds": bounds}}).survival
        for bounds in ([0, 1e9], [1, 1 + 1e-12])
    )
    assert wide.risk_truncated.tolist() == approx(wide.risk.tolist())
    assert narrow.risk_truncated.tolist() == approx(narrow.risk_unweighted.tolist())


def test_each_of_several_models_has_the_curve_that_it_has_alone():
    cohort, models = (
        informative_cohort(),
        {"plain": {"formula": "site"}, "rate": {"formula": "x", "link": "exponential"}},
    )
    together = run(cohort, models=models, weights={"by": "arm"})
    alone = run(cohort, model=models["rate"], weights={"by": "arm"})
    for table, name in ("survival", "risk"), ("survival", "conf_low"), ("survival_contrasts", "ratio_high"):
        assert column(together, name, f"model_{table}", model="rate") == approx(column(alone, name, table))
    assert column(together, "risk", "survival") == column(together, "risk", "model_survival", model="plain")


@pytest.mark.parametrize("baseline", ["intervals", "t"])
def test_a_model_by_group_is_a_separate_fit_in_each(baseline):
    cohort = informative_cohort(900)
    # One arm lacks a site, and ends sooner.
    cohort = cohort[(cohort.arm == 0) | ((cohort.site != "A") & (cohort.exit < 4))]
    results = run(cohort, model={"formula": "x + site + arm", "baseline": baseline, "by_group": "arm"}, weights={})
    rows = results.risk_set.merge(results.hazards[["id", "t", "hazard"]])
    for _, own in rows.groupby("arm"):
        formula = f"censored ~ {'C(t)' if baseline == 'intervals' else 't'} + x + site"
        expected = sm.GLM.from_formula(formula, own, family=sm.families.Binomial()).fit(tol=1e-12).fittedvalues
        assert own.hazard.tolist() == approx(expected.tolist(), abs=1e-7)


def twice_the_hazard_once_lost(people, rates, seed=0):
    """Exits as they are observed, and when each event truly falls. The lost go on at twice their first event's rate."""
    rng = np.random.default_rng(seed)
    lost, before = rng.exponential(1 / 0.15, people), rng.exponential(1 / np.array(rates), (people, len(rates)))
    after = lost[:, None] + rng.exponential(1 / (np.array(rates) * [2, 1][: len(rates)]), (people, len(rates)))
    times = np.where(before.min(axis=1, keepdims=True) < lost[:, None], before, after)
    time, event = times.min(axis=1), np.array(["died", "relapsed"])[times.argmin(axis=1)]
    exit = np.minimum(np.minimum(time, lost), 5)
    status = np.where(exit == time, event, np.where(exit == lost, "lost", "done"))
    return pd.DataFrame({"id": range(people), "exit": exit, "status": status}), (time <= 5) & (event == "died")


@pytest.mark.parametrize("rates", [[0.08], [0.08, 0.1]], ids=["one event", "competing events"])
def test_the_multiplier_2_recovers_the_truth_where_the_censored_go_on_at_twice_the_hazard(rates):
    cohort, died = twice_the_hazard_once_lost(200_000, rates)
    results = run(cohort, {"event": ["died", "relapsed"][: len(rates)]}, intervals={"width": 0.25}, weights={})
    risks = results.sensitivity.query("t == 20 and event == 'died'").set_index("multiplier").risk
    assert risks[2] == approx(died.mean(), abs=0.003)
    assert risks[1] == column(results, "risk", "survival", event="died")[-1] < died.mean() - 0.04
    assert risks[0] == approx((cohort.status == "died").mean())
    assert risks[np.inf] == approx(cohort.status.isin(["died", "lost"]).mean())
    assert risks.sort_index().is_monotonic_increasing


def test_at_the_tipping_point_the_groups_risks_meet():
    cohort = exponential_cohort(lambda c: 0.1 - 0.03 * c.arm, lambda c: 0.12, people=4000)
    points = run(cohort, weights={"by": "arm"}).tipping_points.set_index("level").multiplier
    assert 0 < points["0"] < 1 < points["1"] or (pd.isna(points["0"]) and points["1"] > 1)
    risks = run(cohort, weights={"by": "arm", "multipliers": [points["1"]]}).sensitivity.query("t == 5")
    risks = risks.set_index(["level", "multiplier"]).risk
    assert risks["1", points["1"]] == approx(risks["0", 1])


def test_there_is_no_tipping_point_beyond_the_bounds():
    cohort = exponential_cohort(lambda c: 0.3 - 0.28 * c.arm, lambda c: 0.01, people=1000)
    assert run(cohort, weights={"by": "arm"}).tipping_points.multiplier.isna().tolist() == [True, True]
