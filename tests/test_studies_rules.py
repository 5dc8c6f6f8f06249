"""The rules that claims, trials and per-protocol studies add, on a few people each."""

from datetime import date
from math import sqrt

import pandas as pd
import pytest
from pytest import approx

from reference.examples import (
    FIVE_PEOPLE,
    codes,
    column,
    dated,
    estimates,
    paths,
    refused,
    results_of,
    run,
    study,
    table,
)
from riskset.errors import DataError

GAPS = "id entry exit status; short 0 0.8 lost; short 1.2 3 done; long 0 1.5 done; long 3 4 done; whole 0 4 done"


def test_records_are_summed_up_over_the_window_that_ends_at_the_intervals_start():
    stays = "id day cost; a -2 1; a -0.5 2; a 0 4; a 1 8; a 1 8; a 1.5 16; b 0.5 32; stranger 0 64"
    records = {
        "recent": dated(stays, window=2),
        "ever": dated(stays),
        "costly": dated(stays, window=1, aggregate="any", where="cost > 4"),
        "spent": dated(stays, window=2, aggregate="sum", column="cost"),
        "since": dated(stays, aggregate="since_last"),
    }
    results = run("id exit status; a 4 lost; b 1 done", records=records)
    assert {name: column(results, name, "risk_set") for name in records} == {
        "recent": [2, 4, 3, 1, 0],
        "ever": [3, 5, 6, 6, 0],
        "costly": [0, 1, 1, 0, 0],
        "spent": [6, 22, 32, 16, 0],
        "since": [0, 0, 0.5, 1.5, None],
    }
    assert "unmatched_rows" in codes(results)


def test_a_window_in_months_follows_the_calendar():
    cohort = table("id origin exit status; a 2021-03-01 2021-04-15 lost", dates=["origin", "exit"])
    stays = table("id day; a 2021-02-01; a 2021-02-02; a 2021-03-01; a 2021-03-02", dates=["day"])
    results = run(cohort, intervals={"width": "1 month"}, records={"stays": dated(stays, window="1 month")})
    assert column(results, "stays", "risk_set") == [2, 1]


def test_records_cut_spells_only_where_their_value_changes():
    results = run("id exit status; a 100 lost", records={"stays": dated("id day; a 10; a 10", window=20)})
    assert column(results, "spells", "cohort") == [3]


def test_spans_that_end_the_day_before_the_next_must_say_what_they_mean():
    cohort = table(
        """id entry exit status; a 2020-01-01 2020-01-31 done; a 2020-02-01 2020-02-29 lost
        b 2020-01-01 2020-02-29 done; b 2020-03-01 2020-03-01 lost""",
        dates=["entry", "exit"],
    )
    origin, months = {"origin": date(2020, 1, 1)}, {"width": "1 month"}
    refused(DataError, study(cohort, origin, intervals=months), "exit_inclusive")
    assert paths(run(cohort, origin | {"exit_inclusive": True}, intervals=months)) == {"a": "1 2*", "b": "1 2 3*"}
    assert paths(run(cohort, origin | {"exit_inclusive": False}, intervals=months)) == {"a": "1 2*", "b": "1 2*"}


@pytest.mark.parametrize(
    ("setting", "short", "long"),
    [
        ({}, "1*", "1 2 4"),
        ({"gaps": "censor"}, "1*", "1 2*"),
        ({"bridge": 0.4}, "1 2 3", "1 2*"),
        ({"bridge": 0.39}, "1*", "1 2*"),
        ({"bridge": 0.4, "gaps": "uninformative"}, "1 2 3", "1 2 4"),
    ],
)
def test_gaps_are_bridged_censored_at_or_left(setting, short, long):
    results = run(GAPS, setting)
    assert paths(results) == {"short": short, "long": long, "whole": "1 2 3 4"}
    assert column(results, "gaps", "cohort") == [long == "1 2 4"]


def test_weights_across_a_gap_need_a_choice():
    refused(DataError, study(GAPS, weights={}), "gaps")
    assert column(run(GAPS, {"gaps": "uninformative"}, weights={}), "weight", "weights", id="long") == approx([1.5] * 3)


def test_a_lag_does_not_jump_a_gap_in_silence():
    history = {"before": "lag(t) OVER past"}
    results = run(GAPS, history=history)
    assert column(results, "before", "risk_set", id="long") == [None, 1, 2]
    assert "lag_across_gap" in codes(results) - codes(run(GAPS, {"gaps": "censor"}, history=history))


def test_dropout_dated_at_the_last_visit_must_say_what_it_means():
    cohort = pd.DataFrame({"id": range(20), "exit": 1, "status": "lost"})
    visits = [dated(pd.DataFrame({"id": range(20), "day": 1, "score": range(20)}))]
    refused(DataError, study(cohort, measurements=visits), "censored_exit")
    assert len(paths(run(cohort[1:], measurements=visits))) == 19
    results = run(cohort, {"censored_exit": "last_seen"}, measurements=visits)
    assert column(results, "score", "risk_set", censored=1) == list(range(20))


def attended(visits, **followup):
    followup = {"source": table(visits), "id": "id", "visit": "day", **followup}
    return {"followup": followup, "intervals": {"breaks": [0, 28, 56, 112]}, "history": {"seen": "score"}}


