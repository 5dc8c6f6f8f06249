"""Publishing replaces a run's own objects, whole, and nothing else."""

import json
import math
import os
import subprocess
import sys

import duckdb
import numpy as np
import pytest

import riskset
from publishing import SANDWICH, SPELLS, contents, database, execute, publish_to, query, study
from riskset.config.schema import Config
from riskset.errors import ConfigError, RisksetError
from riskset.store.publish import check_destination
from riskset.store.runs import unchanged


@pytest.fixture
def output(tmp_path):
    return tmp_path / "results.duckdb"


def test_tables_have_the_catalogues_types_with_null_for_nan(output):
    publish_to(study(output))
    assert query(output, "SELECT term, estimate FROM coefficients") == [("t[1]", -math.inf), ("âge", 0.5), ("=x", None)]
    assert query(output, "SELECT model, converged, n_rows, typeof(n_rows) FROM model_fit") == [
        ("first", True, 2**40, "BIGINT"),
        ("it's second", None, None, "BIGINT"),
    ]
    assert query(output, "FROM excluded_rows") == [("007", 1.0, 2.0, "late")]
    assert query(output, "FROM findings") == []
    assert [path.name for path in output.parent.iterdir()] == [output.name]


def test_covariances_come_back_as_pairs_and_as_matrices(output):
    publish_to(study(output))
    terms, sandwich, information = riskset.open(output).covariance_matrices()
    np.testing.assert_array_equal([sandwich, information], [SANDWICH, 2 * SANDWICH])
    pairs = query(output, "SELECT term, other_term, coalesce(covariance, 'nan') FROM covariance")
    assert len(pairs) == 9
    for term, other, value in pairs:
        np.testing.assert_equal(value, SANDWICH[terms.index(term), terms.index(other)])


def test_everything_has_a_comment(output):
    publish_to(study(output))
    for listing in ("duckdb_tables()", "duckdb_views()", "duckdb_columns()"):
        assert query(output, f"SELECT count(*) > 0, count(comment) = count(*) FROM {listing} WHERE NOT internal") == [
            (True, True)
        ]
    note = "SELECT comment FROM duckdb_columns() WHERE table_name = 'risk_set' AND column_name = 'note'"
    assert query(output, note) == [("A note's comment.",)]


def test_a_readers_temporary_tables_hijack_no_view(output):
    publish_to(study(output))
    moved = output.rename(output.with_name("moved.duckdb"))
    shadows = "".join(f"CREATE TEMP TABLE {name} (x INT);" for name in ("spells", "model_coefficients", "covariances"))
    counts = ", ".join(f"(SELECT count(*) FROM {name})" for name in ("risk_set", "coefficients", "covariance"))
    assert query(moved, f"{shadows} SELECT {counts}") == [(6, 3, 9)]


def test_a_rerun_keeps_history_and_the_users_tables_and_drops_what_it_no_longer_makes(output):
    execute(output, "CREATE TABLE mine AS SELECT 1; CREATE TABLE weights AS SELECT 2")
    config = study(output)
    publish_to(config)
    second = contents(config, estimate=0.75)
    second.relations.clear()
    publish_to(config, second)
    assert query(output, "FROM mine, weights") == [(1, 2)]
    assert query(output, "FROM duckdb_tables() WHERE table_name = 'excluded_rows'") == []
    drift = (
        "SELECT run, estimate FROM (SELECT run, unnest(coefficients, recursive := true) FROM runs) WHERE term = 'âge'"
    )
    assert query(output, drift) == [(1, 0.5), (2, 0.75)]
    assert query(output, "SELECT DISTINCT counts['people'], seconds['fit'] FROM runs") == [(3, 0.5)]


@pytest.mark.parametrize(
    ("change", "name"),
    [
        ("CREATE TABLE Hazards AS SELECT 1", "Hazards"),
        ("CREATE OR REPLACE TABLE findings AS FROM findings", "findings"),
        ("CREATE OR REPLACE VIEW risk_set AS SELECT 1", "risk_set"),
        ("DROP VIEW fit; CREATE TABLE fit AS SELECT 1", "fit"),
        ("ALTER TABLE cohort ADD COLUMN my_notes VARCHAR", "cohort"),
        ("CREATE OR REPLACE TABLE _riskset.histories AS SELECT 1", "histories"),
    ],
)
def test_what_the_user_made_or_changed_is_never_replaced(output, change, name):
    publish_to(study(output))
    execute(output, change)
    with pytest.raises(ConfigError, match=rf"\.{name}, which riskset did not create"):
        publish_to(study(output))
    assert query(output, "SELECT count(*) FROM runs") == [(1,)]


