"""A file or frame in a query reads as it does as a source."""

import json
from datetime import date

import duckdb
import pandas as pd
import pyreadstat
import pytest
from pydantic import ValidationError

import riskset
from reading import COHORT, fingerprint, opened, read
from riskset.config.source import Sourced
from riskset.errors import ConfigError, DataError
from riskset.store.runs import _storable

PEOPLE = pd.DataFrame({"id": [1, 2], "exit": [0.5, 12.0], "status": ["lost", "done"]})
ROWS = [(1, 0.5, "lost"), (2, 12.0, "done")]


@pytest.fixture
def query(tmp_path):
    def query(text, roles=COHORT, tables=None, **keys):
        return read({"query": text, "tables": tables or {}}, roles, folder=tmp_path, **keys)[1]

    return query


@pytest.fixture
def save(tmp_path):
    return lambda name, content: (tmp_path / name).write_text(content)


@pytest.mark.parametrize("name", ["a.csv", "a.parquet", "a.xlsx", "a.dta", "a.xpt", "a.sav"])
def test_a_query_reads_every_kind_of_file(query, tmp_path, name):
    writers = {"csv": pd.DataFrame.to_csv, "parquet": pd.DataFrame.to_parquet, "xlsx": pd.DataFrame.to_excel}
    writers |= {"dta": pyreadstat.write_dta, "xpt": pyreadstat.write_xport, "sav": pyreadstat.write_sav}
    writers[name[2:]](PEOPLE, tmp_path / name)
    assert query(f"SELECT * FROM '{name}' WHERE a.exit > 1") == ROWS[1:]


def test_tables_have_their_own_keys(query, save, tmp_path):
    save("a.csv", "Export\n\nid;seen;dose;land\n1;01/02/2020;0,5;NA\n2;01/03/2020;1,5;DE\n")
    save("b.csv", "pid,born,kind\n1,01/02/1990,x\n1,01/02/1991,y\n")
    tables = {
        "People": PEOPLE,
        "a": {"source": "a.csv", "date_format": "%d/%m/%Y", "missing_values": []},
        "b": {"source": "b.csv", "where": "kind = 'x'"},
    }
    text = "SELECT *, born AS birth, 2 * dose AS twice FROM people JOIN a USING (id) JOIN b ON b.pid = a.id"
    roles = {"id": "id", "seen": "time", "birth": "time", "twice": "value", "land": "value"}
    rows = query(text, roles, tables, date_format="%m/%d/%Y")
    assert rows == [(1, date(2020, 2, 1), date(1990, 1, 2), 1.0, "NA")]
    spec = Sourced.model_validate({"source": {"query": text, "tables": tables}}, context={"folder": tmp_path})
    assert spec.input_files() == [tmp_path / "a.csv", tmp_path / "b.csv"]
    assert "lost" not in json.dumps(_storable(spec))


def test_a_study_joins_frames():
    source = {"query": "FROM people JOIN arms USING (id)", "tables": {"people": PEOPLE, "arms": PEOPLE[["id"]][:1]}}
    followup = {"source": source, "id": "id", "exit": "exit", "status": "status", "censored": "lost"}
    results = riskset.run({"followup": followup, "intervals": {"width": 1}})
    assert [(row["at_risk"], row["censored"]) for row in results.rows("intervals")] == [(1, 1)]