def test_a_visit_off_schedule_belongs_to_its_scheduled_time():
    results = results_of(
        attended(
            """id day score; stays 0 1; stays 31 2; stays 53 3; stays 110 4; leaves -1 5; leaves 26 6
            once 0 7; misses 0 8; misses 57 9"""
        )
    )
    assert paths(results) == {"stays": "1 2 3", "leaves": "1 2*", "once": "1*", "misses": "1 3*"}
    assert column(results, "seen", "risk_set") == [5, 6, 8, 9, 7, 1, 2, 3]
    assert column(results, "gaps", "cohort") == [1]


def test_a_visit_outside_the_window_is_not_attended():
    results = results_of(attended("id day score; a 0 1; a 36 2; b 0 3; b 25 4; b 29 5", visit_window=7))
    assert paths(results) == {"a": "1*", "b": "1 2*"}
    assert column(results, "seen", "risk_set", id="b") == [3, 5]


def test_the_status_of_visits_is_read_on_the_last():
    visits = "id day score end; a 0 1 died; a 28 2 died; b 0 3 lost; b 28 4 lost"
    results = results_of(attended(visits, status="end", censored=["lost"], event=["died"]))
    assert paths(results) == {"a": "1 2", "b": "1 2*"}
    assert column(results, "events", "intervals") == [0, 1]


def test_a_rule_censors_at_the_end_of_the_interval_before_it_holds():
    results = run(
        """id period status treated; stops 1 done 1; stops 2 done 1; stops 3 lost 0; never 1 done 0
        stays 1 done 1; stays 2 done 1; stays 3 done 1; dies 1 done 1; dies 2 died 1; leaves 1 lost 1""",
        causes={"dropout": {"censored": ["lost"]}, "stopping": {"rule": "treated = 0"}},
        weights={},
    )
    assert paths(results) == {"stops": "1 2*", "stays": "1 2 3", "dies": "1 2", "leaves": "1*"}
    assert column(results, "hazard", "model_hazards", model="stopping", t=2) == approx([1 / 2, 1 / 2])
    assert column(results, "weight", "weights", id="stays") == approx([4 / 3, 8 / 3, 8 / 3])
    assert sum(column(results, "people", "exclusions")) == 1
    # The death in interval 2 came before anyone stopped, so all three were at risk of it.
    assert column(results, "risk", "survival") == approx([0, 1 / 3, 1 / 3])


def test_a_rule_can_read_a_measurements_age():
    results = run(
        "id exit status; lapses 5 done; attends 5 done",
        measurements=[dated("id day score; lapses 0 1; lapses 1 1; attends 0 1; attends 1.5 1; attends 3 1")],
        causes={"dropout": {"censored": ["lost"]}, "missed": {"rule": "score_age >= 2"}},
    )
    assert paths(results) == {"lapses": "1 2 3*", "attends": "1 2 3 4 5"}


def test_rows_that_are_not_eligible_have_hazard_zero_in_the_model_but_not_in_the_numerator():
    cohort = "id exit status due; a 1 lost 1; b 1 done 1; c 1 done 0; d 1 done 1"
    results = run(cohort, model={"eligible": "due = 1"}, weights={})
    assert column(results, "hazard", "hazards") == approx([1 / 3, 1 / 3, 0, 1 / 3])
    assert column(results, "stabilized", "weights") == approx([0, 3 / 4 * 3 / 2, 3 / 4, 3 / 4 * 3 / 2])
    assert column(results, "n_rows", "fit") == [3]
    refused(DataError, study(cohort.replace("a 1 lost 1", "p17 1 lost 0"), model={"eligible": "due = 1"}), "p17")


@pytest.mark.parametrize("parts", [1, 3])
def test_cloning_everyone_leaves_the_clustered_error_as_it_was(parts):
    people = table(FIVE_PEOPLE).assign(person=lambda c: c.id)
    clones = pd.concat([people, people.assign(id=people.id + "2")])
    results = run(clones, {"cluster": "person"}, resources={"parts": parts, "batch_rows": 1})
    assert estimates(results, "std_error")["t[1]"] == approx(1.25)
    assert estimates(results, "std_error_model")["t[1]"] == approx(sqrt(1.25 / 2))
    assert column(results, "n_clusters", "fit") == [5]


def test_entry_exit_and_origin_take_expressions():
    cohort = table(
        """id diagnosed moved closed status; a 2020-01-01 2020-01-25 2020-03-01 lost
        b 2020-02-01 2020-04-01 2020-03-05 done""",
        dates=["diagnosed", "moved", "closed"],
    )
    times = {"origin": "diagnosed + 2", "entry": "diagnosed + 12", "exit": "least(moved, closed)"}
    assert paths(run(cohort, times, intervals={"width": "10 days"})) == {"a": "2 3*", "b": "2 3 4"}


def test_as_of_ends_follow_up_and_hides_what_came_later():
    results = run(
        "id entry exit status; a 0 2 lost; b 0 2.6 lost; open 0 NA done; later 3 5 lost; c 0 1 done; c 1 9 died",
        as_of=2.5,
        measurements=[dated("id day x; a 0 1; b 4 1; b 4 2")],
    )
    assert paths(results) == {"a": "1 2*", "b": "1 2 3", "open": "1 2 3", "c": "1 2 3"}
    assert column(results, "events", "cohort") == [0]
