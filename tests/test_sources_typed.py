"""Sources that declare their types: Parquet, DuckDB, queries and tables in memory."""

import json
import pickle
import subprocess
import sys
from datetime import date, datetime

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pydantic import ValidationError

from reading import COHORT, fingerprint, opened, read
from riskset.config.source import Sourced
from riskset.errors import ConfigError, DataError, RisksetError
from riskset.store.runs import _storable

COLUMNS = {"id": [1, 2], "exit": [0.5, 12.0], "status": ["lost", "done"]}
TABLE = (["BIGINT", "DOUBLE", "VARCHAR"], [(1, 0.5, "lost"), (2, 12.0, "done")])
SELECT = "FROM (VALUES (1::BIGINT, 0.5::DOUBLE, 'lost'), (2, 12, 'done')) AS cohort(id, exit, status)"
UUID = "00000000-0000-0000-0000-00000000000a"


@pytest.fixture
def parquet(tmp_path):
    def parquet(select, name="x.parquet", options=""):
        duckdb.connect().execute(f"COPY ({select}) TO ? (FORMAT parquet{options})", [str(tmp_path / name)])
        return tmp_path / name

    return parquet


@pytest.fixture
def database(tmp_path):
    with duckdb.connect(tmp_path / "study.duckdb") as connection:
        connection.execute(f'CREATE TABLE cohort AS {SELECT}; CREATE SCHEMA raw; CREATE VIEW raw."A.b" AS FROM cohort')
    return tmp_path / "study.duckdb"


@pytest.mark.parametrize(
    ("role", "cell", "type_", "value"),
    [
        ("id", "7::DOUBLE", "BIGINT", 7),
        ("id", "'NaN'::DOUBLE", "BIGINT", None),
        ("id", "1234567890123456789::DECIMAL(22, 2)", "BIGINT", 1234567890123456789),
        ("id", "18446744073709551615::UBIGINT", "VARCHAR", "18446744073709551615"),
        ("id", "' 7'", "BIGINT", 7),
        ("id", "'007'", "VARCHAR", "007"),
        ("id", f"'{UUID}'::UUID", "VARCHAR", UUID),
        ("time", "0.3::FLOAT", "DOUBLE", 0.3),
        ("time", "0.3::DECIMAL(30, 20)", "DOUBLE", 0.3),
        ("time", "'31JAN2020'", "DATE", date(2020, 1, 31)),
        ("time", "'2.5'", "DOUBLE", 2.5),
        ("time", "20200131", "DATE", date(2020, 1, 31)),
        ("time", "INTERVAL 36 HOURS", "DOUBLE", 1.5),
        ("time", "TIMESTAMPTZ '2020-01-31 23:00:00-05'", "TIMESTAMP", datetime(2020, 2, 1, 4)),
        ("time", "TIMESTAMP_NS '2020-01-31 23:00:00'", "TIMESTAMP", datetime(2020, 1, 31, 23)),
        ("value", "1.25::DECIMAL(4, 2)", "DOUBLE", 1.25),
        ("value", "'1'", "VARCHAR", "1"),
        ("value", "'NA'", "VARCHAR", None),
        ("value", "'2020-01-31'", "DATE", date(2020, 1, 31)),
        ("value", "true", "BOOLEAN", True),
    ],
)
def test_declared_types(parquet, role, cell, type_, value):
    assert read(parquet(f"SELECT {cell} AS x"), {"x": role}) == ([type_], [(value,)])


@pytest.mark.parametrize(
    ("role", "cell", "message"),
    [
        ("id", "pow(2, 53) + i", "row 1 of x.parquet.*run together"),
        ("id", "(16777216 + i)::FLOAT", "run together"),
        ("id", "i / 2", "row 2 of x.parquet"),
        ("time", "if(i = 4000, 'soon', '2020-01-31')", "row 4001 of x.parquet.*'soon'"),
        ("time", "true", "numbers or dates"),
        ("value", "[i]", "one value a cell"),
        ("value", "if(i = 9, 'high', i::VARCHAR)", "row 10 of x.parquet.*'high'"),
    ],
)
def test_unusable_cells_are_named(parquet, role, cell, message):
    with pytest.raises(DataError, match=message):
        read(parquet(f"SELECT {cell} AS x FROM range(5000) t(i)"), {"x": role})


def test_missing_codes_apply_to_declared_numbers(parquet):
    path = parquet("SELECT unnest([-9, 3]) AS x")
    assert read(path, {"x": "value"}, missing_values=[-9])[1] == [(None,), (3,)]


def test_parquet_is_not_copied(parquet):
    with opened(parquet(SELECT)) as source:
        source.load("loaded", COHORT)
        assert source.db.connection.sql("FROM duckdb_tables()").fetchall() == []


