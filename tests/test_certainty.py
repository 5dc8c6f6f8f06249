"""No limits, tests or risks that the data cannot support, and no run that rests on a guess."""

from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats
from scipy.special import expit

import riskset
from reference.examples import codes, column, dated, refused, run, study, tally
from reference.simulated import informative_cohort, logistic_cohort
from riskset.errors import DataError
from riskset.findings import Finding


def test_hospitals_that_are_both_cluster_and_term_get_no_test():
    cohort = logistic_cohort(lambda c, t: -2 + 0.5 * c.x, intervals=2).assign(hospital=lambda c: c.id % 20)
    results = run(cohort, {"cluster": "hospital"}, model={"formula": "x + C(hospital)"})
    terms = results.pandas("coefficients").set_index("term")
    hospitals, x = terms.filter(like="hospital", axis=0), terms.loc["x"]
    assert len(hospitals) == 19
    assert hospitals[["std_error", "p_value", "conf_low", "conf_high"]].isna().all(axis=None)
    assert column(results, "p_value", "term_tests", term="hospital") == [None]
    assert x.conf_high - x.estimate == approx(stats.t.ppf(0.975, 19) * x.std_error)
    assert "single_cluster" in codes(results)


def test_joint_tests_with_five_clusters_keep_their_size():
    """Each of 150 factors has no effect, and is tested beside only a few of the others."""
    rng, people, factors, models = np.random.default_rng(0), 1500, 10, 15
    cohort = pd.DataFrame({f"f{k}": rng.choice(list("ABCD"), people) for k in range(factors * models)})
    status = np.where(rng.random(people) < 0.4, "lost", "done")
    cohort = pd.concat([cohort, pd.DataFrame({"id": range(people), "exit": 1, "status": status})], axis=1)
    formulas = {f"m{m}": {"formula": " + ".join(cohort.columns[m * factors :][:factors])} for m in range(models)}
    tests = run(cohort.assign(site=cohort.id % 5), {"cluster": "site"}, models=formulas).pandas("model_term_tests")
    assert tests.p_value.count() == factors * models
    assert stats.binomtest((tests.p_value < 0.05).sum(), len(tests), 0.05, alternative="greater").pvalue > 0.01


def test_firth_takes_no_certainty_from_clones():
    people = informative_cohort().assign(person=lambda c: c.id)
    clones = pd.concat([people.assign(id=people.id + 1000 * k) for k in range(9)])
    single, cloned = (
        run(own, {"cluster": "person"}, model={"formula": "x", "penalty": "firth"}).pandas("coefficients").iloc[-1]
        for own in (people, clones)
    )
    assert cloned.std_error_model == approx(single.std_error_model / 3, rel=0.05)
    assert cloned.conf_high - cloned.conf_low == approx(single.conf_high - single.conf_low, rel=0.1)


@pytest.mark.parametrize("resources", [{}, {"parts": 3, "batch_rows": 50}], ids=str)
def test_one_cluster_is_refused(resources):
    cohort = informative_cohort().assign(site="A")
    refused(DataError, study(cohort, {"cluster": "site"}, resources=resources), "followup.cluster", "one cluster")


@pytest.mark.parametrize("model", [{"formula": "C(x)"}, {"formula": "z", "missing": "drop"}], ids=str)
def test_no_risk_is_given_from_where_some_people_have_no_weight(model):
    common = [
        f"{arm} 0 {z} {exit} 3" for arm in "ab" for z in "01" for exit in ("0.5 died", "1.5 lost", "1.7 died", "3 done")
    ]
    cohort = tally(";".join(["arm x z exit status n", *common, "b 1 NA 1.5 lost 2"]))
    cohort["entry"] = cohort.x
    results = run(cohort, model=model, weights={"by": "arm"})
    assert [risk is None for risk in column(results, "risk", "survival")] == [False, True, True]
    assert [risk is None for risk in column(results, "risk", "survival_by_group", level="b")] == [False, True, True]
    assert None not in column(results, "risk", "survival_by_group", level="a")
    assert column(results, "risk_difference", "survival_contrasts")[1:] == [None, None]


def test_a_group_without_events_has_no_limits():
    cohort = informative_cohort()
    cohort.loc[(cohort.arm == 1) & (cohort.status == "died"), "status"] = "done"
    results = run(cohort, weights={"by": "arm", "bootstrap": 5})
    contrasts = results.pandas("survival_contrasts")
    assert contrasts.filter(regex="_(low|high)$").shape[1] == 4
    assert contrasts.filter(regex="_(low|high)$").isna().all(axis=None)
    assert column(results, "conf_high", "survival_by_group", level="1") == [None] * 5
    assert None not in column(results, "conf_high", "survival_by_group", level="0")
    assert "group_without_events" in codes(results)


def followed_for(days, as_dates):
    """A cohort with these lengths of follow-up."""
    cohort = pd.DataFrame({"id": range(len(days)), "status": np.resize(["lost", "done"], len(days))})
    if not as_dates:
        return cohort.assign(exit=days)
    origins = [date(2015, 1, 1) + timedelta(7 * k) for k in cohort.id]
    return cohort.assign(
        origin=origins, exit=[one + timedelta(int(own)) for one, own in zip(origins, days, strict=True)]
    )


