"""Many look-back windows on one table, and histories that read the past without a spell for every interval."""

import duckdb
import pandas as pd
import pytest

import riskset
from reference.agreement import check_risk_set
from reference.examples import column, dated, estimates, refused, run, study, table
from reference.risk_sets import people_of, person_periods
from reference.studies import config_of, drawn
from riskset import ConfigError, DataError

PEOPLE = "id exit status; a 4 done; b 2 lost"
CLAIMS = "id day dx; a 0 E11.9; a 1 E10; a 1 I50; a 2 NA; b -1 I50.1; b 0.5 E11.9; c 0 E10"
TIME_ONLY = {"formula": "1", "baseline": "1", "link": "logit", "causes": "one", "numerator": None, "answered": True}


def of_a(results, name):
    return column(results, name, "risk_set", id="a")


def stored_spells(results):
    with duckdb.connect(results.path, read_only=True) as db:
        [(schema,)] = db.sql("SELECT schema_name FROM duckdb_tables() WHERE table_name = 'histories'").fetchall()
        return db.sql(f"SELECT first_t, last_t FROM {schema}.spells WHERE id = 'a' ORDER BY first_t").fetchall()


@pytest.mark.parametrize(("layout", "grid", "parts"), [("people", "days", 1), ("spans", "whole", 2)])
def test_shared_windows_and_lags_of_lags_agree_with_the_reference(layout, grid, parts):
    fixed = {"history": "max(lab) OVER past", "aggregate": "count", "gaps": "uninformative", "people": 8}
    config = config_of(
        drawn(1, layout=layout, grid=grid, rich=True, resources=(("parts", parts),), **fixed, **TIME_ONLY)
    )
    check_risk_set(riskset.run(config), config, person_periods(people_of(config)))


def test_each_makes_a_window_for_a_code_or_a_group():
    claims = table(CLAIMS)
    records = {
        "dx": dated(claims, window=2, each={"column": "dx", "prefixes": {"diabetes": ["E10", "E11"], "heart": "I50"}}),
        "code": dated(claims, aggregate="since_last", each={"column": "dx", "values": ["E11.9", "I50"]}),
    }
    results = run(PEOPLE, records=records)
    assert of_a(results, "dx_diabetes") == [1, 2, 1, 0]
    assert of_a(results, "dx_heart") == [0, 1, 1, 0]
    assert of_a(results, "code_E11.9") == [0, 1, 2, 3]
    assert of_a(results, "code_I50") == [None, 0, 1, 2]
    assert column(results, "dx_heart", "risk_set", id="b") == [1, 0]
    assert column(results, "code_I50", "risk_set", id="b") == [None, None]


@pytest.mark.parametrize("aggregate", ["any", "count"])
def test_neighbours_in_a_lane_stay_apart(aggregate):
    """Code k is recorded k % 4 times at time k % 3, and the 70 codes fill several lanes."""
    claims = pd.DataFrame([("a", k % 3, k) for k in range(70) for _ in range(k % 4)], columns=["id", "day", "dx"])
    entry = dated(claims, aggregate=aggregate, window=1, each={"column": "dx", "values": list(range(70))})
    rows = run(PEOPLE, records={"dx": entry}).pandas("risk_set").query("id == 'a'").sort_values("t")
    for k in range(70):
        count = min(k % 4, 1) if aggregate == "any" else k % 4
        assert rows[f"dx_{k}"].tolist() == [count * (start == k % 3) for start in range(4)]


def test_an_entrys_name_stands_for_its_windows_in_a_formula(tmp_path):
    config = riskset.simulate("windows", tmp_path, people=400)
    few = ["records.dx.each.prefixes=[D00, D01, D02]", "model.baseline=1"]
    short, written = (
        estimates(riskset.run(config, overrides=[*few, f"model.formula={formula}"]))
        for formula in ("dx - dx_D01", "dx_D00 + dx_D02")
    )
    assert list(short) == ["intercept", "dx_D00", "dx_D02"]
    assert short == pytest.approx(written)


def test_a_where_may_drop_what_the_others_cannot_read(tmp_path):
    """Over all rows the result is text, and '5.4' = 5 would hold."""
    words = "".join(f"a,0,note,word{k}\n" for k in range(9))
    (labs := tmp_path / "labs.csv").write_text(f"id,day,test,result\na,0,dose,5.4\na,1,dose,5\n{words}")
    records = {
        "fives": dated(labs, where="test = 'dose' AND result = 5"),
        "notes": dated(labs, where="test = 'note' AND result = 'word1'"),
    }
    results = run(PEOPLE, records=records)
    assert (of_a(results, "fives"), of_a(results, "notes")) == ([0, 1, 1, 1], [1, 1, 1, 1])


def test_only_the_entry_that_takes_a_bad_row_is_blamed():
    claims = table("id day dx; a 0 E10; a NA Z00; b NA I50")
    records = {name: dated(claims, where=f"dx = '{name}'") for name in ("E10", "I50")}
    message = refused(DataError, study(PEOPLE, records=records), "records.I50: 1 row with no id", "row 3")
    assert "E10" not in message


@pytest.mark.parametrize(
    ("each", "formula", "words"),
    [
        ({"column": "dx"}, "1", "either values or prefixes"),
        ({"column": "dx", "values": [250.1]}, "1", "in quotes"),
        ({"column": "dx", "prefixes": {"none": []}}, "1", "a code is missing"),
        ({"column": "dz", "values": ["E10"]}, "1", "records.claim.each.column"),
        ({"column": "day", "values": ["E10"]}, "1", "do not fit"),
        ({"column": "dx", "values": ["E10", "e10"]}, "1", "defined twice"),
        ({"column": "dx", "values": ["E10", "I50"]}, "log(claim)", "stands for claim_E10"),
    ],
)
def test_a_wrong_each_is_explained(each, formula, words):
    refused(ConfigError, study(PEOPLE, records={"claim": dated(CLAIMS, each=each)}, model={"formula": formula}), words)


def test_a_lag_cuts_a_spell_only_until_it_has_followed_a_change():
    labs = dated("id day lab; a 0 5; a 5 3; b 0 1")
    history = {"lowest": "min(lab) OVER past", "before": "lag(lowest) OVER past", "earlier": "lag(before) OVER past"}
    results = run("id exit status; a 10 done; b 2 lost", measurements=[labs], history=history)
    assert of_a(results, "earlier") == [None, None, 5, 5, 5, 5, 5, 3, 3, 3]
    assert stored_spells(results) == [(1, 1), (2, 2), (3, 5), (6, 6), (7, 7), (8, 10)]


def test_the_smallest_two_count_every_interval():
    history = {"second": "(min(lab, 2) OVER past)[2]"}
    results = run(PEOPLE, measurements=[dated("id day lab; a 0 5; b 0 1")], history=history)
    assert of_a(results, "second") == [None, 5, 5, 5]
