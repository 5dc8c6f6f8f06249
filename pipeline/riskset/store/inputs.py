"""The files that a study reads, and whether they stayed as they were while it ran."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from riskset.config.schema import Config
from riskset.config.source import Relation, Sourced
from riskset.engine.locks import log_of
from riskset.errors import RisksetError, some
from riskset.sources import Source, open_source


def input_files(config: Config | dict[str, Any]) -> list[Path]:
    """Of a config, or of one that was stored as JSON."""
    return [file for sourced in _sources(config) for file in sourced.input_files()]


def _sources(node: Any) -> Iterator[Sourced]:
    """Those that a query reads by name too."""
    if isinstance(node, Sourced):
        yield node
    elif isinstance(node, dict) and {"source", "id"} <= node.keys():
        # A stored query may no longer parse.
        with suppress(ValueError):
            yield Sourced.model_validate({"source": node["source"]})
    if isinstance(node, BaseModel | dict | list):
        for child in node if isinstance(node, list) else dict(node).values():
            yield from _sources(child)


def _databases(node: Config | Sourced) -> set[Path]:
    relations = (sourced.source for sourced in _sources(node))
    return {Path(one.database) for one in relations if isinstance(one, Relation) and one.database}


class InputWatch:
    """Files are read more than once, so a change midway would mix two versions in one result."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._databases = _databases(config)
        self._before = self._stamps()

    def require_same_files(self) -> None:
        """Databases apart: the same tables may be in a file that was written to, as by another run's results."""
        if changed := self._changed() - self._databases:
            raise _changed_input(some(sorted(changed)))

    def require_same_tables(self, sources: Iterable[Source]) -> None:
        """Those in a DuckDB file that has changed in any way are read again."""
        for source in sources:
            if _databases(source.spec) & self._changed():
                again = open_source(source.db, source.spec, source.key, lock_timeout=source.lock_timeout)
                if again.fingerprint() != source.fingerprint():
                    raise _changed_input(f"{source.key}: {source.label}")

    def _changed(self) -> set[Path]:
        return {stamp[0] for stamp in self._before ^ self._stamps()}

    def _stamps(self) -> set[tuple[Path, int, int, int, int]]:
        stamps = set()
        # What cannot be read is for its source to explain.
        with suppress(OSError):
            for file in input_files(self._config):
                has_log = file in self._databases and log_of(file).exists()
                for own in map(Path.stat, [file, log_of(file)] if has_log else [file]):
                    # Copying tools restore the time of modification, but cannot restore the time of change.
                    stamps.add((file, own.st_ino, own.st_size, own.st_mtime_ns, own.st_ctime_ns))
        return stamps


def _changed_input(what: str) -> RisksetError:
    return RisksetError(f"{what} changed during the run, so nothing was published. Run again once it is complete.")
