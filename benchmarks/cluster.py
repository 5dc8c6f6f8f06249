"""What a Dask cluster costs: the same run locally and on two worker processes, over loopback."""

from pathlib import Path
from statistics import median
from time import perf_counter
from typing import Any

import psutil

import riskset
from benchmarks import markdown
from benchmarks.workspace import WORKLOADS, Workspace, results_of, variant
from riskset.engine.progress import Progress

WORKERS = 2


def _loopback_bytes() -> int:
    """Every process's traffic counts, so the machine should be otherwise idle."""
    return sum(nic.bytes_sent for name, nic in psutil.net_io_counters(pernic=True).items() if name in ("lo", "lo0"))


class Traffic(Progress):
    def __init__(self) -> None:
        super().__init__()
        self.at_iterations: list[int] = []

    def note(self, text: str) -> None:
        if "iteration" in text:
            self.at_iterations.append(_loopback_bytes())

    def per_iteration(self) -> float:
        return median(after - before for before, after in zip(self.at_iterations, self.at_iterations[1:], strict=False))


def _run(config: Path, repeats: int, client: Any = None) -> tuple[float, int, Traffic]:
    """The seconds, bytes and traffic of the run of median time."""
    runs = []
    for _ in range(repeats):
        results_of(config).unlink(missing_ok=True)
        traffic, started, sent = Traffic(), perf_counter(), _loopback_bytes()
        riskset.run(config, client=client, progress=traffic)
        runs.append((perf_counter() - started, _loopback_bytes() - sent, traffic))
    return sorted(runs, key=lambda run: run[0])[repeats // 2]


def time_cluster(workspace: Workspace, workloads: list[str]) -> None:
    from distributed import Client, LocalCluster

    markdown.machine("distributed")
    markdown.header("workload", "people", "local", f"{WORKERS} workers", "overhead", "sent in all", "sent an iteration")
    shared = {"resources": {"temp_directory": str(workspace.folder.resolve() / "scratch")}}
    with (
        LocalCluster(n_workers=WORKERS, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster,
        Client(cluster) as client,
    ):
        warm_up = variant(workspace.study("registry", 5_000), "cluster", shared)
        _run(warm_up, 1)
        _run(warm_up, 1, client)
        for workload in workloads:
            people = workspace.scaled(WORKLOADS[workload])
            config = variant(workspace.study(workload, people), "cluster", shared)
            local, _, _ = _run(config, workspace.repeats)
            remote, sent, traffic = _run(config, workspace.repeats, client)
            times = f"{local:.2f} s", f"{remote:.2f} s", f"{remote - local:+.2f} s"
            markdown.row(
                workload, f"{people:,}", *times, f"{sent / 1e6:.1f} MB", f"{traffic.per_iteration() / 1e3:.0f} kB"
            )