def test_a_name_is_refused_only_if_the_config_needs_it(output):
    execute(output, "CREATE TABLE survival AS SELECT 1")
    with database() as db:
        check_destination(db, study(output))
        with pytest.raises(ConfigError, match="survival"):
            check_destination(db, study(output, weights={}))


def test_studies_share_a_database_by_schema(output):
    for schema, estimate in [("main", 1), ('Study "B"', 2), ("results", 3), ('STUDY "b"', 4)]:
        config = study(output, schema=schema)
        publish_to(config, contents(config, estimate))
    for schema, estimate, runs in [("main", 1, 1), ('study "b"', 4, 2), ("results", 3, 1)]:
        results = riskset.open(output, schema)
        assert (results.rows("coefficients")[1]["estimate"], len(results.rows("runs"))) == (estimate, runs)
        assert len(results.rows("risk_set")) == 6
    with pytest.raises(ConfigError, match=r"Name one that does: .*results"):
        riskset.open(output, "other")


def test_a_failure_midway_changes_nothing(output):
    config = study(output)
    broken = contents(config, estimate=9)
    broken.views["weights"] = "SELECT no_such_column"
    with pytest.raises(RisksetError):
        publish_to(config, broken)
    assert list(output.parent.iterdir()) == []
    publish_to(config)
    with pytest.raises(RisksetError):
        publish_to(config, broken)
    assert query(output, "SELECT max(estimate), (SELECT count(*) FROM runs) FROM coefficients") == [(0.5, 1)]


def test_unusable_destinations_are_refused(output):
    output.write_text("my notes")
    for path, words in [(output, "cannot be opened as a DuckDB database"), (output / "a.duckdb", "is not a folder")]:
        with pytest.raises(ConfigError, match=words):
            publish_to(study(path))
    assert output.read_text() == "my notes"


def test_an_empty_file_and_a_stray_log_are_no_obstacle(output):
    output.touch()
    output.with_name(output.name + ".wal").write_bytes(b"left by a deleted database")
    publish_to(study(output))
    assert query(output, "SELECT count(*) FROM runs") == [(1,)]


def test_a_newer_format_is_left_alone(output):
    publish_to(study(output))
    execute(output, "UPDATE _riskset.objects SET format_version = format_version + 1")
    with pytest.raises(ConfigError, match="newer riskset"):
        publish_to(study(output))


def test_a_connection_in_this_process_is_named_and_keeps_its_lock(output):
    publish_to(study(output))
    with duckdb.connect(output) as notebook:
        for use in (lambda: publish_to(study(output)), lambda: riskset.open(output)):
            with pytest.raises(RisksetError, match="open in this Python process"):
                use()
        other = [sys.executable, "-c", "import duckdb, sys; duckdb.connect(sys.argv[1])", output]
        assert "Could not set lock" in subprocess.run(other, capture_output=True, text=True).stderr
        assert notebook.execute("SELECT count(*) FROM runs").fetchall() == [(1,)]


def test_unchanged_means_same_inputs_same_config_and_whole_results(output):
    def is_unchanged(fingerprint="abc", **keys):
        with database() as db:
            return unchanged(db, study(output, **({"history": {"a": "1", "b": "2"}} | keys)), {"followup": fingerprint})

    assert not is_unchanged()
    publish_to(study(output, history={"a": "1", "b": "2"}))
    assert is_unchanged(skip_unchanged=True, resources={"threads": 1})
    assert not is_unchanged("abd")
    assert not is_unchanged(None)
    assert not is_unchanged(as_of=100)
    assert not is_unchanged(history={"b": "2", "a": "1"})
    execute(output, "DROP VIEW risk_set")
    assert not is_unchanged()


