"""Ctrl-C and SIGTERM end a command at once, even deep in a query, and leave no scratch files.

A thread of its own does this, since Python runs a signal handler only when the main thread is back from DuckDB or
the kernel. Ending abruptly is safe: nothing is published before the commit, and from the commit on a run finishes.
"""

import os
import shutil
import signal
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

_folders: set[Path] = set()
_deciding = threading.Lock()
_finishing = threading.Event()


@contextmanager
def removed_if_stopped(folder: Path) -> Iterator[None]:
    with _deciding:
        _folders.add(folder)
    try:
        yield
    finally:
        shutil.rmtree(folder, ignore_errors=True)
        _folders.discard(folder)


@contextmanager
def publishing() -> Iterator[None]:
    """The step after which the results stand. Signals are ignored from here on, so that the command ends with 0."""
    with _deciding:
        _finishing.set()
    try:
        yield
    except BaseException:
        _finishing.clear()
        raise


def has_published() -> bool:
    return _finishing.is_set()


def stop_on_signals(farewell: Callable[[str], None]) -> None:
    """For a command's own process only: this takes over its signals."""
    receiver, sender = socket.socketpair()
    sender.setblocking(False)
    signal.set_wakeup_fd(sender.detach())
    # A signal that nohup or the shell has set to be ignored stays so.
    stopping = [
        number
        for number in signal.Signals
        if number.name in ("SIGINT", "SIGTERM", "SIGHUP") and signal.getsignal(number) != signal.SIG_IGN
    ]
    for number in stopping:
        signal.signal(number, lambda *_: None)

    def watch() -> None:
        while True:
            number = receiver.recv(1)[0]
            with _deciding:
                if number in stopping and not _finishing.is_set():
                    _stop(signal.Signals(number), farewell)

    threading.Thread(target=watch, daemon=True).start()


def _stop(received: signal.Signals, farewell: Callable[[str], None]) -> None:
    try:
        farewell(received.name)
    finally:
        # Twice, since other threads may have added files during the first pass.
        for folder in 2 * list(_folders):
            shutil.rmtree(folder, ignore_errors=True)
        os._exit(1)
