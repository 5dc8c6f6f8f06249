"""The same runs on a real Dask scheduler with two worker processes, all on loopback."""

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import duckdb
import pandas as pd
import pytest

import riskset
from commands import invoke
from reference import effects
from reference.agreement import assert_same_results
from reference.examples import FIVE_PEOPLE, refused, results_of, study, table
from reference.simulated import informative_cohort
from reference.studies import Plan, config_of
from riskset.engine.progress import Progress
from riskset.errors import DataError, ModelError

distributed = pytest.importorskip("distributed")

DASK = Path(sys.executable).with_name("dask")
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
PATIENCE = 120


@contextmanager
def dask(folder, *arguments):
    environment = os.environ | {"DASK_TEMPORARY_DIRECTORY": str(folder)}
    with subprocess.Popen([DASK, *arguments, *LOOPBACK], cwd=folder, env=environment) as process:
        try:
            yield process
        finally:
            process.kill()


class Cluster:
    def __init__(self, folder, stack):
        self.folder, self.stack, self.workers = folder, stack, []
        contact = folder / "scheduler.json"
        stack.enter_context(dask(folder, "scheduler", "--port", "0", "--scheduler-file", contact))
        deadline = time.monotonic() + PATIENCE
        while not (contact.exists() and contact.read_text().endswith("}")):
            assert time.monotonic() < deadline, "The scheduler did not start."
            time.sleep(0.1)
        self.address = json.loads(contact.read_text())["address"]
        self.client = stack.enter_context(distributed.Client(self.address, set_as_default=False))

    def staff(self):
        self.workers = [worker for worker in self.workers if worker.poll() is None]
        while len(self.workers) < 2:
            worker = dask(self.folder, "worker", self.address, "--no-nanny", "--nthreads", "1", "--memory-limit", "2GB")
            self.workers.append(self.stack.enter_context(worker))
        self.client.wait_for_workers(2, timeout=PATIENCE)


@pytest.fixture(scope="module")
def started(tmp_path_factory):
    with ExitStack() as stack:
        yield Cluster(tmp_path_factory.mktemp("cluster"), stack)


@pytest.fixture
def cluster(started):
    started.staff()
    return started


def as_parquet(config, folder):
    for k, section in enumerate(
        [config["followup"], *config.get("measurements", []), *config.get("records", {}).values()]
    ):
        section["source"].to_parquet(folder / f"{k}.parquet")
        section["source"] = str(folder / f"{k}.parquet")
    return config


def sharded(config, folder, **resources):
    return config | {"resources": {"temp_directory": folder / "shared", "parts": 4, **resources}}


@pytest.mark.parametrize(
    "plan",
    [
        Plan(people=120, layout="spans", grid="months", formula="rcs(age, 3) + site + derived", numerator="sex"),
        Plan(people=120, layout="periods", formula="lab + stays", link="firth", design="clusters"),
        Plan(people=120, layout="late", formula="age", link="exponential", causes="two", numerator="1"),
    ],
    ids=["splines and weights", "firth and clusters", "causes"],
)
def test_a_cluster_gives_the_local_results(cluster, tmp_path, plan):
    config = as_parquet(config_of(plan), tmp_path)
    with distributed.get_task_stream(cluster.client) as stream:
        remote = riskset.run(sharded(config, tmp_path, scheduler=cluster.address))
    assert len({task["worker"] for task in stream.data}) == 2
    assert_same_results(remote, riskset.run(config))
    assert list((tmp_path / "shared").rglob("*.parquet")) == []


def test_a_cluster_gives_the_local_trials(cluster, tmp_path):
    config = as_parquet(effects.config_of(effects.months(1), "per_protocol", "event_first"), tmp_path)
    remote, local = results_of(sharded(config, tmp_path), client=cluster.client), results_of(config)
    for name in ("standardized", "standardized_contrasts", "model_coefficients", "trials", "arm_weights"):
        pd.testing.assert_frame_equal(remote.pandas(name), local.pandas(name), rtol=1e-9, atol=1e-11)


