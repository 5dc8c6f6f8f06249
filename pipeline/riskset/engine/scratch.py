"""Private folders for work in progress. They hold patient data, so none may outlast its run for long."""

import os
import platform
import re
import shutil
import tempfile
import threading
import time
import zlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from uuid import uuid4

from filelock import FileLock

from riskset.config.schema import Resources
from riskset.engine.stopping import remove_at_exit
from riskset.errors import ConfigError

HEARTBEAT_SECONDS = 60
SILENCE_SECONDS = 3600
LOCK, LOCK_TAKEN = "in-use", "started"

PRIVATE_NAME = re.compile(r"\.riskset-(?P<host>[0-9a-f]{8})-[0-9a-f]{32}")


def scratch_folder(resources: Resources | None = None) -> AbstractContextManager[Path]:
    return private_folder((resources and resources.temp_directory) or Path(tempfile.gettempdir()))


@contextmanager
def private_folder(parent: Path) -> Iterator[Path]:
    """A folder that only this user can enter. It goes on exit, or after a crash when the next one is made."""
    folder = parent / f".riskset-{_host()}-{uuid4().hex}"
    remove_at_exit(folder)
    try:
        parent.mkdir(parents=True, exist_ok=True)
        clear_abandoned(parent)
        folder.mkdir(mode=0o700)
    except OSError as error:
        raise ConfigError(f"Cannot write in {parent}: {error.strerror}. Choose another folder.") from None
    try:
        with FileLock(folder / LOCK, thread_local=False), _heartbeat(folder):
            # Only from here on does a free lock mean that its run has ended.
            (folder / LOCK_TAKEN).touch()
            yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def clear_abandoned(parent: Path) -> None:
    for folder in parent.glob(".riskset-*"):
        # A held lock, another user's folder and one that has just gone are all an OSError.
        with suppress(OSError):
            if _is_abandoned(folder):
                shutil.rmtree(folder)


def _is_abandoned(folder: Path) -> bool:
    name = PRIVATE_NAME.fullmatch(folder.name)
    if not name or folder.is_symlink():
        return False
    is_silent = time.time() - folder.stat().st_mtime > SILENCE_SECONDS
    # Shared storage may not show the locks of other hosts, so their folders must have fallen silent too.
    if not is_silent and not (name["host"] == _host() and (folder / LOCK_TAKEN).exists()):
        return False
    with FileLock(folder / LOCK, blocking=False):
        return True


def _host() -> str:
    """Containers on one kernel see each other's locks, whatever their host names."""
    boot = Path("/proc/sys/kernel/random/boot_id")
    return f"{zlib.crc32(boot.read_bytes() if boot.exists() else platform.node().encode()):08x}"


@contextmanager
def _heartbeat(folder: Path) -> Iterator[None]:
    done = threading.Event()

    def beat() -> None:
        while not done.wait(HEARTBEAT_SECONDS):
            with suppress(OSError):
                os.utime(folder)

    threading.Thread(target=beat, daemon=True).start()
    try:
        yield
    finally:
        done.set()
