"""Named, timed steps. The command line subclasses `Progress` to show them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import perf_counter


class Progress:
    def __init__(self) -> None:
        self.seconds: dict[str, float] = {}

    @contextmanager
    def step(self, name: str) -> Iterator[None]:
        started = perf_counter()
        yield
        self.seconds[name] = self.seconds.get(name, 0) + perf_counter() - started

    def note(self, text: str) -> None:
        """How far the current step has come, such as "iteration 3"."""


Note = Callable[[str], None]
