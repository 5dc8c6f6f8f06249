"""What a command shows while it works: live steps on a terminal, and plain log lines anywhere else."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from time import perf_counter
from typing import TYPE_CHECKING, TextIO

from riskset.config.redaction import redact
from riskset.engine.progress import Progress

if TYPE_CHECKING:
    from rich.progress import TaskID

CLEAR_LINE_AND_SHOW_CURSOR = "\r\x1b[2K\x1b[?25h"


def printable(text: str) -> str:
    """Users' text with its control characters spelled out, so that it cannot steer a terminal or forge a log line."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def write(text: str, stream: TextIO) -> None:
    stream.write("".join(printable(line) + "\n" for line in redact(text).split("\n")))
    stream.flush()


def log(text: str) -> None:
    # A closed or full log is no reason to lose a run.
    with suppress(OSError):
        write(text, sys.stderr)


def log_stop(signal_name: str) -> None:
    if sys.stderr.isatty():
        sys.stderr.write(CLEAR_LINE_AND_SHOW_CURSOR)
    log(f"error: Stopped by {signal_name}. Earlier results are as they were.")


def command_progress() -> Progress:
    return LiveProgress() if sys.stderr.isatty() else LoggedProgress()


class LoggedProgress(Progress):
    @contextmanager
    def step(self, name: str) -> Iterator[None]:
        started = perf_counter()
        with super().step(name):
            yield
        log(f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ} {printable(name)}: {perf_counter() - started:.2f} s")


class LiveProgress(Progress):
    """A spinner for each step under way, which leaves nothing behind."""

    def __init__(self) -> None:
        from rich import progress
        from rich.console import Console

        super().__init__()
        self._tasks: list[TaskID] = []
        self._display = progress.Progress(
            progress.SpinnerColumn(),
            progress.TextColumn("{task.description}", markup=False),
            progress.TimeElapsedColumn(),
            progress.TextColumn("{task.fields[note]}", style="dim", markup=False),
            console=Console(stderr=True),
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
        )

    @contextmanager
    def step(self, name: str) -> Iterator[None]:
        self._tasks.append(task := self._display.add_task(printable(name), note=""))
        self._display.start()
        try:
            with super().step(name):
                yield
        finally:
            self._tasks.remove(task)
            if not self._tasks:
                self._display.stop()
            self._display.remove_task(task)

    def note(self, text: str) -> None:
        if self._tasks:
            self._display.update(self._tasks[-1], note=printable(text))