def test_files_with_different_types_are_widened(parquet, tmp_path):
    parquet("SELECT 1 AS id, 12 AS exit, 'lost' AS status, 5 AS x, 1 AS y", "a.parquet")
    parquet("SELECT 'done' AS status, 0.5::DOUBLE AS Exit, '2' AS id, '6.5' AS x", "b[1].parquet")
    assert read(tmp_path, {**COHORT, "x": "value"})[1] == [(1, 12, "lost", 5), (2, 0.5, "done", 6.5)]
    with pytest.raises(DataError, match=r"b\[1\].parquet has no column 'y'"):
        read(tmp_path, {"y": "value"})


def test_partition_columns_survive_in_a_list_of_some_files(parquet):
    folder = parquet(
        "SELECT i AS id, 2020 + i AS year, '0' || i AS site FROM range(2) t(i)", "parts", ", PARTITION_BY (year, site)"
    )
    with opened(folder) as source:
        some = pickle.loads(pickle.dumps(source.spec.model_copy(update={"source": source.parquet_files[1:]})))
        assert source.place(2) == "row 1 of year=2021/site=01/data_0.parquet"
    assert read(some.source, {"id": "id", "year": "value", "site": "value"})[1] == [(1, 2021, "01")]


def test_some_files_can_be_read_like_the_whole(parquet, tmp_path):
    parquet("SELECT 'a' AS id, '01/31/2020' AS day", "a.parquet")
    last, roles = parquet("SELECT '7' AS id, '01/02/2020' AS day", "b.parquet"), {"id": "id", "day": "time"}
    with opened(tmp_path) as whole, opened(last) as part:
        whole.load("loaded", roles)
        part.load("loaded", roles, pickle.loads(pickle.dumps(whole.readings)))
        assert part.db.connection.sql("FROM loaded").fetchall() == [("7", date(2020, 1, 2))]


def test_dates_are_found_below_many_blanks(parquet):
    path = parquet("SELECT if(i = 4999, '2020-01-31', NULL) AS x FROM range(5000) t(i)")
    assert read(path, {"x": "value"})[1][-1] == (date(2020, 1, 31),)


def test_a_folder_name_does_not_replace_a_stored_column(parquet, tmp_path):
    (tmp_path / "exit=9").mkdir()
    assert read(parquet(SELECT, "exit=9/x.parquet")) == TABLE


def test_a_damaged_parquet_file_is_a_data_error(parquet):
    path = parquet(SELECT)
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(DataError, match="cannot be read as Parquet"):
        read(path)


@pytest.mark.parametrize(
    "relation", [{"table": "Cohort"}, {"table": 'raw."A.b"'}, {"query": "SELECT * FROM cohort; -- all"}]
)
def test_a_database_is_read_and_let_go(database, relation):
    with opened({"database": database.name, **relation}, folder=database.parent) as source:
        source.load("loaded", COHORT)
        script = "import duckdb, sys; duckdb.connect(sys.argv[1]).execute('DELETE FROM cohort')"
        subprocess.run([sys.executable, "-c", script, database], check=True)
        assert source.db.connection.sql("FROM loaded").fetchall() == TABLE[1]


def test_a_table_s_fingerprint_follows_only_that_table(database):
    def after(statement):
        with duckdb.connect(database) as connection:
            connection.execute(statement)
        return fingerprint({"database": database, "table": "cohort"})

    assert after("SELECT 1") == after("CREATE TABLE results AS SELECT 1") != after("UPDATE cohort SET id = 3 - id")


def test_mistakes_in_a_relation(database, tmp_path):
    with pytest.raises(ConfigError, match="Did you mean 'cohort'"):
        read({"database": database, "table": "cohorts"})
    with pytest.raises(ConfigError, match=r"followup\.source.*nothing"):
        read({"database": database, "query": "SELECT nothing FROM cohort"})
    with pytest.raises(DataError, match="no database"):
        read({"database": tmp_path / "absent.duckdb", "table": "cohort"})
    with pytest.raises(DataError, match=r"absent\.csv"):
        read({"query": "FROM 'absent.csv'"}, folder=tmp_path)


@pytest.mark.parametrize(
    "query",
    [
        "DROP TABLE cohort",
        "SELECT 1; SELECT 2",
        "COPY cohort TO 'x.csv'",
        "WITH d AS (DELETE FROM t RETURNING *) FROM d",
    ],
)
def test_a_query_only_reads(query):
    with pytest.raises(ValidationError, match="one SELECT"):
        Sourced(source={"query": query})


