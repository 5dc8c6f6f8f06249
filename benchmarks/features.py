"""Each feature on a small and a large input, as a whole command and as a call in a Python that is already running."""

import contextlib
import re
import sys
from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass
from pathlib import Path
from time import perf_counter
from typing import Any

import riskset
from benchmarks import markdown
from benchmarks.cases import CASES, Case
from benchmarks.process import RISKSET, Measurement, median_of
from benchmarks.workspace import WEIGHTS, WORKLOADS, Workspace, apart, person_periods, results_of, variant, worker_pool

SMALL_PEOPLE = 10_000
RESHAPE = Path(__file__).parent / "sql" / "reshape.sql"
Timing = tuple[Measurement, str]  # the command, and the call


def _reshape(folder: Path, files: dict[str, str]) -> None:
    import duckdb
    from jinja2 import Template

    duckdb.execute("SET enable_progress_bar = false")
    macros = vars(Template(RESHAPE.read_text()).module)
    with contextlib.chdir(folder):
        for file, call in files.items():
            if not Path(file).exists():
                duckdb.execute(Template("COPY ({{ " + call + " }}) TO ?").render(macros), [file])


def _seconds(function: Callable[..., object], *arguments: Any) -> float:
    started = perf_counter()
    function(*arguments)
    return perf_counter() - started


def _run(config: Path) -> None:
    results_of(config).unlink(missing_ok=True)
    riskset.run(config)


def _predict(results: Path, paths: Path, output: Path) -> None:
    riskset.predict(results, paths, output=output)


def _report(results: Path, output: Path) -> None:
    riskset.open(results).report(output)


def _look_up(results: Path, table: str, person: int) -> None:
    assert len(riskset.open(results).query(f"SELECT * FROM {table} WHERE id = {person}"))


@dataclass
class Timer:
    workspace: Workspace
    python: Executor  # one long-lived process, like a notebook
    sound: bool = True

    def config(self, name: str, case: Case, people: int) -> Path:
        folder = self.workspace.study(case.study, people)
        if case.files:
            apart(_reshape, folder, case.files)
        return variant(folder, re.sub(r"\W+", "_", name), case.changes)

    def call(self, function: Callable[..., object], *arguments: Any) -> str:
        times = sorted(
            self.python.submit(_seconds, function, *arguments).result() for _ in range(self.workspace.repeats)
        )
        return f"{times[len(times) // 2]:.2f} s"

    def both(self, command: Measurement, function: Callable[..., object], *arguments: Any) -> Timing:
        self.sound &= not command.failure
        return command, "" if command.failure else self.call(function, *arguments)

    def command(self, *arguments: object) -> Measurement:
        return median_of(self.workspace.repeats, RISKSET, *arguments)

    def run(self, name: str, people: int) -> Timing:
        config = self.config(name, CASES[name], people)
        return self.both(self.workspace.run(config), _run, config)

    def fitted(self, case: Case, people: int) -> Path:
        config = self.config("fitted", case, people)
        self.python.submit(_run, config).result()
        return config

    def prediction(self, _: str, people: int) -> Timing:
        config = self.fitted(Case("registry", people, files={"paths.parquet": "paths()"}), people)
        results, paths, output = (
            results_of(config),
            config.with_name("paths.parquet"),
            config.with_name("predicted.parquet"),
        )
        return self.both(self.command("predict", results, paths, "--output", output), _predict, results, paths, output)

    def report(self, _: str, people: int) -> Timing:
        results = results_of(self.fitted(CASES["registry with weights"], people))
        output = results.with_suffix(".html")
        return self.both(self.command("report", results, "--output", output), _report, results, output)


def time_features(workspace: Workspace, matching: str) -> bool:
    markdown.machine()
    with worker_pool() as python:
        timer = Timer(workspace, python)
        demo = variant(workspace.study("demo", 3_000), "plain", {})
        timer.call(_run, demo)
        timer.call(_report, results_of(demo), demo.with_suffix(".html"))
        features = {name: (timer.run, case.people) for name, case in CASES.items()} | {
            "prediction, six rows a person": (timer.prediction, WORKLOADS["registry"]),
            "report": (timer.report, WORKLOADS["registry"]),
        }
        small = f"{SMALL_PEOPLE:,} people"
        markdown.header(
            "feature", f"command, {small}", f"API, {small}", "large: people", "command, large", "API, large"
        )
        for name, (time, people) in features.items():
            if re.search(matching, name):
                large = workspace.scaled(people)
                markdown.row(name, *time(name, SMALL_PEOPLE), f"{large:,}", *time(name, large))

        markdown.header("task", "time")
        if re.search(matching, "start-up"):
            markdown.row("`python -c pass`", median_of(workspace.repeats, sys.executable, "-c", "pass"))
            markdown.row("`riskset --help`", timer.command("--help"))
            markdown.row("the demo, command", workspace.run(demo))
            markdown.row("the demo, API", timer.call(_run, demo))
        if re.search(matching, "look-up"):
            people = workspace.scaled(WORKLOADS["claims"])
            config = timer.fitted(Case("claims", people, WEIGHTS), people)
            rows = person_periods(config)
            timer.call(_look_up, results_of(config), "risk_set", 1)  # imports pandas
            for table in ("risk_set", "hazards", "weights"):
                seconds = timer.call(_look_up, results_of(config), table, people // 2)
                markdown.row(f"open the results and look up one person in `{table}`, of {rows:,} rows", seconds)
        return timer.sound
