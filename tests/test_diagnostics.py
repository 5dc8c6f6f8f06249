"""What a run says about its own risk sets and fit, and the ways to inspect it."""

import duckdb
import numpy as np
import pandas as pd
import pytest
from pytest import approx
from statsmodels.stats.proportion import proportion_confint

import riskset
from reference.examples import codes, column, dated, run, study, tally
from reference.risk_sets import people_of, person_periods
from reference.simulated import informative_cohort, logistic_cohort
from reference.studies import Plan, config_of

FLOW = """id entry exit status; a 0 1 lost; b 0 1.5 died; c 0 2 done; d 0.5 3 lost; e 0 1 done; e 2 3 done
    f 0 9 lost; g 1.2 1.7 died"""


def test_counts_reconcile_from_one_interval_to_the_next():
    results = run(FLOW, intervals={"width": 1, "horizon": 3})
    names = ["entries", "at_risk", "censored", "events", "other_exits"]
    assert [column(results, name, "intervals") for name in names] == [
        [5, 1, 1],
        [5, 4, 3],
        [1, 0, 1],
        [0, 1, 0],
        [1, 1, 2],
    ]


def test_under_event_first_an_event_leaves_from_the_interval_before():
    results = run(FLOW, {"ties": "event_first"}, intervals={"width": 1, "horizon": 3})
    assert column(results, "at_risk", "intervals") == [5, 3, 3]
    assert column(results, "events", "intervals") == [1, 0, 0]


@pytest.mark.parametrize(
    ("log_odds", "model", "code"),
    [
        (lambda c, t: -3 + 0.12 * (t - 4) ** 2, {"baseline": "t"}, "miscalibrated_time"),
        (lambda c, t: -3 + c.x + 0.5 * c.x**2, {"formula": "x"}, "miscalibrated_hazard"),
        (lambda c, t: -3 + 0.5 * c.x**2, {"formula": "x + arm"}, "miscalibrated_group"),
        (lambda c, t: -2.5 + 0.3 * c.arm * (t - 4), {"formula": "arm"}, "miscalibrated_group_over_time"),
    ],
)
def test_a_planted_misfit_is_found(log_odds, model, code):
    assert code in codes(run(logistic_cohort(log_odds), model=model))


def test_a_named_group_shows_a_covariate_that_the_model_omits():
    cohort = logistic_cohort(lambda c, t: -3 + 0.7 * (c.site == "B"))
    assert "miscalibrated_group" in codes(run(cohort, model={"formula": "x"}, diagnostics={"groups": ["site"]}))


@pytest.mark.parametrize("seed", range(4))
def test_a_true_model_raises_no_alarm(seed):
    cohort = logistic_cohort(lambda c, t: -3 + 0.05 * t + 0.4 * c.x - 0.3 * c.arm + 0.3 * (c.site == "B"), seed=seed)
    results = run(cohort, model={"formula": "x + arm + site", "baseline": "t"}, weights={})
    assert [row["message"] for row in results.rows("findings") if row["severity"] != "info"] == []


def test_a_true_exponential_model_raises_no_alarm_though_deaths_shorten_exposure():
    results = run(informative_cohort(people=20_000), model={"formula": "x", "link": "exponential"})
    assert not any(code.startswith("miscalibrated") for code in codes(results))


def test_calibration_sums_the_rows_of_each_set():
    results = run(informative_cohort(people=2000), model={"formula": "x + site", "baseline": "1"})
    rows = results.pandas("risk_set").merge(results.pandas("hazards")[["id", "t", "hazard"]])
    calibration = results.pandas("calibration")
    for cell in calibration.query("kind == 'interval' or variable == 'site'").itertuples():
        own = rows if pd.isna(cell.first_t) else rows[rows.t.between(cell.first_t, cell.last_t)]
        own = own if cell.kind == "interval" else own[own.site == cell.level]
        assert (cell.at_risk, cell.censored, cell.expected) == approx((len(own), own.censored.sum(), own.hazard.sum()))
        assert (cell.conf_low, cell.conf_high) == approx(proportion_confint(cell.censored, len(own), method="wilson"))
    deciles = calibration.query("kind == 'decile'").sort_values("position")
    assert deciles.at_risk.tolist() == approx([len(rows) / 10] * 10, rel=0.1)
    assert (deciles.at_risk.sum(), deciles.expected.sum()) == approx((len(rows), rows.hazard.sum()))
    assert deciles.fitted_hazard.is_monotonic_increasing
    assert set(calibration.kind) == {"interval", "decile", "group", "interval_by_group"}


