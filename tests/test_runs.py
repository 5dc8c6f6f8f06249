"""Runs in the wild: inputs that change, notebooks, threads, bare accounts and private data."""

import json
import os
import shutil
import signal
import stat
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import duckdb
import pandas as pd
import pytest
from jupyter_client.manager import run_kernel
from threadpoolctl import threadpool_info, threadpool_limits

import riskset
from commands import command, finish, invoke, start, wait_until, write_study
from publishing import execute, query
from riskset.engine.blas import one_blas_thread
from riskset.engine.progress import Progress
from riskset.engine.templates import template_environment
from riskset.store.spell_files import SpellFolder


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(write_study(tmp_path))
    return tmp_path


class Meddling(Progress):
    """Does something as the last step begins."""

    def __init__(self, action):
        super().__init__()
        self.action = action

    @contextmanager
    def step(self, name):
        if name == "publishing":
            self.action()
        with super().step(name):
            yield


def run_from(source, meanwhile=lambda: None):
    return riskset.run("config.yaml", overrides=[f"followup.source={source}"], progress=Meddling(meanwhile))


def write_cohort(file, last_day=2):
    cohort, suffix = pd.read_csv("cohort.csv").replace({"day": {2: last_day}}), file.rpartition(".")[2]
    Path("data").mkdir(exist_ok=True)
    if suffix == "duckdb":
        with duckdb.connect(file) as connection:
            connection.execute("CREATE OR REPLACE TABLE people AS FROM cohort")
    else:
        {"csv": cohort.to_csv, "parquet": cohort.to_parquet, "xlsx": cohort.to_excel, "dta": cohort.to_stata}[suffix](
            file
        )


@pytest.mark.parametrize(
    ("source", "first", "second"),
    [
        *((f"data/a.{kind}", f"data/a.{kind}", f"data/a.{kind}") for kind in ("csv", "parquet", "xlsx", "dta")),
        ("data/*.csv", "data/a.csv", "data/b.csv"),
        ("data", "data/a.parquet", "data/b.parquet"),
        ("{query: FROM 'data/a.parquet'}", "data/a.parquet", "data/a.parquet"),
        ("{database: data/a.duckdb, table: people}", "data/a.duckdb", "data/a.duckdb"),
        ("{database: results.duckdb, query: FROM people}", "results.duckdb", "results.duckdb"),
    ],
)
def test_an_input_that_changes_fails_the_run(folder, source, first, second):
    write_cohort(first)
    run_from(source)
    with pytest.raises(riskset.RisksetError, match=f"{second.rpartition('/')[2]} changed during the run"):
        run_from(source, lambda: write_cohort(second, last_day=3))
    assert query("results.duckdb", "SELECT max(t), (SELECT count(*) FROM runs) FROM intervals") == [(2, 1)]


@pytest.mark.parametrize("action", [riskset.run, riskset.check])
@pytest.mark.parametrize("source", ["x.parquet", "{query: FROM 'x.parquet'}"])
@pytest.mark.parametrize("column", ["id", "x"])
def test_a_corrupt_parquet_page_is_named(folder, action, source, column):
    cohort = "SELECT i AS id, 1 + i % 2 AS day, 'lost' AS status, sqrt(i) AS x FROM range(10000) t(i)"
    duckdb.sql(f"COPY ({cohort}) TO 'x.parquet'")
    page = f"SELECT data_page_offset FROM parquet_metadata('x.parquet') WHERE path_in_schema = '{column}'"
    with (folder / "x.parquet").open("r+b") as file:
        file.seek(duckdb.sql(page).fetchall()[0][0] + (5000 if column == "id" else 0))
        file.write(b"\xff" * 200)
    with pytest.raises(riskset.DataError, match=r"x\.parquet cannot be read as Parquet.*damaged"):
        action("config.yaml", overrides=[f"followup.source={source}", "model.formula=x"])


@pytest.mark.parametrize("key", ["intervals.width=1 month", "followup.origin=2020-01-01"])
def test_serial_dates_are_named_where_they_meet_the_calendar(folder, key):
    (folder / "cohort.csv").write_text("id,day,status\n1,43861,lost\n2,43900,stayed\n")
    with pytest.raises(riskset.ConfigError, match=r"'day' of cohort\.csv seems to hold Excel's serial dates"):
        riskset.run("config.yaml", overrides=[key])


