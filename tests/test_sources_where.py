"""`where`, numbered rows, and columns that the config compares with literals."""

import pickle
from datetime import date

import pandas as pd
import pytest

import riskset
from reading import opened, read
from riskset.config.syntax import Bound, Pattern
from riskset.errors import ConfigError, DataError

ADQS = {
    "id": ["x-1", "7", "x-2", "8", "9"],
    "PARAMCD": ["SEX", "TOTAL", "SEX", "TOTAL", "TOTAL"],
    "AVAL": ["male", "1.5", "female", "2", "3"],
    "week": [0, 1, 2, 3, 4],
}
WRITERS = {"csv": "to_csv", "parquet": "to_parquet", "xlsx": "to_excel", "dta": "to_stata"}


@pytest.fixture
def saved(tmp_path):
    def saved(columns, kind="csv"):
        frame = pd.DataFrame(columns)
        if kind == "frame":
            return frame
        getattr(frame, WRITERS[kind])(tmp_path / f"a.{kind}", **{"write_index" if kind == "dta" else "index": False})
        return tmp_path / f"a.{kind}"

    return saved


def loaded(source, roles, compared=(), numbered=None, **keys):
    with opened(source, list(roles), **keys) as table:
        table.compared += compared
        types = table.load("loaded", roles, numbered=numbered)
        return list(types.values()), table.db.connection.sql("FROM loaded").fetchall()


@pytest.mark.parametrize("kind", [*WRITERS, "frame"])
def test_dropped_rows_have_no_say_in_the_types(saved, kind):
    found = loaded(
        saved(ADQS, kind), {"id": "id", "AVAL": "time"}, numbered="n", where="paramcd = 'TOTAL' AND week < 4"
    )
    assert found == (["BIGINT", "DOUBLE", "BIGINT"], [(7, 1.5, 2), (8, 2.0, 4)])


@pytest.mark.parametrize(("kind", "place"), [("csv", "line 5 of a.csv"), ("parquet", "row 4 of a.parquet")])
def test_places_count_the_dropped_rows(saved, kind, place):
    path = saved(ADQS | {"AVAL": ["male", "1.5", "female", "high", "3"]}, kind)
    with pytest.raises(DataError, match=f"in {place}, column 'AVAL' has 'high'"):
        read(path, {"AVAL": "time"}, where="PARAMCD = 'TOTAL'")
    with opened(path, where="PARAMCD = 'TOTAL'") as source:
        source.load("loaded", {"id": "id"}, numbered="n")
        assert (source.place(2), source.parquet_files) == (place, [])


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("PARAMDC = 'OS'", "Did you mean 'PARAMCD'"),
        ("PARAMCD = OS", "single quotes: 'OS'"),
        ("PARAMCD = ", "not one SQL condition"),
        ("true) UNION (SELECT 1", "not one SQL condition"),
        ("week > 1 ORDER BY week", "not one SQL condition"),
        ("PARAMCD > 1", "PARAMCD is VARCHAR"),
        ("PARAMCD = 1", "PARAMCD is VARCHAR"),
        ("sum(week) > 1", "week is BIGINT"),
    ],
)
def test_a_bad_where_is_a_config_error(saved, where, message):
    with pytest.raises(ConfigError, match=rf"followup\.where: .*{message}") as refusal:
        read(saved(ADQS), {"id": "id"}, where=where)
    assert " Error" not in str(refusal.value)


def test_some_files_are_filtered_like_the_whole(tmp_path):
    pd.DataFrame({"id": [1], "day": ["01/31/2020"]}).to_parquet(tmp_path / "a.parquet")
    pd.DataFrame({"id": [2, 3], "day": ["01/02/2020", "02/01/2020"]}).to_parquet(tmp_path / "b.parquet")
    where = "day < '2020-01-15'"
    with opened(tmp_path, where=where) as whole, opened(tmp_path / "b.parquet", where=where) as part:
        whole.load("loaded", {"id": "id"})
        part.load("loaded", {"id": "id"}, pickle.loads(pickle.dumps(whole.readings)))
        assert part.db.connection.sql("FROM loaded").fetchall() == [(2,)]


@pytest.mark.parametrize(
    ("cells", "literal", "values"),
    [
        (["250.1", "250.10"], "250.10", ["250.1", "250.10"]),
        (["250.1", "401.9"], "250.10", ["250.1", "401.9"]),
        (["250.1"] * 3000 + ["250.10"], "250.1", ["250.1", "250.10"]),
        (["250", "401", "V10"], "250", ["401", "V10"]),
        (["250", "401"], "V10", ["250", "401"]),
        (["250", "401"], Pattern("250"), ["250", "401"]),
        (["0.5", "10"], "10", [0.5, 10]),
        (["64", "70"], Bound("65"), [64, 70]),
        (["2020-01-31", "01feb2020"], Bound("2020-01-01"), [date(2020, 1, 31), date(2020, 2, 1)]),
        (["true", "false"], "true", [True, False]),
    ],
)
def test_a_column_compared_with_text_is_text_where_that_matters(saved, cells, literal, values):
    assert [row[0] for row in loaded(saved({"dx": cells}), {"dx": "value"}, [("DX", literal)])[1][-2:]] == values


