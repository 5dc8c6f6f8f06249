"""Reading results from Python, and writing them to files."""

import csv
import gc
import gzip
import stat
from concurrent.futures import ThreadPoolExecutor

import pyarrow.parquet as pq
import pytest

import riskset
from publishing import database, execute, publish_to, study
from riskset.config.quoting import literal
from riskset.errors import ConfigError, RisksetError
from riskset.store.export import export


@pytest.fixture
def results(tmp_path):
    publish_to(study(tmp_path / "results.duckdb"))
    return riskset.open(tmp_path / "results.duckdb")


def test_tables_come_as_pandas_arrow_and_rows(results):
    assert results.coefficients["term"].tolist() == ["t[1]", "âge", "=x"]
    assert results.arrow("risk_set").to_pylist() == results.rows("risk_set")
    assert results.query("SELECT sum(t) AS total FROM risk_set;")["total"].tolist() == [9]
    assert "3 people, 6 rows" in repr(results)
    assert "âge" in results._repr_html_()


def test_no_connection_stays_open_and_a_query_changes_nothing(results):
    with pytest.raises(RisksetError, match="read-only"):
        results.query("DROP TABLE runs")
    execute(results.path, "DROP TABLE findings")
    assert "findings" not in results.tables
    assert "runs" in results.tables


def test_threads_read_at_once(results):
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(lambda _: len(results.rows("risk_set")), range(6))) == [6] * 6


def test_a_wrong_name_gets_the_nearest(results):
    with pytest.raises(ConfigError, match="Did you mean 'coefficients'"):
        results.pandas("coeficients")
    assert not hasattr(results, "weights")
    with pytest.raises(ConfigError, match="no file"):
        riskset.open(results.path.with_name("other.duckdb"))


def test_temporary_results_are_private_and_go_with_their_object():
    results = riskset.Results.temporary()
    publish_to(study(results.path))
    folder = results.path.parent
    assert (stat.S_IMODE(folder.stat().st_mode), len(results.rows("risk_set"))) == (0o700, 6)
    del results
    gc.collect()
    assert not folder.exists()


def test_each_format_holds_the_table(results, tmp_path):
    for name in ("a.parquet", "a.csv.gz"):
        results.export("risk_set", tmp_path / "new" / name)
    rows = results.rows("risk_set")
    assert pq.read_table(tmp_path / "new/a.parquet").to_pylist() == rows
    with gzip.open(tmp_path / "new/a.csv.gz", "rt") as file:
        assert list(csv.DictReader(file)) == [{key: str(value) for key, value in row.items()} for row in rows]


def test_csv_defuses_formulas_but_keeps_ids_and_negative_numbers(tmp_path):
    kept = ["007", "-12", "+4420", "-1.5e3", "a=b", 'say "hi",\nthen go']
    defused = ["=1+1", "@SUM(A1)", "-1+2", "+cmd", " =1", "\tx"]
    with database() as db:
        export(db, f'SELECT unnest({literal(kept + defused)}) AS "=id", -0.5::DOUBLE AS x', tmp_path / "a.csv")
    with (tmp_path / "a.csv").open(newline="") as file:
        header, *rows = csv.reader(file)
    assert header == ["'=id", "x"]
    assert rows == [[text, "-0.5"] for text in kept + [f"'{text}" for text in defused]]


def test_a_failed_export_leaves_the_earlier_file(tmp_path):
    (tmp_path / "a.csv").write_text("earlier")
    with database() as db, pytest.raises(RisksetError):
        export(db, "SELECT if(range < 9000, range, error('late')) FROM range(10000)", tmp_path / "a.csv")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_a_private_file_stays_private(results, tmp_path):
    (tmp_path / "a.csv").touch(mode=0o600)
    results.export("fit", tmp_path / "a.csv")
    assert stat.S_IMODE((tmp_path / "a.csv").stat().st_mode) == 0o600


def test_unknown_formats_the_results_file_and_inputs_are_refused(results, tmp_path):
    with pytest.raises(ConfigError, match="which format"):
        results.export("fit", tmp_path / "a.xlsx")
    with pytest.raises(ConfigError, match="results file itself"):
        results.export("fit", results.path)
    (tmp_path / "cohort.csv").touch()
    with pytest.raises(ConfigError, match="is an input"):
        results.export("fit", tmp_path / "cohort.csv")