def test_a_frame_joins_a_database_s_table(tmp_path):
    with duckdb.connect(tmp_path / "a.duckdb") as connection:
        connection.execute("CREATE TABLE chosen AS SELECT 2 AS id")
    text = "FROM people JOIN chosen USING (id)"
    assert read({"database": tmp_path / "a.duckdb", "query": text, "tables": {"people": PEOPLE}})[1] == ROWS[1:]


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("FROM 'a.csv' WHERE code = 'N'", [1.5, 2, 2]),
        ("SELECT DISTINCT * FROM 'a.csv' WHERE code = 'N' ORDER BY id", [1.5, 2, 2]),
        ("SELECT x::DOUBLE * 2 AS x FROM 'a.csv' WHERE code = 'N'", [3, 4, 4]),
        ("SELECT try_cast(x AS DOUBLE) AS x FROM 'a.csv'", [1.5, 2, 2, None]),
        ("FROM 'a.csv' WHERE x <> 'high'", [1.5, 2, 2]),
        ("SELECT month(strptime(day, '%d/%m/%Y')) AS x FROM 'a.csv' LIMIT 1", [2]),
        ("SELECT count(*) AS x FROM read_csv('a.csv') AS t", [4]),
        ("SELECT id AS x FROM 'a.csv' WHERE dx = '250.10'", [2]),
        ("SELECT dx AS x FROM 'a.csv' WHERE dx IN ('250.1', '250.10')", ["250.1", "250.10"]),
        ("SELECT id AS x FROM 'a.csv' WHERE filename LIKE '%a.csv' LIMIT 1", [1]),
        ("SELECT b AS x FROM 'a.csv' AS t(a, b) WHERE a = 1", ["N"]),
        ("SELECT max(COLUMNS('^i')) AS x FROM 'a.csv'", [4]),
        ("WITH t AS (SELECT * RENAME (id AS n) FROM 'a.csv') SELECT max(n) + 1 AS x FROM t", [5]),
        ("SELECT a.id AS x FROM 'a.csv' a JOIN 'b.csv' b ON a.id = b.x", [3]),
    ],
)
def test_only_cells_that_matter_must_be_readable(query, save, text, values):
    cells = ["1,N,1.5,250.1", "2,N,2,250.10", "3,N,2,401", "4,T,high,401"]
    save("a.csv", "id,code,x,dx,day\n" + "".join(f"{row},01/02/2020\n" for row in cells))
    save("b.csv", "x\n3\n")
    assert query(text, {"x": "value"}) == [(value,) for value in values]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("FROM 'a.csv'", "line 4 of a.csv, column 'x' has 'high'"),
        ("SELECT max(x) AS x FROM 'a.csv'", "line 4 of a.csv, column 'x' has 'high'"),
        ("SELECT y + 1 AS x FROM (SELECT x AS y FROM 'a.csv')", "line 4 of a.csv, column 'x' has 'high'"),
        ("SELECT x::DOUBLE AS x FROM 'a.csv'", "line 4 of a.csv, column 'x' has 'high'"),
        ("SELECT 1 AS x FROM 'a.csv' WHERE day > '2020-01-15'", "line 2 of a.csv, column 'day'.*date_format"),
    ],
)
def test_a_bad_cell_is_named_in_its_file(query, save, text, message):
    save("a.csv", "x,day\n1,01/02/2020\n2,01/02/2020\nhigh,01/02/2020\n")
    with pytest.raises(DataError, match=message):
        query(text, {"x": "value"})


def test_ids_keep_their_identity_through_a_join(query, save):
    save("a.csv", "pid,x\n12E3,1\n12000,2\n")
    save("b.csv", "person,y\n12E3,3\n12000,4\n")
    text = "SELECT pid AS id, x, y FROM 'a.csv' JOIN 'b.csv' ON pid = person ORDER BY x"
    assert query(text, {"id": "id", "y": "value"}) == [("12E3", 3), ("12000", 4)]


@pytest.mark.parametrize("condition", ["arm < 3", "arm <> 'other'"])
def test_labels_keep_their_order_however_the_query_compares_them(tmp_path, condition):
    labels = {"arm": {1: "placebo", 2: "active", 3: "other"}}
    pd.DataFrame({"arm": [2, 3, 1]}).to_stata(tmp_path / "a.dta", value_labels=labels)
    found = read({"query": f"FROM 'a.dta' WHERE {condition}"}, {"arm": "value"}, folder=tmp_path)
    assert found == (["ENUM('placebo', 'active', 'other')"], [("active",), ("placebo",)])