def test_a_query_runs_once():
    with opened({"query": "SELECT random() AS x"}) as source:
        source.load("loaded", {"x": "value"})
        source.load("again", {"x": "value"})
        assert source.db.connection.sql("FROM loaded INTERSECT FROM again").shape[0] == 1


@pytest.mark.parametrize(
    "query",
    [
        "SELECT 'é' AS accent, a.* FROM 'a.csv' WHERE status <> 'a.csv'",
        'SELECT b.* FROM "a.csv" AS b',
        "FROM read_csv(['a.csv'], delim = ',')",
        "FROM read_csv('*.csv')",
    ],
)
def test_files_in_a_query_count_from_the_config_s_folder(tmp_path, monkeypatch, query):
    folder = tmp_path / "it's [here]"
    folder.mkdir()
    (folder / "a.csv").write_text("id,exit,status\n1,0.5,lost\n2,12,done\n")
    (tmp_path / "a.csv").write_text("id,exit,status\n9,9,wrong\n")
    monkeypatch.chdir(tmp_path)
    assert read({"query": query}, folder=folder) == TABLE
    spec = Sourced.model_validate({"source": {"query": query}}, context={"folder": folder})
    assert spec.input_files() == Sourced.model_validate(spec.model_dump()).input_files() == [folder / "a.csv"]


def test_a_csv_in_a_query_is_neither_rounded_nor_guessed_at(tmp_path):
    (tmp_path / "a.csv").write_text("x,day\n" + "1,01/02/2020\n" * 30_000 + "NA,01/02/2020\n1.5,01/02/2020\n")
    source = {"query": "FROM 'a.csv'"}
    assert read(source, {"x": "value"}, folder=tmp_path)[1][-2:] == [(None,), (1.5,)]
    with pytest.raises(DataError, match="date_format"):
        read(source, {"day": "time"}, folder=tmp_path)
    assert read(source, {"day": "time"}, folder=tmp_path, date_format="%m/%d/%Y")[1][0] == (date(2020, 1, 2),)


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table, lambda c: pd.DataFrame(c).set_index("id")])
def test_tables_in_memory(make):
    assert read(make(COLUMNS)) == TABLE
    assert (
        fingerprint(make(COLUMNS)) == fingerprint(make(COLUMNS)) != fingerprint(make({**COLUMNS, "exit": [12.0, 0.5]}))
    )


def test_what_pandas_columns_hold():
    frame = pd.DataFrame(
        {
            "id": [1.0, 2.0],
            "site": pd.Categorical(["a", None]),
            "mixed": [1.5, "NA"],
            "days": pd.to_timedelta([1, 36], unit="h") * 24,
            "when": pd.to_datetime(["2020-01-31 23:00", None]).tz_localize("America/New_York"),
            "nothing": [None, None],
            "unused": [object(), {"a": 1}],
        }
    )
    roles = {"id": "id", "site": "value", "mixed": "value", "days": "time", "when": "time", "nothing": "value"}
    assert read(frame, roles)[1] == [(1, "a", 1.5, 1, datetime(2020, 1, 31, 23), None), (2, None, None, 36, None, None)]


@pytest.mark.parametrize(
    ("frame", "level"),
    [
        (pd.DataFrame({"x": pd.Categorical([3, None])}), "3"),
        (pd.DataFrame({"x": pd.cut([45, 99], [40, 60])}), "(40, 60]"),
        (pl.DataFrame({"x": pl.Series(["b", None], dtype=pl.Enum(["a", "b"]))}), "b"),
        (pa.table({"x": pa.array([3, None]).dictionary_encode()}), "3"),
    ],
)
def test_declared_categories_are_text(frame, level):
    assert read(frame, {"x": "value"})[1] == [(level,), (None,)]


def test_a_stored_config_holds_neither_data_nor_a_password():
    def stored(source):
        return json.dumps(_storable(Sourced(source=source)))

    assert "<DataFrame>" in stored(pd.DataFrame(COLUMNS))
    assert "lost" not in stored(pd.DataFrame(COLUMNS))
    server = {"database": "postgresql://me:opensesame@localhost/study", "table": "cohort"}
    assert "localhost/study" in stored(server)
    assert "opensesame" not in stored(server) + repr(Sourced(source=server))


def test_a_missing_extra_gives_the_command(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "fastexcel", None)
    (tmp_path / "a.xlsx").touch()
    with pytest.raises(RisksetError, match=r'pip install "\.\[excel\]"'):
        read(tmp_path / "a.xlsx")


MIDNIGHTS = [datetime(2021, 3, 1), datetime(2021, 4, 1)]  # The clocks in Berlin went forward between them.


