"""Failures that a user can mend, each with the exit status that the command line gives it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from difflib import get_close_matches

EXAMPLES_SHOWN = 5


class RisksetError(Exception):
    """One or more problems, each naming its cause and its remedy."""

    exit_status = 1

    def __init__(self, *problems: str) -> None:
        super().__init__(*problems)
        self.problems = problems

    def __str__(self) -> str:
        return "\n".join(self.problems)


class ConfigError(RisksetError):
    """The command or the config is wrong."""

    exit_status = 2


class DataError(RisksetError):
    """The data break a rule."""

    exit_status = 3


class ModelError(RisksetError):
    """The model cannot be estimated."""

    exit_status = 4


def suggestion(word: str, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest choice, with a leading space; empty if none is near."""
    by_lower_case = {choice.lower(): choice for choice in choices}
    nearest = get_close_matches(word.lower(), by_lower_case, n=1)
    return f" Did you mean '{by_lower_case[nearest[0]]}'?" if nearest else ""


def some(values: Sequence[object], shown: int = EXAMPLES_SHOWN) -> str:
    """The first few values, for a message."""
    return ", ".join(map(str, values[:shown])) + (", ..." if len(values) > shown else "")


def ids_of(ids: Sequence[object]) -> str:
    return f"id {some(sorted(ids, key=lambda one: (isinstance(one, str), one)))}"


def counted(count: float, noun: str, plural: str | None = None) -> str:
    return f"{count:,.0f} {noun if count == 1 else plural or noun + 's'}"


@contextmanager
def collecting() -> Iterator[Callable[[], AbstractContextManager[None]]]:
    """Run several attempts, and raise at the end one error that lists all their problems."""
    failures: list[RisksetError] = []

    @contextmanager
    def attempt() -> Iterator[None]:
        try:
            yield
        except RisksetError as error:
            failures.append(error)

    yield attempt
    if failures:
        raise type(failures[0])(*dict.fromkeys(problem for failure in failures for problem in failure.problems))