def test_a_missing_or_stale_report_is_a_change(output):
    publish_to(config := study(output, report=output.with_suffix(".html")))
    with database() as db:
        assert not unchanged(db, config, {"followup": "abc"})
        config.report.touch()
        assert unchanged(db, config, {"followup": "abc"})
        os.utime(config.report, (0, 0))
        assert not unchanged(db, config, {"followup": "abc"})


def test_a_hidden_password_allows_skipping_but_a_hidden_formula_does_not(output):
    labs = [{"source": {"database": "postgresql://ann:hunter2@db/x", "table": "labs"}, "id": "id", "time": "day"}]
    for history, is_unchanged in [({}, True), ({"a": "token = 'x'"}, True), ({"a": "'ftp://ann:x@db'"}, False)]:
        publish_to(config := study(output, measurements=labs, history=history))
        with database() as db:
            assert unchanged(db, config, {"followup": "abc"}) == is_unchanged


def test_the_stored_config_is_resolved_and_holds_no_password(output):
    keys = {"model": {"link": "cloglog"}, "models": {"a": {"formula": "x"}}}
    config = study(output, **keys, resources={"scheduler": "tcp://ann:hunter2@127.0.0.1:8786"})
    publish_to(config)
    [(stored,)] = query(output, "SELECT config FROM runs")
    assert "hunter2" not in stored
    assert Config.model_validate(json.loads(stored)).named_models["a"].link == "cloglog"


def with_parquet_spells(config, folder, people):
    made = contents(config)
    del made.stored["histories"]
    made.spell_files = [folder / "a.parquet", folder / "b.parquet"]
    for file in made.spell_files:
        duckdb.sql(SPELLS.format(people)).write_parquet(str(file))
    return made


def test_parquet_spells_live_in_a_folder_that_the_next_run_supersedes(tmp_path):
    output = tmp_path / "id=it's [1]" / "results.duckdb"
    config = study(output)

    def folders():
        return {path for path in output.parent.iterdir() if path.is_dir()}

    publish_to(config, with_parquet_spells(config, tmp_path, 2))
    kept = output.rename(tmp_path / "kept.duckdb")
    [of_kept] = folders()
    of_killed_run = of_kept.with_name(of_kept.name[:-12] + 12 * "0")
    of_killed_run.mkdir()
    (of_killed_run / "unpublished").touch()
    for people in (3, 4):
        publish_to(config, with_parquet_spells(config, tmp_path, people))
        assert len(folders() - {of_kept}) == 1
    broken = with_parquet_spells(config, tmp_path, 5)
    broken.views["weights"] = "SELECT no_such_column"
    with pytest.raises(RisksetError):
        publish_to(config, broken)
    assert len(folders()) == 2
    assert [query(file, "SELECT count(*), max(id) FROM risk_set") for file in (kept, output)] == [[(8, 1)], [(16, 3)]]
    publish_to(config)
    assert folders() == {of_kept}


@pytest.mark.skipif("RISKSET_DUCKDB1_PYTHON" not in os.environ, reason="needs a Python with DuckDB 1.4.0; see .ci/run")
@pytest.mark.parametrize("simulated", ["demo", "protocol", "sequence"])
def test_the_oldest_duckdb_reads_every_table_and_view(simulated, tmp_path):
    results = riskset.run(riskset.simulate(simulated, tmp_path, people=1000))
    reader = """
import duckdb, json, sys
connection, counts = duckdb.connect(sys.argv[1], read_only=True), {}
for (name,) in connection.sql("SELECT table_schema || '.' || table_name FROM information_schema.tables").fetchall():
    try:
        counts[name] = len(connection.sql(f"FROM {name}").fetchall())
    except duckdb.Error as error:
        counts[name] = str(error)
print(json.dumps([duckdb.__version__, counts]))
"""
    (version, oldest), (_, newest) = (
        json.loads(subprocess.check_output([python, "-c", reader, results.path]))
        for python in (os.environ["RISKSET_DUCKDB1_PYTHON"], sys.executable)
    )
    assert version == "1.4.0"
    assert oldest == newest
    with results.connect():
        assert all(oldest[f"main.{name}"] == len(results.arrow(name)) for name in results.tables)
