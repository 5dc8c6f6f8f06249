"""Time and memory under a limit of 1 GB, as the cohort grows tenfold."""

from benchmarks import markdown
from benchmarks.comparisons import ASKED
from benchmarks.workspace import Workspace, person_periods, variant

LARGEST = {"claims": 25_000_000, "registry": 10_000_000, "labs": 2_500_000, "panel": 3_000_000, "sequence": 2_000_000}
LIMIT = {"resources": {"memory_limit": "1GB"}}


def grow(workspace: Workspace, workloads: list[str]) -> bool:
    markdown.machine()
    markdown.header("workload", "with", "people", "rows", "a tenth of them", "all of them", "times as long")
    sound = True
    for workload in workloads:
        people = workspace.scaled(LARGEST[workload])
        folders = [workspace.study(workload, size) for size in (people // 10, people)]
        for asked, changes in ({"no weights": {}} | ASKED[workload] if workload in ASKED else {"trials": {}}).items():
            configs = [variant(folder, "limited", LIMIT | changes) for folder in folders]
            tenth, whole = map(workspace.run, configs)
            finished = not (tenth.failure or whole.failure)
            rows, ratio = (
                (f"{person_periods(configs[1]):,}", f"{whole.seconds / tenth.seconds:.1f}") if finished else ("", "")
            )
            markdown.row(workload, asked, f"{people:,}", rows, tenth, whole, ratio)
            sound &= finished
    return sound