@pytest.mark.parametrize("count", [1, 50])
@pytest.mark.parametrize("placeholder", [date(9999, 12, 31), date(2099, 12, 31), 9999], ids=str)
def test_a_placeholder_exit_is_named(placeholder, count):
    cohort = followed_for(np.random.default_rng(0).integers(1, 1800, 100), isinstance(placeholder, date))
    cohort.loc[: count - 1, ["exit", "status"]] = [placeholder, "done"]
    refused(DataError, study(cohort, intervals={"width": 365}), str(placeholder), "as_of", "horizon")


@pytest.mark.parametrize(("longest", "placeholder"), [(7300, 9999), (730, 999)])
def test_nines_are_a_placeholder_also_not_far_beyond_the_real_exits(longest, placeholder):
    cohort = followed_for([*np.linspace(1, longest, 50), placeholder], as_dates=False)
    refused(DataError, study(cohort, intervals={"width": 365}), f"as late as {placeholder}")


def test_a_placeholder_origin_is_named():
    cohort = followed_for(range(100, 1100, 20), as_dates=True)
    cohort.loc[0, "origin"] = date(1900, 1, 1)
    refused(DataError, study(cohort, intervals={"width": 365}), "origin is a placeholder")


def test_a_placeholder_is_harmless_past_the_end_of_the_data():
    cohort = followed_for([100, 400, 500], as_dates=True)
    cohort.loc[1, "exit"] = date(9999, 12, 31)
    for sections in (
        {"as_of": date(2016, 12, 1), "intervals": {"width": 365}},
        {"intervals": {"breaks": [0, 365, 730]}},
    ):
        assert column(run(cohort, **sections), "at_risk", "intervals") == [3, 2]


@pytest.mark.parametrize(
    "days",
    [
        np.random.default_rng(0).lognormal(4, 1.6, 300).clip(1),
        [*range(1, 60), 400, *[1826] * 30],
        [*range(1, 31)] * 3 + [3650] * 100,
        [*range(100, 30_000, 300)],
    ],
    ids=["a long tail", "early losses and a fixed end", "most leave at once", "lifetimes"],
)
@pytest.mark.parametrize("as_dates", [False, True])
def test_honest_long_follow_up_is_not_stopped(days, as_dates):
    audit = riskset.check(study(followed_for(days, as_dates), intervals={"width": 30}))
    assert audit.problems == []
    assert audit.intervals[0]["at_risk"] == len(days)


def test_findings_do_not_depend_on_the_order_of_causes():
    cohort = logistic_cohort(lambda c, t: -2 + c.x - 9 * (t == 5), intervals=6, people=1000)
    cohort.loc[(cohort.status == "lost") & (cohort.exit <= 2), "status"] = "moved"
    cohort.loc[cohort.id % 5 == 0, "status"] = "died"
    causes = {"dropout": {"censored": ["lost"]}, "moving": {"censored": ["moved"]}}
    followup, sections = (
        {"censored": ["lost", "moved"], "ties": "censoring_first"},
        {"model": {"formula": "x"}, "weights": {}},
    )
    one, other = (
        run(cohort, followup, causes=dict(own), **sections) for own in (causes.items(), reversed(causes.items()))
    )
    assert len(codes(one)) > 1
    assert one.rows("findings") == other.rows("findings")


def test_all_questions_are_asked_at_once():
    rng, people = np.random.default_rng(0), np.arange(200)
    first = pd.DataFrame(
        {"id": people, "entry": 0, "exit": 9, "status": "done", "sex": np.resize(["m", "M", "f"], 200)}
    )
    status = np.where(rng.random(200) < expit(0), "lost", "died")
    second = first.assign(entry=np.where(people < 5, 20, 10), exit=30, status=status)
    labs = pd.DataFrame(
        {"id": np.tile(people, 3), "day": np.repeat([0, 25, 30], 200), "off": np.repeat([0, 1, 1], 200)}
    )
    config = study(
        pd.concat([first, second]),
        intervals={"width": 10},
        measurements=[dated(labs)],
        model={"formula": "sex"},
        causes={"dropout": {"censored": ["lost"]}, "stopping": {"rule": "off = 1"}},
        weights={},
    )
    keys = ["exit_inclusive", "censored_exit", "followup.gaps", "followup.ties"]
    refused(DataError, config, *keys, "similar_levels", "events_after_deviation")


def test_a_finding_of_severity_error_publishes_nothing(monkeypatch, tmp_path):
    finding = Finding("error", "planted", "Something is wrong.")
    monkeypatch.setattr("riskset.diagnostics.accounting.cohort_findings", lambda cohort: [finding])
    refused(DataError, study(informative_cohort(), output=tmp_path / "results.duckdb"), "planted")
    assert not (tmp_path / "results.duckdb").exists()
