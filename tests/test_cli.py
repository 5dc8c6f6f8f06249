"""The commands, their output and their exit statuses."""

import csv
import json
import math
import os
import pkgutil
import pty
import re
import sys
from contextlib import suppress

import pytest

import riskset
from commands import command, finish, invoke, start, write_study
from publishing import query
from riskset.cli.terminal import printable


@pytest.fixture
def folder(tmp_path):
    return write_study(tmp_path)


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    folder = write_study(tmp_path_factory.mktemp("study"))
    return folder, command(folder, "run")


def imports_of(folder, *arguments):
    done = command(folder, *arguments, program=[sys.executable, "-X", "importtime", "-m", "riskset"])
    assert done.returncode == 0
    return set(re.findall(r"\| +(\S+)$", done.stderr, re.MULTILINE))


def test_help_imports_nothing_heavy(folder):
    imported = imports_of(folder, "--help")
    assert "typer" in imported
    assert not imported & {"duckdb", "numpy", "numba", "pyarrow", "pydantic", "rich", "jinja2"}


def test_a_run_imports_nothing_optional(folder):
    imported = imports_of(folder, "run")
    assert "duckdb" in imported
    assert not imported & {"pandas", "scipy.stats", "matplotlib", "dask", "rich"}


def test_no_module_shadows_a_function_of_the_api():
    assert not {module.name for module in pkgutil.iter_modules(riskset.__path__)} & set(riskset.__all__)
    assert all(callable(getattr(riskset, name)) for name in riskset.__all__)


def test_without_a_terminal_each_step_is_one_plain_line(first_run):
    folder, done = first_run
    assert done.returncode == 0
    lines = done.stderr.splitlines()
    assert lines
    assert all(re.fullmatch(r"\d{4}-\d\d-\d\dT[\d:]{8}Z [ -~]+: \d+\.\d\d s", line) for line in lines)
    assert "5 people, 9 person-periods, 2 censored" in done.stdout
    assert str(folder / "results.duckdb") in done.stdout


def test_on_a_terminal_progress_is_live_and_the_cursor_comes_back(folder):
    screen, terminal = pty.openpty()
    run = start(folder, "run", stdout=terminal, stderr=terminal, env=os.environ | {"TERM": "xterm"})
    os.close(terminal)
    shown = b""
    with suppress(OSError):
        while chunk := os.read(screen, 4096):
            shown += chunk
    os.close(screen)
    assert finish(run).returncode == 0
    assert -1 < shown.rfind(b"\x1b[?25l") < shown.rfind(b"\x1b[?25h") < shown.find(b"5 people")


def test_json_summary_and_skipping(folder):
    def summary(*options):
        return json.loads(invoke(folder, "run", "--json", "--skip-unchanged", *options).stdout)

    first = summary()
    assert [term["estimate"] for term in first["coefficients"]] == pytest.approx([math.log(1 / 4), math.log(1 / 3)])
    later = [summary(), summary("--as-of", "1")]
    assert [(run["status"], run["run"], run["cohort"]["person_periods"]) for run in (first, *later)] == [
        ("published", 1, 9),
        ("skipped", 1, 9),
        ("published", 2, 5),
    ]


def test_fail_on_publishes_nothing(folder):
    with (folder / "cohort.csv").open("a") as file:
        file.write("6,3,stayed\n")  # Nobody is censored in interval 3, which is a finding.
    done = invoke(folder, "run", "--fail-on", "info", "--json")
    assert done.returncode == json.loads(done.stdout)["exit"] != 0
    assert not (folder / "results.duckdb").exists()


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["rnu"], 2, "run"),
        (["run", "other.yaml"], 2, "No such file"),
        (["run", "--set", "output=null"], 2, "output is missing"),
        (["run", "--output", "cohort.csv"], 2, "is an input"),
        (["run", "--set", "followup.other=[]"], 3, "stayed"),
        (["check", "--set", "followup.other=[]"], 3, "stayed"),
        (["run", "--set", "history={a: id % 2, b: 2 * a}", "--set", "model.formula=a + b"], 4, "b"),
        (["report", "cohort.csv", "--output", "a.html"], 2, "DuckDB"),
    ],
)
def test_exit_statuses(folder, arguments, status, words):
    done = invoke(folder, *arguments)
    assert (done.returncode, words in done.stderr) == (status, True), done.stderr


def test_a_fault_of_ours_is_one_message_without_a_password(folder):
    broken = "import riskset; riskset.sql_of = lambda *a, **k: int('db://ann:hunter2@db'); import riskset.__main__"
    done = command(folder, "sql", program=[sys.executable, "-c", broken])
    assert done.returncode == 1
    assert "Unexpected ValueError" in done.stderr
    assert "hunter2" not in done.stderr


def test_a_closed_pipe_does_not_turn_published_results_into_a_failure(folder):
    reader, writer = os.pipe()
    os.close(reader)
    done = command(folder, "run", stdout=writer, stderr=writer)
    os.close(writer)
    assert (done.returncode, query(folder / "results.duckdb", "SELECT n_rows FROM fit")) == (0, [(9,)])


def test_check_tabulates_and_publishes_nothing(folder):
    done = invoke(folder, "check")
    assert (done.returncode, "5 people, 9 person-periods" in done.stdout) == (0, True)
    assert not (folder / "results.duckdb").exists()


def test_export_predict_and_likelihood_read_stored_results(first_run):
    folder, _ = first_run
    (folder / "paths.csv").write_text("id,t\na,1\na,2\n")
    invoke(folder, "export", "results.duckdb", "intervals", "--output", "intervals.csv")
    invoke(folder, "predict", "results.duckdb", "paths.csv", "--output", "predicted.csv")
    for name, column in [("intervals.csv", "fitted_hazard"), ("predicted.csv", "hazard")]:
        rows = csv.DictReader((folder / name).read_text().splitlines())
        assert [float(row[column]) for row in rows] == pytest.approx([1 / 5, 1 / 4])
    assert invoke(folder, "predict", "results.duckdb", "paths.csv", "--output", "paths.csv").returncode == 2
    log_likelihood = float(invoke(folder, "likelihood", "results.duckdb", "config.yaml").stdout)
    assert log_likelihood == pytest.approx(math.log(0.2 * 0.8**4 * 0.25 * 0.75**3))


def test_users_text_cannot_steer_the_terminal():
    assert printable("Zürich\x1b[2J\r\n\u202e") == r"Zürich\x1b[2J\r\n\u202e"