def test_a_change_is_seen_though_size_and_date_are_kept(folder):
    def overwrite():
        before = (folder / "cohort.csv").stat()
        (folder / "cohort.csv").write_text((folder / "cohort.csv").read_text().replace("5,2", "5,1"))
        os.utime(folder / "cohort.csv", ns=(before.st_atime_ns, before.st_mtime_ns))

    with pytest.raises(riskset.RisksetError, match="changed during the run"):
        run_from("cohort.csv", overwrite)
    assert not (folder / "results.duckdb").exists()


def test_another_runs_results_do_not_change_the_source_beside_them(folder):
    write_cohort("results.duckdb")
    source = "{database: results.duckdb, table: people}"
    assert run_from(source, lambda: run_from(source)).last_run["run"] == 2


def test_of_a_database_that_a_query_reads_only_its_table_counts(folder):
    write_cohort("data/a.duckdb")
    source = "{query: FROM named, tables: {named: {database: data/a.duckdb, table: people}}}"
    assert run_from(source, lambda: execute("data/a.duckdb", "CREATE TABLE other AS SELECT 1")).last_run["run"] == 1
    with pytest.raises(riskset.RisksetError, match="changed during the run"):
        run_from(source, lambda: write_cohort("data/a.duckdb", last_day=3))


def test_runs_on_several_threads_publish_in_turn(folder):
    together = threading.Barrier(3, timeout=120)
    with ThreadPoolExecutor(3) as pool:
        runs = [pool.submit(lambda: run_from("cohort.csv", together.wait).rows("fit")) for _ in range(3)]
    assert [run.result()[0]["n_rows"] for run in runs] == [9, 9, 9]
    assert query("results.duckdb", "SELECT list(run ORDER BY run) FROM runs") == [([1, 2, 3],)]


def test_blas_gets_its_threads_back_from_the_last_to_finish():
    def threads():
        return min(library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas")

    first, second = one_blas_thread(), one_blas_thread()
    with threadpool_limits(2):
        first.__enter__()
        second.__enter__()
        first.__exit__(None, None, None)
        during = threads()
        second.__exit__(None, None, None)
        assert (during, threads()) == (1, 2)


def test_a_signal_is_heeded_while_a_library_holds_the_gil(folder):
    stuck = """
import pathlib, riskset

def run(*_, **__):
    from riskset.engine.scratch import private_folder

    with private_folder(pathlib.Path("scratch")):
        pathlib.Path("stuck").touch()
        sum(range(10**15))

riskset.run = run
import riskset.__main__
"""
    run = start(folder, "run", program=[sys.executable, "-c", stuck])
    wait_until((folder / "stuck").exists, run)
    run.send_signal(signal.SIGTERM)
    done = finish(run)
    assert (done.returncode, "Stopped by SIGTERM" in done.stderr) == (1, True)
    assert list((folder / "scratch").iterdir()) == []


def test_a_signal_after_the_commit_changes_nothing(folder):
    late = (
        "import os, signal, riskset.cli.commands as commands;"
        "commands.run_as_text = lambda _: os.killpg(0, signal.SIGTERM) or 'done';"
        "commands.main()"
    )
    done = command(folder, "run", program=[sys.executable, "-c", late], start_new_session=True)
    assert (done.returncode, done.stdout) == (0, "done\n")


def test_a_notebook_without_ipywidgets(folder):
    cell = """
import sys
sys.modules["ipywidgets"] = None
import riskset
riskset.run("config.yaml")
riskset.open("results.duckdb")
"""
    messages = []
    with run_kernel(cwd=str(folder), env=os.environ | {"IPYTHONDIR": str(folder)}) as kernel:
        reply = kernel.execute_interactive(cell, timeout=120, output_hook=messages.append)
    assert reply["content"]["status"] == "ok", reply["content"]
    [shown] = [message["content"] for message in messages if message["msg_type"] not in ("status", "execute_input")]
    assert "5 people, 9 rows" in shown["data"]["text/html"]


@pytest.mark.parametrize("home", [None, "/dev/null/home"])
def test_an_account_without_a_home_folder(folder, home):
    homeless = [sys.executable, "-c", "import pwd; pwd.getpwuid = lambda uid: {}[uid]; import riskset.__main__"]
    (folder / "tmp").mkdir()
    kept = {name: value for name, value in os.environ.items() if not name.startswith(("HOME", "XDG_", "MPL"))}
    environment = kept | {"TMPDIR": str(folder / "tmp")} | ({"HOME": home} if home else {})
    done = command(folder, "run", "--set", "report=report.html", program=homeless, env=environment)
    assert (done.returncode, (folder / "report.html").exists()) == (0, True), done.stderr
    assert "matplotlib" not in done.stderr.lower()
    assert [left.name for left in (folder / "tmp").iterdir() if "jinja" not in left.name] == []


def test_the_cache_of_templates_may_vanish(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "tmp"))
    (tmp_path / "tmp").mkdir()
    environment = template_environment(tmp_path)
    for name in "ab":
        (tmp_path / name).write_text("{{ 1 + 1 }}")
        assert environment.get_template(name).render() == "2"
        shutil.rmtree(tmp_path / "tmp", ignore_errors=True)


