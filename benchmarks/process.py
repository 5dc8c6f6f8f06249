"""Wall time and peak memory of a whole process."""

import os
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from time import perf_counter

import psutil

ROOT = Path(__file__).parent.parent
RISKSET = Path(sys.executable).with_name("riskset")
GB = 1e9
MOST_MEMORY = 0.8 * psutil.virtual_memory().total
LEAST_FREE_MEMORY = 0.7 * GB
MOST_SECONDS = 1800


@dataclass(frozen=True)
class Measurement:
    seconds: float
    peak_bytes: int
    output: str
    failure: str | None

    def __str__(self) -> str:
        figures = f"{self.seconds:.2f} s, {self.peak_bytes / GB:.2f} GB"
        return f"{self.failure} ({figures})" if self.failure else figures


class _Watchdog(threading.Thread):
    """Ends a process and its children before they exhaust the machine or our patience."""

    def __init__(self, pid: int) -> None:
        super().__init__(daemon=True)
        self.process, self.finished = psutil.Process(pid), threading.Event()
        self.reason: str | None = None

    def run(self) -> None:
        deadline, family, listed = perf_counter() + MOST_SECONDS, [self.process], perf_counter()
        while not self.reason and not self.finished.wait(0.05):
            with suppress(psutil.NoSuchProcess):
                # Listing children reads every process, which takes time from the one that is measured.
                if perf_counter() > listed + 1:
                    family, listed = self._family(), perf_counter()
                memory = sum(process.memory_info().rss for process in family)
                if memory > MOST_MEMORY or psutil.virtual_memory().available < LEAST_FREE_MEMORY:
                    self.reason = "out of memory"
                elif perf_counter() > deadline:
                    self.reason = "timed out"
                for process in self._family() if self.reason else []:
                    with suppress(psutil.NoSuchProcess):
                        process.kill()

    def _family(self) -> list[psutil.Process]:
        """The `riskset` command does its work in a child."""
        return [*self.process.children(recursive=True), self.process]


def measure(*command: object) -> Measurement:
    """Run a command once. Linux starts a child's peak at its parent's, so the caller must stay small."""
    with tempfile.TemporaryFile("w+") as log:
        started = perf_counter()
        with subprocess.Popen(list(map(str, command)), stdout=log, stderr=log, cwd=ROOT) as child:
            watchdog = _Watchdog(child.pid)
            watchdog.start()
            _, status, usage = os.wait4(child.pid, 0)
            seconds = perf_counter() - started
            watchdog.finished.set()
        log.seek(0)
        output = log.read()
    if status and not watchdog.reason:
        print(output, file=sys.stderr)
    failure = watchdog.reason or (f"exit status {os.waitstatus_to_exitcode(status)}" if status else None)
    return Measurement(seconds, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024), output, failure)


def median_of(repeats: int, *command: object, before: Callable[[], None] = lambda: None) -> Measurement:
    """The run of median time, or the first that fails."""
    runs = []
    for _ in range(repeats):
        before()
        runs.append(measure(*command))
        if runs[-1].failure:
            return runs[-1]
    return sorted(runs, key=lambda run: run.seconds)[repeats // 2]
