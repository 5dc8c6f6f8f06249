"""Faults, on real processes: each leaves the earlier results or the new ones, whole, and the user's tables alone."""

import os
import resource
import signal
import sys
from functools import partial
from pathlib import Path

import duckdb
import psutil
import pytest

from commands import command, finish, invoke, start, wait_until, write_study
from publishing import execute, publish_to, query, study
from riskset.engine.locks import holds_data

ENDLESS = (
    "followup.source={query: \"SELECT 1 AS id, sum(hash(range)) AS day, 'lost' AS status FROM range(10000000000000)\"}"
)

# A run that is nearly all publishing, so that a fault lands there.
PUBLISHER = [
    sys.executable,
    "-c",
    f"""
import sys
sys.path.insert(0, {str(Path(__file__).parent)!r})
from publishing import contents, publish_to, study
from riskset import RisksetError

config = study("results.duckdb", schema=sys.argv[2])
try:
    publish_to(config, contents(config, people=int(sys.argv[1])))
except RisksetError as error:
    sys.exit(str(error))
""",
]
MANY = 1_000_000


@pytest.fixture
def output(tmp_path):
    """Results of three people, beside a table of the user's."""
    file = write_study(tmp_path) / "results.duckdb"
    publish_to(study(file))
    execute(file, "CREATE TABLE mine AS SELECT 42")
    return file


def state(output):
    counts = "(SELECT people FROM cohort), (SELECT count(*) FROM _riskset.spells), (SELECT count(*) FROM runs)"
    [row] = query(output, f"SELECT {counts}, (FROM mine)")
    return row


EARLIER = (3, 3, 1, 42)


def private_folders(folder):
    return list(folder.glob("**/.riskset-*"))


def start_endless_run(folder):
    # A shell has its background jobs, such as this test run, ignore Ctrl-C.
    run = start(folder, "run", "--set", ENDLESS, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    wait_until(lambda: private_folders(folder), run)
    # Long enough for the query to be under way.
    [worker] = psutil.Process(run.pid).children()
    busy_from = worker.cpu_times().user
    wait_until(lambda: worker.cpu_times().user > busy_from + 0.5, run)
    return run


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_a_long_query_and_clears_scratch(output, number):
    run = start_endless_run(output.parent)
    run.send_signal(number)
    done = finish(run)
    assert (done.returncode, state(output), private_folders(output.parent)) == (1, EARLIER, [])
    assert f"Stopped by {number.name}" in done.stderr


def test_the_next_run_clears_a_killed_runs_scratch(output):
    run = start_endless_run(output.parent)
    run.kill()
    finish(run)
    assert (state(output), len(private_folders(output.parent))) == (EARLIER, 1)
    assert invoke(output.parent, "run").returncode == 0
    assert private_folders(output.parent) == []


@pytest.mark.parametrize("moment", ["writing", "committing"])
def test_kill_9_while_publishing(output, moment):
    size = output.stat().st_size
    log = output.with_name(output.name + ".wal")
    run = start(output.parent, str(MANY), "main", program=PUBLISHER)
    wait_until(partial(holds_data, log) if moment == "committing" else lambda: output.stat().st_size > size, run)
    run.kill()
    finish(run)
    assert state(output) in [EARLIER, (MANY, MANY, 2, 42)]
    publish_to(study(output))
    assert (state(output)[:2], private_folders(output.parent)) == ((3, 3), [])


def test_kill_9_during_the_first_publication_leaves_no_file(tmp_path):
    run = start(tmp_path, str(10 * MANY), "main", program=PUBLISHER)
    wait_until(lambda: list(tmp_path.glob("*/*.duckdb")), run)
    run.kill()
    finish(run)
    assert not (tmp_path / "results.duckdb").exists()
    publish_to(study(tmp_path / "results.duckdb"))
    assert [path.name for path in tmp_path.iterdir()] == ["results.duckdb"]


def files_up_to(size):
    return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))}


def test_a_full_disk_keeps_the_earlier_results(output):
    done = command(output.parent, str(MANY), "main", program=PUBLISHER, **files_up_to(output.stat().st_size))
    assert (done.returncode, state(output), private_folders(output.parent)) == (1, EARLIER, [])
    assert "File too large" in done.stderr


def test_a_full_disk_on_the_first_run_leaves_no_file(tmp_path):
    done = command(write_study(tmp_path), "run", **files_up_to(200_000))
    assert (done.returncode, list(tmp_path.glob("results*")), private_folders(tmp_path)) == (1, [], [])
    assert "File too large" in done.stderr


def test_runs_at_once_all_publish(tmp_path):
    runs = [start(tmp_path, "100000", schema, program=PUBLISHER) for schema in ("main", "main", "other")]
    assert [finish(run).stderr for run in runs] == ["", "", ""]
    counts = "(SELECT list(run) FROM runs), (SELECT count(*) FROM risk_set), (SELECT count(*) FROM other.risk_set)"
    assert query(tmp_path / "results.duckdb", f"SELECT {counts}") == [([1, 2], 200_000, 200_000)]


def test_a_held_database_is_waited_for_and_its_holder_named(output):
    with duckdb.connect(output, read_only=True):
        done = command(output.parent, "run", "--set", "lock_timeout=0.2")
        assert (done.returncode, state(output)) == (1, EARLIER)
        assert f"(PID {os.getpid()})" in done.stderr
        patient = start(output.parent, "run", "--set", "lock_timeout=100")
        wait_until(lambda: list(output.parent.glob(".riskset-*")), patient)
    assert finish(patient).returncode == 0
    assert state(output)[0] == 5


def test_results_can_join_their_source_in_its_database(output):
    execute(output, f"CREATE TABLE people AS FROM '{output.parent / 'cohort.csv'}'")
    done = invoke(output.parent, "run", "--set", "followup.source={database: results.duckdb, table: people}")
    assert done.returncode == 0, done.stderr
    assert query(output, "SELECT count(*), (SELECT count(*) FROM risk_set) FROM people") == [(5, 9)]
