"""Faster ways to the same result: person-periods that are not sorted, tables that are joined, sums left to BLAS."""

import pandas as pd
import pytest

from reference.effects import config_of, months
from reference.examples import column, dated, paths, refused, results_of, run, study
from reference.simulated import informative_cohort
from riskset import DataError


def test_a_repeated_period_does_not_pass_for_a_missing_one():
    refused(DataError, study("id period status; a 1 done; a 1 done; a 3 lost; b 1 done"), "duplicate", "a")


def test_long_broken_and_unbroken_periods_side_by_side():
    periods = {"long": range(1, 131), "gap": [1, 3], "early": [1, 2, 3], "whole": [2, 3]}
    lost = {("long", 130), ("gap", 3), ("early", 2), ("whole", 3)}
    rows = [(who, t, "lost" if (who, t) in lost else "done") for who, own in periods.items() for t in own]
    cohort = pd.DataFrame(rows[::-1], columns=["id", "period", "status"])
    assert paths(run(cohort, {"gaps": "uninformative"}, model={"baseline": "1"})) == {
        "long": " ".join(map(str, range(1, 131))) + "*",
        "gap": "1 3*",
        "early": "1 2*",
        "whole": "2 3*",
    }


def test_three_tables_each_keep_their_last_value():
    tables = [
        "id day u v; a 0 1 10; a 0.2 2 20; a 0.7 3 NA; b 0 9 90",
        "id day w; a 1 4; a 2.5 5",
        "id day z; a -2 6; a -1 7; a 1.5 8; b 1 0",
    ]
    history = {"v_waited": "round(v_age, 1)"}
    results = run("id exit status; a 4 done; b 2 lost", measurements=[dated(own) for own in tables], history=history)
    assert {name: column(results, name, "risk_set") for name in ("u", "v", "w", "z", "v_waited")} == {
        "u": [1, 3, 3, 3, 9, 9],
        "v": [10, 20, 20, 20, 90, 90],
        "w": [None, 4, 4, 5, None, None],
        "z": [7, 7, 8, 8, None, 0],
        "v_waited": [0, 0.8, 1.8, 2.8, 0, 1],
    }


def assert_same(one, other, *tables):
    for table in tables:
        pd.testing.assert_frame_equal(one.pandas(table), other.pandas(table), rtol=1e-9, atol=1e-11)


def test_runs_of_treatment_are_found_in_any_order_of_the_rows():
    rows = months(1)
    orders = rows, rows.sample(frac=1, random_state=0)
    found = [results_of(config_of(own, "per_protocol", "event_first")) for own in orders]
    assert_same(*found, "trials", "adherence", "exclusions", "model_coefficients", "standardized")


@pytest.mark.parametrize("baseline", ["intervals", "t"])
def test_matrices_give_what_the_loops_give(baseline, monkeypatch):
    sections = {
        "model": {"formula": "x + site + x:t", "baseline": baseline},
        "treatment": {"column": "arm", "formula": "x"},
        "outcome": {"formula": "arm + site + arm:t"},
        "intervals": {"width": 0.5},
    }
    found = []
    for share in 0, 2:
        monkeypatch.setattr("riskset.weights.gradient.DENSE_SHARE", share)
        found.append(run(informative_cohort(seed=2), **sections))
    assert_same(*found, "model_coefficients", "balance", "survival_by_group", "restricted_mean", "standardized")
