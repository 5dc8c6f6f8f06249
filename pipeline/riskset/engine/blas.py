"""BLAS's own threads, which would compete with ours. Their number is one setting for the whole process."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController

_controller = cache(ThreadpoolController)
_counting, _restoring, _users = threading.Lock(), ExitStack(), 0


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The first thread to enter sets the limit, and the last to leave lifts it."""
    global _users
    with _counting:
        if not _users:
            _restoring.enter_context(_controller().limit(limits=1, user_api="blas"))
        _users += 1
    try:
        yield
    finally:
        with _counting:
            _users -= 1
            if not _users:
                _restoring.close()
