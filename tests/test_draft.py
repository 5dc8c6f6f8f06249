"""A new results file has its spells written as they are built."""

import pandas as pd
import pytest

import riskset
from publishing import execute, query
from reference.effects import config_of, months
from reference.examples import dated, study, table
from riskset import ModelError, pipeline

PEOPLE = "id exit status; a 4 done; b 2 lost; c 3 lost; d 2 died"
LABS = "id day lab; a 0 5; a 2 3; b 0 1; c 0 4; d 0 2"
SPELLS = "FROM _riskset.spells ORDER BY id, first_t"


def measured():
    return study(PEOPLE, measurements=[dated(LABS)], model={"formula": "lab", "baseline": "1", "link": "exponential"})


@pytest.mark.parametrize("make", [measured, lambda: config_of(months(1), "per_protocol", "event_first")])
def test_a_first_run_stores_what_a_later_one_does(make, tmp_path):
    found = []
    for _ in range(2):
        output = riskset.run(make(), output=tmp_path / "results.duckdb").path
        columns = query(
            output, "SELECT schema_name, table_name, column_name, comment FROM duckdb_columns() ORDER BY ALL"
        )
        found.append((columns, query(output, SPELLS)))
    assert found[0] == found[1]
    assert query(output, "SELECT count(*) FROM runs") == [(2,)]


@pytest.mark.parametrize("moment", ["enforce", "_take_place"])
def test_a_file_that_appears_meanwhile_keeps_its_tables(moment, tmp_path, monkeypatch):
    output, home = tmp_path / "results.duckdb", riskset.store.publish if moment == "_take_place" else pipeline
    original = getattr(home, moment)

    def after_another(*arguments):
        execute(output, "CREATE TABLE mine AS SELECT 42")
        return original(*arguments)

    monkeypatch.setattr(home, moment, after_another)
    riskset.run(measured(), output=output)
    assert query(output, "SELECT (FROM mine), count(*), sum(lab) FROM risk_set") == [(42, 11, 34)]
    assert [file.name for file in tmp_path.iterdir()] == ["results.duckdb"]


def test_a_run_that_fails_after_building_leaves_nothing(tmp_path):
    people = table(PEOPLE).assign(x=[1.5, 2, 3, 4], twice=[3, 4, 6, 8])
    with pytest.raises(ModelError):
        riskset.run(study(people, model={"formula": "x + twice"}), output=tmp_path / "new" / "er" / "results.duckdb")
    assert list(tmp_path.iterdir()) == []


def test_no_origin_is_left_in_the_files_bytes(tmp_path):
    origin = pd.Timestamp("2011-03-17")
    people = table(PEOPLE).assign(origin=origin, exit=lambda own: origin + pd.to_timedelta(own.exit * 30, "D"))
    labs = table(LABS).assign(day=lambda own: origin + pd.to_timedelta(own.day, "D"))
    config = study(people, {"exit_inclusive": False}, measurements=[dated(labs)], intervals={"width": "1 month"})
    results = riskset.run(config, output=tmp_path / "results.duckdb")
    assert (origin.value // 1000).to_bytes(8, "little") not in results.path.read_bytes()
