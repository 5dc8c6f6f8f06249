"""Ctrl-C and SIGTERM end a command at once, whatever it is doing, and leave no scratch files.

No Python code runs, on any thread, while a library holds the GIL, as the reader of Stata and SAS files does. So a
child process does the work, the system itself ends it, and its parent clears up. Ending abruptly is safe: nothing
is published before the commit, and from the commit on a run finishes.
"""

import os
import shutil
import signal
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_parent: socket.socket | None = None
_heeded: list[signal.Signals] = []
_finishing = threading.Event()


def remove_at_exit(folder: Path) -> None:
    """However the command ends. Outside a command, this does nothing."""
    if _parent:
        _parent.sendall(os.fsencode(folder) + b"\0")


@contextmanager
def publishing() -> Iterator[None]:
    """The step after which the results stand. Signals are ignored from here on, so that the command ends with 0."""
    _handle(signal.SIG_IGN)
    try:
        yield
    except BaseException:
        _handle(signal.SIG_DFL)
        raise
    _finishing.set()


def has_published() -> bool:
    return _finishing.is_set()


def stop_on_signals(farewell: Callable[[str], None]) -> None:
    """For a command's own process only, before it starts any thread. This returns in the child."""
    global _parent
    if not hasattr(os, "fork"):
        return
    # A signal that nohup or the shell has set to be ignored stays so.
    optional = (signal.SIGINT, signal.SIGHUP)
    _heeded.extend([signal.SIGTERM, *(one for one in optional if signal.getsignal(one) != signal.SIG_IGN)])
    _handle(signal.SIG_DFL)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    to_child, to_parent = socket.socketpair()
    if child := os.fork():
        to_parent.close()
        os._exit(_supervise(child, to_child, farewell))
    to_child.close()
    _parent = to_parent
    threading.Thread(target=_end_with, args=[to_parent], daemon=True).start()


def _supervise(child: int, channel: socket.socket, farewell: Callable[[str], None]) -> int:
    received: list[int] = []

    def stop(number: int, _: object) -> None:
        received.append(number)
        with suppress(ProcessLookupError):
            os.kill(child, signal.SIGTERM)

    _handle(stop)
    folders = channel.makefile("rb").read().split(b"\0")[:-1]
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    for folder in folders:
        shutil.rmtree(os.fsdecode(folder), ignore_errors=True)
    if -status in _heeded:
        farewell(signal.Signals(received[0] if received else -status).name)
        return 1
    return status if status >= 0 else 128 - status  # As a shell reports a process that was killed.


def _end_with(parent: socket.socket) -> None:
    """The parent sends nothing, so this returns only if it was killed."""
    with suppress(OSError):
        parent.recv(1)
    os._exit(1)


def _handle(handler: Callable[[int, object], None] | signal.Handlers) -> None:
    for number in _heeded:
        signal.signal(number, handler)
