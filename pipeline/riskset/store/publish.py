"""Results go into the output in one transaction, and replace only what an earlier run made."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import duckdb

from riskset.config.load import output_of
from riskset.config.schema import Config
from riskset.engine.database import Database
from riskset.engine.locks import NotADatabaseError, attach, holds_data
from riskset.engine.scratch import private_folder
from riskset.engine.stopping import publishing
from riskset.errors import ConfigError, RisksetError
from riskset.store.catalogue import planned_names
from riskset.store.contents import Contents, definitions
from riskset.store.ownership import FORMAT_VERSION, MANIFEST, RESULTS, Object, store_of, take_inventory
from riskset.store.runs import RunRecord, append_run
from riskset.store.spell_files import SpellFolder, staged_spells

__all__ = ["Contents", "check_destination", "publish", "store_schema"]


def store_schema(config: Config) -> str:
    """Its name, not yet quoted."""
    return store_of(config.output_schema)


def check_destination(db: Database, config: Config) -> None:
    """Refuse before the heavy work what `publish` or the report would refuse after it."""
    output, schema = output_of(config), config.output_schema
    for key, file in {"output": output, "report": config.report}.items():
        if file and (problem := _why_unwritable(file)):
            raise ConfigError(f"{key}: {file} cannot be written, as {problem}. Name another file.")
    if holds_data(output):
        try:
            with attach(db, output, RESULTS, read_only=True, timeout=config.lock_timeout):
                inventory = take_inventory(db, output, schema)
        except NotADatabaseError as error:
            raise ConfigError(f"output: {error} Name another file.") from None
        needed = [Object(schema, name) for name in planned_names(config)]
        inventory.refuse_clashes([*needed, Object(store_of(schema), MANIFEST)])


def publish(db: Database, config: Config, contents: Contents, record: RunRecord) -> None:
    output = output_of(config)
    try:
        # Making a private folder also clears what a killed run left beside the output.
        with (
            private_folder(output.parent) as private,
            staged_spells(contents.spell_files, private, output, config.output_schema) as spells,
        ):
            if not holds_data(output):
                # A new file appears whole: DuckDB cannot open one whose creation was cut short.
                draft = private / "draft.duckdb"
                with attach(db, draft, RESULTS, read_only=False):
                    _write(db, config, contents, record, spells)
                    db.run("5_publish/transaction:commit")
                    db.run("5_publish/transaction:checkpoint", database=RESULTS)
                with suppress(FileExistsError), publishing():
                    _take_place(draft, output)
                    spells.clear_others([])
                    return
            with attach(db, output, RESULTS, read_only=False, timeout=config.lock_timeout):
                superseded = _write(db, config, contents, record, spells)
                with publishing():
                    db.run("5_publish/transaction:commit")
                spells.clear_others(superseded)
    except OSError as error:
        raise RisksetError(f"The results cannot be written to {output}: {error.strerror}.") from None
    except RisksetError as error:
        if not isinstance(error.__cause__, duckdb.IOException | duckdb.TransactionException | duckdb.FatalException):
            raise
        cause = str(error.__cause__).rpartition('": ')[2]
        raise RisksetError(f"The results cannot be written to {output}: {cause}. Is its disk full?") from None


def _why_unwritable(file: Path) -> str | None:
    folder = next(parent for parent in file.parents if os.path.exists(parent))  # noqa: PTH110 (it never raises)
    if not folder.is_dir():
        return f"{folder} is not a folder"
    if not os.access(folder, os.W_OK | os.X_OK):
        return f"you may not write in {folder}"
    if file.exists() and not (file.is_file() and os.access(file, os.W_OK)):
        return "it is read-only or no ordinary file"
    return None


def _write(db: Database, config: Config, contents: Contents, record: RunRecord, spells: SpellFolder) -> list[str]:
    """Replace the attached file's results, all but the commit. Returns the spell folders of the runs before."""
    schema, store = config.output_schema, store_schema(config)
    inventory = take_inventory(db, output_of(config), schema)
    wanted = list(definitions(contents, schema, spells.place()))
    inventory.refuse_clashes(definition.object for definition in wanted)
    runs = inventory.runs
    earlier = db.rows("5_publish/runs:spell_folders", runs=runs.path) if runs else []
    with _undone_on_failure(db):
        stale = [found for found in inventory.ours if found != runs]
        db.run("5_publish/objects:clear", database=RESULTS, schemas=[schema, store], objects=stale)
        for definition in wanted:
            if not runs or definition.object.key != runs.key:
                definition.create(db, contents.comments)
        append_run(db, record, spells.path)
        db.run(
            "5_publish/objects:record",
            database=RESULTS,
            manifest=Object(store, MANIFEST).path,
            made=[[definition.object.schema, definition.object.name] for definition in wanted],
            format_version=FORMAT_VERSION,
        )
    return [row["spell_folder"] for row in earlier]


@contextmanager
def _undone_on_failure(db: Database) -> Iterator[None]:
    db.run("5_publish/transaction:begin")
    try:
        yield
    except BaseException:
        with suppress(RisksetError):
            db.run("5_publish/transaction:rollback")
        raise


def _take_place(draft: Path, output: Path) -> None:
    """Raises FileExistsError if another run made the output first."""
    if holds_data(output):
        raise FileExistsError
    # A log left by a deleted database would be replayed onto this one.
    output.with_name(f"{output.name}.wal").unlink(missing_ok=True)
    try:
        output.hardlink_to(draft)
    except OSError:
        if holds_data(output):
            raise FileExistsError from None
        # The output is an empty file, or its file system has no hard links.
        draft.replace(output)
