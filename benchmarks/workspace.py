"""Simulated inputs, kept between benchmarks, and the configs that run on them."""

import multiprocessing
from collections.abc import Callable, Mapping
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from benchmarks.process import RISKSET, Measurement, median_of
from riskset.simulation import simulate

WORKLOADS = {
    "claims": 1_000_000,
    "registry": 400_000,
    "labs": 400_000,
    "history": 400_000,
    "windows": 100_000,
    "panel": 600_000,
    "daily": 20_000,
}
FEWEST_PEOPLE = 1_000
WEIGHTS = {"weights": {"numerator": "1"}}


def worker_pool(workers: int = 1) -> ProcessPoolExecutor:
    return ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"))


def apart(function: Callable[..., Any], *arguments: Any) -> Any:
    """Call a function in a process of its own, so that this one stays small."""
    with worker_pool() as pool:
        return pool.submit(function, *arguments).result()


def stored(results: Path, table: str) -> list[dict[str, Any]]:
    import riskset

    return riskset.open(results).rows(table)


def results_of(config: Path) -> Path:
    return config.parent / "results" / f"{config.stem}.duckdb"


def person_periods(config: Path) -> int:
    return apart(stored, results_of(config), "cohort")[0]["person_periods"]


def variant(folder: Path, name: str, changes: Mapping[str, Any]) -> Path:
    """The study's config with some keys of its sections changed, as a file beside it."""
    config, path = yaml.safe_load((folder / "config.yaml").read_text()), folder / f"{name}.yaml"
    for section, value in changes.items():
        is_merged = isinstance(value, dict) and section != "records"
        config[section] = config.get(section, {}) | value if is_merged else value
    path.write_text(yaml.safe_dump(config | {"output": str(results_of(path))}, sort_keys=False))
    return path


def with_own_wheres(folder: Path) -> dict[str, Any]:
    """The changes that write out the study's windows by prefix one by one, if it has any."""
    entries = yaml.safe_load((folder / "config.yaml").read_text()).get("records", {})
    records = {
        f"{name}_{prefix}": entry | {"each": None, "where": f"{entry['each']['column']} LIKE '{prefix}%'"}
        for name, entry in entries.items()
        for prefix in entry["each"]["prefixes"]
    }
    return {"records": records, "model": {"formula": " + ".join(records)}} if records else {}


@dataclass(frozen=True)
class Workspace:
    folder: Path
    scale: float
    repeats: int

    def scaled(self, people: int) -> int:
        return max(FEWEST_PEOPLE, round(people * self.scale))

    def study(self, name: str, people: int) -> Path:
        folder = self.folder.resolve() / f"{name}-{people}"
        if not (folder / "config.yaml").exists():
            apart(simulate, name, folder, people, 0, "csv" if name == "demo" else "parquet")
        return folder

    def run(self, config: Path) -> Measurement:
        """`riskset run`, each time into a new file."""
        return median_of(
            self.repeats, RISKSET, "run", config, before=lambda: results_of(config).unlink(missing_ok=True)
        )

    def warm_up(self) -> None:
        """The first run after installing compiles the kernel, which no later run does."""
        self.run(variant(self.study("demo", 3_000), "warm_up", {}))
