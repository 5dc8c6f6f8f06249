"""What a comparison says about its people, its weights and its own limits, on cohorts small enough to work by hand."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import riskset
from commands import invoke
from reference.effects import config_of, months
from reference.examples import dated, refused, results_of, run, study, table, tally
from riskset.errors import ConfigError, DataError, ModelError

# A quarter of the young and three quarters of the old are treated.
BY_AGE = """n old drug exit status; 5 0 no 1 died; 25 0 no 2 done; 1 0 yes 1 died; 9 0 yes 2 done;
    2 1 no 1 died; 3 1 no 2 done; 3 1 yes 2 died; 12 1 yes 2 done"""
AT_BASELINE = {"treatment": {"column": "drug", "formula": "old"}}
FIVE = """id period treated naive status; a 1 0 1 done; a 2 0 1 done; a 3 1 1 done; a 4 1 0 died;
    b 1 1 1 done; b 2 0 0 done; b 3 0 0 died; c 1 0 1 done; c 2 0 1 lost;
    d 1 0 1 done; d 3 0 1 done; d 4 0 1 done; e 1 1 1 done; e 2 1 0 done; e 3 1 0 done; e 4 1 0 done"""
CHANGING = {"column": "treated", "assigned": "every_interval", "formula": "1", "baseline": "1"}
TRIALS = {
    "treatment": {"column": "treated", "formula": "1", "baseline": "1"},
    "trials": {"eligible": "naive = 1", "analysis": "per_protocol"},
    "outcome": {"baseline": "1"},
}
GAPS = {"gaps": "uninformative"}


def codes(results):
    return dict(zip(results.findings.code, results.findings.message, strict=True))


def test_table_one_overlap_and_weights_at_baseline():
    results = run(tally(BY_AGE), {"censored": []}, **AT_BASELINE, outcome={})
    (row,) = results.rows("table_one")
    spread = np.sqrt((1 / 7 * 6 / 7 + 0.6 * 0.4) / 2)

    assert (row["variable"], row["is_share"], row["untreated_n"], row["treated_n"]) == ("old", True, 5, 15)
    assert [row["untreated_mean"], row["treated_mean"]] == approx([1 / 7, 0.6])
    assert [row["smd_unweighted"], row["smd_weighted"]] == approx([(0.6 - 1 / 7) / spread, 0], abs=1e-9)
    assert [row["untreated_weighted_mean"], row["treated_weighted_mean"]] == approx([1 / 3, 1 / 3])
    overlap = results.propensity.sort_values(["treated", "low"])
    assert overlap[["level", "rows"]].to_numpy().tolist() == [["no", 30], ["no", 5], ["yes", 10], ["yes", 15]]
    assert overlap.weight.tolist() == approx([40, 20, 40, 20])
    assert ((overlap.low < [0.25, 0.75] * 2) & (overlap.high > [0.25, 0.75] * 2)).all()
    weights = results.query("SELECT DISTINCT treated, treatment_chance, treatment_weight FROM weights WHERE t = 1")
    assert sorted(weights.treatment_weight) == approx([4 / 3, 4 / 3, 4, 4])
    risks = results.survival_by_group.query("t == 2")
    assert risks.risk.tolist() == approx([2 / 3 * 5 / 30 + 1 / 3 * 2 / 5, 2 / 3 * 1 / 10 + 1 / 3 * 3 / 15])
    assert risks.risk_unweighted.tolist() == approx([7 / 35, 4 / 25])
    assert results.arm_weights.query("t == 1")["max"].tolist() == approx([4 * 35 / 60, 4 * 25 / 60])
    assert "no_censoring" not in codes(results)


def test_the_other_value_can_mean_treated_and_be_the_reference():
    treatment = AT_BASELINE["treatment"] | {"treated": "NO", "target": "treated"}
    results = run(tally(BY_AGE), treatment=treatment, weights={"reference": "no"})
    (contrast,) = results.survival_contrasts.query("t == 2").to_dict("records")

    assert (contrast["level"], contrast["reference"]) == ("yes", "no")
    assert contrast["risk_difference"] == approx((30 / 10 + 5 * 3 / 15) / 35 - 7 / 35)


def test_the_summary_ends_with_the_contrast(tmp_path):
    tally(BY_AGE).to_csv(tmp_path / "people.csv", index=False)
    config = study(tally(BY_AGE), **AT_BASELINE, outcome={"formula": "drug"}, output="results.duckdb")
    config["followup"]["source"] = "people.csv"
    (tmp_path / "config.yaml").write_text(pd.Series(config).to_json())
    *_, difference, ratio = invoke(tmp_path, "run").stdout.splitlines()
    stored = riskset.open(tmp_path / "results.duckdb").standardized_contrasts.iloc[-1]

    assert difference.split()[:7] == ["yes", "2", "2", "died", "no", "difference", f"{stored.risk_difference:#.4g}"]
    assert ratio.split()[-3:] == [f"{stored.ratio_low:#.4g}", "to", f"{stored.ratio_high:#.4g}"]
    assert invoke(tmp_path, "export", "results.duckdb", "outcome_rows", "--output", "rows.csv").returncode == 0
    assert len(pd.read_csv(tmp_path / "rows.csv")) == 2 * 60 - 8


def test_followers_by_interval_and_a_strategy_that_nobody_keeps_to():
    strategies = {"never": 0, "by_two": "CASE WHEN t >= 2 THEN 1 END", "stop": "t < 3", "usual": None}
    results = run(FIVE, GAPS, treatment=CHANGING, strategies=strategies)
    counts = {
        level: own[["following", "deviated", "censored"]].to_numpy().tolist()
        for level, own in results.adherence.groupby("level")
    }
    curves = results.survival_by_group.pivot(index="t", columns="level", values="risk")

    assert counts["never"] == [[3, 2, 0], [2, 0, 1], [1, 1, 0], [1, 0, 0]]
    assert counts["by_two"] == [[5, 0, 0], [1, 3, 0], [1, 1, 0], [1, 0, 0]]
    assert counts["stop"] == [[2, 3, 0], [1, 1, 0], [0, 1, 0]]
    assert curves["stop"].isna().tolist() == [False, False, True, True]
    assert curves["usual"].tolist() == approx(results.survival.risk)
    assert "stop is NULL from t = 3 on: nobody follows it" in codes(results)["strategy_unsupported"]


def test_a_strategy_that_prescribes_what_never_happened_has_no_risk_from_there():
    rows = months(1).assign(treated=lambda own: own.groupby("id").treated.cummax())
    config = config_of(rows, "strategies", "censoring_first")
    config["treatment"] |= {"formula": "x + before", "penalty": "firth"}
    config["followup"] |= {"sampling_weight": None}
    strategies = {"always": 1, "stop": "t < 3"}
    history, outcome = {"before": "lag(treated, 1, 0) OVER past"}, {"formula": "strategy + age", "baseline": "t"}
    results = results_of(config | {"strategies": strategies, "outcome": outcome, "history": history})

    for risks in results.survival_by_group, results.standardized:
        assert set(risks[risks.risk.isna()].set_index(["level", "t"]).index) == {("stop", 3), ("stop", 4)}
    assert "stop is NULL from t = 3 on: it prescribes" in codes(results)["strategy_unsupported"]
    assert "continuing" in codes(results)["treatment_certain"]
    assert results.query("SELECT estimate FROM model_coefficients WHERE term = 'before'").estimate.isna().all()


def test_trials_end_at_a_gap_a_switch_or_the_horizon():
    results = run(FIVE, GAPS, **TRIALS | {"trials": TRIALS["trials"] | {"horizon": 3}})
    lengths = results.outcome_rows.groupby(["id", "trial"]).t.max()

    assert {f"{who}{trial}": last for (who, trial), last in lengths.items()} == {
        **{"a1": 2, "a2": 1, "a3": 2, "b1": 1, "c1": 1, "d1": 1, "d3": 2, "d4": 1, "e1": 3}
    }
    columns = ["trial", "eligible", "treated", "deviated", "censored", "events", "treated_deviated"]
    assert results.trials[columns].to_numpy().tolist() == [
        [1, 5, 2, 2, 1, 0, 1],
        [2, 2, 0, 1, 1, 0, 0],
        [3, 2, 1, 0, 0, 1, 0],
        [4, 1, 0, 0, 0, 0, 0],
    ]
    assert results.excluded_rows.sort_values("id")[["id", "exit"]].to_numpy().tolist() == [["b", 3], ["e", 4]]
    assert results.exclusions[["reason", "rows", "exits"]].to_numpy().tolist() == [["outside_trials", 2, 1]]
    assert "survival" not in results.tables and "trial" not in results.risk_set


def test_trials_from_dated_tables_are_those_from_person_periods():
    rows = months(2).assign(eligible=lambda own: own.groupby("id").treated.cumsum() == own.treated)
    config = config_of(rows, "per_protocol", "event_first")
    people = (
        rows.groupby("id", as_index=False)
        .last()
        .drop(columns=["x", "treated", "eligible"])
        .rename(columns={"t": "day"})
    )
    starts = rows.assign(day=rows.t - 1)
    followup = config["followup"] | {"source": people, "interval": None, "exit": "day"}
    tables = {
        "followup": followup,
        "intervals": {"width": 1},
        "measurements": [dated(starts[["id", "day", "x"]])],
        "records": {"treated": dated(starts[starts.treated == 1], aggregate="any", window=1)},
        "history": {"earlier": "lag(treated, 1, 0) OVER past", "eligible": "sum(earlier) OVER past = 0"},
    }
    by_rows, by_dates = results_of(config), results_of(config | tables | {"resources": {"parts": 3}})

    for name in ("standardized", "trials", "adherence", "arm_weights", "table_one"):
        pd.testing.assert_frame_equal(by_rows.pandas(name), by_dates.pandas(name), rtol=1e-7)


@pytest.mark.parametrize("kind", ["at_baseline", "per_protocol"])
def test_the_bootstrap_refits_every_model_and_agrees_with_the_influences(kind):
    config = config_of(months(4, people=1200, changes=kind != "at_baseline"), kind, "censoring_first")
    config["followup"] |= {"cluster": None}
    plain, drawn = (results_of(config | {"weights": {"numerator": "age", "bootstrap": count}}) for count in (0, 50))

    for name in {"standardized_contrasts", "survival_contrasts"} & set(plain.tables):
        ratios = drawn.pandas(name).difference_std_error / plain.pandas(name).difference_std_error
        assert ratios.between(0.7, 1.3).all() and ratios.mean() == approx(1, abs=0.15) and (ratios != 1).all()
    assert drawn.model_coefficients.std_error.tolist() == approx(plain.model_coefficients.std_error.tolist())


def test_a_treatment_inside_an_expression_is_set_too():
    config = config_of(months(5, changes=False), "at_baseline", "event_first")
    one, other = (
        results_of(config | {"outcome": {"formula": formula}}).standardized
        for formula in ("treated * age", "C(treated) + age + I(age * treated)")
    )
    pd.testing.assert_frame_equal(one, other, rtol=1e-6)


@pytest.mark.parametrize(
    ("kind", "formula", "why"),
    [
        ("at_baseline", "treated + age + x", "x of outcome.formula changes within a person"),
        ("at_baseline", "treated + age + product", "history makes product of treated"),
        ("every_interval", "treated + age", "says nothing of how long"),
        ("strategies", "age", "lacks strategy"),
    ],
)
def test_why_there_are_no_standardised_risks(kind, formula, why):
    config = config_of(months(6, changes=kind != "at_baseline"), kind, "event_first")
    results = results_of(config | {"outcome": {"formula": formula}, "history": {"product": "treated * age"}})

    assert results.standardized.empty and results.standardized_contrasts.empty
    assert why in codes(results)["not_standardized"]


def test_the_first_value_is_kept_in_every_model_but_a_rule_sees_the_real_one():
    causes = {"dropout": {"censored": "lost"}, "switch": {"rule": "treated <> first_value(treated) OVER past"}}
    treatment = {"column": "treated", "assigned": "at_baseline", "formula": "1"}
    kept = run(FIVE, GAPS, treatment=treatment).risk_set
    assert kept.groupby("id").treated.agg(set).to_dict() == {"a": {0}, "b": {1}, "c": {0}, "d": {0}, "e": {1}}
    assert run(FIVE, GAPS, treatment=treatment, causes=causes).cohort.censored[0] == 3


def test_a_comparisons_censoring_model_scores_its_cohort_and_no_other_model_does():
    config = config_of(months(7), "at_baseline", "event_first")
    results = riskset.run(config)
    scored = riskset.predict(results, config).sort_values(["id", "t"])

    assert scored.hazard.tolist() == approx(results.hazards.sort_values(["id", "t"]).hazard.tolist())
    with pytest.raises(ConfigError, match="'initial' is no model of censoring"):
        riskset.predict(results, config, name="initial")


def changed(**keys):
    return {"treatment": CHANGING | keys}


@pytest.mark.parametrize(
    ("error", "sections", "words"),
    [
        (DataError, changed(column="three") | {"history": {"three": "treated + naive"}}, "the values 0, 1, 2"),
        (DataError, changed(column="one") | {"history": {"one": "1"}}, "only the value 1"),
        (DataError, changed(column="hole") | {"history": {"hole": "nullif(treated, naive)"}}, "missing for 3 people"),
        (DataError, changed(assigned=None), "changes for 2 people (id a, b). Set treatment.assigned"),
        (ConfigError, changed(formula="treated"), "treatment.formula reads the treatment"),
        (ConfigError, changed(formula="dose") | {"history": {"dose": "sum(treated) OVER past"}}, "reads the treatment"),
        (ConfigError, changed(formula="a") | {"history": {"a": "lag(treated, 1, treated) OVER past"}}, "reads the"),
        (ConfigError, changed() | {"strategies": {"same": "treated"}}, "strategies.same reads the treatment"),
        (DataError, changed() | {"strategies": {"more": "t / 3"}}, "strategies.more gives a chance outside 0 to 1"),
        (ConfigError, changed(treated="yes"), "treatment.treated is 'yes'"),
        (ConfigError, changed(formula=None), "treatment.formula is missing"),
        (ConfigError, changed(target="treated"), "needs treatment that is assigned at_baseline"),
        (ConfigError, changed() | {"weights": {"by": "naive"}}, "weights.by cannot go with treatment"),
        (ConfigError, {"strategies": {"never": 0}}, "need a treatment"),
        (ConfigError, changed(numerator="naive") | {"outcome": {}}, "has naive, which outcome.formula lacks"),
        (DataError, changed(numerator="naive") | {"outcome": {"formula": "naive"}}, "naive changes within a person"),
        (ConfigError, changed() | {"outcome": {"formula": "I(treated * t)"}}, "Write it as x:t"),
        (ConfigError, TRIALS | {"treatment": CHANGING | {"formula": "naive"}}, "list it in trials.unadjusted"),
        (ConfigError, TRIALS | {"model": {"formula": "trial"}}, "a column of the outcome's rows alone"),
        (DataError, TRIALS | {"trials": TRIALS["trials"] | {"eligible": "naive = 2"}}, "holds in no row"),
        (
            DataError,
            TRIALS | {"trials": TRIALS["trials"] | {"eligible": "lag(treated) OVER past = 0"}},
            "is NULL for 5",
        ),
    ],
)
def test_bad_input_is_named(error, sections, words):
    refused(error, study(FIVE, GAPS, **sections), words)


def test_a_level_with_one_treatment_stops_the_run_unless_the_target_leaves_it_out():
    cohort = tally(BY_AGE + "; 4 2 no 1 died")
    treatment = {"column": "drug", "formula": "C(old)"}
    refused(ModelError, study(cohort, treatment=treatment), "nobody is treated in old[2]")
    risks = run(cohort, treatment=treatment | {"target": "treated"}).survival_by_group.query("t == 2").risk
    assert risks.tolist() == approx([(10 * 5 / 30 + 15 * 2 / 5) / 25, 4 / 25])


@pytest.mark.parametrize(
    ("exit", "lab_day", "key"), [(1.8, 0.2, "events_after_change: count"), (3, 1.7, "values_after_change: use")]
)
def test_a_grid_that_hides_the_order_is_asked_about(exit, lab_day, key):
    people = table(f"id exit status; a {exit} died; b 3 done; c 3 died; d 3 done")
    sections = {
        "records": {"treated": dated("id day; a 1.5; b 1.5", aggregate="any")},
        "measurements": [dated(f"id day x; a 0 1; b 0 2; c 0 2; d 0 1; b {lab_day} 1; c 1.9 2; a 1.6 1")],
    }
    treatment = CHANGING | {"formula": "x", "penalty": "firth"}
    message = refused(DataError, study(people, treatment=treatment, **sections), f"treatment.{key}", "1 of ")

    assert message.count("accept this") == 1
    assert run(people, treatment=treatment | dict([key.split(": ")]), **sections).cohort.events[0] == 2