def test_sparse_late_intervals_come_with_breaks_that_mend_them():
    early = [f"{t} lost 30" for t in range(1, 5)]
    cohort = tally(";".join(["exit status n", *early, "6 lost 2; 9 lost 1; 12 lost 1; 12 done 2"]))
    (message,) = column(run(cohort), "message", "findings", code="sparse_intervals")
    assert "[0, 1, 2, 3" in message


def test_nearly_collinear_columns_are_reported():
    cohort = informative_cohort().assign(twin=lambda c: c.x + 1e-4 * np.sin(c.id))
    assert {"near_singular", "large_error"} <= codes(run(cohort, model={"formula": "x + twin"}))


def test_a_large_estimate_is_large_on_the_standardised_scale():
    steep = logistic_cohort(lambda c, t: 25 * c.x, intervals=1)
    assert {"large_estimate", "extreme_hazards"} <= codes(run(steep, model={"formula": "x"}))
    tiny_unit = informative_cohort().assign(x=lambda c: c.x * 1e-6)
    assert not {"large_estimate", "large_error"} & codes(run(tiny_unit, model={"formula": "x"}))


def test_the_iterations_climb_until_the_step_is_tiny():
    results = run(informative_cohort(), model={"formula": "x", "link": "cloglog"})
    steps, (fit,) = results.pandas("iterations").sort_values("iteration"), results.rows("fit")
    assert len(steps) == fit["iterations"]
    assert steps.objective.diff().min() > -1e-9
    assert steps.largest_step.iloc[-1] < 1e-8
    assert steps.objective.iloc[-1] == approx(fit["log_likelihood"])


def test_the_age_of_carried_measurements():
    labs = dated("id day x; a -2 1; a 1.5 2; b 1 3")
    results = run("id exit status; a 3 lost; b 3 done", measurements=[labs])
    assert column(results, "measured", "measurement_ages") == [1, 2, 2]
    assert column(results, "mean_age", "measurement_ages") == approx([2, 1.5, 0.75])
    assert column(results, "max_age", "measurement_ages") == approx([2, 3, 1])


def test_check_tabulates_the_risk_sets_of_a_model_that_cannot_be_fitted():
    audit = riskset.check(study("id exit status x; a 1 lost 9; b 2 done 1; c 2 done 2", model={"formula": "x"}))
    assert pd.DataFrame(audit.intervals).at_risk.tolist() == [3, 2]
    assert not audit.problems


def test_check_lists_the_irregular_rows_of_someone_elses_person_periods():
    rows = """id period status; fine 1 done; fine 2 lost; padded 1 lost; padded 2 done
        twice 1 done; twice 1 done; skips 1 done; skips 3 done"""
    audit = riskset.check(study(rows))
    irregular = pd.DataFrame(audit.irregular_rows)
    assert set(irregular.id) == {"padded", "twice", "skips"}
    assert irregular.problem.nunique() == 3
    assert "twice" in " ".join(audit.problems)


def test_every_table_and_column_has_a_comment(tmp_path):
    output = tmp_path / "results.duckdb"
    riskset.run(config_of(Plan(formula="age + lab", numerator="sex", causes="two")), output=output)
    with duckdb.connect(output, read_only=True) as database:
        comments = database.sql(
            """SELECT table_name, comment FROM duckdb_tables()
            UNION ALL SELECT view_name, comment FROM duckdb_views() WHERE NOT internal
            UNION ALL SELECT table_name || '.' || column_name, comment FROM duckdb_columns() WHERE NOT internal"""
        ).fetchall()
    assert {"risk_set", "risk_set.lab", "weights.stabilized"} <= {name for name, _ in comments}
    assert [name for name, comment in comments if not comment] == []


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_the_rendered_sql_builds_the_risk_set_by_hand(tmp_path, suffix):
    config = config_of(Plan(layout="spans", grid="months", formula="age + derived + stays"))
    expected = person_periods(people_of(config))
    for k, section in enumerate([config["followup"], *config["measurements"], *config["records"].values()]):
        path = tmp_path / f"{k}.{suffix}"
        getattr(section["source"], f"to_{suffix}")(path, index=False)
        section["source"] = str(path)
    with duckdb.connect() as database:
        database.execute(riskset.sql_of(config))
        got = database.sql("SELECT id, t, censored, derived, stays FROM risk_set ORDER BY id, t").df()
    expected = expected.sort_values(["id", "t"], ignore_index=True)[list(got)]
    pd.testing.assert_frame_equal(got, expected, check_dtype=False)