@pytest.fixture
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


def modes(*paths):
    return {stat.S_IMODE(path.stat().st_mode) & 0o666 for path in paths}


@pytest.mark.parametrize(
    ("of_file", "of_folder", "expected"),
    [(0o600, 0o755, 0o600), (0o640, 0o755, 0o640), (0o644, 0o755, 0o644), (0o644, 0o700, 0o600)],
)
def test_outputs_are_as_private_as_the_inputs(folder, usual_umask, of_file, of_folder, expected):
    write_cohort("data/a.csv")
    (folder / "data/a.csv").chmod(of_file)
    (folder / "data").chmod(of_folder)
    keys = ["followup.source=data/a.csv", "report=report.html", "resources.spells=parquet"]
    results = riskset.run("config.yaml", overrides=keys)
    results.export("hazards", "hazards.csv")
    [spells] = folder.glob("*.spells-*")
    assert modes(results.path, folder / "report.html", folder / "hazards.csv", spells, *spells.iterdir()) == {expected}
    riskset.predict(results, "config.yaml", output="predicted.csv")
    assert modes(folder / "predicted.csv").pop() & ~expected == 0


def test_earlier_outputs_and_the_log_are_closed_when_the_inputs_are(folder, usual_umask, monkeypatch):
    run_from("cohort.csv").export("hazards", "hazards.csv")
    (folder / "cohort.csv").chmod(0o600)
    of_log = set()
    monkeypatch.setattr(SpellFolder, "clear_others", lambda *_: of_log.update(modes(*folder.glob("*.wal"))))
    run_from("cohort.csv").export("hazards", "hazards.csv")
    assert modes(folder / "results.duckdb", folder / "hazards.csv") == of_log == {0o600}
    assert list(folder.glob("*.wal")) == []


def test_another_group_is_shut_out(folder, usual_umask):
    others = {os.getgid() + 1} if os.geteuid() == 0 else set(os.getgroups()) - {os.getgid()}
    if not others:
        pytest.skip("needs a second group")
    os.chown("cohort.csv", -1, min(others))
    (folder / "cohort.csv").chmod(0o640)
    assert modes(run_from("cohort.csv").path) == {0o600}


def test_the_json_line_of_a_failure_holds_no_ids(folder):
    (folder / "cohort.csv").write_text("id,day,status\nMRN4711,1,lost\nMRN4711,2,lost\n")
    done = invoke(folder, "run", "--json")
    assert ("MRN4711" in done.stderr, "MRN4711" in done.stdout) == (True, False)
    assert (json.loads(done.stdout)["status"], json.loads(done.stdout)["exit"], done.returncode) == ("failed", 3, 3)
    [problem] = json.loads(invoke(folder, "run", "--json", "--set", "modle=1").stdout)["problems"]
    assert "Did you mean 'model'" in problem
