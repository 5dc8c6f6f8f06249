"""The files that a study reads, and whether they stayed as they were while it ran."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from riskset.config.schema import Config
from riskset.config.source import Relation, Sourced
from riskset.engine.locks import log_of
from riskset.errors import RisksetError, some


def input_files(config: Config | dict[str, Any]) -> list[Path]:
    """Of a config, or of one that was stored as JSON."""
    return [file for sourced in _sources(config) for file in sourced.input_files()]


def _sources(node: Any) -> Iterator[Sourced]:
    if isinstance(node, Sourced):
        yield node
    elif isinstance(node, BaseModel | dict | list):
        if isinstance(node, dict) and {"source", "id"} <= node.keys():
            # A stored query may no longer parse.
            with suppress(ValueError):
                yield Sourced.model_validate({"source": node["source"]})
        for child in node if isinstance(node, list) else dict(node).values():
            yield from _sources(child)


class InputWatch:
    """Files are read more than once, so a change midway would mix two versions in one result."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._databases = {database for sourced in _sources(config) if (database := _database_of(sourced))}
        self._before = self._stamps()

    def require_same_files(self) -> None:
        """Databases apart: the same tables may be in a file that was written to, as by another run's results."""
        if changed := self._changed() - self._databases:
            raise changed_input(some(sorted(changed)))

    def was_written_to(self, sourced: Sourced) -> bool:
        """Whether this source is in a DuckDB file that has changed in any way."""
        return _database_of(sourced) in self._changed()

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


def _database_of(sourced: Sourced) -> Path | None:
    source = sourced.source
    return Path(source.database) if isinstance(source, Relation) and source.database else None


def changed_input(what: str) -> RisksetError:
    return RisksetError(f"{what} changed during the run, so nothing was published. Run again once it is complete.")
