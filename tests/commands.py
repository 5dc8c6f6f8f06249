"""The `riskset` command as a real process or within this one, and a small study for it."""

import io
import subprocess
import sys
import time
from contextlib import chdir, redirect_stderr, redirect_stdout
from unittest.mock import patch

RISKSET = [sys.executable, "-m", "riskset"]

CONFIG = """\
output: results.duckdb
followup: {source: cohort.csv, id: id, exit: day, status: status, censored: [lost], other: [stayed]}
intervals: {width: 1}
resources: {temp_directory: scratch}
"""


def write_study(folder):
    """Five people: one is lost in each of two intervals, so the hazards are 1/5 and 1/4."""
    (folder / "cohort.csv").write_text("id,day,status\n1,1,lost\n2,2,lost\n3,2,stayed\n4,2,stayed\n5,2,stayed\n")
    (folder / "config.yaml").write_text(CONFIG)
    return folder


def start(folder, *arguments, program=RISKSET, **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([*program, *arguments], cwd=folder, text=True, **(pipes | options))


def finish(process):
    try:
        out, err = process.communicate(timeout=120)
    finally:
        process.kill()
    assert "Traceback" not in (err or "")
    return subprocess.CompletedProcess(process.args, process.returncode, out, err)


def command(folder, *arguments, **options):
    return finish(start(folder, *arguments, **options))


def invoke(folder, *arguments):
    """As `command`, but without the second or two that a new process takes to start."""
    from riskset.cli.commands import _status
    from riskset.engine.stopping import _finishing

    _finishing.clear()
    with (
        chdir(folder),
        patch("sys.argv", ["riskset", *map(str, arguments)]),
        redirect_stdout(io.StringIO()) as out,
        redirect_stderr(io.StringIO()) as err,
    ):
        status = _status()
    assert "Traceback" not in err.getvalue()
    return subprocess.CompletedProcess(arguments, status, out.getvalue(), err.getvalue())


def wait_until(condition, process):
    deadline = time.monotonic() + 120
    while not condition():
        if process.poll() is not None or time.monotonic() > deadline:
            process.kill()
            raise AssertionError(f"The moment never came: {process.communicate()}")
        time.sleep(0.002)
