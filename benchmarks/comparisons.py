"""What weights and a whole comparison cost beside a plain run, and sequential trials beside pySEQTarget."""

import sys
from typing import Any

from benchmarks import markdown
from benchmarks.process import measure
from benchmarks.workspace import WEIGHTS, WORKLOADS, Workspace, apart, results_of, stored, variant

TRIAL_PEOPLE = 80_000
CONFOUNDERS = " + ".join([*(f"x{k}" for k in range(1, 11)), *(f"flag{k}" for k in range(2, 11))])
TREATMENT = {"treatment": {"column": "flag1", "formula": CONFOUNDERS}}
ASKED: dict[str, dict[str, dict[str, Any]]] = {
    "claims": {"weights": WEIGHTS},
    "registry": {"weights": WEIGHTS, "treatment and outcome": TREATMENT | {"outcome": {"formula": "flag1"}}},
    "labs": {"weights": WEIGHTS},
    "panel": {"weights": WEIGHTS},
}
ADJUSTED = {"the same, adjusted for 19 covariates": TREATMENT | {"outcome": {"formula": f"flag1 + {CONFOUNDERS}"}}}


def time_comparisons(workspace: Workspace) -> bool:
    markdown.machine("pySEQTarget", "glum")
    markdown.header("workload", "with", "plain run", "that run", "times as long")
    runs = []
    for workload, asked in (ASKED | {"registry": ASKED["registry"] | ADJUSTED}).items():
        folder = workspace.study(workload, workspace.scaled(WORKLOADS[workload]))
        plain = workspace.run(variant(folder, "plain", {}))
        for name, changes in asked.items():
            runs += [plain, run := workspace.run(variant(folder, "asked", changes))]
            markdown.row(workload, name, plain, run, f"{run.seconds / plain.seconds:.1f}")

    markdown.header("workload", "people", "rows in trials", "riskset", "pySEQTarget", "times faster")
    config = variant(workspace.study("sequence", people := workspace.scaled(TRIAL_PEOPLE)), "plain", {})
    runs += [
        ours := workspace.run(config),
        theirs := measure(sys.executable, "-m", "benchmarks.trials_peer", config.parent),
    ]
    if any(run.failure for run in runs):
        markdown.row("sequence", f"{people:,}", "", ours, theirs, "")
        return False
    (fit,) = (row for row in apart(stored, results_of(config), "model_fit") if row["role"] == "outcome")
    markdown.row("sequence", f"{people:,}", f"{fit['n_rows']:,}", ours, theirs, f"{theirs.seconds / ours.seconds:.1f}")
    return True
