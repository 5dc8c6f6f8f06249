"""Each rule of the risk sets, on a few people whose rows can be read off by hand."""

from datetime import date

import pytest

from reference.examples import FIVE_PEOPLE, codes, column, dated, paths, run, table


def test_five_people_give_nine_rows():
    assert paths(run(FIVE_PEOPLE)) == {"a": "1*", "b": "1 2*", "c": "1 2", "d": "1 2", "e": "1 2"}


def test_two_censored_of_eight_leave_six():
    results = run("id exit status; a 1 lost; b 0.5 lost;" + ";".join(f"{who} 2 done" for who in "cdefgh"))
    assert column(results, "at_risk", "intervals") == [8, 6]


@pytest.mark.parametrize(("width", "boundary", "t"), [(0.1, 0.3, 3), (0.3, 2.1, 7), (0.7, 4.9, 7), (1e-9, 3e-9, 3)])
def test_a_decimal_on_a_boundary_belongs_to_the_interval_that_it_closes(width, boundary, t):
    cohort = f"id exit status; on {boundary} lost; past {boundary * 1.0001} lost"
    assert column(run(cohort, intervals={"width": width}), "t", "risk_set", censored=1) == [t, t + 1]


def test_months_count_from_the_origin_and_do_not_drift():
    cohort = table(
        """id origin exit status; a 2020-01-31 2020-02-29 lost; b 2020-01-31 2020-03-01 lost
        c 2020-01-31 2020-03-31 lost; d 2020-02-29 2020-03-30 lost""",
        dates=["origin", "exit"],
    )
    assert paths(run(cohort, intervals={"width": "1 month"})) == {"a": "1*", "b": "1 2*", "c": "1 2*", "d": "1 2*"}


def test_one_date_can_be_everyones_origin():
    cohort = table("id exit status; a 2020-01-08 lost; b 2020-01-09 lost", dates=["exit"])
    results = run(cohort, {"origin": date(2020, 1, 1)}, intervals={"width": "1 week"})
    assert paths(results) == {"a": "1*", "b": "1 2*"}


def test_only_people_observed_at_an_intervals_start_are_in_its_risk_set():
    results = run(
        """id entry exit status; late 0.5 2.5 lost; prompt 1 2 done; brief 1.2 1.8 lost
        gap 0 0.9 done; gap 1.5 3 done; returns 0 1.2 done; returns 1.5 1.8 lost; early -2 1 done"""
    )
    assert paths(results) == {"late": "2 3*", "prompt": "2", "gap": "1 3", "returns": "1 2*", "early": "1"}
    assert column(results, "id", "excluded_rows", entry=1.2) == ["brief"]
    assert results.pandas("exclusions")[["people", "exits"]].sum().tolist() == [1, 1]
    assert {"gaps", "rows_excluded"} <= codes(results)


def test_rows_without_length():
    results = run(
        """id entry exit status x; zero 0 0 lost 1; status 0 2 done 2; status 2 2 lost 3
        alone 1 1 lost 4; covered 0 0 done 5; covered 0 1 done 6""",
        history={"seen": "x"},
    )
    assert paths(results) == {"zero": "1*", "status": "1 2*", "covered": "1"}
    assert column(results, "seen", "risk_set") == [6, 2, 2, 1]


def test_last_seen_on_a_boundary_is_lost_in_the_interval_that_starts_there():
    results = run(
        """id entry exit status; on 0 1 lost; inside 0 1.5 lost; dead 0 1 died; ends 0 2 done; zero 0 0 lost
        noted 0 2 done; noted 2 2 lost; horizon 0 3 lost""",
        {"censored_exit": "last_seen"},
        intervals={"width": 1, "horizon": 3},
    )
    assert paths(results) == {
        "on": "1 2*",
        "inside": "1 2*",
        "dead": "1",
        "ends": "1 2",
        "zero": "1*",
        "noted": "1 2 3*",
        "horizon": "1 2 3",
    }


@pytest.mark.parametrize("intervals", [{"width": 2, "horizon": 4}, {"breaks": [0, 1, 4]}])
def test_an_exit_past_the_horizon_is_not_a_censoring(intervals):
    assert paths(run("id exit status; a 4 lost; b 4.1 lost", intervals=intervals)) == {"a": "1 2*", "b": "1 2"}


