"""Benchmarks on simulated cohorts, printed as Markdown. Run them on an otherwise idle machine."""

import os
from pathlib import Path
from typing import Annotated

import typer

from benchmarks.cluster import time_cluster
from benchmarks.compare import PEERS, compare
from benchmarks.comparisons import time_comparisons
from benchmarks.features import time_features
from benchmarks.scale import LARGEST, grow
from benchmarks.workspace import WORKLOADS, Workspace

app = typer.Typer(help=__doc__, add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)

FOLDER = Path("build/benchmarks")
Folder = Annotated[Path, typer.Option(help="Where the simulated inputs are kept.")]
Scale = Annotated[float, typer.Option(min=0, help="The share of the full number of people.")]
Repeats = Annotated[int, typer.Option(min=1, help="Runs of riskset, of which the median is shown.")]
Workloads = Annotated[list[str] | None, typer.Argument(help="Default: all.")]


def _chosen(names: list[str] | None, choices: list[str]) -> list[str]:
    if unknown := set(names or []) - set(choices):
        raise typer.BadParameter(f"{', '.join(sorted(unknown))}: choose from {', '.join(choices)}.")
    return names or choices


def _warm(folder: Path, scale: float, repeats: int) -> Workspace:
    Workspace(folder, scale, 1).warm_up()
    return Workspace(folder, scale, repeats)


@app.command("compare")
def compare_command(
    workloads: Annotated[list[str] | None, typer.Argument(help="Default: all. panel:glum picks its peers.")] = None,
    peers: Annotated[str, typer.Option(help="Separated by commas; 'none' for riskset alone.")] = ",".join(PEERS),
    scale: Scale = 1,
    repeats: Repeats = 3,
    folder: Folder = FOLDER,
) -> None:
    """The workloads beside glum and pyfixest, which run once each. Fails if the answers disagree."""
    plan = {}
    for choice in workloads or WORKLOADS:
        workload, _, own = choice.partition(":")
        plan[workload] = [peer for peer in _chosen((own or peers).split(","), [*PEERS, "none"]) if peer in PEERS]
    _chosen(list(plan), list(WORKLOADS))
    raise typer.Exit(0 if compare(_warm(folder, scale, repeats), plan) else 1)


@app.command()
def comparisons(scale: Scale = 1, repeats: Repeats = 3, folder: Folder = FOLDER) -> None:
    """What weights and a whole comparison cost, and sequential trials beside pySEQTarget, which runs once."""
    raise typer.Exit(0 if time_comparisons(_warm(folder, scale, repeats)) else 1)


@app.command("scale")
def scale_command(workloads: Workloads = None, scale: Scale = 1, repeats: Repeats = 1, folder: Folder = FOLDER) -> None:
    """Up to a billion person-periods with memory_limit: 1GB, with and without weights."""
    raise typer.Exit(0 if grow(_warm(folder, scale, repeats), _chosen(workloads, list(LARGEST))) else 1)


@app.command()
def features(
    matching: Annotated[str, typer.Argument(help="A pattern for the features' names, 'start-up' or 'look-up'.")] = "",
    scale: Scale = 1,
    repeats: Repeats = 1,
    folder: Folder = FOLDER,
) -> None:
    """Every feature, through the command line and the API, on small and large inputs."""
    raise typer.Exit(0 if time_features(_warm(folder, scale, repeats), matching) else 1)


@app.command()
def cluster(workloads: Workloads = None, scale: Scale = 1, repeats: Repeats = 3, folder: Folder = FOLDER) -> None:
    """The overhead of Dask on this machine, and the bytes that an iteration sends."""
    time_cluster(_warm(folder, scale, repeats), _chosen(workloads, list(WORKLOADS)))


@app.command()
def validation(
    designs: Annotated[list[str] | None, typer.Argument(help="Default: all.")] = None,
    cohorts: Annotated[int, typer.Option(min=2, help="Cohorts of each design.")] = 1000,
    workers: Annotated[int, typer.Option(min=1, help="Processes.")] = os.cpu_count() or 1,
) -> None:
    """Bias, and the coverage of 95% limits, over seeded cohorts with known truth."""
    from benchmarks.validation import DESIGNS, validate  # NumPy would raise the other benchmarks' peak memory

    validate(_chosen(designs, list(DESIGNS)), cohorts, workers)


if __name__ == "__main__":
    app(prog_name="python -m benchmarks")
