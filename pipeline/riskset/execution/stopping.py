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


def finish_regardless() -> None:
    """Ignore signals from here on, so that a status other than 0 always means that nothing was published."""
    with _deciding:
        _finishing.set()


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
        while (number := receiver.recv(1)[0]) not in stopping:
            pass
        with _deciding:
            if _finishing.is_set():
                return
            try:
                for folder in list(_folders):
                    shutil.rmtree(folder, ignore_errors=True)
                farewell(signal.Signals(number).name)
            finally:
                os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