def test_the_first_censoring_or_event_since_time_zero_ends_follow_up():
    results = run(
        """id entry exit status; a 1 3 done; a 0 1 lost; b 0 2 died; b 2 3 lost
        c -3 -1 lost; c -1 2 done; d -1 0 lost; d 0 2 done"""
    )
    assert paths(results) == {"a": "1*", "b": "1 2", "c": "1 2"}
    assert sorted(column(results, "id", "excluded_rows")) == ["a", "b", "c", "d", "d"]


@pytest.mark.parametrize(
    ("ties", "expected"),
    [("censoring_first", {"a": "1", "b": "1 2", "c": "1 2*"}), ("event_first", {"b": "1", "c": "1 2*"})],
)
def test_the_tie_rule_decides_on_the_interval_of_an_event(ties, expected):
    assert paths(run("id exit status; a 1 died; b 1.5 died; c 2 lost", {"ties": ties})) == expected


def test_history_is_what_was_known_at_the_intervals_start():
    labs = "id day x y; a -3 7 50; a 0 1 NA; a 0.5 9 NA; a 0.5 9 NA; a 1 NA 60; a 2.001 4 NA; a 3.5 99 99"
    results = run(
        "id entry exit status dose; a 0 1.5 done 10; a 1.5 3 done 20; a 3 4 lost 30",
        measurements=[dated(labs)],
        history={"taken": "dose", "total": "sum(taken) OVER past", "before": "lag(x) OVER past", "age": "y_age"},
    )
    assert column(results, "x", "risk_set") == [1, 9, 9, 4]
    assert column(results, "y", "risk_set") == [50, 60, 60, 60]
    assert column(results, "total", "risk_set") == [10, 20, 40, 70]
    assert column(results, "before", "risk_set") == [None, 1, 9, 9]
    assert column(results, "age", "risk_set") == [3, 0, 1, 2]


def test_past_holds_only_risk_set_rows():
    results = run(
        "id entry exit status; a 1.5 4 lost",
        measurements=[dated("id day x; a 0 100; a 2 1; a 3 3")],
        history={"n": "row_number() OVER past", "top": "max(x) OVER past", "start": "interval_start"},
    )
    assert [column(results, name, "risk_set") for name in ("n", "top", "start")] == [[1, 2], [1, 3], [2, 3]]


def test_person_period_rows_keep_their_numbers_and_stop_at_the_first_exit():
    results = run(
        "id period status; a 2 done; a 0 done; a 1 lost; b -1 done; b 0 died; b 1 lost; c 7 done; c 8 lost",
        measurements=[dated("id day x; c 6 1; c 6.5 2; c 7.5 3")],
    )
    assert paths(results) == {"a": "0 1*", "b": "0", "c": "7 8*"}
    assert column(results, "x", "risk_set", id="c") == [1, 2]


def test_status_values_match_however_they_are_spelled():
    cohort = table("id exit; a 1; b 1; c 1; d 1; e 1").assign(status=[" LOST ", "1.0", "01", None, "Done"])
    results = run(cohort, {"censored": ["lost", 1], "other": [None, "done"]})
    assert paths(results) == {"a": "1*", "b": "1*", "c": "1*", "d": "1", "e": "1"}


def test_status_can_be_an_expression():
    results = run("id exit gone; a 1 1; b 1 0", {"status": "CASE WHEN gone = 1 THEN 'lost' ELSE 'done' END"})
    assert paths(results) == {"a": "1*", "b": "1"}


def test_sufficient_statistics_count_each_distinct_history():
    cohort = "id exit status x; a 1 lost 0; b 2 lost 1; c 2 done 0; d 2 done 1; e 2 lost 0; f 1 lost 1"
    statistics = run(cohort, model={"formula": "x"}).rows("sufficient_statistics")
    counts = {(row["t"], row["x"]): (row["at_risk"], row["censored"]) for row in statistics}
    assert counts == {(1, 0): (3, 1), (1, 1): (3, 1), (2, 0): (2, 1), (2, 1): (2, 1)}


@pytest.mark.parametrize("name", ["weight", "it's", 'a"b'])
def test_a_covariate_may_have_any_name(name):
    cohort = table("id exit status x; a 1 lost 0; b 1 done 0; c 1 lost 1; d 1 died 1; e 1 done 1; f 1 done 1")
    results = run(cohort.rename(columns={"x": name}), model={"formula": f"`{name}`"}, weights={})
    assert column(results, name, "risk_set") == [0, 0, 1, 1, 1, 1]
    assert column(results, "weight", "weights") == pytest.approx([0, 2, 0, 4 / 3, 4 / 3, 4 / 3])