@pytest.mark.parametrize("zone", ["Europe/Berlin", "-03:30"])
@pytest.mark.parametrize("kind", ["pandas", "polars", "arrow", "parquet", "objects"])
def test_zoned_times_follow_their_own_calendar(tmp_path, zone, kind):
    frame = pd.DataFrame({"x": pd.DatetimeIndex(MIDNIGHTS).tz_localize("Europe/Berlin" if kind == "polars" else zone)})
    frame.to_parquet(tmp_path / "a.parquet")
    objects = pd.DataFrame({"x": [datetime.fromisoformat(time.isoformat()) for time in frame["x"]]}, dtype=object)
    sources = {"pandas": frame, "arrow": pa.table(frame), "parquet": tmp_path / "a.parquet", "objects": objects}
    source = pl.from_pandas(frame) if kind == "polars" else sources[kind]
    assert read(source, {"x": "time"})[1] == [(time,) for time in MIDNIGHTS]


def test_an_instant_takes_the_zone_that_is_given(parquet):
    path = parquet("SELECT TIMESTAMPTZ '2021-03-31 22:00:00+00' AS x")
    assert read(path, {"x": "time"}, time_zone="Europe/Berlin")[1] == [(MIDNIGHTS[1],)]


def test_periods_and_durations_are_no_integers(tmp_path):
    months, quarters = pd.PeriodIndex(["2020-02", None], freq="M"), pd.PeriodIndex(["2020Q3", "1969Q4"], freq="Q")
    frame = pd.DataFrame({"month": months, "quarter": quarters, "days": pd.to_timedelta([36, 48], unit="h")})
    frame.to_parquet(tmp_path / "a.parquet")
    for source in (frame, pa.table(frame), tmp_path / "a.parquet"):
        rows = read(source, dict.fromkeys(frame.columns, "time"))[1]
        assert rows == [(date(2020, 2, 1), date(2020, 7, 1), 1.5), (None, date(1969, 10, 1), 2)]


def test_single_precision_is_the_decimal_that_was_typed(parquet):
    path = parquet("SELECT unnest([25.3, 25.2])::FLOAT AS bmi")
    assert read(path, {"bmi": "value"}, where="bmi >= 25.3")[1] == [(25.3,)]


@pytest.mark.parametrize(
    "source",
    [
        pd.DataFrame({"x": pd.Categorical(["high", "NA", " low"], [" low", "NA", "high"], ordered=True)}),
        pl.DataFrame({"x": pl.Series(["high", "NA", "low"], dtype=pl.Enum(["low", "NA", "high"]))}),
        pa.table({"x": pa.DictionaryArray.from_arrays([1, None, 0], ["low", "high"], ordered=True)}),
        {"query": "SELECT unnest(['high', NULL, 'low'])::ENUM('low', 'high') AS x"},
    ],
)
def test_categories_keep_their_order(source):
    assert read(source, {"x": "value"}) == (["ENUM('low', 'high')"], [("high",), (None,), ("low",)])


def test_a_database_s_own_enum_outlives_the_connection(database):
    with duckdb.connect(database) as connection:
        connection.execute("CREATE TYPE arm AS ENUM ('b', 'a'); CREATE TABLE arms AS SELECT 'a'::arm AS x")
    assert read({"database": database, "table": "arms"}, {"x": "value"}) == (["ENUM('b', 'a')"], [("a",)])


def test_categories_that_are_numbers_compare_as_numbers():
    frame = pd.DataFrame({"stage": pd.Categorical([10, 2, 1])})
    assert read(frame, {"stage": "value"}, where="stage >= 2") == (["ENUM('1', '2', '10')"], [("10",), ("2",)])


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame(COLUMNS).assign(odd=pd.array([0.5, 1], dtype="float16"), odder=[1j, 2j]),
        pl.DataFrame(COLUMNS).with_columns(odd=pl.Series([2**100, 1], dtype=pl.Int128)),
        pl.DataFrame(COLUMNS).with_columns(odd=pl.Series([[1], [2]], dtype=pl.List(pl.Int128))),
        pa.table(
            COLUMNS | {"odd": pa.array([0.5, 1]).cast(pa.float16()), "odder": pa.array([1, 2], pa.decimal256(50))}
        ),
    ],
)
def test_an_unused_column_may_have_any_type(frame):
    assert read(frame) == TABLE


def test_one_folder_is_a_column_while_another_is_named_like_one(parquet, tmp_path):
    (tmp_path / "exit=9/site=a").mkdir(parents=True)
    parquet(SELECT, "exit=9/site=a/x.parquet")
    assert read(tmp_path / "exit=9", {"exit": "time", "site": "value"})[1] == [(0.5, "a"), (12, "a")]