def test_a_quoted_bound_that_reads_two_ways_is_refused(saved):
    path = saved({"id": [1, 2, 3], "age": [7, 70, 100]})
    with pytest.raises(DataError, match=r"remove the quotes.*text_columns"):
        read(path, {"id": "id"}, where="age > '65'")
    assert read(path, {"id": "id"}, where="age > '65'", text_columns="age")[1] == [(1,), (2,)]


@pytest.mark.parametrize("where", ["dx = '250.10'", "dx LIKE '%0'", "right(dx, 2) = '10'"])
def test_where_compares_codes_as_written(saved, where):
    assert read(saved({"id": [1, 2], "dx": ["250.1", "250.10"]}), {"id": "id"}, where=where)[1] == [(2,)]


@pytest.fixture
def labelled(tmp_path):
    labels = {"arm": {2: "active", 1: "placebo", 9: "N/A"}, "visits": {99: "many"}}
    pd.DataFrame({"arm": [2, 1, 9], "visits": [3, 99, 4]}).to_stata(tmp_path / "a.dta", value_labels=labels)
    return tmp_path / "a.dta"


@pytest.mark.parametrize(
    ("column", "role", "literals", "type_", "values"),
    [
        ("arm", "value", [], "ENUM('placebo', 'active')", ["active", "placebo", None]),
        ("arm", "value", ["placebo"], "ENUM('placebo', 'active')", ["active", "placebo", None]),
        ("arm", "value", [1.0], "BIGINT", [2, 1, 9]),
        ("visits", "value", [], "BIGINT", [3, 99, 4]),
        ("visits", "value", ["many"], "ENUM('many', '3', '4')", ["3", "many", "4"]),
        ("arm", "status", ["Active", 1.0], "VARCHAR", ["active", "1", None]),
        ("arm", "status", [1.0, 2.0, 9.0], "BIGINT", [2, 1, 9]),
    ],
)
def test_labelled_values_are_read_as_the_config_names_them(labelled, column, role, literals, type_, values):
    found = loaded(labelled, {column: role}, [(column, one) for one in literals])
    assert found == ([type_], [(value,) for value in values])


def test_a_code_in_where_leaves_the_labels_of_the_rest(labelled):
    assert read(labelled, {"arm": "value"}, where="arm < 9")[1] == [("active",), ("placebo",)]


def test_codes_and_labels_cannot_be_mixed(labelled):
    with pytest.raises(ConfigError, match="code 1 and with the label 'active'"):
        loaded(labelled, {"arm": "value"}, [("arm", 1.0), ("arm", "active")])


@pytest.mark.parametrize("kind", ["csv", "xlsx"])
def test_each_part_of_a_condition_is_judged_on_the_rows_left_by_those_before(saved, kind):
    where = "PARAMCD = 'TOTAL' AND AVAL > 1.5 AND id LIKE '_'"
    assert read(saved(ADQS, kind), {"id": "id"}, where=where)[1] == [(8,), (9,)]
    with pytest.raises(DataError, match=r"(line|row) 5 of .*'high'"):
        read(saved(ADQS | {"AVAL": ["male", "1.5", "female", "high", "3"]}, kind), {"id": "id"}, where=where)


def test_an_empty_column_compares_with_anything(saved):
    path = saved({"id": [1], "died": [None]})
    assert read(path, {"id": "id"}, where="died IS NULL OR died > DATE '2020-01-01'")[1] == [(1,)]


def test_a_table_without_rows_is_told_why(saved, tmp_path):
    followup = {"source": saved({"id": [1], "day": ["2020-01-31"], "status": ["lost"]}), "id": "id", "status": "status"}
    config = {"followup": followup | {"exit": "dayofyear(day)", "censored": "lost"}, "intervals": {"width": 1}}
    (empty := tmp_path / "empty.csv").write_text("id,day,status,x\n")
    for change, message in [
        ({"followup": config["followup"] | {"where": "status = 'Lost'"}}, r"where keeps no rows of a\.csv"),
        ({"followup": config["followup"] | {"source": empty}}, r"empty\.csv has no rows, only a header"),
        ({"measurements": [{"source": empty, "id": "id", "time": "day", "columns": "x"}]}, "only a header"),
    ]:
        with pytest.raises(DataError, match=message):
            riskset.run(config | change)