def test_empty_shards_and_a_level_that_one_shard_holds(cluster, tmp_path):
    cohort = table(
        """id exit status site; a 1 lost B; b 2 lost B; c 2 done B; d 1.5 died B; rare 2 lost D; quiet 2 done C"""
    )
    config = as_parquet(study(cohort, model={"formula": "site", "baseline": "1"}, weights={}), tmp_path)
    assert_same_results(riskset.run(sharded(config, tmp_path, parts=7), client=cluster.client), riskset.run(config))


def test_the_bootstrap_is_the_local_one(cluster, tmp_path):
    config = study(informative_cohort(), model={"formula": "x"}, weights={"by": "arm", "bootstrap": 3})
    config = as_parquet(config, tmp_path)
    assert_same_results(riskset.run(sharded(config, tmp_path, parts=2), client=cluster.client), riskset.run(config))


@pytest.mark.parametrize(
    ("error", "rows"),
    [
        (DataError, "p17 0 2 done 1; p17 1 3 lost 1; p18 0 1 moved 1; p19 0 1 moved 1"),
        (DataError, "p17 0 1 lost NA; p18 0 1 done NA; p19 0 1 done 2"),
        (ModelError, "a 0 1 lost 5; b 0 1 done 2; c 0 1 done 3"),
    ],
    ids=["follow-up", "missing values", "separation"],
)
def test_errors_read_as_they_do_locally(cluster, tmp_path, error, rows):
    config = as_parquet(study(f"id entry exit status dose; {rows}", model={"formula": "dose"}), tmp_path)
    assert refused(error, sharded(config, tmp_path, scheduler=cluster.address)) == refused(error, config)


def test_spells_kept_as_parquet_are_read_from_any_directory_and_never_rewritten(cluster, tmp_path, monkeypatch):
    config = sharded(as_parquet(study(FIVE_PEOPLE), tmp_path), tmp_path, spells="parquet")
    monkeypatch.chdir(tmp_path)
    riskset.run(config, output="out/results.duckdb", client=cluster.client)
    first = set(tmp_path.rglob("out/**/*.parquet"))
    riskset.run(config, output="out/results.duckdb", client=cluster.client)
    assert first and set(tmp_path.rglob("out/**/*.parquet")) - first
    monkeypatch.chdir(cluster.folder)
    with duckdb.connect(tmp_path / "out/results.duckdb", read_only=True) as database:
        assert database.sql("SELECT count(*), sum(hazard) FROM hazards").fetchall() == [(9, pytest.approx(2))]


def test_a_worker_killed_in_mid_fit_changes_no_result(cluster, tmp_path):
    victim = cluster.workers[0]

    class Killing(Progress):
        def note(self, text):
            if "iteration 2" in text:
                victim.kill()
                victim.wait()

    config = as_parquet(study(informative_cohort(), model={"formula": "x + site"}, weights={}), tmp_path)
    remote = riskset.run(sharded(config, tmp_path), client=cluster.client, progress=Killing())
    assert victim.poll() is not None
    assert_same_results(remote, riskset.run(config))


def test_a_silent_scheduler_gives_a_clear_error_and_leaves_the_results(tmp_path, monkeypatch):
    monkeypatch.setattr("riskset.engine.cluster.CONNECT_SECONDS", 1)
    config = as_parquet(study(FIVE_PEOPLE, output=tmp_path / "results.duckdb"), tmp_path)
    before = riskset.run(config).rows("coefficients")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        path = tmp_path / "config.yaml"
        path.write_text(json.dumps(sharded(config, tmp_path, scheduler=address), default=str))
        ended = invoke(tmp_path, "run", path)
    assert ended.returncode == 1
    assert address in ended.stderr
    assert "Traceback" not in ended.stderr
    assert riskset.open(config["output"]).rows("coefficients") == before


def test_a_local_run_imports_nothing_of_dask(tmp_path):
    config = as_parquet(study(FIVE_PEOPLE, weights={}, resources={"parts": 2}), tmp_path)
    script = f"import sys, riskset; riskset.run({config!r}); print({{'dask', 'distributed'}} & set(sys.modules))"
    assert (
        subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout == "set()\n"
    )