@pytest.mark.parametrize(
    "table", ["'a.csv'", "read_csv('a.csv', delim = ',')", "read_parquet('a.parquet', filename = true)"]
)
def test_the_study_s_folder_replaces_no_column(tmp_path, table):
    (folder := tmp_path / "status=died").mkdir()
    PEOPLE.to_csv(folder / "a.csv")
    PEOPLE.to_parquet(folder / "a.parquet")
    assert read({"query": f"FROM {table}"}, folder=folder)[1] == ROWS


def test_the_fingerprint_follows_the_files_and_whatever_else_is_read(save, tmp_path):
    def after(name, content):
        save(name, content)
        return fingerprint({"query": "FROM 'a.csv' JOIN 'b.json' USING (id)"}, folder=tmp_path)

    save("b.json", '[{"id": 1, "y": 1}]')
    first = after("a.csv", "id,x\n1,2\n")
    assert after("a.csv", "id,x\n1,2\n") == first
    assert len({first, after("a.csv", "id,x\n1,3\n"), after("b.json", '[{"id": 1, "y": 2}]')}) == 3


def test_rows_in_no_order_are_numbered_by_their_values():
    with opened({"query": "SELECT DISTINCT (i * 7) % 5 AS x FROM range(100) t(i)"}) as source:
        source.load("loaded", {"x": "value"}, numbered="n")
        assert source.db.connection.sql("FROM loaded").fetchall() == [(x, x + 1) for x in range(5)]


def test_mistakes_are_explained(query):
    with pytest.raises(ValidationError, match="does not read 'people'"):
        query("FROM persons", tables={"people": PEOPLE})
    for text in ("SELECT status + 1 AS x FROM people", "SELECT status::INTEGER AS x FROM people"):
        with pytest.raises((ConfigError, DataError), match=r"followup\.source") as refusal:
            query(text, {"x": "value"}, {"people": PEOPLE})
        assert " Error" not in str(refusal.value)


AWKWARD = "rowid value row file_row_number filename _x given cell cells name text texts typed numbered cell_0 file 0"


@pytest.mark.parametrize("kind", ["csv", "parquet", "frame", "query"])
def test_no_column_s_name_changes_a_result(tmp_path, kind):
    names = AWKWARD.split()
    frame = pd.DataFrame({name: [f"a{n}", f" b{n}", "NA"] for n, name in enumerate(names)})
    frame.to_csv(tmp_path / "a.csv", index=False)
    frame.to_parquet(tmp_path / "a.parquet")
    source = {"frame": frame, "query": {"query": "FROM 'a.csv'"}}.get(kind, f"a.{kind}")
    with opened(source, names, folder=tmp_path, where="rowid = 'b0' AND \"row\" = 'b2'") as table:
        for used in (names, ["value"]):
            table.load(name := f"loaded_{len(used)}", dict.fromkeys(used, "value"), numbered="n")
            assert table.db.connection.sql(f"FROM {name}").fetchall() == [(*(f"b{names.index(n)}" for n in used), 2)]
        assert table.place(1).startswith("line 3" if kind == "csv" else "row 2")


def test_text_keys_join_integer_keys_only_as_they_are_spelled(query, save):
    save("b.csv", "id,y\n7,3\n")
    save("a.csv", "id\nA1\n7\n007\n")
    assert query("FROM 'a.csv' JOIN 'b.csv' USING (id)", {"y": "value"}) == [(3,)]
    save("a.csv", "id\n12\n007\n")
    with pytest.raises(DataError, match=r"a\.csv has '007' and b\.csv has 7"):
        query("FROM 'a.csv' JOIN 'b.csv' USING (id)", {"id": "id"})
    assert query("FROM 'a.csv' JOIN 'b.csv' ON a.id::BIGINT = b.id", {"id": "id", "y": "value"}) == [("007", 3)]


def test_a_whole_row_has_all_its_columns_and_an_unused_column_is_not_read(query, save):
    save("a.csv", "x,x,y\n1,2,3\n")
    assert query("FROM 'a.csv'", {"y": "value"}) == [(3,)]
    assert "lost" in query("SELECT people::VARCHAR AS x FROM people", {"x": "value"}, {"people": PEOPLE})[0][0]
