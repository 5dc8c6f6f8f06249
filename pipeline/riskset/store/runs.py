"""The history of runs, and whether another would change anything."""

import json
import platform
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from numbers import Real
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
from pydantic import BaseModel

from riskset import __version__
from riskset.config.redaction import HIDDEN, redact
from riskset.config.schema import Config
from riskset.engine.database import Database
from riskset.engine.locks import attach, holds_data
from riskset.store.ownership import RESULTS, Object, store_of, take_inventory

_MAY_HIDE: dict[str, Any] = {
    "followup": {"source"},
    **{key: {"__all__": {"source"}} for key in ("covariates", "measurements", "records")},
    "output": True,
    "resources": True,
}


@dataclass
class RunRecord:
    started: datetime
    config: Config
    fingerprints: Mapping[str, str | None] = field(default_factory=dict)
    counts: Mapping[str, Any] = field(default_factory=dict)
    seconds: Mapping[str, float] = field(default_factory=dict)


def append_run(db: Database, record: RunRecord, spell_folder: Path | None) -> None:
    schema = record.config.output_schema
    counts = {name: round(float(count)) for name, count in record.counts.items() if isinstance(count, Real)}
    as_json: dict[str, Mapping[str, Any]] = {
        "versions": _versions(),
        "config": _resolved(record.config),
        "fingerprints": record.fingerprints,
        "counts": counts,
        "seconds": record.seconds,
    }
    row = {
        "started_at": record.started.astimezone(UTC).replace(tzinfo=None),
        "finished_at": datetime.now(UTC).replace(tzinfo=None),
        "spell_folder": spell_folder and str(spell_folder),
        **{column: json.dumps(dict(value)) for column, value in as_json.items()},
    }
    coefficients = Object(store_of(schema), "model_coefficients")
    db.run("5_publish/append_run", row, runs=Object(schema, "runs").path, coefficients=coefficients.path)


def unchanged(db: Database, config: Config, fingerprints: Mapping[str, str | None]) -> bool:
    """Whether the output holds, whole, the results of these inputs, this config and these versions."""
    if not config.output or not holds_data(config.output) or None in fingerprints.values():
        return False
    with attach(db, config.output, RESULTS, read_only=True, timeout=config.lock_timeout):
        inventory = take_inventory(db, config.output, config.output_schema)
        latest = db.rows("5_publish/last_run", {"runs": inventory.runs.path}) if inventory.runs else []
    if not inventory.is_whole or not latest:
        return False
    last = latest[0]
    return (
        last["versions"] == _versions()
        and last["fingerprints"] == dict(fingerprints)
        and _decisive(json.loads(last["config"])) == _decisive(_resolved(config))
        # What is hidden cannot be compared, but fingerprints vouch for the sources and a scheduler decides nothing.
        and HIDDEN not in json.dumps(_storable(config.model_dump(exclude=_MAY_HIDE)))
        and (last["spell_folder"] is None or Path(last["spell_folder"]).exists())
        and (config.report is None or _is_written_since(config.report, last["started_at"]))
    )


def _is_written_since(file: Path, moment: datetime) -> bool:
    return file.exists() and file.stat().st_mtime >= moment.replace(tzinfo=UTC).timestamp()


def _decisive(config: dict[str, Any]) -> str:
    """What can change the results. As text, since the order of models and of history counts."""
    incidental = dict.fromkeys(["output", "skip_unchanged", "lock_timeout"])
    return json.dumps({**config, **incidental, "resources": config["resources"]["spells"]})


def _versions() -> dict[str, str]:
    return {
        "riskset": __version__,
        "python": platform.python_version(),
        "duckdb": duckdb.__version__,
        "numpy": np.__version__,
    }


def _resolved(config: Config) -> dict[str, Any]:
    """With what each model inherits filled in, since a stored default would read as its own choice."""
    named = {key: config.named_models for key in ("models", "causes") if getattr(config, key)}
    return _storable(config.model_copy(update=named))


def _storable(value: Any) -> Any:
    """As JSON can hold it, without passwords, and with a table in memory named only by its kind."""
    match value:
        case None | bool() | int() | float():
            return value
        case str() | Path() | date():
            return redact(str(value))
        case BaseModel():
            fields = type(value).model_fields
            return {fields[name].alias or name: _storable(item) for name, item in value}
        case Mapping():
            return {key: _storable(item) for key, item in value.items()}
        case list() | tuple():
            return [_storable(item) for item in value]
    return f"<{type(value).__name__}>"
