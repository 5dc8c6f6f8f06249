"""riskset beside its peers: time, memory, and whether the answers agree."""

import json
import sys
from pathlib import Path

from benchmarks import markdown
from benchmarks.process import Measurement, measure
from benchmarks.workspace import (
    WORKLOADS,
    Workspace,
    apart,
    person_periods,
    results_of,
    stored,
    variant,
    with_own_wheres,
)

PEERS = ("glum", "pyfixest")
ESTIMATE_TOLERANCE = 1e-5
# Relative. glum multiplies the variance by (rows - 1) / (rows - terms), and pyfixest's weights lag an iteration.
ERROR_TOLERANCE = 1e-3


def compare(workspace: Workspace, peers_by_workload: dict[str, list[str]]) -> bool:
    """Print the table. False if riskset failed or a peer that finished disagrees."""
    peers = [peer for peer in PEERS if any(peer in chosen for chosen in peers_by_workload.values())]
    markdown.machine(*peers)
    markdown.header(
        "workload", "people", "rows", "riskset", *peers, "times faster", "estimates differ by", "errors differ by"
    )
    sound = True
    for workload, chosen in peers_by_workload.items():
        people = workspace.scaled(WORKLOADS[workload])
        folder = workspace.study(workload, people)
        config = variant(folder, "plain", with_own_wheres(folder))
        ours = workspace.run(config)
        if ours.failure:
            markdown.row(workload, f"{people:,}", "", ours)
            sound = False
            continue
        theirs = {
            peer: measure(sys.executable, "-m", "benchmarks.peers", peer, workload, config.parent) for peer in chosen
        }
        verdict = ["", "", ""]
        if finished := [run for run in theirs.values() if not run.failure]:
            estimates, errors = _largest_differences(config, finished)
            sound &= estimates < ESTIMATE_TOLERANCE and errors < ERROR_TOLERANCE
            verdict = [
                f"{min(run.seconds for run in finished) / ours.seconds:.1f}",
                f"{estimates:.0e}",
                f"{errors:.0e}",
            ]
        times = [theirs.get(peer, "not run") for peer in peers]
        markdown.row(workload, f"{people:,}", f"{person_periods(config):,}", ours, *times, *verdict)
    return sound


def _largest_differences(config: Path, peers: list[Measurement]) -> tuple[float, float]:
    """Over the covariates: absolute for the estimates, relative for their clustered errors."""
    ours = [term for term in apart(stored, results_of(config), "coefficients") if term["role"] == "covariate"]
    answers = [json.loads(peer.output.splitlines()[-1]) for peer in peers]
    pairs = [(term, answer[term["term"]]) for term in ours for answer in answers]
    return (
        max(abs(term["estimate"] - estimate) for term, (estimate, _) in pairs),
        max(abs(term["std_error"] / error - 1) for term, (_, error) in pairs),
    )
